"""Section 4.6's measures. Each takes the true classes as positions in the rows of `proba`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twoway.reference.notation import Array

SMALLEST_PROBABILITY = np.exp(-10)  # section 4.6 clips here, so one miss cannot cost everything


def log_likelihood(truth: ArrayLike, proba: Array, weights: Any = None) -> float:
    """L/N of equation (5): the mean of log P(r_i | u_i, d_i, D) over the test set."""
    truth, proba = _checked(truth, proba)
    of_truth = np.clip(proba[np.arange(len(truth)), truth], SMALLEST_PROBABILITY, 1)
    return float(np.average(np.log(of_truth), weights=weights))


def perplexity(truth: ArrayLike, proba: Array) -> float:
    """Equation (5): exp(-L/N).

    Parameters
    ----------
    truth : array-like of int
        Each true rating's column in `proba`, as `Ratings.encode` gives it.
    proba : ndarray of shape (n_ratings, n_classes)
        The predicted probabilities.

    Returns
    -------
    float
        1 for perfect predictions, and 2 for flipping a coin.

    Examples
    --------
    >>> perplexity([1, 0], [[0.5, 0.5], [0.5, 0.5]])
    2.0
    """
    return float(np.exp(-log_likelihood(truth, proba)))


def accuracy(truth: ArrayLike, proba: Array) -> float:
    """The share of ratings that equation (6), the most probable class, gets right.

    Parameters
    ----------
    truth : array-like of int
        Each true rating's column in `proba`, as `Ratings.encode` gives it.
    proba : ndarray of shape (n_ratings, n_classes)
        The predicted probabilities.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> accuracy([1, 0], [[0.2, 0.8], [0.4, 0.6]])
    0.5
    """
    truth, proba = _checked(truth, proba)
    return float(np.mean(proba.argmax(axis=1) == truth))


def calibration_error(truth: ArrayLike, proba: Array, n_bins: int = 10) -> float:
    """How far stated chances are from what then happens: the expected calibration error.

    Parameters
    ----------
    truth : array-like of int
        Each true rating's column in `proba`, as `Ratings.encode` gives it.
    proba : ndarray of shape (n_ratings, n_classes)
        The predicted probabilities.
    n_bins : int, default 10
        Each class's probabilities are sorted into this many bins of equal width.

    Returns
    -------
    float
        The mean, over ratings and classes, of the gap between a bin's mean probability and the
        class's share in it.

    Examples
    --------
    >>> calibration_error([1, 1], [[0.25, 0.75], [0.25, 0.75]])
    0.25
    """
    truth, proba = _checked(truth, proba)
    n_classes = proba.shape[1]
    surprise = (truth[:, None] == np.arange(n_classes)) - proba
    bins = np.minimum((proba * n_bins).astype(int), n_bins - 1) + n_bins * np.arange(n_classes)
    return float(np.abs(np.bincount(bins.ravel(), surprise.ravel())).sum() / proba.size)


def _checked(truth: ArrayLike, proba: Any) -> tuple[Array, Array]:
    truth, proba = np.asarray(truth), np.asarray(proba)
    if proba.ndim != 2 or truth.shape != proba.shape[:1] or not len(truth):
        raise ValueError(
            "There must be one row of probabilities for each true rating, and at least one, but"
            f" the shapes are {proba.shape} and {truth.shape}."
        )
    if truth.dtype.kind not in "iub" or not 0 <= truth.min() <= truth.max() < proba.shape[1]:
        raise ValueError(
            f"The true ratings must be column numbers from 0 to {proba.shape[1] - 1}:"
            " model.ratings_.encode(y) gives them."
        )
    return truth.astype(np.intp), proba
