"""Choosing among ways to rank, by how well each finds picks that it was not shown."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoway.arrays import best_in_each_row, places_in_runs
from twoway.reference.notation import Array

HIDDEN_SHARE = 0.15  # of a probe user's picks
MAX_PROBES = 2000
MAX_ITEMS = 2000  # only the most picked are ranked, so the cost does not grow with the catalogue
LIST_LENGTH = 30  # longer than a usual list, which makes the comparison less noisy


class Trial(NamedTuple):
    """A matrix of picks, users by items, with some picks of some users hidden."""

    shown: csr_array
    users: Array  # the probes: users who have both hidden and shown picks
    items: Array  # the items to rank
    is_shown: Array  # [probe, ranked item]
    is_hidden: Array  # [probe, ranked item]

    def quality(self, scores: Array) -> float:
        """The summed NDCG of the probes' lists, for scores [probe, ranked item]."""
        row, item = best_in_each_row(np.where(self.is_shown, -np.inf, scores), LIST_LENGTH)
        return ndcg(row, self.is_hidden[row, item], self.is_hidden.sum(axis=1), LIST_LENGTH).sum()


def hide_some(picks: csr_array) -> Trial:
    """A trial that is always the same for the same picks."""
    sizes, rng = np.diff(picks.indptr), np.random.default_rng(0)
    eligible = np.flatnonzero(sizes > 1)
    probes = np.sort(rng.permutation(eligible)[:MAX_PROBES])
    theirs = np.flatnonzero(np.repeat(np.isin(np.arange(len(sizes)), probes), sizes))
    shown = picks.copy()
    shown.data[theirs[rng.random(len(theirs)) < HIDDEN_SHARE]] = 0
    shown.eliminate_zeros()
    counts = picks.sum(axis=0)
    items = np.argsort(-counts, kind="stable")[: min(MAX_ITEMS, np.count_nonzero(counts))]
    is_picked, is_shown = (matrix[probes][:, items].toarray() > 0 for matrix in (picks, shown))
    is_hidden = is_picked & ~is_shown
    has_both = is_hidden.any(axis=1) & is_shown.any(axis=1)
    return Trial(shown, probes[has_both], items, is_shown[has_both], is_hidden[has_both])


def ndcg(lists: Array, is_hit: Array, n_relevant: Array, length: int) -> Array:
    """Each list's gain over a perfect list's, where a hit at rank k gains 1 / log2(k + 1).

    `lists` gives the list of each entry. They come one after another, each with its best first.
    """
    ranks = places_in_runs(lists)
    gains = np.bincount(lists, is_hit / np.log2(ranks + 2), len(n_relevant))
    best_hits = np.minimum(n_relevant, length)
    return gains / np.cumsum(1 / np.log2(np.arange(best_hits.max(initial=0)) + 2))[best_hits - 1]
