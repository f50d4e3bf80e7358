"""Appendix A.1, User URP: the twin of `reference.user_urp`, which explains each function."""

import numpy as np
from numpy.random import Generator

from ..reference.notation import Alpha, Array, Counts, Labels, Priors, State, Triplets
from ..reference.user_urp import (
    Parameters as Parameters,
    generate_parameters as generate_parameters,
    generate_ratings as generate_ratings,
    log_prior as log_prior,
    predict as predict,
)
from .draws import dirichlet
from .labels import Prepared, draw_labels, preparing, tally


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """(7)"""
    return np.log(np.einsum("nk,kn->n", psi.beta_U[data.u], psi.theta_R[:, data.d, data.r])).sum()


def log_posterior(data: Triplets, psi: Parameters, priors: Priors) -> float:
    """(9)"""
    return log_prior(psi, priors) + log_likelihood(data, psi)


@preparing
def sample_u_star(data: Prepared, psi: Parameters, rng: Generator, power: float = 1) -> Labels:
    """(11)"""
    return draw_labels(data, data.user_runs, psi.beta_U, psi.theta_R, data.d, rng, power)[0]


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """(12)"""
    return dirichlet(tally((data.N_U, K_U), data.u, u_star) + alpha_U, rng)


def sample_theta_R(
    data: Triplets, u_star: Labels, K_U: int, alpha_R: Alpha, rng: Generator
) -> Array:
    """(13)"""
    return dirichlet(tally((K_U, data.N_D, data.N_R), u_star, data.d, data.r) + alpha_R, rng)


@preparing
def sweep(data: Prepared, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """(12), (13), (11)"""
    psi = Parameters(
        beta_U=dirichlet(state.n.u + priors.alpha_U, rng, data.n_threads),
        theta_R=dirichlet(state.n.r + priors.alpha_R, rng, data.n_threads),
    )
    u_star, n_u, n_r = draw_labels(
        data, data.user_runs, psi.beta_U, psi.theta_R, data.d, rng, power
    )
    return State(u_star, data.d, Counts(n_u, None, n_r), psi)


def count(data: Triplets, u_star: Labels, K_U: int) -> Counts:
    n_u = tally((data.N_U, K_U), data.u, u_star)
    return Counts(n_u, None, tally((K_U, data.N_D, data.N_R), u_star, data.d, data.r))
