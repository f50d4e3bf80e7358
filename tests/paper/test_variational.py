import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.special import digamma, xlogy
from scipy.stats import dirichlet
from sklearn.exceptions import ConvergenceWarning

import twoway
from twoway import Ratings, VariationalURP
from twoway.gibbs import variational_em
from twoway.models.rating_model import as_triplets


def random_ratings(seed, n_users, n_items, n_values):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(1, n_values + 1, (n_users, n_items))
    matrix[0, :2] = 1, 2
    ratings = Ratings.from_matrix(matrix)
    return ratings.take((rng.random(len(ratings)) < 0.6) | (np.arange(len(ratings)) < 2))


@pytest.fixture(scope="module")
def senate():
    return twoway.datasets.senate()


@pytest.fixture(scope="module")
def model(senate):
    return VariationalURP(3, random_state=0).fit(senate)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@settings(max_examples=40)
@given(
    st.builds(
        random_ratings, st.integers(0, 99), st.integers(1, 9), st.integers(2, 9), st.integers(2, 4)
    ),
    st.integers(1, 6),
    st.sampled_from([0, 0.01, 1]),
)
def test_the_bound_never_falls(ratings, n_groups, smoothing):
    model = VariationalURP(n_groups, smoothing=smoothing, max_iter=60, tol=0, random_state=0)
    assert np.diff(model.fit(ratings).bounds_).min() > -1e-9
    assert np.allclose(model.predict_proba(ratings.pairs).sum(axis=1), 1)


def test_a_wrong_step_makes_the_bound_fall(senate, monkeypatch):
    monkeypatch.setattr(variational_em, "improve_alpha", lambda alpha, gamma: 3 * alpha)
    assert np.diff(VariationalURP(random_state=0).fit(senate).bounds_).min() < 0


def test_the_bound_is_the_textbook_sum():
    ratings, rng = random_ratings(0, 4, 5, 3), np.random.default_rng(0)
    alpha, gamma = rng.gamma(2, size=2), rng.gamma(2, size=(4, 2))
    theta_R = rng.dirichlet(np.ones(3), (5, 2)).swapaxes(1, 2)
    log_beta = digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))
    joint = log_beta[ratings.users] + np.log(theta_R[ratings.items, ratings.values])
    phi = np.exp(joint) / np.exp(joint).sum(axis=1, keepdims=True)
    log_normaliser = dirichlet.logpdf([0.5, 0.5], alpha) - (alpha - 1).sum() * np.log(0.5)
    expected = (phi * joint - xlogy(phi, phi)).sum() + sum(
        log_normaliser + (alpha - 1) @ logs + dirichlet.entropy(row)
        for row, logs in zip(gamma, log_beta, strict=True)
    )
    given = variational_em.by_user(as_triplets(ratings))
    n_u, _, of_ratings = variational_em.expected_counts(given, log_beta, theta_R)
    assert variational_em.expected_log(gamma) == pytest.approx(log_beta)
    assert of_ratings - variational_em.divergence(gamma, log_beta, alpha) == pytest.approx(expected)
    assert n_u[0] == pytest.approx(phi[ratings.users == 0].sum(axis=0))


def test_one_group_without_smoothing_is_the_item_frequency(senate):
    ours = VariationalURP.as_published(1).fit(senate).predict_proba(senate.pairs)
    assert np.allclose(ours, twoway.ItemFrequency().fit(senate).predict_proba(senate.pairs))


def test_groups_follow_the_parties(senate):
    groups = VariationalURP(2, random_state=0).fit(senate).user_groups_
    assert (groups.idxmax(axis=1) == 0).eq(senate.user_info.party.str[0] == "R").mean() > 0.95


def test_tables_rankings_and_distances_match_the_predictions(model, senate):
    pairs = [(user, item) for user in senate.user_ids for item in senate.item_ids]
    table = model.predict_rating(pairs).reshape(senate.n_users, -1)
    latent = model.latent_groups()
    assert np.allclose(latent.user_groups @ latent.rating_table, table)
    best = model.recommend(senate.user_ids[0], 1, exclude_seen=False, by="rating")
    assert best.probability[0] == pytest.approx(table[0].max())
    for side, rows in ("user", table), ("item", table.T):
        assert np.allclose(model._distances(side, 0), np.sqrt(((rows - rows[0]) ** 2).mean(axis=1)))


def test_unknown_ids_get_the_population(model, senate):
    with pytest.warns(twoway.UnknownIdWarning):
        chance = model.predict_rating([("nobody", "nothing")])
    assert chance == pytest.approx(senate.values.mean(), abs=0.03)


def test_fold_in_comes_close_to_a_refit(senate):
    split = twoway.cold_start_split(senate, 8, 40, known=10, random_state=0)
    votes = split.train.to_frame()
    is_new = votes.user.isin(split.new_users) | votes.item.isin(split.new_items)
    old = VariationalURP(2, random_state=0).fit(votes[~is_new])
    folded = old.fold_in(votes[is_new])
    refit = VariationalURP(2, random_state=0).fit(split.train)
    assert np.allclose(
        split.evaluate(folded).perplexity, split.evaluate(refit).perplexity, atol=0.02
    )
    assert len(old.user_groups_) == len(folded.user_groups_) - 8


def test_a_short_fit_warns(senate):
    with pytest.warns(ConvergenceWarning, match="max_iter") as told:
        VariationalURP(max_iter=2).fit(senate)
    assert told[0].filename == __file__


def test_stretched_steps_reach_as_high_a_bound_in_half_as_many(senate, monkeypatch):
    stretched = VariationalURP(random_state=0).fit(senate).bounds_
    monkeypatch.setattr(variational_em, "GROWTH", 1)
    plain = VariationalURP(random_state=0).fit(senate).bounds_
    assert (stretched < plain.iloc[-1]).sum() < len(plain) / 2


@pytest.mark.parametrize("name", ["n_user_groups", "smoothing", "max_iter", "tol"])
def test_a_bad_parameter_is_named(senate, name):
    with pytest.raises(ValueError, match=name):
        VariationalURP(**{name: -1}).fit(senate)
