"""A chain's first labels: at random, as in the paper, or from clusters of the ratings' spectrum."""

import numpy as np
from numpy.random import Generator

from twoway.gibbs.plan import Plan
from twoway.reference.notation import Array, Labels, State, Triplets

SCATTERED = 0.1  # the share of labels left random, so that no group starts out of an id's reach


def first_state(
    data: Triplets, plan: Plan, points: tuple[Array | None, Array | None], rng: Generator
) -> State:
    labels = [
        first_labels(ids, K, own, rng)
        for ids, K, own in zip((data.u, data.d), plan.n_groups, points, strict=False)
    ]
    u_star, d_star, *_ = *labels, data.d  # an ungrouped document is its own d*
    return State(u_star, d_star, plan.model.count(data, *labels, *plan.n_groups))


def first_labels(ids: Array, K: int, points: Array | None, rng: Generator) -> Labels:
    if points is None:
        return rng.integers(K, size=len(ids), dtype=np.uint8)
    # Picking ids through their ratings weights each by how much is known of it.
    sample = points[ids[rng.integers(len(ids), size=max(1000, 20 * K))]]
    labels = _nearest(points, _k_means(sample, K, rng)).astype(np.uint8).take(ids)
    scattered = rng.integers(len(ids), size=int(SCATTERED * len(ids)))
    labels[scattered] = rng.integers(K, size=len(scattered), dtype=np.uint8)
    return labels


def _k_means(points: Array, K: int, rng: Generator) -> Array:
    """Lloyd's steps by hand, since scikit-learn's depend on how many threads it finds."""
    from sklearn.cluster import kmeans_plusplus  # slow to import, and only a fit needs it

    centres, _ = kmeans_plusplus(points.astype(float), K, random_state=rng.integers(2**31))
    centres = centres.astype(np.float32)
    for _ in range(10):
        members = _nearest(points, centres) == np.arange(K)[:, None]
        centres = (members @ points + centres) / (members.sum(axis=1, keepdims=True) + 1)
    return centres


def _nearest(points: Array, centres: Array) -> Array:
    return (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
