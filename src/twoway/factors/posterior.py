"""All that a fitted factor model knows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoway.factors.features import Feature
from twoway.reference.moments import Groups
from twoway.reference.notation import Array

SMALL_LAYER = 256  # ids; copying so few at each fold-in is quicker than keeping them apart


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
        firsts, sizes, counts, pending = (column[ids] for column in self[:4])
        return Mixtures(firsts, sizes, counts, pending, self.weights, self.moments)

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


class Layer(NamedTuple):
    """The posteriors of some ids that were folded in."""

    ids: Array  # sorted
    mixtures: Mixtures


class Side(NamedTuple):
    """The users or the items. Arrays by id end with a row for an id of which nothing is known."""

    fitted: Mixtures
    groups: Groups
    traits: Traits
    metric: Array  # |(v - v') metric|² is the mean squared gap between two ids' log-odds
    layers: tuple[Layer, ...] = ()  # each overrides those before it, so a fold-in copies little

    @property
    def size(self) -> int:
        """The length of U = (1, offset, factors)."""
        return len(self.metric) + 1

    def as_fitted(self, ids: Array) -> Mixtures:
        """The posteriors at the end of the fit. Negative and later ids are strangers."""
        return self.fitted.take(rows_for(ids, self.fitted.sizes))

    def take(self, ids: Array) -> Mixtures:
        """The present posteriors of any ids."""
        left, parts, places = np.arange(len(ids)), [], []
        for layer in self.layers[::-1]:
            rows = layer.ids.searchsorted(ids[left]).clip(max=len(layer.ids) - 1)
            if (is_here := layer.ids[rows] == ids[left]).any():
                parts.append(layer.mixtures.take(rows[is_here]))
                places.append(left[is_here])
                left = left[~is_here]
        rest = self.as_fitted(ids[left])
        if not parts:
            return rest
        return Mixtures.joined([*parts, rest]).take(np.concatenate([*places, left]).argsort())

    def summaries(self, n_ids: int) -> tuple[Array, Array]:
        """The posterior mean of each id's vector, and its number of ratings."""

        def narrow(part: Mixtures) -> Mixtures:
            return part._replace(moments=part.moments[:, 1 : self.size])

        layers = tuple(Layer(ids, narrow(part)) for ids, part in self.layers)
        everyone = self._replace(fitted=narrow(self.fitted), layers=layers).take(np.arange(n_ids))
        return everyone.collapsed(), everyone.counts + everyone.pending

    def updated(self, ids: Array, posteriors: Mixtures) -> "Side":
        """This side with new posteriors for some sorted ids."""
        if not len(ids):
            return self
        layers = list(self.layers)
        while layers and len(layers[-1].ids) <= max(SMALL_LAYER, 2 * len(ids)):
            older = layers.pop()
            ids, rows = np.unique(np.concatenate([ids, older.ids]), return_index=True)
            posteriors = Mixtures.joined([posteriors, older.mixtures]).take(rows)
        return self._replace(layers=(*layers, Layer(ids, posteriors)))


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
