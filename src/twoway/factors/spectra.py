"""Low-rank views of the ratings: of what they say, and of which pairs were rated at all."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from twoway.reference.notation import Array, Triplets

PSEUDO_COUNT = 5  # keeps an id with a rating or two from taking a direction for itself


class Habits(NamedTuple):
    """Who rates what, for one side. The last row, for an unknown id, is zero."""

    counts: Array  # [id]: its number of ratings
    factors: Array  # [id, k]: a user's and an item's product is about 1 if she rated it, else 0


def as_matrix(data: Triplets, values: Array) -> sparse.csr_array:
    """The users x items matrix of a value per rating. The ratings must be sorted by user."""
    starts = np.searchsorted(data.u, np.arange(data.N_U + 1, dtype=data.u.dtype)).astype(np.int32)
    columns = data.d.astype(np.int32, copy=False)
    return sparse.csr_array((values, columns, starts), (data.N_U, data.N_D))


def opinions(data: Triplets, levels: Array, rank: int) -> tuple[Array, Array]:
    """A point on the unit sphere for each user and item, near those who rate or are rated alike."""
    values = levels.astype(np.float32)[data.r]
    users, items = (
        points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)
        for points in _factorise(as_matrix(data, values - values.mean()), rank)
    )
    return users, items


def habits(data: Triplets, rank: int) -> tuple[Habits, Habits]:
    """Factorise who rated what, scaled so that the busiest ids do not take every direction."""
    counts = np.bincount(data.u, minlength=data.N_U), np.bincount(data.d, minlength=data.N_D)
    roots = [np.sqrt(n + PSEUDO_COUNT, dtype=np.float32) for n in counts]
    matrix = as_matrix(data, 1 / (roots[0].take(data.u) * roots[1].take(data.d)))
    users, items = (
        Habits(np.append(n, 0), np.pad(points * root[:, None], ((0, 1), (0, 0))))
        for n, points, root in zip(counts, _factorise(matrix, rank), roots, strict=True)
    )
    return users, items


def _factorise(matrix: sparse.csr_array, rank: int) -> tuple[Array, Array]:
    rank = min(rank, *matrix.shape)
    if not rank:
        n_rows, n_columns = matrix.shape
        return np.empty((n_rows, 0), np.float32), np.empty((n_columns, 0), np.float32)
    left, strengths, right = randomized_svd(matrix, rank, n_oversamples=6, n_iter=2, random_state=0)
    return left * np.sqrt(strengths), right.T * np.sqrt(strengths)
