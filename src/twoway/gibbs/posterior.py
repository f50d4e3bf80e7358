"""All that a fitted Gibbs model knows, and what it predicts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from twoway.arrays import evenly, renumber
from twoway.gibbs import population
from twoway.gibbs.convergence import History
from twoway.gibbs.samples import (
    CELLS,
    by_group,
    by_value,
    each_proba,
    expected_rows,
    expected_table,
    mean_table,
)
from twoway.gibbs.side import Side
from twoway.reference.notation import Array, Triplets

CELLS_PER_PAIR = 30  # a matrix product gives about this many cells in the time of one lone pair
PAIRS_AT_ONCE = 64  # few enough to stay in the cache
N_FOR_QUESTIONS = 32  # samples, which are enough to rank the questions
N_TYPICAL = 96  # the items, a sample of those that get rated, on which users are compared


class Posterior(NamedTuple):
    users: Side
    items: Side
    table: Array  # [s, k, c, r]
    history: History

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """The numbers of samples, of user groups, of item groups and of rating values."""
        S, K, C, R = self.table.shape
        return S, K, C, R * self.users.scale.shape[1] // K * self.items.scale.shape[1] // C

    def exchanged(self) -> "Posterior":
        """The same posterior with u ↔ d, so that what is written for users serves items."""
        return self._replace(users=self.items, items=self.users, table=self.table.swapaxes(1, 2))

    def proba(self, users: Array, items: Array) -> Array:
        """Equation (1), the mean of P(r | u, d, ψ) over the kept samples, as [pair, r].

        Pairs are taken in blocks of items. A block that asks for much of its part of the users x
        items table gets that part by one matrix product; any other is computed pair by pair.
        """
        S, K, _, R = self.shape
        table = self.table.astype(float)
        proba = np.empty((len(users), R))
        distinct, column = renumber(items, len(self.items))
        per_block = max(1, CELLS // (S * K * R))
        block_of = (column // per_block).astype(np.min_scalar_type(len(distinct) // per_block))
        order = np.argsort(block_of, kind="stable")
        for block, pairs in enumerate(np.split(order, np.bincount(block_of).cumsum()[:-1])):
            first = block * per_block
            groups = by_group(self.items[distinct[first : first + per_block]], table)
            asked, row = renumber(users[pairs], len(self.users))
            if 0 < len(asked) * len(groups) <= min(CELLS_PER_PAIR * len(pairs), 8 * CELLS):
                part = [
                    mean_table(self.users[asked[some]].astype(float), groups)
                    for some in gen_batches(len(asked), max(1, CELLS // self.users.scale.size))
                ]
                proba[pairs] = np.concatenate(part, axis=2)[column[pairs] - first, :, row]
                continue
            flat = groups.reshape(*groups.shape[:2], S * K)
            for some in np.array_split(pairs, len(pairs) // PAIRS_AT_ONCE + 1):
                own = self.users[users[some]].astype(float).reshape(-1, self.users.scale.size)
                proba[some] = (flat[column[some] - first] @ by_value(own, S * K)).reshape(-1, R)
        return proba / np.einsum("nr->n", proba)[:, None]

    def expectations(self, users: Array, class_values: Array) -> Array:
        """The expected value of these users' ratings of every item, as [user, item]."""
        _, K, C, _ = self.shape
        own = expected_rows(self.users[users], K, class_values)
        table = expected_table(self.table, class_values)

        def of_items(rows: Array) -> Array:
            """Whichever side is the smaller is multiplied by the table."""
            items = expected_rows(rows, C, class_values)
            if len(own) < len(items):
                return mean_table(items, by_group(own, table.swapaxes(1, 2)))[:, 0].T
            return mean_table(own, by_group(items, table))[:, 0]

        expected = self.items.map(of_items)
        return expected[:-1].T.clip(class_values.min(), class_values.max(), dtype=float, order="C")

    def draws(self, users: Array, items: Array) -> Iterator[Array]:
        """Joint posterior draws of P(r | u, d, ψ), as [s, pair, r], a run of pairs at a time."""
        (S, K, C, R), table = self.shape, self.table.astype(float)
        for own, other in self._drawn(users, items, S * max(K, C * R)):
            draws = each_proba(own, other, table)
            yield draws / draws.sum(axis=-1, keepdims=True)

    def intervals(self, users: Array, items: Array, class_values: Array, tail: float) -> Array:
        """The draws' quantiles of Σ_r P(r | u, d, ψ) class_values[r], as [pair, 2].

        A light id's few draws can miss an unlikely candidate that its prediction allows for. The
        interval then stretches on that side, by as much as their mean falls short.
        """
        (_, K, C, _), parts = self.shape, []
        table = expected_table(self.table, class_values)
        per_pair = max(self.users.scale.size, self.items.scale.size)
        for own, other in self._drawn(users, items, per_pair):
            rows = expected_rows(own, K, class_values), expected_rows(other, C, class_values)
            terms = each_proba(*rows, table)
            draws = np.sort(terms[..., 0].T.copy())
            quantiles = np.quantile(draws, [tail, 1 - tail], axis=1, method="weibull")
            parts.append(np.c_[quantiles.T, draws.mean(axis=1)])
        bounds, means = np.hsplit(np.concatenate(parts, dtype=float), [2])
        shift = self.proba(users, items) @ class_values[:, None] - means
        bounds += shift.clip([-np.inf, 0], [0, np.inf])
        return bounds.clip(class_values.min(), class_values.max())

    def _drawn(self, users: Array, items: Array, per_pair: int) -> Iterator[tuple[Array, Array]]:
        """Both sides' draws, for one run of pairs at a time. A pair takes `per_pair` numbers."""
        step = max(1, CELLS // 8 // per_pair)
        for first in range(0, max(len(users), 1), step):
            some = slice(first, first + step)
            yield self.users.drawn(users[some]), self.items.drawn(items[some])

    def as_evidence(self, items: Array) -> tuple[Array, Array]:
        """What a user's ratings of these items are judged by: their `by_group` and audiences.

        An item counts as the fit left it, so that what is learned of a user does not depend on
        what was folded in before. Only one that is mostly new since then counts as it is now, less
        one rating's share, or a user and an item would each confirm what they told the other.
        """
        side, rows = self.items, self.items.fitted_row[items]
        samples, is_new = side.fitted.means[rows], side.is_newcomer(items)
        of_others = 1 - 1 / side.counts[items[is_new], None, None]
        samples[is_new] += of_others * (side[items[is_new]] - samples[is_new])
        return by_group(samples, self.table), side.audience[rows]

    def candidate_weights(self, users: Array, theirs: Triplets) -> Array:
        """The probability that each of these users is like each candidate, given their ratings."""
        known = self.users.population
        evidence = population.log_evidence(known, self.as_evidence, users, theirs)
        return population.posterior_weights(known, evidence)

    def candidate_proba(self, items: Array) -> Array:
        """Equation (1), thinned, for these items and each candidate, as [item, r, candidate]."""
        some = slice(None, None, -(-len(self.table) // N_FOR_QUESTIONS))
        groups = by_group(self.items[items][:, some], self.table[some])
        return mean_table(self.users.population.samples[:, some], groups)

    def distances(self, user: int) -> Array:
        """From one user to each: the root mean square gap in their predictions on typical items."""
        known = self.items.population
        typical = known.samples[evenly(known.weights, N_TYPICAL)]
        groups = by_group(typical, self.table)
        groups /= np.sqrt(N_TYPICAL * self.shape[-1])
        hers = self.users[np.array([user])]
        squares = [
            (mean_table(self.users[np.r_[some]] - hers, groups) ** 2).sum(axis=(0, 1))
            for some in gen_batches(len(self.users), max(1, CELLS // hers.size))
        ]
        return np.sqrt(np.concatenate(squares), dtype=float)
