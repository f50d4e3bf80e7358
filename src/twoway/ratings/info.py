"""What is known of users and items beside their ratings: frames indexed by id."""

from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import as_column, as_columns, keys_side
from twoway.ratings.errors import InputError, listing
from twoway.ratings.growing import Ids
from twoway.ratings.ids import append_ids, locate


def attach(
    old: pd.DataFrame | None, new: Any, ids: pd.Index, side: str, must_match: bool
) -> tuple[pd.Index, pd.DataFrame]:
    """The ids with those that only `new` has, and a row for each of `old` overridden by `new`."""
    new = indexed(new, side)
    try:
        codes, grown = Ids(ids, ids[:0]).extend(new.index, side)
    except InputError as error:
        raise ValueError(f"{side}_info has no id in row {error.rows[0] + 1}.") from None
    if len(twice := new.index[pd.Index(codes).duplicated()].unique()):
        raise ValueError(f"{side}_info has repeated ids: {listing(twice.tolist())}.")
    if must_match and not (codes < len(ids)).any():
        raise ValueError(
            f"The ids of {side}_info ({listing(new.index.tolist(), 3)}) match none of the "
            f"ratings' {side}s ({listing(ids[:3].tolist())}). Index the frame by {side} id."
        )
    ids, new = append_ids(*grown), new.set_axis(codes)
    columns = {} if old is None else dict(old.reindex(ids).reset_index(drop=True).items())
    for name, column in new.items():
        kept = columns[name].drop(codes, errors="ignore").dropna() if name in columns else ()
        parts = [part for part in (kept, column.dropna()) if len(part)]
        columns[name] = pd.concat(parts) if len(kept) else column
    return ids, pd.DataFrame(columns, index=np.arange(len(ids))).set_axis(ids)


def aligned(info: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame | None:
    """A source's description of each of these ids; the last one, where it has several."""
    if info is None:
        return None
    info = info[~info.index.duplicated(keep="last")]
    return info.reset_index(drop=True).reindex(locate(info.index, ids)).set_axis(ids)


def keep_only(info: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame | None:
    """The rows of these ids. A category that only others had would be a trace of them."""
    if info is None:
        return None
    info = info.reindex(ids)
    for name in info.select_dtypes("category"):
        info[name] = info[name].cat.remove_unused_categories()
    return info


def indexed(info: Any, side: str) -> pd.DataFrame:
    """A frame's ids are its index, or if that only counts the rows, a column like `user_id`."""
    if isinstance(info, pd.Series):
        info = info.to_frame()
    if not hasattr(info, "columns"):
        raise TypeError(f"{side}_info must be a frame indexed by id, not a {type(info).__name__}.")
    names, columns = as_columns(info)
    if len(set(names)) < len(names):
        raise ValueError(f"{side}_info has two columns of one name: {listing(names)}.")
    if not isinstance(info, pd.DataFrame):
        info = pd.DataFrame(dict(zip(names, map(as_column, columns), strict=True)))
    if isinstance(info.index, pd.RangeIndex) and info.index.name is None and not info.index.start:
        keys = [name for name in names if keys_side(name, side)]
        return info.set_index(keys[0]) if keys else info
    return info
