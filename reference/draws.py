"""The two distributions that every model is made of: the categorical and the Dirichlet."""

from bisect import bisect_left
from itertools import accumulate

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln

from .notation import Alpha, Array
from .plumbing import draw_key, gammas, keyed_uniforms


def uniforms(N: int, rng: Generator) -> Array:
    """N independent uniforms between 0 and 1, one for each rating."""
    return keyed_uniforms(draw_key(rng), np.arange(N))


def categorical(weights: Array, uniform: float) -> int:
    """Pick k with probability weights[k] / Σ weights.

    Lay the weights end to end, and see in which of them the uniform's share of the total falls.
    """
    cumulative = list(accumulate(weights.tolist()))
    return bisect_left(cumulative, uniform * cumulative[-1])


def dirichlet(alpha: Array, rng: Generator) -> Array:
    """Draw from Dir(α) along the last axis: independent gammas, divided by their sum.

    x_k = g_k / Σ g,   g_k ~ Gamma(α_k)
    """
    g = gammas(alpha, rng)
    return g / g.sum(axis=-1, keepdims=True)


def log_dirichlet(x: Array, alpha: Alpha) -> float:
    """The log density of Dir(α), summed over the vectors along the last axis of x.

    Dir(x | α) = Γ(Σ α_k) / Π Γ(α_k) · Π x_k^(α_k − 1)
    """
    alpha = np.broadcast_to(alpha, x.shape)
    normaliser = gammaln(alpha.sum(axis=-1)).sum() - gammaln(alpha).sum()
    return float(normaliser + ((alpha - 1) * np.log(x)).sum())
