"""What the Gibbs models decide for themselves, and what they say when a run goes wrong."""

import numpy as np
import pytest
from examples import GIBBS, T, all_pairs, groups, quick, short_runs, two_blocs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import twoway
from twoway import Ratings, TwoWay
from twoway.gibbs import spectra
from twoway.reference import Triplets

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")


@pytest.fixture(scope="module")
def senate():
    return twoway.datasets.senate()


@short_runs
@pytest.mark.parametrize(
    "model",
    [*map(quick, GIBBS), quick(TwoWay, True), twoway.VariationalURP(random_state=0)],
    ids=lambda model: type(model).__name__,
)
def test_ids_with_no_ratings_change_nothing(model):
    X, y = two_blocs()
    spread = np.full((300, 100), np.nan)
    spread[tuple((X * [10, 5]).T)] = y
    pairs = np.array([*all_pairs(range(30), range(20)), (99, 0), (0, 99)])
    expected = model.fit(X, y).predict_proba(pairs)
    model.fit(Ratings.from_matrix(spread))
    assert_allclose(model.predict_proba(pairs * [10, 5]), expected, atol=1e-12)
    assert_allclose(model.predict_proba([(1, 0), (0, 1)]), expected[-2:], atol=1e-12)


def test_the_start_does_not_depend_on_how_unordered_classes_are_named():
    rng = np.random.default_rng(0)
    (u, d), r = np.nonzero(rng.random((20, 15)) < 0.7), rng.integers(3, size=300)

    def distances(names, class_values):
        data = Triplets(u, d, np.array(names)[r[: len(u)]], 20, 15, 3)
        points = spectra.positions(data, class_values, 3)
        return np.concatenate([np.linalg.norm(side - side[0], axis=1) for side in points])

    assert_allclose(distances([0, 1, 2], None), distances([1, 0, 2], None), atol=1e-2)
    ordered = [distances(names, np.arange(3.0)) for names in ([0, 1, 2], [1, 0, 2])]
    assert not np.allclose(*ordered, atol=1e-2)


@pytest.mark.parametrize("class_values", [None, np.arange(3.0)])
def test_the_start_is_the_same_in_blocks(monkeypatch, class_values):
    X, _ = two_blocs()
    data = Triplets(*X.T, np.random.default_rng(0).integers(3, size=len(X)), 30, 20, 3)
    whole = np.concatenate(spectra.positions(data, class_values, 3), axis=None)
    monkeypatch.setattr(spectra, "BLOCK", 300)
    assert_array_equal(np.concatenate(spectra.positions(data, class_values, 3), axis=None), whole)


def test_the_start_does_not_group_users_by_when_they_were_absent():
    """Even users like even items. The first 20 miss the first third, and the rest the last."""
    u, d = np.indices((40, 90)).reshape(2, -1)
    u, d = (ids[np.where(u < 20, d >= 30, d < 60)] for ids in (u, d))
    points, _ = spectra.positions(Triplets(u, d, (u + d) % 2, 40, 90), None, 4)
    same_taste, same_absence = np.linalg.norm(points[[20, 1]] - points[0], axis=1)
    assert same_taste < 0.2 * same_absence


def test_abstention_is_a_third_value_whatever_it_is_called(senate):
    table = senate.to_frame().pivot(index="user", columns="item", values="rating")
    losses = []
    for name in "abstain", "present":
        words = table.map({1: "yea", 0: "nay"}.get).fillna(name)
        split = twoway.cold_start_split(Ratings.from_matrix(words), 0.1, 0.1, random_state=10)
        model = TwoWay(random_state=0, n_jobs=1).fit(split.train)
        losses.append(split.evaluate(model).perplexity["either_new"])
    assert losses[0] == pytest.approx(losses[1], abs=0.015)

    pairs, column = split.test.pairs[::20], model.classes_.tolist().index(name)
    lower, upper = model.predict_interval(pairs, 0.99, of=name).T
    chance = model.predict_proba(pairs)[:, column]
    assert ((lower <= chance) & (chance <= upper)).all()
    assert (model.simulate(pairs, 200, 0) == name).mean() == pytest.approx(chance.mean(), abs=0.01)
    assert len(model.fold_in([("ann", 17, name)]).next_questions("ann")) == 3


def test_as_published_chooses_groups_that_learn_the_senate(senate):
    split = twoway.cold_start_split(senate, random_state=10)
    run = {"n_samples": 50, "hellinger_tol": None, "random_state": 0, "n_jobs": 1}
    chosen, table_5 = (TwoWay.as_published(*K, **run).fit(split.train) for K in [(), (4, 2)])
    assert chosen.n_groups_["n_item_groups"] > 2
    assert chosen.score(split.test) > table_5.score(split.test) + 0.04


@short_runs
@pytest.mark.parametrize("estimator", GIBBS)
def test_only_the_numbers_left_out_are_chosen(estimator):
    given = groups(estimator, 6, None)
    found = quick(estimator, True, **{name: K for name, K in given.items() if K}).fit(*two_blocs())
    assert found.n_groups_.keys() == {name for name, K in groups(estimator, 1, 1).items() if K}
    assert [K == 6 for K in found.n_groups_.values()] == [bool(given[n]) for n in found.n_groups_]
    assert_array_equal(quick(estimator, True).fit(T).classes_, [0, 1])  # too few to validate on


def test_chains_that_are_stuck_apart_are_not_waited_for():
    """Two groups can explain the first kind of item or the second, and each chain picks one."""
    u, d = np.indices((40, 40))
    ratings = Ratings.from_matrix(np.where(d < 20, u % 2, u // 2 % 2))
    model = twoway.UserURP.as_published(2, n_chains=6, alpha_user=0.1, random_state=0, n_jobs=1)
    with pytest.warns(ConvergenceWarning, match="stuck.*other numbers of groups"):
        assert model.fit(ratings).convergence_.n_sweeps < 1000
    assert model.set_params(n_user_groups=6).fit(ratings).convergence_.converged


def test_a_fine_scale_is_named_as_the_cause():
    rng = np.random.default_rng(0)
    marks = (50 + rng.normal(0, 12, (60, 1)) + rng.normal(0, 12, (60, 40))).clip(6, 100)
    model = TwoWay(random_state=0, n_jobs=1)
    with pytest.warns(
        ConvergenceWarning, match=r"take \d+ values.*TwoWayFactors, or round"
    ) as told:
        assert model.fit(Ratings.from_matrix(marks.round())).convergence_.n_sweeps <= 400
    assert told[0].filename == __file__
    assert model.fit(Ratings.from_matrix(marks.round(-1))).convergence_.converged
