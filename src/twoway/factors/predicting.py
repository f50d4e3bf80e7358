"""What the posteriors say of pairs: probabilities, intervals and joint draws."""

from collections.abc import Iterator
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri
from sklearn.utils import gen_batches

from twoway.factors.posterior import Factors, Mixtures, Side, rows_for
from twoway.reference.moments import mean_and_covariance, unpack
from twoway.reference.notation import Array
from twoway.reference.two_way_factors import kappa

CELLS = 1 << 18  # numbers in any one temporary array, few enough to stay in the cache
N_QUANTILES = 256  # of a pair's log-odds, from which its interval is read


class Terms(NamedTuple):
    """The log-odds of some pairs. Each has a Gaussian for every two components of its ids."""

    starts: Array  # [pair]: its first term
    weights: Array  # [term]
    means: Array
    variances: Array


def proba(model: Factors, users: Array, items: Array, steps: ModuleType) -> Array:
    """(F3) averaged over both ids' components, as [pair, r]."""
    found = np.empty((len(users), len(model.levels)))
    for some, terms in _terms(model, users, items, steps, CELLS // 4 // len(model.cuts)):
        above = terms.weights * _above_cuts(terms.means, terms.variances, model.cuts)
        if len(terms.weights) > len(terms.starts):
            above = np.add.reduceat(above, terms.starts, axis=1)
        found[some] = _by_class(above, model.levels).T
    return found


def level_proba(log_odds: Array, variances: Array | float, cuts: Array, levels: Array) -> Array:
    """(F3) as the probability of each class, along a new last axis."""
    return np.moveaxis(_by_class(_above_cuts(log_odds, variances, cuts), levels), 0, -1)


def intervals(
    model: Factors, users: Array, items: Array, values: Array, tail: float, steps: ModuleType
) -> Array:
    """Quantiles of Σ_r P(r | η) values[r], from evenly spread quantiles of each pair's η."""
    grid = np.linspace(model.cuts[0] - 20, model.cuts[-1] + 20, 4096)
    curve = level_proba(grid, 0, model.cuts, model.levels) @ values
    shares = np.arange(0.5, N_QUANTILES) / N_QUANTILES
    bounds = np.empty((len(users), 2))
    for some, terms in _terms(model, users, items, steps, 4 * CELLS // N_QUANTILES):
        # Lay the terms end to end, so that pair n's take up the stretch from n to n + 1.
        sizes = np.diff(terms.starts, append=len(terms.weights))
        weights = terms.weights / np.add.reduceat(terms.weights, terms.starts, dtype=float).repeat(
            sizes
        )
        ends, at = weights.cumsum(), np.arange(len(sizes))[:, None] + shares
        term = ends.searchsorted(at)
        normals = ndtri(((ends[term] - at) / weights[term]).clip(1e-3, 1 - 1e-3))
        drawn = np.interp(terms.means[term] + np.sqrt(terms.variances)[term] * normals, grid, curve)
        bounds[some] = np.quantile(np.sort(drawn), [tail, 1 - tail], axis=1, method="hazen").T
    return bounds


def draw_vectors(side: Side, ids: Array, n_draws: int, rng: Generator) -> Array:
    """Posterior draws of these ids' vectors, as [id, draw, offset and factors]."""
    mixtures = side.take(ids)
    means, covariances = mean_and_covariance(unpack(mixtures.moments, side.size))
    variances, axes = np.linalg.eigh(covariances)
    roots = (axes * np.sqrt(variances.clip(0))[:, None] @ axes.mT).astype(np.float32)
    normals = rng.standard_normal((len(ids), n_draws, side.size - 1), np.float32)
    uniforms, drawn = rng.random((len(ids), n_draws)), np.empty_like(normals)
    for component in range(mixtures.sizes.max(initial=0)):
        has = np.flatnonzero(mixtures.sizes > component)
        rows = mixtures.firsts[has] + component
        vectors = means[rows, None] + normals[has] @ roots[rows]
        drawn[has] = np.where(uniforms[has, :, None] >= 0, vectors, drawn[has])
        uniforms[has] -= mixtures.weights[rows, None]
    return drawn


def draws(
    model: Factors, users: Array, items: Array, n_draws: int, rng: Generator
) -> Iterator[Array]:
    """Joint draws of P(r | u, d), as [draw, pair, r], for one run of pairs at a time."""
    (users, u), (items, d) = (np.unique(ids, return_inverse=True) for ids in (users, items))
    own = draw_vectors(model.users, users, n_draws, rng)
    other = draw_vectors(model.items, items, n_draws, rng)
    for some in gen_batches(len(u), CELLS // n_draws // len(model.levels) + 1) if len(u) else ():
        x, y = own[u[some]], other[d[some]]
        log_odds = np.einsum("nsk,nsk->sn", x[..., 1:], y[..., 1:]) + (x[..., 0] + y[..., 0]).T
        yield level_proba(log_odds, 0, model.cuts, model.levels)


def expectation_draws(
    model: Factors, users: Array, items: Array, values: Array, n_draws: int, rng: Generator
) -> Array:
    """Joint draws of Σ_r P(r | u, d) values[r] for a whole table, as [draw, user, item]."""
    y = draw_vectors(model.items, items, n_draws, rng).transpose(1, 2, 0)
    x = draw_vectors(model.users, users, n_draws, rng).swapaxes(0, 1)
    log_odds = x[..., 1:] @ y[:, 1:] + x[..., :1] + y[:, :1]
    ordered = values[model.levels.argsort()].astype(np.float32)
    expected = np.full_like(log_odds, ordered[0])
    for rise, cut in zip(np.diff(ordered), model.cuts.astype(np.float32), strict=True):
        expected += rise * _sigmoid(log_odds - cut)
    return expected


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


def _terms(
    model: Factors, users: Array, items: Array, steps: ModuleType, at_once: int
) -> Iterator[tuple[slice, Terms]]:
    """(F2) for one run of pairs at a time."""
    (own, u), (other, d) = _posteriors_of(model.users, users), _posteriors_of(model.items, items)
    for first in range(0, len(u), at_once):
        some = slice(first, first + at_once)
        i, j, width = own.firsts[u[some]], other.firsts[d[some]], other.sizes[d[some]]
        sizes = own.sizes[u[some]] * width
        starts = sizes.cumsum() - sizes
        pair = np.arange(len(sizes)).repeat(sizes)
        row, column = np.divmod(
            (np.arange(len(pair)) - starts[pair]).astype(np.uint8), width.astype(np.uint8)[pair]
        )
        i, j = i[pair] + row, j[pair] + column
        m, s2 = steps.pair_log_odds(own.moments, other.moments, i, j, model.users.size)
        yield some, Terms(starts, own.weights[i] * other.weights[j], m, s2)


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
    """From P(r ≥ j) to P(r), along the first axis. Rounding must not rule a class out."""
    padded = np.concatenate([np.ones_like(above[:1]), above, np.zeros_like(above[:1])])
    return np.maximum(padded[levels] - padded[levels + 1], 1e-12)


def _sigmoid(x: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # several times as fast as SciPy's expit
