"""A scale from 0 to 100 loses nothing to the same ratings rounded to tens."""

from functools import partial

import numpy as np
import pytest

from twoway import Ratings, cold_start_split, random_split


@pytest.mark.parametrize(
    "splitter",
    [partial(cold_start_split, new_users=0.15, new_items=0.15), random_split],
    ids=["cold", "warm"],
)
def test_a_fine_scale_is_as_accurate_as_a_coarse_one(splitter, fit):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(400, 3)) @ rng.normal(0, 8, (3, 150)) + rng.normal(55, 10, (400, 1))
    scores = (means + rng.normal(0, 8, means.shape)).clip(0, 100).round()
    ratings = Ratings.from_matrix(
        np.where(rng.random(means.shape) < 0.3, scores, np.nan), missing=[]
    )
    split = splitter(ratings, random_state=0)
    train, truth = split.train.to_frame(), split.test.to_frame().rating
    fine, tens, fifties = (
        np.linalg.norm(
            fit(train.assign(rating=step * (train.rating / step).round())).predict_rating(
                split.test
            )
            - truth
        )
        for step in (1, 10, 50)
    )
    assert fine <= tens < 0.98 * fifties
