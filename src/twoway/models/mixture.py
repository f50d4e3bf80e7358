"""Recommending from selections alone: the slides' mixture, and the popularity baseline."""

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
from twoway.mixture.fold_in import fold_in
from twoway.mixture.iteration import Clusters, Iteration, mean_preference
from twoway.mixture.selections import as_selections, count_cells
from twoway.mixture.start import MOST_BY_DEFAULT, pearson_starts
from twoway.models.base import Recommender
from twoway.progress import progress_bar
from twoway.ratings import Ratings
from twoway.ratings.ids import split_pairs
from twoway.reference.iterative_mixture import OVER_CLUSTERS, Mixture, normalize
from twoway.reference.notation import Array
from twoway.storage.mixture import CLUSTERS

MAX_CLUSTERS = 1000
FOR_EM = {"theta": 1, "epsilon": 0.02, "n_starts": 3}
FOR_THE_SLIDES = {"theta": 0.4, "epsilon": 0.001, "n_starts": 1}


class SelectionModel(Recommender):
    """A model in which a user's next selection is item a with probability Σ_c p(u, c) w(a, c)."""

    _layouts: ClassVar = {"fitted": CLUSTERS}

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
        p, w, _ = self._fitted
        return np.einsum("inc,inc->n", p[:, users], w[:, items]) / len(p) * (items >= 0)

    def _scores(self, users: Array) -> Array:
        p, w, _ = self._fitted
        scores = p[0, users] / len(p) @ w[0].T
        for i in range(1, len(p)):
            scores += p[i, users] / len(p) @ w[i].T
        return scores


class Popularity(SelectionModel):
    """Recommends the most selected items to everyone: the mixture with one cluster.

    >>> clicks = [("ann", "x"), ("bob", "x"), ("bob", "y"), ("cy", "x")]
    >>> Popularity().fit(clicks).recommend("ann")
      item  probability
    0    y         0.25
    """

    def _fit(self, ratings: Ratings) -> Clusters:
        shares = np.bincount(ratings.items, minlength=ratings.n_items) / len(ratings)
        return Clusters(np.ones((1, ratings.n_users + 1, 1)), shares[None, :, None], np.empty(0))

    def _profiles(self, side: str) -> Array:
        return self._fitted.p[0] if side == "user" else self._fitted.w[0]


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
    n_starts : Predictions are the mean over fits from this many starts. The clusters that are
        shown are the first fit's. None is 3 for "em" and 1 for the slides' methods.
    epsilon : Stop once an update moves the mean user's p, and the mean cluster's w, by less.
        None is 0.02 for "em", and 0.001 for the slides' methods, which move more slowly.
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
        n_starts: int | None = None,
        epsilon: float | None = None,
        max_iter: int = 200,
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

    def _fit(self, ratings: Ratings) -> Clusters:
        iteration = self._iteration()
        n_starts = check_count("n_starts", self._setting("n_starts"))
        C = self.n_clusters
        if C is not None:
            C = check_count("n_clusters", C, most=MAX_CLUSTERS)
        n_cells = (ratings.n_users + 2 * ratings.n_items) * (C or MOST_BY_DEFAULT)
        check_memory(8 * (n_starts + 3) * n_cells, "This fit", "Lower n_clusters or n_starts.")
        rng = make_rng(self.random_state)

        S, users, items = count_cells(ratings.users, ratings.items)
        starts = pearson_starts(S, C, n_starts, rng)
        S = iteration.backend.prepare(S)
        p = np.empty((n_starts, ratings.n_users + 1, starts.shape[2]))
        w = np.empty((n_starts, ratings.n_items, starts.shape[2]))
        changes = []
        with progress_bar(self.progress, None, "step") as bar:
            for i, w_0 in enumerate(starts):
                model, history = iteration.run(S, w_0, bar.update)
                p[i], w[i] = mean_preference(model.p), model.w.min(axis=0)  # for ids not in S
                p[i, users], w[i, items] = model
                changes.append(history)
        return Clusters(p, w / w.sum(axis=1, keepdims=True), changes[0])

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Clusters:
        if not len(users):
            return self._fitted
        p, w, changes = self._fitted
        models = [
            fold_in(model, self.ratings_, ratings, np.unique(users), self._iteration())
            for model in map(Mixture, p, w)
        ]
        return Clusters(np.stack([m.p for m in models]), np.stack([m.w for m in models]), changes)

    def _profiles(self, side: str) -> Array:
        p, w, _ = self._fitted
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


def _labelled(table: Array, ids: pd.Index, side: str) -> pd.DataFrame:
    clusters = pd.RangeIndex(table.shape[1], name="cluster")
    return pd.DataFrame(table, ids.rename(side), clusters, copy=True)
