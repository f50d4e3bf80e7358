"""The twin of `reference.two_way_factors`, which explains each function. It works in float32."""

import numpy as np

from ..reference.moments import Components, Groups, Rated
from ..reference.notation import Array
from ..reference.two_way_factors import (
    MOST_COMPONENTS as MOST_COMPONENTS,
    ONE_BY_ONE as ONE_BY_ONE,
    TOLERANCE as TOLERANCE,
    at_least as at_least,
    edges_of as edges_of,
    evidence as evidence,
    kappa as kappa,
    log_odds as log_odds,
    merge as merge,
    see_evidence as see_evidence,
    see_rating as see_rating,
    see_trait as see_trait,
)
from .labels import kernels


def pair_log_odds(users: Array, items: Array, u: Array, d: Array, size: int) -> tuple[Array, Array]:
    """(F2)"""
    u, d = (np.ascontiguousarray(rows, np.int64) for rows in (u, d))
    return kernels.pair_moments(_single(users), _single(items), u, d, size)


def predict(users: Components, items: Components, cuts: Array, size: int) -> Array:
    """(F3)"""
    kinds = 2 * (np.int64, np.int64, np.float32, np.float32)
    arrays = map(np.ascontiguousarray, (*users, *items), kinds)
    return kernels.mean_above_cuts(*arrays, _single(cuts), size)


def update_vectors(
    rated: Rated,
    own: Array,
    other: Array,
    cuts: Array,
    prior_means: Array,
    prior_precision: Array,
    natural: Array,
    step: float,
) -> tuple[Array, Array]:
    """(F4), (F5)"""
    natural, prior = np.array(natural, np.float32), map(_single, (prior_means, prior_precision))
    return kernels.update_vectors(*_data(rated, own, other, cuts), *prior, natural, step), natural


def posteriors(
    rated: Rated,
    own: Array,
    other: Array,
    cuts: Array,
    groups: Groups,
    traits: Array,
    noise: Array,
    metric: Array,
) -> tuple[Array, Array, Array]:
    """(F7), (F8)"""
    seen = (np.ascontiguousarray(part, float) for part in (traits, noise))
    limits = ONE_BY_ONE, TOLERANCE, MOST_COMPONENTS
    return kernels.infer_ids(
        *_data(rated, own, other, cuts), *_in_lanes(groups), *seen, _single(metric.T), *limits
    )


def _single(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


def _data(rated: Rated, own: Array, other: Array, cuts: Array) -> tuple[Array, ...]:
    columns = map(np.ascontiguousarray, rated, (np.int64, np.int32, np.uint8))
    return *columns, _single(other), _single(edges_of(cuts)), _single(own)


def _in_lanes(groups: Groups) -> tuple[Array, Array]:
    """The log weights, and the groups side by side. Spare lanes repeat a group, with no weight."""
    (K, n), width = groups.means.shape, kernels.N_LANES
    table = np.zeros((K + -K % width, n + 2, n + 1), np.float32)  # the means, then the covariances
    table[:, 0, 0] = 1
    table[:K, 0, 1:], table[:K, 2:, 1:] = groups.means, groups.covariances
    table[K:] = table[0]
    log_weights = np.full(len(table), -1e30)
    log_weights[:K] = np.log(groups.weights)
    return log_weights, _single(table.reshape(len(table) // width, width, -1).swapaxes(1, 2))
