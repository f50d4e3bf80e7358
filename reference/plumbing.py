"""What keeps the two backends in step, so that one seed gives both the same numbers.

Nothing here is part of a model. Any other source of uniforms and gammas would sample as well.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from .notation import Array, Triplets

# Tiny priors shrink a gamma by at most this, so that a product of three is still a normal float.
LOG_FLOOR = -200.0
BLOCK = 1 << 17  # gammas that one stream draws; more are shared among several streams


def prepare(data: Triplets, n_threads: int = 1) -> Triplets:
    """Arrange the ratings for sweeping. Plain loops need no arrangement, and use no threads."""
    return data


def draw_key(rng: Generator) -> int:
    """Draw the 64 bits that decide every uniform of one step."""
    return rng.bit_generator.random_raw()


def keyed_uniforms(key: int, N: int) -> Array:
    """A uniform on [0, 1) for each of N ratings, by SplitMix64 (Steele, Lea and Flood 2014).

    The nth depends on the key and on n alone, so ratings can be visited in any order.
    """
    z = np.uint64(key) + np.arange(1, N + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> 31)) >> 12) / 2**52


def gammas(alpha: Array, rng: Generator, each: Callable = map) -> Array:
    """Draw each Gamma(α), up to a factor that is shared along the last axis.

    A large table is drawn in blocks of rows, which `each` may hand to several threads.
    """
    if alpha.size > BLOCK and alpha.ndim > 1 and len(alpha) > 1:
        blocks = np.array_split(alpha, min(len(alpha), -(-alpha.size // BLOCK)))
        return np.concatenate(list(each(_block_of_gammas, blocks, rng.spawn(len(blocks)))))
    return _block_of_gammas(alpha, rng)


def _block_of_gammas(alpha: Array, rng: Generator) -> Array:
    alpha = np.ascontiguousarray(alpha)  # sums round alike only when memory is laid out alike
    if not (least := alpha.min()) > 0:
        raise ValueError(f"A Dirichlet's parameters must be positive, and one is {least}.")
    if least >= 1:
        return rng.standard_gamma(alpha)
    # Gamma(α) is Gamma(α + 1) U^(1/α), whose second factor underflows unless kept as a log.
    log_factor = rng.standard_exponential(alpha.shape) / -alpha
    log_factor -= log_factor.max(axis=-1, keepdims=True)
    return rng.standard_gamma(alpha + 1) * np.exp(np.maximum(log_factor, LOG_FLOOR))
