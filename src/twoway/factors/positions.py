"""Places on the main axes of disagreement, as studies of roll calls use them."""

import numpy as np
from scipy.special import ndtr

from twoway.factors.posterior import Factors, Mixtures
from twoway.factors.traits import main_directions
from twoway.reference.moments import mean_and_covariance, unpack
from twoway.reference.notation import Array


def find_positions(
    model: Factors, sizes: tuple[int, int], side: int, n_axes: int, anchors: Array, tail: float
) -> Array:
    """[id, position, lower and upper for each axis], for the users (side 0) or the items."""
    users, counts = model.users.summaries(sizes[0])
    is_rated = (counts > 0).astype(float)
    centre = np.average(users, axis=0, weights=is_rated)
    metric = model.users.metric
    axes = metric @ main_directions(users @ metric, is_rated, n_axes)
    places = (users - centre) @ axes
    leaning = places[anchors].mean(axis=0) if len(anchors) else is_rated @ np.sign(places)
    spread = np.sqrt(np.average(places**2, axis=0, weights=is_rated)) + 1e-12
    axes *= np.where(leaning < 0, -1, 1) / spread
    shifts = -centre @ axes
    if side:  # the log-odds rise by z · step, with z = (1, y), as a user moves one unit along
        steps = (users - centre).T * is_rated @ ((users - centre) @ axes) / is_rated.sum()
        shifts, axes = steps[0], np.vstack([0 * steps[:1], steps[1:]])
    mixtures = (model.items if side else model.users).take(np.arange(sizes[side]))
    means, covariances = mean_and_covariance(unpack(mixtures.moments, model.users.size))
    columns = []
    for axis, shift in zip(axes.T, shifts, strict=True):
        centres, widths = means @ axis + shift, np.sqrt((covariances @ axis @ axis).clip(1e-12))
        columns.append(np.add.reduceat(mixtures.weights * centres, mixtures.firsts))
        columns += [_quantiles(mixtures, centres, widths, share) for share in (tail, 1 - tail)]
    return np.column_stack(columns)


def _quantiles(mixtures: Mixtures, centres: Array, widths: Array, share: float) -> Array:
    """One quantile of each id's mixture of Gaussians, by bisection."""
    low = np.minimum.reduceat(centres - 6 * widths, mixtures.firsts)
    high = np.maximum.reduceat(centres + 6 * widths, mixtures.firsts)
    for _ in range(24):
        middle = (low + high) / 2
        below = mixtures.weights * ndtr((middle.repeat(mixtures.sizes) - centres) / widths)
        is_low = np.add.reduceat(below, mixtures.firsts) < share
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return (low + high) / 2
