"""What every estimator shares: ids, fitting, recommending, neighbours, folding in and saving."""

import copy
import os
import warnings
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from twoway.arrays import best_in_each_row
from twoway.checks import check_choice, check_count
from twoway.mixture.picks import picked_by
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.ids import split_pairs, split_rows
from twoway.ratings.ratings import Column, Table
from twoway.ratings.scales import GAP, listed
from twoway.reference.notation import Array
from twoway.storage import archive
from twoway.storage.layout import Layout

BLOCK = 1 << 22  # cells of a users x items table that are held at one time

Ids = Hashable | Iterable[Hashable]  # one id or several
Listed = tuple[Array, Array, dict[str, Array]]  # each entry's row of the block, item and columns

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
        """A new array [user, item] of expected ratings, or of the chances of a click."""
        raise NotImplementedError

    def _profiles(self, side: str) -> Array:
        """A row for each "user" or each "item"; near rows behave alike."""
        raise NotImplementedError

    @property
    def _score_name(self) -> str:
        return "probability"

    def fit(self, X: Ratings | Table, y: Column | None = None) -> Self:
        """Learn from ratings. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : Ratings or table
            The ratings, or two columns of ids: user and item.
        y : array-like, optional
            The rating of each pair in X, unless X has its own.

        Returns
        -------
        self

        Examples
        --------
        >>> import twoway
        >>> twoway.ItemFrequency().fit([("ann", "x"), ("bob", "x")], [1, 0])
        ItemFrequency()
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

    def fold_in(self, X: Ratings | Table, y: Column | None = None) -> Self:
        """A copy that also knows these ratings, without a refit. This model is unchanged.

        Parameters
        ----------
        X : Ratings or table
            Rows such as `[("ann", "Jaws", 5)]`, or anything else that `fit` takes. The users and
            items may be new, known or both. A pair that is given again replaces its rating.
        y : array-like, optional
            The ratings, if X has only pairs.

        Returns
        -------
        estimator
            The new model.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.ItemFrequency().fit([("ann", "x", 1), ("ann", "y", 0)])
        >>> model.fold_in([("bob", "x", 0)]).predict_rating([("ann", "x")])
        array([0.5])
        """
        return self._folded(self.ratings_, X, y)

    def _folded(self, known: Ratings, X: Any, y: Any) -> Self:
        """`fold_in`, where `known` is this model's ratings, perhaps with more ids or info."""
        if not len(known):
            raise ValueError("fold_in needs the ratings, and this model was saved without them.")
        users, items, values = _new_rows(X, y)
        ratings, touched = known, (np.empty(0, np.intp), np.empty(0, np.intp))
        if len(users):
            ratings = known.extend(users, items, values)
            rated = slice(None) if values is None else ratings._encode(values) != GAP
            touched = ratings.locate("user", users)[rated], ratings.locate("item", items)[rated]
        newer = copy.copy(self)
        if len(touched[0]) or known is not self.ratings_:
            parts = self._as_fitted()._fold_in_parts(ratings, *touched)
            newer._state = State(ratings, self._state.settings, parts)
        return newer

    def recommend(
        self,
        user: Ids,
        n: int = 10,
        *,
        items: Ids = None,
        exclude: Ids = None,
        exclude_seen: bool = True,
        by: Literal["score", "rating"] = "score",
    ) -> pd.DataFrame:
        """The best items for a user: those that she is likeliest both to pick and to like.

        Parameters
        ----------
        user : id or list of ids
            An unknown user gets the population's list, with a warning.
        n : int, default 10
            The most items to list for each user.
        items : list of ids, optional
            Rank only these, such as what is in stock. Any that the model does not know are left
            out, with a warning.
        exclude : list of ids, optional
            Leave these out.
        exclude_seen : bool, default True
            Leave out the items that she has rated or selected.
        by : {"score", "rating"}, default "score"
            "rating" ranks by the expected rating alone. The baselines always do, since they learn
            no tastes.

        Returns
        -------
        DataFrame
            A row per `item`, best first, after a `user` column if a list of users was given.
            `expected_rating` is her predicted rating. With two rating values the column is the
            `probability` of the better one, and for clicks that of the item being her next.
            `score`, where it sets the order, is the chance that the item is the next that she
            rates, times the chance that she rates it above the mean of all ratings.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(random_state=0).fit(twoway.datasets.senate())
        >>> best = model.recommend("Snowe", n=2, items=[1, 2, 3], exclude=[2], exclude_seen=False)
        >>> sorted(best.item), best.columns.tolist()
        ([1, 3], ['item', 'probability', 'score'])
        """
        check_count("n", n)
        ratings, many = self.ratings_, self._is_several("user", user)
        check_choice("by", by, ["score"] if ratings.is_selections else ["score", "rating"])
        if exclude_seen and not len(ratings):
            raise ValueError(
                "This model was saved without its ratings, so it cannot tell which items a user"
                " has seen. Pass exclude_seen=False."
            )
        asked = pd.Index(listed(user) if many else [user], tupleize_cols=False)
        users, _ = self._codes(asked, [])
        is_offered = self._offered(items, exclude)
        frames, step = [], max(1, BLOCK // ratings.n_items)
        for first in range(0, max(len(users), 1), step):
            block = users[first : first + step]
            is_allowed = np.tile(is_offered, (len(block), 1))
            if exclude_seen:
                is_allowed[picked_by(ratings, block)] = False
            rows, best, values = self._best(block, is_allowed, n, by)
            owners = {"user": asked[first + rows]} if many else {}
            frames.append(pd.DataFrame({**owners, "item": ratings.item_ids[best], **values}))
        return pd.concat(frames, ignore_index=True)

    def _is_several(self, side: str, ids: Ids) -> bool:
        """A tuple is one id if the model knows it as one."""
        if isinstance(ids, tuple) and self.ratings_.locate(side, [ids])[0] >= 0:
            return False
        return pd.api.types.is_list_like(ids)

    def _offered(self, items: Ids, exclude: Ids) -> Array:
        """Which items may be listed."""
        ratings = self.ratings_
        is_offered = np.full(ratings.n_items + 1, items is None)  # the last is for unknown ids
        if items is not None:
            is_offered[codes := ratings.locate("item", items := listed(items))] = True
            if report := _unknown("item", items, codes):
                advice = "cannot be ranked, and got no place. Use fold_in to add them."
                warnings.warn(f"{report} {advice}", UnknownIdWarning, stacklevel=3)
        if exclude is not None:
            is_offered[ratings.locate("item", listed(exclude))] = False
        return is_offered[:-1]

    def _best(self, users: Array, is_allowed: Array, n: int, by: str) -> Listed:
        scores = np.where(is_allowed, self._scores(users), -np.inf)
        rows, items = best_in_each_row(scores, n)
        return rows, items, {self._score_name: scores[rows, items]}

    def similar_users(self, user: Hashable, n: int = 10) -> pd.DataFrame:
        """The users who pick the same kind of items as this one, and rate them alike.

        Parameters
        ----------
        user : id
            A user that the model knows.
        n : int, default 10
            How many to list.

        Returns
        -------
        DataFrame
            The columns `user` and `distance`, nearest first, as for `similar_items`.

        Examples
        --------
        >>> import twoway
        >>> votes = twoway.datasets.senate()
        >>> nearest = twoway.TwoWay(random_state=0).fit(votes).similar_users("Kennedy")
        >>> set(votes.user_info.party[nearest.user])
        {'Democrat'}
        """
        return self._nearest("user", user, n)

    def similar_items(self, item: Hashable, n: int = 10) -> pd.DataFrame:
        """The items that the same kind of users pick, and rate alike.

        Parameters
        ----------
        item : id
            An item that the model knows.
        n : int, default 10
            How many to list.

        Returns
        -------
        DataFrame
            The columns `item` and `distance`, nearest first. The distance runs from 0 to 1, and
            an item with few ratings is held further off. For the baselines it is the plain gap
            between the two items' parameters.

        Examples
        --------
        >>> import twoway
        >>> clicks = [("ann", "tea"), ("ann", "scone"), ("bob", "beer"), ("bob", "crisps")]
        >>> twoway.IterativeMixture(random_state=0).fit(clicks).similar_items("tea", 1).item[0]
        'scone'
        """
        return self._nearest("item", item, n)

    def _nearest(self, side: str, id_: Hashable, n: int) -> pd.DataFrame:
        check_count("n", n)
        (code,) = self.ratings_.locate(side, [id_])
        if code < 0:
            hint = ids_named(self.ratings_, side, id_)
            raise ValueError(f"The {side} {id_!r} is unknown, so it has no neighbours.{hint}")
        distance = self._neighbour_distances(side, code)
        distance[code] = np.inf
        _, nearest = best_in_each_row(-distance[None], n)
        ids = getattr(self.ratings_, f"{side}_ids")
        return pd.DataFrame({side: ids[nearest], "distance": distance[nearest]})

    def _neighbour_distances(self, side: str, code: int) -> Array:
        return self._distances(side, code)[: getattr(self.ratings_, f"n_{side}s")]

    def _distances(self, side: str, code: int) -> Array:
        profiles = self._profiles(side)
        return np.linalg.norm(profiles - profiles[code], axis=1)

    def save(self, path: str | os.PathLike, *, ratings: bool = True) -> None:
        """Write the model to one .npz file, which `twoway.load` opens.

        Parameters
        ----------
        path : str or path
            The file. If the save fails, an older file of that name is left whole.
        ratings : bool, default True
            Whether the file holds who rated what. Without that a model predicts as before, but
            cannot fold in or leave out seen items. It keeps only a coarse summary of what each
            user picks, so her lists and neighbours are less personal.

        Examples
        --------
        >>> import tempfile, twoway
        >>> model = twoway.ItemFrequency().fit(twoway.datasets.house())
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/house.npz")
        """
        check_is_fitted(self)
        archive.save(self if ratings else self._standing_alone(), path, ratings=ratings)

    def _standing_alone(self) -> Self:
        """This model, with a summary of what it would otherwise work out from its ratings."""
        return self

    def _codes(self, users: Any, items: Any) -> tuple[Array, Array]:
        """The codes of these ids, with one warning for all that are unknown."""
        codes = self.ratings_.locate("user", users), self.ratings_.locate("item", items)
        reports = list(filter(None, map(_unknown, ("user", "item"), (users, items), codes)))
        if reports:
            warnings.warn(
                f"{' and '.join(reports)} got the population's prediction."
                " Use fold_in to add their ratings.",
                UnknownIdWarning,
                stacklevel=3,
            )
        return codes


def _unknown(side: str, ids: Any, codes: Array) -> str:
    """A phrase such as "2 unknown users ('a', 'b')", or "" if all are known."""
    if codes.min(initial=0) >= 0:
        return ""
    unknown = pd.Series(np.asarray(ids, object)[codes < 0])
    if unknown.isna().any():
        row = np.flatnonzero(codes < 0)[unknown.isna().argmax()]
        raise ValueError(f"The {side} id is missing at position {row}.")
    distinct = unknown.unique().tolist()
    examples = ", ".join(map(repr, distinct[:3])) + ", ..." * (len(distinct) > 3)
    return f"{len(distinct):,} unknown {side}{'s' * (len(distinct) > 1)} ({examples})"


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
    return split_rows(X)
