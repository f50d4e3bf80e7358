"""The paper's rival to Gibbs sampling: User URP fitted by variational EM (Marlin 2004).

In place of samples, each user's β_U gets a Dirichlet with parameters γ, and each rating's u* gets
probabilities φ. θ_R and α_U are point estimates.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln, polygamma

from twoway.reference.notation import Array, Triplets

TINY = 1e-12  # the least smoothing, which keeps every logarithm finite
GROWTH = 1.5  # of the stretch, after each step that raises the bound
FOLD_IN_STEPS = 50
RATINGS_AT_ONCE = 4096  # few enough for their rows to stay in the cache


class Point(NamedTuple):
    gamma: Array  # [user, u*]
    theta_R: Array  # [item, r, u*]
    alpha: Array  # [u*]


def fit(
    data: Triplets,
    theta_R: Array,
    smoothing: float,
    max_iter: int,
    tol: float,
    tick: Callable[[], object],
) -> tuple[Point, Array, bool]:
    """The estimates, the bound per rating at each step taken, and whether it has stopped rising.

    On sparse data EM creeps in one direction for hundreds of steps. So each step is stretched
    further than the last, until one fails to raise the bound and a plain step takes its place
    (Salakhutdinov and Roweis's adaptive overrelaxation).
    """
    given, K = by_user(data), theta_R.shape[2]
    point = plain = Point(np.ones((data.N_U, K)), theta_R, np.ones(K))
    bounds, stretch = [-np.inf], 1.0
    for _ in range(max_iter):
        bound, stepped = em_step(given, point, smoothing)
        tick()
        has_risen = bound - bounds[-1] >= tol
        if stretch > 1 and not has_risen:
            point, stretch = plain, 1
            continue
        bounds.append(bound)
        if not has_risen:
            return stepped, np.array(bounds[1:]), True
        plain, stretch = stepped, stretch * GROWTH
        point = _stretched(point, plain, stretch)
    return plain, np.array(bounds[1:]), False


def em_step(given: csr_array, point: Point, smoothing: float) -> tuple[float, Point]:
    """The bound per rating at this point, and the next point."""
    gamma, theta_R, alpha = point
    log_beta = expected_log(gamma)
    n_u, n_r, log_evidence = expected_counts(given, log_beta, theta_R)
    bound = log_evidence - divergence(gamma, log_beta, alpha) + smoothing * np.log(theta_R).sum()
    alpha = improve_alpha(alpha, log_beta)
    return bound / given.nnz, Point(alpha + n_u, shares(n_r + smoothing), alpha)


def _stretched(old: Point, new: Point, stretch: float) -> Point:
    """The step times `stretch`, in logarithms. No number goes past `new` by more than e-fold."""
    gamma, theta_R, alpha = (
        after * np.exp(((stretch - 1) * np.log(after / before)).clip(-1, 1))
        for before, after in zip(old, new, strict=True)
    )
    return Point(gamma, shares(theta_R), alpha)


def fold_in(
    data: Triplets, point: Point, users: Array, items: Array, smoothing: float
) -> tuple[Array, Array]:
    """γ and θ_R with the rows of these users and items fitted again, to all their ratings."""
    given, (gamma, theta_R, alpha) = by_user(data), point
    gamma[users] = 1  # from her old mix, a group that she had left could never win her back
    for _ in range(FOLD_IN_STEPS):
        n_u, n_r, _ = expected_counts(given, expected_log(gamma), theta_R)
        gamma[users], theta_R[items] = alpha + n_u[users], shares(n_r[items] + smoothing)
    return gamma, theta_R


def expected_counts(
    given: csr_array, log_beta: Array, theta_R: Array
) -> tuple[Array, Array, float]:
    """The counts of (12) and (13) under φ_n(u*) ∝ exp E[log β_U(u_n)_u*] θ_R(u*, d_n)_{r_n}.

    φ is a user's row times a rating's row, so only its normaliser is formed for each rating. The
    sum of their logs, which is the ratings' part of the bound, is returned too.
    """
    by_user, by_rating = np.exp(log_beta), theta_R.reshape(-1, log_beta.shape[1])
    normaliser, owners = np.empty(given.nnz), given.tocoo().row
    for first in range(0, given.nnz, RATINGS_AT_ONCE):
        some = slice(first, first + RATINGS_AT_ONCE)
        rows = by_user.take(owners[some], 0), by_rating.take(given.indices[some], 0)
        np.einsum("nk,nk->n", *rows, out=normaliser[some])
    weights = csr_array((1 / normaliser, given.indices, given.indptr), given.shape)
    n_u, n_r = by_user * (weights @ by_rating), by_rating * (weights.T @ by_user)
    return n_u, n_r.reshape(theta_R.shape), np.log(normaliser).sum()


def divergence(gamma: Array, log_beta: Array, alpha: Array) -> float:
    """Σ_u KL(Dir(γ(u)) ‖ Dir(α_U)): what the bound charges for leaving the prior."""
    posteriors = gammaln(_totals(gamma)).sum() - gammaln(gamma).sum()
    priors = len(gamma) * (gammaln(alpha.sum()) - gammaln(alpha).sum())
    return posteriors - priors + np.vdot(gamma - alpha, log_beta)


def improve_alpha(alpha: Array, log_beta: Array) -> Array:
    """Minka's fixed-point step for a Dirichlet: Ψ(new α_k) = Ψ(Σ α) + mean_u E[log β_U(u)_k]."""
    target = digamma(alpha.sum()) + np.einsum("uk->k", log_beta) / len(log_beta)
    new = 1 / np.logaddexp(0, -target)  # close to the inverse of Ψ, which Newton's method finds
    for _ in range(6):
        new -= (digamma(new) - target) / polygamma(1, new)
    return new


def by_user(data: Triplets) -> csr_array:
    """An entry for each rating, in its user's row and the column of its item and value."""
    columns = data.d.astype(np.intp) * data.N_R + data.r
    starts = np.searchsorted(data.u, np.arange(data.N_U + 1))
    return csr_array((np.ones(len(data), bool), columns, starts), (data.N_U, data.N_D * data.N_R))


def expected_log(gamma: Array) -> Array:
    """E[log β_U(u)], as [user, u*]."""
    return digamma(gamma) - digamma(_totals(gamma))


def shares(counts: Array) -> Array:
    return counts / _totals(counts)


def _totals(counts: Array) -> Array:
    return np.einsum("ij...->i...", counts)[:, None]  # `sum` is slow along a short axis
