"""The selection model: the chance that each item is a user's next pick, given her picks so far.

A pick is an item that a user rated or clicked. X is the users × items matrix of picks, with row
sums n_u, whose mean is n̄, and column sums n_a. Each column of X is regressed on all of X, as in
EASE (Steck, 2019). The ridge penalty on item a's coefficients is λ (n_a + 100), and user u has the
weight W_u = √(n̄ / n_u), so that the heaviest users do not decide everything. The leading singular
vectors solve this for every λ at once, and need no items × items table:

    D = diag(n_a + 100)^(−1/2),    W^(1/2) X D ≈ U diag(e)^(1/2) V'

    z_u = x_u D V                                  user u's vector
    c_a = Σ_{u picked a} W_u z_u = e V_a / D_a     item a's vector
    fit(u, a) = Σ_k z_uk c_ak / (e_k + λ)

A user's picks are a noisy sample of what she will pick, so her vector is shrunk before it is used:
most in the weak components, and most if she has few picks.

    z_uk ← z_uk e_k / (e_k + λ (1/2 + 4 n̄ / n_u²))

Under a small penalty an item mostly predicts itself, with the coefficient h_a = Σ_k V_ak² e_k /
(e_k + λ), which leaves too little to the others. EASE forbids that, and its solution is the fit
divided by 1 − h_a. Hidden picks decide λ, and whether to divide.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from twoway.arrays import renumber
from twoway.mixture.eigen import top_eigenpairs
from twoway.mixture.validation import Trial, hide_some
from twoway.reference.notation import Array

BASE_PENALTY = 100  # in picks; it keeps the accidents among rare items out of the components
# The λ that are tried, and whether to divide by 1 − h_a. A tie goes to the first.
CHOICES = *[(penalty, False) for penalty in (1, 2, 0.5, 0.25, 4, 16, 128)], (0.05, True)
SHARPNESS = 1.4  # the power on the fits, since a linear model spreads its chances too evenly
PRIOR_PICKS = 0.1  # how many of the population's picks are added to each user's
N_PASSES = 4  # of subspace iteration
MIN_RANK, MAX_RANK = 32, 256
MAX_CELLS = 1 << 25  # in the vectors of all users and items; a larger log gets a lower rank


class Regression(NamedTuple):
    """A fitted selection model. Folding in changes only its last three fields."""

    directions: Array  # V, as [item, k]
    variances: Array  # e, the largest first
    scales: Array  # D, with 0 for an item that nobody had picked
    mean_count: float  # n̄
    total: float  # Σ n_a at the fit
    penalty: float  # λ
    gains: Array  # 1 / (1 − h_a), or all 1
    lift: float  # its NDCG on hidden picks over popularity's; 1 where picks say nothing of a user
    counts: Array  # n_a, for the items that were folded in too
    changed_items: Array  # the sorted codes of the items that folded-in users have picked
    changes: Array  # what folding in has added to their c_a, as [changed item, k]

    def with_penalty(self, penalty: float, divides: bool) -> "Regression":
        own = np.einsum(
            "ak,ak,k->a", *[self.directions] * 2, self.variances / (self.variances + penalty)
        )
        return self._replace(penalty=penalty, gains=1 / (1 - divides * own))

    @property
    def was_picked(self) -> Array:
        """Which items had picks at the fit."""
        return np.pad(self.scales > 0, (0, len(self.counts) - len(self.scales)))

    def fitted_counts(self, items: Array) -> Array:
        """n_a at the fit, for items that had picks."""
        return self.scales[items] ** -2 - BASE_PENALTY

    def user_vectors(self, picks: csr_array, rank: int = MAX_RANK) -> Array:
        """z_u for each row. Items that came after the fit say nothing of a user."""
        items, used = _used_columns(picks[:, : len(self.scales)])
        return used @ (self.directions[items, :rank] * self.scales[items, None])

    def item_vectors(self, items: Array, rank: int = MAX_RANK) -> Array:
        """c_a for these items, in the first `rank` components."""
        vectors = np.zeros((len(items), len(self.variances[:rank])), np.float32)
        is_old = items < len(self.scales)
        old = items[is_old]
        vectors[is_old] = self.directions[old, :rank] * _inverse(self.scales[old])[:, None]
        vectors *= self.variances[:rank]
        is_changed = np.isin(items, self.changed_items)
        places = self.changed_items.searchsorted(items[is_changed])
        vectors[is_changed] += self.changes[places, :rank]
        return vectors

    def coefficients(self, vectors: Array, counts: Array) -> Array:
        """z_uk / (e_k + λ) after shrinking, for users with these vectors and numbers of picks."""
        noise = self.penalty * (0.5 + 4 * self.mean_count / np.maximum(counts, 1) ** 2)
        shrunk = vectors * self.variances / (self.variances + noise[:, None])
        return (shrunk / (self.variances + float(self.penalty))).astype(np.float32)

    def chances(self, vectors: Array, counts: Array) -> Array:
        """P(a | u) as [user, item]: her sharpened fits, scaled to n_u picks, and the prior."""
        coefficients = self.coefficients(vectors, counts)
        coefficients *= self.total / self.counts.sum()  # or folding in would inflate the fits
        fits = coefficients * self.variances @ self.directions.T
        fits *= _inverse(self.scales)
        fits = np.pad(fits, ((0, 0), (0, len(self.counts) - len(self.scales))))
        fits[:, self.changed_items] += coefficients @ self.changes.T
        fits[:, : len(self.gains)] *= self.gains
        return _as_chances(fits, counts, self.counts)

    def fold_in(self, before: csr_array, after: csr_array) -> "Regression":
        """Replace some users' picks in the sums c_a and n_a, so the order cannot matter."""
        items = np.union1d(self.changed_items, np.r_[before.indices, after.indices])
        changes = np.zeros((len(items), len(self.variances)))
        changes[items.searchsorted(self.changed_items)] = self.changes
        counts = np.pad(self.counts, (0, after.shape[1] - len(self.counts)))
        for picks, sign in (before, -1), (after, 1):
            touched, used = _used_columns(picks)
            vectors = self.user_vectors(picks) * _weights(picks, self.mean_count)[:, None]
            changes[items.searchsorted(touched)] += sign * (used.T @ vectors)
            counts[touched] += sign * used.sum(axis=0, dtype=float)
        return self._replace(counts=counts, changed_items=items, changes=changes)


def as_picks(
    users: Array, items: Array, shape: tuple[int, int], weights: Array | float = 1
) -> csr_array:
    """X. A pick that was made k times counts √k."""
    squares = np.full(len(users), weights, np.float32) ** 2
    return csr_array((squares, (users, items)), shape).sqrt()


def fit(picks: csr_array) -> Regression:
    """Fit with the penalty that best finds hidden picks. The same picks give the same model."""
    trial, model = hide_some(picks), decompose(picks)
    if not len(trial.users):
        return model
    choice, chances = best_on(trial)
    by_popularity = np.broadcast_to(trial.shown.sum(axis=0)[trial.items], chances.shape)
    lift = (trial.quality(chances) + 1) / (trial.quality(by_popularity) + 1)
    return model.with_penalty(*choice)._replace(lift=max(lift, 1))


def best_on(trial: Trial) -> tuple[tuple[float, bool], Array]:
    """The best of `CHOICES` for a trial, and its chances as [probe, ranked item]."""
    model, shown = decompose(trial.shown), trial.shown[trial.users]
    users, counts = model.user_vectors(shown), shown.sum(axis=1)
    items = model.item_vectors(trial.items)

    def chances(choice: tuple[float, bool]) -> Array:
        tried = model.with_penalty(*choice)
        fits = tried.coefficients(users, counts) @ items.T * tried.gains[trial.items]
        return _as_chances(fits, counts, model.counts[trial.items])

    best = max(CHOICES, key=lambda choice: trial.quality(chances(choice)))
    return best, chances(best)


def decompose(picks: csr_array) -> Regression:
    """The model before its penalty is chosen. Ids with no picks have no part in it."""
    counts = picks.sum(axis=0, dtype=float)
    users, items = np.flatnonzero(np.diff(picks.indptr)), np.flatnonzero(counts)
    scales = ((counts > 0) / np.sqrt(counts + BASE_PENALTY)).astype(np.float32)
    picks, mean_count = picks[users][:, items], counts.sum() / len(users)
    roots = np.sqrt(_weights(picks, mean_count), dtype=np.float32)
    scaled = csr_array(picks * roots[:, None] * scales[items])
    variances, vectors = _components(scaled)
    directions = np.zeros((len(counts), len(variances)), np.float32)
    directions[items] = vectors
    return Regression(
        directions=directions,
        variances=variances,
        scales=scales,
        mean_count=mean_count,
        total=counts.sum(),
        penalty=CHOICES[0][0],
        gains=np.ones_like(scales),
        lift=1.0,
        counts=counts,
        changed_items=np.empty(0, int),
        changes=np.empty((0, len(variances))),
    )


def _components(scaled: csr_array) -> tuple[Array, Array]:
    """e and V. The iteration runs on the side that has fewer ids."""
    few_users = scaled.shape[0] < scaled.shape[1]
    wide = scaled if few_users else scaled.T
    rank = np.clip(MAX_CELLS // sum(scaled.shape), MIN_RANK, MAX_RANK)

    def times(columns: Array) -> Array:
        return wide @ (wide.T @ np.ascontiguousarray(columns, np.float32))

    values, vectors = top_eigenpairs(times, wide.shape[0], rank, N_PASSES, np.random.default_rng(0))
    kept = np.flatnonzero(values > 1e-5 * values[-1])[::-1]  # the rest is rounding
    values, vectors = values[kept], vectors[:, kept]
    return values, scaled.T @ (vectors / np.sqrt(values)) if few_users else vectors


def _weights(picks: csr_array, mean_count: float) -> Array:
    return np.sqrt(mean_count * _inverse(picks.sum(axis=1, dtype=float)))


def _used_columns(picks: csr_array) -> tuple[Array, csr_array]:
    items, columns = renumber(picks.indices, picks.shape[1])
    return items, csr_array((picks.data, columns, picks.indptr), (picks.shape[0], len(items)))


def _as_chances(fits: Array, user_counts: Array, item_counts: Array) -> Array:
    np.clip(fits, 0, 1, out=fits)
    fits **= SHARPNESS
    sums = fits.sum(axis=1, dtype=float)
    totals = np.where(sums > 0, user_counts, 0) + PRIOR_PICKS
    chances = fits * (user_counts * _inverse(sums) / totals)[:, None]
    chances += np.outer(PRIOR_PICKS / totals, item_counts / item_counts.sum())
    return chances


def _inverse(values: Array) -> Array:
    return np.divide(1, values, out=np.zeros_like(values), where=values > 0)
