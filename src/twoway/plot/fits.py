"""Whether a fit settled."""

from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from twoway.checks import check_choice
from twoway.gibbs.convergence import Convergence
from twoway.models.base import Recommender
from twoway.plot.style import BLUE, COLOURS, GREY
from twoway.plot.text import axes, legend

# What rises as a fit goes on, by the name of its record. Any other record is of updates.
RISING = {
    "bound": "bound on the log evidence\nper rating",
    "log_likelihood": "log-likelihood\nper rating",
}


def convergence(model: Recommender, trace: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The course of a fit. For a Gibbs model it is equation (2) between the chains, by sweep.

    `TwoWayFactors` shows its log-likelihood, `VariationalURP` its bound, and `IterativeMixture`
    the size of its updates.

    Parameters
    ----------
    model : fitted estimator
        One that has `convergence_` or `bounds_`.
    trace : str, optional
        For a Gibbs model, show this column of `convergence_.traces` for each chain, such as
        "log_likelihood".
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import twoway
    >>> model = twoway.TwoWay(n_chains=3, random_state=0).fit(twoway.datasets.senate())
    >>> len(twoway.plot.convergence(model, "log_likelihood").lines)
    3
    """
    if hasattr(type(model), "convergence_"):
        record = model.convergence_
    elif hasattr(type(model), "bounds_"):
        record = model.bounds_
    else:
        raise ValueError(f"{type(model).__name__} keeps no record of its convergence.")
    if isinstance(record, Convergence):
        return _chains(record, trace, ax)
    check_choice("trace", trace, [None, record.name])
    ax = axes(ax)
    ax.plot(record, color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel=record.index.name or "step", ylabel=RISING.get(record.name, "size of the update"))
    if record.name not in RISING and record.max() > 0:
        ax.set_yscale("log")
    return ax


def _chains(record: Convergence, trace: str | None, ax: Axes | None) -> Axes:
    if trace is None and not (record.hellinger > 0).any():  # one chain has nothing to differ from
        trace = "log_likelihood"
    check_choice("trace", trace, [None, *record.traces])
    ax = axes(ax)
    shown: dict[str, Any] = {}
    if trace is None:
        # The running means start again after burn-in, so the line does too.
        for _, part in record.hellinger.groupby(record.hellinger.index > record.n_burn_in):
            ax.plot(part, color=BLUE, marker=".", markersize=4)
        ax.set(yscale="log", ylabel="squared Hellinger\ndistance between chains")
    else:
        for (n, values), colour in zip(record.traces[trace].groupby("chain"), cycle(COLOURS)):
            (line,) = ax.plot(values.droplevel("chain"), color=colour, linewidth=0.9)
            if n < len(COLOURS):  # beyond them a legend could not tell the chains apart
                shown[f"chain {n}"] = line
        ax.set_ylabel(RISING.get(trace, trace))
        ax.locator_params("y", nbins=5)  # if they followed the size, the layout would lag them
    phases = [
        ("tempered burn-in", 0, record.n_tempered, 0.3),
        ("burn-in", record.n_tempered, record.n_burn_in, 0.12),
    ]
    for name, first, last, alpha in phases:
        if last > first:
            shown[name] = ax.axvspan(first, last, color=GREY, alpha=alpha, linewidth=0)
    ax.set(xlabel="sweep", xlim=(0, record.n_sweeps))
    if shown:
        legend(ax, shown.values(), shown)
    return ax
