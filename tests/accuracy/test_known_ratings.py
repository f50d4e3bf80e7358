"""Each further rating of a newcomer helps. Every step is scored on the same test ratings."""

import numpy as np
import pandas as pd
import pytest

from twoway import Ratings, cold_start_split

STEPS = [0, 1, 3, 5, 10, 20, 50]
REFITS = [3, 20]
NOISE = 0.001  # a late step on the Commons gains about this, and has about this standard error

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")


@pytest.fixture(scope="module", params=["commons", "movielens"])
def arrivals(request):
    """The training rows with each newcomer's numbered from 1 (the rest are 0), and the test."""
    ratings = request.getfixturevalue(request.param)
    if request.param == "movielens":
        ratings = Ratings.from_frame(ratings.to_frame(), threshold=4)
    split = cold_start_split(ratings, 0.15, 0, known=STEPS[-1], random_state=0)
    rows = split.train.to_frame().sample(frac=1, random_state=0)
    return rows, (rows.groupby("user").cumcount() + 1) * rows.user.isin(split.new_users), split.test


@pytest.fixture(scope="module")
def model(arrivals, fit):
    rows, turn, _ = arrivals
    return fit(rows[turn == 0])


def curve(model, rows, turn, test, steps=STEPS):
    """The log-loss after folding in each number of ratings."""
    models = (model.fold_in(rows[turn.between(1, n)]) if n else model for n in steps)
    return pd.Series([-one.score(test) for one in models], steps)


@pytest.fixture(scope="module")
def folded(model, arrivals):
    return curve(model, *arrivals)


def test_the_loss_falls_at_every_step(folded):
    assert folded.diff().max() < NOISE, folded.tolist()
    assert folded.diff(2).max() < 0, folded.tolist()


def test_it_does_not_with_other_peoples_ratings(model, arrivals):
    rows, turn, test = arrivals
    rows, turn = rows[turn > 0], turn[turn > 0]
    shuffled = rows.groupby("item").rating.transform(np.random.default_rng(0).permutation)
    assert curve(model, rows.assign(rating=shuffled), turn, test, STEPS[:4]).diff().max() > NOISE


def test_refits_follow_the_same_curve(arrivals, folded, fit):
    rows, turn, test = arrivals
    few, many = (-fit(rows[turn <= n]).score(test) for n in REFITS)
    assert folded[0] > few > many
    assert folded[REFITS].tolist() == pytest.approx([few, many], rel=0.05)
