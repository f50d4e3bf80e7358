"""Steps 2 to 5 of the slides, on either backend."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np

from twoway.reference.iterative_mixture import (
    OVER_CLUSTERS,
    OVER_ITEMS,
    Mixture,
    Selections,
    normalize,
)
from twoway.reference.notation import Array

OPENNESS = 0.1  # the share of an item that EM starts in all clusters, so that it can move


class Clusters(NamedTuple):
    """The mixtures that were fitted from each start."""

    p: Array  # [start, user, c], with a last row for the population
    w: Array  # [start, item, c]
    changes: Array  # the size of each update, from the first start
    sizes: Array  # [start, c]: how many of the selections each cluster gave
    is_selected: Array  # [item], at the fit
    regression_weight: float = 0.0  # the share of `mixture.regression` in the predictions

    @classmethod
    def of(cls, p: Array, w: Array, changes: Array, users: Array, items: Array) -> "Clusters":
        """With the totals of the selections to which they were fitted."""
        sizes = np.bincount(users, minlength=p.shape[1]) @ p
        return cls(p, w, changes, sizes, np.bincount(items, minlength=w.shape[1]) > 0)

    def chances(self, users: Array, items: Array | slice = slice(None)) -> Array:
        """Σ_c p(u, c) w(a, c) as [user, item], the mean over the starts."""
        chances = self.p[0, users] @ self.w[0, items].T
        for p, w in zip(self.p[1:], self.w[1:], strict=True):
            chances += p[users] @ w[items].T
        return chances / len(self.p)


@dataclass(frozen=True)
class Iteration:
    """A method with its settings, which `IterativeMixture` explains."""

    backend: ModuleType  # either iterative_mixture module
    method: int | str
    theta: float
    epsilon: float
    max_iter: int
    alpha: float
    beta: float
    leave_one_out: bool

    def run(self, S: Selections, w_0: Array, on_step: Callable) -> tuple[Mixture, Array]:
        """The mixture that is fitted to prepared selections, and the size of each update."""
        model = self._begin(S, w_0)
        changes: list[float] = []
        for _ in range(self.max_iter if self.theta else 0):
            proposed = self._propose(S, model)
            axes = OVER_CLUSTERS, OVER_ITEMS
            changes.append(max(map(self.backend.change, model, proposed, axes)))
            model = Mixture(*map(self.backend.average, model, proposed, [self.theta] * 2))
            on_step()
            if changes[-1] < self.epsilon:
                break
        return model, np.array(changes)

    def preferences(self, S: Selections, w: Array, population: Array) -> Array:
        """The users' p, with the weights held fixed."""
        S = self.backend.prepare(S)
        if self.method != "em":
            return self.backend.first_preferences(S, w, self.backend.METHODS[self.method])
        p = np.tile(population, (S.n, 1))
        for _ in range(self.max_iter):
            old, p = p, self._em_step(S, Mixture(p, w), population).p
            if abs(p - old).max() < self.epsilon / 100:  # every user must settle, not the mean
                break
        return p

    def _begin(self, S: Selections, w_0: Array) -> Mixture:
        C = w_0.shape[1]
        if self.method == "em":
            shares = (1 - OPENNESS) * normalize(w_0, OVER_CLUSTERS) + OPENNESS / C
            w_0 = normalize(shares * np.bincount(S.a, S.s, S.m)[:, None], OVER_ITEMS)
            return self._propose(S, Mixture(np.full((S.n, C), 1 / C), w_0))
        method = self.backend.METHODS[self.method]
        return Mixture(self.backend.first_preferences(S, w_0, method), w_0)

    def _propose(self, S: Selections, model: Mixture) -> Mixture:
        if self.method == "em":
            return self._em_step(S, model, mean_preference(model.p))
        return self.backend.propose(S, model, self.backend.METHODS[self.method])

    def _em_step(self, S: Selections, model: Mixture, population: Array) -> Mixture:
        alpha = self.alpha * population
        return self.backend.em_step(S, model, alpha, self.beta, self.leave_one_out)


def mean_preference(p: Array) -> Array:
    """The population's preferences: what is expected of a user before any selection."""
    return np.einsum("uc->c", p) / len(p)
