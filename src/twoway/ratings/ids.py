"""Public ids and their codes. 196, "196" and 196.0 are one id; "007" is not 7."""

import re
from threading import Lock
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoway.arrays import renumber
from twoway.ratings.columns import (
    ROLES,
    as_column,
    as_columns,
    find_columns,
    refuse_unused,
    role_of,
)
from twoway.ratings.errors import InputError, listing

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_FEW = 32  # below this many, looking ids up one by one beats pandas' vectorised calls
_LOOKUP = Lock()  # pandas fills an index's hash table on first use; other threads see it half full


def split_pairs(X: Any) -> tuple[Any, Any]:
    """The user column and the item column of a frame, an array, a list of pairs or `Ratings`.

    >>> split_pairs([("ann", 7), ("bob", 9)])
    (array(['ann', 'bob'], dtype=object), array([7, 9]))
    """
    if hasattr(X, "user_ids"):
        return as_column(X.user_ids[X.users]), as_column(X.item_ids[X.items])
    names, columns = as_columns(X)
    found = {"user": 0, "item": 1}
    if len(names) < 2 or (len(names) == 2 and "rating" in map(role_of, names)):
        raise ValueError(f"X needs two columns of ids, user and item, and has {listing(names)}.")
    if {"user", "item"} <= set(map(role_of, names)):
        found = find_columns(names, ROLES[:2])
    elif role_of(names[0]) == "item" or role_of(names[1]) == "user":
        found = {"user": 1, "item": 0}
    if len(names) > 2:  # `to_frame` adds the rating, which is what a model predicts
        refuse_unused(names, [*found.values(), *(k for k, n in enumerate(names) if n == "rating")])
    return as_column(columns[found["user"]]), as_column(columns[found["item"]])


def split_rows(X: Any) -> tuple[Any, ...]:
    """The users, items and ratings of a table of rows. Selections have None for ratings."""
    names, columns = as_columns(X)
    found = find_columns(names, ROLES, columns)
    refuse_unused(names, found.values(), is_log=True)
    return tuple(columns[found[role]] if role in found else None for role in ROLES)


def locate(index: pd.Index, ids: Any) -> NDArray[np.intp]:
    """The position of each id in `index`, or -1 where it is unknown.

    >>> locate(pd.Index([7, 196]), ["196", 196.0, "007"])
    array([ 1,  1, -1])
    """
    ids = as_column(ids)
    if index.dtype.kind in "mM":
        index = index.astype(object)
    if len(ids) <= _FEW:
        return np.array([_find(index, id_) for id_ in ids], np.intp)
    if ids.dtype.kind == index.dtype.kind == "i":
        low, high = int(ids.min()), int(ids.max())
        if high - low > len(ids) // 4:
            return _find_all(index, ids)
        table = _find_all(index, low + np.arange(high - low + 1))
        return table[np.subtract(ids, low, dtype=np.int64)]
    codes, distinct = factorize(ids)
    distinct = _as_index(distinct)
    found = np.full(len(distinct), -1)
    if distinct.dtype == index.dtype:
        found = _find_all(index, distinct)
    respell = np.flatnonzero(found < 0)
    found[respell] = [_find(index, id_) for id_ in distinct[respell].tolist()]
    return np.append(found, -1)[codes]


def code_ids(ids: Any, what: str) -> tuple[NDArray[np.int32], pd.Index]:
    """A code for each id, and the distinct ids in an order that the order of rows cannot change.

    Whole numbers come first, by size, however they are spelled; then the rest, as text.
    """
    codes, distinct = factorize(as_column(ids))
    index = _as_index(distinct)
    keys = index.to_numpy()
    if index.dtype.kind not in "iuf":
        keys = np.fromiter(map(_canonical, index.tolist()), object, len(index))
        keys[keys == ""] = None
    ranks = pd.factorize(keys, sort=True)[0]
    codes = np.append(ranks, -1).astype(np.int32)[codes]
    if codes.min(initial=0) < 0:
        raise InputError(f"the {what} id is missing.", int(codes.argmin()))
    return codes, _as_index(index[np.unique(ranks, return_index=True)[1]])


def append_ids(index: pd.Index, new: pd.Index) -> pd.Index:
    if not len(new) or not len(index):
        return index if len(index) else new
    if new.dtype == index.dtype:
        return index.append(new)
    return _as_index(np.concatenate([index.astype(object), new.astype(object)]))


def factorize(column: Any) -> tuple[NDArray[np.int32], Any]:
    """Like `pandas.factorize`, but by a lookup table for categories and close-set whole numbers."""
    if isinstance(column, pd.Categorical):
        used, codes = renumber(column.codes.astype(np.int32) + 1, len(column.categories) + 1)
        has_gaps = int(0 in used[:1])
        return codes - has_gaps, np.asarray(column.categories)[used[has_gaps:] - 1]
    is_whole = isinstance(column, np.ndarray) and column.dtype.kind in "iu" and len(column)
    if is_whole and column.min() >= 0 and column.max() < min(4 * len(column), 2**31):
        used, codes = renumber(column.astype(np.int32, copy=False), int(column.max()) + 1)
        return codes, used.astype(column.dtype)
    try:
        codes, distinct = pd.factorize(column, size_hint=min(len(column), 1024))
    except TypeError as error:
        raise TypeError(f"Ids and ratings must be single numbers or texts ({error}).") from None
    return codes.astype(np.int32), distinct


def spread(distinct: Any, codes: Any) -> pd.Categorical:
    """`distinct[codes]`, without an object for each row. None and the code -1 are gaps."""
    merged, categories = pd.factorize(as_column(distinct))
    if not np.array_equal(merged, np.arange(len(merged))):
        codes = np.append(merged, -1).astype(np.min_scalar_type(-len(merged) - 1))[codes]
    return pd.Categorical.from_codes(codes, pd.Index(categories, categories.dtype), validate=False)


def _as_index(ids: Any) -> pd.Index:
    """An index of the plainest type that holds these ids unchanged."""
    ids = np.asarray(ids)
    if ids.dtype.kind == "f" and np.all((np.abs(ids) < 2.0**63) & (ids == np.round(ids))):
        ids = ids.astype(np.int64)
    if ids.dtype.kind in "iu":
        fits = ids.dtype.kind == "i" or ids.max(initial=0) < 2**63
        return pd.Index(ids.astype(np.int64 if fits else np.uint64))
    if ids.dtype != object:
        return pd.Index(ids)
    if pd.api.types.infer_dtype(ids) in ("integer", "string"):
        return pd.Index(ids.tolist())
    return pd.Index(ids, dtype=object, tupleize_cols=False)


def _canonical(id_: Any) -> int | str:
    """The one form that all spellings of an id share."""
    if isinstance(id_, str):
        if id_.isascii() and id_[:1].isalpha():
            return id_
        if _WHOLE_NUMBER.fullmatch(id_):
            return int(id_)
        return normalize("NFC", id_) if id_.strip() else ""  # macOS spells accents another way
    if isinstance(id_, int | np.integer | np.bool):
        return int(id_)
    if isinstance(id_, float | np.floating) and float(id_).is_integer():
        return int(id_)
    return str(id_)


def _find_all(index: pd.Index, ids: Any) -> NDArray[np.intp]:
    with _LOOKUP:
        return index.get_indexer(ids)


def _find(index: pd.Index, id_: Any) -> int:
    if id_ is None or id_ is pd.NA or (isinstance(id_, float | np.floating) and id_ != id_):
        return -1
    if isinstance(id_, np.timedelta64):  # which NumPy counts as an integer
        id_ = pd.Timedelta(id_)
    key = _canonical(id_)
    if index.dtype.kind in "iu":
        spellings: list[Any] = [key] if isinstance(key, int) else []
    elif isinstance(id_, np.datetime64):
        spellings = [pd.Timestamp(id_)]
    else:
        spellings = [id_, key, str(key), normalize("NFD", str(key))]
    with _LOOKUP:
        for spelling in spellings:
            if spelling in index:
                return index.get_loc(spelling)
    return -1
