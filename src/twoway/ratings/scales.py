"""What rating values mean: their spellings, their classes and which way is up."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twoway.ratings.columns import RowError, as_column
from twoway.ratings.ids import factorize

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


def code_values(
    values: Any, threshold: float | None = None, positive: Any = None, missing: Any = None
) -> tuple[NDArray[np.int8], Scale]:
    """Each value's class, or `GAP`, and the scale that the values and the options imply."""
    if threshold is not None and positive is not None:
        raise ValueError("Give threshold= or positive=, not both.")
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise ValueError(f"threshold must be a number, not {threshold!r}.")
    codes, distinct = factorize(as_column(values))
    gaps = dict.fromkeys(map(spell, listed(missing)), GAP)
    if threshold is None and len(distinct) > 100 * MAX_CLASSES:
        raise _too_many(len(distinct))
    keys = list(map(spell, distinct))
    written = {
        key: value
        for key, value in sorted(zip(keys, distinct, strict=True), key=lambda pair: str(pair[1]))
        if key not in GAPS and key not in gaps
    }
    if threshold is None and len(written) > MAX_CLASSES:
        raise _too_many(len(written))
    words = [key for key in written if to_number(key) is None]
    is_yes_no = written.keys() <= YES | NO and not {"0", "-1"} <= written.keys()
    if words and (
        threshold is not None
        or not (is_yes_no or positive is not None or len(words) == len(written))
    ):
        row = int(
            np.isin(codes, [k for k, key in enumerate(keys) if key in set(words[:9])]).argmax()
        )
        word = distinct[codes[row]]
        raise RowError(
            f"the rating {str(word)!r} is not a number"
            f"{', as others are' if threshold is None else ', which threshold= needs'}. "
            f"If it means not rated, pass missing={str(word)!r}.",
            row,
        )

    if threshold is not None:
        table = {key: int(float(key) >= threshold) for key in written}
        labels = (f"below {threshold:g}", f"{threshold:g} or more")
        zero = {"0": int(threshold <= 0)} if min(map(float, written), default=1) <= 0 else {}
        scale = Scale(np.arange(2), np.arange(2.0), labels, float(threshold), gaps | zero)
    elif positive is not None or (is_yes_no and (words or len(written) == 2)):
        ayes = YES if positive is None else _positives(positive, written)
        table = {key: int(key in ayes) for key in written}
        no, yes = (
            "/".join(
                key if key not in words else str(written[key]).strip()
                for key in table
                if table[key] == side
            )
            for side in (0, 1)
        )
        scale = Scale(np.arange(2), np.arange(2.0), (no or "no", yes or "yes"), None, gaps | table)
    else:
        order = sorted(written, key=(lambda key: str(written[key]).strip()) if words else float)
        table = {key: code for code, key in enumerate(order)}
        if words:
            classes = np.array([str(written[key]).strip() for key in order])
        else:
            classes = np.array(order, float)
            if np.all((np.abs(classes) < 2**53) & (classes == np.round(classes))):
                classes = classes.astype(np.int64)
        labels = tuple(classes.tolist() if words else order)
        scale = Scale(classes, _worth(order), labels, None, gaps)
    return np.array([*(table.get(key, GAP) for key in keys), GAP], np.int8)[codes], scale


def code_target(y: Any) -> tuple[NDArray[np.int8], Scale]:
    """Like `code_values`, under scikit-learn's rule that the classes are `np.unique(y)`."""
    codes, distinct = factorize(as_column(y))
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
    return table[codes], Scale(classes, _worth(list(map(spell, classes))), tuple(map(str, classes)))


def encode(y: Any, scale: Scale, *, is_original: bool = False) -> NDArray[np.int8]:
    """Each value's class on an existing scale, or `GAP`. It may be a class or an original value."""
    codes, distinct = factorize(as_column(y))
    keys = list(map(spell, distinct))
    classes = {spell(value): code for code, value in enumerate(scale.classes)}
    exact = {value: code for code, value in enumerate(scale.classes.tolist())}
    known = dict.fromkeys(GAPS, GAP)
    if scale.worth is not None and sorted(scale.worth) == [0, 1]:
        known |= dict.fromkeys(NO, int(scale.worth.argmin()))
        known |= dict.fromkeys(YES, int(scale.worth.argmax()))
    known |= classes
    original = dict(scale.spellings)
    if scale.threshold is not None:
        numbers = [key for key in keys if key != "0" and to_number(key) is not None]
        original = {key: int(float(key) >= scale.threshold) for key in numbers} | original
    rated = {key for key in keys if key not in GAPS}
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
            raise RowError(
                f"the rating {str(value)!r} is none of the known values "
                f"({', '.join(scale.labels or map(str, scale.classes))}).",
                int((codes == code).argmax()),
            )
        table.append(exact.get(value, known[key]) if not original else known[key])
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


def _worth(keys: list[str]) -> NDArray[np.float64] | None:
    if set(keys) <= YES | NO and not {"0", "-1"} <= set(keys):
        return np.array([key in YES for key in keys], float)
    if len(keys) != 2 and all(to_number(key) is not None for key in keys):
        return np.array(keys, float)
    return None


def _positives(positive: Any, written: dict[str, Any]) -> set[str]:
    keys = set(map(spell, listed(positive)))
    if not keys or not keys <= written.keys():
        raise ValueError(f"positive={positive!r} is not among the ratings ({', '.join(written)}).")
    return keys


def _too_many(count: int) -> ValueError:
    return ValueError(
        f"There are {count:,} distinct ratings, and the limit is {MAX_CLASSES}. Make them "
        "binary with threshold=, or check whether the columns are in another order than "
        "user, item, rating."
    )
