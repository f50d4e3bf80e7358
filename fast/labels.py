"""The ratings as the kernel wants them, and how every model draws and counts its labels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from ..reference.notation import Array, Labels, Triplets
from ..reference.plumbing import draw_key
from .builds import chosen

T = TypeVar("T")

kernels = chosen()


@dataclass(frozen=True, eq=False)
class Prepared(Triplets):
    """Triplets that are sorted into runs, for each side when it is first swept."""

    n_threads: int = 1

    @cached_property
    def user_runs(self) -> Any:
        return kernels.Runs(self.u, self.r, self.N_U, self.N_R)

    @cached_property
    def document_runs(self) -> Any:
        return kernels.Runs(self.d, self.r, self.N_D, self.N_R)

    def __reduce__(self) -> tuple:
        """A worker on another machine is sent the triplets, and sorts them itself."""
        return Prepared, (self.u, self.d, self.r, self.N_U, self.N_D, self.N_R, self.n_threads)


def prepare(data: Triplets, n_threads: int = 1) -> Prepared:
    """Arrange the ratings for sweeping. The threads share each sweep, and never change it."""
    u, d = (np.ascontiguousarray(codes, np.int32).view(np.uint32) for codes in (data.u, data.d))
    r = np.ascontiguousarray(data.r, np.uint8)
    return Prepared(u, d, r, data.N_U, data.N_D, data.N_R, n_threads)


def preparing(function: Callable[..., T]) -> Callable[..., T]:
    """Let a function take plain triplets too, at the cost of sorting them at every call."""

    @wraps(function)
    def with_prepared(data: Triplets, *arguments: Any, **options: Any) -> T:
        return function(
            data if isinstance(data, Prepared) else prepare(data), *arguments, **options
        )

    return with_prepared


def draw_labels(
    data: Prepared,
    runs: Any,
    weights: Array,
    table: Array,
    other: Array,
    rng: Generator,
    power: float,
) -> tuple[Labels, Array, Array]:
    """Draw each rating's label k with weight weights[its id, k] * table[k, other[n], r[n]].

    Returns the labels, and their counts [id, k] and [k, other, r].
    """
    if power != 1:
        weights, table = weights**power, table**power
    other = np.ascontiguousarray(other, np.uint8 if other.dtype == np.uint8 else np.uint32)
    weights, table = np.ascontiguousarray(weights, float), np.ascontiguousarray(table.T, float)
    labels, by_id, (by_cell, *more) = kernels.draw_labels(
        other, runs, draw_key(rng), weights, table, data.n_threads
    )
    return labels, by_id, sum(more, by_cell).T


def tally(shape: tuple[int, ...], *columns: Array) -> Array:
    """How many ratings fall in each cell of a table that the columns index."""
    return np.bincount(np.ravel_multi_index(columns, shape), minlength=prod(shape)).reshape(shape)
