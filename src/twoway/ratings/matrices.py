"""Take a users × items matrix apart into its rated cells."""

from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import as_column, as_columns, role_of
from twoway.ratings.errors import InputError
from twoway.ratings.ids import code_ids, factorize
from twoway.ratings.rows import check_size
from twoway.ratings.scales import GAPS, order_of, spell


def cells(matrix: Any, users: Any, items: Any) -> tuple[Any, Any, Any, Any, Any]:
    """The row, column and value of each filled cell, then the ids of the rows and columns."""
    if hasattr(matrix, "tocoo"):
        if matrix.ndim != 2:
            raise ValueError(f"A rating matrix has two dimensions, not shape {matrix.shape}.")
        shape = matrix.shape
        check_size(matrix.nnz, max(shape))
        stored = matrix.tocoo()
        rows, columns, values = stored.row, stored.col, stored.data
    else:
        order = None
        if hasattr(matrix, "columns"):
            order = order_of(as_column(as_columns(matrix)[1][-1])) if matrix.shape[1] else None
            matrix, users, items = _unlabel(matrix, users, items)
        dense = np.asarray(matrix, dtype=None if hasattr(matrix, "__array__") else object)
        if dense.ndim != 2:
            raise ValueError(f"A rating matrix has two dimensions, not shape {dense.shape}.")
        shape = dense.shape
        check_size(dense.size, max(shape))
        is_filled = ~pd.isna(dense)
        if np.ma.isMaskedArray(matrix):
            is_filled &= ~np.ma.getmaskarray(matrix)
        rows, columns = np.nonzero(is_filled)
        values = dense[is_filled]
        if order is not None:
            values = pd.Categorical(values, order, ordered=True)
    return rows, columns, values, _axis(users, shape[0], "user"), _axis(items, shape[1], "item")


def refuse_zero_filling(values: Any, n_cells: int) -> None:
    """Zeros among stars are often just what an empty cell was filled with."""
    codes, distinct = factorize(as_column(values))
    keys = np.array([spell(value) for value in distinct], object)
    if "0" not in keys or len(set(keys) - GAPS - {"0"}) < 2:
        return
    counts = np.bincount(codes + 1)[1:]
    n_zeros = counts[keys == "0"].sum()
    n_rated = counts[[key not in GAPS for key in keys]].sum()
    if n_rated == n_cells or 2 * n_zeros > n_rated:
        raise ValueError(
            f"{n_zeros:,} of the matrix's {n_cells:,} cells are 0. Pass missing=0 if that means "
            "not rated, or missing=[] if 0 is a rating."
        )


def _unlabel(frame: Any, users: Any, items: Any) -> tuple[Any, Any, Any]:
    """A wide frame's cells and labels; its users are its index, or a first column named so."""
    names, columns = as_columns(frame)
    if users is None and names and role_of(names[0]) == "user":
        users, names, columns = columns[0], names[1:], columns[1:]
    elif users is None:
        users = getattr(frame, "index", None)
    arrays = [np.asarray(column) for column in columns]
    if len({array.dtype.kind in "iuf" for array in arrays}) > 1:
        arrays = [array.astype(object) for array in arrays]
    return (
        np.array(arrays).reshape(len(names), len(frame)).T,
        users,
        names if items is None else items,
    )


def _axis(ids: Any, length: int, what: str) -> tuple[Any, pd.Index]:
    if ids is None:
        return np.arange(length, dtype=np.int32), pd.RangeIndex(length)
    try:
        codes, index = code_ids(ids, what)
    except InputError as error:
        if what == "user":
            raise
        raise ValueError(f"Column {error.rows[0] + 1} of the matrix has no item id.") from None
    if len(codes) != length:
        raise ValueError(f"{what}s has {len(codes):,} ids, but the matrix has {length:,} {what}s.")
    return codes, index
