"""Two-way groups over logistic taste vectors: the equations of `TwoWayFactors`.

The paper's groups decide a rating. Here they decide an id's vector, and two vectors decide the
rating. A user has an offset a and factors x, and an item has b and y. With U = (1, a, x) and
V = (b, 1, y), the log-odds of a pair are η = U · V. What is written for a user holds for an item.

Equation (F1), the model. An id may also have traits t, such as what it chose to rate.

    k ~ Categorical(θ),    (a, x, t) | k ~ N(μ_k, Σ_k),    P(r ≥ j | u, d) = σ(η - c_j)

Equation (F6), which fits the groups, loops over no ratings: it is in `twoway.factors.groups`.
"""

import numpy as np
from numpy.linalg import inv, slogdet
from scipy.special import expit, softmax

from .moments import Components, Groups, Rated, as_partner, moments_of, pack, unpack
from .notation import Array

ONE_BY_ONE = 20  # of an id's ratings are weighed within each group; any others, all at once
MOST_COMPONENTS = 6  # that are kept of an id's posterior
TOLERANCE = 1.0  # groups are merged while their mean squared gap in log-odds stays below this
FAR = 1e4  # the cuts below the lowest level and above the highest


def edges_of(cuts: Array) -> Array:
    """Level r lies between edges[r] and edges[r + 1]."""
    return np.concatenate([[-FAR], cuts, [FAR]])


# Prediction


def log_odds(UU: Array, VV: Array) -> tuple[float, float]:
    """Equation (F2): the mean and variance of η, from E[U U'] and E[V V'].

    m = E[U] · E[V],    s² = Σ_ij E[U_i U_j] E[V_i V_j] - m²
    """
    m = UU[0] @ VV[1]  # each is the row that belongs to the constant 1
    return m, max(np.sum(UU * VV) - m**2, 0)


def pair_log_odds(users: Array, items: Array, u: Array, d: Array, size: int) -> tuple[Array, Array]:
    """(F2) for the rows users[u[n]] and items[d[n]] of packed moments, where U has this size."""
    m, s2 = np.empty((2, len(u)))
    for n in range(len(u)):
        m[n], s2[n] = log_odds(unpack(users[u[n]], size), as_partner(unpack(items[d[n]], size)))
    return m, s2


def kappa(s2: Array | float) -> Array:
    """The less sure the log-odds are, the nearer to even the odds become (MacKay 1992)."""
    return 1 / np.sqrt(1 + np.pi / 8 * s2)


def at_least(m: Array | float, s2: Array | float, c: Array | float) -> Array:
    """Equation (F3): the chance of a rating above the cut c, with η averaged out.

    P(r ≥ j) = σ(κ (m - c_j)),    κ = (1 + π s² / 8)^(-1/2)
    """
    return expit(kappa(s2) * (m - c))


def predict(users: Components, items: Components, cuts: Array, size: int) -> Array:
    """(F3) for user n and item n, averaged over the components of both, as [cut, n]."""
    above = np.zeros((len(cuts), len(users.firsts)))
    for n in range(len(users.firsts)):
        for k in users.of(n):
            for c in items.of(n):
                UU, VV = unpack(users.moments[k], size), as_partner(unpack(items.moments[c], size))
                above[:, n] += (
                    users.weights[k] * items.weights[c] * at_least(*log_odds(UU, VV), cuts)
                )
    return above


# Step 1: a Gaussian for each id


def evidence(
    UU: Array, ratings: list[tuple[int, int]], other: Array, edges: Array
) -> tuple[Array, Array]:
    """Equation (F4): the Gaussian exp(h · v - v' J v / 2) that stands in for her ratings.

        g = 1 - p - q,    w = κ max(p (1 - p) + q (1 - q), |g| / 4)
        J = Σ_n w E[z z'],    h = Σ_n (g + w m) E[z] - w E[z b]

    Here z = (1, y), and p and q are (F3) at the cuts below and above her rating. A rating that was
    badly missed has almost no curvature, so without the floor on w a step would overshoot.
    """
    size = len(UU)
    J, h = np.zeros((size - 1, size - 1)), np.zeros(size - 1)
    for d, r in ratings:
        VV = as_partner(unpack(other[d], size))
        m, s2 = log_odds(UU, VV)
        p, q = at_least(m, s2, edges[r : r + 2])
        g = 1 - p - q
        w = kappa(s2) * max(p * (1 - p) + q * (1 - q), abs(g) / 4)
        J += w * VV[1:, 1:]
        h += (g + w * m) * VV[1, 1:] - w * VV[0, 1:]
    return J, h


def update_vectors(
    rated: Rated,
    own: Array,
    other: Array,
    cuts: Array,
    prior_means: Array,
    prior_precision: Array,
    natural: Array,
    step: float,
) -> tuple[Array, Array]:
    """Equation (F5): move each id's Gaussian a step ρ towards its prior N(μ, Σ) times (F4).

        Λ ← (1 - ρ) Λ + ρ (Σ⁻¹ + J),    λ ← (1 - ρ) λ + ρ (Σ⁻¹ μ + h),    v ~ N(Λ⁻¹ λ, Λ⁻¹)

    `natural` packs [[0, λ'], [λ, Λ]] for each id. Returns the new moments and the new `natural`.
    """
    size, edges = len(prior_precision) + 1, edges_of(cuts)
    moments, state = np.empty((len(own), size, size)), unpack(natural, size)
    for u in range(len(own)):
        J, h = evidence(unpack(own[u], size), rated.of(u), other, edges)
        Lambda = (1 - step) * state[u, 1:, 1:] + step * (prior_precision + J)
        lambda_ = (1 - step) * state[u, 0, 1:] + step * (prior_precision @ prior_means[u] + h)
        moments[u] = moments_of(inv(Lambda) @ lambda_, inv(Lambda))
        state[u, 1:, 1:], state[u, 0, 1:] = Lambda, lambda_
    return pack(moments), pack(state)


# Step 3: an id's posterior. Each function takes one group's Gaussian, and gives back the new one
# with the log of the probability that the group gave to what was seen.

Update = tuple[Array, Array, float]


def see_trait(mu: Array, Sigma: Array, t: float, noise: float) -> Update:
    """Equation (F7a): the last dimension is seen as t, with this variance, and then dropped.

    μ ← μ + Σ_t (t - μ_t) / S,    Σ ← Σ - Σ_t Σ_t' / S,    S = Σ_tt + noise
    """
    if noise == np.inf:
        return mu[:-1], Sigma[:-1, :-1], 0
    Sigma_t, S, surprise = Sigma[:-1, -1], Sigma[-1, -1] + noise, t - mu[-1]
    return (
        mu[:-1] + Sigma_t * surprise / S,
        Sigma[:-1, :-1] - np.outer(Sigma_t, Sigma_t) / S,
        -(surprise**2 / S + np.log(S)) / 2,
    )


def see_evidence(mu: Array, Sigma: Array, J: Array, h: Array) -> Update:
    """Equation (F7b): many ratings are seen at once, through (F4).

    Σ ← (Σ⁻¹ + J)⁻¹,    μ ← μ + Σ (h - J μ)
    """
    shrinkage, pull = np.eye(len(mu)) + Sigma @ J, h - J @ mu
    new = inv(shrinkage) @ Sigma
    log_chance = h @ mu - mu @ J @ mu / 2 + pull @ new @ pull / 2 - slogdet(shrinkage)[1] / 2
    return mu + new @ pull, new, log_chance


def see_rating(mu: Array, Sigma: Array, VV: Array, below: float, above: float) -> Update:
    """Equation (F7c): one rating is seen, between these two cuts.

        μ ← μ + κ (1 - p - q) Σz,    Σ ← Σ - κ² (p (1 - p) + q (1 - q)) Σz z'Σ,    P(r) = p - q

    These are the slope and curvature of log P(r) in m. On a fine scale they would claim more than
    the logistic noise lets one rating tell, so the curvature is held to 1 / (s² + 2).
    """
    m, s2 = log_odds(moments_of(mu, Sigma), VV)
    p, q = at_least(m, s2, below), at_least(m, s2, above)
    slope, curvature = kappa(s2) * (1 - p - q), kappa(s2) ** 2 * (p * (1 - p) + q * (1 - q))
    excess = max(curvature * (s2 + 2), 1)
    gain = Sigma @ VV[1, 1:]
    return (
        mu + slope / excess * gain,
        Sigma - curvature / excess * np.outer(gain, gain),
        np.log(np.maximum(p - q, 1e-7)),
    )


def merge(weights: Array, moments: Array, metric: Array) -> tuple[Array, Array]:
    """Equation (F8): keep a few components, each with the moments of the groups nearest to it.

    The likeliest group leads the first. While Σ_k weight_k gap_k² exceeds the tolerance, the group
    with the largest term leads another. `metric` turns a gap between vectors into log-odds.
    """
    places = moments[:, 0, 1:] @ metric
    leaders = [weights.argmax()]
    while True:
        gaps = np.sum((places[:, None] - places[leaders]) ** 2, axis=2)
        errors = weights * gaps.min(axis=1)
        if errors.sum() <= TOLERANCE or len(leaders) == MOST_COMPONENTS:
            break
        leaders.append(errors.argmax())
    shares = weights * (gaps.argmin(axis=1) == np.arange(len(leaders))[:, None])
    totals = shares.sum(axis=1)
    return totals, np.tensordot(shares / totals[:, None], moments, 1)


def posteriors(
    rated: Rated,
    own: Array,
    other: Array,
    cuts: Array,
    groups: Groups,
    traits: Array,
    noise: Array,
    metric: Array,
) -> tuple[Array, Array, Array]:
    """Equation (F7): each id's posterior, given its traits and its ratings.

        P(k | u) ∝ θ_k P(her traits | k) P(her ratings | her traits, k)

    `own` says where (F4) is taken, for an id with too many ratings to see one by one. Returns
    each id's number of components, and all their weights and packed moments.
    """
    size, edges, merged = len(metric) + 1, edges_of(cuts), []
    for u in range(len(own)):
        ratings = rated.of(u)
        J, h = evidence(unpack(own[u], size), ratings[:-ONE_BY_ONE], other, edges)
        log_weights, moments = np.log(groups.weights), np.empty((len(groups.weights), size, size))
        for k, (mu, Sigma) in enumerate(zip(groups.means, groups.covariances, strict=True)):
            for t, variance in zip(traits[u, ::-1], noise[u, ::-1], strict=True):
                mu, Sigma, log_chance = see_trait(mu, Sigma, t, variance)
                log_weights[k] += log_chance
            mu, Sigma, log_chance = see_evidence(mu, Sigma, J, h)
            log_weights[k] += log_chance
            for d, r in ratings[-ONE_BY_ONE:]:
                VV = as_partner(unpack(other[d], size))
                mu, Sigma, log_chance = see_rating(mu, Sigma, VV, edges[r], edges[r + 1])
                log_weights[k] += log_chance
            moments[k] = moments_of(mu, Sigma)
        merged.append(merge(softmax(log_weights), moments, metric))
    weights, moments = (np.concatenate(parts) for parts in zip(*merged, strict=True))
    return np.array([len(each) for each, _ in merged]), weights.astype(np.float32), pack(moments)
