"""A whole fit, from coded ratings to a `Posterior`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from sklearn.utils import gen_batches

from twoway.arrays import without_unrated
from twoway.gibbs import population, spectra
from twoway.gibbs.chain import Kept
from twoway.gibbs.driver import Ticker, run_chains
from twoway.gibbs.plan import Plan, default_rank
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.side import Rows, Side
from twoway.reference.notation import Array, Triplets
from twoway.threads import threads

IDS_AT_ONCE = 25_000  # light ids whose weights for every candidate are held at one time
MOST_LIGHT_IDS = 3000  # to which the candidates' weights are fitted
IDS_PER_PRODUCT = 2048  # of those, how many have their samples averaged in one product


def _with_unrated(side: Side, rated: Array, n_ids: int) -> Side:
    """A side that was fitted to the `rated` ids alone, for all. The rest are as an unknown id."""
    rows = np.full(n_ids + 1, len(rated), np.int32)
    rows[rated] = np.arange(len(rated))
    known = side.population._replace(candidates=np.append(rated, -1)[side.population.candidates])
    return replace(side.reindexed(rows), population=known)


def fit(
    data: Triplets,
    class_values: Array | None,
    plan: Plan,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    tick: Ticker,
) -> Posterior:
    """Fit the plan's model to the ids that have ratings. Unordered classes have no values."""
    n_ids = data.N_U, data.N_D
    data, rated = without_unrated(data)
    spec, rank = plan.specification, default_rank(data)
    with threads(n_jobs) as each:
        selections = each(spectra.selection_factors, [data], [rank if plan.use_selections else 0])
        start = None, None
        if plan.spectral_start:
            start = spec.turned(*spectra.positions(data, class_values, rank, each))
        (factors,) = selections

        as_sampled = data.exchanged() if spec.exchanged else data
        chains, history = run_chains(as_sampled, plan, start, seed, n_jobs, tick)
        kept = [one for chain in chains for one in chain.kept]
        gather = partial(_gather, kept, spec.turned(*factors))
        users, items = each(gather, (0, 1), (as_sampled.u, as_sampled.d))
        posterior = Posterior(users, items, np.stack([one.sample[2] for one in kept]), history)
        del chains, kept, gather  # the samples are the bulk of a large fit's memory
        posterior = posterior.exchanged() if spec.exchanged else posterior

        rng = np.random.default_rng(seed)
        for turned in data, data.exchanged():
            users = _with_population(posterior, turned, plan.population_prior, rng, each)
            posterior = posterior._replace(users=users).exchanged()
    users, items = map(_with_unrated, posterior[:2], rated, n_ids)
    return posterior._replace(users=users, items=items)


def _gather(kept: list[Kept], factors: tuple[Array, Array], side: int, ids: Array) -> Side:
    """The chains' kept samples of the users (side 0) or the documents (side 1)."""
    n_ids, width = kept[0].sample[side].shape
    samples = np.zeros((n_ids + 1, len(kept), width), np.float32)
    np.stack([one.sample[side] for one in kept], axis=1, out=samples[:-1])
    counts = np.bincount(ids, minlength=n_ids + 1).astype(np.int32)
    rows = Rows(samples, samples, counts)
    audience = factors[side] * (len(ids) / counts[:-1, None]).astype(np.float32)
    return Side(
        fitted=rows,
        folded=Rows(*(part[:0] for part in rows)),
        fitted_row=np.arange(n_ids + 1, dtype=np.int32),
        folded_row=np.full(n_ids + 1, -1, np.int32),
        counts=counts,
        own_weight=np.ones(n_ids + 1, np.float32),
        pending=np.zeros(n_ids + 1, np.float32),
        audience=np.pad(audience, ((0, 1), (0, 0))),
        population=population.choose_candidates(samples, counts, factors[side], factors[1 - side]),
        alpha=np.array([one.alphas[side] for one in kept]),
        scale=np.array([np.broadcast_to(one.scales[side], width) for one in kept]),
    )


def _with_population(
    posterior: Posterior, data: Triplets, for_all: bool, rng: Generator, each: Callable
) -> Side:
    """Make the unknown user the population's mean and, if `for_all`, shrink the light ones."""
    users = posterior.users
    known, counts, means = users.population, users.counts, users.fitted.means
    light = np.flatnonzero(counts[:-1] <= population.LIGHT)
    if len(some := light[:: len(light) // MOST_LIGHT_IDS + 1]):
        ratings_only = known._replace(choices=0 * known.choices)
        theirs = _ratings_of(some, data)
        evidence = population.log_evidence(ratings_only, posterior.as_evidence, some, theirs)
        known = population.refit_weights(known, evidence, counts[:-1])
    known = population.with_outsider(known)
    means[-1], users.own_weight[-1] = known.samples[-1], 0
    draws = means.copy() if for_all else means

    def shrink(ids: Array, rng: Generator) -> None:
        evidence = population.log_evidence(
            known, posterior.as_evidence, ids, _ratings_of(ids, data)
        )
        for part in gen_batches(len(ids), IDS_PER_PRODUCT):
            some, weights = ids[part], population.posterior_weights(known, evidence[part])
            means[some], draws[some], users.own_weight[some] = population.shrink_to_population(
                known, weights, means[some], counts[some], rng
            )

    ids = np.flatnonzero(for_all & population.borrows(counts[:-1], means.shape[1]))
    at_once = np.clip(len(ids) // 2 + 1, IDS_PER_PRODUCT, IDS_AT_ONCE)  # so that threads share them
    batches = [ids[first : first + at_once] for first in range(0, len(ids), at_once)]
    list(each(shrink, batches, rng.spawn(len(batches))))
    return replace(users, fitted=Rows(means, draws, counts), population=known)


def _ratings_of(ids: Array, data: Triplets) -> Triplets:
    """The ratings of these users, who are renumbered in the order of `ids`."""
    number = np.full(data.N_U + 1, -1, np.int32)
    number[ids] = np.arange(len(ids))
    rows = np.flatnonzero((number >= 0).take(data.u))
    return Triplets(number[data.u[rows]], data.d[rows], data.r[rows], len(ids), data.N_D, data.N_R)
