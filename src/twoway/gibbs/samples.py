"""Sums over kept samples, held as users[u, s, k], items[d, s, c] and table[s, k, c, r].

In a one-way model θ_R is the ungrouped side's rows, which run over (k, r). The table is then the
identity, with an axis r of length 1. So just one of the three factors depends on r.
"""

import numpy as np
from numpy.random import Generator

from twoway.reference.notation import Array

CELLS = 1 << 21  # numbers in any one temporary array


def compact(values: Array) -> Array:
    """Single precision, and nothing so small that products of it turn subnormal and slow."""
    return np.maximum(values, 1e-12, dtype=np.float32)


def by_value(rows: Array, K: int) -> Array:
    """A side's rows with their last axis as two, [k, r]. For a grouped side, r has length 1."""
    return rows.reshape(*rows.shape[:-1], K, rows.shape[-1] // K)


def expected_rows(rows: Array, K: int, values: Array) -> Array:
    """Σ_r values[r] rows[..., (k, r)], or the rows themselves if they do not depend on r."""
    return rows if rows.shape[-1] == K else by_value(rows, K) @ values.astype(np.float32)


def expected_table(table: Array, values: Array) -> Array:
    """The same for the table, which keeps an axis r of length 1."""
    return table @ values.astype(np.float32)[:, None] if table.shape[-1] == len(values) else table


def by_group(items: Array, table: Array) -> Array:
    """P(r | user group k, item) in each sample, as [item, r, s, k], from items[item, s, c]."""
    S, K, C, R = table.shape
    rows = by_value(items, C).transpose(1, 0, 3, 2)
    product = rows.reshape(S, -1, C) @ table.transpose(0, 2, 3, 1).reshape(S, C, R * K)
    return np.ascontiguousarray(product.reshape(S, -1, rows.shape[2] * R, K).transpose(1, 2, 0, 3))


def mean_table(users: Array, groups: Array) -> Array:
    """Equation (1) for all these users[user, s, k] and items' `by_group`, as [item, r, user]."""
    n_items, R, S, K = groups.shape
    rows = by_value(users, K).transpose(3, 0, 1, 2)
    product = groups.reshape(-1, S * K) @ rows.reshape(-1, S * K).T
    product /= S
    return product.reshape(n_items, R * len(rows), len(users))


def each_proba(users: Array, items: Array, table: Array) -> Array:
    """The terms of equation (1), as [s, pair, r], from each pair's two rows [pair, s, k]."""
    S, K, C, R = table.shape
    own, other = by_value(users, K).transpose(1, 0, 3, 2), by_value(items, C)
    by_cluster = own.reshape(S, -1, K) @ table.reshape(S, K, C * R)
    by_cluster = by_cluster.reshape(S, len(users), own.shape[2], C, R)
    terms = np.einsum("snucr,nscd->snurd", by_cluster, other)  # u, r and d: each factor's values
    return terms.reshape(S, len(users), np.prod(terms.shape[2:]))


def draw_evenly(weights: Array, n: int, rng: Generator) -> Array:
    """For each row of weights, n draws of a column, each within one of its expected number.

    The last column takes whatever weight the others leave.
    """
    reached = weights[:, :-1].cumsum(axis=1) * n + rng.random((len(weights), 1), np.float32)
    times = np.diff(np.minimum(reached.astype(np.int32), n), axis=1, prepend=0, append=n)
    columns = np.tile(np.arange(weights.shape[1], dtype=np.int16), len(weights))
    return rng.permuted(columns.repeat(times.ravel()).reshape(-1, n), axis=1)
