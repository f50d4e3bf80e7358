"""The leading eigenvectors of a matrix that is too large to form."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from twoway.reference.notation import Array

N_SPARE = 10  # further vectors, which speed the convergence


def top_eigenpairs(
    times: Callable[[Array], Array], size: int, k: int, n_passes: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The k largest eigenvalues, in rising order, and their vectors, by subspace iteration.

    `times` multiplies some columns by the matrix, which must be positive semidefinite.
    """
    basis = rng.standard_normal((size, min(k + N_SPARE, size)))
    for _ in range(n_passes):
        basis, _ = qr(times(basis), mode="economic", check_finite=False)
    values, vectors = np.linalg.eigh(basis.T @ times(basis))
    return values[-k:].clip(0), basis @ vectors[:, -k:]
