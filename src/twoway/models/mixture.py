"""Recommending from selections alone: the slides' mixture, and the popularity baseline."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from twoway.checks import (
    check_choice,
    check_count,
    check_memory,
    check_number,
    load_backend,
    seed_sequence,
)
from twoway.ids import split_pairs
from twoway.mixture.iteration import Iteration, mean_preference
from twoway.mixture.selections import as_selections, count_cells
from twoway.mixture.start import MOST_BY_DEFAULT, pearson_start
from twoway.models.base import Recommender, rows_of
from twoway.ratings import Ratings
from twoway.reference.iterative_mixture import OVER_CLUSTERS, OVER_ITEMS, normalize
from twoway.reference.notation import Array

MAX_CLUSTERS = 1000


class Clusters(NamedTuple):
    """A fitted mixture."""

    p: Array  # [user, c], with a last row for the population
    w: Array  # [item, c]
    changes: Array  # the size of each update


class SelectionModel(Recommender):
    """A model in which a user's next selection is item a with probability Σ_c p(u, c) w(a, c)."""

    Fitted = Clusters

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to selections: a `Ratings`, two columns of ids, or a sparse matrix of counts.

        A pair that occurs twice counts twice. A fit that fails leaves the estimator as it was.
        """
        return super().fit(as_selections(X, y))

    def fold_in(self, X: Any, y: Any = None) -> Self:
        """A copy that also knows these selections, without a refit. This model is unchanged.

        The users and items may be new, known or both. Selections add to the earlier ones.
        """
        return super().fold_in(as_selections(X, y))

    def predict_selection(self, X: Any) -> Array:
        """For each (user, item) in X, the chance that the user's next selection is that item.

        It is 0 for an unknown item, which the model cannot recommend.
        """
        users, items = self._codes(*split_pairs(X))
        return np.einsum("nc,nc->n", self._fitted.p[users], self._fitted.w[items]) * (items >= 0)

    def _scores(self, users: Array) -> Array:
        return self._fitted.p[users] @ self._fitted.w.T


class Popularity(SelectionModel):
    """Recommends the most selected items to everyone: the mixture with one cluster.

    >>> clicks = [("ann", "x"), ("bob", "x"), ("bob", "y"), ("cy", "x")]
    >>> Popularity().fit(clicks).recommend("ann")
      item  probability
    0    y         0.25
    """

    def _fit(self, ratings: Ratings) -> Clusters:
        shares = np.bincount(ratings.items, minlength=ratings.n_items) / len(ratings)
        return Clusters(np.ones((ratings.n_users + 1, 1)), shares[:, None], np.empty(0))

    def _profiles(self, side: str) -> Array:
        return self._fitted.p if side == "user" else self._fitted.w


class IterativeMixture(SelectionModel):
    """Windhager, Tansini, Biro and Dubhashi's (2006) mixture, for clicks or purchases.

    User u picks a cluster c with probability p(u, c), then an item a with probability w(a, c).
    A user with no selections has the population's preferences, and an item that nobody selected
    has each cluster's least weight.

    Parameters
    ----------
    n_clusters : The number of clusters, C. None takes as many as stand out from noise in the
        items' correlations, from 2 to 20.
    method : "em" fits by smoothed maximum likelihood. 1 to 4 are the slides' methods, which lose
        the differences between users when the clusters overlap.
    theta : The share of each update that is taken; 0 keeps the start. None is 1 for "em" and 0.4
        for the slides' methods.
    epsilon : Stop once an update moves the mean user's p, and the mean cluster's w, by less.
        None is 0.01 for "em", and 0.001 for the slides' methods, which move more slowly.
    max_iter : Stop after this many updates in any case.
    alpha : For "em", how many of the population's selections are added to each user's.
    beta : For "em", how many selections are added to each item in each cluster.
    leave_one_out : For "em", assign each selection to a cluster by the user's other selections,
        which predicts better. False gives the textbook EM.
    backend : "fast", or "reference" for plain Python. They give the same results.
    random_state : Seeds the start.
    progress : Whether to show a bar. None shows one on a terminal, if the fit takes a while.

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
        epsilon: float | None = None,
        max_iter: int = 100,
        alpha: float = 1.5,
        beta: float = 0.1,
        leave_one_out: bool = True,
        backend: str = "fast",
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.theta = theta
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.alpha = alpha
        self.beta = beta
        self.leave_one_out = leave_one_out
        self.backend = backend
        self.random_state = random_state
        self.progress = progress

    def _iteration(self) -> Iteration:
        check_choice("method", self.method, ("em", 1, 2, 3, 4))
        check_choice("leave_one_out", self.leave_one_out, (True, False))
        theta, epsilon = (1, 0.01) if self.method == "em" else (0.4, 0.001)
        return Iteration(
            load_backend(self.backend).iterative_mixture,
            self.method,
            check_number("theta", theta if self.theta is None else self.theta, 0, 1),
            check_number("epsilon", epsilon if self.epsilon is None else self.epsilon, 0, 2),
            check_count("max_iter", self.max_iter),
            check_number("alpha", self.alpha, 1e-6, 1e6),
            check_number("beta", self.beta, 1e-6, 1e6),
            bool(self.leave_one_out),
        )

    def _fit(self, ratings: Ratings) -> Clusters:
        iteration = self._iteration()
        C = self.n_clusters
        if C is not None:
            C = check_count("n_clusters", C, most=MAX_CLUSTERS)
        n_cells = (ratings.n_users + 2 * ratings.n_items) * (C or MOST_BY_DEFAULT)
        check_memory(32 * n_cells, "This fit", "Lower n_clusters.")
        rng = np.random.default_rng(seed_sequence(self.random_state))
        S, users, items = count_cells(ratings.users, ratings.items)
        model, changes = iteration.run(S, pearson_start(S, C, rng), self.progress)
        p = np.tile(mean_preference(model.p), (ratings.n_users + 1, 1))
        w = np.tile(model.w.min(axis=0), (ratings.n_items, 1))
        p[users], w[items] = model
        return Clusters(p, normalize(w, OVER_ITEMS), changes)

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Clusters:
        """Refit these users to the old weights, then add their new selections to the weights."""
        if not len(users):
            return self._fitted
        old, (p, w, changes) = self.ratings_, self._fitted
        sizes = np.bincount(old.users, minlength=len(p)) @ p  # selections from each cluster
        p = np.vstack([p, np.tile(p[-1], (ratings.n_users - old.n_users, 1))])
        w = np.pad(w, ((0, ratings.n_items - old.n_items), (0, 0)))
        counts = w * sizes
        # An item that nobody had selected says nothing of its user's cluster.
        w[np.bincount(old.items, minlength=len(w)) == 0] = 1 / len(ratings)

        (_, now), (_, before) = rows_of(ratings.users, users), rows_of(old.users, users)
        S, users, theirs = count_cells(ratings.users[now], ratings.items[now])
        p[users] = self._iteration().preferences(S, w[theirs], p[-1])
        for log, rows, sign in (ratings, now, 1), (old, before, -1):
            u, a = log.users[rows], log.items[rows]
            np.add.at(counts, a, sign * normalize(p[u] * w[a], OVER_CLUSTERS))
        smoothing = self.beta if self.method == "em" else 0
        counts[old.n_items :] += smoothing
        return Clusters(p, normalize(counts.clip(0), OVER_ITEMS), changes)

    def _profiles(self, side: str) -> Array:
        p, w, _ = self._fitted
        if side == "item":  # by who selects an item, not by how many do
            return np.sqrt(normalize(w * p[-1], OVER_CLUSTERS))
        return p @ np.linalg.qr(w, mode="r").T  # the distances between the rows of p wᵀ

    @property
    def user_groups_(self) -> pd.DataFrame:
        """p(u, c): each user's preference for each cluster. Rows sum to 1."""
        return _labelled(self._fitted.p[:-1], self.ratings_.user_ids, "user")

    @property
    def item_groups_(self) -> pd.DataFrame:
        """P(c | a): the share of an item's selections that each cluster gives. Rows sum to 1."""
        return _labelled(self._profiles("item") ** 2, self.ratings_.item_ids, "item")

    @property
    def item_weights_(self) -> pd.DataFrame:
        """w(a, c): each item's weight in each cluster. Columns sum to 1."""
        return _labelled(self._fitted.w, self.ratings_.item_ids, "item")

    @property
    def convergence_(self) -> pd.Series:
        """The size of each update. The fit converged if the last is below `epsilon`."""
        steps = pd.RangeIndex(1, len(self._fitted.changes) + 1, name="step")
        return pd.Series(self._fitted.changes, steps, name="change", copy=True)


def _labelled(table: Array, ids: pd.Index, side: str) -> pd.DataFrame:
    clusters = pd.RangeIndex(table.shape[1], name="cluster")
    return pd.DataFrame(table, ids.rename(side), clusters, copy=True)
