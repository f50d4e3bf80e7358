"""Ordered logistic offsets and factors, fitted by variational Bayes.

    P(r ≥ j | u, d) = σ(a_u + b_d + x_u · y_d - c_j)

Groups mix probabilities, which suits blocs; tastes that vary by degree add up in log-odds.
An id's vector is its factors and then its offset. The vectors' Gaussian prior is learned, and
may be centred on a linear function of what each id chose to rate.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.utils import gen_batches

from twoway.beyond.spectra import Habits, as_matrix
from twoway.reference.notation import Array, Triplets

N_ROUNDS = 12
PSEUDO_IDS = 10  # the weight of the guess that the prior's variances are 1
PSEUDO_RATINGS = 5  # shrinks the mean habits of an id with few ratings
RIDGE = 10.0  # shrinks the slopes from those habits to the prior's mean


class Vectors(NamedTuple):
    """One side's posterior. The last row, for an unknown id, is the prior's."""

    means: Array  # [id, k]
    hints: Array  # [id, k]: how a rating with this id moves the other party's prior mean
    precision: Array  # [k, k]: of this side's prior


class Logistic(NamedTuple):
    users: Vectors
    items: Vectors
    cuts: Array  # [j]: the c_j, between one level and the next
    levels: Array  # [r]: each class's place, from worst to best


def probabilities(model: Logistic, users: Array, items: Array) -> Array:
    """P(r | u, d), as [pair, r]."""
    log_odds = _log_odds(model.users.means, model.items.means, users, items, np.float64)
    at_least = _sigmoid(log_odds - model.cuts[:, None])
    return -np.diff(at_least, axis=0, prepend=1, append=0)[model.levels].T


def expectations(model: Logistic, users: Array, worth: Array) -> Array:
    """The expected worth of these users' ratings of every item, as [user, item]."""
    items = model.items.means[:-1].astype(float)
    log_odds = model.users.means[users] @ _regressors(items).T + items[:, -1]
    steps = zip(np.diff(np.sort(worth)), model.cuts, strict=True)
    return sum((step * _sigmoid(log_odds - cut) for step, cut in steps), worth.min())


def points(model: Logistic) -> tuple[Array, Array]:
    """The singular vectors of the rating matrix with its gaps filled in: where chains start.

    Those of the matrix with gaps would also tell who was absent, which misleads the groups.
    """
    sides = model.users.means[:-1], model.items.means[:-1]
    found = []
    for own, other in sides, sides[::-1]:
        other = other[:: len(other) // 200 + 1]

        def filled(rows: Array, other: Array = other) -> Array:
            return _sigmoid(rows @ _regressors(other).T + other[:, -1])

        sample = filled(own[:: len(own) // 500 + 1])
        axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False).Vh[: own.shape[1]]
        found.append(
            np.concatenate([filled(own[rows]) @ axes.T for rows in gen_batches(len(own), 1 << 14)])
        )
    return found[0], found[1]


def fit(
    data: Triplets,
    levels: Array,
    start: tuple[Array, Array],
    habits: tuple[Habits, Habits] | None = None,
) -> Logistic:
    """Fit as many factors as the points in `start` have columns, which may be none.

    Each round replaces the likelihood by a Gaussian, and then updates each side in turn.
    """
    level = levels.astype(np.uint8)[data.r]
    shares = (np.bincount(level, minlength=len(levels)) + 0.5) / (len(data) + len(levels) / 2)
    at_least = shares[::-1].cumsum()[-2::-1]
    cuts = -logit(at_least)
    rated = as_matrix(data, np.ones(len(data), np.float32))
    marks = [_marks(side) for side in habits] if habits else [p[:, :0] for p in start]
    users, items = _Side(start[0], rated, marks[1]), _Side(start[1], rated.T, marks[0])
    for _ in range(N_ROUNDS):
        log_odds = _log_odds(users.means, items.means, data.u, data.d)
        cuts = _matched_cuts(cuts, log_odds[:: len(data) // 50_000 + 1], at_least)
        weights, targets = _linearise(rated, log_odds, level, cuts)
        users.update(weights, targets, items)
        items.update(weights.T, targets.T, users)
    return Logistic(users.vectors(items), items.vectors(users), cuts, levels)


def fold_in(model: Logistic, own: Vectors, other: Vectors, data: Triplets) -> Array:
    """The vectors of the ids data.u, which rated the other side's data.d. That side holds still."""
    distinct, columns = np.unique(data.d, return_inverse=True)
    data = replace(data, d=columns, N_D=len(distinct))
    rated = as_matrix(data, np.ones(len(data), np.float32))
    fixed = other.means[distinct]
    certain = np.zeros((*fixed.shape, fixed.shape[1]), np.float32)
    means = prior = own.means[-1] + _shrunk_mean(rated, other.hints[distinct])
    for _ in range(N_ROUNDS // 3):
        log_odds = _log_odds(means, fixed, data.u, data.d)
        gaussian = _linearise(rated, log_odds, model.levels[data.r], model.cuts)
        curvature, pull = _evidence(*gaussian, fixed, certain)
        pull += prior @ own.precision
        means = np.linalg.solve(curvature + own.precision, pull[..., None])[..., 0]
    return means


class _Side:
    """The users' or the items' Gaussians while they are being fitted."""

    def __init__(self, points: Array, rated: sparse.sparray, marks: Array) -> None:
        self.marks = marks
        self.traits = np.c_[np.ones(len(points), np.float32), _shrunk_mean(rated, marks)]
        self.means = np.pad(3 * points, ((0, 0), (0, 1))).astype(np.float32)  # bold, for few rounds
        size = self.means.shape[1]
        self.covariances = np.zeros((len(points), size, size), np.float32)
        self.precision = np.eye(size, dtype=np.float32)
        self.slopes = np.zeros((self.traits.shape[1], size), np.float32)

    def update(self, weights: sparse.sparray, targets: sparse.sparray, other: "_Side") -> None:
        curvature, pull = _evidence(weights, targets, other.means, other.covariances)
        pull += self.traits @ (self.slopes @ self.precision)
        self.covariances = np.linalg.inv(curvature + self.precision)
        self.means = np.einsum("nij,nj->ni", self.covariances, pull)

        traits = self.traits.astype(float)
        ridge = np.diag([0] + [RIDGE] * (traits.shape[1] - 1))
        slopes = np.linalg.solve(traits.T @ traits + ridge, traits.T @ self.means)
        apart = self.means - traits @ slopes
        guess = PSEUDO_IDS * np.eye(len(self.precision))
        spread = apart.T @ apart + self.covariances.sum(axis=0, dtype=float) + guess
        self.precision = np.linalg.inv(spread / (len(apart) + PSEUDO_IDS)).astype(np.float32)
        self.slopes = slopes.astype(np.float32)

    def vectors(self, other: "_Side") -> Vectors:
        hints = np.pad(other.marks @ other.slopes[1:], ((0, 1), (0, 0)))
        return Vectors(np.r_[self.means, self.slopes[:1]], hints, self.precision)


def _evidence(
    weights: sparse.sparray, targets: sparse.sparray, means: Array, covariances: Array
) -> tuple[Array, Array]:
    """What each row's ratings add to its precision, and to its precision times its mean."""
    z = _regressors(means)
    size = z.shape[1]
    i, j = np.triu_indices(size)
    squares = z[:, i] * z[:, j] + covariances[:, i, j] * (j < size - 1)
    with_offset = z * means[:, -1:] + covariances[:, -1] * (np.arange(size) < size - 1)
    sums = weights @ np.concatenate([squares, with_offset], axis=1)
    place = np.empty((size, size), int)
    place[i, j] = place[j, i] = np.arange(len(i))
    return sums[:, place], targets @ z - sums[:, -size:]


def _linearise(
    rated: sparse.csr_array, log_odds: Array, level: Array, cuts: Array
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Each rating's precision, and precision times mean, in a Gaussian stand-in for it."""
    edges = np.r_[-np.inf, cuts, np.inf].astype(np.float32)
    weights, targets = np.empty((2, len(level)), np.float32)
    for part in gen_batches(len(level), 1 << 15):
        upper = _sigmoid(log_odds[part] - edges.take(level[part]))
        lower = _sigmoid(log_odds[part] - edges[1:].take(level[part]))
        slope = 1 - upper - lower
        # A badly missed rating has almost no curvature, and Newton's step would overshoot.
        curvature = upper * (1 - upper) + lower * (1 - lower)
        weights[part] = np.maximum(curvature, abs(slope) / 4) + 0.001
        targets[part] = slope + weights[part] * log_odds[part]
    pattern = rated.indices, rated.indptr
    return (
        sparse.csr_array((weights, *pattern), rated.shape),
        sparse.csr_array((targets, *pattern), rated.shape),
    )


def _matched_cuts(cuts: Array, log_odds: Array, at_least: Array) -> Array:
    """A Newton step towards the cuts that predict each level as often as it occurs."""
    predicted = _sigmoid(log_odds - cuts[:, None].astype(np.float32))
    slope = (predicted * (1 - predicted)).mean(axis=1) + 1e-6
    step = ((predicted.mean(axis=1) - at_least) / slope).clip(-1, 1)
    return np.sort(cuts + step - step.mean())  # a common shift is the offsets' business


def _marks(habits: Habits) -> Array:
    """Each id's popularity and the kind of party that it draws, in standard units."""
    counts = habits.counts[:-1]
    marks = np.c_[np.log1p(counts), habits.factors[:-1, 1:] / (counts[:, None] + PSEUDO_RATINGS)]
    marks -= np.average(marks, 0, counts)
    return (marks / (np.sqrt(np.average(marks**2, 0, counts)) + 1e-4)).astype(np.float32)


def _shrunk_mean(rated: sparse.sparray, marks: Array) -> Array:
    return rated @ marks / (rated @ np.ones((len(marks), 1), np.float32) + PSEUDO_RATINGS)


def _log_odds(
    own: Array, other: Array, rows: Array, columns: Array, dtype: type = np.float32
) -> Array:
    own = np.c_[own, np.ones(len(own))].astype(dtype)
    other = np.c_[_regressors(other), other[:, -1]].astype(dtype)
    log_odds: Array = np.empty(len(rows), dtype)
    for first in range(0, len(rows), 1 << 12):  # few enough to stay in the cache
        part = slice(first, first + (1 << 12))
        log_odds[part] = np.einsum(
            "nk,nk->n", own.take(rows[part], 0), other.take(columns[part], 0)
        )
    return log_odds


def _regressors(means: Array) -> Array:
    """What the other party's vector is multiplied by: the factors, and 1 for its offset."""
    return np.concatenate([means[:, :-1], np.ones_like(means[:, -1:])], axis=1)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # several times as fast as scipy's expit
