"""Appendix A.3: the Two-Way Model without generation of users and documents (Fig. 4).

Documents now have a mix of clusters d*, as users have of groups u*, and a rating depends on the
pair (u*, d*) alone. In the code, k is a value of u* and c is a value of d*.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .draws import categorical, dirichlet, log_dirichlet, uniforms
from .notation import Alpha, Array, Counts, Labels, Priors, State, Triplets


class Parameters(NamedTuple):
    """Table 11: the parameters ψ."""

    beta_U: Array  # [u, u*]: P(u* | u)
    beta_D: Array  # [d, d*]: P(d* | d)
    theta_R: Array  # [u*, d*, r]: P(r | u*, d*)


# The generative process


def generate_parameters(
    N_U: int, N_D: int, N_R: int, K_U: int, K_D: int, priors: Priors, rng: Generator
) -> Parameters:
    """Equation (25), steps 1 and 2: draw ψ from its prior.

    β_U(u) ~ Dirichlet(α_U),   β_D(d) ~ Dirichlet(α_D),   θ_R(u*, d*) ~ Dirichlet(α_R)
    """
    beta_U = dirichlet(np.full((N_U, K_U), priors.alpha_U), rng)
    beta_D = dirichlet(np.full((N_D, K_D), priors.alpha_D), rng)
    theta_R = dirichlet(np.full((K_U, K_D, N_R), priors.alpha_R), rng)
    return Parameters(beta_U, beta_D, theta_R)


def generate_ratings(u: Array, d: Array, psi: Parameters, rng: Generator) -> tuple[Triplets, State]:
    """Equation (23), steps 3 to 5: draw a rating for each given pair (u[n], d[n]).

    u* ~ Multinomial(β_U(u)),   d* ~ Multinomial(β_D(d)),   r ~ Multinomial(θ_R(u*, d*))
    """
    N, (N_U, K_U), (N_D, K_D) = len(u), psi.beta_U.shape, psi.beta_D.shape
    u_star, d_star, r = np.empty((3, N), np.uint8)
    for n in range(N):
        u_star[n] = categorical(psi.beta_U[u[n]], rng.random())
        d_star[n] = categorical(psi.beta_D[d[n]], rng.random())
        r[n] = categorical(psi.theta_R[u_star[n], d_star[n]], rng.random())
    data = Triplets(u, d, r, N_U, N_D, N_R=psi.theta_R.shape[-1])
    return data, State(u_star, d_star, count(data, u_star, d_star, K_U, K_D), psi)


# A.3.1 Likelihood and posterior


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """Equation (22): how well ψ explains the ratings.

    P(D | ψ) = Π_n Σ_u* P(u* | u_n, β_U) Σ_d* P(d* | d_n, β_D) P(r_n | u*, d*, θ_R)
    """
    K_U, K_D, _ = psi.theta_R.shape
    total = 0.0
    for u, d, r in data:
        P_r = 0.0
        for k in range(K_U):
            for c in range(K_D):
                P_r += psi.beta_U[u, k] * psi.beta_D[d, c] * psi.theta_R[k, c, r]
        total += np.log(P_r)
    return total


def log_prior(psi: Parameters, priors: Priors) -> float:
    """The density of the priors (25) at ψ."""
    return (
        log_dirichlet(psi.beta_U, priors.alpha_U)
        + log_dirichlet(psi.beta_D, priors.alpha_D)
        + log_dirichlet(psi.theta_R, priors.alpha_R)
    )


def log_posterior(data: Triplets, psi: Parameters, priors: Priors) -> float:
    """Equation (24), up to a constant.

    P(ψ | D, priors) ∝ P(β_U | α_U) P(β_D | α_D) P(θ_R | α_R) P(D | ψ)
    """
    return log_prior(psi, priors) + log_likelihood(data, psi)


# A.3.2 Sampling formulas


def sample_u_star(
    data: Triplets, d_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """Equation (26): the user group behind each rating.

        P(u*_n | u_n, r_n, d*_n, ψ) ∝ θ_R(u*_n, d*_n)_{r_n} β_U(u_n)_{u*_n}

    A power below 1 flattens the weights: the tempering of section 4.3.
    """
    uniform = uniforms(len(data), rng)
    u_star = np.empty(len(data), np.uint8)
    for n, (u, _, r) in enumerate(data):
        weights = psi.theta_R[:, d_star[n], r] * psi.beta_U[u]
        u_star[n] = categorical(weights**power, uniform[n])
    return u_star


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """Equation (27): each user's mix of groups.

    β_U(u) ~ Dir(n_u1 + α_U(u)_1, ..., n_uKU + α_U(u)_KU),   n_uk = #{n : u_n = u, u*_n = k}
    """
    counts = np.zeros((data.N_U, K_U))
    for u, k in zip(data.u, u_star, strict=True):
        counts[u, k] += 1
    return dirichlet(counts + alpha_U, rng)


def sample_theta_R(
    data: Triplets,
    u_star: Labels,
    d_star: Labels,
    K_U: int,
    K_D: int,
    alpha_R: Alpha,
    rng: Generator,
) -> Array:
    """Equation (28): what each user group thinks of each document cluster.

    θ_R(u*, d*) ~ Dir(n_u*d*1 + α_R(1), ..., n_u*d*NR + α_R(N_R)),
    n_u*d*r = #{n : u*_n = u*, d*_n = d*, r_n = r}
    """
    counts = np.zeros((K_U, K_D, data.N_R))
    for k, c, r in zip(u_star, d_star, data.r, strict=True):
        counts[k, c, r] += 1
    return dirichlet(counts + alpha_R, rng)


def sample_d_star(
    data: Triplets, u_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """The document side of (26): the cluster behind each rating.

    P(d*_n | d_n, r_n, u*_n, ψ) ∝ θ_R(u*_n, d*_n)_{r_n} β_D(d_n)_{d*_n}
    """
    uniform = uniforms(len(data), rng)
    d_star = np.empty(len(data), np.uint8)
    for n, (_, d, r) in enumerate(data):
        weights = psi.theta_R[u_star[n], :, r] * psi.beta_D[d]
        d_star[n] = categorical(weights**power, uniform[n])
    return d_star


def sample_beta_D(
    data: Triplets, d_star: Labels, K_D: int, alpha_D: Alpha, rng: Generator
) -> Array:
    """The document side of (27): each document's mix of clusters.

    β_D(d) ~ Dir(n_d1 + α_D(d)_1, ..., n_dKD + α_D(d)_KD),   n_dc = #{n : d_n = d, d*_n = c}
    """
    counts = np.zeros((data.N_D, K_D))
    for d, c in zip(data.d, d_star, strict=True):
        counts[d, c] += 1
    return dirichlet(counts + alpha_D, rng)


def sweep(data: Triplets, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """One Gibbs iteration (section 4.1): ψ given the labels, then the labels given ψ."""
    u_star, d_star = state.u_star, state.d_star
    K_U, K_D, _ = state.n.r.shape
    psi = Parameters(
        beta_U=sample_beta_U(data, u_star, K_U, priors.alpha_U, rng),  # (27)
        beta_D=sample_beta_D(data, d_star, K_D, priors.alpha_D, rng),  # (27), u ↔ d
        theta_R=sample_theta_R(data, u_star, d_star, K_U, K_D, priors.alpha_R, rng),  # (28)
    )
    u_star = sample_u_star(data, d_star, psi, rng, power)  # (26)
    d_star = sample_d_star(data, u_star, psi, rng, power)  # (26), u ↔ d
    return State(u_star, d_star, count(data, u_star, d_star, K_U, K_D), psi)


def count(data: Triplets, u_star: Labels, d_star: Labels, K_U: int, K_D: int) -> Counts:
    """The counts of (27) and (28), from which a chain also updates its priors."""
    n_u = np.zeros((data.N_U, K_U))
    n_d = np.zeros((data.N_D, K_D))
    n_r = np.zeros((K_U, K_D, data.N_R))
    for (u, d, r), k, c in zip(data, u_star, d_star, strict=True):
        n_u[u, k] += 1
        n_d[d, c] += 1
        n_r[k, c, r] += 1
    return Counts(n_u, n_d, n_r)


# Prediction


def predict(u: int, d: int, psi: Parameters) -> Array:
    """One term of equation (1), for every r.

    P(r | u, d, ψ) = Σ_u* Σ_d* P(u* | u) P(d* | d) P(r | u*, d*)
    """
    K_U, K_D, N_R = psi.theta_R.shape
    P_r = np.zeros(N_R)
    for k in range(K_U):
        for c in range(K_D):
            P_r += psi.beta_U[u, k] * psi.beta_D[d, c] * psi.theta_R[k, c]
    return P_r
