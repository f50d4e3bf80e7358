"""What keeps the two backends in step, so that one seed gives both the same numbers.

Nothing here is part of a model. Any other source of uniforms and gammas would sample as well.
"""

import numpy as np
from numpy.random import Generator

from .notation import Array, Triplets

# Tiny priors shrink a gamma by at most this, so that a product of three is still a normal float.
LOG_FLOOR = -200.0
KEY_STEP = 0x9E3779B97F4A7C15  # from one round of proposals to the next
MAX_GAMMAS = 2**32 // 3  # each takes three of a key's uniforms


def prepare(data: Triplets, n_threads: int = 1) -> Triplets:
    """Arrange the ratings for sweeping. Plain loops need no arrangement, and use no threads."""
    return data


def draw_key(rng: Generator) -> int:
    """Draw the 64 bits that decide every uniform of one step."""
    return rng.bit_generator.random_raw()


def keyed_uniforms(key: int, n: Array) -> Array:
    """The uniforms numbered n, each the middle of one of 2³⁰ equal parts of (0, 1).

    Each depends on the key and on its n alone, so a kernel may draw them in any order. As in
    SplitMix (Steele, Lea and Flood 2014), n steps through the integers by the golden ratio and is
    then scrambled, here by the 32-bit finaliser of MurmurHash3 (Appleby 2011).
    """
    high, low = divmod(key, 2**32)
    x = (n.astype(np.uint32) * 0x9E3779B9 + low) ^ high
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return (((x ^ (x >> 16)) >> 2) + 0.5) / 2**30


def check_dirichlet(alpha: Array) -> None:
    """Refuse parameters that no Dirichlet has, or more of them than one key can serve."""
    if not 0 < alpha.min() <= alpha.max() < np.inf:
        raise ValueError(
            "A Dirichlet's parameters must be positive and finite, but they range"
            f" from {alpha.min()} to {alpha.max()}."
        )
    if alpha.size > MAX_GAMMAS:
        raise ValueError(f"A table of Dirichlets can have at most {MAX_GAMMAS:,} cells.")


def gammas(alpha: Array, rng: Generator) -> Array:
    """Draw each Gamma(α), up to a factor that is shared along the last axis.

    Marsaglia and Tsang (2000) propose d (1 + z / √(9d))³ for a normal z and d = α − 1/3, and accept
    it with a chance of at least 0.95. Below α = 1 they draw Gamma(α + 1) exp(−E / α) instead, for
    an exponential E. The margin by which a proposal was accepted is such an E.
    """
    check_dirichlet(alpha)
    key, small = draw_key(rng), alpha < 1
    all_d = np.ravel(alpha + small) - 1 / 3
    gamma, margin = np.empty((2, alpha.size))
    left = np.arange(alpha.size)
    while len(left):
        d = all_d[left]
        radius, angle, trial = keyed_uniforms(key, 3 * left + np.arange(3)[:, None])
        z = np.sqrt(-2 * np.log(radius)) * np.cos(np.pi * angle)  # Box and Muller's normal
        v = np.maximum(1 + z / np.sqrt(9 * d), 1e-100) ** 3  # a proposal below 0 is rejected
        gamma[left] = d * v
        margin[left] = z * z / 2 + d * (1 - v + np.log(v)) - np.log(trial)
        left, key = left[margin[left] <= 0], (key + KEY_STEP) % 2**64
    # For a tiny α the factor underflows, unless it is kept as a log until the row is rescaled.
    log_factor = margin.reshape(alpha.shape) / -alpha * small
    log_factor -= log_factor.max(axis=-1, keepdims=True)
    return gamma.reshape(alpha.shape) * np.exp(np.maximum(log_factor, LOG_FLOOR))
