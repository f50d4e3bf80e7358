"""Take a users × items matrix apart into its rated cells."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoway.ratings.columns import as_column, as_columns, heads_ids, role_of
from twoway.ratings.errors import InputError, listing
from twoway.ratings.ids import code_ids
from twoway.ratings.items import Contents, is_polis, refuse_fillers
from twoway.ratings.rows import check_size
from twoway.ratings.scales import order_of


class Cells(NamedTuple):
    rows: Any  # of each filled cell
    columns: Any
    values: Any
    users: tuple[Any, pd.Index]  # each row's code, and the ids
    items: tuple[Any, pd.Index]
    n_empty: int = 0
    info: pd.DataFrame | None = None  # the columns that are not items


def cells(matrix: Any, users: Any, items: Any, columns: Any, ignore: Any, options: Any) -> Cells:
    if hasattr(matrix, "columns"):
        return _from_frame(matrix, users, items, columns, ignore, options)
    if columns is not None or ignore is not None:
        raise ValueError("columns= and ignore= apply only to a frame.")
    is_sparse, mask = hasattr(matrix, "tocoo"), np.ma.getmask(matrix)
    if not is_sparse:
        matrix = np.asarray(matrix, dtype=None if hasattr(matrix, "__array__") else object)
    if matrix.ndim != 2:
        raise ValueError(f"A rating matrix has two dimensions, not shape {matrix.shape}.")
    check_size(matrix.size, max(matrix.shape))
    axes = _axis(users, matrix.shape[0], "user"), _axis(items, matrix.shape[1], "item")
    if is_sparse:
        stored = matrix.tocoo()
        return Cells(stored.row, stored.col, stored.data, *axes)
    row, column = np.nonzero(~pd.isna(matrix) & ~mask)
    refuse_fillers(values := as_column(matrix[row, column]), matrix.size, options)
    return Cells(row, column, values, *axes, matrix.size - len(values))


def note_others(info: pd.DataFrame | None) -> tuple[str, ...]:
    return () if info is None else (f"{listing(info.columns)} (not ratings)",)


def _from_frame(
    frame: Any, users: Any, items: Any, columns: Any, ignore: Any, options: Any
) -> Cells:
    """Its users are a column that is named so, or else its index."""
    names, parts = as_columns(frame)
    parts, free = list(map(as_column, parts)), list(range(len(names)))
    index = getattr(frame, "index", pd.RangeIndex(len(frame)))
    is_unlabelled = index.names == [None] and index.equals(pd.RangeIndex(len(frame)))
    if users is None:
        named = [k for k in free if heads_ids(names[k]) and (not k or parts[k].dtype.kind in "OU")]
        if named and (is_unlabelled or role_of(names[0]) == "user"):
            free.remove(named[0])
        users = index if len(free) == len(names) else parts[named[0]]

    def stacked(which: list[int]) -> Any:
        kind = None if all(parts[k].dtype.kind in "iuf" for k in which) else object
        return np.array([np.asarray(parts[k], kind) for k in which]).reshape(-1, len(frame)).T

    rated, odd = free, list[int]()
    has_names = items is None and any(isinstance(name, str) for name in names)
    if has_names or columns is not None or ignore is not None:
        described = [names[k] for k in free]
        contents = Contents(described, stacked(free), options)
        chosen, odd = contents.items(range(len(free)), columns, ignore)
        contents.refuse(chosen, odd, ignore)
        rated = [free[k] for k in chosen]
    items = [names[k] for k in rated] if items is None else items
    order = order_of(parts[rated[0]]) if rated else None
    if order is not None or is_polis(names):  # where 0 is known to be a rating
        options = options | {"missing": []}
    found = cells(stacked(rated), users, items, None, None, options)
    if order is not None and all(parts[k].dtype == parts[rated[0]].dtype for k in rated):
        found = found._replace(values=pd.Categorical(found.values, order, ordered=True))
    others = {names[k]: parts[k] for k in sorted(set(free) - set(rated))}
    ids = found.users[1][found.users[0]]
    return found._replace(info=pd.DataFrame(others, ids) if others else None)


def _axis(ids: Any, length: int, what: str) -> tuple[Any, pd.Index]:
    if ids is None:
        return np.arange(length, dtype=np.int32), pd.RangeIndex(length)
    try:
        codes, index = code_ids(ids, what)
    except InputError as error:
        error.unit = "row" if what == "user" else "column"
        raise
    if len(codes) != length:
        raise ValueError(f"{what}s has {len(codes):,} ids, but the matrix has {length:,} {what}s.")
    if what == "item":
        refuse_twins(index[codes])
    return codes, index


def refuse_twins(names: Any) -> None:
    """Two columns of one name may be two people, so no option merges them."""
    if len(twice := (names := pd.Index(names))[names.duplicated()].tolist()):
        raise InputError(f"two columns are named {twice[0]!r}. Rename or remove one of them.")
