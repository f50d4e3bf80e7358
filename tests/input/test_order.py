"""A stated order gives what numbers give, and no order is made up."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import cross_val_score

import twoway
from twoway import Ratings, read_ratings
from twoway.ratings import as_ratings

WORDS = ["none", "rarely", "sometimes", "often", "always"]
STARS = np.random.default_rng(0).choice([1, 2, 4, 5], (12, 6))  # nobody says "sometimes"
WIDE = pd.DataFrame(np.take(WORDS, STARS - 1), [f"u{n}" for n in range(12)], list("abcdef"))
LONG = WIDE.stack().rename_axis(["user", "item"]).reset_index(name="rating")
ORDERED = pd.CategoricalDtype(WORDS, ordered=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Ratings.from_arrays(LONG.user, LONG.item, LONG.rating.str.upper(), order=WORDS),
        lambda: Ratings.from_frame(LONG, order=WORDS),
        lambda: Ratings.from_frame(LONG.astype({"rating": ORDERED})),
        lambda: Ratings.from_frame(pl.from_pandas(LONG).cast({"rating": pl.Enum(WORDS)})),
        lambda: Ratings.from_matrix(WIDE, order=WORDS),
        lambda: Ratings.from_matrix(WIDE.astype(ORDERED)),
        lambda: read_ratings(io.StringIO(LONG.to_csv(index=False)), order=WORDS),
        lambda: read_ratings(io.BytesIO(LONG.astype({"rating": ORDERED}).to_parquet())),
    ],
)
def test_ordered_words_are_the_numbers(make):
    words, numbers = make(), Ratings.from_matrix(STARS, WIDE.index, WIDE.columns, order=range(1, 6))
    assert words.classes.tolist() == WORDS
    assert words.worth.tolist() == numbers.worth.tolist() == [1, 2, 3, 4, 5]
    assert np.array_equal(words.values, numbers.values)
    assert words.extend(["me"], ["a"], ["Sometimes"]).values[-1] == 2


def test_a_target_keeps_its_classes_and_carries_the_order_in_their_worth():
    ratings = as_ratings(LONG[["user", "item"]], LONG.rating.astype(ORDERED))
    assert ratings.classes.tolist() == ["always", "none", "often", "rarely"]
    assert ratings.worth.tolist() == [5, 1, 4, 2]


@pytest.mark.parametrize(
    ("order", "worth"),
    [([2, 1], [0, 1]), ([3, 2, 1], [1, 2, 3]), ([0.5, 1, 2], [0.5, 1, 2]), (["1", "2"], [0, 1])],
)
def test_numbers_may_be_ordered_either_way(order, worth):
    ratings = Ratings.from_arrays([1, 2], [1, 1], [1, 2], order=order)
    assert ratings.classes.tolist() == list(map(float, order))
    assert ratings.worth.tolist() == worth


def test_words_alone_have_no_order_and_none_is_one_of_them():
    ratings = Ratings.from_frame(LONG.astype({"rating": "category"}))
    assert (ratings.worth, len(ratings)) == (None, len(LONG))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": WORDS[:-1]}, "'always' is none of the known values"),
        ({"order": [*WORDS, "Often"]}, "distinct"),
        ({"order": "none,always"}, "must list"),
        ({"order": set(WORDS)}, "must list"),
        ({"order": WORDS, "positive": "often"}, "not both"),
    ],
)
def test_a_bad_order_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Ratings.from_frame(LONG, **options)


def test_a_third_column_is_refused_by_name():
    X, y = LONG[["user", "item"]].assign(age=30), STARS.ravel()
    model = twoway.ItemFrequency().fit(X[["user", "item"]], y)
    for call in (
        lambda: model.fit(X, y),
        lambda: model.fit(X.assign(rating=y)),
        lambda: model.predict_proba(X),
        lambda: model.score(X, y),
        lambda: model.fold_in(X, y),
        lambda: cross_val_score(model, X, y, cv=twoway.ColdStartSplit()),
    ):
        with pytest.raises(ValueError, match="'age' would be ignored"):
            call()
    assert len(model.predict(model.ratings_.to_frame())) == len(X)
