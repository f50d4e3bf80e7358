"""All that a fitted factor model knows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoway.factors.features import Feature
from twoway.reference.moments import Groups
from twoway.reference.notation import Array

MOST_RECENT = 1024  # ids that are kept apart, so that a fold-in need not copy all the others


class Mixtures(NamedTuple):
    """Some ids' posteriors, each a few Gaussians. Ids of which nothing is known share theirs."""

    firsts: Array  # [id]: its first component
    sizes: Array  # [id]: its number of components
    counts: Array  # [id]: the number of ratings behind it
    pending: Array  # [id]: ratings that have come since, and are still too few to matter
    weights: Array  # [component]
    moments: Array  # [component, packed E[U U']]

    @classmethod
    def in_order(cls, components: tuple[Array, Array, Array], counts: Array) -> "Mixtures":
        sizes, weights, moments = components
        return cls(sizes.cumsum() - sizes, sizes, counts, np.zeros_like(counts), weights, moments)

    @classmethod
    def joined(cls, parts: Sequence["Mixtures"]) -> "Mixtures":
        whole = cls(*map(np.concatenate, zip(*parts, strict=True)))
        shifts = np.cumsum([0, *(len(part.weights) for part in parts[:-1])])
        return whole._replace(firsts=whole.firsts + shifts.repeat([len(p.sizes) for p in parts]))

    def pick(self, ids: Array) -> "Mixtures":
        """These ids, which go on sharing the arrays of components."""
        return self._make([*(column[ids] for column in self[:4]), self.weights, self.moments])

    def take(self, ids: Array) -> "Mixtures":
        """These ids with only their own components, in order."""
        firsts, sizes, counts, pending, weights, moments = self.pick(ids)
        starts = sizes.cumsum() - sizes
        rows = np.arange(sizes.sum()) + (firsts - starts).repeat(sizes)
        return Mixtures(starts, sizes, counts, pending, weights[rows], moments[rows])

    def collapsed(self) -> Array:
        """Each id's moments over all its components, which must be in order."""
        starts = np.append(self.firsts, len(self.weights))
        shape = len(self.sizes), len(self.weights)
        return csr_array((self.weights, np.arange(shape[1]), starts), shape) @ self.moments


class Traits(NamedTuple):
    """How to work out the traits of an id of this side."""

    marks: Array  # [other id, axis]: her choice traits are the mean of these over what she rated
    mark_variances: Array  # [axis]
    variance: Array  # one number: that of the vectors, in log-odds
    features: tuple[Feature, ...]
    described: Array  # [id, 2, axis]: what its features predict, and the noise that gaps add


class Side(NamedTuple):
    """The users or the items. Arrays by id end with a row for an id of which nothing is known."""

    fitted: Mixtures
    recent_ids: Array  # sorted: those that have been folded in since, and override `fitted`
    recent: Mixtures
    groups: Groups
    traits: Traits
    metric: Array  # |(v - v') metric|² is the mean squared gap between two ids' log-odds

    @classmethod
    def new(cls, fitted: Mixtures, groups: Groups, traits: Traits, metric: Array) -> "Side":
        nobody = np.empty(0, np.intp)
        return cls(fitted, nobody, fitted.take(nobody), groups, traits, metric)

    @property
    def size(self) -> int:
        """The length of U = (1, offset, factors)."""
        return len(self.metric) + 1

    def take(self, ids: Array) -> Mixtures:
        """The posteriors of any ids. Those that are negative or were never seen are strangers."""
        rows = rows_for(ids, self.fitted.sizes)
        if not len(self.recent_ids):
            return self.fitted.take(rows)
        places = self.recent_ids.searchsorted(ids).clip(max=len(self.recent_ids) - 1)
        is_recent = self.recent_ids[places] == ids
        parts = self.fitted.take(rows[~is_recent]), self.recent.take(places[is_recent])
        return Mixtures.joined(parts).take(is_recent.argsort(kind="stable").argsort())

    def means(self, n_ids: int) -> Array:
        """The posterior mean of each id's vector."""
        fitted, recent = (
            part._replace(moments=part.moments[:, 1 : self.size])
            for part in (self.fitted, self.recent)
        )
        return self._replace(fitted=fitted, recent=recent).take(np.arange(n_ids)).collapsed()

    def counts(self, n_ids: int) -> Array:
        """Each id's number of ratings."""
        counts = (self.fitted.counts + self.fitted.pending)[
            rows_for(np.arange(n_ids), self.fitted.sizes)
        ]
        counts[self.recent_ids] = self.recent.counts + self.recent.pending
        return counts

    def updated(self, ids: Array, posteriors: Mixtures) -> "Side":
        """This side with new posteriors for some ids."""
        ids, rows = np.unique(np.r_[ids, self.recent_ids], return_index=True)
        recent = Mixtures.joined([posteriors, self.recent]).take(rows)
        if len(ids) <= MOST_RECENT:
            return self._replace(recent_ids=ids, recent=recent)
        n_old = len(self.fitted.sizes)
        rows = rows_for(np.arange(max(n_old, ids[-1] + 2)), self.fitted.sizes)
        rows[ids] = n_old + np.arange(len(ids))
        whole = Mixtures.joined([self.fitted, recent])
        used, shared = np.unique(rows, return_inverse=True)
        return Side.new(whole.take(used).pick(shared), self.groups, self.traits, self.metric)


class Factors(NamedTuple):
    users: Side
    items: Side
    cuts: Array  # [j]: the c_j of (F1)
    levels: Array  # [r]: each class's place from worst to best
    history: Array  # [round]: the mean log-likelihood of a sample of the ratings

    def exchanged(self) -> "Factors":
        """The same model with u ↔ d, so that what is written for users serves items."""
        return self._replace(users=self.items, items=self.users)


def rows_for(ids: Array, table: Array) -> Array:
    """Each id's row in a table whose last row is for all the ids that it lacks."""
    return np.where((ids >= 0) & (ids < len(table)), ids, len(table) - 1)
