"""The groups: who is in them, and how they rate."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colorbar import Colorbar
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter

from twoway.checks import check_choice
from twoway.plot.style import as_text, axes, commonest, labels_of, leading_components
from twoway.ratings import Ratings
from twoway.reference.notation import Array

RATING_COLOURS = colormaps["cividis"].with_extremes(bad="white")
PIXELS = 150, 1500  # the least and the most to which a side of the matrix is reduced
SPARSE = 0.2  # with less of its cells rated, a matrix would be too pale to read
MOST_TICKS = 30
MOST_NUMBERED = 16  # rows or columns of a table whose cells show their numbers


def rating_matrix(model: Any, *, ax: Axes | None = None) -> Axes:
    """Every rating that the model has seen, with users and items sorted by their main group.

    Groups that rate alike are neighbours, and white is not rated. A side that the model does not
    group is sorted by how the other side's groups rate it. In a large or sparse matrix, a pixel is
    the mean of neighbouring ratings.
    """
    ratings = model.ratings_
    if not len(ratings):
        raise ValueError("rating_matrix needs the ratings, and this model was saved without them.")
    has_table = not ratings.is_selections and (
        ratings.worth is not None or len(ratings.classes) == 2
    )
    table = _table_of(model).to_numpy() if has_table else None
    ax = axes(ax, 8, 5)
    rows = _arrange(model, "user", table, ax.yaxis)
    columns = _arrange(model, "item", None if table is None else table.T, ax.xaxis)

    density = len(ratings) / len(rows) / len(columns)
    shrink = np.sqrt(density / 2) if density < SPARSE else 1
    height, width = (min(n, int(np.clip(n * shrink, *PIXELS))) for n in (len(rows), len(columns)))
    cells = (rows * height // len(rows))[ratings.users] * width
    cells += (columns * width // len(columns))[ratings.items]
    worth = _worth(ratings)
    counts = np.bincount(cells, minlength=height * width)
    totals = np.bincount(cells, worth[ratings.values], len(counts))
    means = np.ma.masked_where(counts == 0, totals / np.maximum(counts, 1)).reshape(height, width)
    image = ax.imshow(
        means,
        colormaps["Greys"] if ratings.is_selections else RATING_COLOURS,
        aspect="auto",
        vmin=0 if ratings.is_selections else worth.min(),
        vmax=worth.max(),
        extent=(0, len(columns), len(rows), 0),
        interpolation_stage="rgba",
    )
    if not ratings.is_selections:
        bar = _colour_bar(ax, image, label="rating (white: not rated)")
        if len(worth) <= 11:
            bar.set_ticks(worth.tolist(), labels=list(map(as_text, _class_names(ratings))))
    return ax


def rating_table(model: Any, *, ax: Axes | None = None) -> Axes:
    """`rating_table_`: how each group of users rates each group of items.

    Groups that rate alike are neighbours. A one-way model has the ids along its other side.
    """
    table, ratings = _table_of(model), model.ratings_
    table = table.iloc[_seriate(table.to_numpy()), _seriate(table.to_numpy().T)]
    worth, name = _worth(ratings), "expected rating"
    if len(worth) == 2:
        name = f"probability of {as_text(_class_names(ratings)[worth.argmax()])}"
    ax = axes(ax)
    image = _heat_map(ax, table, RATING_COLOURS, worth.min(), worth.max(), "{:.2f}")
    _colour_bar(ax, image, label=name)
    return ax


def memberships(model: Any, by: Any = None, *, side: str = "user", ax: Axes | None = None) -> Axes:
    """How much each party, or any other label, belongs to each group.

    `by` names a column of the ratings' `user_info`, or maps ids to labels. Without it every user
    has a row. `side="item"` shows the items' groups.
    """
    check_choice("side", side, ("user", "item"))
    table = _groups_of(model, side)
    if table is None:
        raise ValueError(f"{type(model).__name__} does not group {side}s.")
    if by is None:
        shares = table.to_numpy()
        table = table.iloc[np.lexsort((-shares.max(axis=1), shares.argmax(axis=1)))]
    else:
        labels = commonest(labels_of(model.ratings_, side, by), MOST_NUMBERED)
        parts = table.groupby(labels.array, observed=True)
        names = [f"{str(label)[:22]} ({size:,})" for label, size in parts.size().items()]
        table = parts.mean().set_axis(pd.Index(names, name=labels.name or f"{side}s"))
    ax = axes(ax)
    image = _heat_map(ax, table, colormaps["Blues"], 0, 1, "{:.0%}", least_numbered=0.005)
    name = "membership" if by is None else "mean membership"
    _colour_bar(ax, image, label=name, format=PercentFormatter(1))
    return ax


def _groups_of(model: Any, side: str) -> pd.DataFrame | None:
    model.ratings_  # noqa: B018  NotFittedError is an AttributeError, which getattr would hide
    return getattr(model, f"{side}_groups_", None)


def _table_of(model: Any) -> pd.DataFrame:
    if not hasattr(type(model), "rating_table_"):
        raise ValueError(f"{type(model).__name__} has no groups that give ratings.")
    return model.rating_table_


def _worth(ratings: Ratings) -> Array:
    return np.arange(float(len(ratings.classes))) if ratings.worth is None else ratings.worth


def _class_names(ratings: Ratings) -> Any:
    return ratings.labels or ratings.classes


def _seriate(rows: Array) -> Array:
    """An order in which like rows are near each other."""
    return np.argsort(leading_components(rows, 1)[0][:, 0], kind="stable")


def _arrange(model: Any, side: str, table: Array | None, axis: Axis) -> Array:
    """Each id's place along this axis, on which the groups are marked."""
    groups, n_ids = _groups_of(model, side), getattr(model.ratings_, f"n_{side}s")
    if groups is None:
        axis.set_label_text(f"{n_ids:,} {side}s")
        axis.set_ticks([])
        return np.arange(n_ids) if table is None else _seriate(table).argsort()
    shares = groups.to_numpy()
    order = np.arange(shares.shape[1]) if table is None else _seriate(table)
    main = shares[:, order].argmax(axis=1)
    sizes = np.bincount(main, minlength=len(order))
    ends, is_wide = sizes.cumsum(), sizes >= n_ids / MOST_TICKS
    axis.set_ticks((ends - sizes / 2)[is_wide], labels=groups.columns[order[is_wide]].astype(str))
    axis.remove_overlapping_locs = False
    axis.set_ticks(np.unique(ends[ends < n_ids]), minor=True)
    axis.set_tick_params(which="major", length=0, pad=6)
    axis.set_tick_params(which="minor", length=6)
    axis.grid(which="minor", color="black", linewidth=0.5)
    axis.set_label_text(f"{n_ids:,} {side}s, by group")
    return np.lexsort((shares @ order.argsort(), main)).argsort()


def _colour_bar(ax: Axes, image: AxesImage, **options: Any) -> Colorbar:
    """A bar that stays beside its axes, whatever else the figure holds."""
    return ax.figure.colorbar(image, ax.inset_axes((1.03, 0, 0.035, 1)), **options)


def _heat_map(
    ax: Axes,
    table: pd.DataFrame,
    colours: Any,
    low: float,
    high: float,
    form: str,
    least_numbered: float = -np.inf,
) -> AxesImage:
    values = table.to_numpy()
    # Smoothing would blur the few groups on one side along with the many ids on the other.
    image = ax.imshow(values, colours, aspect="auto", vmin=low, vmax=high, interpolation="nearest")
    for axis, index in (ax.yaxis, table.index), (ax.xaxis, table.columns):
        name = as_text(str(index.name).replace("_group", " group"))
        shown = index if len(index) <= MOST_TICKS else []
        axis.set_ticks(range(len(shown)), labels=[as_text(label) for label in shown])
        axis.set_label_text(name if len(shown) else f"{len(index):,} {name}s")
        axis.set_tick_params(length=0, labelsize="small" if len(shown) > MOST_NUMBERED else None)
    if sum(len(label.get_text()) for label in ax.get_xticklabels()) > 2 * MOST_TICKS:
        ax.tick_params("x", labelrotation=90)
    if max(values.shape) <= MOST_NUMBERED:
        size = 9 if values.shape[1] <= 10 else 7
        for row, column in np.argwhere(values >= least_numbered):
            value = values[row, column]
            is_dark = np.dot(colours(image.norm(value))[:3], (0.3, 0.59, 0.11)) < 0.5
            ink = "white" if is_dark else "black"
            ax.text(column, row, form.format(value), ha="center", va="center", color=ink, size=size)
    return image
