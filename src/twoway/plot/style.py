"""The colour and marker of each party, model or other label, which it keeps in every figure."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import product
from typing import NamedTuple, TypeAlias

from matplotlib.colors import is_color_like
from matplotlib.typing import ColorType

from twoway.models.labels import OTHERS, UNLABELLED

# Okabe and Ito's colours and Tol's, for colour blindness. Markers help where colour alone may not.
BLUE, RED, GREEN, ORANGE, PINK = "#0072B2", "#CC3311", "#009E73", "#E69F00", "#CC79A7"
SKY, BLACK, WINE, OLIVE, INDIGO = "#56B4E9", "#000000", "#882255", "#999933", "#332288"
COLOURS = BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK, WINE, OLIVE, INDIGO
MARKERS = "osD^vPX<>*"
GREY = "#777777"

Colours: TypeAlias = Mapping[Hashable, ColorType] | None


class Style(NamedTuple):
    color: ColorType
    marker: str


# Spellings, as `_key` gives them, and the style that readers will expect of each.
CUSTOMARY = {
    "democrat democrats democratic dem": Style(BLUE, "o"),
    "republican republicans rep gop": Style(RED, "s"),
    "lab labour labor labcoop": Style(RED, "o"),
    "con conservative conservatives tory": Style(BLUE, "s"),
    "ldem ld libdem liberaldemocrat liberaldemocrats": Style(ORANGE, "D"),
    "snp scottishnationalparty": Style(OLIVE, "^"),
    "pc plaidcymru": Style(GREEN, "v"),
    "green greens": Style(GREEN, "P"),
    "uup": Style(SKY, "<"),
    "dup": Style(WINE, ">"),
    "ind independent": Style(BLACK, "X"),
    "yea aye yes": Style(ORANGE, "^"),
    "nay no": Style(INDIGO, "v"),
    "abstain abstention absent": Style(GREEN, "D"),
    OTHERS: Style(GREY, "*"),
    UNLABELLED: Style(GREY, "P"),
    "twowayfactors": Style(INDIGO, "*"),
    "twoway": Style(BLUE, "o"),
    "twowaynogen": Style(SKY, "s"),
    "userurp": Style(RED, "D"),
    "userurpgen urpgen": Style(ORANGE, "^"),
    "itemurp documenturp": Style(GREEN, "v"),
    "variationalurp": Style(PINK, "P"),
    "userfrequency": Style(BLACK, "<"),
    "itemfrequency documentfrequency": Style(WINE, ">"),
    "offsets": Style(OLIVE, "X"),
    "naive": Style(GREY, "d"),
}
_customary = {key: style for keys, style in CUSTOMARY.items() for key in keys.split()}
_assigned: dict[str, Style] = {}  # any other label keeps the style that it was first given


def styles(labels: Iterable[Hashable], colors: Colours = None) -> list[Style]:
    """A different style for each label of one figure. `colors` overrides the colours by label."""
    names = [str(label) for label in labels]
    given = {str(label): colour for label, colour in (colors or {}).items()}
    for name, colour in given.items():
        if not is_color_like(colour):
            raise ValueError(f"colors has {colour!r} for {name!r}, which is not a colour.")
    found: dict[str, Style] = {}
    for name in names:
        style = _customary.get(_key(name), _assigned.get(name))
        if style and style not in found.values():
            found[name] = style
    for name in names:
        if name not in found:
            found[name] = _unused(list(found.values()))
            _assigned.setdefault(name, found[name])
    return [Style(given.get(name, found[name].color), found[name].marker) for name in names]


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _unused(in_figure: list[Style]) -> Style:
    """The style least like those in the figure, and then least like those given before."""
    here = Counter(part for style in in_figure for part in style)
    before = Counter(_assigned.values())
    colours_before = Counter(style.color for style in _assigned.values())
    return min(
        (Style(*pair) for pair in product(COLOURS, MARKERS)),
        key=lambda style: (
            style in in_figure,
            here[style.color],
            here[style.marker],
            before[style],
            colours_before[style.color],
        ),
    )
