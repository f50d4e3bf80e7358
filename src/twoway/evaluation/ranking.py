"""Judging lists of recommendations: against a known mixture, or against held-out selections."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from twoway.arrays import best_in_each_row, pair_keys, pick_from_each, places_in_runs
from twoway.checks import check_count, load_backend, make_rng
from twoway.evaluation.splits import check_unseen
from twoway.mixture.iteration import Iteration, mean_preference
from twoway.mixture.selections import as_selections, count_cells
from twoway.models.base import BLOCK, Recommender
from twoway.ratings import Ratings
from twoway.ratings.ids import locate
from twoway.reference.iterative_mixture import Mixture
from twoway.reference.notation import Array


def top_overlap(
    model: Recommender | Mixture,
    truth: Mixture,
    sizes: Sequence[int] = (10, 20, 30),
    users: Any = None,
) -> pd.Series:
    """F10, F20 and F30: how many of a user's top N items are in her true top N, on average.

    The slides do not define these; this reading, with selected items included, gives their
    figures. `users` limits the mean to some users of a large log.

    >>> from twoway.datasets import disjoint
    >>> truth = disjoint(random_state=0).truth
    >>> top_overlap(truth, truth).to_dict()
    {'F10': 10.0, 'F20': 20.0, 'F30': 30.0}
    """
    longest = min(max(check_count("sizes", n) for n in sizes), len(truth.w))
    users = np.arange(len(truth.p)) if users is None else np.asarray(users)
    shared, step = np.zeros(len(sizes)), max(1, BLOCK // len(truth.w))
    for first in range(0, len(users), step):
        block = users[first : first + step]
        true = truth.p[block] @ truth.w.T
        best = -np.sort(np.partition(-true, longest - 1)[:, :longest])
        listed = np.take_along_axis(true, _top(model, block, longest), axis=1)
        for i, n in enumerate(sizes):
            shared[i] += np.sum((listed[:, :n] >= best[:, :n][:, -1:]) & (listed[:, :n] > 0))
    return pd.Series(shared / len(users), [f"F{n}" for n in sizes])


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
    """
    S, users, items = count_cells(selections.users, selections.items)
    em = Iteration(load_backend(backend).iterative_mixture, "em", 1, 0.01, 100, 0.5, 0, True)
    p = np.full(truth.p.shape, 1 / truth.p.shape[1])
    p[users] = em.preferences(S, truth.w[items], mean_preference(p))
    return Mixture(p, truth.w)


@dataclass(frozen=True, eq=False)
class SelectionSplit:
    """Selections to fit and selections to find. Both have all the ids of the whole log."""

    train: Ratings
    test: Ratings

    def evaluate(self, model: Recommender, n: int = 10) -> pd.Series:
        """Score each user's `n` recommendations, by a model that was fitted to `train`.

        `recall` is the share of a user's held-out items that are listed. `ndcg` gives an item at
        rank k the gain 1 / log2(k + 1), over the gain of a perfect list. Both are means over users.
        """
        test = self.test
        check_unseen(model.ratings_, self.train, test)
        held_out = np.unique(pair_keys(test.users, test.items))
        users, n_held_out = np.unique(held_out >> 32, return_counts=True)
        lists = model.recommend(test.user_ids[users], n)
        owners = locate(test.user_ids, lists["user"])
        is_hit = np.isin(pair_keys(owners, locate(test.item_ids, lists["item"])), held_out)
        row, rank = np.searchsorted(users, owners[is_hit]), places_in_runs(owners)[is_hit]
        gains = 1 / np.log2(np.arange(min(n, model.ratings_.n_items + test.n_items)) + 2)
        perfect = gains.cumsum()[np.minimum(n_held_out, len(gains)) - 1]
        totals = {"recall": np.sum(1 / n_held_out[row]), "ndcg": np.sum(gains[rank] / perfect[row])}
        return pd.Series(totals) / len(users)


def selection_split(selections: Any, held_out: int = 1, random_state: Any = None) -> SelectionSplit:
    """Hide `held_out` random items, with their repeats, of each user who has more than that.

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
