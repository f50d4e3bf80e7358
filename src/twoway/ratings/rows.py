"""Put coded rows in the one canonical order, by user, item and value, and settle repeats."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twoway.arrays import pair_keys, rows_of
from twoway.ratings.columns import RowError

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


def settle(rows: Rows, duplicates: str) -> Rows:
    """The rated rows in canonical order. A negative value marks a row without a rating."""
    if duplicates not in ("error", "last", "keep"):
        raise ValueError(f"duplicates must be 'error', 'last' or 'keep', not {duplicates!r}.")
    rated = rows.take(rows.values >= 0) if rows.values.min(initial=0) < 0 else rows
    ordered = sort_rows(rated)
    if duplicates == "keep" or not (repeats := ordered.repeats()).any():
        return ordered
    conflicts = np.flatnonzero(repeats & (ordered.values[1:] != ordered.values[:-1]))
    if len(conflicts):
        if duplicates == "error":
            raise _conflict(rows, ordered.users[conflicts[0]], ordered.items[conflicts[0]])
        by_pair = np.argsort(pair_keys(rated.users, rated.items), kind="stable")  # the later last
        ordered = ordered._replace(values=rated.values[by_pair].astype(np.uint8))
    return ordered.take(np.append(~repeats, True))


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


def _conflict(rows: Rows, user: int, item: int) -> RowError:
    same = np.flatnonzero((rows.users == user) & (rows.items == item) & (rows.values >= 0))
    other = same[rows.values[same] != rows.values[same[0]]][0]
    return RowError(
        "the same user gives the same item different ratings. Read them with "
        "duplicates='last' to take the later one, or duplicates='keep' to count both.",
        int(same[0]),
        int(other),
    )
