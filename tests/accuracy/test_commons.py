"""The Commons of 1997. The bounds allow for one split's luck; benchmarks/ has the exact targets."""

import numpy as np
import pandas as pd
import pytest

from twoway import Ratings, cold_start_split, random_split

MODELS = ["default", "published"]


@pytest.fixture(scope="module")
def cold(commons):
    return cold_start_split(commons, 35, 65, random_state=0)


@pytest.fixture(scope="module")
def models(cold, fit, fit_published):
    return {"default": fit(cold.train), "published": fit_published(cold.train)}


@pytest.fixture(scope="module")
def scores(cold, models):
    return {name: cold.evaluate(model) for name, model in models.items()}


@pytest.fixture(scope="module")
def warm(commons):
    return random_split(commons, random_state=0)


@pytest.fixture(scope="module")
def warm_scores(warm, fit):
    return warm.evaluate(fit(warm.train)).loc["all"]


@pytest.fixture(scope="module")
def before(cold, fit, fit_published):
    """Models that have never heard of the newcomers."""
    rows = cold.train.to_frame()
    old = Ratings.from_frame(
        rows[~rows.user.isin(cold.new_users) & ~rows.item.isin(cold.new_items)]
    )
    return {"default": fit(old), "published": fit_published(old)}


@pytest.mark.parametrize(("scenario", "bound"), [("either_new", 1.12), ("both_new", 1.20)])
def test_cold_start(scores, scenario, bound):
    assert (
        scores["default"].perplexity[scenario] <= bound < scores["published"].perplexity[scenario]
    )


def test_cold_start_has_a_third_of_the_published_loss(scores):
    default, published = (np.log(scores[name].perplexity.either_new) for name in MODELS)
    assert default < published / 3


def test_hold_out(warm, warm_scores, fit_published):
    control = warm.evaluate(fit_published(warm.train)).loc["all"]
    assert warm_scores.perplexity <= 1.021 < control.perplexity


def test_cold_start_is_calibrated(scores):
    default, published = (scores[name].calibration_error.either_new for name in MODELS)
    assert default <= 0.02 < published


def test_hold_out_is_calibrated(warm_scores):
    assert warm_scores.calibration_error <= 0.02


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("scenario", ["new_user", "new_item", "both_new"])
@pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")
def test_fold_in_is_as_good_as_a_refit(cold, models, before, name, scenario):
    rows, test = cold.train.to_frame(), cold.test.take(cold.scenarios[scenario])
    of_users, of_items = rows.user.isin(cold.new_users), rows.item.isin(cold.new_items)
    new = {"new_user": of_users, "new_item": of_items, "both_new": of_users | of_items}[scenario]
    folded, refitted, untold = (
        -model.score(test)
        for model in (before[name].fold_in(rows[new]), models[name], before[name])
    )
    assert untold > 1.05 * refitted
    assert folded <= 1.05 * refitted


def test_three_chosen_questions_beat_three_random_ones(cold, before):
    model, rng = before["default"], np.random.default_rng(0)
    votes = cold.test.take(cold.scenarios["new_user"]).to_frame()
    # A member who was absent cannot answer, so she is asked the next question on the list.
    ranked = model.next_questions("a newcomer", 40).item
    place = votes.item.map(pd.Series(ranked.index, ranked))
    orders = [place.fillna(len(ranked)), *(rng.random(len(votes)) for _ in range(4))]
    asked = [pd.Series(order).groupby(votes.user).rank(method="first") <= 3 for order in orders]
    rest = Ratings.from_frame(votes[~np.any(asked, axis=0)])
    chosen, *random = (-model.fold_in(votes[rows]).score(rest) for rows in asked)
    assert chosen < np.mean(random)


def test_main_groups_follow_the_parties(commons, cold, models):
    def purity(party):
        table = pd.crosstab(group, party)
        return table.max(axis=1).sum() / len(party)

    party = commons.user_info.party.drop(cold.new_users)
    party = party[party.isin(["Lab", "Con", "LDem"])]
    group = models["default"].user_groups_.idxmax(axis=1)[party.index].to_numpy()
    shuffled = np.random.default_rng(0).permutation(party)
    assert purity(party.to_numpy()) > 0.97 > 0.75 > purity(shuffled)


def test_a_party_tells_how_a_member_with_no_votes_will_vote(commons, fit):
    split = cold_start_split(commons, 35, 0, known=0, random_state=0)
    told, untold = (fit(split.train, user_features=names) for names in ("party", None))
    assert np.exp(-told.score(split.test)) < 1.06 < 1.4 < np.exp(-untold.score(split.test))
