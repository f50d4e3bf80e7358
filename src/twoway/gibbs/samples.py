"""Sums over kept samples, held as users[u, s, k], items[d, s, c] and table[s, k, c, r]."""

import numpy as np
from numpy.random import Generator

from twoway.reference.notation import Array

CELLS = 1 << 21  # numbers in any one temporary array


def compact(values: Array) -> Array:
    """Single precision, and nothing so small that products of it turn subnormal and slow."""
    return np.maximum(values, 1e-12, dtype=np.float32)


def by_group(items: Array, table: Array) -> Array:
    """P(r | user group k, item) in each sample, as [item, r, s, k], from items[item, s, c]."""
    S, K, C, R = table.shape
    product = items.swapaxes(0, 1) @ table.transpose(0, 2, 3, 1).reshape(S, C, R * K)
    return np.ascontiguousarray(product.reshape(S, -1, R, K).transpose(1, 2, 0, 3))


def mean_table(users: Array, groups: Array) -> Array:
    """Equation (1) for all these users[user, s, k] and items' `by_group`, as [item, r, user]."""
    n_items, R, S, K = groups.shape
    product = groups.reshape(-1, S * K) @ users.reshape(-1, S * K).T
    product /= S
    return product.reshape(n_items, R, len(users))


def each_proba(users: Array, items: Array, table: Array) -> Array:
    """The terms of equation (1), as [s, pair, r], from each pair's two rows [pair, s, k]."""
    S, K, C, R = table.shape
    by_cluster = (users.swapaxes(0, 1) @ table.reshape(S, K, C * R)).reshape(S, len(users), C, R)
    return np.einsum("sncr,nsc->snr", by_cluster, items)


def draw_evenly(weights: Array, n: int, rng: Generator) -> Array:
    """For each row of weights, n draws of a column, each within one of its expected number.

    The last column takes whatever weight the others leave.
    """
    reached = weights[:, :-1].cumsum(axis=1) * n + rng.random((len(weights), 1), np.float32)
    times = np.diff(np.minimum(reached.astype(np.int32), n), axis=1, prepend=0, append=n)
    columns = np.tile(np.arange(weights.shape[1], dtype=np.int16), len(weights))
    return rng.permuted(columns.repeat(times.ravel()).reshape(-1, n), axis=1)
