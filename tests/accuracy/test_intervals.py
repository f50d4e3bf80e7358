"""How often `predict_interval` holds the true probability, on data where that is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from twoway import Ratings

N_USERS, N_ITEMS, N_OLD = 400, 200, 300

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")


def groups(rng):
    users, items = rng.dirichlet([0.3] * 3, N_USERS), rng.dirichlet([0.3] * 3, N_ITEMS)
    return users @ [[0.95, 0.1, 0.5], [0.05, 0.9, 0.8], [0.6, 0.3, 0.05]] @ items.T


def tastes(rng):
    users, items = rng.normal(0, 0.8, (N_USERS, 3)), rng.normal(0, 0.8, (N_ITEMS, 3))
    return expit(users[:, 1:] @ items[:, 1:].T + users[:, :1] + items[:, 0])


@pytest.fixture(scope="module", params=[groups, tastes])
def world(request, fit):
    """The old users' model with some newcomers folded in, and each kind of user's unrated pairs."""
    rng = np.random.default_rng(0)
    chance = request.param(rng).ravel()
    user, item = np.divmod(np.arange(len(chance)), N_ITEMS)
    rows = pd.DataFrame({"user": user, "item": item, "rating": rng.binomial(1, chance)})
    turn = rng.random((N_USERS, N_ITEMS)).argsort(axis=1).ravel()
    kind = np.where(user < N_OLD, "old", np.where(user % 2, "folded in", "unknown"))
    model = fit(Ratings.from_frame(rows[(kind == "old") & (turn < 80)]))
    model = model.fold_in(rows[(kind == "folded in") & (turn < 3)])
    return model, rows.assign(chance=chance, kind=kind)[turn >= 170]


@pytest.mark.parametrize("kind", ["old", "folded in", "unknown"])
def test_coverage(world, kind):
    model, rows = world
    rows = rows[rows.kind == kind]
    wide, narrow = (
        rows.chance.between(*model.predict_interval(rows[["user", "item"]], level).T).mean()
        for level in (0.9, 0.5)
    )
    assert 0.83 <= wide <= 0.97
    assert 0.40 <= narrow <= 0.65  # the control: too narrow an interval misses the bound above
