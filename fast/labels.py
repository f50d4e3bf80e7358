"""The ratings as the kernel wants them, and the two things that every model does with labels."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, wraps
from math import prod
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from ..reference.notation import Array, Labels, Triplets
from ..reference.plumbing import draw_key, gammas
from .builds import widest

T = TypeVar("T")

kernels = widest()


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

    def each(self, function: Callable, *arguments: Iterable) -> Iterable:
        """`map`, over this data's threads."""
        if self.n_threads == 1:
            return map(function, *arguments)
        with ThreadPoolExecutor(self.n_threads) as pool:
            return pool.map(function, *arguments)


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
    count_cells: bool = False,
) -> tuple[Labels, Array, Any]:
    """Draw each rating's label k with weight weights[its id, k] * table[k, other[n], r[n]].

    Returns the labels, their counts [id, k] and, if asked, their counts [k, other, r].
    """
    if power != 1:
        weights, table = weights**power, table**power
    key = draw_key(rng)
    other = np.ascontiguousarray(other, np.uint8 if other.dtype == np.uint8 else np.uint32)
    labels = np.empty(len(data), np.uint8)
    by_id = np.zeros(weights.shape, np.int32)

    def draw_share(share: tuple[int, int]) -> Any:
        by_cell = np.zeros(table.shape[::-1], np.int32) if count_cells else None
        kernels.draw(other, runs, key, weights, table, labels, by_id, by_cell, *share)
        return by_cell.T if by_cell is not None else 0

    if data.n_threads == 1:
        return labels, by_id, draw_share((0, runs.n_ids))
    return labels, by_id, sum(data.each(draw_share, runs.shares(data.n_threads)))


def dirichlet(alpha: Array, rng: Generator, each: Callable = map) -> Array:
    """`reference.draws.dirichlet`, with a large table shared among threads."""
    drawn = gammas(alpha, rng, each)
    return drawn / drawn.sum(axis=-1, keepdims=True)


def tally(shape: tuple[int, ...], *columns: Array) -> Array:
    """How many ratings fall in each cell of a table that the columns index."""
    return np.bincount(np.ravel_multi_index(columns, shape), minlength=prod(shape)).reshape(shape)
