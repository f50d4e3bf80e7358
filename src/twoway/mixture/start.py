"""Step 1 of the slides: the first weights w_0, by soft clustering on Pearson correlation.

The slides say no more than that, so the details are a reconstruction. The items × items
correlations are never formed: all that is needed is their product with a few columns.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.linalg import qr
from scipy.sparse import csr_array
from sklearn.cluster import KMeans

from twoway.reference.iterative_mixture import OVER_ITEMS, Selections, normalize
from twoway.reference.notation import Array

N_PASSES = 6  # of subspace iteration
N_SPARE = 10  # further vectors, which speed its convergence
N_ANCHORS = 20_000  # the most selected items, which place the clusters' centres

Product = Callable[[Array], Array]


def pearson_start(S: Selections, C: int, rng: Generator) -> Array:
    """Group the items into C cores, and let each item join every core that it is close to.

    An item's weight in a cluster is its mean correlation with the core, if that is at least half
    of its best. An item that correlates with no core joins them all.
    """
    variance, correlate = correlations(S)
    points = embed(correlate, S.m, C, rng)
    cores = np.eye(C)[group(points, variance, C, rng)]
    closeness = correlate(normalize(cores, OVER_ITEMS))
    best = closeness.max(axis=1, keepdims=True)
    w = np.where(closeness >= best / 2, closeness, 0)
    w[best[:, 0] < 1e-12] = max(best.mean(), 1e-12) / C
    return normalize(w, OVER_ITEMS)


def correlations(S: Selections, shrinkage: float = 1) -> tuple[Array, Product]:
    """Each item's variance over the users, and the function X → R X for the correlations R.

    Two items that only one user selected have a correlation of 1, and such accidents would fill
    the clusters. So `shrinkage` times the mean variance is added to each item's.
    """
    chosen = csr_array((np.ones(len(S.s)), (S.u, S.a)), (S.n, S.m))
    mean = np.bincount(S.a, minlength=S.m) / S.n
    variance = mean * (1 - mean)
    spread = np.sqrt(variance + shrinkage * variance.mean())[:, None]
    spread[spread == 0] = np.inf

    def correlate(X: Array) -> Array:
        X = np.ascontiguousarray(X / spread)
        return (chosen.T @ (chosen @ X) / S.n - np.outer(mean, mean @ X)) / spread

    return variance, correlate


def embed(correlate: Product, m: int, C: int, rng: Generator) -> Array:
    """A unit vector for each item, from R's top C eigenvectors: correlated items lie close."""
    basis = rng.standard_normal((m, min(C + N_SPARE, m)))
    for _ in range(N_PASSES):
        basis, _ = qr(correlate(basis), mode="economic", check_finite=False)
    values, vectors = np.linalg.eigh(basis.T @ correlate(basis))
    points = basis @ (vectors * np.sqrt(values.clip(0)))[:, -C:]
    return points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-6)


def group(points: Array, variance: Array, C: int, rng: Generator) -> Array:
    """Each item's core, by k-means. With fewer than C distinct items, some cores stay empty."""
    anchors = np.argsort(-variance, kind="stable")[: max(N_ANCHORS, C)]
    n_distinct = len(np.unique(points[anchors].round(4), axis=0))
    k_means = KMeans(min(C, n_distinct), n_init=5, random_state=rng.integers(2**31))
    k_means.fit(points[anchors], sample_weight=variance[anchors] + 1e-9)
    return k_means.predict(points)
