"""Step 1: a Gaussian for each id, by variational Bayes, one side at a time.

Each side has one Gaussian prior here, whose mean is a linear function of an id's traits.
"""

from itertools import repeat
from types import ModuleType

import numpy as np
from scipy.linalg import eigh

from twoway.factors.choices import PSEUDO_IDS, Ridge, as_matrix, main_axes
from twoway.factors.workers import Workers
from twoway.reference.moments import Rated, as_partner, blank, moments_of, pack, unpack
from twoway.reference.notation import Array, Triplets

N_ROUNDS = 15
STEP = 0.7  # the ρ of (F5); whole steps swing to and fro where votes are nearly certain
ID_COST = 16  # an update takes as long for an id as for about this many ratings
FACTOR_VARIANCE = 0.3  # where each factor starts, and what its variance is drawn towards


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
        self.rated, self.workers, self.counts = rated, workers, np.diff(rated.starts)
        self.blocks = workers.blocks(rated, self.counts + ID_COST)
        self.size = factors.shape[1] + 2
        start = np.pad(factors, ((0, 0), (1, 0))).astype(np.float32)
        self.moments = blank(len(start), len(pack(np.eye(self.size))))

        def fill(ids: slice) -> None:
            self.moments[ids] = pack(moments_of(start[ids]))

        workers.in_chunks(fill, len(start))
        self.natural = [np.zeros(self.moments[ids].shape, np.float32) for ids, _ in self.blocks]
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
        own, means = (
            self.workers.send([array[block.ids] for block in self.blocks])
            for array in (self.moments, self.prior_means)
        )
        results = self.workers.anywhere(
            steps.update_vectors,
            [block.rated for block in self.blocks],
            own,
            repeat(self.workers.share(other.moments)),
            repeat(cuts),
            means,
            repeat(self.precision),
            self.workers.send(self.natural),
            repeat(STEP if self.n_updates else 1),
        )
        for at, result in enumerate(results):
            self.moments[self.blocks[at].ids], self.natural[at] = result
        self._learn_prior()
        self.n_updates += 1

    def _learn_prior(self) -> None:
        """The ridge's left-out predictions are its means, and give its covariance."""
        (traits, _, inverse, leverage), n_ids = self.ridge, len(self.counts)

        def sums(ids: slice) -> tuple[Array, Array]:
            moments = self.moments[ids]
            return np.ones(len(moments), np.float32) @ moments, traits[ids].T @ self.means[ids]

        total, products = _totals(self.workers.in_chunks(sums, n_ids))
        centre, slopes = np.float32(total[1 : self.size] / n_ids), np.float32(inverse @ products)

        def predict(ids: slice) -> tuple[Array]:
            means = self.means[ids]
            errors = (means - centre - traits[ids] @ slopes) / (1 - leverage[ids])
            self.prior_means[ids] = predicted = means - errors
            return (predicted.T @ (means - predicted / 2),)

        (cross,) = _totals(self.workers.in_chunks(predict, n_ids))
        scatter = unpack(total, self.size)[1:, 1:] - cross - cross.T
        guess = np.diag([1] + [FACTOR_VARIANCE] * (self.size - 2))
        covariance = (scatter + PSEUDO_IDS * guess) / (n_ids + PSEUDO_IDS)
        # EM is slow to shrink a factor that the data lack, so it takes that part of a step twice.
        shrinkage, axes = eigh(np.linalg.inv(covariance), self.precision)
        axes = self.precision @ axes
        twice = np.maximum(shrinkage, 1) if self.n_updates else 1
        self.precision = (axes * shrinkage * twice) @ axes.T


def _totals(parts: list[tuple[Array, ...]]) -> list[Array]:
    return [np.sum(part, axis=0, dtype=float) for part in zip(*parts, strict=True)]
