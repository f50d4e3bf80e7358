"""The ratings themselves, sorted so that the groups show as blocks."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.patches import Patch
from scipy.sparse import coo_array

from twoway.models.base import Recommender
from twoway.plot.components import seriate
from twoway.plot.groups import RATING_COLOURS, class_names, colour_bar, shown
from twoway.plot.style import GREY, styles
from twoway.plot.text import axes, legend, ticks
from twoway.ratings import Ratings
from twoway.reference.notation import Array

PIXELS = 150, 1500  # the least and the most to which a side of the matrix is reduced
SPARSE = 0.2  # with less of its cells rated, a matrix would be too pale to read
N_BANDS = 8  # into which a side with no groups is cut, to sort the other by
MOST_NAMED = 11  # values on the colour bar


def rating_matrix(model: Recommender, *, latent: bool = False, ax: Axes | None = None) -> Axes:
    """Every rating that the model has seen, with users and items sorted by their likeliest group.

    Groups that rate alike are neighbours, and so are the ids within a group. In a large or sparse
    matrix, a pixel is the mean of neighbouring ratings, or their commonest if they have no order.

    Parameters
    ----------
    model : fitted estimator
        One that still has its ratings.
    latent : bool, default False
        Sort by the model's `latent_groups()`, in place of the groups that the data supports.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> model = twoway.TwoWay(random_state=0).fit(twoway.datasets.senate())
    >>> ax = twoway.plot.rating_matrix(model)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['yea', 'nay', 'not rated']
    """
    ratings = model.ratings_
    if not len(ratings):
        raise ValueError("rating_matrix needs the ratings, and this model was saved without them.")
    groups = [shown(model, f"{side}_groups", latent) for side in ("user", "item")]
    ax = axes(ax, 8, 5)
    rows, columns = _arrange(ratings, groups, ax)
    density = len(ratings) / len(rows) / len(columns)
    shrink = np.sqrt(density / 2) if density < SPARSE else 1
    height, width = (min(n, int(np.clip(n * shrink, *PIXELS))) for n in (len(rows), len(columns)))
    cells = (rows * height // len(rows))[ratings.users] * width
    cells += (columns * width // len(columns))[ratings.items]
    counts, worth, names = (
        _count(ratings, cells, height * width),
        _worth(ratings),
        class_names(ratings),
    )

    totals, has_order = counts.sum(axis=1), ratings.worth is not None or len(worth) == 2
    pixels = counts @ worth / np.maximum(totals, 1) if has_order else _commonest(counts)
    image = ax.imshow(
        np.ma.masked_where(totals == 0, pixels).reshape(height, width),
        _colours(ratings, has_order),
        aspect="auto",
        vmin=0 if ratings.is_selections else worth.min(),
        vmax=worth.max(),
        extent=(0, len(columns), len(rows), 0),
        interpolation_stage="rgba",
    )
    if has_order and len(worth) > 2:
        bar = colour_bar(ax, image, label="rating (white: not rated)")
        if len(worth) <= MOST_NAMED:
            ticks(bar.ax.yaxis, worth, names)
    elif not ratings.is_selections:
        best_first = np.argsort(-worth)
        keys = [Patch(color=colour) for colour in image.to_rgba(worth[best_first])]
        blank = Patch(facecolor="white", edgecolor=GREY, linewidth=0.5)
        legend(ax, [*keys, blank], [*np.take(names, best_first), "not rated"])
    return ax


def _worth(ratings: Ratings) -> Array:
    return np.arange(float(len(ratings.classes))) if ratings.worth is None else ratings.worth


def _colours(ratings: Ratings, has_order: bool) -> Colormap:
    if ratings.is_selections:
        return colormaps["Greys"]
    if has_order:
        return RATING_COLOURS
    colours = [style.color for style in styles(class_names(ratings))]
    return ListedColormap(colours).with_extremes(bad="white")


def _count(ratings: Ratings, cells: Array, n_cells: int) -> coo_array:
    """How often each value falls in each cell, as [cell, r]."""
    entries = np.ones(len(ratings), np.int32), (cells, ratings.values)
    return coo_array(entries, (n_cells, len(ratings.classes)))


def _commonest(counts: coo_array) -> Array:
    """Each cell's commonest value."""
    counts.sum_duplicates()
    order, values = counts.data.argsort(kind="stable"), np.zeros(counts.shape[0])
    values[counts.row[order]] = counts.col[order]  # the last to be written has the largest count
    return values


def _arrange(ratings: Ratings, groups: list[pd.DataFrame | None], ax: Axes) -> list[Array]:
    """Each user's row and each item's column. The groups are marked on the axes."""
    codes, sizes = (ratings.users, ratings.items), (ratings.n_users, ratings.n_items)
    bands = [
        np.zeros(n, int) if shares is None else shares.to_numpy().argmax(axis=1)
        for shares, n in zip(groups, sizes, strict=True)
    ]
    places: list[Array] = [np.empty(0)] * 2
    scores = _worth(ratings)[ratings.values]
    scores -= scores.mean()
    for side in sorted((0, 1), key=lambda side: groups[side] is not None):
        n_ids, n_bands = sizes[side], bands[1 - side].max() + 1
        cells = codes[side].astype(np.intp) * n_bands + bands[1 - side][codes[1 - side]]
        totals, counts = (np.bincount(cells, each, n_ids * n_bands) for each in (scores, None))
        profiles = (totals / (counts + 1)).reshape(n_ids, n_bands)
        axis, name = (ax.yaxis, ax.xaxis)[side], f"{n_ids:,} {('user', 'item')[side]}s"
        if (shares := groups[side]) is None:
            places[side] = seriate(profiles).argsort()
            bands[side] = places[side] * N_BANDS // n_ids
            axis.set(label_text=name, ticks=[])
        else:
            places[side] = _by_group(shares, profiles, axis)
            axis.set_label_text(f"{name}, by group")
    return places


def _by_group(groups: pd.DataFrame, profiles: Array, axis: Axis) -> Array:
    """Each id's place, given how it rates each part of the other side."""
    shares, rank = groups.to_numpy(), seriate(profiles).argsort()
    order = np.argsort(rank @ shares / np.maximum(shares.sum(axis=0), 1e-12))
    main = shares[:, order].argmax(axis=1)
    sizes = np.bincount(main, minlength=len(order))
    ends = sizes.cumsum()
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ticks(axis, (ends - sizes / 2)[by_size], groups.columns[order[by_size]])
    axis.remove_overlapping_locs = False
    axis.set_ticks(np.unique(ends[ends < len(main)]), minor=True)
    axis.set_tick_params(which="major", length=0, pad=6)
    axis.set_tick_params(which="minor", length=6)
    axis.grid(which="minor", color="black", linewidth=0.5)
    return np.lexsort((rank, main)).argsort()
