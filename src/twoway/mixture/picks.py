"""The selection model of one fitted estimator, worked out when it is first needed."""

from threading import RLock
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoway.arrays import rows_of
from twoway.mixture import regression
from twoway.mixture.outlines import Outlines
from twoway.mixture.regression import MAX_RANK, Regression, as_picks
from twoway.ratings import Ratings
from twoway.reference.notation import Array

LIKE_WEIGHT = 2  # a pick that she liked says more of her next one than a pick that she did not
BROAD_RANK = 32  # the components that say who is like whom; the rest tell single ids apart


class Vectors(NamedTuple):
    """What some ids picked or were picked by, in brief."""

    vectors: Array  # [id, k]
    counts: Array  # [id]


class Learned(NamedTuple):
    """All that a model file holds of the picks."""

    regression: Regression
    mean_worth: float  # of the ratings at the fit; a rating above it is a like
    users: Vectors | None = None  # a coarse summary, only where the ratings are left out

    def check(self, ratings: Ratings) -> None:
        """Refuse arrays from a file that do not fit these ratings, or each other."""
        model, (n_fitted, rank) = self.regression, self.regression.directions.shape
        n_users = ratings.n_users
        shapes = [
            (model.variances, (rank,)),
            (model.scales, (min(n_fitted, ratings.n_items),)),
            (model.gains, (n_fitted,)),
            (model.counts, (ratings.n_items,)),
            (model.changes, (len(model.changed_items), rank)),
            *zip(self.users or (), [(n_users, _coarse_rank(rank)), (n_users,)], strict=False),
        ]
        if any(array.shape != shape for array, shape in shapes):
            raise ValueError("its picks do not fit the rest")


class Picks:
    """Who picks what in some ratings.

    Most fits are only asked to predict, so the work waits for the first list. Its result depends
    only on the ratings: on those at the fit, and on the whole of those that were folded in since.
    """

    def __init__(self, ratings: Ratings, learned: Learned | None = None) -> None:
        self.ratings = ratings
        self.memo: dict[str, Any] = {}  # what has been worked out from these picks
        self.memo_of_info: dict[str, Any] = {}  # and from the fit and the items' info alone
        self._learned = learned
        self._origin: tuple[Picks, Array] | None = None  # and the users who have changed since
        self._lock = RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Picks, (self.ratings, self.learned)

    def extended(self, ratings: Ratings, users: Array) -> "Picks":
        """The picks of extended ratings, in which only these users have new rows."""
        origin, changed = self._origin or (self, users[:0])
        newer = Picks(ratings)
        newer._origin = origin, np.union1d(changed, users)
        if ratings.item_info is self.ratings.item_info:
            newer.memo_of_info = self.memo_of_info
        return newer

    @property
    def learned(self) -> Learned:
        with self._lock:
            if self._learned is None:
                self._learned, self._origin = self._learn(), None
            return self._learned

    def _learn(self) -> Learned:
        ratings = self.ratings
        if self._origin is None:
            shares = np.bincount(ratings.values, minlength=len(ratings.classes)) / len(ratings)
            mean_worth = np.nan if ratings.worth is None else float(shares @ ratings.worth)
            return Learned(regression.fit(all_picks(ratings)), mean_worth)
        origin, users = self._origin
        folded = origin.learned.regression.fold_in(origin._rows(users), self._rows(users))
        return origin.learned._replace(regression=folded)

    def _rows(self, users: Array) -> csr_array:
        row, items = picked_by(self.ratings, users)
        return as_picks(row, items, (len(users), self.ratings.n_items))

    def users(self, codes: Array, rank: int = MAX_RANK) -> Vectors:
        """These users' vectors and counts. The code -1 is a stranger, who has no picks."""
        if (stored := self.learned.users) is not None:
            vectors = np.zeros((len(codes), len(self.learned.regression.variances)), np.float32)
            vectors[:, : stored.vectors.shape[1]] = stored.vectors[codes]
            is_known = codes >= 0
            return Vectors(vectors[:, :rank] * is_known[:, None], stored.counts[codes] * is_known)
        ratings, theirs = self.ratings, self.ratings.rows_of("user", codes)
        row, at = rows_of(theirs.users, codes)
        counts, weights = np.bincount(row, minlength=len(codes)), np.ones(len(row))
        if ratings.worth is not None:
            weights[(ratings.worth > self.learned.mean_worth)[theirs.values[at]]] = LIKE_WEIGHT
            weights *= counts[row] / np.bincount(row, weights)[row]
        rows = as_picks(row, theirs.items[at], (len(codes), ratings.n_items), weights)
        vectors = self.learned.regression.user_vectors(rows, rank)
        return Vectors(vectors, rows.sum(axis=1, dtype=float))

    def chances(self, users: Array) -> Array:
        """P(item | user) as [user, item]."""
        return self.learned.regression.chances(*self.users(users))

    def standing_alone(self) -> "Picks":
        """These picks for a file without the ratings, with only a coarse summary of each user."""
        rank = _coarse_rank(len(self.learned.regression.variances))
        everyone = self.users(np.arange(self.ratings.n_users), rank)
        return Picks(self.ratings, self.learned._replace(users=everyone))

    def outlines(self, side: str) -> Outlines:
        """Every "user" or "item", in the broad components."""
        if side not in self.memo:
            self.memo[side] = self._user_outlines() if side == "user" else self._item_outlines()
        return self.memo[side]

    def _user_outlines(self) -> Outlines:
        model = self.learned.regression
        vectors, counts = self.users(np.arange(self.ratings.n_users), BROAD_RANK)
        moments = vectors / np.linalg.norm(model.scales)
        return Outlines(moments, counts, (model.counts > 0).sum(), model.lift)

    def _item_outlines(self) -> Outlines:
        model = self.learned.regression
        n_users = model.counts.sum() / model.mean_count
        vectors = model.item_vectors(np.arange(self.ratings.n_items), BROAD_RANK)
        moments = vectors / np.sqrt(model.variances[:BROAD_RANK] * float(n_users))
        return Outlines(moments, model.counts, n_users, model.lift)


def _coarse_rank(rank: int) -> int:
    """So few components that they show the kinds of item that a user picks, and not the items."""
    return min(max(rank // 16, 1), 8)


def picked_by(ratings: Ratings, users: Array) -> tuple[Array, Array]:
    """For each rating by one of these users: which of them, and the item."""
    theirs = ratings.rows_of("user", users)
    row, at = rows_of(theirs.users, users)
    return row, theirs.items[at]


def all_picks(ratings: Ratings) -> csr_array:
    return as_picks(ratings.users, ratings.items, (ratings.n_users, ratings.n_items))
