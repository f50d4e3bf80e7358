"""The default's cold start. The bounds allow for one split's luck, and each has a control."""

import numpy as np
import pytest

import twoway
from twoway import Ratings, TwoWay

RUN = {"random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def likes(movielens):
    return Ratings.from_frame(movielens.to_frame(), threshold=4)


@pytest.mark.parametrize(("name", "bound"), [("commons", 1.12), ("likes", 1.835)])
def test_the_population_prior_carries_cold_start(request, name, bound):
    split = twoway.cold_start_split(request.getfixturevalue(name), random_state=0)
    default, control = (
        split.evaluate(TwoWay(population_prior=prior, **RUN).fit(split.train)).loc["either_new"]
        for prior in (True, False)
    )
    assert default.perplexity <= bound < control.perplexity
    assert default.calibration_error <= 0.02


def test_a_newcomers_loss_falls_with_each_further_rating_and_follows_a_refit(likes):
    split = twoway.cold_start_split(likes, 0.15, 0, known=50, random_state=0)
    rows = split.train.to_frame().sample(frac=1, random_state=0)
    turn = (rows.groupby("user").cumcount() + 1) * rows.user.isin(split.new_users)
    model = TwoWay(**RUN).fit(rows[turn == 0])
    with pytest.warns(twoway.UnknownIdWarning):  # a few films were rated by newcomers alone
        scores = [
            model.fold_in(rows[turn.between(1, n)]).score(split.test) for n in (1, 3, 10, 20, 50)
        ]
    assert (np.diff(scores) > 0).all()
    assert scores[-1] == pytest.approx(TwoWay(**RUN).fit(split.train).score(split.test), abs=0.01)


@pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")
def test_an_unknown_user_is_like_the_light_users_where_they_differ_from_the_heavy():
    rng = np.random.default_rng(0)
    likes = (rng.random((2100, 200)) < np.repeat([0.25, 0.85], [100, 2000])[:, None]).astype(float)
    likes[100:][rng.random((2000, 200)).argsort(axis=1) >= 3] = np.nan
    with_light, without = (
        TwoWay(**RUN).fit(Ratings.from_matrix(rows)).predict_rating([("new", 0), ("new", 1)]).mean()
        for rows in (likes, likes[:100])
    )
    assert without < 0.4 < 0.7 < with_light
