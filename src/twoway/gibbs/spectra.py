"""Low-rank views of the ratings: of what they say, and of which pairs were rated at all."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from twoway.arrays import even_cuts
from twoway.reference.notation import Array, Triplets

PSEUDO_COUNT = 5  # keeps an id with a rating or two from taking a direction for itself
N_ROUNDS = 8
BLOCK, ID_COST = 1 << 17, 50  # the work in one task, and in one id's solve, counted in ratings

Block = tuple[sparse.csr_array, sparse.csr_array]


def positions(
    data: Triplets, class_values: Array | None, rank: int, each: Callable = map
) -> tuple[Array, Array]:
    """A point for each user and each item, as far apart as their ratings are with the gaps filled.

    The axes of a matrix with gaps would group users by when they were absent. So rating(u, d) ≈
    x_u · y_d is fitted to the given ratings alone, by alternating ridge regressions. A rating is
    its value or, where the classes have no order, a vector that is 1 at its class.
    `each` is a `map`, perhaps over threads.
    """
    coding = np.eye(data.N_R) if class_values is None else class_values[:, None]
    shares = np.bincount(data.r, minlength=data.N_R) / len(data)
    coding = coding - shares @ coding
    coding = (coding / np.sqrt(shares @ (coding**2).sum(axis=1))).astype(np.float32)  # [r, m]
    ones = np.ones(len(data), np.float32)
    rated = _by_user(data, ones, data.d, data.N_D)
    by_class = _by_user(data, ones, data.d.astype(np.intp) * data.N_R + data.r, data.N_D * data.N_R)
    users, items = each(_blocks, (rated, rated.T), (by_class, by_class.T))

    x = np.random.default_rng(0).standard_normal((data.N_U, 1, rank), np.float32)  # [u, 1, k]
    for _ in range(N_ROUNDS):
        y = _ridge(items, x, x[:, 0], coding.T, each)  # [d, m, k]
        x = _ridge(users, y, (coding @ y).reshape(-1, rank), np.ones((1, 1), np.float32), each)
    return _as_seen_by(y, x), _as_seen_by(x, y)


def _blocks(rated: sparse.sparray, by_class: sparse.sparray) -> list[Block]:
    """Both matrices, cut into the same runs of ids. The second may have several rows an id."""
    rated, by_class, n_ids = rated.tocsr(), by_class.tocsr(), rated.shape[0]
    work, each_has = rated.indptr + ID_COST * np.arange(n_ids + 1), by_class.shape[0] // n_ids
    n_blocks = 2 ** int(np.log2(work[-1] // BLOCK + 1))  # which threads share evenly
    cuts = even_cuts(work, n_blocks)
    return [(rated[a:b], by_class[a * each_has : b * each_has]) for a, b in pairwise(cuts)]


def _ridge(blocks: list[Block], other: Array, terms: Array, coding: Array, each: Callable) -> Array:
    """Each id's regression on the vectors of the ids that it met.

    Its Σ rating × vector is `coding` times its rows of by_class @ terms.
    """
    rank = other.shape[-1]
    i, j = np.triu_indices(rank)  # the sum over the ratings is the cost, and is symmetric
    products = np.einsum("nmk,nmk->nk", other.take(i, 2), other.take(j, 2))

    def solve(block: Block) -> Array:
        rated, by_class = block
        squares = np.empty((rated.shape[0], rank, rank), np.float32)
        squares[:, i, j] = squares[:, j, i] = rated @ products
        squares += PSEUDO_COUNT * np.eye(rank, dtype=np.float32)
        sums = coding @ (by_class @ terms).reshape(len(squares), -1, rank)
        return np.linalg.solve(squares, sums.swapaxes(1, 2)).swapaxes(1, 2)

    return np.concatenate(list((each if len(blocks) > 1 else map)(solve, blocks)))


def _as_seen_by(other: Array, own: Array) -> Array:
    """Points with the distances of the rows of own @ other.T, which is never formed."""
    root = np.linalg.qr(other.reshape(-1, other.shape[-1]), mode="r")
    return (own.reshape(-1, own.shape[-1]) @ np.transpose(root)).reshape(len(own), -1)


def selection_factors(data: Triplets, rank: int) -> tuple[Array, Array]:
    """Factors [id, k] whose product for a user and an item is about 1 if she rated it, else 0.

    The matrix is scaled so that the busiest ids do not take every direction.
    """
    rank = min(rank, data.N_U, data.N_D)
    if not rank:
        return np.empty((data.N_U, 0), np.float32), np.empty((data.N_D, 0), np.float32)
    users, items = (
        np.sqrt(np.bincount(ids) + PSEUDO_COUNT, dtype=np.float32) for ids in (data.u, data.d)
    )
    matrix = _by_user(data, 1 / (users.take(data.u) * items.take(data.d)), data.d, data.N_D)
    left, strengths, right = randomized_svd(matrix, rank, n_oversamples=6, n_iter=2, random_state=0)
    return left * np.outer(users, np.sqrt(strengths)), right.T * np.outer(items, np.sqrt(strengths))


def _by_user(data: Triplets, values: Array, columns: Array, n_columns: int) -> sparse.csr_array:
    """A matrix with each rating's value in its user's row. The ratings must be sorted by user."""
    starts = np.searchsorted(data.u, np.arange(data.N_U + 1, dtype=data.u.dtype)).astype(np.int32)
    return sparse.csr_array((values, columns, starts), (data.N_U, n_columns))
