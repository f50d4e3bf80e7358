"""Appendix A.3, NO-GEN: the twin of `reference.two_way_no_gen`, which explains each function."""

import numpy as np
from numpy.random import Generator

from ..reference.notation import Alpha, Array, Counts, Labels, Priors, State, Triplets
from ..reference.two_way_no_gen import (
    Parameters as Parameters,
    generate_parameters as generate_parameters,
    generate_ratings as generate_ratings,
    log_prior as log_prior,
    predict as predict,
)
from . import user_urp
from .draws import dirichlet
from .labels import Prepared, draw_labels, preparing, tally
from .user_urp import sample_beta_U as sample_beta_U


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """(22)"""
    by_document = np.einsum("kcr,dc->kdr", psi.theta_R, psi.beta_D)
    return user_urp.log_likelihood(data, user_urp.Parameters(psi.beta_U, by_document))


def log_posterior(data: Triplets, psi: Parameters, priors: Priors) -> float:
    """(24)"""
    return log_prior(psi, priors) + log_likelihood(data, psi)


@preparing
def sample_u_star(
    data: Prepared, d_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """(26)"""
    return draw_labels(data, data.user_runs, psi.beta_U, psi.theta_R, d_star, rng, power)[0]


def sample_theta_R(
    data: Triplets,
    u_star: Labels,
    d_star: Labels,
    K_U: int,
    K_D: int,
    alpha_R: Alpha,
    rng: Generator,
) -> Array:
    """(28)"""
    return dirichlet(tally((K_U, K_D, data.N_R), u_star, d_star, data.r) + alpha_R, rng)


@preparing
def sample_d_star(
    data: Prepared, u_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """(26), u ↔ d"""
    table = psi.theta_R.swapaxes(0, 1)
    return draw_labels(data, data.document_runs, psi.beta_D, table, u_star, rng, power)[0]


def sample_beta_D(
    data: Triplets, d_star: Labels, K_D: int, alpha_D: Alpha, rng: Generator
) -> Array:
    """(27), u ↔ d"""
    return dirichlet(tally((data.N_D, K_D), data.d, d_star) + alpha_D, rng)


@preparing
def sweep(data: Prepared, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """(27), (28), (26)"""
    psi = Parameters(
        beta_U=dirichlet(state.n.u + priors.alpha_U, rng, data.n_threads),
        beta_D=dirichlet(state.n.d + priors.alpha_D, rng, data.n_threads),
        theta_R=dirichlet(state.n.r + priors.alpha_R, rng),
    )
    u_star, n_u, _ = draw_labels(
        data, data.user_runs, psi.beta_U, psi.theta_R, state.d_star, rng, power
    )
    table = psi.theta_R.swapaxes(0, 1)
    d_star, n_d, n_r = draw_labels(data, data.document_runs, psi.beta_D, table, u_star, rng, power)
    return State(u_star, d_star, Counts(n_u, n_d, n_r.swapaxes(0, 1)), psi)


def count(data: Triplets, u_star: Labels, d_star: Labels, K_U: int, K_D: int) -> Counts:
    return Counts(
        tally((data.N_U, K_U), data.u, u_star),
        tally((data.N_D, K_D), data.d, d_star),
        tally((K_U, K_D, data.N_R), u_star, d_star, data.r),
    )
