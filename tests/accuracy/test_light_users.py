"""200 critical users rate a lot, and 5,000 enthusiasts rate three items each."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from twoway import Offsets, Ratings

N_ITEMS = 300
QUALITY = np.random.default_rng(0).normal(0, 0.7, N_ITEMS)

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")


def simulate(kind, n_users, n_each, seed):
    """The ratings of some users of one kind, each with its true chance and its turn."""
    rng = np.random.default_rng(seed)
    items = rng.random((n_users, N_ITEMS)).argsort(axis=1)[:, :n_each].ravel()
    users = np.repeat([f"{kind} {u}" for u in range(n_users)], n_each)
    chance = expit((-1 if kind == "critic" else 1.7) + QUALITY[items])
    rating, turn = (rng.random(len(items)) < chance).astype(int), np.arange(len(items)) % n_each
    return pd.DataFrame(
        {"user": users, "item": items, "rating": rating, "chance": chance, "turn": turn}
    )


CRITICS = simulate("critic", 200, 160, seed=1)
ENTHUSIASTS = simulate("enthusiast", 5000, 6, seed=2)
NEWCOMERS = simulate("newcomer", 500, 23, seed=3)  # more enthusiasts
TRAIN = Ratings.from_frame(pd.concat([CRITICS.query("turn < 150"), ENTHUSIASTS.query("turn < 3")]))


@pytest.fixture(scope="module")
def model(fit):
    return fit(TRAIN)


def regret(model, rows):
    """The expected log-loss beyond that of the true chances."""
    truth, proba = np.c_[1 - rows.chance, rows.chance], model.predict_proba(rows[["user", "item"]])
    return (truth * np.log(truth / proba)).sum(axis=1).mean()


def test_light_users_are_not_taken_for_heavy_ones(model, fit_published):
    test = ENTHUSIASTS.query("turn >= 3")
    assert regret(model, test) <= regret(Offsets().fit(TRAIN), test)
    assert regret(model, test) < 0.03 < regret(fit_published(TRAIN), test)


def test_heavy_users_are_not_taken_for_light_ones(model):
    assert regret(model, CRITICS.query("turn >= 150")) < 0.03


def test_an_unknown_user_is_taken_for_a_light_one(model, fit):
    knows_only_critics = fit(Ratings.from_frame(CRITICS))
    assert regret(model, NEWCOMERS) < regret(Offsets().fit(TRAIN), NEWCOMERS)
    assert regret(model, NEWCOMERS) < 0.03 < regret(knows_only_critics, NEWCOMERS)


def test_so_is_a_newcomer_who_is_folded_in(model):
    known, test = NEWCOMERS.query("turn < 3"), NEWCOMERS.query("turn >= 3")
    known = known[["user", "item", "rating"]]
    offsets = Offsets().fit(TRAIN).fold_in(known)
    assert regret(model.fold_in(known), test) < min(0.03, regret(offsets, test))
