"""Text that stays text and stays clear of other text, at whatever size the figure is drawn."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import textalloc
from matplotlib import pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Annotation, Text
from matplotlib.ticker import FuncFormatter, Locator
from matplotlib.transforms import ScaledTranslation

from twoway.reference.notation import Array

LONGEST_LABEL = 32
NARROW = 4  # inches, as in a journal's column
BESIDE = 0.25  # the most of a plot's width that a legend beside it may take
MARGIN = 0.8  # inches of that width which the y axis takes
POINTS = 72  # in an inch
SMALLEST = 5.5  # points, for any text
MOST_CAREFUL = 40  # names for which a place clear of all the dots and lines is looked for


def axes(ax: Axes | None, width: float = 7, height: float = 4.2) -> Axes:
    return ax or plt.subplots(figsize=(width, height), layout="constrained")[1]


def as_text(label: object) -> str:
    r"""A label that fits, that matplotlib will not read as mathematics, and that XML can hold.

    >>> print(as_text("bell\a, $5"))
    bell\x07, \$5
    """
    text = "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in ("Cc", "Cs", "Cn") else char
        for char in " ".join(str(label).split())
    )
    if len(text) > LONGEST_LABEL:
        text = text[: LONGEST_LABEL - 1] + "…"
    return text.replace("$", r"\$")


class Refit(Artist):
    """Draws nothing, but calls `fit` again whenever what `measure` returns has changed."""

    def __init__(self, ax: Axes, measure: Callable[[Axes], Any], fit: Callable[[], None]) -> None:
        super().__init__()
        self.ax, self.measure, self.fit, self.measured = ax, measure, fit, None
        self.set(zorder=-np.inf, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        self.refresh()

    def refresh(self) -> None:
        if (measured := self.measure(self.ax)) != self.measured:
            self.measured = measured
            self.fit()


def legend(ax: Axes, artists: Iterable, labels: Iterable, **options: Any) -> None:
    """A legend where it hides nothing: beside the axes if there is room, and otherwise below."""
    _LegendPlacer(ax, list(artists), [as_text(label) for label in labels], options)


class _LegendPlacer(Refit):
    def __init__(self, ax: Axes, artists: list, texts: list[str], options: dict[str, Any]) -> None:
        super().__init__(ax, _room, self._place)
        self.make = partial(ax.legend, artists, texts, frameon=False, **options)
        self.n_entries, self.made = len(texts), ax.get_legend()
        self.set(in_layout=True, clip_on=False)
        self.refresh()

    def get_tightbbox(self, renderer: Any = None) -> None:
        self.refresh()  # now, so that the figure's layout can make room

    def _place(self) -> None:
        ax = self.ax
        if ax.get_legend() is not self.made:  # the user has put her own in its place
            return
        size = "small" if _room(ax) > NARROW else "x-small"
        self.made = self.make(loc="upper left", bbox_to_anchor=(1, 1), fontsize=size)
        if _room(ax) > NARROW and _inches(self.made)[0] <= BESIDE * _room(ax):
            return
        below = (ax.bbox.y0 - (ax.xaxis.get_tightbbox() or ax.bbox).y0) / ax.figure.dpi
        anchor = ax.transAxes + ScaledTranslation(0, -below, ax.figure.dpi_scale_trans)
        tight = {"columnspacing": 1, "handletextpad": 0.3, "handlelength": 1.4, "borderpad": 0}
        for n_columns in range(min(self.n_entries, 6), 0, -1):
            self.made = self.make(
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                bbox_transform=anchor,
                ncols=n_columns,
                fontsize=size,
                **tight,
            )
            if _inches(self.made)[0] <= _room(ax) - MARGIN:
                break


def ticks(axis: Axis, places: Iterable[float], labels: Iterable, least: float = 0) -> None:
    """Label these places, less any whose label would touch an earlier one as it is drawn.

    None is labelled if that leaves under the share `least` of them.
    """
    texts = dict(zip(map(float, places), map(as_text, labels), strict=True))
    axis.set_major_locator(_Spaced(texts, least))
    axis.set_major_formatter(FuncFormatter(partial(_text_at, texts)))


def _text_at(texts: dict[float, str], place: float, _: object = None) -> str:
    return texts.get(place, "")


class _Spaced(Locator):
    def __init__(self, texts: dict[float, str], least: float) -> None:
        self.texts, self.least = texts, least

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        along, model = "xy".index(axis.axis_name), axis.majorTicks[0].label1
        height = model.get_fontsize() / POINTS * axis.figure.dpi
        ruler = Text(fontproperties=model.get_fontproperties(), figure=axis.figure)
        places = np.array(list(self.texts))
        centres = axis.axes.transData.transform(np.c_[places, places])[:, along]
        kept: list[tuple[float, float, float]] = []
        for place, centre in zip(places, centres, strict=True):
            size = 1.1 * height
            if along == 0 and model.get_rotation() == 0:
                ruler.set_text(self.texts[place])
                size = ruler.get_window_extent().width + height / 3
            if all(abs(centre - other) >= (size + theirs) / 2 for _, other, theirs in kept):
                kept.append((place, centre, size))
        return sorted(each[0] for each in kept) if len(kept) >= self.least * len(places) else []


def fit_in_cells(ax: Axes, texts: Sequence[Text], size: float = 9) -> None:
    """Keep each text within a unit square of the data: shrink them all, or else hide them."""
    Refit(ax, _frame, partial(_shrink, ax, texts, size)).refresh()


def fit_tick_labels(ax: Axes, size: float = 8.5) -> None:
    """Shrink the labels of the x axis, which are one unit apart, until they do not touch."""
    Refit(ax, _frame, partial(_shrink_ticks, ax, size)).refresh()


def _shrink_ticks(ax: Axes, size: float) -> None:
    ax.tick_params("x", labelsize=size)
    widest = max([1e-9, *(_inches(label)[0] for label in ax.get_xticklabels())])
    ax.tick_params("x", labelsize=size * min(1, 0.85 * _cell(ax)[0] / widest))


def _cell(ax: Axes) -> Array:
    """The inches that a unit of the data takes, across and up."""
    return abs(np.subtract(*ax.transData.transform([(1, 1), (2, 2)]))) / ax.figure.dpi


def _shrink(ax: Axes, texts: Sequence[Text], size: float) -> None:
    cell = _cell(ax)
    for text in texts:
        text.set(size=size, visible=True, in_layout=False)
    size *= min([1, *(0.85 * (cell / _inches(text)).min() for text in texts)])
    for text in texts:
        text.set(size=max(size, SMALLEST), visible=size >= SMALLEST)


def name_points(ax: Axes, names: Iterable, points: Array, obstacles: Array) -> None:
    """Write each name near its point, clear of the others and, if it can be, of `obstacles`."""
    line = {"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 2}
    labels = [
        ax.annotate(
            as_text(name),
            tuple(point),
            (0, 0),
            textcoords="axes fraction",
            va="bottom",
            arrowprops=line,
            bbox={"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.3},
            in_layout=False,
        )
        for name, point in zip(names, points, strict=True)
    ]
    if labels:
        Refit(ax, _frame, partial(_allocate, ax, labels, obstacles)).refresh()


def _allocate(ax: Axes, labels: list[Annotation], obstacles: Array) -> None:
    """Have textalloc place the labels, on blank axes of the same size.

    Those that crowd go over the obstacles, then smaller, and at last some are left out.
    """
    page = Figure(tuple(_inches(ax)))
    page.set_layout_engine("none")
    blank = page.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1))
    blank.set_axis_off()
    to_shares = (ax.transData + ax.transAxes.inverted()).transform
    points = to_shares(np.array([label.xy for label in labels]))
    attempts = (8, to_shares(obstacles), True), (7, points, False), (SMALLEST, points, False)
    for size, avoided, avoids_lines in attempts[len(labels) > MOST_CAREFUL :]:
        corners, *_ = textalloc.allocate(
            blank,
            points[:, 0],
            points[:, 1],
            [label.get_text() for label in labels],
            x_scatter=avoided[:, 0],
            y_scatter=avoided[:, 1],
            textsize=size,
            margin=0.012,
            min_distance=0.02,
            max_distance=0.7,
            nbr_candidates=800,
            draw_all=False,
            avoid_label_lines_overlap=avoids_lines,
            auto_ha=False,
        )
        if None not in corners:
            break
    for label, corner in zip(labels, corners, strict=True):
        label.set(size=size, visible=corner is not None, position=(corner or (0, 0))[:2])


def _inches(artist: Artist) -> Array:
    return np.divide(artist.get_window_extent().size, artist.figure.dpi)


def _frame(ax: Axes) -> tuple:
    """The axes' size in inches, and their limits."""
    return _inches(ax).round(2).tolist(), ax.get_xlim(), ax.get_ylim()


def _room(ax: Axes) -> float:
    """The inches of the figure's width that are this plot's, before any layout."""
    cell = ax.get_subplotspec()
    if cell is None:
        return round(ax.bbox.width / ax.figure.dpi, 2) + MARGIN
    ratios = np.array(cell.get_gridspec().get_width_ratios())
    return round(
        ax.figure.bbox.width / ax.figure.dpi * ratios[cell.colspan].sum() / ratios.sum(), 2
    )
