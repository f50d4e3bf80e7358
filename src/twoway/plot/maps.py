"""Where a model places the users: on a map, or from left to right."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb

from twoway.models.base import Recommender, ids_named
from twoway.models.labels import Labels, commonest, labels_of, names_of
from twoway.plot.components import leading_components
from twoway.plot.style import Colours, Style, styles
from twoway.plot.text import axes, legend, name_points, ticks
from twoway.ratings import Ratings
from twoway.ratings.ids import locate
from twoway.ratings.scales import listed
from twoway.reference.notation import Array

MOST_IDS = 3000
MOST_LABELS = 7
MOST_NAMED = 120  # ids that a new figure of positions is made tall enough to name
N_PROBES = 200  # the items on whose predictions the map is based


def user_map(
    model: Recommender,
    by: Labels = None,
    *,
    annotate: Iterable[Hashable] | None = None,
    colors: Colours = None,
    ax: Axes | None = None,
) -> Axes:
    """The users on the first two principal components of their predictions: near means alike.

    Parameters
    ----------
    model : fitted estimator
        Any model. Of more than 3,000 users, a sample is shown.
    by : str, dict or pandas.Series, optional
        Mark the users by this column of `user_info`, or by a label for each id. If None, they are
        marked by their likeliest group.
    annotate : list of ids, optional
        Users to name.
    colors : dict, optional
        A matplotlib colour for any of the labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> model = twoway.TwoWay(random_state=0).fit(twoway.datasets.senate())
    >>> ax = twoway.plot.user_map(model, by="party", annotate=["Snowe", "Helms"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['Democrat', 'Republican']
    """
    ratings = model.ratings_
    users, named = _shown_ids(ratings, "user", annotate)
    if by is None and hasattr(model, "user_groups_"):
        labels = "group " + model.user_groups_.idxmax(axis=1).astype(str)
    else:
        labels = _labels(ratings, "user", by)
    marks = _marks(labels.iloc[users], colors)
    places, shares = leading_components(_predictions(model, users), 2)

    ax = axes(ax, 7, 4.8)
    ax.set(xticks=[], yticks=[])
    ax.set_xlabel(f"first component ({shares[0]:.0%} of variance)")
    ax.set_ylabel(f"second component ({shares[1]:.0%})")
    _scatter(ax, places, marks, size=24 if len(users) < 300 else 12, alpha=0.75)
    ax.margins(0.08)
    name_points(ax, names_of(ratings, "user")[named], places[users.searchsorted(named)], places)
    return ax


def positions(
    model: Recommender,
    by: Labels = None,
    *,
    level: float = 0.9,
    side: Literal["user", "item"] = "user",
    right: Hashable | Sequence[Hashable] = None,
    annotate: Iterable[Hashable] | None = None,
    colors: Colours = None,
    ax: Axes | None = None,
) -> Axes:
    """Each member's position and its credible interval, ranked from left to right.

    Parameters
    ----------
    model : fitted TwoWayFactors
        Of more than 3,000 ids, a sample is shown. All are named if the axes are tall enough.
    by : str, dict or pandas.Series, optional
        Mark the ids by this column of the side's info, or by a label for each id.
    level : float, default 0.9
        The posterior probability that an interval holds.
    side : {"user", "item"}, default "user"
        Whose positions to show.
    right : user id or list of them, optional
        Users who are on the right, as for `TwoWayFactors.positions`.
    annotate : list of ids, optional
        Name only these.
    colors : dict, optional
        A matplotlib colour for any of the labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> model = twoway.TwoWayFactors(n_factors=1, random_state=0).fit(twoway.datasets.senate())
    >>> twoway.plot.positions(model, by="party", right="Helms").get_xlabel()
    'position, with 90% interval'
    """
    if not hasattr(model, "positions"):
        raise ValueError(f"{type(model).__name__} gives no positions. Fit a TwoWayFactors.")
    table, ratings = model.positions(level=level, side=side, right=right), model.ratings_
    shown, named = _shown_ids(ratings, side, annotate)
    table = table.reindex(getattr(ratings, f"{side}_ids")).iloc[shown]
    marks = _marks(_labels(ratings, side, by).iloc[shown], colors)
    names, ranks = names_of(ratings, side), table["position"].rank(method="first").to_numpy()
    places, bounds = np.c_[table["position"], ranks], table[["lower", "upper"]].to_numpy()

    names_all = annotate is None and len(shown) <= MOST_NAMED
    ax = axes(ax, 7, max(4.8, 1 + len(shown) / 9) if names_all else 4.8)
    ax.set(xlabel=f"position, with {100 * level:g}% interval", ylabel=f"{side}s, ranked", yticks=[])
    for is_in, style in marks.values():
        lower, upper = bounds[is_in].T
        tint = (np.array(to_rgb(style.color)) + 1) / 2  # or crowded intervals would hide the dots
        ax.hlines(ranks[is_in], lower, upper, color=tuple(tint), linewidth=1)
    if names_all:
        ax.tick_params("y", length=0, labelsize=7 if len(shown) > 30 else "small")
        ticks(ax.yaxis, ranks, names[shown], least=1)
        ax.grid(axis="y", linewidth=0.3, alpha=0.5)
        ax.set_axisbelow(True)
    ax.set_ylim(-len(shown) / 100, 1 + 1.01 * len(shown))
    _scatter(ax, places, marks, size=10 if len(shown) < 300 else 4, zorder=3)
    intervals = np.c_[np.linspace(bounds[:, 0], bounds[:, 1], 5).ravel(), np.tile(ranks, 5)]
    name_points(ax, names[named], places[shown.searchsorted(named)], intervals)
    return ax


def _shown_ids(ratings: Ratings, side: str, annotate: Any) -> tuple[Array, Array]:
    """The codes of the ids to draw, in order, and of those among them to name."""
    ids, wanted = getattr(ratings, f"{side}_ids"), listed(annotate)
    named = locate(ids, wanted)
    if (named < 0).any():
        stranger = wanted[named.argmin()]
        hint = ids_named(ratings, side, stranger)
        raise ValueError(f"annotate lists {stranger!r}, who is unknown.{hint}")
    sample = np.random.default_rng(0).permutation(len(ids))[:MOST_IDS]
    return np.union1d(sample, named), pd.unique(named)


def _labels(ratings: Ratings, side: str, by: Labels) -> pd.Series:
    if by is None:
        return pd.Series(side, range(getattr(ratings, f"n_{side}s")))
    return labels_of(ratings, side, by)


def _marks(labels: pd.Series, colors: Colours) -> dict[str, tuple[Array, Style]]:
    """For each label: which ids have it, and its style."""
    labels = commonest(labels, MOST_LABELS)
    order = labels.cat.categories
    return {
        label: ((labels == label).to_numpy(), style)
        for label, style in zip(order, styles(order, colors), strict=True)
    }


def _scatter(
    ax: Axes, places: Array, marks: dict[str, tuple[Array, Style]], size: float, **options: Any
) -> None:
    dots: list[PathCollection] = [
        ax.scatter(
            places[is_in, 0], places[is_in, 1], size, linewidths=0, **style._asdict(), **options
        )
        for is_in, style in marks.values()
    ]
    if len(dots) > 1:
        legend(ax, dots, marks, markerscale=np.sqrt(30 / size))


def _predictions(model: Any, users: Array) -> Array:
    """A row for each of these users, of her predictions for the most rated items."""
    ratings = model.ratings_
    counts = np.bincount(ratings.items, minlength=ratings.n_items)
    shuffled = np.random.default_rng(0).permutation(ratings.n_items)  # ties fall evenly
    items = shuffled[np.argsort(-counts[shuffled], kind="stable")[:N_PROBES]]
    pairs = pd.DataFrame(
        {
            "user": ratings.user_ids[users.repeat(len(items))],
            "item": ratings.item_ids[np.tile(items, len(users))],
        }
    )
    if ratings.is_selections:
        return np.sqrt(model.predict_selection(pairs)).reshape(len(users), -1)
    if ratings.worth is None:
        return model.predict_proba(pairs).reshape(len(users), -1)
    return model.predict_rating(pairs).reshape(len(users), -1)
