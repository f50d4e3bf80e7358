"""Clicks or purchases, from the forms in which they come to the matrix S."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from twoway.arrays import renumber
from twoway.checks import check_memory
from twoway.ratings import SELECTED, Ratings, as_ratings
from twoway.ratings.rows import Rows, check_size, sort_rows
from twoway.reference.iterative_mixture import Selections
from twoway.reference.notation import Array


def as_selections(X: Any, y: Any = None) -> Ratings:
    """Selections from pairs of ids, a sparse matrix of counts, or ratings that are all alike."""
    if hasattr(X, "tocoo") and y is None:
        return _from_counts(X)
    ratings = as_ratings(X, y)
    if ratings.is_selections:
        return ratings
    if len(ratings) and ratings.values.min() != ratings.values.max():
        raise ValueError(
            "These are ratings with several values, and a dislike must not count as a selection."
            " Fit twoway.TwoWay to them, or pass only the user and item of the rows that count."
            " Give numbers of clicks as repeated rows, or as a sparse matrix."
        )
    zeros = np.zeros_like(ratings.values)
    return replace(ratings, values=zeros, **vars(SELECTED), is_selections=True)


def from_positions(users: Array, items: Array, shape: tuple[int, int]) -> Ratings:
    """Selections whose ids are the positions in a matrix, the empty rows and columns included."""
    rows = sort_rows(Rows(users, items, np.zeros(len(users), np.uint8)))
    ids = pd.RangeIndex(shape[0]), pd.RangeIndex(shape[1])
    return Ratings(*rows, *ids, **vars(SELECTED), is_selections=True)


def _from_counts(matrix: Any) -> Ratings:
    if matrix.ndim != 2:
        raise ValueError(f"A selection matrix has two dimensions, not shape {matrix.shape}.")
    cells = matrix.tocoo()
    counts = cells.data.astype(float)
    if not np.all(np.isfinite(counts) & (counts >= 0) & (counts == counts.round())):
        raise ValueError("A selection matrix must hold counts: whole numbers of 0 or more.")
    check_size(int(counts.sum()), max(cells.shape))
    check_memory(40 * counts.sum(), f"{counts.sum():,.0f} selections", "Cap the counts.")
    users, items = (np.repeat(codes, counts.astype(int)) for codes in (cells.row, cells.col))
    return from_positions(users, items, cells.shape)


def count_cells(users: Array, items: Array) -> tuple[Selections, Array, Array]:
    """S for just the users and items in these rows, and the codes of its rows and columns."""
    (user_codes, u), (item_codes, a) = (
        renumber(codes, codes.max(initial=0) + 1) for codes in (users, items)
    )
    n, m = len(user_codes), len(item_codes)
    cells = csr_array((np.ones(len(u)), (u, a)), (n, m)).tocoo()
    return Selections(cells.row, cells.col, cells.data, n, m), user_codes, item_codes
