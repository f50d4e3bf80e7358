"""Principal components, by which the plots place ids and put like ones side by side."""

import numpy as np

from twoway.reference.notation import Array


def leading_components(rows: Array, n: int) -> tuple[Array, Array]:
    """Each row's first `n` principal components, and their shares of the variance."""
    centred = rows - rows.mean(axis=0)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    places = np.pad(left * sizes, [(0, 0), (0, n)])[:, :n]
    shares = np.pad(sizes**2, (0, n))[:n] / max((sizes**2).sum(), 1e-12)
    return places * np.where((places**3).sum(axis=0) < 0, -1, 1), shares  # the sign is arbitrary


def seriate(rows: Array) -> Array:
    """An order in which like rows are near each other."""
    return np.argsort(leading_components(rows, 1)[0][:, 0], kind="stable")
