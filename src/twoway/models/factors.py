"""`TwoWayFactors`: the most accurate estimator, and the one that takes features."""

import copy
import sys
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from twoway.checks import (
    Seed,
    check_choice,
    check_count,
    check_jobs,
    check_memory,
    check_number,
    load_backend,
    make_rng,
)
from twoway.factors import fitting, newcomers, positions, predicting
from twoway.factors.posterior import Factors, rows_for
from twoway.factors.vectors import N_ROUNDS
from twoway.factors.workers import workers
from twoway.models.base import ids_named
from twoway.models.bayesian import BayesianModel
from twoway.models.groups import SIDES, ShowsGroups
from twoway.models.questions import AsksQuestions
from twoway.models.rating_model import as_triplets, levels_of
from twoway.progress import progress_bar
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.ids import split_pairs
from twoway.ratings.info import indexed
from twoway.ratings.ratings import Column, Table
from twoway.ratings.scales import listed
from twoway.reference.moments import Rated
from twoway.reference.notation import MAX_GROUPS, Array, Triplets
from twoway.storage.factors import FACTORS

MAX_FACTORS = 32
N_HYPOTHESES = 256  # draws of an id's vector, on which questions are weighed

Columns = Hashable | Sequence[Hashable] | None


class TwoWayFactors(ShowsGroups, BayesianModel, AsksQuestions):
    """Two-way groups over logistic taste vectors, for ratings of two values or an ordered scale.

        P(r ≥ j | u, d) = σ(a_u + b_d + x_u · y_d - c_j)

    A user's vector (a, x) is drawn from one of the user groups, and an item's (b, y) from one of
    the item groups. An id's features, its choices of what to rate and its ratings all tell which,
    so a newcomer gets a sound prediction from any of them. docs/methods.md has the equations.

    Parameters
    ----------
    n_factors : int, default 10
        The length of x and y, up to 32. Factors that the data lack shrink away.
    n_user_groups, n_item_groups : int, optional
        The most groups in each side's prior. If None, up to 16, by the number of well-known ids.
    user_features, item_features : column name or list of them, optional
        The columns of `user_info` and `item_info` to learn from. No other column is used. They may
        hold categories, numbers, dates, text, lists of tags or vectors.
    backend : {"fast", "reference"}, default "fast"
        Cython, or plain Python for reading, which is hundreds of times slower.
    n_jobs : int, default -1
        Threads, as in joblib. It never changes a result.
    random_state : int or numpy.random.Generator, optional
        Seeds the start.
    progress : bool, optional
        Whether to show a bar. If None, one shows on a terminal when a fit takes a while.

    Examples
    --------
    >>> import twoway
    >>> split = twoway.cold_start_split(twoway.datasets.senate(), random_state=0)
    >>> model = twoway.TwoWayFactors(user_features="party", random_state=0).fit(split.train)
    >>> bool(split.evaluate(model).perplexity["either_new"] < 1.5)
    True
    """

    _layouts: ClassVar = {"fitted": FACTORS}
    _grouped = True, True

    def __init__(
        self,
        n_factors: int = 10,
        n_user_groups: int | None = None,
        n_item_groups: int | None = None,
        *,
        user_features: Columns = None,
        item_features: Columns = None,
        backend: Literal["fast", "reference"] = "fast",
        n_jobs: int | None = -1,
        random_state: Seed = None,
        progress: bool | None = None,
    ) -> None:
        self.n_factors = n_factors
        self.n_user_groups = n_user_groups
        self.n_item_groups = n_item_groups
        self.user_features = user_features
        self.item_features = item_features
        self.backend = backend
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: Ratings | Table,
        y: Column | None = None,
        *,
        user_info: pd.DataFrame | None = None,
        item_info: pd.DataFrame | None = None,
    ) -> Self:
        """Learn from ratings. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : Ratings or table
            The ratings, or two columns of ids: user and item.
        y : array-like, optional
            The rating of each pair in X, unless X has its own.
        user_info, item_info : DataFrame, optional
            Indexed by id. They add to the info that a `Ratings` has, and their ids need no ratings.

        Returns
        -------
        self

        Examples
        --------
        >>> import pandas as pd, twoway
        >>> films = pd.DataFrame({"genre": ["horror", "comedy"]}, index=["Jaws", "Big"])
        >>> model = twoway.TwoWayFactors(item_features="genre")
        >>> model.fit([("ann", "Jaws"), ("bob", "Jaws")], [1, 0], item_info=films).ratings_.n_items
        2
        """
        return super().fit(as_ratings(X, y).with_info(user_info, item_info, must_match=True))

    def fold_in(
        self,
        X: Ratings | Table = (),
        y: Column | None = None,
        *,
        user_info: pd.DataFrame | None = None,
        item_info: pd.DataFrame | None = None,
    ) -> Self:
        """A copy that also knows these ratings or features, without a refit.

        Parameters
        ----------
        X : Ratings or table, optional
            Rows such as `[("ann", "Jaws", 5)]`, or anything else that `fit` takes. The users and
            items may be new, known or both. A pair that is given again replaces its rating.
        y : array-like, optional
            The ratings, if X has only pairs.
        user_info, item_info : DataFrame, optional
            Indexed by id. Their cells replace any that are known.

        Returns
        -------
        TwoWayFactors
            The new model. This one is unchanged.

        Examples
        --------
        >>> import pandas as pd, twoway
        >>> model = twoway.TwoWayFactors(user_features="party").fit(twoway.datasets.senate())
        >>> elected = pd.DataFrame({"party": ["Democrat"]}, index=["Clinton"])
        >>> model.fold_in(user_info=elected).ratings_.n_users
        103
        """
        given = [(X.user_info, X.item_info)] if isinstance(X, Ratings) else []
        for side, info in zip(SIDES, (user_info, item_info), strict=True):
            names = self._feature_names(side)
            if isinstance(info, pd.DataFrame) and names and not set(names) & set(info):
                raise ValueError(f"{side}_info has none of the model's features, {names}.")
        known, model = self.ratings_, self._fitted
        for infos in *given, (user_info, item_info):
            old, known = known, known.with_info(*infos)
            for side, info in zip(SIDES, infos, strict=True):
                model = self._with_features(model, side, info, old, known).exchanged()
        described = copy.copy(self)
        described._state = self._state._replace(parts=self._state.parts | {"fitted": model})
        return described._folded(known, X, y)

    def sample_proba(self, X: Table, n_draws: int = 200) -> Array:
        """Joint posterior draws of the probabilities, whose mean is close to `predict_proba`.

        Parameters
        ----------
        X : table of (user, item) pairs
            As for `predict_proba`.
        n_draws : int, default 200
            How many. They are independent, and the same at every call.

        Returns
        -------
        ndarray of shape (1, n_draws, n_pairs, n_classes)
            The first axis stands where the Gibbs estimators have their chains.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWayFactors().fit(twoway.datasets.senate())
        >>> model.sample_proba([("Snowe", 17)]).shape
        (1, 200, 1, 2)
        """
        users, items = self._codes(*split_pairs(X))
        shape = check_count("n_draws", n_draws), len(users), len(self.classes_)
        check_memory(16 * np.prod(shape, dtype=float), "These draws", "Ask for fewer.")
        runs = self._draws(users, items, n_draws, np.random.default_rng(0))
        return np.concatenate([np.empty((n_draws, 0, shape[2])), *runs], axis=1)[None]

    def positions(
        self,
        level: float = 0.9,
        *,
        side: Literal["user", "item"] = "user",
        n_dimensions: int = 1,
        right: Hashable | Sequence[Hashable] = None,
    ) -> pd.DataFrame:
        """Each member's or each item's place on the main axes of disagreement, with an interval.

        On each axis the users have mean 0 and standard deviation 1. An item's position is the
        change in the log-odds of a better rating for one step to the right, so an item on the
        right is one that the right supports. The intervals are checked on up to eight refits to
        simulated ratings, and widened as far as those show that they must be.

        Parameters
        ----------
        level : float, default 0.9
            The posterior probability that an interval holds.
        side : {"user", "item"}, default "user"
            Whose positions to give.
        n_dimensions : {1, 2}, default 1
            How many axes.
        right : user id or list of them, optional
            Users who are on the right, on average. With two axes they are also towards the top.
            By default the larger part of the users is on the right.

        Returns
        -------
        DataFrame
            By id: `position`, `lower` and `upper`, and for a second axis `position_2`, `lower_2`
            and `upper_2`.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWayFactors(n_factors=1).fit(twoway.datasets.senate())
        >>> found = model.positions(right="Helms").position
        >>> bool(found["Kennedy"] < found["Snowe"] < found["Helms"])
        True
        """
        tail = (1 - check_number("level", level, 0, 1)) / 2
        check_choice("side", side, SIDES)
        ratings = self.ratings_
        check_count("n_dimensions", n_dimensions, most=min(2, self._fitted.users.size - 2))
        names = listed(right) if right is None or self._is_several("user", right) else [right]
        anchors = ratings.locate("user", names)
        if (anchors < 0).any():
            stranger = names[anchors.argmin()]
            hint = ids_named(ratings, "user", stranger)
            raise ValueError(f"right lists {stranger!r}, who is unknown.{hint}")
        if not len(ratings):
            raise ValueError("positions needs the ratings, and this model was saved without them.")
        if min(map(np.count_nonzero, self._rating_counts())) < 3:
            raise ValueError("positions needs at least three users and three items with ratings.")
        model, at, fitted = self._fitted, SIDES.index(side), self._as_fitted()
        axes = positions.find_axes(model, ratings.n_users, n_dimensions, anchors)[at]
        places = positions.find_places(model, at, len(self._ids(side)), axes)
        refit = partial(fitted._fit_codes, ratings, random_state=0, progress=False)
        wider = positions.widening(model, as_triplets(ratings), at, axes, refit)
        found = positions.position_table(places, tail, wider)
        columns = [name + end for end in ("", "_2") for name in ("position", "lower", "upper")]
        return pd.DataFrame(found, self._ids(side), columns[: 3 * n_dimensions])

    @property
    def feature_importances_(self) -> pd.Series:
        """How much each feature helped.

        Returns
        -------
        Series
            By side and feature: the share of the variance of that side's log-odds that it explains
            for ids that it has not seen, beyond the features with fewer distinct terms. It is 0 for
            a feature that did not clearly help, and which the model therefore ignores.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWayFactors(user_features="party").fit(twoway.datasets.senate())
        >>> bool(model.feature_importances_["user", "party"] > 0.5)
        True
        """
        rows = [
            (side, name, float(feature.gain))
            for side, fitted in zip(SIDES, self._fitted[:2], strict=True)
            for name, feature in zip(self._feature_names(side), fitted.traits.features, strict=True)
        ]
        table = pd.DataFrame(rows, columns=["side", "feature", "explained"])
        return table.set_index(["side", "feature"])["explained"]

    @property
    def convergence_(self) -> pd.Series:
        """The mean log-likelihood of a sample of the ratings, after each round of the fit."""
        history = self._fitted.history
        rounds = pd.RangeIndex(1, len(history) + 1, name="round")
        return pd.Series(history, rounds, name="log_likelihood", copy=True)

    @property
    def _steps(self) -> ModuleType:
        return load_backend(self.backend).two_way_factors

    def _fit(self, ratings: Ratings) -> Factors:
        if ratings.worth is None and len(ratings.classes) > 2:
            raise ValueError(
                f"TwoWayFactors needs ordered ratings, and {ratings.classes.tolist()[:8]} have no"
                " order. List them from worst to best in order= when you make the Ratings, or use"
                " twoway.TwoWay, which needs none."
            )
        return self._fit_codes(ratings, as_triplets(ratings), self.random_state, self.progress)

    def _fit_codes(
        self, ratings: Ratings, data: Triplets, random_state: Seed, progress: bool | None
    ) -> Factors:
        """Fit to `data`, with the scale and the info of `ratings`."""
        check_jobs(self.n_jobs)
        n_factors = check_count("n_factors", self.n_factors, most=MAX_FACTORS)
        K_U, K_D = (
            None if (n := getattr(self, name)) is None else check_count(name, n, most=MAX_GROUPS)
            for name in ("n_user_groups", "n_item_groups")
        )
        n_ids = min(ratings.n_users, len(ratings)) + min(ratings.n_items, len(ratings))
        n_bytes = 30 * len(ratings) + 8 * (n_factors + 3) ** 2 * n_ids
        check_memory(n_bytes, "This fit", "Lower n_factors.")
        infos = [_features(ratings, side, getattr(self, f"{side}_features")) for side in SIDES]
        plan = fitting.Plan(self._steps, n_factors, (K_U, K_D), (infos[0], infos[1]))
        rng = make_rng(random_state)
        with (
            progress_bar(progress, N_ROUNDS + 1, "round") as bar,
            workers(self.n_jobs) as pool,
        ):
            return fitting.fit(data, levels_of(ratings), plan, rng, pool, bar.update)

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Factors:
        ratings_of = partial(_ratings_of, ratings, self._fitted.levels)
        return newcomers.fold_in(self._fitted, users, items, ratings_of, self._steps)

    def _with_features(
        self, model: Factors, side: str, info: pd.DataFrame | None, old: Ratings, new: Ratings
    ) -> Factors:
        """The model, seen from this side, once `info` has turned the old ratings into the new."""
        if info is None or not (names := self._feature_names(side)):
            return model
        ids = np.sort(new.locate(side, indexed(info, side).index))
        before, after = (
            _features(ratings, side, names).iloc[ids[ids < getattr(ratings, f"n_{side}s")]]
            for ratings in (old, new)
        )
        changed = _changed_rows(before, after)
        own, ids = newcomers.with_features(model.users, ids[changed], after.iloc[changed])
        rated = _ratings_of(new, model.levels, SIDES.index(side), ids)
        return newcomers.infer(model._replace(users=own), ids, rated, self._steps)

    def _feature_names(self, side: str) -> list[Hashable]:
        self.ratings_  # noqa: B018  raises NotFittedError
        return listed(self._state.settings[f"{side}_features"])

    def _seen_by(self, side: str) -> Factors:
        return self._fitted if side == "user" else self._fitted.exchanged()

    def _proba(self, users: Array, items: Array) -> Array:
        return predicting.proba(self._fitted, users, items, self._steps)

    def _intervals(self, users: Array, items: Array, values: Array, tail: float) -> Array:
        return predicting.intervals(self._fitted, users, items, values, tail, self._steps)

    def _draws(self, users: Array, items: Array, n_draws: int, rng: Generator) -> Iterator[Array]:
        return predicting.draws(self._fitted, users, items, n_draws, rng)

    def _draw_expectations(self, users: Array, items: Array, values: Array, n_draws: int) -> Array:
        rng = np.random.default_rng(0)
        return predicting.expectation_draws(self._fitted, users, items, values, n_draws, rng)

    def _hypotheses(self, side: str, code: int, others: Array) -> tuple[Array, Array]:
        proba = predicting.hypotheses(self._seen_by(side), code, others, N_HYPOTHESES)
        return np.full(N_HYPOTHESES, 1 / N_HYPOTHESES), proba

    def _rating_counts(self) -> tuple[Array, Array]:
        users, items = self._fitted[:2]
        return users.summaries(self.ratings_.n_users)[1], items.summaries(self.ratings_.n_items)[1]

    def _profiles(self, side: str) -> Array:
        own = self._seen_by(side).users
        return own.summaries(getattr(self.ratings_, f"n_{side}s"))[0] @ own.metric

    def _has_features(self, side: str) -> Array:
        described = self._seen_by(side).users.traits.described
        rows = rows_for(np.arange(getattr(self.ratings_, f"n_{side}s")), described)
        return np.isfinite(described[:, 1]).sum(axis=1)[rows] > 0


def _features(ratings: Ratings, side: str, columns: Columns) -> pd.DataFrame:
    """The named columns of a side's info, with a row for each id."""
    names, info = listed(columns), getattr(ratings, f"{side}_info")
    if not names:
        return pd.DataFrame(index=range(getattr(ratings, f"n_{side}s")))
    if info is None:
        raise ValueError(
            f"{side}_features names {names}, but there is no {side}_info: a table of those"
            " columns by id."
        )
    for name in names:
        if list(info).count(name) != 1 or names.count(name) != 1:
            problem = "is named twice" if name in list(info) else "is not a column"
            raise ValueError(
                f"The feature {name!r} in {side}_features {problem}. The columns of {side}_info"
                f" are {list(info)[:20]}."
            )
    return info[names].reindex(getattr(ratings, f"{side}_ids"))


def _changed_rows(old: pd.DataFrame, new: pd.DataFrame) -> Array:
    """The rows of `new` that `old` lacks or has otherwise."""
    is_changed = np.arange(len(new)) >= len(old)
    columns = zip(old.to_numpy(object).T, new.to_numpy(object).T, strict=True)
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # or repr abridges a vector
        for before, after in columns:
            pairs = zip(before, after, strict=False)
            differs = (a is not b and repr(a) != repr(b) for a, b in pairs)
            is_changed[: len(old)] |= np.fromiter(differs, bool, len(old))
    return np.flatnonzero(is_changed)


def _ratings_of(ratings: Ratings, levels: Array, side: int, ids: Array) -> Rated:
    rows = ratings.rows_of(SIDES[side], ids)
    order = np.argsort(rows[side], kind="stable")
    starts = np.append(rows[side][order].searchsorted(ids), len(order))
    return Rated(starts, rows[1 - side][order], levels[rows.values[order]])
