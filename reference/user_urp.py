"""Appendix A.1: the User Rating Profile model, which groups users only (Fig. 1).

Each user has a mix of attitudes u*, and each attitude has its own opinion of every document.
Document URP is this model with the users and the documents exchanged. In the code, k is a value
of u*.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .draws import categorical, dirichlet, log_dirichlet, uniforms
from .notation import Alpha, Array, Counts, Labels, Priors, State, Triplets


class Parameters(NamedTuple):
    """Table 9: the parameters ψ."""

    beta_U: Array  # [u, u*]: P(u* | u)
    theta_R: Array  # [u*, d, r]: P(r | u*, d)


# The generative process


def generate_parameters(
    N_U: int, N_D: int, N_R: int, K_U: int, priors: Priors, rng: Generator
) -> Parameters:
    """Equation (10), steps 1 and 2: draw ψ from its prior.

    β_U(u) ~ Dirichlet(α_U),   θ_R(u*, d) ~ Dirichlet(α_R)
    """
    beta_U = dirichlet(np.full((N_U, K_U), priors.alpha_U), rng)
    theta_R = dirichlet(np.full((K_U, N_D, N_R), priors.alpha_R), rng)
    return Parameters(beta_U, theta_R)


def generate_ratings(u: Array, d: Array, psi: Parameters, rng: Generator) -> tuple[Triplets, State]:
    """Equation (8), steps 3 to 5: draw a rating for each given pair (u[n], d[n]).

    u* ~ Multinomial(β_U(u)),   r ~ Multinomial(θ_R(u*, d))
    """
    N, N_U, (K_U, N_D, N_R) = len(u), len(psi.beta_U), psi.theta_R.shape
    u_star, r = np.empty((2, N), np.uint8)
    for n in range(N):
        u_star[n] = categorical(psi.beta_U[u[n]], rng.random())
        r[n] = categorical(psi.theta_R[u_star[n], d[n]], rng.random())
    data = Triplets(u, d, r, N_U, N_D, N_R)
    return data, State(u_star, data.d, count(data, u_star, K_U), psi)


# A.1.1 Likelihood and posterior


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """Equation (7): how well ψ explains the ratings.

    P(D | ψ) = Π_n Σ_u* P(u* | u_n, β_U) P(r_n | u*, d_n, θ_R)
    """
    K_U, total = len(psi.theta_R), 0.0
    for u, d, r in data:
        total += np.log(sum(psi.beta_U[u, k] * psi.theta_R[k, d, r] for k in range(K_U)))
    return total


def log_prior(psi: Parameters, priors: Priors) -> float:
    """The density of the priors (10) at ψ."""
    return log_dirichlet(psi.beta_U, priors.alpha_U) + log_dirichlet(psi.theta_R, priors.alpha_R)


def log_posterior(data: Triplets, psi: Parameters, priors: Priors) -> float:
    """Equation (9), up to a constant.

    P(ψ | D, priors) ∝ P(β_U | α_U) P(θ_R | α_R) P(D | ψ)
    """
    return log_prior(psi, priors) + log_likelihood(data, psi)


# A.1.2 Sampling formulas


def sample_u_star(data: Triplets, psi: Parameters, rng: Generator, power: float = 1) -> Labels:
    """Equation (11): the attitude in which each rating was given.

        P(u*_n | u_n, d_n, r_n, ψ) ∝ θ_R(u*_n, d_n)_{r_n} β_U(u_n)_{u*_n}

    A power below 1 flattens the weights: the tempering of section 4.3.
    """
    uniform = uniforms(len(data), rng)
    u_star = np.empty(len(data), np.uint8)
    for n, (u, d, r) in enumerate(data):
        weights = psi.theta_R[:, d, r] * psi.beta_U[u]
        u_star[n] = categorical(weights**power, uniform[n])
    return u_star


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """Equation (12): each user's mix of attitudes.

    β_U(u) ~ Dir(n_u1 + α_U(u)_1, ..., n_uKU + α_U(u)_KU),   n_uk = #{n : u_n = u, u*_n = k}
    """
    counts = np.zeros((data.N_U, K_U))
    for u, k in zip(data.u, u_star, strict=True):
        counts[u, k] += 1
    return dirichlet(counts + alpha_U, rng)


def sample_theta_R(
    data: Triplets, u_star: Labels, K_U: int, alpha_R: Alpha, rng: Generator
) -> Array:
    """Equation (13): what each attitude thinks of each document.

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
        beta_U=sample_beta_U(data, state.u_star, K_U, priors.alpha_U, rng),  # (12)
        theta_R=sample_theta_R(data, state.u_star, K_U, priors.alpha_R, rng),  # (13)
    )
    u_star = sample_u_star(data, psi, rng, power)  # (11)
    return State(u_star, data.d, count(data, u_star, K_U), psi)


def count(data: Triplets, u_star: Labels, K_U: int) -> Counts:
    """The counts of (12) and (13), from which a chain also updates its priors."""
    n_u = np.zeros((data.N_U, K_U))
    n_r = np.zeros((K_U, data.N_D, data.N_R))
    for (u, d, r), k in zip(data, u_star, strict=True):
        n_u[u, k] += 1
        n_r[k, d, r] += 1
    return Counts(n_u, None, n_r)


# Prediction


def predict(u: int, d: int, psi: Parameters) -> Array:
    """One term of equation (1), for every r.

    P(r | u, d, ψ) = Σ_u* P(u* | u) P(r | u*, d)
    """
    K_U, _, N_R = psi.theta_R.shape
    P_r = np.zeros(N_R)
    for k in range(K_U):
        P_r += psi.beta_U[u, k] * psi.theta_R[k, d]
    return P_r
