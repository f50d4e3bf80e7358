"""Posterior samples in one form for all the models, and equation (1) from them.

Every model's P(r | u, d, ψ) is  Σ_k Σ_c users[u, k] items[d, c] table[k, c, r].
Where a side is grouped, its rows are memberships. Where it is not, its rows are θ_R itself,
flattened over (group, r), and the table merely picks the right entries.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from twoway.arrays import renumber
from twoway.gibbs.plan import Plan
from twoway.reference.notation import Array
from twoway.reference.user_urp_gen import bayes_rule

CELLS = 1 << 21  # numbers in any one temporary array
CELLS_PER_PAIR = 30  # a matrix product gives about this many cells in the time of one lone pair
PAIRS_AT_ONCE = 64  # few enough to stay in the cache


class Samples(NamedTuple):
    """Samples of ψ, which a chain keeps one at a time and the model holds along an axis s."""

    users: Array  # [u, s, k]
    items: Array  # [d, s, c]
    table: Array  # [s, k, c, r]


def from_parameters(psi: Any, plan: Plan, u: Any = slice(None), d: Any = slice(None)) -> Samples:
    """One sample, with no axis s, for these users and documents."""
    users = bayes_rule(psi.beta_U[:, u], psi.theta_U) if plan.generative else psi.beta_U[u]
    if plan.K_D is None:
        K, _, R = psi.theta_R.shape
        return Samples(users, psi.theta_R[:, d].swapaxes(0, 1).reshape(-1, K * R), _picker(K, R))
    items = bayes_rule(psi.beta_D[:, d], psi.theta_D) if plan.generative else psi.beta_D[d]
    return Samples(users, items, psi.theta_R)


@cache
def _picker(K: int, R: int) -> Array:
    """The table[k, c, r] that is 1 where c stands for (k, r), and 0 elsewhere."""
    return np.eye(K * R).reshape(K * R, K, R).swapaxes(0, 1)


def compact(values: Array) -> Array:
    """Single precision, and nothing so small that products of it turn subnormal and slow."""
    return np.maximum(values, 1e-12).astype(np.float32)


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
    return product.reshape(n_items, R, -1)


def mean_proba(samples: Samples, users: Array, items: Array) -> Array:
    """Equation (1), the mean of P(r | u, d, ψ) over the kept samples, as [pair, r].

    Pairs are taken in blocks of items. A block that asks for much of its part of the users x items
    table gets that part by one matrix product; any other is computed pair by pair.
    """
    S, K, _, R = samples.table.shape
    table = samples.table.astype(float)
    proba = np.empty((len(users), R))
    distinct, column = renumber(items, len(samples.items))
    per_block = max(1, CELLS // (S * K * R))
    block_of = (column // per_block).astype(np.min_scalar_type(len(distinct) // per_block))
    order = np.argsort(block_of, kind="stable")
    for block, pairs in enumerate(np.split(order, np.bincount(block_of).cumsum()[:-1])):
        first = block * per_block
        groups = by_group(samples.items[distinct[first : first + per_block]], table)
        asked, row = renumber(users[pairs], len(samples.users))
        if 0 < len(asked) * len(groups) <= min(CELLS_PER_PAIR * len(pairs), 8 * CELLS):
            part = [
                mean_table(samples.users[asked[some]].astype(float), groups)
                for some in gen_batches(len(asked), per_block * R)
            ]
            proba[pairs] = np.concatenate(part, axis=2)[column[pairs] - first, :, row]
            continue
        for some in np.array_split(pairs, len(pairs) // PAIRS_AT_ONCE + 1):
            own = samples.users[users[some]].reshape(-1, S * K, 1).astype(float)
            proba[some] = (groups[column[some] - first].reshape(-1, R, S * K) @ own)[..., 0]
    return proba / np.einsum("nr->n", proba)[:, None]


def each_proba(samples: Samples, users: Array, items: Array) -> Array:
    """The terms of equation (1), as [s, pair, r]. The ids are given as [pair, s]."""
    S, K, C, R = samples.table.shape
    s = np.arange(S)[:, None]
    own = samples.users.reshape(-1, K).take(users.T.astype(np.intp) * S + s, 0)
    other = samples.items.reshape(-1, C).take(items.T.astype(np.intp) * S + s, 0)
    by_cluster = (own @ samples.table.reshape(S, K, C * R)).reshape(*own.shape[:2], C, R)
    return np.einsum("sncr,snc->snr", by_cluster, other)
