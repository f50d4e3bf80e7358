"""What an id chose to rate, which says something of its tastes before any rating is read."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from twoway.reference.moments import Rated
from twoway.reference.notation import Array

N_AXES = 10  # of the who-rated-what matrix
PSEUDO_RATINGS = 5  # keep an id with a rating or two from taking an axis for itself
PSEUDO_IDS = 10  # the weight of the guesses that slopes are 0, and variances the usual ones


def as_matrix(rated: Rated, values: Array | float, n_others: int) -> csr_array:
    """The ids x others matrix of one value for each rating."""
    values = np.broadcast_to(np.float32(values), rated.others.shape)
    starts = rated.starts.astype(rated.others.dtype)
    return csr_array((values.copy(), rated.others, starts), (len(starts) - 1, n_others))


def main_axes(matrix: csr_array, rank: int, seed: int) -> tuple[Array, Array]:
    """The rows' and the columns' places on the leading singular vectors."""
    found = min(rank, *matrix.shape)
    if not found:
        return np.zeros((matrix.shape[0], 0)), np.zeros((matrix.shape[1], 0))
    left, sizes, right = randomized_svd(matrix, found, n_oversamples=6, n_iter=2, random_state=seed)
    rows, columns = (
        np.pad(p * np.sqrt(sizes), ((0, 0), (0, rank - found))) for p in (left, right.T)
    )
    return rows, columns


def find_marks(by_user: Rated, counts: list[Array], seed: int) -> list[Array]:
    """For each user and each item, its popularity and the kind of ids that it draws: z-scores."""
    roots = [np.sqrt(n + PSEUDO_RATINGS, dtype=np.float32) for n in counts]
    scaled = 1 / (roots[0].repeat(counts[0]) * roots[1].take(by_user.others))
    axes = main_axes(as_matrix(by_user, scaled, len(counts[1])), N_AXES + 1, seed)
    sides = []
    for n, places, root in zip(counts, axes, roots, strict=True):
        marks = np.column_stack([np.log1p(n), places[:, 1:] / root[:, None]])
        marks -= n @ marks / n.sum()
        sides.append((marks / (np.sqrt(n @ marks**2 / n.sum()) + 1e-4)).astype(np.float32))
    return sides


def sum_marks(rated: Rated, marks: Array) -> Array:
    """For each id, the sum of the marks of what it rated."""
    return as_matrix(rated, 1, len(marks)) @ marks


class Ridge(NamedTuple):
    """A ridge regression on fixed columns, in which no id's own target helps to predict it."""

    centred: Array  # [id, column]
    weights: Array  # [id], with mean 1
    inverse: Array  # of the penalised X'X
    leverage: Array  # [id, 1]

    @classmethod
    def on(cls, columns: Array, weights: Array) -> "Ridge":
        weights = (weights / weights.mean()).astype(np.float32)
        X = (columns - weights @ columns / len(weights)).astype(np.float32)
        penalty = PSEUDO_IDS * np.eye(X.shape[1])
        inverse = np.linalg.inv((X.T * weights).astype(float) @ X + penalty).astype(np.float32)
        leverage = np.einsum("nk,nk->n", X @ inverse, X) * weights
        return cls(X, weights, inverse, leverage[:, None])

    def fit(self, targets: Array) -> tuple[Array, Array, Array]:
        """The targets' mean, the slopes, and each id's leave-one-out prediction less that mean."""
        mean = self.weights @ targets / len(targets)
        targets = targets - mean
        slopes = self.inverse @ (self.centred.T @ (targets * self.weights[:, None]))
        left_out = (self.centred @ slopes - self.leverage * targets) / (1 - self.leverage)
        return mean, slopes, left_out
