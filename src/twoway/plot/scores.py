"""How well models predict ratings that they have not seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from twoway.checks import check_choice, check_count
from twoway.evaluation.comparison import Comparison
from twoway.plot.style import GREY, as_text, axes, legend, series_style
from twoway.ratings import Ratings

LEAST_IN_BIN = 0.001  # a bin with less than this share of the predictions shows mostly noise


def calibration(models: Any, test: Ratings, *, n_bins: int = 10, ax: Axes | None = None) -> Axes:
    """Stated probabilities against how often they came true. The diagonal is perfect.

    `models` is a fitted model, or a dict of them by name. With two rating values the
    probabilities are those of the better one, and with more, those of all the values.
    """
    check_count("n_bins", n_bins, most=1000)
    if not isinstance(models, Mapping):
        models = {type(models).__name__: models}
    ax = axes(ax, 6.4, 4.6)
    lines = ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for n, model in enumerate(models.values()):
        stated, ratings = model.predict_proba(test), model.ratings_
        happened = ratings.encode(test)[:, None] == np.arange(stated.shape[1])
        if stated.shape[1] == 2:
            better = 1 if ratings.worth is None else ratings.worth.argmax()
            stated, happened = stated[:, better], happened[:, better]
        bins = np.minimum((stated.ravel() * n_bins).astype(int), n_bins - 1)
        counts = np.bincount(bins)
        full = counts >= LEAST_IN_BIN * len(bins)
        x, y = (np.bincount(bins, v.ravel())[full] / counts[full] for v in (stated, happened))
        lines += ax.plot(x, y, markersize=5, clip_on=False, **series_style(n))
    legend(ax, lines, ["perfect", *models])
    ax.set(xlabel="predicted probability", ylabel="observed frequency", xlim=(0, 1), ylim=(0, 1))
    ax.set_aspect("equal")
    return ax


def scenarios(results: Any, measure: str = "perplexity", *, ax: Axes | None = None) -> Axes:
    """Each model's score in each scenario.

    `results` is a `Comparison`, a dict of `Split.evaluate` tables by model name, or a frame with a
    row per model and a column per scenario.
    """
    table = _by_model(results, measure)
    ax = axes(ax)
    places = np.arange(table.shape[1])
    shifts = (np.arange(len(table)) + 0.5) / len(table) * 0.7 - 0.35
    dots = [
        ax.plot(places + shift, scores, linestyle="", markersize=7, **series_style(n))[0]
        for n, (shift, scores) in enumerate(zip(shifts, table.to_numpy(float), strict=True))
    ]
    legend(ax, dots, table.index)
    ax.set_xticks(places, [as_text(name).replace("_", " ") for name in table.columns])
    ax.set_xticks(places[1:] - 0.5, minor=True)
    ax.tick_params("x", which="both", length=0, pad=6)
    ax.grid(axis="x", which="minor", color=GREY, linewidth=0.6)
    ax.set(xlabel="scenario", xlim=(-0.5, len(places) - 0.5))
    _measure_axis(ax, measure, table)
    return ax


def known_ratings(
    results: Any, scenario: str = "new_user", measure: str = "perplexity", *, ax: Axes | None = None
) -> Axes:
    """How the score improves as more of a newcomer's ratings are known.

    `results` maps each number of known ratings to anything that `scenarios` takes. It may also be
    a frame of scores, with a row per number and a column per model.
    """
    if isinstance(results, pd.DataFrame):
        table = results
    else:
        tables = {known: _by_model(each, measure) for known, each in results.items()}
        for each in tables.values():
            check_choice("scenario", scenario, each.columns)
        table = pd.DataFrame({known: each[scenario] for known, each in tables.items()}).T
    table = table.sort_index()
    ax = axes(ax)
    lines = [
        ax.plot(scores.dropna(), markersize=5, **series_style(n))[0]
        for n, (_, scores) in enumerate(table.items())
    ]
    legend(ax, lines, table.columns)
    if table.index.max() > 12:  # most of the change comes with the first few
        ax.set_xscale("function", functions=(np.arcsinh, np.sinh))
    ax.set_xticks(table.index, [f"{known:g}" for known in table.index])
    ax.set_xlabel("known ratings of each newcomer")
    _measure_axis(ax, measure, table)
    return ax


def _by_model(results: Any, measure: str) -> pd.DataFrame:
    if isinstance(results, Comparison):
        return results.mean(measure)
    if isinstance(results, pd.DataFrame):
        if "n_ratings" not in results:
            return results
        results = {"model": results}  # one table from Split.evaluate
    for scores in results.values():
        check_choice("measure", measure, scores.columns.drop("n_ratings", errors="ignore"))
    return pd.DataFrame({name: scores[measure] for name, scores in results.items()}).T


def _measure_axis(ax: Axes, measure: str, table: pd.DataFrame) -> None:
    better = "higher" if measure == "accuracy" else "lower"
    ax.set_ylabel(f"{as_text(measure).replace('_', ' ')} ({better} is better)")
    if measure == "perplexity" and table.max(axis=None) > 3 * table.min(axis=None):
        ax.set_yscale("log", base=2)  # so that one overconfident model does not flatten the rest
        ax.yaxis.set_major_locator(LogLocator(2, (1, 1.5)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_locator(NullLocator())
    ax.grid(axis="y", color=GREY, alpha=0.2)
