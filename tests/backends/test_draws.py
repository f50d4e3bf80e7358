"""The uniforms and the Dirichlets have their distributions, and are the same in both backends."""

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.utils import murmurhash3_32

from twoway import fast, reference
from twoway.fast.builds import runnable
from twoway.reference import Triplets
from twoway.reference.draws import categorical, uniforms
from twoway.reference.plumbing import KEY_STEP, keyed_uniforms

N = 200_000
both_backends = pytest.mark.parametrize("backend", [reference, fast], ids=["reference", "fast"])


@pytest.fixture(params=runnable())
def each_build(request, monkeypatch):
    monkeypatch.setattr(fast.labels, "kernels", runnable()[request.param])


def evenness(*columns):
    """The p-value of the χ² test that these uniforms fill their cube evenly."""
    n_bins = round(4096 ** (1 / len(columns)))
    counts, _ = np.histogramdd(columns, n_bins, [(0, 1)] * len(columns))
    return stats.chisquare(counts.ravel()).pvalue


def test_the_uniforms_come_from_the_finaliser_of_murmurhash3():
    """The hash of no bytes is the finaliser of the seed."""
    high, low = 0xDEADBEEF, 1234567
    seeds = [(n * 0x9E3779B9 + low) % 2**32 ^ high for n in range(5)]
    expected = [(murmurhash3_32(b"", seed, positive=True) // 4 + 0.5) / 2**30 for seed in seeds]
    assert keyed_uniforms(high << 32 | low, np.arange(5)).tolist() == expected


@pytest.mark.parametrize("lag", [1, 2, 679, 1024])
def test_the_uniforms_of_one_step_are_independent(lag):
    drawn = uniforms(3 * lag * (N // lag), default_rng(lag)).reshape(-1, 3, lag)
    assert 0.001 < evenness(*drawn.swapaxes(0, 1).reshape(3, -1)) < 0.999


@pytest.mark.parametrize("step", [1, 2**32, KEY_STEP])
def test_the_uniforms_of_related_keys_are_independent(step):
    columns = (keyed_uniforms((12345 + i * step) % 2**64, np.arange(N)) for i in range(2))
    assert 0.001 < evenness(*columns) < 0.999


def test_unscrambled_uniforms_are_caught():
    drawn = np.arange(3 * N) * 0x9E3779B9 % 2**32 / 2**32
    assert evenness(*drawn.reshape(-1, 3).T) < 0.001


def test_a_categorical_draw_inverts_the_cumulative_sum():
    weights = np.array([1.0, 0.0, 3.0, 0.0])
    assert [categorical(weights, u) for u in (0, 0.24, 0.26, 1 - 2**-52)] == [0, 0, 2, 2]


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize(
    ("n_ratings", "K"), [(1, 3), (99, 3), (99, 9)], ids=["short", "few", "many"]
)
@pytest.mark.parametrize(("gap", "label"), [(1e-14, 0), (-1e-14, 1)])
def test_a_threshold_a_hair_from_the_uniform_decides_as_floats_do(n_ratings, K, gap, label):
    zeros, first = np.zeros(n_ratings, np.uint8), uniforms(1, default_rng(0))[0] + gap
    beta_U = np.r_[first, 1 - first, np.zeros(K - 2)][None]
    psi = fast.user_urp.Parameters(beta_U, np.ones((K, 1, 1)))
    data = Triplets(zeros, zeros, zeros, 1, 1, 1)
    assert fast.user_urp.sample_u_star(data, psi, default_rng(0))[0] == label


def beta_fit(draws, alpha):
    """The least p-value of the tests that each column has its Beta margin, scaled to one test."""
    # Near 1 a float cannot tell values apart, so each margin is compared below a half.
    halves = [
        (column[column < 0.5], stats.beta(own, sum(alpha) - own))
        for column, own in zip(draws.T, alpha, strict=True)
    ]
    p_values = [stats.binomtest(len(x), len(draws), beta.cdf(0.5)).pvalue for x, beta in halves]
    p_values += [
        stats.kstest(beta.cdf(x) / beta.cdf(0.5), "uniform").pvalue for x, beta in halves if len(x)
    ]
    return min(p_values) * len(p_values)


ALPHAS = [[2, 1, 5], [0.3, 4, 0.1], [0.05, 0.08, 0.05], [0.999, 1.001], [1e6, 2e6, 30]]


@both_backends
@pytest.mark.parametrize("alpha", ALPHAS, ids=str)
def test_dirichlet_draws_have_beta_margins(backend, alpha):
    draws = backend.draws.dirichlet(np.tile(alpha, (N // 4, 1)), default_rng(0))
    assert beta_fit(draws, alpha) > 0.001


@pytest.mark.parametrize("alpha", ALPHAS, ids=str)
def test_parameters_a_tenth_too_large_are_caught(alpha):
    draws = fast.draws.dirichlet(1.1 * np.tile(alpha, (N // 4, 1)), default_rng(0))
    assert beta_fit(draws, alpha) < 0.001


@both_backends
def test_a_tiny_prior_gives_positive_probabilities_and_picks_its_corner_fairly(backend):
    draws = backend.draws.dirichlet(np.tile([1e-6, 1e-6, 2e-6], (20_000, 1)), default_rng(0))
    assert (draws**3 > 0).all()
    assert_allclose(draws.sum(axis=1), 1)
    assert_allclose(draws.mean(axis=0), [0.25, 0.25, 0.5], atol=0.012)


@pytest.mark.usefixtures("each_build")
@pytest.mark.parametrize("shape", [(1,), (5000, 2), (3, 1500), (7, 11, 13)], ids=str)
def test_every_build_draws_the_dirichlets_of_the_reference_with_any_threads(shape):
    alpha = 10 ** default_rng(1).uniform(-2, 7, shape[::-1]).T
    drawn = fast.draws.dirichlet(alpha, default_rng(0))
    assert_allclose(drawn, reference.draws.dirichlet(alpha, default_rng(0)), rtol=1e-11)
    assert_array_equal(fast.draws.dirichlet(alpha, default_rng(0), n_threads=4), drawn)
