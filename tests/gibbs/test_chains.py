"""Sections 4.1 to 4.3 as the estimators run them: equations (1) and (2), priors and tempering."""

from itertools import combinations

import numpy as np
import pytest
from examples import (
    GIBBS,
    all_pairs,
    groups,
    quick,
    random_state,
    random_triplets,
    record_sweeps,
    short_runs,
    two_blocs,
)
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import twoway
from twoway import fast, reference
from twoway.gibbs.convergence import hellinger
from twoway.gibbs.priors import dirichlet_multinomial

pytestmark = short_runs
APPENDIX = {
    twoway.UserURP: reference.user_urp,
    twoway.ItemURP: reference.user_urp,
    twoway.UserURPGen: reference.user_urp_gen,
    twoway.TwoWayNoGen: reference.two_way_no_gen,
    twoway.TwoWay: reference.two_way,
}


@pytest.mark.parametrize("estimator", GIBBS)
@pytest.mark.parametrize("max_kept", [100, 3])
def test_equation_1_is_the_mean_of_the_reference_s_predictions(monkeypatch, estimator, max_kept):
    X, _ = two_blocs(6, 5)
    states = record_sweeps(monkeypatch, fast)
    model = quick(estimator, True, n_chains=1, max_kept=max_kept, **groups(estimator, 3, 2))
    model.fit(X, default_rng(0).integers(3, size=len(X)))
    assert len(states) == 20
    assert len(model.kept_sweeps_) <= max_kept
    assert max_kept < 8 or model.kept_sweeps_.tolist() == list(range(13, 21))

    pairs, order = all_pairs(range(6), range(5)), -1 if estimator is twoway.ItemURP else 1
    terms = [
        [APPENDIX[estimator].predict(*pair[::order], states[sweep - 1].psi) for pair in pairs]
        for sweep in model.kept_sweeps_
    ]
    assert_allclose(model.sample_proba(pairs), [terms], atol=1e-6)
    assert_allclose(model.predict_proba(pairs), np.mean(terms, axis=0), atol=1e-6)


@pytest.mark.parametrize("estimator", GIBBS)
def test_scattered_pairs_are_predicted_as_whole_tables_are(estimator):
    X, _ = two_blocs(90, 80, density=0.3)
    model = quick(estimator).fit(X, default_rng(0).integers(3, size=len(X)))
    table = model.predict_proba(all_pairs(range(90), range(80))).reshape(90, 80, 3)
    assert_allclose(model.predict_proba(np.c_[:80, :80]), table.diagonal().T, atol=1e-12)


@pytest.mark.parametrize("estimator", GIBBS)
def test_a_model_grows_no_faster_than_its_number_of_rating_values(estimator, tmp_path):
    X, sizes = two_blocs(density=1)[0], []
    for n_values in 10, 100:
        model = quick(estimator, **groups(estimator, 8, 8)).fit(X, np.arange(len(X)) % n_values)
        model.save(tmp_path / "model.npz")
        sizes.append((tmp_path / "model.npz").stat().st_size)
    assert sizes[1] < 10 * sizes[0]


def test_equation_2_by_hand():
    p, q = (
        np.array([[0.36, 0.64], [1, 0], [0.5, 0.5]]),
        np.array([[0.64, 0.36], [0, 1], [0.5, 0.5]]),
    )
    assert_allclose([hellinger(*pair) for pair in zip(p, q, strict=True)], [0.04, 1, 0])
    assert_allclose(hellinger(p, q), 1.04 / 3)


def test_the_reported_distance_is_equation_2_between_the_chains():
    X = all_pairs(range(2), range(3))
    model = quick(twoway.TwoWay, True, n_chains=3, max_kept=24, **groups(twoway.TwoWay, 4, 2)).fit(
        X, [1, 0, 1, 0, 0, 1]
    )
    chains = combinations(model.sample_proba(X).mean(axis=1), 2)
    expected = np.mean([1 - np.sqrt(p * q).sum(axis=1) for p, q in chains])
    assert expected > 0
    assert_allclose(model.convergence_.hellinger[20], expected, rtol=1e-4)


def test_sampling_goes_on_until_the_chains_agree():
    model = quick(
        twoway.TwoWay, True, hellinger_tol=1e-4, max_kept=20, **groups(twoway.TwoWay, 4, 2)
    ).fit(*two_blocs(5, 4))
    run = model.convergence_
    assert run.converged
    assert run.n_sweeps > 40
    assert run.hellinger[20] > 1e-4 > run.hellinger[run.n_sweeps]
    steps = np.diff(model.kept_sweeps_)
    assert 5 <= len(model.kept_sweeps_) <= 10
    assert steps.min() == steps.max() > run.n_sweeps - model.kept_sweeps_[-1]


def test_the_published_run_tempers_100_of_its_150_sweeps_of_burn_in(monkeypatch):
    powers, sweep = [], fast.two_way.sweep
    monkeypatch.setattr(fast.two_way, "sweep", lambda *a: powers.append(a[-1]) or sweep(*a))
    model = twoway.TwoWay.as_published(2, 2, n_samples=10, hellinger_tol=None, n_jobs=1)
    model.fit(*two_blocs(5, 4))
    for chain in np.reshape(powers, (3, 160)):
        assert (np.diff(chain[:101]) > 0).all()
        assert (chain[100:] == 1).all()


@pytest.mark.parametrize(
    ("estimator", "sampled"),
    [
        (twoway.TwoWay, {"alpha_u_star", "alpha_d_star"}),
        (twoway.UserURPGen, {"alpha_u_star"}),
        (twoway.TwoWayNoGen, {"alpha_U", "alpha_D"}),
        (twoway.UserURP, {"alpha_U"}),
        (twoway.ItemURP, {"alpha_D"}),
    ],
)
def test_as_published_samples_the_priors_of_the_groups_between_1_and_10(estimator, sampled):
    traces = (
        quick(estimator, True, **groups(estimator, 3, 2)).fit(*two_blocs(5, 4)).convergence_.traces
    )
    alphas = traces.drop(columns="log_likelihood")
    assert {name for name in alphas if alphas[name].nunique() > 1} == sampled
    assert alphas.stack().between(1, 10).all()


@pytest.mark.parametrize("scale", [1, 500])
def test_the_likelihood_of_a_prior_is_scipy_s_dirichlet_multinomial(scale):
    counts = default_rng(0).integers(0, 5, (2, 3, 4)) * scale + [1, 0, 0, 0]
    ours = list(map(dirichlet_multinomial(counts), (0.01, 0.7, 9)))
    theirs = [
        stats.dirichlet_multinomial.logpmf(counts, [alpha] * 4, counts.sum(axis=-1)).sum()
        for alpha in (0.01, 0.7, 9)
    ]
    assert_allclose(np.diff(ours), np.diff(theirs))


@pytest.mark.parametrize("estimator", GIBBS)
def test_each_prior_sees_counts_in_the_shape_of_the_parameters_that_it_governs(estimator):
    model, rng = APPENDIX[estimator], default_rng(0)
    data = random_triplets(9, 5, 6, 2, rng)
    _, _, n, psi = model.sweep(data, random_state(model, data, 3, 4, rng), reference.Priors(), rng)
    priors = {
        "beta_U": "U",
        "beta_D": "D",
        "theta_R": "R",
        "theta_U": "u_star",
        "theta_D": "d_star",
    }
    for name, table in psi._asdict().items():
        counts = estimator._specification.governed(n)[f"alpha_{priors[name]}"]
        assert (counts.shape, counts.sum()) == (table.shape, 9)


def test_the_traces_go_to_arviz_without_burn_in():
    run = quick(twoway.TwoWay, alpha_rating=0.5).fit(*two_blocs()).convergence_
    posterior = run.to_arviz().posterior
    assert set(posterior.data_vars) == {"mean_log_likelihood", "alpha_U", "alpha_D"}
    assert_array_equal(posterior["alpha_U"], run.traces.alpha_U.unstack().loc[:, 13:], strict=True)
