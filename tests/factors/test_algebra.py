"""The equations against numerical integration, and the fit against data with a known truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from scipy.stats import multivariate_normal, norm
from worlds import draw_world, some_pairs

import twoway
from twoway import Offsets, TwoWayFactors
from twoway.factors import predicting
from twoway.factors.groups import fit_groups
from twoway.reference import two_way_factors as model
from twoway.reference.moments import (
    Groups,
    Rated,
    as_partner,
    mean_and_covariance,
    moments_of,
    pack,
    unpack,
)

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")


def test_the_log_odds_and_the_probability_are_those_of_random_draws():
    rng = np.random.default_rng(0)
    means, roots = rng.normal(size=(2, 4)), rng.normal(0, 0.3, (2, 4, 4))
    v, w = means[:, None] + rng.normal(size=(2, 400_000, 4)) @ roots
    eta = np.sum(v[:, 1:] * w[:, 1:], axis=1) + v[:, 0] + w[:, 0]
    UU, VV = moments_of(means, roots.mT @ roots)
    m, s2 = model.log_odds(UU, as_partner(VV))
    assert (m, s2) == pytest.approx((eta.mean(), eta.var()), abs=0.02)
    cuts = m + np.array([-3, -1.5, 1.5])
    expected = expit(eta - cuts[:, None]).mean(axis=1)
    assert abs(model.at_least(m, s2, cuts) - expected).max() < 0.01
    assert abs(model.at_least(m, 0, cuts) - expected).max() > 0.04


# A user has an offset, one factor and one trait. The items are known exactly.
GROUPS = Groups(
    np.array([0.7, 0.3]),
    np.array([[0.3, -1.0, -0.5], [-0.2, 1.2, 0.8]]),
    np.array([[[0.4, 0.1, 0], [0.1, 0.5, 0.3], [0, 0.3, 0.6]], np.diag([0.3, 0.4, 0.5])]),
)
GRID = np.stack(np.meshgrid(*[np.linspace(-4, 4, 161)] * 2), axis=-1).reshape(-1, 2)


def by_integration(items, levels, cuts, trait, noise):
    points = np.c_[GRID, np.full(len(GRID), trait)]
    prior = sum(
        weight * multivariate_normal(mean, covariance + np.diag([0, 0, noise])).pdf(points)
        for weight, mean, covariance in zip(*GROUPS, strict=True)
    )
    eta, edges = GRID[:, :1] + items[:, 0] + GRID[:, 1:] * items[:, 1], model.edges_of(cuts)
    chances = expit(eta - edges[levels]) - expit(eta - edges[levels + 1])
    weights = softmax(np.log(prior + 1e-300) + np.log(chances).sum(axis=1))
    return weights @ GRID, np.sqrt(np.diag(np.cov(GRID.T, aweights=weights, bias=True)))


@pytest.mark.parametrize("cuts", [[0.0], [-1.5, 0, 1], np.linspace(-4, 4, 40)], ids=len)
@pytest.mark.parametrize("n", [1, 3, 20, 21, 100])
def test_an_ids_posterior_is_near_the_exact_one(n, cuts):
    rng, cuts = np.random.default_rng(n), np.array(cuts)
    items = rng.normal(size=(n, 2))
    levels = cuts.searchsorted(items @ [1, 0.8] - 0.3 + rng.logistic(size=n))
    mean, spread = by_integration(items, levels, cuts, trait=0.4, noise=0.2)

    def found(levels):
        rated, own = (
            Rated(np.array([0, n]), np.arange(n), levels),
            moments_of(mean, np.diag(spread**2)),
        )
        data = rated, pack(own[None]), pack(moments_of(items)), cuts
        _, weights, moments = model.posteriors(*data, GROUPS, np.c_[0.4], np.c_[0.2], np.eye(2))
        ours, covariance = mean_and_covariance(unpack(weights @ moments, 3))
        return (ours - mean) / spread, np.sqrt(np.diag(covariance)) / spread

    gap, width = found(levels)
    assert abs(gap).max() < 0.3
    assert_allclose(width, 1, atol=0.15)
    assert n < 20 or abs(found(len(cuts) - levels)[0]).max() > 1


def test_the_groups_of_a_known_mixture_are_recovered():
    rng = np.random.default_rng(0)
    is_small = rng.random(1500) < 0.3
    points = rng.normal(0, 0.5, (1500, 2)) + np.c_[0 * is_small, 4 * is_small]

    def density(n_groups):
        counts, no_traits = np.ones(1500, int), np.empty((1500, 0))
        groups = fit_groups(pack(moments_of(points)), no_traits, counts, np.eye(2), n_groups, rng)
        parts = (w * multivariate_normal(m, c).pdf(points) for w, m, c in zip(*groups, strict=True))
        return np.log(sum(parts)).mean()

    truth = norm.logpdf(points[:, 0], 0, 0.5).mean()
    truth += np.log(norm.pdf(points[:, 1:], [0, 4], 0.5) @ [0.7, 0.3]).mean()
    assert min(density(3), density(None)) > truth - 0.06 > density(1) + 0.4


@pytest.fixture(scope="module")
def world():
    return draw_world(400, 150)


@pytest.fixture(scope="module")
def is_rated(world):
    """Users from 300 on have three ratings each, and those from 350 on have none."""
    is_rated = some_pairs(world, 0.5)
    is_rated[300:] &= is_rated[300:].cumsum(axis=1) <= 3
    is_rated[350:] = False
    return is_rated


@pytest.fixture(scope="module")
def fitted(world, is_rated):
    return TwoWayFactors(random_state=0, n_jobs=1).fit(world.ratings(is_rated))


def test_the_true_chances_are_recovered(world, is_rated, fitted):
    asked = ~is_rated & (np.arange(400) < 300)[:, None]
    offsets = Offsets().fit(world.ratings(is_rated))
    assert world.regret(fitted, asked) < 0.03 < 0.1 < world.regret(offsets, asked)


def test_groups_help_a_newcomer():
    split = twoway.cold_start_split(twoway.datasets.senate(), 0.1, 0.1, random_state=10)
    grouped, plain = (
        TwoWayFactors(10, K, K, random_state=0).fit(split.train).score(split.test)
        for K in (None, 1)
    )
    assert grouped > plain + 0.005


def test_the_cuts_of_a_scale_are_recovered():
    cuts = np.array([-3, -1, 0.5, 3.5])
    world = draw_world(cuts=cuts)
    found = TwoWayFactors(2, random_state=0).fit(world.ratings(some_pairs(world, 0.6)))._fitted.cuts
    assert_allclose(np.diff(found), np.diff(cuts), rtol=0.1)


@pytest.mark.parametrize("users", [range(300), range(300, 350), range(350, 400)], ids=str)
def test_intervals_cover_the_true_chance(world, is_rated, fitted, users):
    asked = ~is_rated & np.isin(range(400), users)[:, None] & some_pairs(world, 0.2, seed=2)
    truth = expit(world.log_odds[asked])
    wide, narrow = (
        np.mean((lower <= truth) & (truth <= upper))
        for lower, upper in (fitted.predict_interval(np.argwhere(asked), p).T for p in (0.9, 0.5))
    )
    assert 0.85 <= wide <= 0.97
    assert 0.42 <= narrow <= 0.62


def test_draws_and_intervals_agree_with_the_prediction(fitted):
    pairs = [(user, item) for user in (0, 1, 300, 301, 350) for item in (0, 1, 2, 3, "new")]
    (draws,) = fitted.sample_proba(pairs, 4000)
    assert abs(draws.mean(axis=0) - fitted.predict_proba(pairs)).max() < 0.03
    bounds = np.quantile(draws[..., 1], [0.1, 0.9], axis=0).T
    assert abs(bounds - fitted.predict_interval(pairs, 0.8)).max() < 0.05
    assert abs(bounds - fitted.predict_interval(pairs, 0.5)).max() > 0.1


@pytest.mark.parametrize("rank", [0, 2, 5])
def test_the_root_of_a_covariance_survives_rounding_and_a_lack_of_rank(rank):
    rng = np.random.default_rng(0)
    means, spread = rng.normal(0, 3, (500, 5)), rng.normal(size=(500, 5, rank))
    rounded = mean_and_covariance(unpack(pack(moments_of(means, spread @ spread.mT)), 6))
    roots = predicting._roots(*rounded)
    assert_allclose(roots.mT @ roots, spread @ spread.mT, atol=1e-3)


def test_expected_ratings_are_looked_up_as_they_would_be_computed():
    world = draw_world(30, 20, cuts=[-2, -1, 0, 3])
    fitted = TwoWayFactors(3, random_state=0).fit(world.rows(some_pairs(world, 0.8)))._fitted
    users, items, values = np.arange(30), np.arange(20), np.array([1.0, 2, 3, 5, 9])
    found = predicting.expectation_draws(fitted, users, items, values, 4, np.random.default_rng(0))
    rng = np.random.default_rng(0)
    y = predicting.draw_vectors(fitted.items, items, 4, rng)
    x = predicting.draw_vectors(fitted.users, users, 4, rng)
    (log_odds,) = predicting.drawn_log_odds(x, y, *np.indices((30, 20)).reshape(2, -1), 600)
    exact = predicting.level_proba(log_odds, 0, fitted.cuts, fitted.levels) @ values
    assert np.ptp(exact) > 4
    assert_allclose(found.reshape(4, -1), exact, atol=0.01)
