"""Figs. 5, 10, 12 and 13, which `twoway.plot` has no call for."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from twoway.metrics import SMALLEST_PROBABILITY
from twoway.ratings import Ratings
from twoway.reference.notation import Array

COLOURS = "#D55E00", "#0072B2"  # of r = 0 and r = 1


def bicluster_matrix(ratings: Ratings, *, ax: Axes | None = None) -> Axes:
    """Draw Fig. 5 or 10: a simulated set's ratings, in the order of their true groups.

    Parameters
    ----------
    ratings : Ratings
        Ratings of 0 and 1, from one of the bicluster generators of `twoway.datasets`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from twoway.datasets import focused_biclusters
    >>> bicluster_matrix(focused_biclusters(random_state=0)).images[0].get_array().shape
    (200, 300)
    """
    matrix = np.full((ratings.n_users, ratings.n_items), np.nan)
    matrix[ratings.users, ratings.items] = ratings.values
    ax = ax or plt.subplots(figsize=(6.5, 3.8), layout="constrained")[1]
    ax.imshow(matrix, ListedColormap(COLOURS), vmin=0, vmax=1, interpolation="nearest")
    keys = [Patch(color=COLOURS[r], label=f"r = {r}") for r in (1, 0)]
    ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xlabel="document", ylabel="user")
    return ax


def running_perplexity(chances: Array, restart: int) -> pd.Series:
    """Work out a curve of Fig. 12 or 13: the perplexity of equation (1) after each sweep.

    Parameters
    ----------
    chances : ndarray of shape (n_chains, n_sweeps, n_ratings)
        The probability that each sweep gave to each test rating. The chains are pooled.
    restart : int
        The number of sweeps after which the mean starts again, where burn-in ends.

    Returns
    -------
    pandas.Series
        The perplexity of the mean so far, by sweep.

    Examples
    --------
    >>> one_rating = np.array([[[0.5], [1.0], [0.25]]])
    >>> running_perplexity(one_rating, restart=1).round(2).tolist()
    [2.0, 1.0, 1.6]
    """
    phases = np.split(np.asarray(chances.mean(axis=0, dtype=float)), [restart])
    means = np.vstack([part.cumsum(0) / np.arange(1, len(part) + 1)[:, None] for part in phases])
    loss = -np.log(np.maximum(means, SMALLEST_PROBABILITY)).mean(axis=1)
    return pd.Series(np.exp(loss), pd.RangeIndex(1, len(loss) + 1, name="sweep"))
