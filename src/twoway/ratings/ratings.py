"""`Ratings`: who rated what and how, with ids and values coded once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from twoway.ratings import matrices, scales, voteview
from twoway.ratings.columns import ROLES, as_column, as_columns, find_columns, find_time
from twoway.ratings.errors import InputError, counted, listing
from twoway.ratings.growing import Growing, Ids
from twoway.ratings.ids import append_ids, code_ids, split_pairs, split_rows
from twoway.ratings.info import aligned, attach, keep_only
from twoway.ratings.rows import Rows, check_size, settle
from twoway.ratings.scales import GAP, Scale

Value = str | float
Column = Iterable[Any]  # a list, an array, or a series of any library
Table = Iterable[Any] | ArrayLike  # a frame of any library, an array, or a list of rows

_LAZY = *Rows._fields, "user_ids", "item_ids"
SELECTED = Scale(np.array([1]), np.array([1.0]), ("selected",))


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Ratings of items by users, sorted by user, item and value.

    Make one with `read_ratings`, `from_arrays`, `from_frame` or `from_matrix`.

    Attributes
    ----------
    users, items, values : ndarray
        Each rating's position in `user_ids`, `item_ids` and `classes`.
    user_ids, item_ids : Index
    classes, labels : ndarray, tuple
        The rating values, and each as the source wrote it.
    worth : ndarray or None
        Each class's place on the scale, if they have an order.
    threshold, spellings : float or None, dict
        How the source's values became classes. A spelling's class is -1 if it is not rated.
    is_selections : bool
        Whether these are clicks or purchases, which have one class and whose repeats count.
    user_info, item_info : DataFrame or None
        Indexed by id.
    notes : tuple of str
        What was left out.

    Examples
    --------
    >>> Ratings.from_frame([("ann", "x", "aye"), ("ann", "y", "no"), ("bob", "x", "aye")])
    3 ratings of 2 items by 2 users
      no: 33.3%, aye: 66.7%
    """

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    values: NDArray[np.uint8]
    user_ids: pd.Index
    item_ids: pd.Index
    classes: NDArray[Any]
    worth: NDArray[np.float64] | None = None
    labels: tuple[str, ...] = ()
    threshold: float | None = None
    spellings: dict[str, int] = field(default_factory=dict)
    is_selections: bool = False
    user_info: pd.DataFrame | None = None
    item_info: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        users: Column,
        items: Column,
        values: Column | None = None,
        *,
        threshold: float | None = None,
        positive: Value | Iterable[Value] | None = None,
        order: Sequence[Value] | None = None,
        missing: Value | Iterable[Value] | None = None,
        duplicates: str = "error",
        time: Column | None = None,
    ) -> Self:
        """Ratings from three columns, or selections from two.

        Parameters
        ----------
        users, items, values : array-like
            An entry for each rating. Ids may be numbers or texts.
        threshold : float, optional
            Values of this or more become 1, and the others 0.
        positive : value or list, optional
            These values become 1, and the others 0.
        order : list, optional
            The whole scale from the worst to the best, as an ordered `Categorical` also gives it.
        missing : value or list, optional
            These values are not rated, like empty ones.
        duplicates : {"error", "last", "keep"}
            What to do with a pair that is rated in two ways. A mere repeat counts once.
        time : array-like, optional
            When each rating was given, for "last". Otherwise a later row is the later rating.

        Returns
        -------
        Ratings

        Examples
        --------
        >>> Ratings.from_arrays([1, 2], [7, 7], ["hot", "cold"], order=["cold", "ok", "hot"])
        2 ratings of 1 item by 2 users
          cold: 50.0%, ok: 0.0%, hot: 50.0%
        """
        check_size(len(users := as_column(users)))
        coded = code_ratings(values, len(users), threshold, positive, missing, order)
        return cls._from_ids(users, as_column(items), *coded, duplicates, time)

    @classmethod
    def from_frame(
        cls,
        frame: Table,
        *,
        user: str | int | None = None,
        item: str | int | None = None,
        rating: str | int | None = None,
        time: str | int | None = None,
        **options: Any,
    ) -> Self:
        """Ratings from a table with a row per rating.

        Parameters
        ----------
        frame : DataFrame of any library, array or list of tuples
        user, item, rating, time : str or int, optional
            The columns, where their usual names and order do not apply. `rating=False` reads
            selections, and `time=False` leaves `duplicates="last"` to the order of the rows.
        **options
            As in `from_arrays`.

        Returns
        -------
        Ratings

        Examples
        --------
        >>> len(Ratings.from_frame(pd.DataFrame({"film": [7, 9], "user": "ann", "stars": [5, 2]})))
        2
        """
        names, columns = as_columns(frame)
        if voteview.is_votes(names):  # whose codes must never become classes
            users, items, cast, _ = voteview.votes(names, columns)
            values = scales.decode(cast, voteview.CODES, options.get("missing"))
            return cls.from_arrays(users, items, values, **options)
        found = find_columns(names, ROLES, columns, user=user, item=item, rating=rating)
        if (at := find_time(names, time, options.get("duplicates", "error"))) is not None:
            options["time"] = columns[at]
        return cls.from_arrays(*(columns[found[r]] for r in ROLES if r in found), **options)

    @classmethod
    def from_matrix(
        cls,
        matrix: Table,
        users: Column | None = None,
        items: Column | None = None,
        *,
        columns: Sequence[str | int] | None = None,
        ignore: Sequence[str | int] | None = None,
        duplicates: str = "error",
        **options: Any,
    ) -> Self:
        """Ratings from a matrix with a row per user.

        Parameters
        ----------
        matrix : array, sparse matrix or DataFrame of any library
            NaN is not rated, and a zero stored in a sparse matrix is a rating.
        users, items : array-like, optional
            The ids, in place of a frame's labels or of positions.
        columns, ignore : list, optional
            Which of a frame's columns hold ratings, or which do not. The rest become `user_info`.
        duplicates, **options
            As in `from_arrays`.

        Returns
        -------
        Ratings

        Examples
        --------
        >>> len(Ratings.from_matrix([[5, 0, 3], [0, 1, 4]], missing=0))
        4
        """
        cells = matrices.cells(matrix, users, items, columns, ignore, options)
        try:
            codes, scale = scales.code_values(cells.values, **options)
            rows = Rows(cells.users[0][cells.rows], cells.items[0][cells.columns], codes)
            ids = cells.users[1], cells.items[1]
            ratings = cls._from_codes(rows, *ids, scale, duplicates, cells.n_empty)
        except InputError as error:
            raise error.moved(cells.rows) from None
        notes = matrices.note_others(cells.info) + ratings.notes
        return replace(ratings, user_info=aligned(cells.info, ratings.user_ids), notes=notes)

    @classmethod
    def _from_ids(
        cls, users: Any, items: Any, values: Any, scale: Scale, duplicates: str, time: Any = None
    ) -> Self:
        _check_lengths(users, items, values)
        (users, user_ids), (items, item_ids) = code_ids(users, "user"), code_ids(items, "item")
        rows = Rows(users, items, values)
        time = None if time is None else as_column(time)
        if time is not None and (duplicates != "last" or len(time) != len(users)):
            raise ValueError("time needs duplicates='last', and a time for each rating.")
        return cls._from_codes(rows, user_ids, item_ids, scale, duplicates, time=time)

    @classmethod
    def _from_codes(
        cls,
        rows: Rows,
        user_ids: pd.Index,
        item_ids: pd.Index,
        scale: Scale,
        duplicates: str,
        n_empty: int = 0,
        time: Any = None,
    ) -> Self:
        check_size(len(rows.users), max(len(user_ids), len(item_ids)))
        kept = settle(rows, "keep" if scale is SELECTED else duplicates, time)
        if not len(kept.users):
            raise InputError("there are no ratings.")
        n_gaps = int(np.count_nonzero(rows.values == GAP))
        n_repeats = len(rows.users) - n_gaps - len(kept.users)
        notes = _note(n_empty + n_gaps, "missing rating") + _note(n_repeats, "repeated rating")
        return cls(
            *kept, user_ids, item_ids, **vars(scale), is_selections=scale is SELECTED, notes=notes
        )

    def __len__(self) -> int:
        return self._growing.size

    @property
    def n_users(self) -> int:
        """The number of user ids, with any that have no rating here."""
        return self._growing.users.size

    @property
    def n_items(self) -> int:
        """The number of item ids, with any that have no rating here."""
        return self._growing.items.size

    @property
    def pairs(self) -> pd.DataFrame:
        """The user and item of each rating: the `X` that a model predicts for."""
        return pd.DataFrame({"user": self.user_ids[self.users], "item": self.item_ids[self.items]})

    def to_frame(self) -> pd.DataFrame:
        """The ratings as a table.

        Returns
        -------
        DataFrame
            With the columns user, item and rating.

        Examples
        --------
        >>> Ratings.from_frame([("ann", "x", 5)]).to_frame().to_numpy().tolist()
        [['ann', 'x', 5]]
        """
        return self.pairs.assign(rating=self.classes[self.values])

    def take(self, mask: ArrayLike | slice) -> Self:
        """Some of the rows, with the same ids, codes and classes.

        Parameters
        ----------
        mask : mask, positions or slice

        Returns
        -------
        Ratings

        Examples
        --------
        >>> Ratings.from_frame([("ann", "x", 1), ("bob", "x", 0)]).take([1]).n_users
        2
        """
        if not isinstance(mask, slice) and (chosen := np.asarray(mask)).dtype != bool:
            mask = np.sort(np.arange(len(self))[chosen if chosen.size else slice(0)])
        return replace(self, **self._rows.take(mask)._asdict())

    def filter(
        self, *, min_minority: float = 0.0, min_user_ratings: int = 1, min_item_ratings: int = 1
    ) -> Self:
        """Leave out lopsided items and rare users and items, until all that stay meet the bounds.

        Parameters
        ----------
        min_minority : float
            The least share of an item's ratings that differ from its commonest, such as 0.025.
        min_user_ratings, min_item_ratings : int

        Returns
        -------
        Ratings

        Examples
        --------
        >>> len(Ratings.from_matrix([[1, 1], [1, 0]]).filter(min_minority=0.025))
        2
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
        kept = self._keeping(rows, np.unique(rows.users), np.unique(rows.items))
        notes = _note(self.n_users - kept.n_users, "user", " by the filter")
        notes += _note(self.n_items - kept.n_items, "item", " by the filter")
        return replace(kept, notes=self.notes + notes)

    def drop(self, users: Column | Value = (), items: Column | Value = ()) -> Self:
        """These ratings with no trace of some users and items: no rating, id or info.

        An id that was known only through them goes too, and so do the notes on what was left out.

        Parameters
        ----------
        users, items : id or list of ids
            An unknown id is an error, so that a misspelt one is not taken for erased.

        Returns
        -------
        Ratings

        Examples
        --------
        >>> Ratings.from_frame([("ann", "x", 1), ("bob", "x", 0)]).drop("ann").user_ids.tolist()
        ['bob']
        """
        stays = {"user": np.ones(self.n_users, bool), "item": np.ones(self.n_items, bool)}
        for side, ids in ("user", scales.listed(users)), ("item", scales.listed(items)):
            codes = self.locate(side, ids)
            if unknown := [id_ for id_, code in zip(ids, codes, strict=True) if code < 0]:
                raise ValueError(f"There is no {side} {listing(unknown)} to drop.")
            stays[side][codes] = False
        rows = self._rows.take(stays["user"][self.users] & stays["item"][self.items])
        for side, before, after in zip(stays, self._rows, rows, strict=False):
            lost = np.setdiff1d(before, after)
            if (info := getattr(self, f"{side}_info")) is not None:
                lost = lost[info.reindex(getattr(self, f"{side}_ids")[lost]).isna().all(axis=1)]
            stays[side][lost] = False
        return replace(self._keeping(rows, *map(np.flatnonzero, stays.values())), notes=())

    def _keeping(self, rows: Rows, users: Any, items: Any) -> Self:
        """These rows, with only the ids of these sorted codes."""
        parts: dict[str, Any] = {"values": rows.values}
        for side, kept, codes in ("user", users, rows.users), ("item", items, rows.items):
            parts[f"{side}s"] = np.searchsorted(kept, codes).astype(np.int32)
            parts[f"{side}_ids"] = ids = getattr(self, f"{side}_ids")[kept]
            parts[f"{side}_info"] = keep_only(getattr(self, f"{side}_info"), ids)
        return replace(self, **parts)

    def with_info(
        self,
        user_info: pd.DataFrame | None = None,
        item_info: pd.DataFrame | None = None,
        *,
        must_match: bool = False,
    ) -> Self:
        """These ratings with more known of their users or items. Old ids keep their codes.

        Parameters
        ----------
        user_info, item_info : DataFrame, optional
            Indexed by id. Its cells override the old ones, and its other ids join with no ratings.
        must_match : bool
            Whether a frame that has none of the present ids is an error.

        Returns
        -------
        Ratings
            Whose frames, where one was given, have a row for each id, in the order of the codes.

        Examples
        --------
        >>> ages = pd.DataFrame({"age": [30, 41]}, index=["bob", "ann"])
        >>> Ratings.from_frame([("ann", "x", 1)]).with_info(ages).user_info["age"].to_dict()
        {'ann': 41, 'bob': 30}
        """
        ratings = self
        for side, new in ("user", user_info), ("item", item_info):
            if new is not None:
                old, ids = getattr(self, f"{side}_info"), getattr(self, f"{side}_ids")
                ids, info = attach(old, new, ids, side, must_match)
                change: dict[str, Any] = {f"{side}s": Ids(ids, ids[:0])}
                ratings = ratings._grown(replace(ratings._growing, **change))
                vars(ratings)[f"{side}_info"] = info
        return ratings

    def encode(self, y: "Column | Ratings") -> NDArray[np.uint8]:
        """The position in `classes` of each value, spelled as a class or as the source would.

        Parameters
        ----------
        y : array-like or Ratings
            Another `Ratings` leaves no doubt whether a 1 is a star or a yes.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> Ratings.from_frame([("a", "x", 5), ("a", "y", 2)], threshold=4).encode([3, 4, "yes"])
        array([0, 1, 1], dtype=uint8)
        """
        codes = self._encode(y)
        if codes.min(initial=0) == GAP:
            raise InputError("the rating is missing.", int(codes.argmin()))
        return codes.astype(np.uint8)

    def extend(
        self, users: Column, items: Column, values: "Column | Ratings | None" = None
    ) -> Self:
        """These ratings and some more, in a time that does not grow with the old ones.

        Parameters
        ----------
        users, items, values : array-like
            A pair that is given again replaces its old rating, and selections add up. A row that
            is not rated adds nothing, not even its ids.

        Returns
        -------
        Ratings
            In which old ids keep their codes, and new ids follow them.

        Examples
        --------
        >>> len(Ratings.from_frame([("ann", "x", 1), ("bob", "x", 0)]).extend(["cy"], ["x"], [1]))
        3
        """
        if values is None and not self.is_selections:
            raise ValueError("The new rows need ratings, and have only users and items.")
        old, users, items = self._growing, as_column(users), as_column(items)
        codes = np.zeros(len(users), np.int8) if values is None else self._encode(values)
        _check_lengths(users, items, codes)
        rated = np.flatnonzero(codes != GAP)
        try:
            users, user_ids = old.users.extend(users[rated], "user")
            items, item_ids = old.items.extend(items[rated], "item")
            new = settle(Rows(users, items, codes[rated]), "error" if old.replaces else "keep")
        except InputError as error:
            raise InputError(error.cause, *error.moved(rated).rows) from None
        return self._grown(old.add(new, user_ids, item_ids))

    def _grown(self, growing: Growing) -> Self:
        """A copy with these rows and ids, which are not joined until they are asked for."""
        newer = object.__new__(type(self))
        vars(newer).update({name: part for name, part in vars(self).items() if name not in _LAZY})
        vars(newer)["_growing"] = growing
        return newer

    def locate(self, side: str, ids: Column) -> NDArray[np.intp]:
        """The codes of some ids.

        Parameters
        ----------
        side : {"user", "item"}
        ids : array-like

        Returns
        -------
        ndarray
            Each id's position in `user_ids` or `item_ids`, or -1 if it is unknown.

        Examples
        --------
        >>> Ratings.from_frame([("ann", 7, 1), ("ann", 9, 0)]).locate("item", ["9", 8])
        array([ 1, -1])
        """
        return getattr(self._growing, f"{side}s").locate(ids)

    def rows_of(self, side: str, codes: ArrayLike) -> Rows:
        """The ratings of some users or items, without touching the rest.

        Parameters
        ----------
        side : {"user", "item"}
        codes : array-like
            As `locate` gives them.

        Returns
        -------
        tuple of arrays
            The `users`, `items` and `values` of those rows, sorted by user and then by item.

        Examples
        --------
        >>> Ratings.from_frame([("ann", 7, 1), ("ann", 9, 0)]).rows_of("item", [1]).values
        array([0], dtype=uint8)
        """
        return self._growing.of(side, codes)

    @cached_property
    def _growing(self) -> Growing:
        return Growing.start(self._rows, self.user_ids, self.item_ids, not self.is_selections)

    def __getstate__(self) -> dict[str, Any]:
        return {part.name: getattr(self, part.name) for part in fields(self)}

    if not TYPE_CHECKING:  # or it would take any misspelt attribute for one of these

        def __getattr__(self, name: str) -> Any:
            """After `extend`, the old and the new are joined only if someone asks for them all."""
            if name not in _LAZY or "_growing" not in vars(self):
                raise AttributeError(f"'Ratings' object has no attribute {name!r}")
            if name.endswith("_ids"):
                ids = getattr(self._growing, name.replace("_id", ""))
                return vars(self).setdefault(name, append_ids(*ids))
            return getattr(self._growing.rows, name)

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
        total = counted(len(self), "selection" if self.is_selections else "rating")
        lines = [f"{total} of {counted(self.n_items, 'item')} by {counted(self.n_users, 'user')}"]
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
    if hasattr(X, "tocoo"):
        return Ratings.from_matrix(X)
    if voteview.is_votes(list(getattr(X, "columns", ()))):
        return Ratings.from_frame(X)
    return Ratings.from_arrays(*split_rows(X))


def code_ratings(values: Any, n_rows: int, *options: Any, **more: Any) -> tuple[Any, Scale]:
    """Like `code_values`, where no values at all mean selections."""
    if values is not None:
        return scales.code_values(values, *options, **more)
    if any(option is not None for option in (*options, *more.values())):
        raise InputError("there are only users and items, so no option for ratings applies.")
    return np.zeros(n_rows, np.int8), SELECTED


def _check_lengths(users: Any, items: Any, values: Any) -> None:
    if not len(users) == len(items) == len(values):
        raise ValueError(
            f"The lengths differ: {len(users):,} users, {len(items):,} items and "
            f"{len(values):,} ratings."
        )


def _note(n: int, noun: str, reason: str = "") -> tuple[str, ...]:
    return (counted(n, noun) + reason,) if n else ()
