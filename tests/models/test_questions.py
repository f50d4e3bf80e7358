"""Which items to ask a user about, and which users to ask about an item."""

from functools import cache

import numpy as np
import pytest
from examples import quick, short_runs
from numpy.testing import assert_allclose
from sklearn.base import clone
from tastes import by_genre

import twoway
from twoway.models.questions import choose

pytestmark = short_runs

MODELS = {
    "TwoWayFactors": twoway.TwoWayFactors(random_state=0, n_jobs=1),
    "TwoWay": quick(twoway.TwoWay, n_burn_in=60),
}
both = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return clone(MODELS[name]).fit(by_genre())


def yes_or_no(*chances):
    """[question, r, hypothesis] from each question's chance of a yes under each hypothesis."""
    chances = np.array(chances, float)
    return np.stack([1 - chances, chances], axis=1)


def test_information_on_a_worked_example():
    # Two even hypotheses say yes to the target with chances 0.9 and 0.1. Knowing which holds
    # explains 0.16 of the target's variance of 0.25.
    answers, target = yes_or_no([0.5, 0.5], [1, 0], [1, 0]), yes_or_no([0.9, 0.1])
    chosen, bits = choose(np.ones(2), answers, np.array([1, 0.25, 0.5]), target, np.eye(2), 3)
    whole = -np.log2(1 - 0.16 / 0.25) / 2
    assert chosen.tolist() == [2, 1, 0]
    assert_allclose(bits[[0, 2]], [0.5 * whole, 0], atol=1e-6)
    assert 0 < bits[1] < 0.25 * whole  # it adds something only if the first went unanswered


def test_a_set_does_not_ask_the_same_thing_twice():
    one_axis, another = [1, 1, 0, 0], [0.9, 0.1, 0.9, 0.1]
    answers = yes_or_no(one_axis, one_axis, another)
    chosen, _ = choose(np.ones(4), answers, np.ones(3), answers, np.eye(2), 2)
    assert chosen.tolist() == [0, 2]


@both
def test_she_is_asked_about_the_genre_that_she_knows(name):
    model = fitted(name).fold_in([("ann", 1, 1), ("ann", 5, 0)])
    assert (model.next_questions("ann").item % 4 == 1).all()


@both
def test_skips_steer_the_questions_away_from_a_genre(name):
    model = fitted(name)
    for genre in range(4):
        skipped = [item for item in range(24) if item % 4 != genre]
        assert (model.next_questions("ann", skip=skipped).item % 4 == genre).all()


@both
@pytest.mark.parametrize(("side", "n_ids"), [("item", 120), ("user", 240)])
def test_nothing_answered_or_skipped_is_asked_again(name, side, n_ids):
    model = fitted(name)
    ask, other = (
        (model.next_questions, "user") if side == "item" else (model.next_respondents, "item")
    )
    known = set(model.ratings_.pairs.query(f"{other} == 3")[side]) | {0, 1}
    asked = ask(3, 1000, skip=[0, "1", "ghost"])
    assert asked.columns.tolist() == [side, "information"]
    assert sorted(asked[side]) == sorted(set(range(n_ids)) - known)
    assert asked.information.min() >= 0
    assert ask(3, skip=range(n_ids)).empty
    with pytest.raises(ValueError, match=f"{other} must be one id"):
        ask([3, 4])
    with pytest.raises(ValueError, match="n must be"):
        ask(3, 0)


@both
def test_chosen_respondents_tell_more_about_a_bill_than_random_ones(name):
    votes = twoway.datasets.senate()
    table, bills = votes.to_frame(), votes.item_ids[::16]
    model = clone(MODELS[name]).fit(votes.drop(items=bills))
    hidden = table[table.item.isin(bills)]

    def score(asked):
        informed = model.fold_in(hidden[asked])
        return informed.score(hidden[~asked][["user", "item"]], hidden.rating[~asked])

    chosen = model.next_respondents("a new bill").user
    at_random = hidden.index.isin(hidden.groupby("item").sample(3, random_state=0).index)
    assert set(votes.user_info.party[chosen]) >= {"Democrat", "Republican"}
    assert score(hidden.user.isin(chosen)) > score(at_random) + 0.01


def test_values_with_no_order_get_questions_too():
    table = by_genre()
    words = np.where(table.rating, "red", np.where(table.item % 2, "green", "blue"))
    model = clone(MODELS["TwoWay"]).fit(table.iloc[:, :2], words)
    assert model.next_questions("ann").information.min() > 0
