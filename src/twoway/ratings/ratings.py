"""`Ratings`: who rated what and how, with ids and values coded once."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoway.ratings import matrices, scales
from twoway.ratings.columns import RowError, as_column, as_columns, find_columns, plain
from twoway.ratings.ids import code_ids, extend_ids, split_pairs
from twoway.ratings.rows import Rows, check_size, merge, settle
from twoway.ratings.scales import GAP, Scale

SELECTED = Scale(np.array([1]), np.array([1.0]), ("selected",))


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Ratings of items by users, sorted by user, item and value.

    Make one with `read_ratings`, `from_arrays`, `from_frame` or `from_matrix`.

    >>> Ratings.from_frame([("ann", "x", "aye"), ("ann", "y", "no"), ("bob", "x", "aye")])
    3 ratings of 2 items by 2 users
      no: 33.3%, aye: 66.7%
    """

    users: NDArray[np.int32]  # positions in user_ids
    items: NDArray[np.int32]  # positions in item_ids
    values: NDArray[np.uint8]  # positions in classes
    user_ids: pd.Index
    item_ids: pd.Index
    classes: NDArray[Any]
    worth: NDArray[np.float64] | None = None  # of each class in a ranking; None if unclear
    labels: tuple[str, ...] = ()  # each class as the source wrote it
    threshold: float | None = None
    spellings: dict[str, int] = field(default_factory=dict)  # source value -> class; -1: unrated
    is_selections: bool = False  # clicks or purchases: one class, and repeats count
    user_info: pd.DataFrame | None = None  # indexed by id
    item_info: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()  # what was left out

    @classmethod
    def from_arrays(
        cls,
        users: Any,
        items: Any,
        values: Any = None,
        *,
        threshold: float | None = None,
        positive: Any = None,
        missing: Any = None,
        duplicates: str = "error",
    ) -> Self:
        """Ratings from three columns, or selections from two.

        Values of `threshold` or more, or those listed in `positive`, become 1 and the others 0.
        Empty values and those listed in `missing` are not rated. A repeated rating counts once,
        and a contradicted one is an error unless `duplicates` is "last" or "keep".
        """
        users, items = as_column(users), as_column(items)
        check_size(len(users))
        if values is not None:
            coded = scales.code_values(values, threshold, positive, missing)
            return cls._from_ids(users, items, *coded, duplicates)
        if threshold is not None or positive is not None:
            raise ValueError("threshold= and positive= need ratings, but there are only pairs.")
        return cls._from_ids(users, items, np.zeros(len(users), np.int8), SELECTED, "keep")

    @classmethod
    def from_frame(
        cls, frame: Any, *, user: Any = None, item: Any = None, rating: Any = None, **options: Any
    ) -> Self:
        """Ratings from a pandas or Polars frame, or a list of tuples, with a row per rating.

        Columns are found by their usual names or their order, unless `user`, `item` and `rating`
        name them; `rating=False` reads selections. The options are those of `from_arrays`.
        """
        names, columns = as_columns(frame)
        if "cast_code" in names:  # Voteview's codes must never become classes
            from twoway.readers.rollcalls import is_voteview, voteview_table

            if is_voteview(names):
                votes = pd.DataFrame(
                    dict(zip(map(plain, names), map(as_column, columns), strict=True))
                )
                return cast(Self, voteview_table(votes).to_ratings(**options))
        found = find_columns(names, user=user, item=item, rating=rating)
        values = columns[found["rating"]] if "rating" in found else None
        return cls.from_arrays(columns[found["user"]], columns[found["item"]], values, **options)

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        users: Any = None,
        items: Any = None,
        *,
        threshold: float | None = None,
        positive: Any = None,
        missing: Any = None,
        duplicates: str = "error",
    ) -> Self:
        """Ratings from an array, a wide frame or a sparse matrix, with a row per user.

        NaN is not rated, and a zero stored in a sparse matrix is a rating. `users` and `items`
        give the ids, which default to a frame's labels or to positions.

        >>> len(Ratings.from_matrix([[5, 0, 3], [0, 1, 4]], missing=0))
        4
        """
        rows, columns, values, by_row, by_column = matrices.cells(matrix, users, items)
        (user_codes, user_ids), (item_codes, item_ids) = by_row, by_column
        n_cells = len(values) if hasattr(matrix, "tocoo") else len(user_codes) * len(item_codes)
        if missing is None and not hasattr(matrix, "tocoo"):
            matrices.refuse_zero_filling(values, n_cells)
        try:
            codes, scale = scales.code_values(values, threshold, positive, missing)
            coded = Rows(user_codes[rows], item_codes[columns], codes)
            return cls._from_codes(
                coded, user_ids, item_ids, scale, duplicates, n_cells - len(values)
            )
        except RowError as error:
            raise RowError(error.cause, *rows[list(error.rows)].tolist()) from None

    @classmethod
    def _from_ids(cls, users: Any, items: Any, values: Any, scale: Scale, duplicates: str) -> Self:
        _check_lengths(users, items, values)
        (users, user_ids), (items, item_ids) = code_ids(users, "user"), code_ids(items, "item")
        rows = Rows(users, items, values)
        return cls._from_codes(rows, user_ids, item_ids, scale, duplicates)

    @classmethod
    def _from_codes(
        cls,
        rows: Rows,
        user_ids: pd.Index,
        item_ids: pd.Index,
        scale: Scale,
        duplicates: str,
        n_empty: int = 0,
    ) -> Self:
        check_size(len(rows.users), max(len(user_ids), len(item_ids)))
        kept = settle(rows, duplicates)
        if not len(kept.users):
            raise ValueError("There are no ratings.")
        n_gaps = int(np.count_nonzero(rows.values == GAP))
        n_repeats = len(rows.users) - n_gaps - len(kept.users)
        notes = _note(n_empty + n_gaps, "missing rating") + _note(n_repeats, "repeated rating")
        return cls(
            *kept, user_ids, item_ids, **vars(scale), is_selections=scale is SELECTED, notes=notes
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_users(self) -> int:
        """The number of user ids, with any that have no rating here."""
        return len(self.user_ids)

    @property
    def n_items(self) -> int:
        """The number of item ids, with any that have no rating here."""
        return len(self.item_ids)

    @property
    def pairs(self) -> pd.DataFrame:
        """The user and item of each rating: the `X` that a model predicts for."""
        return pd.DataFrame({"user": self.user_ids[self.users], "item": self.item_ids[self.items]})

    def to_frame(self) -> pd.DataFrame:
        """A frame with the columns user, item and rating."""
        return self.pairs.assign(rating=self.classes[self.values])

    def take(self, mask: Any) -> Self:
        """The rows that a mask or positions select, with the same ids, codes and classes."""
        if not isinstance(mask, slice) and (mask := np.asarray(mask)).dtype != bool:
            mask = np.sort(np.arange(len(self))[mask if mask.size else slice(0)])
        return replace(self, **self._rows.take(mask)._asdict())

    def filter(
        self, *, min_minority: float = 0.0, min_user_ratings: int = 1, min_item_ratings: int = 1
    ) -> Self:
        """Leave out lopsided items and rare users and items, until all that stay meet the bounds.

        An item is lopsided if less than the share `min_minority` of its ratings differ from its
        commonest one. Roll-call studies often use `min_minority=0.025, min_user_ratings=20`.
        """
        if not 0 <= min_minority < 1:
            raise ValueError(f"min_minority must be a share such as 0.025, not {min_minority!r}.")
        rows, n_classes = self._rows, len(self.classes)
        while len(rows.users):
            cell = rows.items.astype(np.int64) * n_classes + rows.values
            counts = np.bincount(cell, minlength=self.n_items * n_classes).reshape(-1, n_classes)
            totals = counts.sum(axis=1)
            minority = 1e-12 + (totals - counts.max(axis=1)) / np.maximum(totals, 1)
            keep = ((totals >= min_item_ratings) & (minority >= min_minority))[rows.items]
            keep &= (np.bincount(rows.users) >= min_user_ratings)[rows.users]
            if keep.all():
                break
            rows = rows.take(keep)
        else:
            raise ValueError("The filter leaves no ratings.")
        users, kept_users = code_ids(rows.users, "user")
        items, kept_items = code_ids(rows.items, "item")
        user_ids, item_ids = self.user_ids[kept_users], self.item_ids[kept_items]
        notes = _note(self.n_users - len(user_ids), "user", " by the filter")
        notes += _note(self.n_items - len(item_ids), "item", " by the filter")
        return replace(
            self,
            **Rows(users, items, rows.values)._asdict(),
            user_ids=user_ids,
            item_ids=item_ids,
            user_info=None if self.user_info is None else self.user_info.reindex(user_ids),
            item_info=None if self.item_info is None else self.item_info.reindex(item_ids),
            notes=self.notes + notes,
        )

    def encode(self, y: Any) -> NDArray[np.uint8]:
        """The position in `classes` of each value, spelled as a class or as the source would.

        `y` may also be another `Ratings`, which leaves no doubt whether a 1 is a star or a yes.

        >>> Ratings.from_frame([("a", "x", 5), ("a", "y", 2)], threshold=4).encode([3, 4, "yes"])
        array([0, 1, 1], dtype=uint8)
        """
        codes = self._encode(y)
        if codes.min(initial=0) == GAP:
            raise RowError("the rating is missing.", int(codes.argmin()))
        return codes.astype(np.uint8)

    def extend(self, users: Any, items: Any, values: Any = None) -> Self:
        """These ratings and some more. Old ids keep their codes, and new ids follow them.

        A pair that is given again replaces its old rating; selections add up.
        """
        if values is None and not self.is_selections:
            raise ValueError("The new rows need ratings, and have only users and items.")
        users, user_ids = extend_ids(self.user_ids, users, "user")
        items, item_ids = extend_ids(self.item_ids, items, "item")
        codes = np.zeros(len(users), np.int8) if values is None else self._encode(values)
        _check_lengths(users, items, codes)
        new = settle(Rows(users, items, codes), "keep" if self.is_selections else "error")
        rows = merge(self._rows, new, replace=not self.is_selections)
        return replace(self, **rows._asdict(), user_ids=user_ids, item_ids=item_ids)

    def _encode(self, y: Any) -> NDArray[np.int8]:
        if not isinstance(y, Ratings):
            return scales.encode(y, self._scale)
        is_yes_no = y.classes.tolist() == [0, 1]
        written = pd.Categorical.from_codes(y.values, ["no", "yes"] if is_yes_no else y.classes)
        return scales.encode(written, self._scale, is_original=True)

    @property
    def _rows(self) -> Rows:
        return Rows(self.users, self.items, self.values)

    @property
    def _scale(self) -> Scale:
        return Scale(**{part.name: getattr(self, part.name) for part in fields(Scale)})

    def __repr__(self) -> str:
        total = _count(len(self), "selection" if self.is_selections else "rating")
        lines = [f"{total} of {_count(self.n_items, 'item')} by {_count(self.n_users, 'user')}"]
        if len(self) and not self.is_selections:
            shares = np.bincount(self.values, minlength=len(self.classes)) / len(self)
            labels = self.labels or self.classes
            parts = [f"{label}: {share:.1%}" for label, share in zip(labels, shares, strict=True)]
            lines.append(", ".join(parts if len(parts) <= 11 else [*parts[:5], "...", *parts[-5:]]))
        if self.notes:
            lines.append("left out: " + "; ".join(self.notes))
        return "\n  ".join(lines)


def as_ratings(X: Any, y: Any = None) -> Ratings:
    """What `fit` was given, as `Ratings`. With `y`, the classes are `np.unique(y)`.

    >>> ratings = as_ratings([("ann", "x"), ("bob", "x")], ["aye", "no"])
    >>> ratings.classes.tolist(), ratings.worth.tolist()
    (['aye', 'no'], [1.0, 0.0])
    """
    if isinstance(X, Ratings):
        if y is not None:
            raise ValueError("X is a Ratings, which has its own values, so y must be None.")
        return X
    if y is not None:
        return Ratings._from_ids(*split_pairs(X), *scales.code_target(y), "error")
    return Ratings.from_matrix(X) if hasattr(X, "tocoo") else Ratings.from_frame(X)


def _check_lengths(users: Any, items: Any, values: Any) -> None:
    if not len(users) == len(items) == len(values):
        raise ValueError(
            f"The lengths differ: {len(users):,} users, {len(items):,} items and "
            f"{len(values):,} ratings."
        )


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def _note(n: int, noun: str, reason: str = "") -> tuple[str, ...]:
    return (_count(n, noun) + reason,) if n else ()
