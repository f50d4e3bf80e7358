"""Appendix A.2, URP-GEN: the twin of `reference.user_urp_gen`, which explains each function."""

import numpy as np
from numpy.random import Generator

from ..reference.notation import Alpha, Array, Counts, Labels, Priors, State, Triplets
from ..reference.user_urp_gen import (
    Parameters as Parameters,
    bayes_rule as bayes_rule,
    generate_parameters as generate_parameters,
    generate_ratings as generate_ratings,
    log_prior as log_prior,
    predict as predict,
)
from . import user_urp
from .draws import dirichlet
from .labels import Prepared, draw_labels, preparing, tally
from .user_urp import count as count, sample_theta_R as sample_theta_R


def log_likelihood(data: Triplets, psi: Parameters, theta_D: Array) -> float:
    """(14)"""
    joint = user_urp.Parameters(psi.beta_U.T * psi.theta_U, psi.theta_R)
    return user_urp.log_likelihood(data, joint) + np.log(theta_D[data.d]).sum()


def log_posterior(data: Triplets, psi: Parameters, theta_D: Array, priors: Priors) -> float:
    """(16)"""
    return log_prior(psi, theta_D, priors) + log_likelihood(data, psi, theta_D)


@preparing
def sample_u_star(data: Prepared, psi: Parameters, rng: Generator, power: float = 1) -> Labels:
    """(18)"""
    table = psi.theta_R * psi.theta_U[:, None, None]
    return draw_labels(data, data.user_runs, psi.beta_U.T, table, data.d, rng, power)[0]


def sample_beta_U(
    data: Triplets, u_star: Labels, K_U: int, alpha_U: Alpha, rng: Generator
) -> Array:
    """(19)"""
    return dirichlet(tally((K_U, data.N_U), u_star, data.u) + alpha_U, rng)


def sample_theta_U(u_star: Labels, K_U: int, alpha_u_star: Alpha, rng: Generator) -> Array:
    """(20)"""
    return dirichlet(tally((K_U,), u_star) + alpha_u_star, rng)


@preparing
def sweep(data: Prepared, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """(19), (20), (21), (18)"""
    n = state.n
    psi = Parameters(
        beta_U=dirichlet(n.u.T + priors.alpha_U, rng, data.n_threads),
        theta_U=dirichlet(n.r.sum(axis=(1, 2)) + priors.alpha_u_star, rng),
        theta_R=dirichlet(n.r + priors.alpha_R, rng, data.n_threads),
    )
    table = psi.theta_R * psi.theta_U[:, None, None]
    u_star, n_u, n_r = draw_labels(data, data.user_runs, psi.beta_U.T, table, data.d, rng, power)
    return State(u_star, data.d, Counts(n_u, None, n_r), psi)
