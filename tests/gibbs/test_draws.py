"""Joint draws: they agree with the predictions, and give honest tallies."""

import numpy as np
import pytest
from examples import GIBBS, all_pairs, quick, short_runs, two_blocs
from numpy.testing import assert_allclose, assert_array_equal

import twoway

pytestmark = [short_runs, pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")]


@pytest.mark.parametrize("estimator", GIBBS)
def test_the_mean_draw_is_the_prediction_for_well_known_ids(estimator):
    model = quick(estimator).fit(*two_blocs(160, 160))
    pairs = all_pairs(range(20), range(20))
    assert_allclose(
        model.sample_proba(pairs).mean(axis=(0, 1)), model.predict_proba(pairs), 0, 1e-6
    )


@pytest.mark.parametrize("estimator", GIBBS)
def test_and_is_within_sampling_noise_for_light_new_and_unknown_ones(estimator):
    model = quick(estimator, n_samples=200).fit(*two_blocs(60, 40, density=0.3))
    model = model.fold_in([(60, 0, 1), (60, 1, 0), (0, 40, 1)])
    pairs = all_pairs(range(50, 62), range(30, 42))
    draws = np.concatenate(model.sample_proba(pairs))[..., 1]
    errors = (draws.mean(axis=0) - model.predict_rating(pairs)) / draws.std(axis=0)
    assert np.sqrt(np.mean(errors**2) * len(draws)) < 1.2


@pytest.mark.parametrize("strangers", [("ann", "bob"), (30, 31)], ids=["unknown", "unrated"])
def test_a_stranger_is_one_person_in_all_her_pairs_and_two_are_two(strangers):
    X, y = two_blocs(32, 20)
    ratings = twoway.Ratings.from_arrays(*X.T, y)
    model = quick(twoway.TwoWay, n_samples=100).fit(ratings.take(ratings.users < 30))
    ann, bob = strangers
    votes = model.simulate([(ann, 0), (ann, 2), (ann, 1), (bob, 0)], random_state=0)
    alike, opposite, apart = np.corrcoef(votes.T)[0, 1:]
    assert opposite < -0.5 < -0.2 < apart < 0.2 < 0.5 < alike


def test_an_ids_draws_do_not_depend_on_the_other_pairs():
    model = quick(twoway.TwoWay).fit(*two_blocs())
    pairs = all_pairs([0, 1, "ann"], range(20)) * 200  # more than one run of pairs
    assert_array_equal(model.sample_proba(pairs)[:, :, -60:], model.sample_proba(pairs[:60]))


def test_intervals_for_the_tally_of_a_new_roll_call_cover_as_they_claim():
    votes = twoway.datasets.senate()
    split = twoway.cold_start_split(votes, new_users=0, new_items=200, random_state=10)
    model, test = twoway.TwoWay(random_state=0, n_jobs=1).fit(split.train), split.test.to_frame()
    by_item = test.item.to_numpy()[:, None] == split.new_items.to_numpy()
    joint = model.simulate(split.test.pairs, 300, random_state=0)
    apart = np.random.default_rng(0).random(joint.shape) < model.predict_rating(split.test.pairs)
    truth, coverage = test.rating.to_numpy(float) @ by_item, []
    for draws in joint, apart:
        lower, upper = np.quantile(draws @ by_item.astype(np.float32), [0.05, 0.95], axis=0)
        coverage.append(np.mean((lower <= truth) & (truth <= upper)))
    assert coverage[1] < 0.6 < 0.85 <= coverage[0] <= 0.97
