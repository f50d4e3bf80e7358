"""Section 4.4, by hand."""

import numpy as np
import pytest
from examples import all_pairs
from numpy.testing import assert_allclose
from scipy.special import expit

import twoway

pytestmark = pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")
VOTES = twoway.Ratings.from_matrix([[1, 1, 0], [1, 0, np.nan], [1, np.nan, np.nan]])


def test_naive_is_certain_of_the_commonest_rating():
    assert twoway.Naive().fit(VOTES).predict_proba([(0, 2), (9, 9)]).tolist() == [[0, 1], [0, 1]]


def test_equation_3():
    model = twoway.ItemFrequency().fit(VOTES)
    assert_allclose(model.predict_rating(all_pairs([0, 9], range(4))), [1, 1 / 2, 0, 4 / 6] * 2)


def test_equation_4():
    model = twoway.UserFrequency().fit(VOTES)
    assert_allclose(model.predict_rating(all_pairs(range(4), [1])), [2 / 3, 1 / 2, 1, 4 / 6])


def test_offsets_recover_a_logistic_table():
    rng = np.random.default_rng(0)
    truth = expit(1 + rng.normal(size=(200, 1)) + rng.normal(size=150))
    model = twoway.Offsets().fit(twoway.Ratings.from_matrix(rng.random(truth.shape) < truth))
    predicted = model.predict_rating(all_pairs(range(200), range(150)))
    assert abs(predicted - truth.ravel()).mean() < 0.04
