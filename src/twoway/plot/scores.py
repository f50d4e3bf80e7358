"""How well models predict ratings that they have not seen."""

import textwrap
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from twoway.checks import check_choice, check_count
from twoway.evaluation.comparison import Comparison
from twoway.models.rating_model import RatingModel
from twoway.plot.style import GREY, Colours, styles
from twoway.plot.text import as_text, axes, fit_tick_labels, legend, ticks
from twoway.ratings import Ratings

LEAST_IN_BIN = 0.001  # a bin with less than this share of the predictions shows mostly noise
SCENARIOS = {"either_new": "new user or item", "both_new": "new user and item"}
BARS = " (bars: ±1 s.e.)"

Results: TypeAlias = Comparison | pd.DataFrame | Mapping[Hashable, pd.DataFrame]


def calibration(
    models: RatingModel | Mapping[Hashable, RatingModel],
    test: Ratings,
    *,
    n_bins: int = 10,
    colors: Colours = None,
    ax: Axes | None = None,
) -> Axes:
    """Stated probabilities against how often they came true. The diagonal is perfect.

    With two rating values the probabilities are those of the better one, and with more, those of
    all the values. Bars show one binomial standard error.

    Parameters
    ----------
    models : fitted estimator, or dict of them by name
        The models to judge.
    test : Ratings
        Ratings that they were not fitted to.
    n_bins : int, default 10
        Equal ranges of probability, each of which gives a point.
    colors : dict, optional
        A matplotlib colour for any of the models' names.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> split = twoway.cold_start_split(twoway.datasets.senate(), random_state=0)
    >>> twoway.plot.calibration(twoway.Offsets().fit(split.train), split.test).get_xlabel()
    'predicted probability'
    """
    check_count("n_bins", n_bins, most=1000)
    if not isinstance(models, Mapping):
        models = {type(models).__name__: models}
    marks = styles(models, colors)
    ax = axes(ax, 6.4, 4.6)
    lines: list[Any] = ax.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    for model, style in zip(models.values(), marks, strict=True):
        stated, ratings = model.predict_proba(test), model.ratings_
        happened = ratings.encode(test)[:, None] == np.arange(stated.shape[1])
        if stated.shape[1] == 2:
            better = 1 if ratings.worth is None else ratings.worth.argmax()
            stated, happened = stated[:, better], happened[:, better]
        bins = np.minimum((stated.ravel() * n_bins).astype(int), n_bins - 1)
        counts = np.bincount(bins)
        full = counts >= LEAST_IN_BIN * len(bins)
        x, y = (np.bincount(bins, v.ravel())[full] / counts[full] for v in (stated, happened))
        errors = np.sqrt(y * (1 - y) / counts[full])
        lines.append(ax.errorbar(x, y, errors, markersize=4, elinewidth=0.8, **style._asdict())[0])
    ax.set(xlabel="predicted probability", ylabel="observed frequency")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend(ax, lines, ["perfect", *models])
    return ax


def scenarios(
    results: Results,
    measure: str = "perplexity",
    *,
    errors: pd.DataFrame | None = None,
    colors: Colours = None,
    ax: Axes | None = None,
) -> Axes:
    """Each model's score in each scenario, with the standard error of a `Comparison`'s repeats.

    Parameters
    ----------
    results : Comparison, dict or pandas.DataFrame
        A `Comparison`, a dict of `Split.evaluate` tables by model name, or a frame with a row per
        model and a column per scenario.
    measure : str, default "perplexity"
        A column of `Split.evaluate`, such as "accuracy".
    errors : pandas.DataFrame, optional
        The standard errors of a plain frame of scores, with the same rows and columns.
    colors : dict, optional
        A matplotlib colour for any of the models' names.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
    >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=3, random_state=0)
    >>> twoway.plot.scenarios(results).get_xlabel()
    'scenario (bars: ±1 s.e.)'
    """
    table, own_errors = _by_model(results, measure)
    errors = own_errors if errors is None else errors.reindex_like(table)
    marks = styles(table.index, colors)
    ax = axes(ax)
    places = np.arange(table.shape[1])
    shifts = (np.arange(len(table)) + 0.5) / len(table) * 0.8 - 0.4
    dots = [
        ax.errorbar(
            places + shift,
            scores,
            bars,
            linestyle="",
            markersize=5,
            elinewidth=1,
            **style._asdict(),
        )[0]
        for shift, scores, bars, style in zip(
            shifts, table.to_numpy(float), errors.to_numpy(float), marks, strict=True
        )
    ]
    names = [as_text(SCENARIOS.get(name, name)).replace("_", " ") for name in table.columns]
    ax.set_xticks(places, [textwrap.fill(name, 8, break_long_words=False) for name in names])
    ax.set_xticks(places[1:] - 0.5, minor=True)
    ax.tick_params("x", which="both", length=0, pad=6)
    ax.grid(axis="x", which="minor", color=GREY, linewidth=0.6)
    ax.set_xlim(-0.5, len(places) - 0.5)
    fit_tick_labels(ax)
    _label_axes(ax, "scenario", measure, table, errors)
    legend(ax, dots, table.index)
    return ax


def known_ratings(
    results: Mapping[int, Results] | pd.DataFrame,
    scenario: str = "new_user",
    measure: str = "perplexity",
    *,
    errors: pd.DataFrame | None = None,
    colors: Colours = None,
    ax: Axes | None = None,
) -> Axes:
    """How the score improves as more of a newcomer's ratings are known.

    Parameters
    ----------
    results : dict or pandas.DataFrame
        For each number of known ratings, anything that `scenarios` takes. Or a frame of scores,
        with a row per number and a column per model.
    scenario : str, default "new_user"
        A row of `Split.evaluate`.
    measure : str, default "perplexity"
        A column of `Split.evaluate`, such as "accuracy".
    errors : pandas.DataFrame, optional
        The standard errors of a plain frame of scores, with the same rows and columns.
    colors : dict, optional
        A matplotlib colour for any of the models' names.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pandas as pd, twoway
    >>> scores = pd.DataFrame({"TwoWay": {1: 1.52, 3: 1.33, 10: 1.25}})
    >>> twoway.plot.known_ratings(scores).lines[0].get_xydata().tolist()
    [[1.0, 1.52], [3.0, 1.33], [10.0, 1.25]]
    """
    if isinstance(results, pd.DataFrame):
        table, own_errors = results, results * np.nan
    else:
        pairs = {known: _by_model(each, measure) for known, each in results.items()}
        for scores, _ in pairs.values():
            check_choice("scenario", scenario, scores.columns)
        table, own_errors = (
            pd.DataFrame({known: pair[part][scenario] for known, pair in pairs.items()}).T
            for part in (0, 1)
        )
    table = table.sort_index().astype(float)
    errors = (own_errors if errors is None else errors).reindex_like(table).astype(float)
    marks = styles(table.columns, colors)
    ax, lines = axes(ax), []
    for (name, scores), style in zip(table.items(), marks, strict=True):
        scores = scores.dropna()
        x, bars = scores.index.to_numpy(float), errors[name][scores.index]
        lines.append(ax.errorbar(x, scores, bars, markersize=5, elinewidth=1, **style._asdict())[0])
    if table.index.max() > 12:  # most of the change comes with the first few
        ax.set_xscale("function", functions=(np.arcsinh, np.sinh))
    ticks(ax.xaxis, table.index, [f"{known:g}" for known in table.index])
    _label_axes(ax, "known ratings", measure, table, errors)
    legend(ax, lines, table.columns)
    return ax


def _by_model(results: Results, measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores and their standard errors (NaN if unknown), as models by scenarios."""
    if isinstance(results, Comparison):
        return results.mean(measure), results.standard_error(measure)
    if isinstance(results, pd.DataFrame):
        if "n_ratings" not in results:
            return results, results * np.nan
        results = {"model": results}  # one table from Split.evaluate
    for scores in results.values():
        check_choice("measure", measure, scores.columns.drop("n_ratings", errors="ignore"))
    table = pd.DataFrame({name: scores[measure] for name, scores in results.items()}).T
    return table, table * np.nan


def _label_axes(
    ax: Axes, x_name: str, measure: str, table: pd.DataFrame, errors: pd.DataFrame
) -> None:
    ax.set_xlabel(x_name + BARS * bool(errors.notna().any(axis=None)))
    better = "higher" if measure == "accuracy" else "lower"
    ax.set_ylabel(f"{as_text(measure).replace('_', ' ')}\n({better} is better)")
    if measure == "perplexity" and table.max(axis=None) > 3 * table.min(axis=None):
        ax.set_yscale("log", base=2)  # so that one overconfident model does not flatten the rest
        ax.yaxis.set_major_locator(LogLocator(2, (1, 1.5) if table.max(axis=None) < 10 else (1,)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_locator(NullLocator())
    ax.grid(axis="y", color=GREY, alpha=0.2)
