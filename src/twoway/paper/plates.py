"""Figs. 1 to 4: the four models as plate diagrams."""

from itertools import pairwise
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Rectangle

from twoway.checks import check_choice

RADIUS = 0.3
OBSERVED = "u", "d", "r"


class Diagram(NamedTuple):
    figure: int
    nodes: dict[str, tuple[float, float]]  # a symbol in TeX -> its place
    arrows: str  # paths, separated by commas
    plates: dict[str, tuple[float, float, float, float]]  # a count -> left, bottom, right, top


DIAGRAMS = {
    "User URP": Diagram(
        1,
        {r"\alpha_U": (0, 3), r"\beta_U": (1.4, 3), "u^*": (3.2, 3), "u": (4.4, 3)}
        | {r"\alpha_R": (0, 1.4), r"\theta_R": (1.4, 1.4), "r": (3.2, 1.4), "d": (4.4, 1.4)},
        r"\alpha_U \beta_U u^* r, u u^*, d r, \alpha_R \theta_R r",
        {
            "N_U": (0.8, 2.3, 2.2, 3.5),
            r"K_U \times N_D": (0.8, 0.7, 2.2, 1.9),
            "N": (2.6, 0.7, 5, 3.5),
        },
    ),
    "Two-Way": Diagram(
        2,
        {r"\alpha_U": (0, 3.3), r"\beta_U": (1.4, 3.3), "u": (3.2, 3.3), "u^*": (4.3, 3.3)}
        | {r"\alpha_D": (0, 0.7), r"\beta_D": (1.4, 0.7), "d": (3.2, 0.7), "d^*": (4.3, 0.7)}
        | {r"\theta_U": (5.5, 3.3), r"\alpha_{u^*}": (6.5, 3.3), r"\alpha_R": (0, 2), "r": (4.3, 2)}
        | {r"\theta_D": (5.5, 0.7), r"\alpha_{d^*}": (6.5, 0.7), r"\theta_R": (1.4, 2)},
        r"\alpha_{u^*} \theta_U u^* u, \alpha_U \beta_U u, \alpha_{d^*} \theta_D d^* d,"
        r" \alpha_D \beta_D d, \alpha_R \theta_R r, u^* r, d^* r",
        {"K_U": (0.7, 1.3, 2.3, 3.8), "K_D": (0.85, 0, 2.45, 2.6), "N": (2.7, 0, 4.9, 3.8)},
    ),
    "User URP-GEN": Diagram(
        3,
        {r"\alpha_U": (0, 3.3), r"\beta_U": (1.4, 3.3), "u": (3.2, 3.3), "u^*": (4.3, 3.3)}
        | {r"\theta_U": (5.5, 3.3), r"\alpha_{u^*}": (6.5, 3.3), r"\alpha_R": (0, 2), "r": (4.3, 2)}
        | {
            r"\theta_D": (5.5, 0.7),
            r"\alpha_D": (6.5, 0.7),
            r"\theta_R": (1.4, 2),
            "d": (4.3, 0.7),
        },
        r"\alpha_{u^*} \theta_U u^* u, \alpha_U \beta_U u, \alpha_D \theta_D d r,"
        r" \alpha_R \theta_R r, u^* r",
        {"K_U": (0.7, 1.3, 2.3, 3.8), "N_D": (0.85, 0.7, 2.45, 2.6), "N": (2.7, 0, 4.9, 3.8)},
    ),
    "Two-Way NO-GEN": Diagram(
        4,
        {r"\alpha_U": (0, 3.4), r"\beta_U": (1.4, 3.4), "u^*": (3.2, 3.4), "u": (4.4, 3.4)}
        | {r"\alpha_D": (0, 0.7), r"\beta_D": (1.4, 0.7), "d^*": (3.2, 0.7), "d": (4.4, 0.7)}
        | {r"\alpha_R": (0, 2.05), r"\theta_R": (1.4, 2.05), "r": (3.2, 2.05)},
        r"\alpha_U \beta_U u^* r, u u^*, \alpha_D \beta_D d^* r, d d^*, \alpha_R \theta_R r",
        {"N_U": (0.8, 2.7, 2.2, 3.85), r"K_U \times K_D": (0.8, 1.35, 2.2, 2.5)}
        | {"N_D": (0.8, 0, 2.2, 1.15), "N": (2.6, 0, 5, 3.85)},
    ),
}


def plate_diagram(model: str, ax: Axes | None = None) -> Axes:
    """Draw one of Figs. 1 to 4. Grey nodes are observed, and a plate repeats what it holds.

    Parameters
    ----------
    model : {"User URP", "Two-Way", "User URP-GEN", "Two-Way NO-GEN"}
        The model's name in the paper.
    ax : matplotlib.axes.Axes, optional
        Where to draw. If None, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> plate_diagram("Two-Way").get_title("left")
    'Fig. 2: Two-Way'
    """
    check_choice("model", model, DIAGRAMS)
    figure, nodes, arrows, plates = DIAGRAMS[model]
    ax = ax or plt.subplots(figsize=(5.5, 3.2))[1]
    for count, (left, bottom, right, top) in plates.items():
        ax.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, color="0.5"))
        ax.text(right - 0.06, bottom + 0.04, f"${count}$", ha="right", va="bottom", size=9)
    circles = {}
    for symbol, place in nodes.items():
        shade = "0.8" if symbol in OBSERVED else "white"
        circles[symbol] = ax.add_patch(Circle(place, RADIUS, facecolor=shade, edgecolor="black"))
        ax.text(*place, f"${symbol}$", ha="center", va="center", size=11)
    for path in map(str.split, arrows.split(",")):
        for tail, head in pairwise(path):
            style = {"arrowstyle": "-|>", "color": "black"}
            ends = {"patchA": circles[tail], "patchB": circles[head]}
            ax.annotate("", nodes[head], nodes[tail], arrowprops=style | ends)
    ax.set(xlim=(-0.4, 6.9), ylim=(-0.1, 4), aspect="equal")
    ax.set_title(f"Fig. {figure}: {model}", loc="left")
    ax.set_axis_off()
    return ax
