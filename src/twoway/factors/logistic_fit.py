"""Variational Bayes for the logistic model: a Gaussian for each id, updated a side at a time.

Each side's Gaussian prior is learned. Its mean may be a linear function of an id's traits: how
much it rated, and what.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.special import logit

from twoway.factors.logistic import Logistic, Vectors, pair_log_odds, regressors, sigmoid
from twoway.factors.spectra import Habits, as_matrix
from twoway.reference.notation import Array, Triplets

N_ROUNDS = 8
N_FOR_CUTS = 20_000  # ratings, at even steps, to which the cuts are matched
BLOCK = 1 << 15  # about this many ratings are one thread's task
PSEUDO_IDS = 10  # the weight of the guess that the prior's variances are 1, and its slopes 0
PSEUDO_RATINGS = 5  # shrinks the traits of an id with few ratings


def fit(
    data: Triplets,
    levels: Array,
    start: tuple[Array, Array],
    habits: tuple[Habits, Habits] | None = None,
    each: Callable = map,
) -> Logistic:
    """Fit as many factors as the points in `start` have columns, which may be none."""
    rated = as_matrix(data, levels.astype(np.uint8)[data.r])
    shares = (np.bincount(rated.data, minlength=len(levels)) + 0.5) / (len(data) + len(levels) / 2)
    at_least = shares[::-1].cumsum()[-2::-1]  # P(r ≥ j), for each level but the lowest
    cuts = -logit(at_least)
    marks = [_marks(side) for side in habits] if habits else [points[:, :0] for points in start]
    users, items = each(_Side, start, (rated, rated.T), marks[::-1])
    some = slice(None, None, len(data) // N_FOR_CUTS + 1)
    for _ in range(N_ROUNDS):
        users.update(items, cuts, each)
        items.update(users, cuts, each)
        log_odds = pair_log_odds(users.means[data.u[some]], items.means[data.d[some]])
        cuts = _matched_cuts(cuts, log_odds, at_least)
    return Logistic(users.vectors(items), items.vectors(users), cuts, levels)


def fold_in(model: Logistic, data: Triplets) -> Array:
    """The vectors of the users data.u, from their ratings of items that hold still."""
    distinct, columns = np.unique(data.d, return_inverse=True)
    rated = as_matrix(
        Triplets(data.u, columns, data.r, data.N_U, len(distinct), data.N_R), model.levels[data.r]
    )
    fixed = model.items.means[distinct]
    moments = _moments(fixed, np.zeros((1, *model.users.precision.shape), np.float32))
    activity = np.log1p(np.diff(rated.indptr), dtype=np.float32)[:, None] * model.users.slope
    chosen = _shrunk_mean(rated, model.items.hints[distinct])
    means = prior = model.users.means[-1] + activity + chosen
    for _ in range(N_ROUNDS // 2):
        evidence = _evidence(rated, means, fixed, moments, model.cuts)
        means, _ = _posterior(*evidence, prior, model.users.precision)
    return means


class _Side:
    """The users' or the items' Gaussians while they are being fitted."""

    def __init__(self, points: Array, rated: sparse.sparray, marks: Array) -> None:
        rated = rated.tocsr()
        work = rated.indptr + 16 * np.arange(len(rated.indptr))  # an id costs about 16 ratings
        bounds = np.unique(np.searchsorted(work, np.linspace(0, work[-1], work[-1] // BLOCK + 2)))
        self.blocks = [(slice(*ends), rated[slice(*ends)]) for ends in pairwise(bounds)]
        self.marks = marks
        means = [_shrunk_mean(block, marks) for _, block in self.blocks]
        activity = np.log1p(np.diff(rated.indptr)) * bool(marks.size)
        self.traits = np.c_[np.ones(len(points)), activity, np.concatenate(means)]
        self.means = np.pad(3 * points, ((0, 0), (0, 1))).astype(np.float32)  # bold, for few rounds
        self.precision = np.eye(self.means.shape[1], dtype=np.float32)
        self.slopes = np.zeros((self.traits.shape[1], self.means.shape[1]))
        self.moments = _moments(self.means, 0 * self.precision[None])

    def update(self, other: "_Side", cuts: Array, each: Callable) -> None:
        spread = sum(each(partial(self._update_block, other, cuts), self.blocks))
        ridge = PSEUDO_IDS * np.diag(np.arange(self.traits.shape[1]) > 0)
        self.slopes = np.linalg.solve(
            self.traits.T @ self.traits + ridge, self.traits.T @ self.means
        )
        apart = self.means - self.traits @ self.slopes
        spread = spread + apart.T @ apart + PSEUDO_IDS * np.eye(len(self.precision))
        self.precision = np.linalg.inv(spread / (len(apart) + PSEUDO_IDS)).astype(np.float32)

    def _update_block(self, other: "_Side", cuts: Array, block: tuple) -> Array:
        ids, rated = block
        evidence = _evidence(rated, self.means[ids], other.means, other.moments, cuts)
        prior = (self.traits[ids] @ self.slopes).astype(np.float32)
        self.means[ids], covariances = _posterior(*evidence, prior, self.precision)
        self.moments[ids] = _moments(self.means[ids], covariances)
        return covariances.sum(axis=0)

    def vectors(self, other: "_Side") -> Vectors:
        means = np.r_[self.means, self.slopes[:1]].astype(np.float32)
        hints = np.pad(other.marks @ other.slopes[2:], ((0, 1), (0, 0))).astype(np.float32)
        return Vectors(means, hints, self.slopes[1].astype(np.float32), self.precision)


def _evidence(
    rated: sparse.csr_array, own: Array, other: Array, moments: Array, cuts: Array
) -> tuple[Array, Array]:
    """What each row's ratings add to its precision, and to its precision times its mean.

    Each rating's likelihood is replaced by a Gaussian that fits it at the present log-odds.
    """
    theirs = other.take(rated.indices, 0)
    rows = np.arange(len(own)).repeat(np.diff(rated.indptr))
    log_odds = pair_log_odds(own.take(rows, 0), theirs)  # `take` lets other threads run
    edges = np.concatenate([[-np.inf], cuts, [np.inf]], dtype=np.float32)
    level = rated.data.astype(np.intp)
    upper, lower = sigmoid(log_odds - edges[level]), sigmoid(log_odds - edges[1:][level])
    slope = 1 - upper - lower
    # A badly missed rating has almost no curvature, and Newton's step would overshoot.
    weights = np.maximum(upper * (1 - upper) + lower * (1 - lower), abs(slope) / 4) + 0.001

    # Sums over each row's ratings: of the weighted moments, and of the working responses times z.
    size = own.shape[1]
    sums = _with_values(rated, weights) @ moments
    theirs[:, -1] = 1
    by_rating = slope + weights * log_odds, np.arange(len(theirs), dtype=np.int32), rated.indptr
    pull = sparse.csr_array(by_rating, (len(own), len(theirs))) @ theirs
    return sums.take(_triangle(size)[2], 1), pull - sums[:, -size:]


def _posterior(
    curvature: Array, pull: Array, prior: Array, precision: Array
) -> tuple[Array, Array]:
    """Each id's mean and covariance, from its `_evidence` and its prior's mean and precision."""
    covariances = np.linalg.inv(curvature + precision)
    return np.einsum("nij,nj->ni", covariances, pull + prior @ precision), covariances


def _moments(means: Array, covariances: Array) -> Array:
    """E[z z'], as its upper triangle, and E[z offset], where z are the `regressors`."""
    z, size = regressors(means), means.shape[1]
    i, j, _ = _triangle(size)
    squares = z.take(i, 1) * z.take(j, 1) + covariances[:, i, j] * (j < size - 1)
    with_offset = z * means[:, -1:] + covariances[:, -1] * (np.arange(size) < size - 1)
    return np.ascontiguousarray(np.concatenate([squares, with_offset], axis=1))


@cache
def _triangle(size: int) -> tuple[Array, Array, Array]:
    """An upper triangle's rows and columns, and the places that unfold it into a full matrix."""
    i, j = np.triu_indices(size)
    place = np.empty((size, size), int)
    place[i, j] = place[j, i] = np.arange(len(i))
    return i, j, place


def _matched_cuts(cuts: Array, log_odds: Array, at_least: Array) -> Array:
    """A Newton step towards the cuts that predict each level as often as it occurs."""
    predicted = sigmoid(log_odds - cuts[:, None].astype(np.float32))
    slope = (predicted * (1 - predicted)).mean(axis=1) + 1e-6
    step = ((predicted.mean(axis=1) - at_least) / slope).clip(-1, 1)
    return np.sort(cuts + step - step.mean())  # a common shift is the offsets' business


def _marks(habits: Habits) -> Array:
    """Each id's popularity and the kind of party that it draws, in standard units."""
    counts = habits.counts[:-1]
    marks = np.c_[np.log1p(counts), habits.factors[:-1, 1:] / (counts[:, None] + PSEUDO_RATINGS)]
    marks -= np.average(marks, 0, counts)
    return (marks / (np.sqrt(np.average(marks**2, 0, counts)) + 1e-4)).astype(np.float32)


def _shrunk_mean(rated: sparse.csr_array, marks: Array) -> Array:
    """The mean of the marks of what each row rated, drawn to 0 where it rated little."""
    totals = _with_values(rated, np.ones(len(rated.data), np.float32)) @ marks
    return totals / np.float32(np.diff(rated.indptr)[:, None] + PSEUDO_RATINGS)


def _with_values(rated: sparse.csr_array, values: Array) -> sparse.csr_array:
    """A matrix with these values in the places of the ratings."""
    return sparse.csr_array((values, rated.indices, rated.indptr), rated.shape)
