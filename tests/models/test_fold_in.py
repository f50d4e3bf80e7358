"""However ratings are ordered and batched, folding them in comes to the same, and near a refit."""

from functools import cache

import numpy as np
import pytest
from estimators import EVERY, RATING, given_to, scores
from examples import all_pairs, short_runs
from sklearn.base import clone

import twoway

pytestmark = short_runs

N_IDS, N_OTHERS = 90, 100  # of the side that the newcomer joins, and of the other
LONGER = {"n_burn_in": 40, "n_samples": 32, "n_chains": 2}  # for a refit that has little noise
sides = pytest.mark.parametrize("side", ["user", "item"])


def old_rows():
    """Even ids like the even ids of the other side, and odd ids the odd, with 13 ratings each.

    Id 0 has rated half of them.
    """
    rng = np.random.default_rng(0)
    is_rated = rng.random((N_IDS, N_OTHERS)) < 0.15
    is_rated[0] = np.arange(N_OTHERS) < N_OTHERS // 2
    pairs = np.argwhere(is_rated)
    return np.c_[pairs, (pairs.sum(axis=1) % 2 == 0) ^ (rng.random(len(pairs)) < 0.05)]


def changing_mind(id_, others, n_even):
    """Rows in which an id rates as the even ones do at first, and then as the odd ones do."""
    return np.array([(id_, d, (d + (n >= n_even)) % 2 == 0) for n, d in enumerate(others)])


OLD = old_rows()
NEW = {
    "newcomer": changing_mind(N_IDS, range(50), n_even=10),
    "well known": changing_mind(0, range(50, 90), n_even=0),
}


def oriented(pairs, side):
    return np.asarray(pairs)[:, :2][:, :: 1 if side == "user" else -1]


def given(name, side, rows):
    return given_to(name, oriented(rows, side), rows[:, 2])


def fit(name, side, rows):
    model = clone(EVERY[name])
    model.set_params(**LONGER if LONGER.keys() <= model.get_params().keys() else {})
    return model.fit(*given(name, side, rows))


@cache
def before(name, side):
    return fit(name, side, OLD)


def folded(name, side, batches):
    model = before(name, side)
    for rows in batches:
        if name in RATING or rows[:, 2].any():  # a model of selections is given only the likes
            model = model.fold_in(*given(name, side, rows))
    return model


def predictions(name, side, model, id_):
    """Chances of a like or, from a model of selections, shares of the largest chance."""
    chances = scores(model, oriented(all_pairs([id_], range(N_OTHERS)), side))
    return chances if name in RATING else chances / chances.max()


@sides
@pytest.mark.parametrize("who", NEW)
@pytest.mark.parametrize("name", EVERY)
def test_order_and_batches_do_not_matter(name, side, who):
    rows = NEW[who]
    at_once, *others = (
        predictions(name, side, folded(name, side, batches), rows[0, 0])
        for batches in ([rows], rows[:, None], np.array_split(rows[::-1], 3))
    )
    assert max(abs(other - at_once).mean() for other in others) < 0.02
    if name in RATING:
        refit = predictions(name, side, fit(name, side, np.r_[OLD, rows]), rows[0, 0])
        # A refit may split the other side further, so compare the means of its two halves.
        assert abs((at_once - refit).reshape(-1, 2).mean(axis=0)).max() < 0.08


@sides
def test_the_later_ratings_are_needed_to_come_that_close(side):
    rows = NEW["newcomer"]
    early, late = (
        predictions("TwoWay", side, folded("TwoWay", side, [some]), N_IDS)
        for some in (rows[:10], rows)
    )
    assert abs(early - late).mean() > 0.3


@sides
@pytest.mark.parametrize("name", ["TwoWay", "UserURP", "ItemURP"])
def test_an_id_met_only_by_newcomers_learns_as_they_become_known(name, side):
    """Each new user's first rating is of the new item, and says nothing until her others come."""
    newcomers = range(N_IDS, N_IDS + 12)
    first = np.array([(u, N_OTHERS, u % 2 == 0) for u in newcomers])
    rest = [changing_mind(u, range(20), n_even=20 * (u % 2 == 0)) for u in newcomers]
    pairs = oriented(all_pairs(range(1, N_IDS), [N_OTHERS]), side)
    early, streamed, at_once = (
        scores(folded(name, side, batches), pairs)
        for batches in ([first], [first, *rest], [np.concatenate([first, *rest])])
    )
    gap = [chances[1::2].mean() - chances[::2].mean() for chances in (early, streamed, at_once)]
    assert gap[0] < 0.3 < gap[1] == pytest.approx(gap[2], abs=0.1)


def test_a_variational_item_with_many_ratings_keeps_up_with_a_stream():
    model = twoway.VariationalURP(1).fit([(u, "hit", u % 10 == 0) for u in range(300)])
    for user in range(300, 500):
        model = model.fold_in([(user, "hit", True)])
    assert model.predict_rating([(0, "hit")])[0] == pytest.approx(230 / 500, abs=0.02)
