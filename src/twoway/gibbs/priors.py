"""Section 4.2: Metropolis-Hastings steps for the parameters of the Dirichlet priors.

Each step sees the counts, with the Dirichlets that the prior governs integrated out. The sweep
that follows draws those Dirichlets afresh, so the chain keeps the right joint distribution.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from twoway.gibbs.plan import Plan
from twoway.reference.notation import Array, Priors


class Hyperprior(NamedTuple):
    """Uniform between two bounds, in α or in log α."""

    low: float
    high: float
    logarithmic: bool
    start: float


FLAT = Hyperprior(1, 10, logarithmic=False, start=1)  # the paper's
LEARNED = Hyperprior(0.001, 10, logarithmic=True, start=0.1)
LEARNED_FOR_RATINGS = Hyperprior(0.05, 10, logarithmic=True, start=0.5)
PROPOSAL_WIDTHS = 0.5, 0.1, 0.02  # some data pin α down and some do not, so each width is tried


def hyperpriors(plan: Plan) -> dict[str, Hyperprior]:
    """The priors that this plan samples, by their names in `Priors`."""
    learned = dict.fromkeys(Priors._fields, LEARNED) | {"alpha_R": LEARNED_FOR_RATINGS}
    learned.update(zip(("alpha_U", "alpha_D"), map(for_memberships, plan.n_groups), strict=False))
    return {
        name: FLAT if how == "flat" else learned[name]
        for name, how in zip(Priors._fields, plan.alphas, strict=True)
        if isinstance(how, str) and name in plan.specification.priors
    }


def for_memberships(K: int) -> Hyperprior:
    """The more groups there are, the fewer of them an id needs.

    Without this bound a generative model raises α to explain why ids are about equally active,
    and so blurs their groups.
    """
    return LEARNED._replace(high=max(5 / K**2, 0.02))


def initial_priors(plan: Plan) -> Priors:
    fixed = Priors(*(1.0 if isinstance(how, str) else how for how in plan.alphas))
    starts = {
        name: float(np.clip(plan.initial_alpha or bounds.start, bounds.low, bounds.high))
        for name, bounds in hyperpriors(plan).items()
    }
    return fixed._replace(**starts)


def update_priors(
    priors: Priors, counts: dict[str, Array], sampled: dict[str, Hyperprior], rng: Generator
) -> Priors:
    updated = {
        name: sample_alpha(getattr(priors, name), counts[name], bounds, rng)
        for name, bounds in sampled.items()
    }
    return priors._replace(**updated)


def sample_alpha(alpha: float, counts: Array, bounds: Hyperprior, rng: Generator) -> float:
    """A few steps with Gaussian proposals, in α or in log α, for a symmetric Dirichlet's α."""
    log_likelihood = dirichlet_multinomial(counts)
    current = log_likelihood(alpha)
    for width in PROPOSAL_WIDTHS:
        step, threshold = width * rng.standard_normal(), -rng.standard_exponential()
        proposal = alpha * np.exp(step) if bounds.logarithmic else alpha + 2 * step
        if bounds.low <= proposal <= bounds.high:
            proposed = log_likelihood(proposal)
            if proposed - current > threshold:
                alpha, current = float(proposal), proposed
    return alpha


def dirichlet_multinomial(counts: Array) -> Callable[[float], float]:
    """log P(counts | α), up to a constant: over the rows, the sum of

    log Γ(Kα) - log Γ(n + Kα) + Σ_k [log Γ(n_k + α) - log Γ(α)]
    """
    K = counts.shape[-1]
    cells, n_cells = _histogram(counts)
    totals, n_totals = _histogram(np.einsum("...k->...", counts))

    def log_likelihood(alpha: float) -> float:
        within = n_cells @ (gammaln(cells + alpha) - gammaln(alpha))
        return within - n_totals @ (gammaln(totals + K * alpha) - gammaln(K * alpha))

    return log_likelihood


def _histogram(counts: Array) -> tuple[Array, Array]:
    """Distinct counts and how often each occurs, so that a million users cost little."""
    counts = np.ravel(counts, "K").astype(np.intp)
    if counts.max() > 4 * len(counts):  # then few are alike
        return counts, np.ones(len(counts))
    how_often = np.bincount(counts)
    (distinct,) = how_often.nonzero()
    return distinct, how_often[distinct]
