"""Operations on arrays of codes and scores that NumPy has no single call for."""

import numpy as np
from numpy.typing import NDArray

from twoway.reference.notation import Array, Triplets


def pair_keys(first: Array, second: Array) -> NDArray[np.int64]:
    """One integer for each pair of codes, which sorts as the pairs do. `>> 32` gives the first."""
    return first.astype(np.int64) << 32 | second


def renumber(codes: Array, n_codes: int) -> tuple[Array, Array]:
    """`np.unique` with its inverse, without sorting."""
    is_used = _is_used(codes, n_codes)
    return np.flatnonzero(is_used), (is_used.cumsum(dtype=codes.dtype) - 1)[codes]


def _is_used(codes: Array, n_codes: int) -> NDArray[np.bool]:
    is_used = np.zeros(n_codes, bool)
    is_used[codes] = True
    return is_used


def spans_of(sorted_ids: Array, ids: Array) -> tuple[Array, Array]:
    """Where the rows of each of `ids` start and end in `sorted_ids`."""
    ids = ids.astype(sorted_ids.dtype)  # or the search would convert the long array
    return np.searchsorted(sorted_ids, ids), np.searchsorted(sorted_ids, ids, "right")


def rows_of(sorted_ids: Array, ids: Array) -> tuple[Array, Array]:
    """For each row of `sorted_ids` that holds one of `ids`: which of them, and the row's number.

    >>> rows_of(np.array([4, 4, 6, 9]), np.array([9, 4]))
    (array([0, 1, 1]), array([3, 0, 1]))
    """
    starts, ends = spans_of(sorted_ids, ids)
    which = np.repeat(np.arange(len(ids)), ends - starts)
    return which, np.arange(len(which)) + (ends - np.cumsum(ends - starts))[which]


def places_in_runs(sorted_ids: Array) -> Array:
    """Each row's place among the rows with the same id, from 0."""
    return np.arange(len(sorted_ids)) - np.searchsorted(sorted_ids, sorted_ids)


def evenly(weights: Array, n: int) -> Array:
    """n positions in proportion to the weights, without chance: a systematic sample.

    >>> evenly(np.array([2, 0, 1, 1]), 4)
    array([0, 0, 2, 3])
    """
    totals = weights.cumsum()
    return totals.searchsorted(np.arange(0.5, n) / n * totals[-1])


def even_cuts(work: Array, n_runs: int) -> Array:
    """The bounds of up to so many runs of about equal work. work[i] is the total before row i."""
    return np.unique(work.searchsorted(np.linspace(0, work[-1], n_runs + 1)))


def grown(rows: Array, n_rows: int) -> Array:
    """A copy with at least so many rows. New ones repeat the last, which is for unknown ids."""
    return np.concatenate([rows, rows[-1:].repeat(max(n_rows - len(rows), 0), axis=0)])


def pick_from_each(sorted_ids: Array, n: int, rng: np.random.Generator) -> NDArray[np.bool]:
    """A mask of `n` random rows of each id, or of all the rows of an id that has fewer."""
    shuffled = np.lexsort((rng.random(len(sorted_ids)), sorted_ids))
    is_picked = np.empty(len(sorted_ids), bool)
    is_picked[shuffled] = places_in_runs(sorted_ids) < n
    return is_picked


def best_in_each_row(scores: Array, n: int) -> tuple[Array, Array]:
    """The rows and columns of each row's `n` largest finite scores, largest first."""
    n = min(n, scores.shape[1])
    columns = np.sort(np.argpartition(scores, -n, axis=1)[:, -n:], axis=1)
    best = np.take_along_axis(scores, columns, axis=1)
    order = np.argsort(-best, axis=1, kind="stable")
    row, rank = np.nonzero(np.take_along_axis(best, order, axis=1) > -np.inf)
    return row, columns[row, order[row, rank]]


def without_unrated(data: Triplets) -> tuple[Triplets, tuple[Array, Array]]:
    """The ratings with only the ids that have any, and those users' and items' old codes."""
    if _is_used(data.u, data.N_U).all() and _is_used(data.d, data.N_D).all():
        return data, (np.arange(data.N_U), np.arange(data.N_D))
    (users, u), (items, d) = renumber(data.u, data.N_U), renumber(data.d, data.N_D)
    return Triplets(u, d, data.r, len(users), len(items), data.N_R), (users, items)
