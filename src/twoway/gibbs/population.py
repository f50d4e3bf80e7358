"""The population prior: a user with few ratings is probably like one of the better-known users.

A bounded sample of users are the candidates. Each is weighted by the probability that it gives to
her ratings and, more weakly, to her choice of what to rate. Items are treated alike: here "users"
are whichever side is being helped.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.utils import gen_batches

from twoway.arrays import evenly
from twoway.gibbs.samples import CELLS, draw_evenly, mean_table
from twoway.gibbs.side import Population
from twoway.reference.notation import Array, Triplets

N_CANDIDATES = 384
HALF_OWN = 20  # with this many ratings, an id's own samples have half the weight
HALF_TRUSTED = 8  # with this many, a candidate is trusted by half
CHOICE_POWER = 0.7  # choices of what to rate are not independent, so each counts for less
LIGHT = 12  # ids with no more ratings than this are checked for differing from the rest
NEGLIGIBLE = 0.003  # a gain in log-likelihood per rating, over the whole data
N_EM_STEPS = 100

Items = Callable[[Array], tuple[Array, Array]]  # some items' `by_group` and their audiences


def choose_candidates(samples: Array, counts: Array, own: Array, other: Array) -> Population:
    """Take ids at even steps through the ratings, since a rating to predict is found likewise.

    `own` and `other` are the two sides' selection factors.
    """
    by_count = np.argsort(counts, kind="stable")
    picks = by_count[evenly(counts[by_count], N_CANDIDATES)]
    candidates, times = np.unique(picks, return_counts=True)
    totals = sum(
        np.maximum(other[some] @ own[candidates].T, 0).sum(axis=0)
        for some in gen_batches(len(other), CELLS // N_CANDIDATES)
    )
    choices = own[candidates] / np.add(totals, 1e-9, dtype=np.float32)[:, None]
    weights, trusted = times / N_CANDIDATES, trust(counts[candidates])
    return Population(candidates, weights, trusted, samples[candidates], choices)


def trust(counts: Array) -> Array:
    """A candidate with few ratings is itself a guess, and no better a one than the id's own."""
    return 1 - _fade(counts, HALF_TRUSTED)


def borrowed_share(counts: Array) -> Array:
    """The most weight that an id with this many ratings gives to the population."""
    return _fade(counts, HALF_OWN)


def _fade(counts: Array, half: float) -> Array:
    return 1 / (1 + np.square(counts / half, dtype=np.float32))


def with_outsider(population: Population) -> Population:
    """Add the chance of being like none of the C candidates, 1 / (C + 1).

    Such an id's ratings are judged by the candidates' mean, and it keeps its own samples.
    """
    candidates, weights, trusted, samples, choices = population
    C, mean = len(candidates), weights[None].astype(np.float32)
    return Population(
        np.append(candidates, -1),
        np.append(weights * C, 1) / (C + 1),
        np.append(trusted, np.float32(0)),
        np.concatenate([samples, mean_samples(population, mean)]),
        np.concatenate([choices, mean @ choices]),
    )


def log_evidence(population: Population, items: Items, ids: Array, theirs: Triplets) -> Array:
    """log P(an id's ratings | it is like a candidate), as [id, candidate].

    theirs.u numbers the `ids`, whose ratings these are.
    """
    n_candidates, R = len(population.candidates), theirs.N_R
    rated, column = np.unique(theirs.d, return_inverse=True)
    cells = theirs.u, column * R + theirs.r
    ratings = sparse.csc_array(
        (np.ones(len(theirs), np.float32), cells), (len(ids), len(rated) * R)
    )
    evidence = np.zeros((len(ids), n_candidates), np.float32)
    *_, S, K = items(rated[:0])[0].shape
    per_block = max(1, 4 * CELLS // (max(S * K, n_candidates) * R))
    for first in range(0, len(rated), per_block):
        groups, audience = items(rated[first : first + per_block])
        lift = np.maximum(audience @ population.choices.T, 1e-6)
        terms = (
            np.log(mean_table(population.samples, groups)) + CHOICE_POWER * np.log(lift)[:, None]
        )
        evidence += ratings[:, first * R : (first + len(groups)) * R] @ terms.reshape(
            -1, n_candidates
        )
    # An id's own samples have seen its ratings already, so it may not be its own candidate.
    evidence[(ids[:, None] == population.candidates) & (ids[:, None] >= 0)] = -1e30
    return evidence


def posterior_weights(population: Population, evidence: Array) -> Array:
    log_weights = evidence + np.log(population.weights, dtype=np.float32)
    log_weights -= log_weights.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(log_weights, -30))  # smaller would turn subnormal, and slow
    return weights / weights.sum(axis=1, keepdims=True)


def refit_weights(population: Population, evidence: Array, counts: Array) -> Population:
    """Light ids may rate unlike heavy ones. Fit by EM how like each fourfold tier of activity.

    `evidence` is that of some light ids. Where their difference explains almost nothing of the
    whole data it is passed over: the light ids that get asked about are then mostly newcomers, on
    their way to being heavy.
    """
    evidence = evidence.astype(float)
    _, tier = np.unique(np.log2(counts[population.candidates]) // 2, return_inverse=True)
    members = (tier == np.arange(tier.max() + 1)[:, None]) * population.weights
    shares = before = members.sum(axis=1)
    members /= before[:, None]
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True)) @ members.T
    for _ in range(N_EM_STEPS):
        responsibility = shares * (likelihood.T @ (1 / (likelihood @ shares)))
        shares = (responsibility + before) / (len(evidence) + 1)
    n_light = np.count_nonzero(counts <= LIGHT)
    gain = np.log(likelihood @ shares / (likelihood @ before)).mean() * n_light / counts.sum()
    return population._replace(weights=shares @ members) if gain > NEGLIGIBLE else population


def mean_samples(population: Population, weights: Array) -> Array:
    """The candidates' samples, averaged by each row of weights: [id, s, k]."""
    return np.tensordot(weights, population.samples, 1)


def shrink_to_population(
    population: Population, weights: Array, own: Array, counts: Array, rng: Generator
) -> tuple[Array, Array, Array]:
    """Mix some ids' own[id, s, k] with the samples of the candidates that they are like.

    Returns the mixture's means, a draw from it for each s, and the weight left to `own`.
    """
    borrowed = weights * population.trust * borrowed_share(counts)[:, None]
    own_weight = np.maximum(1 - borrowed.sum(axis=1), 0)
    means = mean_samples(population, borrowed) + own_weight[:, None, None] * own
    donors, draws = draw_evenly(np.c_[borrowed, own_weight], own.shape[1], rng), own.copy()
    row, s = np.nonzero(donors < len(population.candidates))
    draws[row, s] = population.samples[donors[row, s], s]
    return means, draws, own_weight


def borrows(counts: Array, n_samples: int) -> Array:
    """Whether an id would take as much as half a sample from the population."""
    return n_samples * borrowed_share(counts) > 0.5
