"""What a fitted model knows of its users, or of its items."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twoway.gibbs.samples import draw_evenly
from twoway.reference.notation import Array


class Population(NamedTuple):
    """The well-known ids, one of which an id with few ratings is taken to be like."""

    candidates: Array  # [candidate]: its id, or -1 for "none of these"
    weights: Array  # [candidate]: the prior probability of being like it
    trust: Array  # [candidate]: how far its samples may stand in for another's
    samples: Array  # [candidate, s, k]
    choices: Array  # [candidate, k]: times an item's `audience`, how much likelier it is to rate it


class Rows(NamedTuple):
    """Some ids' kept samples. An id with many ratings has the same `means` and `draws`."""

    means: Array  # [row, s, k]: averaged over whom the id may be like, for equation (1)
    draws: Array  # [row, s, k]: with one such id drawn for each s, for intervals and simulation
    counts: Array  # [row]: from how many ratings it was inferred


@dataclass(frozen=True, eq=False)
class Side:
    """The users or the items. Arrays by id end with an entry for an unknown id.

    What the fit found is never changed. An id that is folded in gets a row in `folded`, so that
    the rest need not be copied.
    """

    fitted: Rows  # of the ids that had ratings, and last of one that has none
    folded: Rows
    fitted_row: Array  # [id]
    folded_row: Array  # [id]: -1 for none
    counts: Array  # [id]: its number of ratings
    own_weight: Array  # [id]: the weight of its own samples, against the population's
    pending: Array  # [id]: how many of its ratings its row has not yet taken in
    audience: Array  # [fitted row, k]: what kind of ids it meets; zero if that is unknown
    population: Population
    alpha: Array  # [s]: the Dirichlet prior of a row
    scale: Array  # [s, k]: what Bayes' rule multiplies a row by, in a generative model

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, ids: Array) -> Array:
        """These ids' samples, as [id, s, k]."""
        return self._take(self.fitted.means, self.folded.means, ids)

    @property
    def samples(self) -> Array:
        """Every id's samples, as [id, s, k]."""
        return self[np.arange(len(self))]

    def map(self, function: Callable[[Array], Array]) -> Array:
        """A function of each id's samples, as [id, ...], without gathering the samples first."""
        fitted = function(self.fitted.means)
        folded = function(self.folded.means) if len(self.folded.means) else fitted[:0]
        return self._take(fitted, folded, np.arange(len(self)))

    def reindexed(self, ids: Array) -> "Side":
        """A copy in which id n is this side's ids[n]. The rows are shared."""
        by_id = "fitted_row", "folded_row", "counts", "own_weight", "pending"
        return replace(self, **{name: getattr(self, name).take(ids) for name in by_id})

    def is_newcomer(self, ids: Array) -> Array:
        """Whether most of an id's ratings came after the fit."""
        return self.counts[ids] > 2 * self.fitted.counts[self.fitted_row[ids]]

    def drawn(self, ids: Array) -> Array:
        """These ids' posterior draws, as [id, s, k]. Each negative code is a different stranger."""
        known, population = np.maximum(ids, -1), self.population
        draws = self._take(self.fitted.draws, self.folded.draws, known)
        # Ids without ratings share a row, but must not all be like the same candidate at once.
        s = np.arange(draws.shape[1])
        for id_ in np.unique(ids[self.counts[known] == 0]).tolist():
            rng = np.random.default_rng(id_ % 2**32)
            draws[ids == id_] = population.samples[
                draw_evenly(population.weights[None], len(s), rng), s
            ]
        return draws

    def _take(self, fitted: Array, folded: Array, ids: Array) -> Array:
        taken, rows = fitted.take(self.fitted_row[ids], 0), self.folded_row[ids]
        if len(folded):
            taken[rows >= 0] = folded[rows[rows >= 0]]
        return taken
