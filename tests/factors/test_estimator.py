"""What `TwoWayFactors` promises beyond the common contract."""

import time
from contextlib import suppress

import dask
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from examples import T, all_pairs, quick, short_runs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from worlds import draw_world, some_pairs

import twoway
from twoway import Ratings, TwoWayFactors
from twoway.factors import posterior, scale, vectors, workers

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")

WORLD = draw_world(60, 40, cuts=[-1, 1])
ROWS = WORLD.rows(some_pairs(WORLD, 0.6))
PAIRS = all_pairs(range(61), range(41))
BAD = {
    "n_factors": [0, 33, None, 2.5],
    "n_user_groups": [0, 257],
    "n_item_groups": [0, "3"],
    "backend": ["fats"],
    "n_jobs": [0],
    "random_state": [-1],
    "progress": ["no"],
}


def fit(rows=ROWS, **options):
    return TwoWayFactors(**{"n_factors": 3, "random_state": 0} | options).fit(rows)


@pytest.mark.parametrize("parameter", BAD)
def test_a_bad_parameter_is_named(parameter):
    for value in BAD[parameter]:
        with pytest.raises(ValueError, match=parameter):
            fit(T, **{parameter: value})


@pytest.mark.parametrize("options", [{"n_factors": 32}, {"n_user_groups": 256, "n_item_groups": 2}])
def test_the_largest_settings_can_be_fitted(options):
    for rows in T, ROWS:
        assert_allclose(fit(rows, **options).predict_proba(PAIRS).sum(axis=1), 1)


def test_words_need_an_order_and_then_give_what_the_numbers_give():
    order = ["poor", "fair", "good"]
    words = ROWS.assign(rating=np.array(order)[ROWS.rating])
    with pytest.raises(ValueError, match=r"order=.*twoway\.TwoWay\b"):
        fit(words)
    expected = fit().predict_proba(PAIRS)
    assert_array_equal(fit(Ratings.from_frame(words, order=order)).predict_proba(PAIRS), expected)
    y = pd.Categorical(words.rating, order, ordered=True)
    model = TwoWayFactors(3, random_state=0).fit(ROWS[["user", "item"]], y)
    assert_allclose(model.predict_proba(PAIRS), expected[:, [1, 2, 0]])


def test_a_value_that_nobody_has_used_is_unlikely_but_can_be_folded_in():
    model = fit(Ratings.from_frame(ROWS, order=[0, 1, 2, 3]))
    assert model.predict_proba(PAIRS)[:, 3].mean() < 0.005
    newer = model.fold_in([("ann", item, 3) for item in range(30)])
    assert newer.predict_rating([("ann", 35)]) > model.predict_rating([("ann", 35)])


def test_offsets_assume_no_order_in_words():
    first, second = (
        twoway.Offsets().fit(ROWS.assign(rating=np.array(names)[ROWS.rating])).predict_proba(PAIRS)
        for names in (list("abc"), list("bac"))
    )
    assert_allclose(first, second[:, [1, 0, 2]])


def test_ids_with_no_ratings_change_nothing():
    padded = sparse.coo_array((ROWS.rating + 1, (3 * ROWS.user, 2 * ROWS.item)), (5000, 900))
    found = fit(Ratings.from_matrix(padded)).predict_proba(np.multiply(PAIRS, [3, 2]))
    assert_allclose(found, fit().predict_proba(PAIRS), atol=1e-6)


def test_neither_threads_nor_a_cluster_change_a_result(monkeypatch):
    monkeypatch.setattr(workers, "BLOCK", 1000)
    monkeypatch.setattr(workers, "CHUNK", 16)
    expected = fit(n_jobs=1).predict_proba(PAIRS)
    assert_array_equal(fit(n_jobs=3).predict_proba(PAIRS), expected)
    with (
        dask.config.set({"distributed.scheduler.active-memory-manager.start": False}),
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert_array_equal(fit().predict_proba(PAIRS), expected)
        n_tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(n_tasks.values()) > 0
    assert sum(n_tasks.values()) > 4 * vectors.N_ROUNDS


def test_the_prior_s_sums_are_the_same_in_chunks(monkeypatch):
    whole = fit().predict_proba(PAIRS)
    monkeypatch.setattr(workers, "CHUNK", 16)
    assert_allclose(fit().predict_proba(PAIRS), whole, atol=1e-4)


def test_an_error_cancels_the_tasks_that_have_not_begun():
    begun = []

    def task(n):
        begun.append(n)
        time.sleep(0.01)

    with suppress(KeyboardInterrupt), workers.workers(2) as pool:
        pool.here(task, range(1000))
        raise KeyboardInterrupt
    assert len(begun) < 1000


def test_ctrl_c_leaves_the_estimator_as_it_was(monkeypatch):
    model = fit()
    before = model.predict_proba(PAIRS)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(scale.Scale, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(T)
    assert_array_equal(model.predict_proba(PAIRS), before)


def test_the_bar_shows_only_when_asked_for(capsys):
    fit(T)
    assert capsys.readouterr() == ("", "")
    fit(T, progress=True)
    assert "100%" in capsys.readouterr().err


def test_a_long_stream_of_newcomers_is_the_same_however_it_is_layered(monkeypatch):
    def streamed():
        model = fit()
        for user in range(60, 70):
            model = model.fold_in([(user, user % 40, 2), (user, user, 0)])
        return model, model.predict_proba(all_pairs(range(72), range(72)))

    merged, expected = streamed()
    monkeypatch.setattr(posterior, "SMALL_LAYER", 0)
    apart, found = streamed()
    assert len(merged._fitted.users.layers) == 1 < len(apart._fitted.users.layers) <= 3
    assert_array_equal(found, expected)


def test_each_value_has_an_interval_of_its_own():
    model = fit()
    for value, chances in enumerate(model.predict_proba(PAIRS).T):
        lower, upper = model.predict_interval(PAIRS, 0.95, of=value).T
        assert ((lower <= chances) & (chances <= upper)).all()
        assert np.mean((lower < chances) & (chances < upper)) > 0.99
        assert np.mean(upper - lower) < 0.6


def test_a_tuple_can_be_an_id():
    model = fit(ROWS.assign(user=[(user, "x") for user in ROWS.user]))
    assert model.recommend((1, "x")).equals(model.recommend([(1, "x")]).drop(columns="user"))
    assert model.positions(right=(1, "x")).position.iloc[1] > 0
    assert len(model.next_questions((99, "x"))) == 3


def test_no_pairs_get_no_intervals_and_no_draws():
    model = fit()
    assert model.predict_interval([]).shape == (0, 2)
    assert model.sample_proba([]).shape == (1, 200, 0, 3)
    assert model.simulate([], 5).shape == (5, 0)


def test_simulated_ratings_follow_the_predictions_and_strangers_differ():
    model, pairs = fit(), [(0, 0), (1, "new"), ("ann", 0), ("ann", 1), ("bob", 1)]
    drawn = model.simulate(pairs, 4000, random_state=0)
    assert_array_equal(drawn, model.simulate(pairs, 4000, random_state=0))
    assert_allclose(drawn.mean(axis=0), model.predict_rating(pairs), atol=0.07)
    together = np.corrcoef(model.simulate([("ann", 0), ("ann", 0), ("bob", 0)], 4000, 0).T)[0]
    assert together[1] > 0.1 > 0.05 > abs(together[2])


@short_runs
def test_logistic_weight_is_a_plain_blend():
    groups, blend, whole = (
        quick(twoway.TwoWay, logistic_weight=weight, population_prior=False).fit(ROWS)
        for weight in (0, 0.25, 1)
    )
    known = all_pairs(range(60), range(40))
    factors = fit(n_factors=10).predict_proba(known)
    assert_allclose(whole.predict_proba(known), factors, atol=1e-6)
    expected = 0.75 * groups.predict_proba(known) + 0.25 * factors
    assert_allclose(blend.predict_proba(known), expected, atol=1e-6)
    assert_allclose(blend.sample_proba(known).mean(axis=(0, 1)), expected, atol=1e-5)
