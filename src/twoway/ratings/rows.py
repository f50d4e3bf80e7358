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
    """Two sorted sets of rows as one. With `replace`, a pair in both loses its old rows."""
    pairs, new_pairs = pair_keys(*old[:2]), pair_keys(*new[:2])
    if replace and len(stale := rows_of(pairs, new_pairs)[1]):
        old, pairs = Rows(*(np.delete(part, stale) for part in old)), np.delete(pairs, stale)
    places = np.searchsorted(pairs, new_pairs)
    return Rows(*(np.insert(part, places, more) for part, more in zip(old, new, strict=True)))
