"""What rating values mean: their spellings, their classes and which way is up."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twoway.ratings.columns import as_column
from twoway.ratings.errors import InputError, listing
from twoway.ratings.ids import factorize, spread

MAX_CLASSES = 101  # room for a scale from 0 to 100
GAP = -1

# fmt: off
YES = {"1", "true", "t", "yes", "y", "aye", "yea", "like", "liked", "up", "for", "agree"}
NO = {"0", "-1", "false", "f", "no", "n", "nay", "dislike", "disliked", "down", "against",
      "disagree"}
GAPS = {"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "\\n", "?", "-", "–", "—", ".",
        "absent", "not voting"}
# fmt: on


@dataclass(frozen=True)
class Scale:
    """The fields of `Ratings` that say what its values mean."""

    classes: NDArray[Any]
    worth: NDArray[np.float64] | None
    labels: tuple[str, ...] = ()
    threshold: float | None = None
    spellings: dict[str, int] = field(default_factory=dict)


def spell(value: Any) -> str:
    """The one text that all spellings of a value share: "4" for 4, 4.0 and " 4 "."""
    text = unicodedata.normalize("NFKC", str(value)).strip().casefold().replace("−", "-")
    number = to_number(text)
    return text if number is None else f"{number + 0.0:.15g}"


def unrated_among(keys: Any, missing: Any = None, meant: Any = None) -> set[str]:
    """The keys that are no rating: those in `missing`, and the usual gaps but those in `meant`."""
    unrated = GAPS - set(map(spell, listed(meant)))
    if "none" in keys and set(keys) - GAPS and not any(map(is_value, keys)):
        unrated -= {"none"}  # as in none, some, all
    return unrated | set(map(spell, listed(missing)))


def decode(values: Any, codes: Mapping[Any, Any], missing: Any = None) -> pd.Categorical:
    """The values with each code replaced by its meaning, where None means not rated."""
    codes = {spell(code): value for code, value in codes.items()}
    codes |= dict.fromkeys(map(spell, listed(missing)))
    found, distinct = factorize(as_column(values))
    keys = list(map(spell, distinct))
    for k, key in enumerate(keys):
        if key not in codes and key not in GAPS:
            cause = f"the code {key!r} is none of {', '.join(codes)}."
            advice = {"to say what it means": {"codes": ...}}
            raise InputError(cause, int((found == k).argmax()), advice=advice)
    return spread([codes.get(key) for key in keys], found)


def code_values(
    values: Any,
    threshold: float | None = None,
    positive: Any = None,
    missing: Any = None,
    order: Any = None,
    meant: Any = None,
) -> tuple[NDArray[np.int8], Scale]:
    """Each value's class, or `GAP`, and the scale that the values and the options imply.

    The values in `meant` are ratings, even if they are among the usual spellings of a gap.
    """
    stated = {"threshold": threshold, "positive": positive, "order": order}
    if len(given := [f"{name}=" for name, option in stated.items() if option is not None]) > 1:
        raise ValueError(f"Give {given[0]} or {given[1]}, not both.")
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise ValueError(f"threshold must be a number, not {threshold!r}.")
    values, gaps = as_column(values), dict.fromkeys(map(spell, listed(missing)), GAP)
    if (order := order if given else order_of(values)) is not None:
        scale = replace(_ordered(order, gaps), spellings=gaps)
        return encode(values, scale), scale
    codes, distinct = factorize(values)
    if threshold is None and len(distinct) > 100 * MAX_CLASSES:  # too many to be mere spellings
        raise _too_many(len(distinct))
    keys = list(map(spell, distinct))
    unrated = unrated_among(keys, missing, listed(meant) + listed(positive))
    # One original for each rated key, which the order of the rows does not decide.
    spelled = sorted(zip(keys, map(str, distinct), strict=True), key=lambda pair: pair[1])
    written = {key: text.strip() for key, text in spelled if key not in unrated}
    if threshold is None and len(written) > MAX_CLASSES:
        raise _too_many(len(written))

    words = {key for key in written if to_number(key) is None}
    is_yes_no = _is_yes_no(written)
    may_have_words = is_yes_no or positive is not None or len(words) == len(written)
    if words and (threshold is not None or not may_have_words):
        row = int(np.isin(codes, [k for k, key in enumerate(keys) if key in words]).argmax())
        word = str(distinct[codes[row]])
        reason = "as others are" if threshold is None else "which threshold= needs"
        advice = _advice_on(word, written, missing, may_order=threshold is None)
        raise InputError(f"the rating {word!r} is not a number, {reason}.", row, advice=advice)

    if threshold is not None:
        table, scale = _cut_at(threshold, written)
    elif positive is not None:
        table, scale = _two_sided(_positives(positive, written), written)
    elif is_yes_no and (words or len(written) == 2):
        table, scale = _two_sided(YES, written)
    else:
        table, scale = _named(written) if words else _numbered(written)
    scale = replace(scale, spellings=gaps | scale.spellings)
    return np.array([*(table.get(key, GAP) for key in keys), GAP], np.int8)[codes], scale


def code_target(y: Any) -> tuple[NDArray[np.int8], Scale]:
    """Like `code_values`, under scikit-learn's rule that the classes are `np.unique(y)`."""
    codes, distinct = factorize(y := as_column(y))
    if len(distinct) > MAX_CLASSES:
        raise _too_many(len(distinct))
    distinct = np.asarray(distinct)
    is_rated = np.array([str(value).strip() != "" for value in distinct], bool)
    rated = distinct[is_rated]
    if rated.dtype == object:
        if len({isinstance(value, str) for value in rated}) > 1:
            raise ValueError(f"y mixes numbers and text: {rated[:8].tolist()}.")
        rated = np.array(rated.tolist())
    if rated.dtype.kind == "f" and np.isinf(rated).any():
        raise ValueError("y contains infinity, which is no rating.")
    table = np.full(len(distinct) + 1, GAP, np.int8)
    classes, table[:-1][is_rated] = np.unique(rated, return_inverse=True)
    worth = _worth(list(map(spell, classes)))
    if (order := order_of(y)) is not None:
        worth = _steps(list(map(spell, order)))[order.get_indexer(classes)]
    return table[codes], Scale(classes, worth, tuple(map(str, classes)))


def order_of(column: Any) -> pd.Index | None:
    """The categories of an ordered `Categorical`, from the worst to the best."""
    return column.categories if isinstance(column, pd.Categorical) and column.ordered else None


def encode(y: Any, scale: Scale, *, is_original: bool = False) -> NDArray[np.int8]:
    """Each value's class on an existing scale, or `GAP`. It may be a class or an original value."""
    codes, distinct = factorize(as_column(y))
    keys = list(map(spell, distinct))
    classes = {spell(value): code for code, value in enumerate(scale.classes)}
    exact = {value: code for code, value in enumerate(scale.classes.tolist())}  # "a" and "A"

    # What a key may mean, each overruling the last: a gap, a yes or no, a class, an original.
    known = dict.fromkeys(GAPS, GAP)
    if scale.worth is not None and sorted(scale.worth) == [0, 1]:
        known |= dict.fromkeys(NO, int(scale.worth.argmin()))
        known |= dict.fromkeys(YES, int(scale.worth.argmax()))
    known |= classes
    original = dict(scale.spellings)
    if scale.threshold is not None:
        numbers = [key for key in keys if key != "0" and to_number(key) is not None]
        original = {key: int(float(key) >= scale.threshold) for key in numbers} | original
    rated = {key for key in keys if key not in GAPS or key in classes}
    if rated <= classes.keys() and not is_original:
        if rated <= original.keys() and any(GAP != original[key] != classes[key] for key in rated):
            raise ValueError(
                f"Ratings of only {' and '.join(sorted(rated))} could be original values or the "
                f"classes 0 ({scale.labels[0]}) and 1 ({scale.labels[1]}). "
                "Write them as no and yes, or as False and True."
            )
        known |= {key: GAP for key in rated if original.get(key) == GAP}
    else:
        known |= original

    table = []
    for code, (key, value) in enumerate(zip(keys, distinct, strict=True)):
        if key not in known:
            raise InputError(
                f"the rating {str(value)!r} is none of the known values "
                f"({', '.join(scale.labels or map(str, scale.classes))}). To allow it, give the "
                "whole scale as order= before the fit.",
                int((codes == code).argmax()),
            )
        table.append(known[key] if original else exact.get(value, known[key]))
    return np.array([*table, GAP], np.int8)[codes]


def is_value(cell: Any) -> bool:
    """Whether a cell could be a rating: a number, or a word for yes or no."""
    key = spell(cell)
    return key in YES or key in NO or to_number(key) is not None


def listed(option: Any) -> list[Any]:
    """The values of an option that takes none, one or several."""
    if isinstance(option, Iterable) and not isinstance(option, str):
        return list(option)
    return [] if option is None else [option]


def to_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def whole_if_possible(numbers: NDArray[np.float64]) -> NDArray[Any]:
    is_whole = (np.abs(numbers) < 2**53) & (numbers == np.round(numbers))
    return numbers.astype(np.int64) if is_whole.all() else numbers


def _ordered(order: Any, gaps: dict[str, int]) -> Scale:
    if isinstance(order, str | set | frozenset) or not np.iterable(order):
        raise ValueError(f"order must list the ratings from the worst to the best, not {order!r}.")
    order = [value for value in order if spell(value) not in gaps]
    keys = list(map(spell, order))
    if not 2 <= len(set(keys) - {"", "nan"}) == len(keys) <= MAX_CLASSES:
        raise ValueError(f"order must list 2 to {MAX_CLASSES} distinct ratings: {listing(order)}.")
    if None in map(to_number, keys):
        return Scale(np.array(order), _steps(keys), tuple(map(str, order)))
    return Scale(whole_if_possible(np.array(keys, float)), _steps(keys), tuple(keys))


def _steps(keys: list[str]) -> NDArray[np.float64]:
    """The values of ordered classes: 0 and 1 for two, rising numbers as they are, or 1, 2, 3."""
    numbers = np.array(list(map(to_number, keys)), float)
    if len(keys) > 2 and (np.diff(numbers) > 0).all():
        return numbers
    return np.arange(len(keys), dtype=float) + (len(keys) > 2)


# The scales that values imply. Each takes the original text of each key, and gives its class too.


def _cut_at(threshold: float, written: dict[str, str]) -> tuple[dict[str, int], Scale]:
    table = {key: int(float(key) >= threshold) for key in written}
    labels = f"below {threshold:g}", f"{threshold:g} or more"
    # A later 0 is an original value only on a scale that reaches down to it.
    zero = {"0": int(threshold <= 0)} if min(map(float, written), default=1) <= 0 else {}
    return table, Scale(np.arange(2), np.arange(2.0), labels, float(threshold), zero)


def _two_sided(ayes: set[str], written: dict[str, str]) -> tuple[dict[str, int], Scale]:
    table = {key: int(key in ayes) for key in written}
    shown = {key: text if to_number(key) is None else key for key, text in written.items()}
    no, yes = ("/".join(shown[key] for key in table if table[key] == side) for side in (0, 1))
    return table, Scale(np.arange(2), np.arange(2.0), (no or "no", yes or "yes"), None, table)


def _named(written: dict[str, str]) -> tuple[dict[str, int], Scale]:
    order = sorted(written, key=written.__getitem__)
    labels = tuple(written[key] for key in order)
    table = {key: code for code, key in enumerate(order)}
    return table, Scale(np.array(labels), _worth(order), labels)


def _numbered(written: dict[str, str]) -> tuple[dict[str, int], Scale]:
    order = sorted(written, key=float)
    table = {key: code for code, key in enumerate(order)}
    return table, Scale(whole_if_possible(np.array(order, float)), _worth(order), tuple(order))


def _is_yes_no(keys: Iterable[str]) -> bool:
    """With both 0 and -1 they are a scale of three steps, and not two spellings of no."""
    return set(keys) <= YES | NO and not {"0", "-1"} <= set(keys)


def _worth(keys: list[str]) -> NDArray[np.float64] | None:
    """None for words, and for two numbers such as 1 and 2, of which either may mean yes."""
    if _is_yes_no(keys):
        return np.array([key in YES for key in keys], float)
    if len(keys) != 2 and all(to_number(key) is not None for key in keys):
        return np.array(keys, float)
    return None


def _positives(positive: Any, written: dict[str, Any]) -> set[str]:
    keys = set(map(spell, listed(positive)))
    if not keys or not keys <= written.keys():
        raise ValueError(f"positive={positive!r} is not among the ratings ({', '.join(written)}).")
    return keys


def _advice_on(word: str, written: dict[str, str], missing: Any, may_order: bool) -> dict[str, Any]:
    """Among numbers, "refused" may be a gap and "5 - good" a step, but "4 stars" is a slip."""
    gap = {"if it means not rated": {"missing": [*listed(missing), word]}}
    if not word[0].isdecimal():
        return gap
    steps = {float(m[0]): text for key, text in written.items() if (m := re.match(r"\d+", key))}
    order = {"if that is the scale": {"order": [steps[step] for step in sorted(steps)]}}
    return order | gap if may_order and len(steps) == len(written) else {}


def _too_many(count: int) -> InputError:
    return InputError(
        f"there are {count:,} distinct ratings, and the limit is {MAX_CLASSES}. The columns may be "
        "in another order than user, item, rating.",
        advice={"to make the ratings binary": {"threshold": ...}},
    )
