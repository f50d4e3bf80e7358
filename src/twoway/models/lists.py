"""Lists that heed who picks what: recommendations, and neighbours."""

import copy
from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from twoway.arrays import best_in_each_row, places_in_runs
from twoway.mixture.outlines import Outlines
from twoway.mixture.picks import Picks
from twoway.models import borrowing
from twoway.models.base import Listed, Recommender
from twoway.models.rating_model import RatingModel
from twoway.ratings import Ratings
from twoway.reference.notation import Array
from twoway.storage.mixture import PICKS

ENTRY = np.dtype([("row", int), ("code", int), ("expected", float), ("score", float)])


class KnowsPicks(Recommender):
    """An estimator that also has the selection model, as its part "picks".

    That part is None only in a model from a format-1 file that was saved without its ratings.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._layouts = {**getattr(cls, "_layouts", {}), "picks": PICKS}

    @property
    def _picks(self) -> Picks | None:
        return self._state.parts["picks"]

    def _fit_parts(self, ratings: Ratings) -> dict[str, Any]:
        return super()._fit_parts(ratings) | {"picks": Picks(ratings)}

    def _fold_in_parts(self, ratings: Ratings, users: Array, items: Array) -> dict[str, Any]:
        picks = self._picks and self._picks.extended(ratings, users)
        return super()._fold_in_parts(ratings, users, items) | {"picks": picks}

    def _saved_parts(self) -> dict[str, Any]:
        return super()._saved_parts() | {"picks": self._picks and self._picks.learned}

    def _restore(self, ratings: Ratings, settings: dict[str, Any], parts: dict[str, Any]) -> None:
        if (learned := parts["picks"]) is not None:
            learned.check(ratings)
        picks = Picks(ratings, learned) if learned or len(ratings) else None
        super()._restore(ratings, settings, parts | {"picks": picks})

    def _standing_alone(self) -> Self:
        twin = copy.copy(self)
        picks = self._picks and self._picks.standing_alone()
        twin._state = self._state._replace(parts=self._state.parts | {"picks": picks})
        return twin

    def _counts(self, side: str) -> Array:
        """Each id's number of ratings, as far as a model without picks can tell."""
        return np.ones(getattr(self.ratings_, f"n_{side}s"))

    def _outlines(self, side: str) -> Outlines:
        if self._picks is None:
            counts = self._counts(side)
            return Outlines.of_counts(counts, counts.max())
        return self._picks.outlines(side)

    def _neighbour_distances(self, side: str, code: int) -> Array:
        gaps = super()._neighbour_distances(side, code)
        return self._outlines(side).distances(code, gaps, self._stand_ins(side, code))

    def _stand_ins(self, side: str, code: int) -> Array:
        """The ids whose picks speak for this one too, since it came with features and no picks."""
        return np.empty(0, int)


class RanksByPicks(KnowsPicks, RatingModel):
    """A rating model that recommends what a user is likely both to pick and to like."""

    def _feature_names(self, side: str) -> list[Hashable]:
        """The columns of a side's info that the model uses."""
        return []

    def _has_features(self, side: str) -> Array:
        """Which ids are known by their features, with ratings or without."""
        return np.zeros(getattr(self.ratings_, f"n_{side}s"), bool)

    def _best(self, users: Array, is_allowed: Array, n: int, by: str) -> Listed:
        if by == "rating":
            return super()._best(users, is_allowed, n, by)
        values = np.column_stack([self._worth, self._is_like])
        chances = np.where(is_allowed, self._pick_chances(users), -np.inf)

        def scored(rows: Array, items: Array) -> Array:
            expected, likes = (self._proba(users[rows], items) @ values).T
            return np.rec.fromarrays([rows, items, expected, chances[rows, items] * likes], ENTRY)

        def best(entries: Array) -> Array:
            entries = entries[np.lexsort((entries["code"], -entries["score"], entries["row"]))]
            return entries[places_in_runs(entries["row"]) < n]

        # A score is at most the chance of a pick, so few items need their ratings predicted: the
        # likeliest picks, and then any whose chance beats the worst score that those put on a list.
        likeliest = best_in_each_row(chances, 4 * n)
        found, to_beat = best(scored(*likeliest)), np.full(len(users), np.inf)
        np.minimum.at(to_beat, found["row"], found["score"])
        chances[likeliest] = -np.inf
        found = best(np.r_[found, scored(*np.nonzero(chances > to_beat[:, None]))])
        columns = {self._score_name: found["expected"], "score": found["score"]}
        return found["row"], found["code"], columns

    @property
    def _is_like(self) -> Array:
        """Which classes are better than the mean rating."""
        worth = self._worth
        return worth > (worth.mean() if self._picks is None else self._picks.learned.mean_worth)

    def _pick_chances(self, users: Array) -> Array:
        """P(item | user) as [user, item]. An id with features and no picks borrows from others."""
        if (picks := self._picks) is None:
            counts = self._counts("item")
            return np.tile(counts / counts.sum(), (len(users), 1))
        regression = picks.learned.regression
        vectors, counts = picks.users(users)
        unrated = np.flatnonzero((counts == 0) & (users >= 0))
        if len(unrated) and len(new := unrated[self._has_features("user")[users[unrated]]]):
            can_lend = picks.outlines("user").counts > 0
            lenders = borrowing.by_profiles(self._profiles("user"), users[new], can_lend).lenders
            lent = picks.users(lenders.ravel())
            vectors[new] = lent.vectors.reshape(*lenders.shape, -1).mean(axis=1)
            counts[new] = lent.counts.reshape(lenders.shape).mean(axis=1)
        chances, loans = regression.chances(vectors, counts), self._item_loans()
        if len(loans.borrowers):
            lent_chances = (loans.shares(self.ratings_.n_items) @ chances.T).T
            chances[:, loans.borrowers] = np.maximum(chances[:, loans.borrowers], lent_chances)
        return chances

    def _item_loans(self) -> borrowing.Loans:
        names, ratings, picks = self._feature_names("item"), self.ratings_, self._picks
        if not names or picks is None or ratings.item_info is None:
            return borrowing.NO_LOANS
        if "loans" not in picks.memo_of_info:
            features = ratings.item_info[names].reindex(ratings.item_ids)
            picks.memo_of_info["loans"] = borrowing.by_features(picks.learned.regression, features)
        return picks.memo_of_info["loans"]

    def _stand_ins(self, side: str, code: int) -> Array:
        loans = self._item_loans() if side == "item" else borrowing.NO_LOANS
        return loans.lenders[loans.borrowers == code].ravel()
