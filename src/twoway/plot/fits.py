"""One fit: where it places the users, and whether it settled."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from twoway.checks import check_choice
from twoway.gibbs.convergence import Convergence
from twoway.models.base import ids_named
from twoway.plot.style import (
    COLOURS,
    GREY,
    as_text,
    axes,
    commonest,
    labels_of,
    leading_components,
    legend,
    series_style,
)
from twoway.ratings.ids import locate
from twoway.ratings.scales import listed
from twoway.reference.notation import Array

MOST_USERS = 3000
N_PROBES = 200  # the items on whose predictions the map is based


def user_map(model: Any, by: Any = None, *, annotate: Any = None, ax: Axes | None = None) -> Axes:
    """The users on the first two principal components of their predictions: near means alike.

    They are marked by main group, or as in `memberships` by a label such as `by="party"`.
    `annotate` lists users to name. Of more than 3,000 users, a sample is shown.
    """
    ratings, wanted = model.ratings_, listed(annotate)
    named = locate(ratings.user_ids, wanted)
    if (named < 0).any():
        stranger = wanted[named.argmin()]
        hint = ids_named(ratings, "user", stranger)
        raise ValueError(f"annotate lists {stranger!r}, who is unknown.{hint}")
    users = np.union1d(np.random.default_rng(0).permutation(ratings.n_users)[:MOST_USERS], named)
    if by is not None:
        labels = labels_of(ratings, "user", by)
    elif hasattr(model, "user_groups_"):
        labels = "group " + model.user_groups_.idxmax(axis=1).astype(str)
    else:
        labels = pd.Series(["user"] * ratings.n_users)
    labels = commonest(labels.iloc[users], len(COLOURS))
    places, shares = leading_components(_predictions(model, users), 2)

    ax = axes(ax, 7, 4.8)
    x, y = places.T
    size = 30 if len(users) < 1000 else 12
    dots = [
        ax.scatter(
            x[labels == label],
            y[labels == label],
            size,
            alpha=0.75,
            linewidths=0,
            **series_style(n),
        )
        for n, label in enumerate(labels.cat.categories)
    ]
    if len(dots) > 1:
        legend(ax, dots, labels.cat.categories)
    ax.margins(0.08)
    names, info = ratings.user_ids[named], ratings.user_info
    if info is not None and "name" in info:
        names = [info["name"].dropna().get(id_, id_) for id_ in names]
    _name_places(ax, names, places[users.searchsorted(named)])
    ax.set(xticks=[], yticks=[])
    ax.set_xlabel(f"first component ({shares[0]:.0%} of the variance)")
    ax.set_ylabel(f"second component ({shares[1]:.0%})")
    return ax


def _name_places(ax: Axes, names: Any, places: Array) -> None:
    """Write each name towards the middle of the map, and above any name that it would cover."""
    corners = np.transpose([ax.get_xlim(), ax.get_ylim()])
    shares, taken = (places - corners[0]) / (corners[1] - corners[0]), [-1.0, -1.0]
    for n in np.argsort(shares[:, 1]):
        is_left = int(shares[n, 0] < 0.5)
        taken[is_left] = max(shares[n, 1], taken[is_left] + 0.045)
        ax.annotate(
            as_text(names[n]),
            tuple(places[n]),
            (shares[n, 0] + (0.08 if is_left else -0.08), taken[is_left]),
            textcoords="axes fraction",
            ha="left" if is_left else "right",
            size="small",
            arrowprops={"arrowstyle": "-", "linewidth": 0.6, "relpos": (1 - is_left, 0.5)},
        )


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


def convergence(model: Any, trace: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Equation (2) between the chains by sweep, or each chain's `trace`, such as "log_likelihood".

    `VariationalURP` shows its bound, and `IterativeMixture` the size of its updates.
    """
    if hasattr(type(model), "convergence_"):
        record = model.convergence_
    elif hasattr(type(model), "bounds_"):
        record = model.bounds_
    else:
        raise ValueError(f"{type(model).__name__} keeps no record of its convergence.")
    if isinstance(record, Convergence):
        return _chains(record, trace, ax)
    check_choice("trace", trace, [None])
    ax = axes(ax)
    ax.plot(record, color=COLOURS[0])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if record.name == "bound":
        ax.set(xlabel="iteration", ylabel="lower bound on the log evidence, per rating")
    else:
        ax.set(xlabel="step", ylabel="size of the update")
        ax.set_yscale("log" if record.max() > 0 else "linear")
    return ax


def _chains(record: Convergence, trace: str | None, ax: Axes | None) -> Axes:
    if trace is None and not (record.hellinger > 0).any():  # one chain has nothing to differ from
        trace = "log_likelihood"
    check_choice("trace", trace, [None, *record.traces])
    ax, shown = axes(ax), {}
    if trace is None:
        # The running means start again after burn-in, so the line does too.
        for _, part in record.hellinger.groupby(record.hellinger.index > record.n_burn_in):
            ax.plot(part, color=COLOURS[0], marker=".", markersize=4)
        ax.set(yscale="log", ylabel="squared Hellinger distance between chains")
    else:
        for n, (_, values) in enumerate(record.traces[trace].groupby("chain")):
            colour = series_style(n)["color"]
            (shown[f"chain {n}"],) = ax.plot(values.droplevel("chain"), color=colour, linewidth=0.9)
        ax.set_ylabel("log-likelihood per rating" if trace == "log_likelihood" else trace)
    phases = [
        ("tempered burn-in", 0, record.n_tempered, 0.3),
        ("burn-in", record.n_tempered, record.n_burn_in, 0.12),
    ]
    for name, first, last, alpha in phases:
        if last > first:
            shown[name] = ax.axvspan(first, last, color=GREY, alpha=alpha, linewidth=0)  # type: ignore[assignment]
    if shown:
        legend(ax, shown.values(), shown)
    ax.set(xlabel="sweep", xlim=(0, record.n_sweeps))
    return ax
