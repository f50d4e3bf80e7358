"""The slides' algorithms: the twin of `reference.iterative_mixture`, which explains each function.

Methods 1 to 4 are sparse products, and an EM step is one kernel. Pass S through `prepare` first.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from ..reference import iterative_mixture as reference
from ..reference.iterative_mixture import (
    OVER_CLUSTERS as OVER_CLUSTERS,
    OVER_ITEMS as OVER_ITEMS,
    ROUNDING,
    Mixture as Mixture,
    Selections as Selections,
    first_preferences as first_preferences,
    normalize as normalize,
    propose as propose,
    rescale as rescale,
)
from ..reference.notation import Array
from .labels import kernels


@dataclass(frozen=True, eq=False)
class Prepared(Selections):
    """Selections that become a sparse matrix when they are first used."""

    @cached_property
    def matrix(self) -> csr_array:
        return csr_array((self.s, (self.u, self.a)), (self.n, self.m), float)

    @cached_property
    def rows(self) -> tuple[Array, Array, Array]:
        S = self.matrix
        return S.indptr.astype(np.int64), S.indices.astype(np.int32, copy=False), S.data

    @cached_property
    def totals(self) -> Array:
        S_u = self.matrix.sum(axis=1)[:, None]
        return np.where(S_u > 0, S_u, 1)

    @cached_property
    def T(self) -> "Prepared":
        return Prepared(self.a, self.u, self.s, self.m, self.n)


def prepare(S: Selections) -> Prepared:
    return Prepared(S.u, S.a, S.s, S.n, S.m)


def selected(S: Prepared, w: Array) -> Array:
    return S.matrix @ w


def first_method(S: Prepared, w: Array, axis: int) -> Array:
    return normalize(selected(S, w), axis)


def contrast(S: Prepared, w: Array) -> Array:
    elsewhere = w.sum(axis=1, keepdims=True) - w
    return selected(S, (w - elsewhere / max(w.shape[1] - 1, 1)) * (w != 0)) / S.totals


def second_method(S: Prepared, w: Array, axis: int) -> Array:
    return rescale((contrast(S, w) + 1) / 2, axis)


def stretch(S: Prepared, w: Array) -> Array:
    C, p_hat = w.shape[1], contrast(S, w)
    size, is_up = abs(p_hat), p_hat >= 0
    curve = size ** np.where(is_up, 0.3, 0.2) * np.where(is_up, 1 - 1 / C, -1 / C)
    return (curve * (size >= ROUNDING) + 1 / C) * (selected(S, w) != 0)


def third_method(S: Prepared, w: Array, axis: int) -> Array:
    return normalize(stretch(S, w), axis)


def fourth_method(S: Prepared, w: Array, axis: int) -> Array:
    return rescale(stretch(S, w), axis)


METHODS: dict[int, Any] = {1: first_method, 2: second_method, 3: third_method, 4: fourth_method}


def average(old: Array, proposed: Array, theta: float) -> Array:
    return proposed if theta == 1 else reference.average(old, proposed, theta)


def change(old: Array, proposed: Array, axis: int) -> float:
    total = cdist(old.reshape(1, -1), proposed.reshape(1, -1), "cityblock")  # makes no copies
    return total.item() / old.shape[1 - axis]


def log_likelihood(S: Selections, model: Mixture) -> float:
    return S.s @ np.log(sum(p[S.u] * w[S.a] for p, w in zip(model.p.T, model.w.T, strict=True)))


def responsibilities(S: Selections, model: Mixture) -> Array:
    return normalize(model.p[S.u] * model.w[S.a], OVER_CLUSTERS)


def count(S: Selections, q: Array) -> Array:
    return csr_array((S.s, (S.u, np.arange(len(q)))), (S.n, len(q))) @ q


def leave_out(S: Selections, q: Array, w: Array, alpha: Array) -> Array:
    return normalize(((count(S, q) + alpha)[S.u] - S.s[:, None] * q) * w[S.a], OVER_CLUSTERS)


def em_step(S: Prepared, model: Mixture, alpha: Array, beta: float, leave_one_out: bool) -> Mixture:
    """The kernel fuses `responsibilities`, `leave_out` and `count`."""
    p, w, alpha = (np.ascontiguousarray(x, float) for x in (*model, alpha))
    if p.shape != (S.n, *alpha.shape) or w.shape != (S.m, *alpha.shape):
        raise ValueError(f"p and w must have {S.n} and {S.m} rows, and a column for each alpha.")
    p, counts = kernels.mixture_em(*S.rows, p, w, alpha, leave_one_out)
    return Mixture(p, normalize(beta + counts, OVER_ITEMS))
