"""Ordered logistic offsets and factors, and what they predict.

    P(r ≥ j | u, d) = σ(a_u + b_d + x_u · y_d - c_j)

Groups mix probabilities, which suits blocs; tastes that vary by degree add up in log-odds.
An id's vector is its factors and then its offset. `logistic_fit` learns them.
"""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from twoway.reference.notation import Array

ROWS_AT_ONCE = 1 << 13  # few enough to stay in the cache
N_AXIS_ROWS, N_AXIS_COLUMNS = 500, 100  # of the rating matrix, from which its axes are found


class Vectors(NamedTuple):
    """One side's posterior. The last row, for an unknown id, is the prior's."""

    means: Array  # [id, k]
    hints: Array  # [id, k]: how a rating with this id moves the other party's prior mean
    slope: Array  # [k]: how log(1 + an id's number of ratings) moves its prior mean
    precision: Array  # [k, k]: of this side's prior


class Logistic(NamedTuple):
    users: Vectors
    items: Vectors
    cuts: Array  # [j]: the c_j, between one level and the next
    levels: Array  # [r]: each class's place, from worst to best


def probabilities(model: Logistic, users: Array, items: Array) -> Array:
    """P(r | u, d), as [pair, r]."""
    log_odds = np.empty(len(users))
    for first in range(0, len(users), ROWS_AT_ONCE):
        some = slice(first, first + ROWS_AT_ONCE)
        own, other = model.users.means.take(users[some], 0), model.items.means.take(items[some], 0)
        log_odds[some] = pair_log_odds(own.astype(float), other.astype(float))
    at_least = sigmoid(log_odds - model.cuts[:, None])
    return -np.diff(at_least, axis=0, prepend=1, append=0)[model.levels].T


def expectations(model: Logistic, users: Array, worth: Array) -> Array:
    """The expected worth of these users' ratings of every item, as [user, item]."""
    log_odds = table_log_odds(model.users.means[users], model.items.means[:-1])
    expected = np.full_like(log_odds, worth.min())
    for step, cut in zip(np.diff(np.sort(worth)).tolist(), model.cuts.tolist(), strict=True):
        expected += step * sigmoid(log_odds - cut)
    return expected


def points(own: Vectors, other: Vectors) -> Array:
    """Each id's place along the main axes of the rating matrix, with its gaps filled in.

    The axes of the matrix with gaps would also tell who was absent, which misleads the groups.
    """
    means, others = own.means[:-1], other.means[: -1 : len(other.means) // N_AXIS_COLUMNS + 1]
    sample = sigmoid(table_log_odds(means[:: len(means) // N_AXIS_ROWS + 1], others))
    _, axes = np.linalg.eigh(np.cov(sample.T, bias=True).reshape(len(others), -1))
    axes = axes[:, -means.shape[1] :].astype(np.float32)
    batches = gen_batches(len(means), ROWS_AT_ONCE)
    return np.concatenate([sigmoid(table_log_odds(means[some], others)) @ axes for some in batches])


def pair_log_odds(own: Array, other: Array) -> Array:
    """For vectors that pair off row by row."""
    return np.einsum("nk,nk->n", own[:, :-1], other[:, :-1]) + own[:, -1] + other[:, -1]


def table_log_odds(own: Array, other: Array) -> Array:
    return own @ regressors(other).T + other[:, -1]


def regressors(means: Array) -> Array:
    """What the other party's vector is multiplied by: the factors, and 1 for its offset."""
    return np.concatenate([means[:, :-1], np.ones_like(means[:, -1:])], axis=1)


def sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # several times as fast as scipy's expit
