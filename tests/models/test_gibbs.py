"""What the five Gibbs estimators promise beyond the common contract."""

import numpy as np
import pytest
from examples import GIBBS, T, all_pairs, groups, quick, short_runs, two_blocs
from numpy.testing import assert_allclose, assert_array_equal

import twoway

pytestmark = short_runs
gibbs = pytest.mark.parametrize("estimator", GIBBS)
presets = pytest.mark.parametrize("published", [False, True], ids=["default", "published"])
PRIORS = "alpha_user", "alpha_item", "alpha_rating", "alpha_group"
BAD = {
    "n_user_groups": [0, -1, 257, 2.5, "3", "validated", True],
    "n_item_groups": [0, 257],
    "backend": ["fats", None],
    "n_chains": [0, None],
    "n_burn_in": [-1],
    "n_samples": [0, 1.5],
    "hellinger_tol": [-1, "small", np.nan],
    "start": ["kmeans", None],
    "tempering": [0, 1.5, None],
    **{prior: [0, -1, np.nan, np.inf, "learnt", None, [1, 2]] for prior in PRIORS},
    "initial_alpha": [0, "learned"],
    "population_prior": ["no", None],
    "use_selections": ["no"],
    "logistic_weight": [-0.1, 2],
    "max_kept": [0],
    "n_jobs": [0, 1.5],
    "random_state": [-1, "seed"],
    "progress": ["no"],
}


@gibbs
@pytest.mark.parametrize("parameter", BAD)
def test_a_bad_parameter_is_named(estimator, parameter):
    for value in BAD[parameter]:
        with pytest.raises(ValueError, match=parameter):
            quick(estimator, **{parameter: value}).fit(T)


@pytest.mark.parametrize("parameter", ["n_user_groups", "smoothing", "max_iter", "tol"])
def test_a_bad_parameter_of_the_variational_model_is_named(parameter):
    with pytest.raises(ValueError, match=parameter):
        twoway.VariationalURP(**{parameter: -1}).fit(T)


@gibbs
def test_a_fit_too_large_for_memory_is_refused_with_its_size(estimator):
    model = quick(estimator, n_samples=10**11, max_kept=10**11)
    with pytest.raises(MemoryError, match=r"would need [\d,.]+ GB"):
        model.fit(*two_blocs())


@gibbs
@presets
@pytest.mark.parametrize("alpha", [1e-4, 1e4])
@pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")
def test_extreme_priors_and_spare_groups_give_finite_answers(estimator, published, alpha):
    settings = dict.fromkeys(PRIORS, alpha) | groups(estimator, 20, 30)
    model = quick(estimator, published, **settings).fit(T)
    pairs = all_pairs("abcq", "xyzwq")
    for each in model, model.fold_in([("c", "x", 0), ("c", "w", 1)]):
        assert_allclose(each.predict_proba(pairs).sum(axis=1), 1)
        assert np.isfinite(each.predict_interval(pairs)).all()
        assert np.isfinite(each.rating_table_).all(axis=None)
        assert np.isfinite(each.next_questions("a").information).all()
        assert np.isfinite(each.similar_items("x").distance).all()


@gibbs
def test_the_most_groups_allowed_can_be_fitted(estimator):
    model = quick(estimator, n_burn_in=1, n_samples=2, **groups(estimator, 256, 256)).fit(T)
    assert_allclose(model.fold_in([("c", "x", 0)]).predict_proba([("c", "y")]).sum(), 1)


@gibbs
def test_the_groups_are_readable(estimator):
    X, y = two_blocs(60, 40)
    keep = (X < [30, 20]).all(axis=1) | ((X % 2 == 0) | (X < [30, 20])).all(axis=1)
    X, y = X[keep], y[keep]  # now the even ids are two thirds of each side
    model = quick(estimator, n_burn_in=60, **groups(estimator, 2, 2)).fit(X, y)
    table = model.rating_table_
    for side, axis in zip(("user", "item"), table.axes, strict=True):
        ids = getattr(model.ratings_, f"{side}_ids")
        if groups(estimator, 2, 2)[f"n_{side}_groups"] is None:
            assert not hasattr(model, f"{side}_groups_")
            assert axis.equals(ids)
            continue
        memberships = getattr(model, f"{side}_groups_")
        assert memberships.index.equals(ids)
        assert memberships.columns.equals(axis)
        assert_allclose(memberships.sum(axis=1), 1)
        assert_array_equal(memberships.idxmax(axis=1), ids % 2)
    assert_allclose(table.iloc[:2, :2], np.eye(2), atol=0.25)


@gibbs
@presets
def test_intervals_are_nested_around_the_prediction(estimator, published):
    X, y = two_blocs()
    model = quick(estimator, published, **groups(estimator, 3, 2)).fit(X, y)
    narrow, wide = (model.predict_interval(X, level) for level in (0.5, 0.99))
    assert (np.diff([wide[:, 0], narrow[:, 0], narrow[:, 1], wide[:, 1]], axis=0) >= 0).all()
    assert (np.diff([wide[:, 0], model.predict_rating(X), wide[:, 1]], axis=0) >= 0).all()
    assert model.predict_interval([]).shape == (0, 2)
    assert model.sample_proba([]).shape == (2, 8, 0, 2)
    with pytest.raises(ValueError, match="level"):
        model.predict_interval(X, 90)


@gibbs
def test_questions_are_items_that_she_has_not_rated(estimator):
    model = quick(estimator).fit(T)
    assert model.next_questions("a").item.tolist() == ["z"]
    assert sorted(model.next_questions("stranger", 5).item) == ["x", "y", "z"]
    assert model.fold_in([("a", "z", 1)]).next_questions("a").empty
    assert model.next_questions("stranger", skip=["x", "z", "gone"]).item.tolist() == ["y"]
    assert model.next_questions("a", skip="z").empty
    with pytest.raises(ValueError, match="one id"):
        model.next_questions(["a", "b"])


def test_a_change_of_parameters_after_a_fit_changes_no_prediction():
    X, y = two_blocs()
    model = quick(twoway.TwoWay).fit(X, y)
    before = model.predict_proba(X)
    model.set_params(n_user_groups=9, logistic_weight=0, population_prior=False)
    assert_array_equal(model.predict_proba(X), before)


def test_the_bar_shows_only_when_asked_for(capsys):
    quick(twoway.TwoWay).fit(T)
    assert capsys.readouterr() == ("", "")
    quick(twoway.TwoWay, progress=True).fit(T)
    assert "40/40" in capsys.readouterr().err
