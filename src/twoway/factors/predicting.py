"""What the posteriors say of pairs: probabilities, intervals and joint draws."""

from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from twoway.factors.posterior import Factors, Mixtures, Side, rows_for
from twoway.reference.moments import Components, mean_and_covariance, unpack
from twoway.reference.notation import Array
from twoway.reference.two_way_factors import kappa

CELLS = 1 << 18  # numbers in any one temporary array, few enough to stay in the cache
N_GRID = 4096  # log-odds at which an expected rating is worked out
N_DRAWS = 500  # for an interval that cannot be read off the log-odds


class Normals(NamedTuple):
    """Several mixtures of normal distributions, laid end to end."""

    starts: Array  # [mixture]: its first term
    weights: Array  # [term]
    means: Array
    deviations: Array

    def average(self, values: Array) -> Array:
        return np.add.reduceat(self.weights * values, self.starts)

    def quantile(self, share: float) -> Array:
        """By bisection, between the least and the greatest of the terms' own quantiles."""
        own = self.means + self.deviations * ndtri(np.clip(share, 1e-9, 1 - 1e-9))
        low, high = np.minimum.reduceat(own, self.starts), np.maximum.reduceat(own, self.starts)
        sizes = np.diff(self.starts, append=len(own))
        for _ in range(16):
            middle = (low + high) / 2
            z = (middle.repeat(sizes) - self.means) / (self.deviations + 1e-9)
            is_low = self.average(ndtr(z)) < share
            low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
        return (low + high) / 2


def proba(model: Factors, users: Array, items: Array, steps: ModuleType) -> Array:
    """(F3) averaged over both ids' components, as [pair, r]."""
    found = np.empty((len(users), len(model.levels)))
    for some, own, other in _runs(model, users, items):
        above = steps.predict(own, other, model.cuts, model.users.size)
        found[some] = _by_class(above, model.levels).T
    return found


def level_proba(log_odds: Array, variances: Array | float, cuts: Array, levels: Array) -> Array:
    """(F3) as the probability of each class, along a new last axis."""
    return np.moveaxis(_by_class(_above_cuts(log_odds, variances, cuts), levels), 0, -1)


def intervals(
    model: Factors, users: Array, items: Array, values: Array, tail: float, steps: ModuleType
) -> Array:
    """Quantiles of Σ_r P(r | η) values[r], as [pair, lower and upper].

    Near 0 or 1 a mean can lie beyond them, and then they stretch to hold the prediction.
    """
    bounds, rises = np.empty((len(users), 2)), np.diff(values[model.levels.argsort()])
    for some, own, other in _runs(model, users, items):
        if rises.min() < 0 < rises.max():  # the chance of a middle value first rises with η
            runs = draws(model, users[some], items[some], N_DRAWS, np.random.default_rng(0))
            bounds[some] = np.hstack([np.quantile(p @ values, [tail, 1 - tail], 0) for p in runs]).T
        else:
            log_odds = _log_odds(own, other, model.users.size, steps)
            ends = np.column_stack([log_odds.quantile(tail), log_odds.quantile(1 - tail)])
            bounds[some] = np.sort(level_proba(ends, 0, model.cuts, model.levels) @ values)
    predicted = proba(model, users, items, steps) @ values
    return np.column_stack(
        [np.minimum(bounds[:, 0], predicted), np.maximum(bounds[:, 1], predicted)]
    )


def draw_vectors(side: Side, ids: Array, n_draws: int, rng: Generator) -> Array:
    """Posterior draws of these ids' vectors, as [id, draw, offset and factors]."""
    mixtures = side.take(ids)
    means, covariances = mean_and_covariance(unpack(mixtures.moments, side.size))
    means, roots = means.astype(np.float32), _roots(means, covariances)
    normals = rng.standard_normal((len(ids), n_draws, side.size - 1), np.float32)
    uniforms, drawn = rng.random((len(ids), n_draws)), np.empty_like(normals)
    for component in range(mixtures.sizes.max(initial=0)):
        has = np.flatnonzero(mixtures.sizes > component)
        rows = mixtures.firsts[has] + component
        vectors = normals[has] @ roots[rows] + means[rows, None]
        id_, draw = np.nonzero(uniforms[has] >= 0)  # those that no earlier component has kept
        drawn[has[id_], draw] = vectors[id_, draw]
        uniforms[has] -= mixtures.weights[rows, None]
    return drawn


def _roots(means: Array, covariances: Array) -> Array:
    """Cholesky's R, with R'R = Σ. NumPy's refuses a variance that rounding has taken to 0."""
    rest = np.moveaxis(covariances, 0, -1).copy()
    roots = np.zeros(rest.shape, np.float32)
    for i, mean in enumerate(means.T):
        rounding = 1e-6 * abs(mean**2 + covariances[:, i, i])
        rest[i, i] += rounding
        pivot = np.where(rest[i, i] > rounding / 2, rest[i, i], np.inf)
        roots[i, i:] = row = rest[i, i:] / np.sqrt(pivot)
        rest[i:, i:] -= row[:, None] * row
    return np.moveaxis(roots, -1, 0)


def draws(
    model: Factors, users: Array, items: Array, n_draws: int, rng: Generator
) -> Iterator[Array]:
    """Joint draws of P(r | u, d), as [draw, pair, r], for one run of pairs at a time."""
    (users, u), (items, d) = (np.unique(ids, return_inverse=True) for ids in (users, items))
    own = draw_vectors(model.users, users, n_draws, rng)
    other = draw_vectors(model.items, items, n_draws, rng)
    for log_odds in drawn_log_odds(own, other, u, d, CELLS // n_draws // len(model.levels) + 1):
        yield level_proba(log_odds, 0, model.cuts, model.levels)


def drawn_log_odds(own: Array, other: Array, u: Array, d: Array, at_once: int) -> Iterator[Array]:
    """η as [draw, pair] from `draw_vectors`, for one run of pairs at a time."""
    for first in range(0, len(u), at_once):
        x, y = own[u[first : first + at_once]], other[d[first : first + at_once]]
        yield np.einsum("nsk,nsk->sn", x[..., 1:], y[..., 1:]) + (x[..., 0] + y[..., 0]).T


def expectation_draws(
    model: Factors, users: Array, items: Array, values: Array, n_draws: int, rng: Generator
) -> Array:
    """Joint draws of Σ_r P(r | u, d) values[r] for a whole table, as [draw, user, item].

    That sum is a smooth function of η alone, so it is looked up, however many the levels are.
    """
    grid, step = np.linspace(
        model.cuts.min(initial=0) - 10, model.cuts.max(initial=0) + 10, N_GRID, retstep=True
    )
    expected = (level_proba(grid, 0, model.cuts, model.levels) @ values).astype(np.float32)
    y = draw_vectors(model.items, items, n_draws, rng).swapaxes(0, 1)
    x = draw_vectors(model.users, users, n_draws, rng).swapaxes(0, 1)
    U = np.dstack([np.ones_like(x[..., 0]), x[..., 0] - float(grid[0] - step / 2), x[..., 1:]])
    V = np.dstack([y[..., 0], np.ones_like(y[..., 0]), y[..., 1:]])
    found = np.empty((n_draws, len(users), len(items)), np.float32)
    for own, other, table in zip(U / float(step), V, found, strict=True):
        expected.take((own @ other.T).astype(np.intp), out=table, mode="clip")
    return found


def hypotheses(model: Factors, user: int, items: Array, n: int) -> Array:
    """P(r | item) as [item, r, h], under each of n draws of one user's vector."""
    (vectors,) = draw_vectors(model.users, np.array([user]), n, np.random.default_rng(0))
    means, covariances = mean_and_covariance(
        unpack(model.items.take(items).collapsed(), model.users.size)
    )
    z = np.column_stack([np.ones(n), vectors[:, 1:]])  # what an item's vector is multiplied by
    squares = np.reshape(z[:, :, None] * z[:, None], (n, -1))
    variances = (covariances.reshape(len(items), -1) @ squares.T).clip(0).astype(np.float32)
    log_odds = (means @ z.T + vectors[:, 0]).astype(np.float32)
    above = _above_cuts(log_odds, variances, model.cuts, np.float32)
    return _by_class(above, model.levels).swapaxes(0, 1)


def _runs(
    model: Factors, users: Array, items: Array
) -> Iterator[tuple[slice, Components, Components]]:
    """The posteriors of both ids, for one run of pairs at a time."""
    sides = _posteriors_of(model.users, users), _posteriors_of(model.items, items)
    at_once = CELLS // 4 // len(model.levels)
    for first in range(0, len(users), at_once):
        some = slice(first, first + at_once)
        own, other = (
            Components(m.firsts.take(ids[some]), m.sizes.take(ids[some]), m.weights, m.moments)
            for m, ids in sides
        )
        yield some, own, other


def _log_odds(own: Components, other: Components, size: int, steps: ModuleType) -> Normals:
    """(F2) for every two components of each pair's ids."""
    sizes = own.sizes * other.sizes
    starts, pair = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
    row, column = np.divmod(np.arange(len(pair)) - starts[pair], other.sizes[pair])
    i, j = own.firsts[pair] + row, other.firsts[pair] + column
    m, s2 = steps.pair_log_odds(own.moments, other.moments, i, j, size)
    return Normals(starts, own.weights[i] * other.weights[j], m, np.sqrt(s2))


def _posteriors_of(side: Side, ids: Array) -> tuple[Mixtures, Array]:
    """Mixtures that hold these ids, and each id's place there."""
    if not side.layers:
        return side.fitted, rows_for(ids, side.fitted.sizes)
    distinct, places = np.unique(ids, return_inverse=True)
    return side.take(distinct), places


def _above_cuts(m: Array, s2: Array | float, cuts: Array, dtype: type = float) -> Array:
    """(F3), as [cut, ...]."""
    return _sigmoid(kappa(s2) * (m - cuts.astype(dtype).reshape(-1, *[1] * m.ndim)))


def _by_class(above: Array, levels: Array) -> Array:
    """From P(r ≥ j) to P(r), along the first axis."""
    padded = np.concatenate([np.ones_like(above[:1]), above, np.zeros_like(above[:1])])
    chances = np.maximum(padded[levels] - padded[levels + 1], 1e-7)  # rounding rules no class out
    return chances / chances.sum(axis=0)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # several times as fast as SciPy's expit
