"""Recommending from selections alone: the slides' mixture, and the popularity baseline."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from twoway.checks import (
    check_choice,
    check_count,
    check_memory,
    check_number,
    load_backend,
    make_rng,
)
from twoway.mixture import regression
from twoway.mixture.fold_in import fold_in
from twoway.mixture.iteration import Clusters, Iteration, mean_preference
from twoway.mixture.picks import all_picks
from twoway.mixture.selections import as_selections, count_cells
from twoway.mixture.start import MOST_BY_DEFAULT, pearson_starts
from twoway.mixture.validation import hide_some
from twoway.models.base import BLOCK, Recommender
from twoway.models.lists import KnowsPicks
from twoway.progress import progress_bar
from twoway.ratings import Ratings
from twoway.ratings.ids import split_pairs
from twoway.ratings.ratings import Column, Table
from twoway.reference.iterative_mixture import OVER_CLUSTERS, normalize
from twoway.reference.notation import Array
from twoway.storage.mixture import CLUSTERS

MAX_CLUSTERS = 1000
WEIGHTS = (
    0.0,
    0.25,
    0.5,
    0.75,
    0.9,
)  # the regression's shares to try; a tie goes to the first
FOR_EM = {"theta": 1, "epsilon": 0.02, "n_starts": 3}
FOR_THE_SLIDES = {"theta": 0.4, "epsilon": 0.001, "n_starts": 1}


class SelectionModel(Recommender):
    """A model in which a user's next selection is item a with probability Σ_c p(u, c) w(a, c)."""

    _layouts: ClassVar = {"fitted": CLUSTERS}

    def fit(self, X: Ratings | Table, y: Column | None = None) -> Self:
        """Learn from selections. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : Ratings, table or sparse matrix
            Two columns of ids, user and item, or a matrix of counts. A pair that occurs twice
            counts twice.
        y : array-like, optional
            Ratings, which must all be the same.

        Returns
        -------
        self

        Examples
        --------
        >>> Popularity().fit([("ann", "x"), ("bob", "x")]).ratings_
        2 selections of 1 item by 2 users
        """
        return super().fit(as_selections(X, y))

    def fold_in(self, X: Ratings | Table, y: Column | None = None) -> Self:
        """A copy that also knows these selections, without a refit. This model is unchanged.

        Parameters
        ----------
        X, y
            As for `fit`. The users and items may be new, known or both. Selections add to the
            earlier ones.

        Returns
        -------
        estimator
            The new model.

        Examples
        --------
        >>> Popularity().fit([("ann", "x")]).fold_in([("ann", "x"), ("bob", "y")]).ratings_
        3 selections of 2 items by 2 users
        """
        return super().fold_in(as_selections(X, y))

    def predict_selection(self, X: Ratings | Table) -> Array:
        """The chance that a user's next selection is a given item.

        Parameters
        ----------
        X : table of (user, item) pairs
            An unknown user is answered for from the population, with a warning.

        Returns
        -------
        ndarray of shape (n_pairs,)
            It is 0 for an unknown item, which the model cannot recommend.

        Examples
        --------
        >>> Popularity().fit([("ann", "x"), ("bob", "y")]).predict_selection([("ann", "y")])
        array([0.5])
        """
        users, items = self._codes(*split_pairs(X))
        return self._pair_chances(users, items) * (items >= 0)

    def _pair_chances(self, users: Array, items: Array) -> Array:
        p, w = self._fitted.p, self._fitted.w
        return np.einsum("inc,inc->n", p[:, users], w[:, items]) / len(p)

    def _scores(self, users: Array) -> Array:
        return self._fitted.chances(users)


class Popularity(SelectionModel):
    """Recommends the most selected items to everyone: the mixture with one cluster.

    Examples
    --------
    >>> clicks = [("ann", "x"), ("bob", "x"), ("bob", "y"), ("cy", "x")]
    >>> Popularity().fit(clicks).recommend("ann")
      item  probability
    0    y         0.25
    """

    def _fit(self, ratings: Ratings) -> Clusters:
        shares = np.bincount(ratings.items, minlength=ratings.n_items) / len(ratings)
        p, w = np.ones((1, ratings.n_users + 1, 1)), shares[None, :, None]
        return Clusters.of(p, w, np.empty(0), ratings.users, ratings.items)

    def _profiles(self, side: str) -> Array:
        return self._fitted.p[0] if side == "user" else self._fitted.w[0]


class IterativeMixture(KnowsPicks, SelectionModel):
    """Windhager, Tansini, Biro and Dubhashi's (2006) mixture, for clicks or purchases.

    User u picks a cluster c with probability p(u, c), then an item a with probability w(a, c).
    A user with no selections has the population's preferences, and an item that nobody selected
    has each cluster's least weight.

    A few dozen clusters cannot hold every taste in a rich log. So the plain `IterativeMixture()`
    also tries the selection model behind the rating estimators' lists, a ridge regression, and
    predicts by the blend of the two that best finds hidden selections.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters, C. If None, as many as stand out from noise in the items'
        correlations, from 2 to 20.
    method : {"em", 1, 2, 3, 4}, default "em"
        "em" fits by smoothed maximum likelihood. 1 to 4 are the slides' methods, which lose the
        differences between users when the clusters overlap.
    theta : float, optional
        The share of each update that is taken; 0 keeps the start. If None, 1 for "em" and 0.4 for
        the slides' methods.
    regression_weight : float, optional
        The regression's share in the predictions, from 0 to 1. If None, it is chosen on hidden
        selections, or is 0 if a particular mixture is asked for with `n_clusters`, `method`,
        `theta` or `leave_one_out`.
    n_starts : int, optional
        The mixture's predictions are the mean over fits from this many starts. The clusters that
        are shown are the first fit's. If None, 3 for "em" and 1 for the slides' methods.
    epsilon : float, optional
        Stop once an update moves the mean user's p, and the mean cluster's w, by less. If None,
        0.02 for "em", and 0.001 for the slides' methods, which move more slowly.
    max_iter : int, default 200
        Stop after this many updates in any case.
    alpha : float, default 1.5
        For "em", how many of the population's selections are added to each user's.
    beta : float, default 0.1
        For "em", how many selections are added to each item in each cluster.
    leave_one_out : bool, default True
        For "em", assign each selection to a cluster by the user's other selections, which predicts
        better. False gives the textbook EM.
    backend : {"fast", "reference"}, default "fast"
        Cython or plain Python. They give the same results.
    random_state : int or numpy.random.Generator, optional
        Seeds the start.
    progress : bool, optional
        Whether to show a bar. If None, one is shown on a terminal when the fit takes a while.

    Examples
    --------
    >>> clicks = [("ann", "tea"), ("ann", "scone"), ("bob", "tea"), ("bob", "scone"),
    ...           ("cy", "beer"), ("cy", "crisps"), ("di", "beer"), ("di", "crisps"), ("ed", "tea")]
    >>> model = IterativeMixture(n_clusters=2, random_state=0).fit(clicks)
    >>> model.recommend("ed", n=1).item.tolist()
    ['scone']
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        method: int | str = "em",
        theta: float | None = None,
        *,
        regression_weight: float | None = None,
        n_starts: int | None = None,
        epsilon: float | None = None,
        max_iter: int = 200,
        alpha: float = 1.5,
        beta: float = 0.1,
        leave_one_out: bool = True,
        backend: str = "fast",
        random_state: int | np.random.Generator | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.theta = theta
        self.regression_weight = regression_weight
        self.n_starts = n_starts
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.alpha = alpha
        self.beta = beta
        self.leave_one_out = leave_one_out
        self.backend = backend
        self.random_state = random_state
        self.progress = progress

    def _setting(self, name: str) -> Any:
        usual = FOR_EM if self.method == "em" else FOR_THE_SLIDES
        return usual[name] if getattr(self, name) is None else getattr(self, name)

    def _iteration(self) -> Iteration:
        check_choice("method", self.method, ("em", 1, 2, 3, 4))
        check_choice("leave_one_out", self.leave_one_out, (True, False))
        return Iteration(
            load_backend(self.backend).iterative_mixture,
            self.method,
            check_number("theta", self._setting("theta"), 0, 1),
            check_number("epsilon", self._setting("epsilon"), 0, 2),
            check_count("max_iter", self.max_iter),
            check_number("alpha", self.alpha, 1e-6, 1e6),
            check_number("beta", self.beta, 1e-6, 1e6),
            bool(self.leave_one_out),
        )

    @property
    def _is_particular(self) -> bool:
        """Whether the parameters ask for one mixture, and not just for the best lists."""
        is_set = self.n_clusters is not None or self.theta is not None
        return is_set or self.method != "em" or not self.leave_one_out

    def _fit(self, ratings: Ratings) -> Clusters:
        weight, rng = self.regression_weight, make_rng(self.random_state)
        if weight is not None:
            weight = check_number("regression_weight", weight, 0, 1)
        elif self._is_particular:
            weight = 0.0
        with progress_bar(self.progress, None, "step") as bar:
            clusters = self._mix(ratings, rng, bar.update)
            if weight is None:
                weight = self._best_weight(ratings, rng, bar.update)
        return clusters._replace(regression_weight=weight)

    def _mix(self, ratings: Ratings, rng: np.random.Generator, on_step: Callable) -> Clusters:
        iteration = self._iteration()
        n_starts = check_count("n_starts", self._setting("n_starts"))
        C = self.n_clusters
        if C is not None:
            C = check_count("n_clusters", C, most=MAX_CLUSTERS)
        n_cells = (ratings.n_users + 2 * ratings.n_items) * (C or MOST_BY_DEFAULT)
        check_memory(8 * (n_starts + 3) * n_cells, "This fit", "Lower n_clusters or n_starts.")

        S, users, items = count_cells(ratings.users, ratings.items)
        starts = pearson_starts(S, C, n_starts, rng)
        S = iteration.backend.prepare(S)
        p = np.empty((n_starts, ratings.n_users + 1, starts.shape[2]))
        w = np.empty((n_starts, ratings.n_items, starts.shape[2]))
        changes = []
        for i, w_0 in enumerate(starts):
            model, history = iteration.run(S, w_0, on_step)
            p[i], w[i] = mean_preference(model.p), model.w.min(axis=0)  # for ids not in S
            p[i, users], w[i, items] = model
            changes.append(history)
        w /= w.sum(axis=1, keepdims=True)
        return Clusters.of(p, w, changes[0], ratings.users, ratings.items)

    def _best_weight(self, ratings: Ratings, rng: np.random.Generator, on_step: Callable) -> float:
        trial = hide_some(all_picks(ratings))
        if not len(trial.users):
            return 0.0
        shown = ratings.take(trial.shown[ratings.users, ratings.items] > 0)
        by_mixture = self._mix(shown, rng, on_step).chances(trial.users, trial.items)
        by_mixture, (_, by_regression) = normalize(by_mixture, axis=1), regression.best_on(trial)
        return max(WEIGHTS, key=lambda w: trial.quality(_blend(by_mixture, by_regression, w)))

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Clusters:
        return fold_in(self._fitted, self.ratings_, ratings, users, self._iteration())

    def _scores(self, users: Array) -> Array:
        by_mixture, weight = super()._scores(users), self.regression_weight_
        if not weight or self._picks is None:
            return by_mixture
        return _blend(by_mixture, self._picks.chances(users), weight)

    def _pair_chances(self, users: Array, items: Array) -> Array:
        if not self.regression_weight_:
            return super()._pair_chances(users, items)
        # The regression's chances are normalized over all items, so each user needs her whole row.
        distinct, rows = np.unique(users, return_inverse=True)
        chances, step = np.empty(len(users)), max(1, BLOCK // self.ratings_.n_items)
        for block, at in pd.Series(rows).groupby(rows // step).indices.items():
            scores = self._scores(distinct[block * step :][:step])
            chances[at] = scores[rows[at] % step, items[at]]
        return chances

    @property
    def regression_weight_(self) -> float:
        """The regression's share in the predictions. At 0 they are the mixture's alone."""
        return float(self._fitted.regression_weight)

    def _profiles(self, side: str) -> Array:
        p, w = self._fitted.p, self._fitted.w
        if side == "item":  # by who selects an item, not by how many do
            return np.sqrt(np.hstack([*normalize(w * p[:, -1:], axis=2)]) / len(p))
        # These rows are as far apart as the users' predictions over all the items.
        return np.hstack(p) @ np.transpose(np.linalg.qr(np.hstack(w), mode="r")) / len(p)

    @property
    def user_groups_(self) -> pd.DataFrame:
        """p(u, c): each user's preference for each cluster. Rows sum to 1."""
        return _labelled(self._fitted.p[0, :-1], self.ratings_.user_ids, "user")

    @property
    def item_groups_(self) -> pd.DataFrame:
        """P(c | a): the share of an item's selections that each cluster gives. Rows sum to 1."""
        shares = normalize(self._fitted.w[0] * self._fitted.p[0, -1], OVER_CLUSTERS)
        return _labelled(shares, self.ratings_.item_ids, "item")

    @property
    def item_weights_(self) -> pd.DataFrame:
        """w(a, c): each item's weight in each cluster. Columns sum to 1."""
        return _labelled(self._fitted.w[0], self.ratings_.item_ids, "item")

    @property
    def convergence_(self) -> pd.Series:
        """The size of each update. The fit converged if the last is below `epsilon`."""
        steps = pd.RangeIndex(1, len(self._fitted.changes) + 1, name="step")
        return pd.Series(self._fitted.changes, steps, name="change", copy=True)


def _blend(by_mixture: Array, by_regression: Array, weight: float) -> Array:
    return (1 - weight) * by_mixture + weight * by_regression


def _labelled(table: Array, ids: pd.Index, side: str) -> pd.DataFrame:
    clusters = pd.RangeIndex(table.shape[1], name="cluster")
    return pd.DataFrame(table, ids.rename(side), clusters, copy=True)
