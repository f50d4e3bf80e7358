"""The twin of `reference.draws`, which explains each function."""

import numpy as np
from numpy.random import Generator

from ..reference.draws import (
    categorical as categorical,
    log_dirichlet as log_dirichlet,
    uniforms as uniforms,
)
from ..reference.notation import Array
from ..reference.plumbing import draw_key
from . import labels


def dirichlet(alpha: Array, rng: Generator, n_threads: int = 1) -> Array:
    """Draw from Dir(α) along the last axis. The threads share the rows, and change no draw."""
    rows = np.ascontiguousarray(alpha, float).reshape(-1, alpha.shape[-1])
    return labels.kernels.draw_dirichlets(draw_key(rng), rows, n_threads).reshape(alpha.shape)
