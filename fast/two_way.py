"""Appendix A.4, the Two-Way Model: the twin of `reference.two_way`, which explains each step."""

from numpy.random import Generator

from ..reference.notation import Alpha, Array, Counts, Labels, Priors, State, Triplets
from ..reference.two_way import (
    Parameters as Parameters,
    generate_parameters as generate_parameters,
    generate_ratings as generate_ratings,
    log_prior as log_prior,
    predict as predict,
    triplet_probability as triplet_probability,
)
from . import two_way_no_gen
from .draws import dirichlet
from .labels import Prepared, draw_labels, preparing, tally
from .two_way_no_gen import count as count, sample_theta_R as sample_theta_R
from .user_urp_gen import sample_beta_U as sample_beta_U, sample_theta_U as sample_theta_U


def log_likelihood(data: Triplets, psi: Parameters) -> float:
    """(29), (30)"""
    joint = psi.beta_U.T * psi.theta_U, psi.beta_D.T * psi.theta_D, psi.theta_R
    return two_way_no_gen.log_likelihood(data, two_way_no_gen.Parameters(*joint))


def log_posterior(data: Triplets, psi: Parameters, priors: Priors) -> float:
    """(32)"""
    return log_prior(psi, priors) + log_likelihood(data, psi)


@preparing
def sample_u_star(
    data: Prepared, d_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """(34)"""
    return draw_labels(data, data.user_runs, *_user_factors(psi), d_star, rng, power)[0]


@preparing
def sample_d_star(
    data: Prepared, u_star: Labels, psi: Parameters, rng: Generator, power: float = 1
) -> Labels:
    """(34), u ↔ d"""
    return draw_labels(data, data.document_runs, *_document_factors(psi), u_star, rng, power)[0]


def sample_beta_D(
    data: Triplets, d_star: Labels, K_D: int, alpha_D: Alpha, rng: Generator
) -> Array:
    """(35), u ↔ d"""
    return dirichlet(tally((K_D, data.N_D), d_star, data.d) + alpha_D, rng)


def sample_theta_D(d_star: Labels, K_D: int, alpha_d_star: Alpha, rng: Generator) -> Array:
    """(36), u ↔ d"""
    return sample_theta_U(d_star, K_D, alpha_d_star, rng)


@preparing
def sweep(data: Prepared, state: State, priors: Priors, rng: Generator, power: float = 1) -> State:
    """(35), (36), (37), (34)"""
    n = state.n
    psi = Parameters(
        beta_U=dirichlet(n.u.T + priors.alpha_U, rng, data.n_threads),
        theta_U=dirichlet(n.r.sum(axis=(1, 2)) + priors.alpha_u_star, rng),
        beta_D=dirichlet(n.d.T + priors.alpha_D, rng, data.n_threads),
        theta_D=dirichlet(n.r.sum(axis=(0, 2)) + priors.alpha_d_star, rng),
        theta_R=dirichlet(n.r + priors.alpha_R, rng),
    )
    u_star, n_u, _ = draw_labels(
        data, data.user_runs, *_user_factors(psi), state.d_star, rng, power
    )
    d_star, n_d, n_r = draw_labels(
        data, data.document_runs, *_document_factors(psi), u_star, rng, power
    )
    return State(u_star, d_star, Counts(n_u, n_d, n_r.swapaxes(0, 1)), psi)


def _user_factors(psi: Parameters) -> tuple[Array, Array]:
    """The weights of (34) as the kernel takes them. θ_U joins the table, which is the smaller."""
    return psi.beta_U.T, psi.theta_R * psi.theta_U[:, None, None]


def _document_factors(psi: Parameters) -> tuple[Array, Array]:
    return psi.beta_D.T, psi.theta_R.swapaxes(0, 1) * psi.theta_D[:, None, None]
