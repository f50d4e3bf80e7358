"""What the plots share: colours, new axes, labels and legends."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from twoway.ratings import Ratings
from twoway.ratings.ids import locate

# Okabe and Ito's colours stay apart under colour blindness. Each series has its own marker too.
COLOURS = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000"
MARKERS = "osD^vPX<>*"
GREY = "#777777"
LONGEST_LABEL = 32


def axes(ax: Axes | None, width: float = 7, height: float = 4.2) -> Axes:
    return ax or plt.subplots(figsize=(width, height), layout="constrained")[1]


def series_style(n: int) -> dict[str, Any]:
    return {"color": COLOURS[n % len(COLOURS)], "marker": MARKERS[n % len(MARKERS)]}


def as_text(label: Any) -> str:
    """A label that fits, and that matplotlib will not read as mathematics."""
    text = " ".join(str(label).split())
    if len(text) > LONGEST_LABEL:
        text = text[: LONGEST_LABEL - 1] + "…"
    return text.replace("$", r"\$")


def legend(ax: Axes, artists: Iterable, labels: Iterable) -> None:
    """A legend beside the axes, where it hides nothing."""
    texts = [as_text(label) for label in labels]
    ax.legend(list(artists), texts, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def labels_of(ratings: Ratings, side: str, by: Any) -> pd.Series:
    """The label of each user or item, from a column of its info or from a mapping by id."""
    ids, info = getattr(ratings, f"{side}_ids"), getattr(ratings, f"{side}_info")
    if isinstance(by, Mapping):
        by = pd.Series(list(by.values()), pd.Index(list(by), tupleize_cols=False))
    elif not isinstance(by, pd.Series):
        columns = [] if info is None else list(info)
        if np.ndim(by) or by not in columns:
            raise ValueError(
                f"by must map each {side} to a label, or name one of the columns of {side}_info,"
                f" which are {columns}."
            )
        by = info[by]
    by = by.dropna()
    found = locate(ids, by.index)
    if not (found >= 0).any():
        raise ValueError(f"by has a label for none of the model's {side}s.")
    labels = np.full(len(ids), "unlabelled", object)
    labels[found[found >= 0]] = by[found >= 0].astype(str)
    return pd.Series(labels, name=by.name)


def commonest(labels: pd.Series, most: int) -> pd.Series:
    """The labels as categories, with the rarest pooled if there are too many.

    They go from the commonest, but the first two alphabetically, so that two large parties keep
    their colours whichever has the majority.
    """
    order = labels.value_counts().index.tolist()
    order[:2] = sorted(order[:2])
    if len(order) > most:
        order = [*(label for label in order[: most - 1] if label != "others"), "others"]
    return labels.where(labels.isin(order), "others").astype(pd.CategoricalDtype(order))


def leading_components(rows: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first `n` principal components, and their shares of the variance."""
    centred = rows - rows.mean(axis=0)
    left, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    places = np.pad(left * sizes, [(0, 0), (0, n)])[:, :n]
    shares = np.pad(sizes**2, (0, n))[:n] / max((sizes**2).sum(), 1e-12)
    return places * np.where((places**3).sum(axis=0) < 0, -1, 1), shares  # the sign is arbitrary
