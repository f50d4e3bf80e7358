import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array

import twoway
from twoway import IterativeMixture, Popularity, datasets
from twoway.mixture.selections import count_cells
from twoway.mixture.start import Correlations

METHODS = ["em", 1, 2, 3, 4]
LOG, TRUTH = datasets.disjoint(200, 40, 4, random_state=0)  # an id's cluster is its remainder by 4


def fit(X, *arguments, **options):
    return IterativeMixture(*arguments, random_state=0, **options).fit(X)


def test_the_start_multiplies_by_pearsons_matrix():
    S, _, _ = count_cells(LOG.users, LOG.items)
    chosen = np.zeros((S.n, S.m))
    chosen[S.u, S.a] = 1
    kept = np.sqrt(chosen.var(axis=0) / (chosen.var(axis=0) + 1 / S.n))
    expected = np.corrcoef(chosen.T) * np.outer(kept, kept)
    assert_allclose(Correlations(S) @ np.eye(S.m), expected, atol=1e-12)


@pytest.mark.parametrize("n_clusters", [3, 7, 14])
def test_the_default_finds_the_number_of_clusters(n_clusters):
    log, _ = datasets.fully_mixed(1500, 200, n_clusters, random_state=0)
    assert fit(log).user_groups_.shape == (1500, n_clusters)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 4), st.sampled_from("abcde")), min_size=1, max_size=20),
    st.sampled_from([None, 1, 2, 9]),
    st.sampled_from(METHODS),
)
def test_any_tiny_log_gives_distributions(pairs, n_clusters, method):
    model = fit(pairs, n_clusters, method, max_iter=10)
    for each in model, model.fold_in([(0, "z"), (9, "a"), (8, "y")]):
        for table in each.user_groups_, each.item_groups_, each.item_weights_.T:
            assert table.min(axis=None) >= 0
            assert_allclose(table.sum(axis=1, skipna=False), 1)


def test_every_form_of_a_log_gives_one_model(tmp_path):
    log, _ = datasets.disjoint(60, 8, 2, random_state=0)
    log.pairs.to_csv(tmp_path / "clicks.csv", index=False)
    counts = csr_array((np.ones(len(log)), (log.users, log.items)))
    expected = fit(log).user_groups_
    shuffled = log.pairs.sample(frac=1, random_state=0)
    for form in shuffled, counts, twoway.read_ratings(tmp_path / "clicks.csv"):
        assert_frame_equal(fit(form).user_groups_, expected)


@pytest.mark.parametrize("method", ["em", 1])
def test_repeats_count_as_weights(method):
    more = pd.concat([LOG.pairs, pd.DataFrame({"user": "ann", "item": [0] * 9 + [1]})])
    once, often = (fit(log, 4, method, theta=0) for log in (more.drop_duplicates(), more))
    assert often.predict_selection([("ann", 4)]) > 1.5 * once.predict_selection([("ann", 4)])


def test_dislikes_are_never_taken_for_selections():
    votes = twoway.Ratings.from_frame([("ann", "x", 5), ("ann", "y", 1), ("bob", "y", 5)])
    for model in IterativeMixture(), Popularity():
        with pytest.raises(ValueError, match="a dislike must not count"):
            model.fit(votes)
        model.fit(votes.take(votes.values == 1))
        assert len(model.fold_in([("cy", "x")]).ratings_) == 3
        with pytest.raises(ValueError, match="a dislike must not count"):
            model.fold_in(votes)


@pytest.mark.parametrize("count", [-1, 0.5, np.nan, np.inf])
def test_a_matrix_must_hold_counts(count):
    with pytest.raises(ValueError, match="must hold counts"):
        fit(csr_array([[1, count]]))


@pytest.mark.parametrize("method", METHODS)
def test_users_and_items_without_selections(method):
    model = fit(LOG.take((LOG.users != 0) & (LOG.items != 0)), 4, method)
    assert_allclose(model.user_groups_.loc[0], model.user_groups_[1:].mean())
    assert_allclose(model.item_weights_.loc[0], model.item_weights_.min())
    with pytest.warns(twoway.UnknownIdWarning):
        assert_frame_equal(model.recommend("stranger"), model.recommend(0))


def test_recommendations_and_neighbours_stay_in_the_cluster():
    model = fit(LOG)
    assert set(model.recommend(1, n=2).item % 4) == {1}
    assert set(model.similar_items(2, n=5).item % 4) == {2}
    everything = model.recommend(range(200), 40, exclude_seen=False)
    predictions = everything.pivot(index="user", columns="item").to_numpy()
    nearest = model.similar_users(3, n=5)
    assert set(nearest.user % 4) == {3}
    with pytest.warns(twoway.UnknownIdWarning):
        assert_allclose(model.predict_selection([(3, 7), (3, "new")]), [predictions[3, 7], 0])


@pytest.mark.parametrize("method", ["em", 1])
def test_folding_in_is_close_to_refitting(method):
    is_late = (LOG.users < 8) | (LOG.items == np.bincount(LOG.items).argmax())
    old = fit(LOG.pairs[~is_late], 4, method)
    before = old.item_weights_
    newer = old.fold_in(LOG.pairs[is_late])
    refitted = fit(LOG, 4, method).predict_selection(LOG)
    assert_allclose(newer.predict_selection(LOG), refitted, rtol=0.2)
    assert_frame_equal(old.item_weights_, before)


def test_a_new_item_gains_weight_with_each_selection():
    model, chances = fit(LOG), []
    for user in 1, 5, 9:
        model = model.fold_in([(user, "new")])
        chances.append(model.predict_selection([(13, "new"), (14, "new")]))
    own_cluster, other_cluster = np.transpose(chances)
    assert np.all(np.diff(own_cluster) > 0)
    assert own_cluster[-1] > 5 * other_cluster[-1]


def test_several_starts_are_averaged_and_the_first_is_shown():
    log, _ = datasets.fully_mixed(200, 40, 8, 5, random_state=0)
    one, three = fit(log, 15, n_starts=1), fit(log, 15)
    assert_frame_equal(three.user_groups_, one.user_groups_)
    shown = (one.user_groups_ @ one.item_weights_.T).to_numpy()[log.users, log.items]
    assert_allclose(one.predict_selection(log), shown)
    assert not np.allclose(three.predict_selection(log), shown)
    assert three.recommend(0, 40, exclude_seen=False).probability.sum() == pytest.approx(1)


def test_theta_damps_and_epsilon_stops():
    log, _ = datasets.fully_mixed(200, 40, 4, random_state=0)
    start, part, whole = (fit(log, 4, 1, theta, max_iter=1) for theta in (0, 0.25, 1))
    assert start.convergence_.empty
    assert_allclose(part.item_weights_, 0.75 * start.item_weights_ + 0.25 * whole.item_weights_)
    changes = fit(log, 4, epsilon=1e-4).convergence_
    assert changes.iloc[-1] < 1e-4 <= changes.iloc[:-1].min()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_clusters", value) for value in (0, 2.5, 10**9)],
        *[("method", value) for value in (5, "EM", None)],
        *[("theta", 1.5), ("epsilon", -1), ("max_iter", 0), ("alpha", 0), ("beta", np.nan)],
        *[("n_starts", 0), ("leave_one_out", "no"), ("backend", "gpu"), ("random_state", -1)],
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        IterativeMixture(**{name: value}).fit(LOG)


@pytest.mark.parametrize("method", ["em", 4])
def test_no_large_table_is_formed(method):
    log, _ = datasets.fully_mixed(10_000, 10_000, 4, 5, random_state=0)
    tracemalloc.start()
    try:
        fit(log, 4, method, max_iter=2).recommend(0)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20e6  # users × items would take 100e6 even as bytes


@pytest.mark.parametrize("model", [IterativeMixture(), IterativeMixture(4, 3), Popularity()])
def test_a_saved_model_recommends_and_folds_in_as_before(model, tmp_path):
    model.fit(LOG).save(tmp_path / "model.npz")
    before, after = (
        each.fold_in([("ann", 1), ("ann", "new")]).recommend([0, "ann"])
        for each in (model, twoway.load(tmp_path / "model.npz"))
    )
    assert_frame_equal(after, before)
