"""Step 1: a Gaussian for each id, by variational Bayes, one side at a time.

Each side has one Gaussian prior here, whose mean is a linear function of an id's traits.
"""

from itertools import repeat
from types import ModuleType

import numpy as np
from scipy.linalg import eigh
from scipy.special import logit

from twoway.factors.choices import PSEUDO_IDS, Ridge, as_matrix, main_axes
from twoway.factors.workers import Workers
from twoway.reference.moments import Rated, as_partner, moments_of, pack, triangle, unpack
from twoway.reference.notation import Array, Triplets
from twoway.reference.two_way_factors import at_least, edges_of, kappa

N_ROUNDS = 15
STEP = 0.7  # the ρ of (F5); whole steps swing to and fro where votes are nearly certain
FACTOR_VARIANCE = 0.3  # where each factor starts, and what its variance is drawn towards
N_WATCHED = 20_000  # ratings, at even steps, to which the cuts are matched


def by_id(data: Triplets, levels: Array) -> list[Rated]:
    """The ratings by user and by item. They must come sorted by user."""
    starts = data.u.searchsorted(np.arange(data.N_U + 1, dtype=data.u.dtype))
    by_user = Rated(starts, data.d.astype(np.int32, copy=False), levels.astype(np.uint8)[data.r])
    matrix = as_matrix(by_user, 0, data.N_D)
    matrix.data = by_user.levels
    by_item = matrix.tocsc()
    return [by_user, Rated(by_item.indptr.astype(np.int64), by_item.indices, by_item.data)]


def first_factors(by_user: Rated, n_items: int, n_factors: int, seed: int) -> list[Array]:
    """Each side's places on the main axes of the ratings, at the scale of the prior."""
    centred = by_user.levels - np.float32(by_user.levels.mean())
    axes = main_axes(as_matrix(by_user, centred, n_items), n_factors, seed)
    return [p * np.sqrt(FACTOR_VARIANCE * p.size / (np.vdot(p, p) + 1e-12)) for p in axes]


class Vectors:
    """The users' or the items' Gaussians while they are being fitted."""

    def __init__(self, rated: Rated, factors: Array, traits: Array, workers: Workers) -> None:
        self.rated, self.workers, self.blocks = rated, workers, workers.blocks(rated)
        self.counts = np.diff(rated.starts)
        self.size = factors.shape[1] + 2
        start = np.pad(factors, ((0, 0), (1, 0))).astype(np.float32)
        self.moments = np.concatenate([pack(moments_of(start[b.ids])) for b in self.blocks])
        self.natural = np.zeros_like(self.moments)
        self.prior_means, self.precision = np.zeros_like(start), np.eye(self.size - 1)
        self.n_updates = 0
        self.regress_on(traits)

    def regress_on(self, traits: Array) -> None:
        self.traits, self.ridge = traits, Ridge.on(traits, np.ones(len(traits)))

    @property
    def means(self) -> Array:
        return self.moments[:, 1 : self.size]

    def metric(self) -> Array:
        """A root of the mean E[z z'], which turns the other side's gaps into log-odds."""
        weights = (self.counts / self.counts.sum()).astype(np.float32)
        zz = as_partner(unpack(weights @ self.moments, self.size))[1:, 1:]
        return np.linalg.cholesky(zz + 1e-5 * np.trace(zz) * np.eye(len(zz)))

    def update(self, other: "Vectors", cuts: Array, steps: ModuleType) -> None:
        """(F5) for every id, and then the prior that suits them."""
        own, means, natural = (
            [array[block.ids] for block in self.blocks]
            for array in (self.moments, self.prior_means, self.natural)
        )
        results = self.workers.anywhere(
            steps.update_vectors,
            [block.rated for block in self.blocks],
            own,
            repeat(*self.workers.send([other.moments])),
            repeat(cuts),
            means,
            repeat(self.precision),
            natural,
            repeat(STEP if self.n_updates else 1),
        )
        scatter = np.zeros(self.moments.shape[1])
        for block, (moments, state) in zip(self.blocks, results, strict=True):
            self.moments[block.ids], self.natural[block.ids] = moments, state
            scatter += np.ones(len(moments), np.float32) @ moments
        self._learn_prior(scatter[triangle(self.size)[2]][1:, 1:])
        self.n_updates += 1

    def _learn_prior(self, scatter: Array) -> None:
        means = np.ascontiguousarray(self.means)
        centre, _, left_out = self.ridge.fit(means)
        self.prior_means = centre + left_out
        cross = self.prior_means.T @ (means - self.prior_means / 2)
        guess = np.diag([1] + [FACTOR_VARIANCE] * (self.size - 2))
        covariance = (scatter - cross - cross.T + PSEUDO_IDS * guess) / (len(means) + PSEUDO_IDS)
        # EM is slow to shrink a factor that the data lack, so it takes that part of a step twice.
        shrinkage, axes = eigh(np.linalg.inv(covariance), self.precision)
        axes = self.precision @ axes
        twice = np.maximum(shrinkage, 1) if self.n_updates else 1
        self.precision = (axes * shrinkage * twice) @ axes.T


class Scale:
    """The cuts between the levels, and a sample of ratings on which the fit is watched."""

    def __init__(self, data: Triplets, levels: Array) -> None:
        some = slice(None, None, len(data) // N_WATCHED + 1)
        self.pairs, self.seen = (data.u[some], data.d[some]), levels[data.r[some]]
        counts = np.bincount(levels[data.r], minlength=len(levels)) + 0.5  # a level may be unused
        self.shares = counts[::-1].cumsum()[-2::-1] / counts.sum()  # of ratings above each cut
        self.cuts = -logit(self.shares)
        self.history: list[float] = []

    def update(self, users: Vectors, items: Vectors, steps: ModuleType) -> None:
        """A Newton step towards the cuts that predict each level as often as it occurs."""
        m, s2 = steps.pair_log_odds(users.moments, items.moments, *self.pairs, users.size)
        edges = edges_of(self.cuts)
        chances = at_least(m, s2, edges[self.seen]) - at_least(m, s2, edges[self.seen + 1])
        self.history.append(np.log(chances + 1e-12).mean())
        if len(self.cuts) > 1:  # a shift of all the cuts is the offsets' business
            some = slice(None, None, len(self.cuts) // 10 + 1)
            above = at_least(m[some], s2[some], self.cuts[:, None].astype(np.float32))
            slopes = (above * (1 - above)) @ kappa(s2[some]) / above.shape[1] + 1e-6
            step = ((above.mean(axis=1) - self.shares) / slopes).clip(-1, 1)
            self.cuts = np.sort(self.cuts + step - step.mean())
