"""Appendix B.3, kept small: the numbers of groups that best predict some pretended newcomers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from twoway.arrays import pick_from_each
from twoway.gibbs.driver import Ticker
from twoway.gibbs.fitting import fit
from twoway.gibbs.plan import Plan
from twoway.reference.notation import Array, Triplets

GROUP_NUMBERS = 1, 2, 3, 4, 5, 10, 20  # section 6.1
NEW_SHARE, N_KNOWN = 0.1, 3
N_CHOICES = 3
MOST_SAMPLES = 20  # sweeps after burn-in


def validated(
    data: Triplets, plan: Plan, seed: np.random.SeedSequence, each: Callable, tick: Ticker
) -> list[tuple[int, ...]]:
    """The best few choices for the numbers of groups that the plan leaves open, best first.

    One side is chosen at a time, which takes 14 fits where the whole grid takes 49. Each chain is
    scored alone, which counts against numbers at which some chains stick in a poor mode.
    """
    rng = np.random.default_rng(seed.spawn(1)[0])
    is_hidden = hide_newcomers(data, rng)
    if not is_hidden.any():  # no id has a rating to spare
        return [plan.n_groups]
    train, test = (
        replace(data, u=data.u[rows], d=data.d[rows], r=data.r[rows])
        for rows in (~is_hidden, is_hidden)
    )
    n_samples = min(plan.n_samples, MOST_SAMPLES)
    short = replace(
        plan,
        n_chains=1,
        n_samples=n_samples,
        most_sweeps=plan.n_burn_in + n_samples,
        hellinger_tol=None,
    )
    entropies = rng.integers(2**63, size=plan.n_chains).tolist()

    def log_loss(n_groups: tuple[int, ...]) -> float:
        trial, rows = replace(short, n_groups=n_groups), np.arange(len(test))
        fits = (fit(train, None, trial, np.random.SeedSequence(one), 1, tick) for one in entropies)
        return -sum(np.log(found.proba(test.u, test.d)[rows, test.r]).mean() for found in fits)

    ranked = [plan.n_groups]
    for side in plan.to_validate:
        trials = [(*ranked[0][:side], K, *ranked[0][side + 1 :]) for K in GROUP_NUMBERS]
        ranked = [trials[at] for at in np.argsort(list(each(log_loss, trials)), kind="stable")]
    return ranked[:N_CHOICES]


def hide_newcomers(data: Triplets, rng: Generator) -> Array:
    """Which ratings to hide so that some users and items are new, with three known ratings each."""
    is_new, is_known = [], np.zeros(len(data), bool)
    for ids in data.u, data.d:
        eligible = rng.permutation(np.flatnonzero(np.bincount(ids) > N_KNOWN))
        is_new.append(np.isin(ids, eligible[: round(NEW_SHARE * len(eligible))]))
    for ids, own, other in zip((data.u, data.d), is_new, is_new[::-1], strict=True):
        rows = np.flatnonzero(own & ~other)
        rows = rows[np.argsort(ids[rows], kind="stable")]
        is_known[rows] = pick_from_each(ids[rows], N_KNOWN, rng)
    return (is_new[0] | is_new[1]) & ~is_known
