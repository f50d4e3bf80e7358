"""A seed decides a fit: neither the backend, nor the threads, nor the order of the rows does."""

import numpy as np
import pytest
from examples import GIBBS, all_pairs, groups, quick, record_sweeps, short_runs, two_blocs
from hypothesis import given, settings, strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

import twoway

pytestmark = [short_runs, pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")]

alphas = st.sampled_from(["learned", "flat", 1e-4, 1.0, 30])
options = st.fixed_dictionaries(
    {
        "n_chains": st.integers(1, 2),
        "n_burn_in": st.integers(0, 4),
        "n_samples": st.integers(1, 3),
        "random_state": st.integers(0, 2**64),
    },
    optional={
        "start": st.sampled_from(["spectral", "random"]),
        "tempering": st.floats(0.01, 1),
        "alpha_user": alphas,
        "alpha_item": alphas,
        "alpha_rating": alphas,
        "alpha_group": alphas,
        "population_prior": st.booleans(),
        "use_selections": st.booleans(),
        "max_kept": st.integers(2, 5),
    },
)
n_groups = st.none() | st.integers(1, 5) | st.just(40)


@st.composite
def ratings(draw):
    """A small matrix of ratings, in which whole rows and columns may be empty."""
    shape = draw(st.integers(1, 7)), draw(st.integers(2, 7))
    rng = default_rng(draw(st.integers(0, 100)))
    matrix = rng.integers(1, 1 + draw(st.integers(2, 5)), size=shape).astype(float)
    matrix[rng.random(shape) < draw(st.floats(0, 1))] = np.nan
    matrix[0, :2] = 1, 2
    return twoway.Ratings.from_matrix(matrix.T if draw(st.booleans()) else matrix)


def predictions(model):
    """For old, new and unknown ids, before and after folding in."""
    pairs = all_pairs(range(9), range(9))
    newer = model.fold_in([(7, 0), (7, 7), (0, 7), (0, 0)], model.classes_[[0, 1, 1, 0]])
    return np.array([model.predict_proba(pairs), newer.predict_proba(pairs)])


@pytest.mark.parametrize("estimator", GIBBS)
@settings(max_examples=20)
@given(ratings(), st.booleans(), options, n_groups, n_groups)
def test_the_backends_fit_and_fold_in_alike(estimator, data, published, options, K_U, K_D):
    labels, predicted = [], []
    for backend in "reference", "fast":
        model = quick(estimator, published, backend=backend, **options)
        with pytest.MonkeyPatch.context() as patch:
            states = record_sweeps(patch, getattr(twoway, backend))
            model.set_params(**groups(estimator, K_U, K_D)).fit(data)
        labels.append([state[:2] for state in states])
        predicted.append(predictions(model))
    assert len(states) == model.n_chains * (model.n_burn_in + model.n_samples)
    assert_array_equal(*labels)
    assert_allclose(*predicted, rtol=0, atol=1e-9)
    assert_allclose(predicted[0].sum(axis=-1), 1)
    assert predicted[0].min() >= 0


@pytest.mark.parametrize("estimator", GIBBS)
@pytest.mark.parametrize("published", [False, True])
def test_neither_n_jobs_nor_the_order_of_rows_changes_a_result(estimator, published):
    X, y = two_blocs(7, 7)

    def run(rows=slice(None), **overrides):
        settings = groups(estimator, 3, 2) | overrides
        model = quick(estimator, published, n_chains=3, hellinger_tol=0.01, **settings)
        return predictions(model.fit(X[rows], y[rows]))

    expected = run()
    for n_jobs in 2, 7:
        assert_array_equal(run(n_jobs=n_jobs), expected)
    assert_array_equal(run(default_rng(0).permutation(len(y))), expected)
    assert not np.allclose(run(random_state=1), expected)


def test_with_a_share_for_the_factors_the_backends_agree_as_closely_as_theirs_do():
    models = (quick(twoway.TwoWay, backend=b, logistic_weight=0.8) for b in ("reference", "fast"))
    assert_allclose(*(predictions(model.fit(*two_blocs(7, 7))) for model in models), atol=1e-3)


def test_n_jobs_does_not_change_the_groups_that_validation_chooses():
    models = (quick(twoway.UserURP, True, n_jobs=n).fit(*two_blocs(7, 7)) for n in (1, 3))
    assert_array_equal(*map(predictions, models))


def test_threads_that_share_a_large_sweep_change_nothing():
    data = twoway.Ratings.from_matrix(default_rng(0).integers(2, size=(1100, 1000)))
    model = quick(
        twoway.TwoWay, True, n_chains=1, n_burn_in=1, n_samples=2, **groups(twoway.TwoWay, 4, 2)
    )
    assert_array_equal(*(predictions(model.set_params(n_jobs=n).fit(data)) for n in (1, 3)))


@pytest.mark.parametrize("generator", [default_rng, np.random.RandomState])
def test_a_generator_can_be_the_seed(generator):
    first, second = (quick(twoway.TwoWay, random_state=generator(3)) for _ in range(2))
    assert_array_equal(*(predictions(model.fit(*two_blocs(7, 7))) for model in (first, second)))
