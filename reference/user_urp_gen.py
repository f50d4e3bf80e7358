"""Appendix A.2: URP with generation of users and documents (Fig. 3).

The group now comes first and picks its user, so β_U is normalised over users, not over groups.
θ_D has no bearing on a prediction, so it is generated but never sampled. In the code, k is a value
of u*.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .draws import categorical, dirichlet, log_dirichlet, uniforms
from .notation import Alpha, Array, Labels, Priors, State, Triplets
from .user_urp import count


class Parameters(NamedTuple):
    """Table 10: the parameters ψ, less θ_D."""

    beta_U: Array  # [u*, u]: P(u | u*)
    theta_U: Array  # [u*]: P(u*)
    theta_R: Array  # [u*, d, r]: P(r | u*, d)


# The generative process


def generate_parameters(
    N_U: int, N_D: int, N_R: int, K_U: int, priors: Priors, rng: Generator
) -> tuple[Parameters, Array]:
    """Equation (17), steps 1 to 3: draw ψ and θ_D from their prior.

    β_U(u*) ~ Dirichlet(α_U),   θ_U ~ Dirichlet(α_u*),
    θ_D ~ Dirichlet(α_D),       θ_R(u*, d) ~ Dirichlet(α_R)
    """
    beta_U = dirichlet(np.full((K_U, N_U), priors.alpha_U), rng)
    theta_U = dirichlet(np.full(K_U, priors.alpha_u_star), rng)
    theta_D = dirichlet(np.full(N_D, priors.alpha_D), rng)
    theta_R = dirichlet(np.full((K_U, N_D, N_R), priors.alpha_R), rng)
    return Parameters(beta_U, theta_U, theta_R), theta_D


def generate_ratings(
    N: int, psi: Parameters, theta_D: Array, rng: Generator
) -> tuple[Triplets, State]:
    """Equation (15), steps 4 and 5: draw N whole triplets.

    u* ~ Multinomial(θ_U),   u ~ Multinomial(β_U(u*)),
    d ~ Multinomial(θ_D),    r ~ Multinomial(θ_R(u*, d))
    """
    (K_U, N_U), (_, N_D, N_R) = psi.beta_U.shape, psi.theta_R.shape
    u_star, r = np.empty((2, N), np.uint8)
    u, d = np.empty((2, N), int)
    for n in range(N):
        u_star[n] = categorical(psi.theta_U, rng.random())
        u[n] = categorical(psi.beta_U[u_star[n]], rng.random())
        d[n] = categorical(theta_D, rng.random())
        r[n] = categorical(psi.theta_R[u_star[n], d[n]], rng.random())
    data = Triplets(u, d, r, N_U, N_D, N_R)
    return data, State(u_star, data.d, count(data, u_star, K_U), psi)


# A.2.1 Likelihood and posterior


def log_likelihood(data: Triplets, psi: Parameters, theta_D: Array) -> float:
    """Equation (14): how well ψ explains the ratings, and who gave them to what.

    P(D | ψ) = Π_n P(d_n | θ_D) Σ_u* P(r_n | u*, d_n, θ_R) P(u_n | u*, β_U) P(u* | θ_U)
    """
    K_U, total = len(psi.theta_R), 0.0
    for u, d, r in data:
        P_u_r = sum(psi.theta_R[k, d, r] * psi.beta_U[k, u] * psi.theta_U[k] for k in range(K_U))
        total += np.log(theta_D[d] * P_u_r)
    return total


def log_prior(psi: Parameters, theta_D: Array, priors: Priors) -> float:
    """The density of the priors (17) at ψ."""
    return (
        log_dirichlet(psi.beta_U, priors.alpha_U)
        + log_dirichlet(psi.theta_U, priors.alpha_u_star)
        + log_dirichlet(theta_D, priors.alpha_D)
        + log_dirichlet(psi.theta_R, priors.alpha_R)
    )


def log_posterior(data: Triplets, psi: Parameters, theta_D: Array, priors: Priors) -> float:
    """Equation (16), up to a constant.

    P(ψ | D, priors) ∝ P(β_U | α_U) P(θ_U | α_u*) P(θ_D | α_D) P(θ_R | α_R) P(D | ψ)
    """
    return log_prior(psi, theta_D, priors) + log_likelihood(data, psi, theta_D)


# A.2.2 Sampling formulas


def sample_u_star(data: Triplets, psi: Parameters, rng: Generator, power: float = 1) -> Labels:
    """Equation (18): the user group behind each rating.

        P(u*_n | u_n, d_n, r_n, ψ) ∝ β_U(u*_n)_{u_n} θ_R(u*_n, d_n)_{r_n} θ_U(u*_n)

    A power below 1 flattens the weights: the tempering of section 4.3.
    """
    uniform = uniforms(len(data), rng)
    u_star = np.empty(len(data), np.uint8)
    for n, (u, d, r) in enumerate(data):
        weights = psi.beta_U[:, u] * psi.theta_R[:, d, r] * psi.theta_U
        u_star[n] = categorical(weights**power, uniform[n])
    return u_star


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """Equation (19): which users each group contains.

    β_U(u*) ~ Dir(n_u*1 + α_U(u*)_1, ..., n_u*NU + α_U(u*)_NU),
    n_u*q = #{n : u*_n = u*, u_n = q}
    """
    counts = np.zeros((K_U, data.N_U))
    for k, u in zip(u_star, data.u, strict=True):
        counts[k, u] += 1
    return dirichlet(counts + alpha_U, rng)


def sample_theta_U(u_star: Labels, K_U: int, alpha_u_star: Alpha, rng: Generator) -> Array:
    """Equation (20): how common each user group is.

    θ_U ~ Dir(n_1 + α_u*(1), ..., n_KU + α_u*(K_U)),   n_k = #{n : u*_n = k}
    """
    counts = np.zeros(K_U)
    for k in u_star:
        counts[k] += 1
    return dirichlet(counts + alpha_u_star, rng)


def sample_theta_R(
    data: Triplets, u_star: Labels, K_U: int, alpha_R: Alpha, rng: Generator
) -> Array:
    """Equation (21): what each group thinks of each document.

    θ_R(u*, d) ~ Dir(n_u*d1 + α_R(1), ..., n_u*dNR + α_R(N_R)),
    n_u*dr = #{n : u*_n = u*, d_n = d, r_n = r}
    """
    counts = np.zeros((K_U, data.N_D, data.N_R))
    for k, d, r in zip(u_star, data.d, data.r, strict=True):
        counts[k, d, r] += 1
    return dirichlet(counts + alpha_R, rng)


def sweep(data: Triplets, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """One Gibbs iteration (section 4.1): ψ given the labels, then the labels given ψ."""
    K_U = len(state.n.r)
    psi = Parameters(
        beta_U=sample_beta_U(data, state.u_star, K_U, priors.alpha_U, rng),  # (19)
        theta_U=sample_theta_U(state.u_star, K_U, priors.alpha_u_star, rng),  # (20)
        theta_R=sample_theta_R(data, state.u_star, K_U, priors.alpha_R, rng),  # (21)
    )
    u_star = sample_u_star(data, psi, rng, power)  # (18)
    return State(u_star, data.d, count(data, u_star, K_U), psi)


# Prediction


def bayes_rule(beta: Array, theta: Array) -> Array:
    """Turn P(u | u*) and P(u*) into P(u* | u) ∝ P(u | u*) P(u*), indexed [u, u*]."""
    joint = beta.T * theta
    return joint / joint.sum(axis=-1, keepdims=True)


def predict(u: int, d: int, psi: Parameters) -> Array:
    """One term of equation (1), for every r, by Bayes' rule as in section 4.1.

    P(r | u, d, ψ) = Σ_u* P(u* | u) P(r | u*, d)
    """
    K_U, _, N_R = psi.theta_R.shape
    groups_of_u = bayes_rule(psi.beta_U[:, u], psi.theta_U)
    P_r = np.zeros(N_R)
    for k in range(K_U):
        P_r += groups_of_u[k] * psi.theta_R[k, d]
    return P_r
