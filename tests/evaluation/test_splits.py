"""Appendix B.1's rules."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from examples import two_blocs
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import twoway
from twoway import ColdStartSplit, Ratings, cold_start_split, random_split

X, y = two_blocs(40, 30)
RATINGS = Ratings.from_arrays(*X.T, y)


def pairs(ratings):
    return set(ratings.pairs.itertuples(index=False))


@settings(max_examples=30)
@given(st.integers(1, 8), st.integers(0, 6), st.integers(0, 5), st.integers(0, 1000))
def test_a_newcomer_keeps_only_her_known_ratings_all_with_old_ids(n_users, n_items, known, seed):
    split = cold_start_split(RATINGS, n_users, n_items, known, seed)
    assert (len(split.new_users), len(split.new_items)) == (n_users, n_items)
    both = pd.concat([split.train.to_frame(), split.test.to_frame()])
    assert_array_equal(both.sort_values(["user", "item"]), RATINGS.to_frame())

    train, test = split.train.pairs, split.test.pairs
    for side, new in ("user", split.new_users), ("item", split.new_items):
        assert (train[side].value_counts().reindex(new, fill_value=0) == known).all()
    assert not (train.user.isin(split.new_users) & train.item.isin(split.new_items)).any()

    new_user, new_item = test.user.isin(split.new_users), test.item.isin(split.new_items)
    assert (new_user | new_item).all()
    assert_array_equal(split.scenarios["new_item"], ~new_user)
    assert_array_equal(split.scenarios["new_user"], ~new_item)
    assert_array_equal(split.scenarios["either_new"], ~(new_user & new_item))
    assert_array_equal(split.scenarios["both_new"], new_user & new_item)


def test_newcomers_are_given_as_a_share_a_count_or_a_list():
    split = cold_start_split(RATINGS, 0.1, [3, "7"], random_state=0)
    assert (len(split.new_users), split.new_items.tolist()) == (4, [3, 7])


def test_ids_with_too_few_ratings_are_not_picked():
    light = RATINGS.take((RATINGS.users < 12) | (RATINGS.items < 3))
    assert cold_start_split(light, 12, 0).new_users.tolist() == list(range(12))


def test_a_court_of_nine_can_be_split_too():
    court = twoway.Ratings.from_matrix(np.random.default_rng(0).integers(2, size=(9, 100)))
    split = twoway.cold_start_split(court, random_state=0)
    assert (len(split.new_users), len(split.new_items)) == (1, 5)


def test_the_known_ratings_are_picked_evenly():
    dense = Ratings.from_matrix(np.eye(12, dtype=bool))
    splits = (cold_start_split(dense, [0], 0, random_state=seed) for seed in range(200))
    picks = np.concatenate([split.train.items[:3] for split in splits])
    assert_allclose(np.bincount(picks), 50, atol=20)


@pytest.mark.parametrize("make", [cold_start_split, random_split])
def test_a_seed_decides_the_split_and_a_repeated_pair_stays_on_one_side(make):
    twice = Ratings.from_arrays(*np.r_[X, X].T, np.r_[y, 1 - y], duplicates="keep")
    first, again, other = (make(twice, random_state=seed) for seed in (0, 0, 1))
    assert pairs(first.test) == pairs(again.test) != pairs(other.test)
    assert not pairs(first.train) & pairs(first.test)


def test_a_random_split_hides_its_share():
    split = random_split(RATINGS, 0.25, random_state=0)
    assert (len(split.test), len(split.train)) == (round(len(y) / 4), len(y) - len(split.test))
    assert split.evaluate(twoway.Naive().fit(split.train)).index.tolist() == ["all"]


def test_each_scenario_is_scored_on_its_own_ratings():
    split = cold_start_split(RATINGS, 4, 0, random_state=0)
    model = twoway.ItemFrequency().fit(split.train)
    table = split.evaluate(model)
    assert table.index.tolist() == ["new_item", "new_user", "either_new", "both_new"]
    assert table.n_ratings.tolist() == [0, len(split.test), len(split.test), 0]
    assert table.perplexity.isna().tolist() == [True, False, False, True]
    assert_allclose(table.perplexity["new_user"], np.exp(-model.score(split.test)))
    hits = model.predict(split.test.pairs) == split.test.to_frame().rating
    assert_allclose(table.accuracy["new_user"], hits.mean())


def test_the_cross_validator_splits_rows_in_any_order_by_the_same_rules():
    shuffled = np.random.default_rng(0).permutation(X)
    cv = ColdStartSplit(3, new_users=5, new_items=0, known=2, random_state=0)
    newcomers = []
    for train, test in cv.split(shuffled):
        assert sorted([*train, *test]) == list(range(len(X)))
        newcomers.append(np.unique(shuffled[test, 0]))
        assert np.bincount(shuffled[train, 0])[newcomers[-1]].tolist() == [2] * 5
    assert len(np.unique(newcomers, axis=0)) == cv.get_n_splits() == 3
    assert_array_equal(np.unique(shuffled[next(cv.split(shuffled))[1], 0]), newcomers[0])


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (cold_start_split, {"new_users": 41}),
        (cold_start_split, {"new_users": 1.5}),
        (cold_start_split, {"new_items": -1}),
        (cold_start_split, {"new_items": ["nothing"]}),
        (cold_start_split, {"new_users": 0, "new_items": 0}),
        (cold_start_split, {"known": -1}),
        (cold_start_split, {"known": 100}),
        (random_split, {"test_share": 0}),
        (random_split, {"test_share": 10}),
    ],
)
def test_a_bad_argument_is_named(make, arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        make(RATINGS, **arguments)


@pytest.mark.parametrize(
    ("make_split", "model", "data"),
    [
        (cold_start_split, twoway.Offsets(), RATINGS),
        (random_split, twoway.Offsets(), RATINGS),
        (twoway.selection_split, twoway.Popularity(), RATINGS.pairs),
    ],
)
def test_a_model_that_has_seen_the_test_rows_is_not_scored(make_split, model, data):
    split = make_split(data, random_state=0)
    honest = split.evaluate(model.fit(split.train))
    assert_allclose(split.evaluate(model.fit(deepcopy(split.train))), honest)
    for leaky in data, make_split(data, random_state=1).train:
        with pytest.raises(ValueError, match="already seen"):
            split.evaluate(model.fit(leaky))
