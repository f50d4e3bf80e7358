"""Step 2: the groups, which are a mixture of Gaussians over the ids' vectors and traits."""

import numpy as np
from numpy.random import Generator

from twoway.arrays import evenly
from twoway.reference.moments import Groups, mean_and_covariance, moments_of, triangle, unpack
from twoway.reference.notation import Array

MOST_GROUPS = 16  # by default, the broad one included
IDS_PER_GROUP = 6
NEWCOMER_POWER = 1.5  # at 1 light users are taken for newcomers too often, and at 2 too seldom
N_0 = 5  # ids: the weight of the pooled covariance in a group, and that of the broad group
N_SAMPLED = 2000  # ids, at even steps through the ratings


def effective_number(counts: Array) -> float:
    """How many equally active ids would tell as much as these (Kish)."""
    return counts.sum() ** 2 / np.square(counts, dtype=float).sum()


def fit_groups(
    moments: Array,
    traits: Array,
    counts: Array,
    metric: Array,
    n_groups: int | None,
    rng: Generator,
) -> Groups:
    """Equation (F6): each id joins the nearest of some seeds, and each group gets their moments.

        n_k = Σ_u∈k w_u,    μ_k = Σ_u∈k w_u E[(v, t)] / n_k
        Σ_k = (scatter_k + n_0 Σ_pooled) / (n_k + n_0)

    An id's weight w is its share of the ratings times the effective number of ids, n, and its
    scatter includes its own uncertainty. One broad group, the Gaussian of all the ids, has the
    weight n_0 / (n + n_0): a newcomer may be like nobody who has been seen. Going on from here by
    EM fits the known ids more closely, and predicts newcomers worse.
    """
    from sklearn.cluster import kmeans_plusplus  # slow to import, and only a fit needs it

    n_effective = effective_number(counts)
    ids, times = np.unique(evenly(counts, N_SAMPLED), return_counts=True)
    weights = times * n_effective / N_SAMPLED
    vectors, uncertainty = mean_and_covariance(unpack(moments[ids], len(metric) + 1))
    points = np.column_stack([vectors, traits[ids]])
    centre = weights @ points / n_effective
    squares = moments_of(points - centre)
    squares[:, 1 : len(metric) + 1, 1 : len(metric) + 1] += uncertainty
    size, (i, j, _) = len(centre) + 1, triangle(len(centre) + 1)
    squares = squares[:, i, j]
    _, spread = mean_and_covariance(unpack(weights @ squares / n_effective, size))
    spread += 1e-4 * np.eye(len(centre))

    K = min(MOST_GROUPS - 1, int(n_effective / IDS_PER_GROUP))
    if n_groups:
        K = min(n_groups - 1, len(ids))
    if K < 2:
        return Groups(np.ones(1), centre[None], spread[None])
    places, partitions = vectors @ metric, []
    for _ in range(1 if n_groups else (MOST_GROUPS - 1) // K):  # few ids are split several ways
        seeds, _ = kmeans_plusplus(
            places, K, sample_weight=weights, random_state=rng.integers(2**31)
        )
        nearest = (places @ seeds.T - np.sum(seeds**2, axis=1) / 2).argmax(axis=1)
        partitions.append(_from_sums(unpack((np.eye(K)[:, nearest] * weights) @ squares, size)))
    groups = Groups(*map(np.concatenate, zip(*partitions, strict=True)))
    groups = groups._replace(weights=groups.weights / len(partitions))
    return Groups(
        np.append(groups.weights, N_0) / (groups.weights.sum() + N_0),
        np.vstack([groups.means + centre, centre]),
        np.concatenate([groups.covariances, spread[None]]),
    )


def _from_sums(sums: Array) -> Groups:
    """The groups, from each group's sum of E[(1, v, t)(1, v, t)']. The weights are the n_k."""
    # A group of less than one id would be a light id vouching for itself.
    sums = sums[sums[:, 0, 0] >= min(1, sums[:, 0, 0].max())]
    n = sums[:, :1, :1]
    means, covariances = mean_and_covariance(sums / n)
    pooled = np.sum(n * covariances, axis=0) / max(n.sum() - len(n), 1)
    pooled += 1e-4 * np.eye(len(pooled))
    covariances = (n * covariances + N_0 * pooled) / (n + N_0)
    return Groups(n.ravel(), means, covariances)


def with_newcomers(groups: Groups, counts: Array) -> Groups:
    """Add a copy of each group in which the last trait, the log count, is unrelated to the rest.

    The copies are for newcomers, whose count is anywhere between none and the usual. Where most ids
    stay light, few are on their way to being heavy, so the copies' weight follows the effective
    share of the ids.
    """
    means, covariances = groups.means.copy(), groups.covariances.copy()
    share = (effective_number(counts) / (len(counts) + 1)) ** NEWCOMER_POWER
    half = groups.weights @ groups.means[:, -1] / 2
    covariances[:, -1] = covariances[:, :, -1] = 0
    means[:, -1], covariances[:, -1, -1] = half, half**2
    return Groups(
        np.concatenate([(1 - share) * groups.weights, share * groups.weights]),
        np.concatenate([groups.means, means]),
        np.concatenate([groups.covariances, covariances]),
    )
