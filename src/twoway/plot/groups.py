"""The groups as tables of colours: who is in them, and how they rate."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Colormap
from matplotlib.image import AxesImage
from matplotlib.ticker import PercentFormatter

from twoway.checks import check_choice
from twoway.models.base import Recommender
from twoway.models.labels import Labels, commonest, labels_of
from twoway.plot.components import seriate
from twoway.plot.text import as_text, axes, fit_in_cells, ticks
from twoway.ratings import Ratings

RATING_COLOURS = colormaps["cividis"].with_extremes(bad="white")
MOST_TICKS = 40
MOST_NUMBERED = 16  # columns of a table whose cells show their numbers, and labels in its rows


def rating_table(
    model: Recommender, *, of: Hashable = None, latent: bool = False, ax: Axes | None = None
) -> Axes:
    """`rating_table_`: how each group of users rates each group of items.

    Groups that rate alike are neighbours. A one-way model has the ids along its other side.

    Parameters
    ----------
    model : fitted estimator
        One that has `rating_table_`.
    of : rating value, optional
        Three or more values with no order have a table each. Show only this value's.
    latent : bool, default False
        Show the model's `latent_groups()`, in place of the groups that the data supports.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> model = twoway.TwoWay(2, 3, random_state=0).fit(twoway.datasets.senate())
    >>> twoway.plot.rating_table(model).images[0].get_array().shape
    (2, 3)
    """
    if not hasattr(type(model), "rating_table_"):
        raise ValueError(f"{type(model).__name__} has no groups that give ratings.")
    table, ratings = shown(model, "rating_table", latent), model.ratings_
    names, worth, low, high = class_names(ratings), ratings.worth, 0, 1
    if table.index.nlevels == 1:
        if of is not None:
            raise ValueError("of= is for three or more values with no order. Leave it out.")
        tables = {names[1 if worth is None else worth.argmax()]: table}
    else:
        codes = range(len(names)) if of is None else ratings.encode([of])
        tables = {names[code]: table.loc[ratings.classes[code]] for code in codes}
    rows = seriate(np.hstack(list(tables.values())))
    columns = seriate(np.vstack(list(tables.values())).T)
    table = pd.concat([each.iloc[rows, columns] for each in tables.values()])
    title = f"probability of {as_text(next(iter(tables)))}" if len(tables) == 1 else "probability"
    if worth is not None and sorted(worth) != [0, 1]:
        title, low, high = "expected rating", worth.min(), worth.max()
    if len(tables) > 1:
        keys = np.repeat(list(tables), len(rows))
        labels = [f"{key}: {row}" for key, row in zip(keys, table.index, strict=True)]
        table = table.set_axis(pd.Index(labels, name=table.index.name))

    ax = axes(ax)
    colour_bar(ax, _heat_map(ax, table, RATING_COLOURS, low, high, "{:.2f}"), label=title)
    for end in range(len(rows), len(table), len(rows)):
        ax.axhline(end - 0.5, color="white", linewidth=1.5)
    return ax


def memberships(
    model: Recommender,
    by: Labels = None,
    *,
    side: Literal["user", "item"] = "user",
    latent: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """How much each party, or any other label, belongs to each group.

    Parameters
    ----------
    model : fitted estimator
        One that groups this side.
    by : str, dict or pandas.Series, optional
        A column of the side's info, or a label for each id. If None, every id has a row.
    side : {"user", "item"}, default "user"
        Whose groups to show.
    latent : bool, default False
        Show the model's `latent_groups()`, in place of the groups that the data supports.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> model = twoway.TwoWay(2, random_state=0).fit(twoway.datasets.senate())
    >>> ax = twoway.plot.memberships(model, by="party")
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['Democrat (46)', 'Republican (56)']
    """
    check_choice("side", side, ("user", "item"))
    table = shown(model, f"{side}_groups", latent)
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
    colour_bar(ax, image, label=name, format=PercentFormatter(1))
    return ax


def shown(model: Any, name: str, latent: bool) -> Any:
    """The model's "user_groups", "item_groups" or "rating_table", or None if it has none."""
    model.ratings_  # noqa: B018  NotFittedError is an AttributeError, which getattr would hide
    if not latent:
        return getattr(model, f"{name}_", None)
    if not hasattr(model, "latent_groups"):
        raise ValueError(f"{type(model).__name__} has no latent_groups. Leave out latent=.")
    return getattr(model.latent_groups(), name)


def class_names(ratings: Ratings) -> list[str]:
    return list(map(str, ratings.labels or ratings.classes))


def colour_bar(ax: Axes, image: AxesImage, **options: Any) -> Colorbar:
    """A bar that stays beside its axes, whatever else the figure holds."""
    bar = ax.figure.colorbar(image, ax.inset_axes((1.03, 0, 0.035, 1)), **options)
    bar.ax.tick_params(labelsize="small")
    return bar


def _heat_map(
    ax: Axes,
    table: pd.DataFrame,
    colours: Colormap,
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
        labels = index if len(index) <= MOST_TICKS else []
        ticks(axis, range(len(labels)), labels)
        axis.set_label_text(name if len(labels) else f"{len(index):,} {name}s")
        axis.set_tick_params(length=0, labelsize="small")
    if max(len(str(label)) for label in table.columns) > 3:
        ax.tick_params("x", labelrotation=90)
    if len(values) <= MOST_TICKS and values.shape[1] <= MOST_NUMBERED:
        numbers = []
        for row, column in np.argwhere(values >= least_numbered):
            value = values[row, column]
            is_dark = np.dot(colours(image.norm(value))[:3], (0.3, 0.59, 0.11)) < 0.5
            text = ax.text(column, row, form.format(value), ha="center", va="center")
            text.set_color("white" if is_dark else "black")
            numbers.append(text)
        fit_in_cells(ax, numbers)
    return image
