"""How `two_way_factors` keeps its data: ratings by id, and Gaussians as rows of numbers.

An id's vector v is its offset and then its factors, and U = (1, v). The one matrix E[U U'] holds
both the mean and the covariance of v. Its upper triangle is kept as a row, padded with zeros.
"""

from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np

from .notation import Array

PADDING = 8  # a row's length is a multiple of this, which suits vector instructions


class Rated(NamedTuple):
    """Some ids' ratings. Those of id i are the entries from starts[i] up to starts[i + 1]."""

    starts: Array
    others: Array  # the id on the other side
    levels: Array  # the rating's place on the scale, from 0

    def of(self, i: int) -> list[tuple[int, int]]:
        """The (other id, level) of each of id i's ratings."""
        hers = slice(self.starts[i], self.starts[i + 1])
        return list(zip(self.others[hers].tolist(), self.levels[hers].tolist(), strict=True))


class Components(NamedTuple):
    """The Gaussians that make up some ids' posteriors."""

    firsts: Array  # [id]: its first component
    sizes: Array  # [id]: its number of components
    weights: Array  # [component]
    moments: Array  # [component, packed E[U U']]

    def of(self, i: int) -> range:
        """The components of id i."""
        return range(self.firsts[i], self.firsts[i] + self.sizes[i])


class Groups(NamedTuple):
    """A mixture of Gaussians over an id's vector and then its traits."""

    weights: Array  # [k]: θ
    means: Array  # [k, dimension]: μ
    covariances: Array  # [k, dimension, dimension]: Σ


@cache
def triangle(size: int) -> tuple[Array, Array, Array]:
    """The rows and columns of an upper triangle's entries, and each matrix entry's place there."""
    i, j = np.triu_indices(size)
    places = np.empty((size, size), int)
    places[i, j] = places[j, i] = np.arange(len(i))
    return i, j, places


def blank(*shape: int) -> Array:
    """Zeros in single precision that start on a line of the cache, where they are read fastest."""
    numbers = np.zeros(prod(shape) + 16, np.float32)
    return numbers[-numbers.ctypes.data % 64 // 4 :][: prod(shape)].reshape(shape)


def pack(matrices: Array) -> Array:
    """Symmetric matrices [..., size, size] as rows, in single precision."""
    i, j, _ = triangle(matrices.shape[-1])
    rows = np.zeros((*matrices.shape[:-2], len(i) + -len(i) % PADDING), np.float32)
    rows[..., : len(i)] = matrices[..., i, j]
    return rows


def unpack(rows: Array, size: int) -> Array:
    """The symmetric matrices that `pack` made these rows from."""
    return rows[..., triangle(size)[2]].astype(float)


def moments_of(mean: Array, covariance: Array | float = 0) -> Array:
    """E[U U'] for vectors v with this mean and covariance."""
    U = np.concatenate([np.ones_like(mean[..., :1]), mean], axis=-1)
    moments = U[..., :, None] * U[..., None, :]
    moments[..., 1:, 1:] += covariance
    return moments


def mean_and_covariance(moments: Array) -> tuple[Array, Array]:
    """The inverse of `moments_of`."""
    mean = moments[..., 0, 1:]
    return mean, moments[..., 1:, 1:] - mean[..., :, None] * mean[..., None, :]


def as_partner(moments: Array) -> Array:
    """E[V V'] from E[U U']: (1, b, y) becomes (b, 1, y), so that U · V = b + a + x · y."""
    order = np.r_[1, 0, 2 : moments.shape[-1]]
    return moments[..., order[:, None], order]
