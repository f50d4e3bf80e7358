"""Places on the main axes of disagreement, as studies of roll calls use them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from twoway.factors.posterior import Factors
from twoway.factors.predicting import Normals, draw_vectors, drawn_log_odds
from twoway.factors.traits import main_directions
from twoway.reference.moments import mean_and_covariance, unpack
from twoway.reference.notation import Array, Triplets

N_CHECKED, MOST_REFITS = 800, 8  # ids whose errors set the widening, and refits to get them


class Axes(NamedTuple):
    """A side's positions are its vectors times `directions`, plus `shifts`."""

    directions: Array  # [offset and factors, axis]
    shifts: Array  # [axis]


def find_axes(model: Factors, n_users: int, n_axes: int, right: Array) -> tuple[Axes, Axes]:
    """The principal axes of the users' log-odds, for the users and for the items."""
    users, counts = model.users.summaries(n_users)
    weights, metric = (counts > 0) / np.count_nonzero(counts), model.users.metric
    centre = weights @ users
    directions = metric @ main_directions(users @ metric, weights, n_axes)
    places = (users - centre) @ directions
    leaning = places[right].mean(axis=0) if len(right) else weights @ np.sign(places)
    directions *= np.where(leaning < 0, -1, 1) / (np.sqrt(weights @ places**2) + 1e-12)
    # One step along an axis moves a user's offset and factors by this, and so each item's log-odds.
    steps = (users - centre).T * weights @ ((users - centre) @ directions)
    return Axes(directions, -centre @ directions), Axes(
        np.vstack([0 * steps[0], steps[1:]]), steps[0]
    )


def find_places(model: Factors, side: int, n_ids: int, axes: Axes) -> list[Normals]:
    """The posteriors of a side's ids along each axis."""
    mixtures = (model.items if side else model.users).take(np.arange(n_ids))
    means, covariances = mean_and_covariance(unpack(mixtures.moments, model.users.size))
    return [
        Normals(
            mixtures.firsts,
            mixtures.weights,
            means @ axis + shift,
            np.sqrt(abs(covariances @ axis @ axis)),
        )
        for axis, shift in zip(axes.directions.T, axes.shifts, strict=True)
    ]


def widening(
    model: Factors, data: Triplets, side: int, axes: Axes, refit: Callable[[Triplets], Factors]
) -> Array:
    """How much too narrow each axis' intervals are, by a parametric bootstrap.

    A fit treats the two sides as independent, which makes it too sure. So draw vectors from the
    posterior, draw the same pairs' ratings from those, refit, and see how far off the refit is.
    """
    rng, sizes = np.random.default_rng(0), (data.N_U, data.N_D)
    rated = np.bincount((data.u, data.d)[side], minlength=sizes[side]) > 0
    errors = []
    for _ in range(min(MOST_REFITS, -(-N_CHECKED // rated.sum()))):
        users = draw_vectors(model.users, np.arange(data.N_U), 1, rng)
        items = draw_vectors(model.items, np.arange(data.N_D), 1, rng)
        runs = drawn_log_odds(users, items, data.u, data.d, 1 << 16)
        levels = model.cuts.searchsorted(np.hstack([*runs])[0] + rng.logistic(size=len(data)))
        again = refit(Triplets(data.u, data.d, model.levels.argsort()[levels], *sizes, data.N_R))
        own_axes = find_axes(again, data.N_U, len(axes.shifts), np.empty(0, int))[side]
        found = find_places(again, side, sizes[side], own_axes)
        means = np.column_stack([axis.average(axis.means) for axis in found])
        squares = np.column_stack(
            [axis.average(axis.means**2 + axis.deviations**2) for axis in found]
        )
        spread = np.sqrt(abs(squares - means**2))
        truth = (users, items)[side][rated, 0] @ axes.directions + axes.shifts
        signs = np.sign(np.sum(truth * means[rated], axis=0))
        errors.append(abs(signs * means[rated] - truth) / (spread[rated] + 1e-12))
    return np.maximum(
        np.vstack(errors).mean(axis=0) / np.sqrt(2 / np.pi), 1
    )  # E|z| if it were right


def position_table(places: list[Normals], tail: float, widenings: Array) -> Array:
    """[id, position, lower and upper for each axis]"""
    columns = []
    for axis, wider in zip(places, widenings, strict=True):
        means = axis.average(axis.means)
        columns += [means, *(means + wider * (axis.quantile(q) - means) for q in (tail, 1 - tail))]
    return np.column_stack(columns)
