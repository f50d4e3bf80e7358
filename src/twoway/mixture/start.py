"""Step 1 of the slides: the first weights w_0, by soft clustering on Pearson correlation.

The slides say no more than that, so the details are a reconstruction. The items × items
correlations are never formed: all that is needed is their product with a few columns.
"""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from sklearn.cluster import KMeans

from twoway.mixture.eigen import top_eigenpairs
from twoway.reference.iterative_mixture import OVER_ITEMS, Selections, normalize
from twoway.reference.notation import Array

MOST_BY_DEFAULT = 20  # clusters
N_PASSES = 6  # of subspace iteration
N_DRAWS = 30_000  # of items, the popular ones more often, which place the clusters' centres


class Correlations:
    """The Pearson correlations R between items, over the users, of being selected at all.

    Two items that only one user selected have a correlation of 1, and such accidents would fill
    the clusters. So each item's variance is raised by what one more selection would add.
    """

    def __init__(self, S: Selections) -> None:
        self.n, self.m = S.n, S.m
        self.chosen = csr_array((np.ones(len(S.s)), (S.u, S.a)), (S.n, S.m))
        self.mean = np.bincount(S.a, minlength=S.m) / S.n
        self.variance = self.mean * (1 - self.mean)
        self.spread = np.sqrt(self.variance + 1 / S.n)[:, None]

    def __matmul__(self, X: Array) -> Array:
        X = np.divide(X, self.spread, order="C")
        together = self.chosen.T @ (self.chosen @ X) / self.n
        return (together - np.outer(self.mean, self.mean @ X)) / self.spread

    def noise_level(self) -> float:
        """The largest eigenvalue to expect if the items were independent (Marchenko-Pastur)."""
        diagonal = self.variance / self.spread[:, 0] ** 2
        return (np.sqrt(diagonal.max()) + np.sqrt(diagonal.sum() / self.n)) ** 2


def pearson_starts(S: Selections, C: int | None, n_starts: int, rng: Generator) -> Array:
    """Several w_0, as [start, a, c]. Each groups the items into C cores, and then softens them."""
    R = Correlations(S)
    values, vectors = top_eigenpairs(R.__matmul__, S.m, C or MOST_BY_DEFAULT, N_PASSES, rng)
    if C is None:  # C clusters differ in C - 1 directions
        C = int(np.clip(np.sum(values > R.noise_level()) + 1, 2, MOST_BY_DEFAULT))
    points = (vectors * np.sqrt(values))[:, -C:]
    return np.stack([soften(R, group(points, R.variance, C, rng)) for _ in range(n_starts)])


def group(points: Array, variance: Array, C: int, rng: Generator) -> Array:
    """The cores as [a, c], by k-means on directions. With few distinct items, some stay empty."""
    points = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-6)
    draws = rng.multinomial(N_DRAWS, normalize(variance, axis=0))
    drawn = points[draws > 0]
    n_distinct = len(np.unique(drawn.round(4), axis=0))
    k_means = KMeans(min(C, n_distinct), n_init=10, random_state=rng.integers(2**31))
    return np.eye(C)[k_means.fit(drawn, sample_weight=draws[draws > 0]).predict(points)]


def soften(R: Correlations, cores: Array) -> Array:
    """Weigh an item by its mean correlation with each core, if that is at least half of its best.

    An item that correlates with no core joins them all.
    """
    closeness = R @ normalize(cores, OVER_ITEMS)
    best = closeness.max(axis=1, keepdims=True)
    w = np.where(closeness >= best / 2, closeness, 0)
    w[best[:, 0] < 1e-12] = max(best.mean(), 1e-12) / cores.shape[1]
    return normalize(w, OVER_ITEMS)
