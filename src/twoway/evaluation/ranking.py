"""Judging lists of recommendations: against a known mixture, or against held-out likes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from twoway.arrays import best_in_each_row, pair_keys, pick_from_each
from twoway.checks import check_count, check_number, load_backend, make_rng
from twoway.evaluation.splits import check_unseen
from twoway.mixture.iteration import Iteration, mean_preference
from twoway.mixture.selections import as_selections, count_cells
from twoway.mixture.validation import ndcg
from twoway.models.base import BLOCK, Recommender
from twoway.ratings import Ratings
from twoway.ratings.ratings import Table
from twoway.reference.iterative_mixture import Mixture
from twoway.reference.notation import Array


def top_overlap(
    model: Recommender | Mixture,
    truth: Mixture,
    sizes: Sequence[int] = (10, 20, 30),
    users: Sequence[int] | None = None,
) -> pd.Series:
    """F10, F20 and F30: how many of a user's top N items are in her true top N, on average.

    The slides do not define these; this reading, with selected items included, gives their
    figures.

    Parameters
    ----------
    model : estimator or Mixture
        A model that was fitted to a generated log.
    truth : Mixture
        The mixture that generated the log.
    sizes : sequence of int, default (10, 20, 30)
        The lengths N of the lists.
    users : sequence of int, optional
        Limits the mean to some users of a large log.

    Returns
    -------
    Series
        The mean overlap for each size.

    Examples
    --------
    >>> from twoway.datasets import disjoint
    >>> truth = disjoint(random_state=0).truth
    >>> top_overlap(truth, truth).to_dict()
    {'F10': 10.0, 'F20': 20.0, 'F30': 30.0}
    """
    longest = min(max(check_count("sizes", n) for n in sizes), len(truth.w))
    codes = np.arange(len(truth.p)) if users is None else np.asarray(users)
    shared, step = np.zeros(len(sizes)), max(1, BLOCK // len(truth.w))
    for first in range(0, len(codes), step):
        block = codes[first : first + step]
        true = truth.p[block] @ truth.w.T
        best = -np.sort(np.partition(-true, longest - 1)[:, :longest])
        listed = np.take_along_axis(true, _top(model, block, longest), axis=1)
        for i, n in enumerate(sizes):
            shared[i] += np.sum((listed[:, :n] >= best[:, :n][:, -1:]) & (listed[:, :n] > 0))
    return pd.Series(shared / len(codes), [f"F{n}" for n in sizes])


def _top(model: Recommender | Mixture, users: Array, n: int) -> Array:
    if isinstance(model, Mixture):
        _, items = best_in_each_row(model.p[users] @ model.w.T, n)
    else:
        items = model.recommend(users, n, exclude_seen=False)["item"].to_numpy()
    return items.reshape(len(users), -1)


def semi_omniscient(selections: Ratings, truth: Mixture, backend: str = "fast") -> Mixture:
    """Kleinberg and Sandler's benchmark: it is told the true weights, but not the preferences.

    The slides only name it. Here it estimates each user's preferences from her selections by EM,
    so it shows how much of a method's error is due to having few selections of each user.

    Parameters
    ----------
    selections : Ratings
        A generated log.
    truth : Mixture
        The mixture that generated it.
    backend : {"fast", "reference"}, default "fast"
        Cython or plain Python.

    Returns
    -------
    Mixture
        The estimated preferences with the true weights, for `top_overlap`.

    Examples
    --------
    >>> from twoway.datasets import disjoint
    >>> log, truth = disjoint(random_state=0)
    >>> bool(top_overlap(semi_omniscient(log, truth), truth).F10 > 9.9)
    True
    """
    S, users, items = count_cells(selections.users, selections.items)
    em = Iteration(load_backend(backend).iterative_mixture, "em", 1, 0.01, 100, 0.5, 0, True)
    p = np.full(truth.p.shape, 1 / truth.p.shape[1])
    p[users] = em.preferences(S, truth.w[items], mean_preference(p))
    return Mixture(p, truth.w)


@dataclass(frozen=True, eq=False)
class SelectionSplit:
    """Selections to fit and selections to find, as `selection_split` gives them.

    Parameters
    ----------
    train, test : Ratings
        Both have all the ids of the whole log.

    Examples
    --------
    >>> selection_split([("ann", "x"), ("ann", "y")]).test
    1 selection of 2 items by 1 user
    """

    train: Ratings
    test: Ratings

    def evaluate(self, model: Recommender, n: int = 10) -> pd.Series:
        """Score a model's lists by how well they find the held-out selections.

        Parameters
        ----------
        model : estimator
            Fitted to `train`.
        n : int, default 10
            The length of each list.

        Returns
        -------
        Series
            `recall` and `ndcg`, as for `evaluate_ranking`.

        Examples
        --------
        >>> import twoway
        >>> split = selection_split(twoway.datasets.disjoint(random_state=0).selections)
        >>> split.evaluate(twoway.Popularity().fit(split.train)).index.tolist()
        ['recall', 'ndcg']
        """
        check_unseen(model.ratings_, self.train, self.test)
        return _list_scores(model, self.test, n)


def evaluate_ranking(
    model: Recommender,
    test: Ratings,
    n: int = 10,
    *,
    threshold: float | None = None,
    by: Literal["score", "rating"] = "score",
) -> pd.Series:
    """Score a model's lists by how well they find the held-out items that each user liked.

    Parameters
    ----------
    model : estimator
        Any fitted model, of ratings or of selections. One that has seen the test rows is refused.
    test : Ratings
        The held-out ratings or selections, such as a split's `test`.
    n : int, default 10
        The length of each list.
    threshold : float, optional
        The least rating that counts as a like. If None, a like is any rating above the middle of
        the scale, such as 4 or 5 of five stars, and every selection is one.
    by : {"score", "rating"}, default "score"
        As for `recommend`.

    Returns
    -------
    Series
        Means over the users who have a held-out like. `recall` is the share of a user's likes that
        are listed. `ndcg` gives a like at rank k the gain 1 / log2(k + 1), over the gain of a
        perfect list. Both are NaN if nobody has one.

    Examples
    --------
    >>> import twoway
    >>> train = [("ann", "x", 5), ("ann", "y", 1), ("ann", "z", 3), ("bob", "z", 3)]
    >>> test = twoway.Ratings.from_frame([("bob", "x", 5), ("bob", "y", 1)])
    >>> evaluate_ranking(twoway.ItemFrequency().fit(train), test, n=1).to_dict()
    {'recall': 1.0, 'ndcg': 1.0}
    """
    check_unseen(model.ratings_, test.take([]), test)
    return _list_scores(model, test.take(_is_like(model.ratings_, test, threshold)), n, by)


def _is_like(seen: Ratings, test: Ratings, threshold: float | None) -> Array:
    if threshold is not None:
        if test.is_selections or test.classes.dtype.kind not in "iuf":
            raise ValueError("threshold= needs ratings that are numbers.")
        low, high = test.classes.min(), test.classes.max()
        return (test.classes >= check_number("threshold", threshold, low, high))[test.values]
    if test.is_selections:
        return np.ones(len(test), bool)
    # The model's scale is the whole one, where a test set read by itself may lack some values.
    worth, values = (
        (test.worth, test.values) if seen.is_selections else (seen.worth, seen.encode(test))
    )
    if worth is None:
        raise ValueError("It is unclear which ratings are likes. Say so with positive= or order=.")
    return (worth > (worth.min() + worth.max()) / 2)[values]


def _list_scores(model: Recommender, liked: Ratings, n: int, by: Any = "score") -> pd.Series:
    held_out = np.unique(pair_keys(liked.users, liked.items))
    users, n_held_out = np.unique(held_out >> 32, return_counts=True)
    lists = model.recommend(liked.user_ids[users], n, by=by)
    owners = liked.locate("user", lists["user"])
    is_hit = np.isin(pair_keys(owners, liked.locate("item", lists["item"])), held_out)
    rows = np.searchsorted(users, owners)
    recall = np.bincount(rows, is_hit, len(users)) / n_held_out
    return pd.DataFrame({"recall": recall, "ndcg": ndcg(rows, is_hit, n_held_out, n)}).mean()


def selection_split(
    selections: Ratings | Table,
    held_out: int = 1,
    random_state: int | np.random.Generator | None = None,
) -> SelectionSplit:
    """Hide some random items, with their repeats, of each user who has more than that.

    Parameters
    ----------
    selections : Ratings, table or sparse matrix
        Anything that `IterativeMixture.fit` takes.
    held_out : int, default 1
        How many items to hide for each user.
    random_state : int or numpy.random.Generator, optional
        Seeds the choice.

    Returns
    -------
    SelectionSplit
        The selections to fit, and those to find.

    Examples
    --------
    >>> split = selection_split([("ann", "x"), ("ann", "y"), ("bob", "x")], random_state=0)
    >>> len(split.train), split.test.pairs.user.tolist()
    (2, ['ann'])
    """
    log = as_selections(selections)
    check_count("held_out", held_out)
    rng = make_rng(random_state)
    keys, pair = np.unique(pair_keys(log.users, log.items), return_inverse=True)
    owners = keys >> 32
    is_hidden = pick_from_each(owners, held_out, rng) & (np.bincount(owners)[owners] > held_out)
    if not is_hidden.any():
        raise ValueError(f"No user has selected more than held_out={held_out} different items.")
    return SelectionSplit(log.take(~is_hidden[pair]), log.take(is_hidden[pair]))
