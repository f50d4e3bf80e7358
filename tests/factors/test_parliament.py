"""Positions and tallies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import twoway
from twoway import Ratings, TwoWayFactors


def chamber(seed, n_members=100, n_votes=300, n_axes=1):
    """Two parties on a line, or in a plane. Member 0 is on the right, and towards the top."""
    rng = np.random.default_rng(seed)
    places = rng.normal(0, 0.45, (n_members, n_axes))
    places[:, 0] += np.where(np.arange(n_members) % 2, -0.9, 0.9)
    places[0] = 1.2
    places = (places - places.mean(axis=0)) / places.std(axis=0)
    slopes = rng.normal(size=(n_axes, n_votes)) * np.c_[[2.5, 1.2][:n_axes]]
    chances = expit(places @ slopes + rng.normal(0, 1.5, n_votes))
    votes = np.where(rng.random(chances.shape) < 0.9, rng.random(chances.shape) < chances, np.nan)
    return Ratings.from_matrix(votes), places, slopes.T


def coverage(found, truth, end=""):
    return np.mean((found[f"lower{end}"] <= truth) & (truth <= found[f"upper{end}"]))


@pytest.mark.parametrize("n_factors", [1, 10])
def test_intervals_cover_the_true_positions(n_factors):
    shares = []
    for seed in range(3):
        votes, places, slopes = chamber(seed)
        model = TwoWayFactors(n_factors, random_state=0).fit(votes)
        wide, narrow = (model.positions(level, right=0) for level in (0.9, 0.5))
        items = model.positions(side="item", right=0)
        assert np.corrcoef(wide.position, places[:, 0])[0, 1] > 0.99
        assert np.corrcoef(items.position, slopes[:, 0])[0, 1] > 0.95
        shares.append([coverage(each, places[:, 0]) for each in (wide, narrow)])
        shares[-1].append(coverage(items, slopes[:, 0]))
    wide, narrow, items = np.mean(shares, axis=0)
    assert 0.85 <= wide <= 0.95
    assert 0.8 <= items <= 0.95
    assert narrow < 0.6


def test_two_axes_are_found_on_a_stated_scale():
    votes, places, _ = chamber(0, n_axes=2)
    model = TwoWayFactors(random_state=0).fit(votes)
    found = model.positions(n_dimensions=2, right=0)
    for axis, name in enumerate(["position", "position_2"]):
        assert np.corrcoef(found[name], places[:, axis])[0, 1] > 0.95
        assert_allclose([found[name].mean(), found[name].std(ddof=0)], [0, 1], atol=1e-4)
    assert_allclose(model.positions(right=[1, 3, 5]).lower, -found.upper, atol=1e-4)


def test_a_member_with_few_votes_has_a_wide_interval():
    model = TwoWayFactors(1, random_state=0).fit(chamber(0)[0]).fold_in([("new", 0, 1)])
    found = model.positions()
    widths = found.upper - found.lower
    assert widths["new"] > 2 * widths.median()


@pytest.mark.parametrize(
    "options", [{"level": 90}, {"side": "bill"}, {"n_dimensions": 2}, {"right": "Nobody"}], ids=str
)
def test_a_bad_argument_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        TwoWayFactors(1).fit(twoway.datasets.house()).positions(**options)


def test_two_members_have_no_positions():
    with pytest.raises(ValueError, match="three users"):
        TwoWayFactors(1).fit([("a", 1, 0), ("b", 2, 1)]).positions()


def test_the_interval_of_a_tally_covers_held_out_roll_calls():
    split = twoway.cold_start_split(twoway.datasets.senate(), 0, 120, known=3, random_state=0)
    model, test = TwoWayFactors(random_state=0).fit(split.train), split.test
    joint = model.simulate(test, 400, random_state=0)
    independent = np.random.default_rng(0).random(joint.shape) < model.predict_rating(test)
    of_roll_call = np.equal.outer(test.items, np.unique(test.items)).astype(np.float32)
    truth, shares = test.values @ of_roll_call, []
    for drawn in joint, independent:
        lower, upper = np.quantile(drawn.astype(np.float32) @ of_roll_call, [0.05, 0.95], axis=0)
        shares.append(np.mean((lower <= truth) & (truth <= upper)))
    assert shares[1] < 0.6 < 0.85 <= shares[0] <= 0.97
