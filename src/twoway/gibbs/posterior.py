"""All that a fitted Gibbs model knows, and what it predicts."""

from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from twoway.beyond import logistic
from twoway.beyond.logistic import Logistic
from twoway.beyond.population import Population
from twoway.beyond.spectra import Habits
from twoway.gibbs.convergence import History
from twoway.gibbs.samples import CELLS, Samples, by_group, each_proba, mean_proba, mean_table
from twoway.reference.notation import Array

N_TYPICAL = 96  # the items, a sample of those that get rated, on which users are compared


class Side(NamedTuple):
    """The users or the items. Arrays by id end with a row for an id of which nothing is known."""

    samples: Array  # [id, s, k]: see `Samples`; for a light id, the population's weighted mean
    doubles: Array  # [id, s]: the id whose sample s stands for this one's in an interval
    warmth: Array  # [id]: the share of its samples that is its own
    habits: Habits
    population: Population
    alpha: Array  # [s]: the Dirichlet prior of a row
    scale: Array  # [s, k]: what Bayes' rule multiplies a row by, in a generative model


class Posterior(NamedTuple):
    users: Side
    items: Side
    table: Array  # [s, k, c, r]
    logistic: Logistic | None
    logistic_weight: Array  # one number
    history: History

    @property
    def samples(self) -> Samples:
        return Samples(self.users.samples, self.items.samples, self.table)

    def exchanged(self) -> "Posterior":
        """The same posterior with u ↔ d, so that what is written for users serves items."""
        model = self.logistic
        return self._replace(
            users=self.items,
            items=self.users,
            table=self.table.swapaxes(1, 2),
            logistic=model and model._replace(users=model.items, items=model.users),
        )

    def proba(self, users: Array, items: Array) -> Array:
        """P(r | u, d, D), as [pair, r]: equation (1), then the logistic model's share."""
        proba = mean_proba(self.samples, users, items)
        if self.logistic:
            share = self.logistic_weight * self.users.warmth[users] * self.items.warmth[items]
            proba += share[:, None] * (logistic.probabilities(self.logistic, users, items) - proba)
        return proba

    def expectations(self, users: Array, worth: Array) -> Array:
        """The expected worth of these users' ratings of every item, as [user, item]."""
        own = self.users.samples[users]
        table = (self.table @ worth.astype(np.float32))[..., None]
        items = self.items.samples[:-1]
        # Whichever side is the smaller is multiplied by the table.
        if len(users) < len(items):
            expected = mean_table(items, by_group(own, table.swapaxes(1, 2)))[:, 0]
        else:
            expected = mean_table(own, by_group(items, table))[:, 0].T.copy()
        if self.logistic:
            share = np.outer(
                self.logistic_weight * self.users.warmth[users], self.items.warmth[:-1]
            )
            expected += share * (logistic.expectations(self.logistic, users, worth) - expected)
        return expected.clip(worth.min(), worth.max(), dtype=float)

    def draws(self, users: Array, items: Array) -> Array:
        """Posterior draws of P(r | u, d), as [s, pair, r], from the groups alone."""
        samples = self.samples._replace(table=self.table.astype(float))
        draws = each_proba(samples, self.users.doubles[users], self.items.doubles[items])
        return draws / draws.sum(axis=-1, keepdims=True)

    def intervals(self, users: Array, items: Array, worth: Array, tail: float) -> Array:
        """The draws' quantiles of the expected worth, as [pair, lower and upper].

        Where the logistic model moves the prediction, the interval stretches to follow it.
        """
        predicted = self.proba(users, items) @ worth
        samples = self.samples._replace(table=(self.table @ worth.astype(np.float32))[..., None])
        bounds = np.empty((len(users), 2))
        step = max(1, CELLS // 8 // max(samples.users[0].size, samples.items[0].size))
        for first in range(0, len(users), step):
            part = slice(first, first + step)
            doubles = self.users.doubles[users[part]], self.items.doubles[items[part]]
            draws = np.sort(each_proba(samples, *doubles)[..., 0].T.copy())
            shift = predicted[part, None] - draws.mean(axis=1, keepdims=True)
            bounds[part] = np.quantile(draws, [tail, 1 - tail], axis=1, method="weibull").T
            bounds[part] += shift.clip([-np.inf, 0], [0, np.inf])
        return bounds.clip(worth.min(), worth.max())

    def distances(self, user: int) -> Array:
        """From one user to each: the root mean square gap in the groups' typical predictions."""
        known = self.items.population
        steps = np.arange(0.5, N_TYPICAL) / N_TYPICAL
        typical = known.candidates[np.searchsorted(known.weights.cumsum(), steps)]
        groups = by_group(self.items.samples[typical], self.table)
        groups /= np.sqrt(groups[:, :, 0, 0].size)
        samples, squares = self.users.samples, []
        for some in gen_batches(len(samples), max(1, CELLS // samples[0].size)):
            squares.append(
                (mean_table(samples[some] - samples[user], groups) ** 2).sum(axis=(0, 1))
            )
        return np.sqrt(np.concatenate(squares), dtype=float)
