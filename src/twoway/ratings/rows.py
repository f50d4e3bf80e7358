"""Put coded rows in the one canonical order, by user, item and value, and settle repeats."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoway.arrays import pair_keys, rows_of
from twoway.checks import check_choice
from twoway.ratings.errors import InputError

MAX_RATINGS = 2_000_000_000
MAX_IDS = 250_000_000  # two codes and a value then fit in one 64-bit sort key


class Rows(NamedTuple):
    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[Any]

    def take(self, which: Any) -> "Rows":
        return Rows(*(column[which] for column in self))

    def repeats(self) -> NDArray[np.bool]:
        """For each sorted row but the last, whether the next has the same pair."""
        return (self.users[1:] == self.users[:-1]) & (self.items[1:] == self.items[:-1])


def check_size(n_ratings: int, n_ids: int = 0) -> None:
    if n_ratings > MAX_RATINGS:
        raise ValueError(
            f"{n_ratings:,} ratings would need about {40 * n_ratings / 1e9:,.0f} GB to read; "
            f"the limit is {MAX_RATINGS:,} ratings."
        )
    if n_ids > MAX_IDS:
        raise ValueError(f"{n_ids:,} users or items are more than the limit of {MAX_IDS:,}.")


def sort_rows(rows: Rows) -> Rows:
    """Sort by packing each row into one integer, which is far faster than `lexsort`."""
    user_bits, item_bits, value_bits = (int(column.max(initial=0)).bit_length() for column in rows)
    key: NDArray[Any]
    key = rows.users.astype(np.int32 if user_bits + item_bits + value_bits < 32 else np.int64)
    key <<= item_bits
    key |= rows.items
    key <<= value_bits
    key |= rows.values
    key.sort()
    values = key.astype(np.uint8) & ((1 << value_bits) - 1)
    key >>= value_bits
    items = key.astype(np.int32)
    items &= (1 << item_bits) - 1
    key >>= item_bits
    return Rows(key.astype(np.int32, copy=False), items, values)


def settle(rows: Rows, duplicates: str, times: Any = None) -> Rows:
    """The rated rows in canonical order. A negative value marks a row without a rating."""
    check_choice("duplicates", duplicates, ("error", "last", "keep"))
    if times is not None and duplicates != "last":
        advice = {"to take the later of two ratings": {"duplicates": "last"}}
        raise InputError("times only settle which of two ratings counts.", advice=advice)
    ordered = sort_rows(rows.take(rows.values >= 0) if rows.values.min(initial=0) < 0 else rows)
    if duplicates == "keep" or not (repeats := ordered.repeats()).any():
        return ordered
    differ = ordered.take(np.flatnonzero(repeats & (ordered.values[1:] != ordered.values[:-1])))
    kept = ordered.take(np.append(~repeats, True))
    if len(differ.users):
        pairs = pair_keys(rows.users, rows.items)
        at = np.flatnonzero(np.isin(pairs, pair_keys(*differ[:2])) & (rows.values >= 0))
        if duplicates == "error":
            same = at[pairs[at] == pairs[at[0]]]
            raise InputError(
                "the same user gives the same item different ratings.",
                *(same[0], same[rows.values[same] != rows.values[same[0]]][0]),
                advice={
                    "to take the later one": {"duplicates": "last"},
                    "to count both": {"duplicates": "keep"},
                },
            )
        last = _latest(at, pairs[at], at if times is None else times[at])
        kept.values[np.searchsorted(pair_keys(*kept[:2]), pairs[last])] = rows.values[last]
    return kept


def _latest(rows: Any, pairs: Any, times: Any) -> Any:
    """Each pair's latest row. Times are numbers or dates, with the day or the month first."""
    times = pd.Series(np.asarray(times))
    readings = [pd.to_numeric(times, errors="coerce").where(times.notna())]
    if readings[0].isna().any():
        with warnings.catch_warnings(action="ignore"):  # of a format that pandas had to guess
            ways: list[Any] = [{"format": "ISO8601"}]
            if not times.astype(str).str.match(r"\d{4}-").all():
                ways = [{"dayfirst": False}, {"dayfirst": True}]
            readings = [pd.to_datetime(times, errors="coerce", utc=True, **way) for way in ways]
    is_last = np.append(np.diff(np.sort(pairs)) != 0, True)
    found = [rows[np.lexsort((r.rank(), pairs))][is_last] for r in readings if r.notna().all()]
    if not found or not np.array_equal(found[0], found[-1]):
        row = readings[0].isna().argmax()
        raise InputError(
            f"the time {str(times[row])!r} does not tell which rating is the later. Write times "
            "like 2024-12-31 23:59.",
            rows[row],
            advice={"to go by the order of the rows": {"time": False}},
        )
    return found[0]


def merge(old: Rows, new: Rows, replace: bool) -> Rows:
    """Merge two sorted sets of rows, sorting only those of the users who are in `new`."""
    touched = np.unique(new.users)
    theirs = old.take(rows_of(old.users, touched)[1])
    both = Rows(*map(np.concatenate, zip(theirs, new, strict=True)))
    if replace:
        pairs = pair_keys(both.users, both.items)
        is_stale = np.isin(pairs, pairs[len(theirs.users) :])
        is_stale[len(theirs.users) :] = False
        both = both.take(~is_stale)
    both = sort_rows(both)

    # Each of these users' rows take the place of her old ones.
    starts, stops = (np.searchsorted(old.users, touched, side) for side in ("left", "right"))
    cuts = [*np.searchsorted(both.users, touched).tolist(), len(both.users)]
    pieces, done = [], 0
    for k, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        pieces += [old.take(slice(done, start)), both.take(slice(cuts[k], cuts[k + 1]))]
        done = stop
    return Rows(*map(np.concatenate, zip(*pieces, old.take(slice(done, None)), strict=True)))
