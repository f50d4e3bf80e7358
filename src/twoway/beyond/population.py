"""The population prior: a user with few ratings is probably like one of the better-known users.

A bounded sample of users are the candidates. Each is weighted by the probability that it gives to
her ratings and, more weakly, to her choice of what to rate. Items are treated alike: here "users"
are whichever side is being helped.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse
from sklearn.utils import gen_batches

from twoway.beyond.spectra import Habits
from twoway.gibbs.samples import CELLS, Samples, by_group, mean_table
from twoway.reference.notation import Array, Triplets

N_CANDIDATES = 384
TOO_FEW = 10  # so few candidates may include nobody like her, and are trusted by half
WELL_KNOWN = 200  # an id with this many ratings leans on nobody
LIGHT = 12  # ids with no more ratings than this are checked for differing from the rest
NEGLIGIBLE = 0.003  # a gain in log-likelihood per rating, over the whole data
CHOICE_POWER = 0.6  # choices of what to rate are not independent, so each counts for less
MOST_SURE = 0.95  # so that no choice rules a candidate out
MOST_LIGHT_IDS = 3000  # to which the tiers' weights are fitted
N_EM_STEPS = 100
PSEUDO_COUNT = 5  # of ratings behind a candidate's choices, and of ids behind a tier's weight


class Population(NamedTuple):
    candidates: Array  # [candidate]: its id
    weights: Array  # [candidate]: the prior probability of being like it
    choices: Array  # [candidate, k]: times an item's habit factors, its chance of picking the item
    sureness: Array  # [candidate]: the weight of those chances, against everyone's


def choose_candidates(own: Habits, other: Habits) -> Population:
    """Take ids at even steps through the ratings, since a rating to predict is found likewise."""
    steps = (np.arange(N_CANDIDATES) + 0.5) / N_CANDIDATES * own.counts.sum()
    by_count = np.argsort(own.counts, kind="stable")
    picks = by_count[np.searchsorted(own.counts[by_count].cumsum(), steps)]
    candidates, times = np.unique(picks, return_counts=True)
    factors = own.factors[candidates]
    totals = sum(
        np.maximum(other.factors[some] @ factors.T, 0).sum(axis=0)
        for some in gen_batches(len(other.factors), CELLS // N_CANDIDATES)
    )
    counts = own.counts[candidates].astype(np.float32)
    choices = factors / np.add(totals, 1e-9, dtype=np.float32)[:, None]
    sureness = MOST_SURE * counts / (counts + PSEUDO_COUNT)
    return Population(candidates, times / N_CANDIDATES, choices, sureness)


def ratings_of(ids: Array, data: Triplets) -> Triplets:
    """The ratings of these users, who are renumbered in the order of `ids`."""
    number = np.full(data.N_U + 1, -1, np.int32)
    number[ids] = np.arange(len(ids))
    rows = np.flatnonzero((number >= 0).take(data.u))
    return Triplets(number[data.u[rows]], data.d[rows], data.r[rows], len(ids), data.N_D, data.N_R)


def log_evidence(
    population: Population, samples: Samples, other: Habits, ids: Array, data: Triplets
) -> Array:
    """log P(an id's ratings | it is like a candidate), as [id, candidate].

    data.u numbers the `ids`, whose ratings these are.
    """
    candidates = samples.users[population.candidates]
    rated, column = np.unique(data.d, return_inverse=True)
    cells = data.u, column * data.N_R + data.r
    ratings = sparse.csc_array(
        (np.ones(len(data), np.float32), cells), (len(ids), len(rated) * data.N_R)
    )
    evidence = np.zeros((len(ids), len(candidates)), np.float32)
    per_block = max(1, 4 * CELLS // (max(candidates[0].size, len(candidates)) * data.N_R))
    for first in range(0, len(rated), per_block):
        items = rated[first : first + per_block]
        proba = mean_table(candidates, by_group(samples.items[items], samples.table))
        usual = ((other.counts[items, None] + 0.5) / other.counts.sum()).astype(np.float32)
        lift = np.maximum(other.factors[items] @ population.choices.T, 0) / usual
        lift[~other.factors[items].any(axis=1)] = 1  # nothing is known of who rates these
        terms = np.log(proba) + CHOICE_POWER * np.log1p(population.sureness * (lift - 1))[:, None]
        block = slice(first * data.N_R, (first + len(items)) * data.N_R)
        evidence += ratings[:, block] @ terms.reshape(-1, len(candidates))
    # An id's own samples have seen its ratings already, so it may not be its own candidate.
    evidence[ids[:, None] == population.candidates] = -1e30
    return evidence


def refit_weights(
    population: Population, samples: Samples, habits: tuple[Habits, Habits], data: Triplets
) -> Population:
    """Light ids may rate unlike heavy ones. Fit by EM how like each tier of activity they are.

    Where the difference explains almost nothing of the whole data, it is passed over: the light
    ids that get asked about are then mostly newcomers, on their way to being heavy.
    """
    own, other = habits
    light = np.flatnonzero((own.counts > 0) & (own.counts <= LIGHT))
    ids = light[:: len(light) // MOST_LIGHT_IDS + 1]
    if not len(ids):
        return population
    ratings_only = population._replace(sureness=0 * population.sureness)
    evidence = log_evidence(ratings_only, samples, other, ids, ratings_of(ids, data)).astype(float)
    _, tier = np.unique(np.log2(own.counts[population.candidates]) // 2, return_inverse=True)
    members = (tier == np.arange(tier.max() + 1)[:, None]) * population.weights
    shares = before = members.sum(axis=1)
    members /= before[:, None]
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True)) @ members.T
    for _ in range(N_EM_STEPS):
        responsibility = shares * (likelihood.T @ (1 / (likelihood @ shares)))
        shares = (responsibility + PSEUDO_COUNT * before) / (len(ids) + PSEUDO_COUNT)
    gain = np.log(likelihood @ shares / (likelihood @ before)).mean() * len(light) / len(data)
    heeded = gain**4 / (gain**4 + NEGLIGIBLE**4)  # a smooth step from 0 to 1
    return population._replace(weights=(before + heeded * (shares - before)) @ members)


def posterior_weights(population: Population, evidence: Array) -> Array:
    log_weights = evidence + np.log(population.weights, dtype=np.float32)
    log_weights -= log_weights.max(axis=1, keepdims=True)
    weights = np.exp(np.maximum(log_weights, -30))  # smaller would turn subnormal, and slow
    return weights / weights.sum(axis=1, keepdims=True)


def borrowed_weights(population: Population, evidence: Array, counts: Array, own: Habits) -> Array:
    """How much each id takes from each candidate. The rest it keeps of its own samples.

    It takes little from a candidate that has few ratings itself. It takes less as its own grow, and
    the sooner, the fewer candidates are still like it. This is w_uc t_uc in docs/methods.md.
    """
    weights = posterior_weights(population, evidence)
    n_alike = 1 / np.square(weights).sum(axis=1, keepdims=True)
    mine = counts[:, None].astype(np.float32)
    theirs_squared = np.square(own.counts[population.candidates], dtype=np.float32)
    half_faded = np.minimum(15 + 0.4 * n_alike, WELL_KNOWN / 3)
    fading = (1 + (mine / half_faded) ** 3) * (1 + (TOO_FEW / len(population.candidates)) ** 3)
    return weights * theirs_squared / (theirs_squared + 4 * mine**2 + 64) / fading


def blend(weights: Array, own: Array, candidates: Array) -> Array:
    """The weighted mean of the candidates' samples and the ids' own, each [id, s, k]."""
    borrowed = (weights @ candidates.reshape(len(candidates), -1)).reshape(own.shape)
    return borrowed + np.maximum(1 - weights.sum(axis=1), 0)[:, None, None] * own


def draw_doubles(weights: Array, ids: Array, candidates: Array, n: int, rng: Generator) -> Array:
    """For each id, n draws of whom it is like, as [id, s]: the spread that the mean hides."""
    # Evenly spaced draws from a random start; each candidate takes the draws below its sum.
    reached = np.minimum(weights.cumsum(axis=1) * n + rng.random((len(ids), 1), np.float32), n)
    taken = np.diff(reached.astype(np.int32), axis=1, prepend=0, append=n)
    whom = np.c_[np.broadcast_to(candidates.astype(np.int32), weights.shape), ids.astype(np.int32)]
    return rng.permuted(np.repeat(whom.ravel(), taken.ravel()).reshape(len(ids), n), axis=1)
