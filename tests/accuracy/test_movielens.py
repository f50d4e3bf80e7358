"""MovieLens 100K. The bounds allow for one split's luck; benchmarks/ has the exact targets."""

from functools import reduce

import numpy as np
import pytest

from twoway import ItemFrequency, Offsets, Ratings, cold_start_split, random_split


@pytest.fixture(scope="module")
def likes(movielens):
    return Ratings.from_frame(movielens.to_frame(), threshold=4)


@pytest.fixture(scope="module")
def warm(likes):
    return random_split(likes, random_state=0)


@pytest.fixture(scope="module")
def cold(likes):
    return cold_start_split(likes, random_state=0)


@pytest.fixture(scope="module")
def warm_scores(warm, fit):
    return warm.evaluate(fit(warm.train)).loc["all"]


@pytest.fixture(scope="module")
def cold_scores(cold, fit):
    return cold.evaluate(fit(cold.train)).loc["either_new"]


def test_hold_out(warm, warm_scores, fit_published):
    control = warm.evaluate(fit_published(warm.train)).loc["all"]
    assert warm_scores.perplexity <= 1.70 < control.perplexity


def test_cold_start(cold, cold_scores):
    control = cold.evaluate(Offsets().fit(cold.train)).loc["either_new"]
    assert cold_scores.perplexity <= 1.835 < control.perplexity


def test_calibration(cold, warm_scores, cold_scores):
    control = cold.evaluate(ItemFrequency().fit(cold.train)).loc["either_new"]
    assert warm_scores.calibration_error <= 0.02
    assert cold_scores.calibration_error <= 0.02 < control.calibration_error


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("share", [0.03, 0.1])
def test_small_samples_are_never_behind_offsets(likes, fit, fit_published, share, seed):
    sample = likes.to_frame().sample(frac=share, random_state=seed)
    train, rest = Ratings.from_frame(sample), likes.to_frame().drop(sample.index)
    test = Ratings.from_frame(rest[rest.user.isin(sample.user) & rest.item.isin(sample.item)])
    default, offsets, published = (
        np.exp(-model.score(test))
        for model in (fit(train), Offsets().fit(train), fit_published(train))
    )
    assert default <= offsets < published


def test_stars(movielens, fit):
    split = random_split(movielens, random_state=0)
    test, model = split.test.to_frame(), fit(split.train)
    default, offsets = (
        np.sqrt(np.mean((one.predict_rating(split.test.pairs) - test.rating) ** 2))
        for one in (model, Offsets().fit(split.train))
    )
    assert default <= 0.89 < offsets
    assert split.evaluate(model).calibration_error["all"] <= 0.02


def test_genres_and_years_tell_of_a_film_that_nobody_has_rated(movielens, likes, fit):
    split = cold_start_split(likes.with_info(None, movielens.item_info), 0, 0.1, 0, random_state=0)
    told, untold = (fit(split.train, item_features=names) for names in (["genres", "year"], None))
    assert told.score(split.test) > untold.score(split.test) + 0.005


def test_a_heavy_user_is_moved_by_a_hundred_single_stars(movielens, fit):
    model, user = fit(movielens), movielens.user_ids[np.bincount(movielens.users).argsort()[-20]]
    unseen = model.recommend(user, 300).item
    rows, pairs = [(user, item, 1) for item in unseen[:100]], [(user, i) for i in unseen[100:]]
    streamed = reduce(lambda newer, row: newer.fold_in([row]), rows, model).predict_rating(pairs)
    assert abs(streamed - model.fold_in(rows).predict_rating(pairs)).mean() < 0.02
    assert streamed.mean() < model.predict_rating(pairs).mean() - 0.3
