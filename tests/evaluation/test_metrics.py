"""Section 4.6, by hand."""

import numpy as np
import pytest

from twoway import accuracy, calibration_error, perplexity

PROBA = [[0.5, 0.25, 0.25], [0.125, 0.75, 0.125], [0.125, 0.125, 0.75]]


def test_equation_5():
    assert perplexity([0, 0, 1], PROBA) == pytest.approx((2 * 8 * 8) ** (1 / 3))
    assert perplexity([True, False], [[0, 1], [1, 0]]) == 1


def test_a_certain_miss_is_clipped():
    assert perplexity([0, 1], [[0, 1], [0, 1]]) == pytest.approx(np.exp(10 / 2))


def test_equation_6():
    assert accuracy([0, 0, 2], PROBA) == pytest.approx(2 / 3)


def test_the_calibration_error_weights_each_bin_s_gap():
    proba = [[0.25, 0.75]] * 4 + [[0, 1]]
    assert calibration_error([1, 1, 1, 0, 1], proba) == 0
    assert calibration_error([1, 0, 0, 0, 0], proba) == pytest.approx(0.8 * 0.5 + 0.2 * 1)


@pytest.mark.parametrize("measure", [perplexity, accuracy, calibration_error])
@pytest.mark.parametrize(
    ("truth", "proba", "message"),
    [
        ([0, 1], PROBA, "one row"),
        ([0, 1], [0.5, 0.5], "one row"),
        ([], np.empty((0, 2)), "at least one"),
        ([1, 2, 3], PROBA, "column numbers"),
        ([-1, 1, 1], PROBA, "column numbers"),
        (["no", "aye", "no"], PROBA, "column numbers"),
    ],
)
def test_ratings_that_do_not_fit_the_probabilities_are_refused(measure, truth, proba, message):
    with pytest.raises(ValueError, match=message):
        measure(truth, proba)
