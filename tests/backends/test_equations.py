"""Appendix A, equation by equation, against numbers worked by hand and against SciPy."""

from itertools import product

import numpy as np
import pytest
from examples import MODELS, is_two_way, random_triplets
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from twoway import fast, reference
from twoway.reference import Priors, Triplets
from twoway.reference.draws import dirichlet, uniforms

THETA_R = np.array([[[0.9, 0.1], [0.4, 0.6]], [[0.2, 0.8], [0.7, 0.3]]])
BETA_U = np.array([[0.5, 0.5], [0.25, 0.75]])
BETA_D = np.array([[0.2, 0.8], [0.6, 0.4]])
THETA_U, THETA_D = np.array([0.4, 0.6]), np.array([0.1, 0.9])
PSI = {
    "user_urp": (BETA_U, THETA_R),
    "user_urp_gen": (BETA_U, THETA_U, THETA_R),
    "two_way_no_gen": (BETA_U, BETA_D, THETA_R),
    "two_way": (BETA_U, THETA_U, BETA_D, THETA_D, THETA_R),
}
PRIORS = Priors(alpha_U=0.7, alpha_D=1.3, alpha_R=2.0, alpha_u_star=3.0, alpha_d_star=0.9)


@pytest.fixture(params=[reference, fast], ids=["reference", "fast"])
def backend(request):
    return request.param


@pytest.mark.parametrize("power", [1, 0.5])
@pytest.mark.parametrize(
    ("name", "function", "weights"),
    [
        ("user_urp", "sample_u_star", [0.1 * 0.25, 0.8 * 0.75]),  # (11)
        ("user_urp_gen", "sample_u_star", [0.5 * 0.1 * 0.4, 0.75 * 0.8 * 0.6]),  # (18)
        ("two_way_no_gen", "sample_u_star", [0.6 * 0.25, 0.3 * 0.75]),  # (26)
        ("two_way_no_gen", "sample_d_star", [0.8 * 0.2, 0.3 * 0.8]),
        ("two_way", "sample_u_star", [0.5 * 0.6 * 0.4, 0.75 * 0.3 * 0.6]),  # (34)
        ("two_way", "sample_d_star", [0.2 * 0.8 * 0.1, 0.6 * 0.3 * 0.9]),
    ],
)
def test_a_label_is_drawn_with_the_weights_worked_by_hand(backend, name, function, weights, power):
    """User 1 gives document 0 the rating 1 many times, and the other side's label is 1."""
    model, ones = getattr(backend, name), np.ones(2000, np.uint8)
    data = backend.prepare(Triplets(ones, 0 * ones, ones, 2, 2))
    other = [ones] * is_two_way(model)
    psi = model.Parameters(*PSI[name])
    labels = getattr(model, function)(data, *other, psi, default_rng(0), power)
    first, second = np.power(weights, power)
    assert_array_equal(labels, uniforms(2000, default_rng(0)) > first / (first + second))


def test_the_parameters_are_drawn_with_the_counts_made_by_hand(backend):
    data = backend.prepare(Triplets([0, 0, 1, 2, 2], [0, 1, 1, 0, 1], [1, 0, 1, 1, 1], 3, 2))
    u_star, d_star = np.uint8([0, 0, 1, 0, 1]), np.uint8([1, 0, 0, 1, 1])
    by_user, by_document = np.array([[2, 0], [0, 1], [1, 1]]), np.array([[0, 2], [2, 1]])
    of_documents = [[[0, 2], [1, 0]], [[0, 0], [0, 2]]]
    of_clusters = [[[1, 0], [0, 2]], [[0, 1], [0, 1]]]
    urp, gen, no_gen, two_way = (getattr(backend, name) for name in MODELS)
    for function, arguments, counts in [
        (urp.sample_beta_U, (data, u_star, 2), by_user),  # (12)
        (urp.sample_theta_R, (data, u_star, 2), of_documents),  # (13)
        (gen.sample_beta_U, (data, u_star, 2), by_user.T),  # (19)
        (gen.sample_theta_U, (u_star, 2), [3, 2]),  # (20)
        (gen.sample_theta_R, (data, u_star, 2), of_documents),  # (21)
        (no_gen.sample_beta_U, (data, u_star, 2), by_user),  # (27)
        (no_gen.sample_beta_D, (data, d_star, 2), by_document),
        (no_gen.sample_theta_R, (data, u_star, d_star, 2, 2), of_clusters),  # (28)
        (two_way.sample_beta_U, (data, u_star, 2), by_user.T),  # (35)
        (two_way.sample_beta_D, (data, d_star, 2), by_document.T),
        (two_way.sample_theta_U, (u_star, 2), [3, 2]),  # (36)
        (two_way.sample_theta_D, (d_star, 2), [2, 3]),
        (two_way.sample_theta_R, (data, u_star, d_star, 2, 2), of_clusters),  # (37)
    ]:
        expected = dirichlet(np.add(counts, 0.5), default_rng(0))
        assert_allclose(function(*arguments, 0.5, default_rng(0)), expected, rtol=1e-12)


def joint(name, psi, u, d, r):
    """One factor of (7), (14), (22) or (30), with the sums written out; (14) less its θ_D."""
    total = 0.0
    for k, c in product(*map(range, psi.theta_R.shape[:2])):
        user = psi.beta_U[k, u] * psi.theta_U[k] if "theta_U" in psi._fields else psi.beta_U[u, k]
        if name == "two_way":
            document = psi.beta_D[c, d] * psi.theta_D[c]
        else:
            document = psi.beta_D[d, c] if name == "two_way_no_gen" else c == d
        total += user * document * psi.theta_R[k, c, r]
    return total


@pytest.mark.parametrize("name", MODELS)
def test_likelihood_prior_and_prediction_match_brute_force(backend, name):
    model, rng = getattr(backend, name), default_rng(0)
    data = backend.prepare(random_triplets(20, 4, 5, 3, rng))
    drawn = model.generate_parameters(4, 5, 3, *[2, 6][: 1 + is_two_way(model)], PRIORS, rng)
    psi, *theta_D = drawn = drawn if name == "user_urp_gen" else (drawn,)

    alpha_of = {"beta_U": 0.7, "beta_D": 1.3, "theta_R": 2.0, "theta_U": 3.0, "theta_D": 0.9}
    tables = [(table, alpha_of[key]) for key, table in psi._asdict().items()]
    log_prior = sum(
        stats.dirichlet.logpdf(row, [alpha] * len(row))
        for table, alpha in tables + [(table, 1.3) for table in theta_D]
        for row in table.reshape(-1, table.shape[-1])
    )
    log_likelihood = sum(np.log(joint(name, psi, *triplet)) for triplet in data)
    log_likelihood += sum(np.log(table[data.d]).sum() for table in theta_D)
    assert_allclose(model.log_prior(*drawn, PRIORS), log_prior)
    assert_allclose(model.log_likelihood(data, *drawn), log_likelihood)
    assert_allclose(model.log_posterior(data, *drawn, PRIORS), log_prior + log_likelihood)

    by_rating = np.array([joint(name, psi, 3, 4, r) for r in range(3)])
    assert_allclose(model.predict(3, 4, psi), by_rating / by_rating.sum())
