"""Appendix A.4: the Two-Way Latent Grouping Model (Fig. 2).

A user group u* and a document cluster d* come first. Each picks one of its members, and the two
together decide the rating. In the code, k is a value of u* and c is a value of d*.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .draws import categorical, dirichlet, log_dirichlet, uniforms
from .notation import Alpha, Array, Labels, Priors, State, Triplets
from .two_way_no_gen import count
from .user_urp_gen import bayes_rule


class Parameters(NamedTuple):
    """Table 12: the parameters ψ."""

    beta_U: Array  # [u*, u]: P(u | u*)
    theta_U: Array  # [u*]: P(u*)
    beta_D: Array  # [d*, d]: P(d | d*)
    theta_D: Array  # [d*]: P(d*)
    theta_R: Array  # [u*, d*, r]: P(r | u*, d*)


# The generative process


def generate_parameters(
    N_U: int, N_D: int, N_R: int, K_U: int, K_D: int, priors: Priors, rng: Generator
) -> Parameters:
    """Equation (33), steps 1 to 3: draw ψ from its prior.

    θ_U ~ Dirichlet(α_u*),   β_U(u*) ~ Dirichlet(α_U),
    θ_D ~ Dirichlet(α_d*),   β_D(d*) ~ Dirichlet(α_D),   θ_R(u*, d*) ~ Dirichlet(α_R)
    """
    theta_U = dirichlet(np.full(K_U, priors.alpha_u_star), rng)
    beta_U = dirichlet(np.full((K_U, N_U), priors.alpha_U), rng)
    theta_D = dirichlet(np.full(K_D, priors.alpha_d_star), rng)
    beta_D = dirichlet(np.full((K_D, N_D), priors.alpha_D), rng)
    theta_R = dirichlet(np.full((K_U, K_D, N_R), priors.alpha_R), rng)
    return Parameters(beta_U, theta_U, beta_D, theta_D, theta_R)


def generate_ratings(N: int, psi: Parameters, rng: Generator) -> tuple[Triplets, State]:
    """Equation (31), steps 4 and 5: draw N whole triplets.

    u* ~ Multinomial(θ_U),   u ~ Multinomial(β_U(u*)),
    d* ~ Multinomial(θ_D),   d ~ Multinomial(β_D(d*)),   r ~ Multinomial(θ_R(u*, d*))
    """
    (K_U, N_U), (K_D, N_D) = psi.beta_U.shape, psi.beta_D.shape
    u_star, d_star, r = np.empty((3, N), np.uint8)
    u, d = np.empty((2, N), int)
    for n in range(N):
        u_star[n] = categorical(psi.theta_U, rng.random())
        u[n] = categorical(psi.beta_U[u_star[n]], rng.random())
        d_star[n] = categorical(psi.theta_D, rng.random())
        d[n] = categorical(psi.beta_D[d_star[n]], rng.random())
        r[n] = categorical(psi.theta_R[u_star[n], d_star[n]], rng.random())
    data = Triplets(u, d, r, N_U, N_D, N_R=psi.theta_R.shape[-1])
    return data, State(u_star, d_star, count(data, u_star, d_star, K_U, K_D), psi)


# A.4.1 Likelihood and posterior


def triplet_probability(u: int, d: int, r: int, psi: Parameters) -> float:
    """Equation (30), one factor: P(u, d, r | ψ), with both labels summed out.

    Σ_u* P(u | u*, β_U) P(u* | θ_U) Σ_d* P(d | d*, β_D) P(d* | θ_D) P(r | u*, d*, θ_R)
    """
    K_U, K_D, _ = psi.theta_R.shape
    total = 0.0
    for k in range(K_U):
        user_and_group = psi.beta_U[k, u] * psi.theta_U[k]
        for c in range(K_D):
            document_and_cluster = psi.beta_D[c, d] * psi.theta_D[c]
            total += user_and_group * document_and_cluster * psi.theta_R[k, c, r]
    return total


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """Equation (29): how well ψ explains the ratings, and who gave them to what.

    P(D | ψ) = Π_n P(r_n | u_n, d_n, ψ) P(u_n | ψ) P(d_n | ψ) = Π_n P(u_n, d_n, r_n | ψ)
    """
    total = 0.0
    for u, d, r in data:
        total += np.log(triplet_probability(u, d, r, psi))
    return total


def log_prior(psi: Parameters, priors: Priors) -> float:
    """The density of the priors (33) at ψ."""
    return (
        log_dirichlet(psi.beta_U, priors.alpha_U)
        + log_dirichlet(psi.theta_U, priors.alpha_u_star)
        + log_dirichlet(psi.beta_D, priors.alpha_D)
        + log_dirichlet(psi.theta_D, priors.alpha_d_star)
        + log_dirichlet(psi.theta_R, priors.alpha_R)
    )


def log_posterior(data: Triplets, psi: Parameters, priors: Priors) -> float:
    """Equation (32), up to a constant.

    P(ψ | D, priors) ∝ P(β_U | α_U) P(θ_U | α_u*) P(β_D | α_D) P(θ_D | α_d*) P(θ_R | α_R) P(D | ψ)
    """
    return log_prior(psi, priors) + log_likelihood(data, psi)


# A.4.2 Sampling formulas


def sample_u_star(
    data: Triplets, d_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """Equation (34): the user group behind each rating.

        P(u*_n | u_n, r_n, d*_n, ψ) ∝ β_U(u*_n)_{u_n} θ_R(u*_n, d*_n)_{r_n} θ_U(u*_n)

    A power below 1 flattens the weights: the tempering of section 4.3.
    """
    uniform = uniforms(len(data), rng)
    u_star = np.empty(len(data), np.uint8)
    for n, (u, _, r) in enumerate(data):
        weights = psi.beta_U[:, u] * psi.theta_R[:, d_star[n], r] * psi.theta_U
        u_star[n] = categorical(weights**power, uniform[n])
    return u_star


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """Equation (35): which users each group contains.

    β_U(u*) ~ Dir(n_u*1 + α_U(u*)_1, ..., n_u*NU + α_U(u*)_NU),
    n_u*q = #{n : u*_n = u*, u_n = q}
    """
    counts = np.zeros((K_U, data.N_U))
    for k, u in zip(u_star, data.u, strict=True):
        counts[k, u] += 1
    return dirichlet(counts + alpha_U, rng)


def sample_theta_U(u_star: Labels, K_U: int, alpha_u_star: Alpha, rng: Generator) -> Array:
    """Equation (36): how common each user group is.

    θ_U ~ Dir(n_1 + α_u*(1), ..., n_KU + α_u*(K_U)),   n_k = #{n : u*_n = k}
    """
    counts = np.zeros(K_U)
    for k in u_star:
        counts[k] += 1
    return dirichlet(counts + alpha_u_star, rng)


def sample_theta_R(
    data: Triplets,
    u_star: Labels,
    d_star: Labels,
    K_U: int,
    K_D: int,
    alpha_R: Alpha,
    rng: Generator,
) -> Array:
    """Equation (37): what each user group thinks of each document cluster.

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
    """The document side of (34): the cluster behind each rating.

    P(d*_n | d_n, r_n, u*_n, ψ) ∝ β_D(d*_n)_{d_n} θ_R(u*_n, d*_n)_{r_n} θ_D(d*_n)
    """
    uniform = uniforms(len(data), rng)
    d_star = np.empty(len(data), np.uint8)
    for n, (_, d, r) in enumerate(data):
        weights = psi.beta_D[:, d] * psi.theta_R[u_star[n], :, r] * psi.theta_D
        d_star[n] = categorical(weights**power, uniform[n])
    return d_star


def sample_beta_D(
    data: Triplets, d_star: Labels, K_D: int, alpha_D: Alpha, rng: Generator
) -> Array:
    """The document side of (35): which documents each cluster contains.

    β_D(d*) ~ Dir(n_d*1 + α_D(d*)_1, ..., n_d*ND + α_D(d*)_ND),
    n_d*q = #{n : d*_n = d*, d_n = q}
    """
    counts = np.zeros((K_D, data.N_D))
    for c, d in zip(d_star, data.d, strict=True):
        counts[c, d] += 1
    return dirichlet(counts + alpha_D, rng)


def sample_theta_D(d_star: Labels, K_D: int, alpha_d_star: Alpha, rng: Generator) -> Array:
    """The document side of (36): how common each cluster is.

    θ_D ~ Dir(n_1 + α_d*(1), ..., n_KD + α_d*(K_D)),   n_c = #{n : d*_n = c}
    """
    counts = np.zeros(K_D)
    for c in d_star:
        counts[c] += 1
    return dirichlet(counts + alpha_d_star, rng)


def sweep(data: Triplets, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """One Gibbs iteration (section 4.1): ψ given the labels, then the labels given ψ."""
    u_star, d_star = state.u_star, state.d_star
    K_U, K_D, _ = state.n.r.shape
    psi = Parameters(
        beta_U=sample_beta_U(data, u_star, K_U, priors.alpha_U, rng),  # (35)
        theta_U=sample_theta_U(u_star, K_U, priors.alpha_u_star, rng),  # (36)
        beta_D=sample_beta_D(data, d_star, K_D, priors.alpha_D, rng),  # (35), u ↔ d
        theta_D=sample_theta_D(d_star, K_D, priors.alpha_d_star, rng),  # (36), u ↔ d
        theta_R=sample_theta_R(data, u_star, d_star, K_U, K_D, priors.alpha_R, rng),  # (37)
    )
    u_star = sample_u_star(data, d_star, psi, rng, power)  # (34)
    d_star = sample_d_star(data, u_star, psi, rng, power)  # (34), u ↔ d
    return State(u_star, d_star, count(data, u_star, d_star, K_U, K_D), psi)


# Prediction


def predict(u: int, d: int, psi: Parameters) -> Array:
    """One term of equation (1), for every r, by Bayes' rule as in section 4.1.

    P(r | u, d, ψ) = Σ_u* Σ_d* P(u* | u) P(d* | d) P(r | u*, d*)
    """
    K_U, K_D, N_R = psi.theta_R.shape
    groups_of_u = bayes_rule(psi.beta_U[:, u], psi.theta_U)
    clusters_of_d = bayes_rule(psi.beta_D[:, d], psi.theta_D)
    P_r = np.zeros(N_R)
    for k in range(K_U):
        for c in range(K_D):
            P_r += groups_of_u[k] * clusters_of_d[c] * psi.theta_R[k, c]
    return P_r
