"""Appendix A.3: the Two-Way Model without generation of users and documents (Fig. 4).

Documents now have a mix of clusters d*, as users have of groups u*, and a rating depends on the
pair (u*, d*) alone. In the code, k is a value of u* and c is a value of d*.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from . import user_urp
from .draws import categorical, dirichlet, draw_key, log_dirichlet, uniforms
from .notation import Alpha, Array, Counts, Labels, Priors, State, Triplets


class Parameters(NamedTuple):
    """Table 11: the parameters ψ."""

    beta_U: Array  # [u, u*]: P(u* | u)
    beta_D: Array  # [d, d*]: P(d* | d)
    theta_R: Array  # [u*, d*, r]: P(r | u*, d*)


# The generative process


def generate_parameters(
    pairs: Triplets, K_U: int, K_D: int, priors: Priors, rng: Generator
) -> Parameters:
    """Equation (25), steps 1 and 2: draw ψ from its prior.

    β_U(u) ~ Dirichlet(α_U),   β_D(d) ~ Dirichlet(α_D),   θ_R(u*, d*) ~ Dirichlet(α_R)
    """
    beta_U = dirichlet(np.full((pairs.N_U, K_U), priors.alpha_U), rng)
    beta_D = dirichlet(np.full((pairs.N_D, K_D), priors.alpha_D), rng)
    theta_R = dirichlet(np.full((K_U, K_D, pairs.N_R), priors.alpha_R), rng)
    return Parameters(beta_U, beta_D, theta_R)


def generate_ratings(pairs: Triplets, psi: Parameters, rng: Generator) -> tuple[Triplets, State]:
    """Equation (23), steps 3 to 5: draw a rating for each given (u, d).

    u* ~ Multinomial(β_U(u)),   d* ~ Multinomial(β_D(d)),   r ~ Multinomial(θ_R(u*, d*))
    """
    u_star, d_star, r = np.empty((3, len(pairs)), np.uint8)
    for n, (u, d, _) in enumerate(pairs):
        u_star[n] = categorical(psi.beta_U[u], rng.random())
        d_star[n] = categorical(psi.beta_D[d], rng.random())
        r[n] = categorical(psi.theta_R[u_star[n], d_star[n]], rng.random())
    data = Triplets(pairs.u, pairs.d, r, pairs.N_U, pairs.N_D, pairs.N_R)
    K_U, K_D, _ = psi.theta_R.shape
    return data, State(u_star, d_star, count(data, u_star, d_star, K_U, K_D), psi)


# A.3.1 Likelihood and posterior


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """Equation (22): how well ψ explains the ratings.

    P(D | ψ) = Π_n Σ_u* P(u* | u_n, β_U) Σ_d* P(d* | d_n, β_D) P(r_n | u*, d*, θ_R)
    """
    total = 0.0
    for u, d, r in data:
        total += np.log(psi.beta_U[u] @ psi.theta_R[:, :, r] @ psi.beta_D[d])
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
    """
    uniform = uniforms(draw_key(rng), len(data))
    u_star = np.empty(len(data), np.uint8)
    for n, (u, _, r) in enumerate(data):
        weights = psi.theta_R[:, d_star[n], r] * psi.beta_U[u]
        u_star[n] = categorical(weights**power, uniform[n])
    return u_star


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """Equation (27): each user's mix of groups. It is (12) again.

    β_U(u) ~ Dir(n_u1 + α_U(u)_1, ..., n_uKU + α_U(u)_KU)
    """
    return user_urp.sample_beta_U(data, u_star, K_U, alpha_U, rng)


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

    θ_R(u*, d*) ~ Dir(α_R(0) + n_u*d*0, α_R(1) + n_u*d*1),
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
    uniform = uniforms(draw_key(rng), len(data))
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
    return np.einsum("k,c,kcr->r", psi.beta_U[u], psi.beta_D[d], psi.theta_R)
