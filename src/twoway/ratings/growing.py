"""Ratings that grow by a few rows at a time, at a cost that does not depend on their number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoway.arrays import pair_keys, rows_of, spans_of
from twoway.ratings.columns import as_column
from twoway.ratings.errors import InputError
from twoway.ratings.ids import append_ids, code_ids, locate
from twoway.ratings.rows import Rows, merge, sort_rows

MAX_RECENT = 10_000  # rows; then they join the old ones, in one pass over all


class Ids(NamedTuple):
    """The ids of one side. The old index is shared, so its hash table is built only once."""

    old: pd.Index
    recent: pd.Index

    @property
    def size(self) -> int:
        return len(self.old) + len(self.recent)

    def locate(self, ids: Any) -> NDArray[np.intp]:
        codes = locate(self.old, ids := as_column(ids))
        if len(self.recent) and len(rest := np.flatnonzero(codes < 0)):
            found = locate(self.recent, ids[rest])
            codes[rest] = np.where(found < 0, -1, len(self.old) + found)
        return codes

    def extend(self, ids: Any, side: str) -> tuple[NDArray[np.int32], "Ids"]:
        """The codes of `ids`, and these ids with the new ones among them at the end."""
        codes = self.locate(ids := as_column(ids)).astype(np.int32)
        if not len(unknown := np.flatnonzero(codes < 0)):
            return codes, self
        try:
            new_codes, new = code_ids(ids[unknown], side)
        except InputError as error:
            raise error.moved(unknown) from None
        codes[unknown] = self.size + new_codes
        return codes, Ids(self.old, append_ids(self.recent, new))


@dataclass(frozen=True, eq=False)
class Indexed:
    """Sorted rows, in which an item's can be found as quickly as a user's."""

    rows: Rows

    @cached_property
    def _by_item(self) -> tuple[Any, Any]:
        order = np.argsort(self.rows.items, kind="stable").astype(np.int32)
        return order, self.rows.items[order]

    def of(self, side: str, codes: Any) -> Rows:
        if side == "user":
            return self.rows.take(rows_of(self.rows.users, codes)[1])
        order, items = self._by_item
        return self.rows.take(order[rows_of(items, codes)[1]])

    def item_counts(self, codes: Any) -> NDArray[np.intp]:
        starts, ends = spans_of(self._by_item[1], codes)
        return ends - starts


@dataclass(frozen=True, eq=False)
class Growing:
    """Many old rows, which are never copied, and a few recent ones that may replace some."""

    old: Indexed
    recent: Rows
    users: Ids
    items: Ids
    size: int
    replaces: bool  # whether a pair that comes again loses its old rating

    @classmethod
    def start(cls, rows: Rows, user_ids: pd.Index, item_ids: pd.Index, replaces: bool) -> Self:
        ids = Ids(user_ids, user_ids[:0]), Ids(item_ids, item_ids[:0])
        return cls(Indexed(rows), rows.take(slice(0)), *ids, len(rows.values), replaces)

    def add(self, new: Rows, users: Ids, items: Ids) -> Self:
        size = self.size + len(new.users)
        if self.replaces:
            size -= int(_has_pair(new, self.of("user", new.users)).sum())
        recent = merge(self.recent, new, self.replaces)
        grown = replace(self, recent=recent, users=users, items=items, size=size)
        if len(recent.users) < MAX_RECENT:
            return grown
        return self.start(grown.rows, append_ids(*users), append_ids(*items), self.replaces)

    def of(self, side: str, codes: Any) -> Rows:
        codes = np.unique(codes)
        old, recent = self.old.of(side, codes), Indexed(self.recent).of(side, codes)
        if self.replaces and len(recent.users):
            old = old.take(~_has_pair(recent, old))
        return sort_rows(Rows(*map(np.concatenate, zip(old, recent, strict=True))))

    def item_counts(self, codes: Any) -> NDArray[np.intp]:
        """About how many ratings these items have: one that was replaced may count twice."""
        return self.old.item_counts(codes) + Indexed(self.recent).item_counts(codes)

    @cached_property
    def rows(self) -> Rows:
        if not len(self.recent.users):
            return self.old.rows
        return merge(self.old.rows, self.recent, self.replaces)


def _has_pair(rows: Rows, asked: Rows) -> NDArray[np.bool]:
    return np.isin(pair_keys(asked.users, asked.items), pair_keys(rows.users, rows.items))
