"""Figs. 5, 10, 12 and 13, which `twoway.plot` has no call for."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from twoway.evaluation.metrics import SMALLEST_PROBABILITY
from twoway.plot.groups import RATING_COLOURS
from twoway.plot.text import axes, legend
from twoway.ratings import Ratings
from twoway.reference.notation import Array


def bicluster_matrix(ratings: Ratings, *, ax: Axes | None = None) -> Axes:
    """Figs. 5 and 10: a simulated set's ratings, in the order of their true groups."""
    matrix = np.full((ratings.n_users, ratings.n_items), np.nan)
    matrix[ratings.users, ratings.items] = ratings.values
    ax = axes(ax, 6.5, 3.8)
    ax.imshow(matrix, RATING_COLOURS, interpolation="nearest")
    keys = [Patch(color=RATING_COLOURS(value)) for value in (1.0, 0.0)]
    legend(ax, keys, ["r = 1", "r = 0"])
    ax.set(xlabel="document", ylabel="user")
    return ax


def running_perplexity(chances: Array, restart: int) -> pd.Series:
    """Figs. 12 and 13: the perplexity of equation (1) after each sweep, pooled over chains.

    `chances` is [chain, sweep, test rating]: the probability given to what happened. The mean
    starts again after `restart` sweeps, where burn-in ends.
    """
    phases: Any = np.split(chances.mean(axis=0, dtype=float), [restart])
    means = np.vstack([part.cumsum(0) / np.arange(1, len(part) + 1)[:, None] for part in phases])
    loss = -np.log(np.maximum(means, SMALLEST_PROBABILITY)).mean(axis=1)
    return pd.Series(np.exp(loss), pd.RangeIndex(1, len(loss) + 1, name="sweep"))
