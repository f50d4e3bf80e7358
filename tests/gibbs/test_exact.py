"""The samplers against answers that can be had without them."""

from itertools import product

import numpy as np
import pytest
from examples import GIBBS, MODELS, all_pairs, groups, is_two_way, quick, random_state, short_runs
from numpy.random import default_rng
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, softmax

import twoway
from twoway import fast
from twoway.reference import Priors, Triplets

pytestmark = short_runs


def log_evidence(counts, alpha):
    """Of a sequence of draws with these counts in each row, up to what depends on α alone."""
    return gammaln(counts + alpha).sum() - gammaln((counts + alpha).sum(axis=-1)).sum()


@pytest.mark.parametrize("name", MODELS)
def test_the_labels_are_visited_as_often_as_enumeration_says(name):
    model, rng = getattr(fast, name), default_rng(0)
    data = fast.prepare(Triplets([0, 0, 1, 1], [0, 1, 0, 0], [1, 0, 1, 0], 2, 2))
    priors = Priors(0.8, 1.4, 0.3, alpha_u_star=np.array([3, 1]), alpha_d_star=np.array([1, 2]))
    n_sides = 1 + is_two_way(model)

    def log_posterior(labels):
        n = model.count(data, *np.reshape(labels, (n_sides, -1)), *[2] * n_sides)
        total = log_evidence(n.r, priors.alpha_R)
        sides = (
            (n.u, priors.alpha_U, priors.alpha_u_star),
            (n.d, priors.alpha_D, priors.alpha_d_star),
        )
        for counts, alpha, alpha_group in sides[:n_sides]:
            if name in ("user_urp_gen", "two_way"):
                total += log_evidence(counts.T, alpha) + log_evidence(counts.sum(0), alpha_group)
            else:
                total += log_evidence(counts, alpha)
        return total

    labellings = np.array(list(product((0, 1), repeat=4 * n_sides)))
    exact = softmax([log_posterior(labels) for labels in labellings])
    state, visited = random_state(model, data, 2, 2, rng), []
    for _ in range(15_000):
        state = model.sweep(data, state, priors, rng)
        visited.append(np.concatenate(state[:n_sides]))
    # The chances that each label is 1, and that each two are, pin every pair's distribution.
    sampled = np.array(visited, float)
    assert_allclose(
        sampled.T @ sampled / len(sampled), labellings.T * exact @ labellings, atol=0.03
    )


@pytest.mark.parametrize("estimator", GIBBS)
def test_one_group_a_side_is_the_beta_bernoulli_model(estimator):
    """Whichever side is not grouped has one id, so all seven ratings share one θ_R."""
    X = all_pairs([0], range(7)) if estimator is twoway.ItemURP else all_pairs(range(7), [0])
    model = quick(estimator, True, n_samples=600, max_kept=1200, alpha_rating=0.5)
    model.set_params(**groups(estimator, 1, 1)).fit(X, [1, 1, 1, 1, 1, 0, 0])
    exact = stats.beta(5.5, 2.5)
    assert_allclose(model.predict_rating(X), exact.mean(), atol=0.015)
    assert_allclose(model.predict_interval(X[:1], 0.8)[0], exact.interval(0.8), atol=0.025)
    assert stats.kstest(model.sample_proba(X[:1])[..., 1].ravel(), exact.cdf).pvalue > 0.001


def importance_sampled(estimator, X, y, size=60_000):
    """Equation (1) for every pair, by weighting draws from the prior."""
    rng = default_rng(0)
    generative = estimator in (twoway.TwoWay, twoway.UserURPGen)

    def dirichlet(alpha, *shape):
        gammas = rng.standard_gamma(alpha, (size, *shape))
        return gammas / gammas.sum(axis=-1, keepdims=True)

    def side(n_groups, alpha):
        if n_groups is None:
            return np.tile(np.eye(3), (size, 1, 1))
        if generative:
            return dirichlet(alpha, 2, 3).swapaxes(1, 2) * dirichlet(1.0, 1, 2)
        return dirichlet(alpha, 3, 2)

    users, items = map(side, groups(estimator, 2, 2).values(), (0.5, 0.3))
    theta_R = rng.dirichlet([0.4, 0.4], (size, users.shape[2], items.shape[2]))
    joint = np.einsum("suk,sdc,skcr->sudr", users, items, theta_R, optimize=True)
    weights = joint[:, *X.T, y].prod(axis=1)
    return np.average(joint[..., 1] / joint.sum(axis=-1), axis=0, weights=weights).ravel()


@pytest.mark.parametrize("estimator", GIBBS)
def test_a_fit_predicts_the_exact_posterior_mean(estimator):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 2], [2, 0]]), np.array([1, 1, 1, 1, 0, 0])
    model = quick(estimator, True, n_samples=4000, max_kept=8000, **groups(estimator, 2, 2))
    model.set_params(alpha_user=0.5, alpha_item=0.3, alpha_rating=0.4, alpha_group=1.0).fit(X, y)
    exact = importance_sampled(estimator, X, y)
    assert np.ptp(exact) > 0.15
    assert_allclose(model.predict_rating(all_pairs(range(3), range(3))), exact, atol=0.025)


@pytest.fixture(scope="module")
def sharp_blocs():
    """So many ratings that two groups a side, and what they think, are all but certain."""
    X = np.array(all_pairs(range(160), range(120)))
    chance = np.array([[0.9, 0.2], [0.1, 0.6]])[X[:, 0] % 2, X[:, 1] % 2]
    return X, (default_rng(0).random(len(X)) < chance).astype(int)


@pytest.mark.parametrize("estimator", GIBBS)
@pytest.mark.parametrize("side", ["user", "item"])
def test_a_folded_in_newcomer_gets_her_exact_posterior(sharp_blocs, estimator, side):
    model = quick(estimator, True, n_chains=1, n_burn_in=50, n_samples=500, max_kept=500)
    model.set_params(alpha_user=0.5, alpha_item=0.5, alpha_rating=2.0, start="spectral")
    model.set_params(**groups(estimator, 2, 2)).fit(*sharp_blocs)
    other = "item" if side == "user" else "user"
    latent = model.latent_groups()
    table = latent.rating_table.to_numpy()
    table = table if side == "user" else table.T
    theirs = getattr(latent, f"{other}_groups")
    theirs = np.eye(table.shape[1]) if theirs is None else theirs
    points = (np.arange(200) + 0.5) / 200
    if hasattr(model, f"{side}_groups_"):  # her mix of the two groups is unknown
        mix = stats.beta.ppf(points, 0.5, 0.5)
        chances = np.c_[mix, 1 - mix] @ table @ np.asarray(theirs)[:8].T
    else:  # each of the other side's groups has an unknown opinion of her
        opinions = np.array(list(product(stats.beta.ppf(points, 2, 2), repeat=2)))
        chances = opinions @ np.asarray(theirs)[:8].T
    ratings = [1, 0, 1, 0, 1, 1]
    likelihood = np.where(ratings, chances[:, :6], 1 - chances[:, :6]).prod(axis=1)
    exact = np.average(chances, axis=0, weights=likelihood)

    pairs = np.array(all_pairs([1000], range(8)))[:, :: 1 if side == "user" else -1]
    assert abs(exact - chances.mean(axis=0)).max() > 0.1
    assert_allclose(model.fold_in(pairs[:6], ratings).predict_rating(pairs), exact, atol=0.02)
