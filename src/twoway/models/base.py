"""What every estimator shares: ids, fitting, recommending, neighbours, folding in and saving."""

import copy
import os
import warnings
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from twoway.arrays import best_in_each_row, rows_of
from twoway.checks import check_count
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.columns import as_columns, find_columns
from twoway.ratings.ids import locate, split_pairs
from twoway.ratings.scales import GAP
from twoway.reference.notation import Array
from twoway.storage import archive
from twoway.storage.layout import Layout

BLOCK = 1 << 22  # cells of a users x items table that are held at one time

RUN_OPTIONS = "backend", "n_jobs", "progress", "random_state"  # not part of what a model is


class State(NamedTuple):
    """All that a fit leaves behind. It is set in one step, so a failed fit changes nothing."""

    ratings: Ratings
    settings: dict[str, Any]  # the parameters at the time of the fit, less the run options
    parts: dict[str, Any]  # what was learned, by the names in `_layouts`


class UnknownIdWarning(UserWarning):
    """Some ids were not seen in training, and were answered for from the population."""


class Recommender(BaseEstimator):
    """The base of every estimator. It speaks in the user's ids, and its hooks in codes.

    A subclass computes what it learns as one NamedTuple of arrays, and says in `_layouts` how that
    is saved. The code -1 stands for an unknown id, so an array with one more row
    than there are ids answers for the population with its last.
    """

    _layouts: ClassVar[dict[str, Layout]]
    _state: State

    def _fit(self, ratings: Ratings) -> Any:
        """Learn from the ratings, and return what was learned."""
        raise NotImplementedError

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Any:
        """The same for the extended ratings, whose new rows had these users and items."""
        return self._fit(ratings)

    def _fit_parts(self, ratings: Ratings) -> dict[str, Any]:
        """A mixin that learns something more adds it here, in the next two and in `_layouts`."""
        return {"fitted": self._fit(ratings)}

    def _fold_in_parts(self, ratings: Ratings, users: Array, items: Array) -> dict[str, Any]:
        return {"fitted": self._fold_in(ratings, users, items)}

    def _saved_parts(self) -> dict[str, Any]:
        return self._state.parts

    def _restore(self, ratings: Ratings, settings: dict[str, Any], parts: dict[str, Any]) -> None:
        self._state = State(ratings, settings, parts)

    def _settings(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False).items()
        return {name: copy.copy(value) for name, value in parameters if name not in RUN_OPTIONS}

    def _as_fitted(self) -> Self:
        """This model with the settings of its fit, whatever `set_params` has done since."""
        twin = copy.copy(self)
        twin.__dict__ = {**vars(self), **self._state.settings}
        return twin

    def _scores(self, users: Array) -> Array:
        """A new array [user, item] of what `recommend` ranks by."""
        raise NotImplementedError

    def _profiles(self, side: str) -> Array:
        """A row for each "user" or each "item"; near rows behave alike."""
        raise NotImplementedError

    @property
    def _score_name(self) -> str:
        return "probability"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a `Ratings`, or to two columns of ids with their ratings in `y`.

        A fit that fails or is interrupted leaves the estimator as it was.
        """
        ratings = as_ratings(X, y)
        if not len(ratings):
            raise ValueError("There are no ratings to fit.")
        self._state = State(ratings, self._settings(), self._fit_parts(ratings))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    @property
    def ratings_(self) -> Ratings:
        """The ratings that the model has seen, with their ids and classes."""
        check_is_fitted(self)
        return self._state.ratings

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self)
        return self._state.parts["fitted"]

    def fold_in(self, X: Any, y: Any = None) -> Self:
        """A copy that also knows these ratings, without a refit. This model is unchanged.

        X is rows such as `[("ann", "Jaws", 5)]`, or anything else that `fit` takes. The users and
        items may be new, known or both. A pair given again replaces its rating.
        """
        if not len(self.ratings_):
            raise ValueError("fold_in needs the ratings, and this model was saved without them.")
        users, items, values = _new_rows(X, y)
        if not len(users):
            return copy.copy(self)
        ratings = self.ratings_.extend(users, items, values)
        rated = slice(None) if values is None else ratings._encode(values) != GAP
        touched = locate(ratings.user_ids, users)[rated], locate(ratings.item_ids, items)[rated]
        newer = copy.copy(self)
        parts = self._as_fitted()._fold_in_parts(ratings, *touched)
        newer._state = State(ratings, self._state.settings, parts)
        return newer

    def recommend(self, user: Any, n: int = 10, *, exclude_seen: bool = True) -> pd.DataFrame:
        """The best `n` items for a user, best first, leaving out those that she has rated.

        For a list of users the frame has a `user` column too.
        """
        check_count("n", n)
        ratings, many = self.ratings_, pd.api.types.is_list_like(user)
        if exclude_seen and not len(ratings):
            raise ValueError(
                "This model was saved without its ratings, so it cannot tell which items a user"
                " has seen. Pass exclude_seen=False."
            )
        asked = pd.Index(list(user) if many else [user], tupleize_cols=False)
        users, _ = self._codes(asked, [])
        parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        step = max(1, BLOCK // ratings.n_items)
        for first in range(0, len(users), step):
            block = users[first : first + step]
            scores = self._scores(block)
            if exclude_seen:
                row, at = rows_of(ratings.users, block)
                scores[row, ratings.items[at]] = -np.inf
            row, item = best_in_each_row(scores, n)
            parts.append((first + row, item, scores[row, item]))
        row, item, score = map(np.concatenate, zip(*parts, strict=True))
        columns = {"item": ratings.item_ids[item], self._score_name: score}
        return pd.DataFrame({"user": asked[row]} | columns if many else columns)

    def similar_users(self, user: Any, n: int = 10) -> pd.DataFrame:
        """The `n` users whose predictions are nearest to this user's, with their distances."""
        return self._nearest("user", self.ratings_.user_ids, user, n)

    def similar_items(self, item: Any, n: int = 10) -> pd.DataFrame:
        """The `n` items whose predictions are nearest to this item's, with their distances."""
        return self._nearest("item", self.ratings_.item_ids, item, n)

    def _nearest(self, side: str, ids: pd.Index, id_: Any, n: int) -> pd.DataFrame:
        check_count("n", n)
        (code,) = locate(ids, [id_])
        if code < 0:
            hint = ids_named(self.ratings_, side, id_)
            raise ValueError(f"The {side} {id_!r} is unknown, so it has no neighbours.{hint}")
        distance = self._distances(side, code)[: len(ids)]
        distance[code] = np.inf
        _, nearest = best_in_each_row(-distance[None], n)
        return pd.DataFrame({side: ids[nearest], "distance": distance[nearest]})

    def _distances(self, side: str, code: int) -> Array:
        profiles = self._profiles(side)
        return np.linalg.norm(profiles - profiles[code], axis=1)

    def save(self, path: str | os.PathLike, *, ratings: bool = True) -> None:
        """Write the model to one .npz file, which `twoway.load` opens.

        The file holds who rated what, unless `ratings` is False.
        """
        archive.save(self, path, ratings=ratings)

    def _codes(self, users: Any, items: Any) -> tuple[Array, Array]:
        """The codes of these ids, with one warning for all that are unknown."""
        codes = locate(self.ratings_.user_ids, users), locate(self.ratings_.item_ids, items)
        reports = []
        for side, ids, found in zip(("user", "item"), (users, items), codes, strict=True):
            if found.min(initial=0) < 0:
                unknown = pd.Series(np.asarray(ids, object)[found < 0])
                if unknown.isna().any():
                    row = np.flatnonzero(found < 0)[unknown.isna().argmax()]
                    raise ValueError(f"The {side} id is missing at position {row}.")
                distinct = unknown.unique().tolist()
                examples = ", ".join(map(repr, distinct[:3])) + ", ..." * (len(distinct) > 3)
                plural = "s" * (len(distinct) > 1)
                reports.append(f"{len(distinct):,} unknown {side}{plural} ({examples})")
        if reports:
            warnings.warn(
                f"{' and '.join(reports)} got the population's prediction."
                " Use fold_in to add their ratings.",
                UnknownIdWarning,
                stacklevel=3,
            )
        return codes


def ids_named(ratings: Ratings, side: str, text: Any) -> str:
    """A sentence with the ids whose name or title holds this text, for one who gave it as an id."""
    info = getattr(ratings, f"{side}_info")
    column = "name" if side == "user" else "title"
    if info is None or column not in info or not isinstance(text, str):
        return ""
    names = info[column].dropna().astype(str)
    found = names[names.str.contains(text, case=False, regex=False)].head(3)
    ids = " or ".join(f"{id_!r} for {name!r}" for id_, name in found.items())
    return ids and f" Give the id: {ids}."


def _new_rows(X: Any, y: Any) -> tuple[Any, Any, Any]:
    """The users, items and values in any of the forms that `fit` takes."""
    if np.isscalar(X) or isinstance(y, dict):
        raise TypeError("fold_in takes rows: [(user, item, rating), ...], or a file's read_table.")
    if y is not None:
        return *split_pairs(X), y
    if isinstance(X, Ratings):
        return *split_pairs(X), None if X.is_selections else X
    names, columns = as_columns(X)
    found = {role: columns[at] for role, at in find_columns(names).items()}
    return found["user"], found["item"], found.get("rating")
