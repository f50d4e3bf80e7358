"""Ids, labels and parameters as JSON, from which they come back with their types."""

import base64
import datetime
import decimal
import fractions
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def _zone(moment: datetime.datetime) -> str | None:
    return getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)


def _timestamp(text: str, zone: str | None) -> pd.Timestamp:
    return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)


def _array_parts(vector: np.ndarray) -> list[Any]:
    """Numbers go as bytes, since a column of embeddings would be huge as text."""
    if vector.ndim == 1 and vector.dtype.kind in "biuf":
        return [vector.dtype.str, base64.b64encode(vector.tobytes()).decode()]
    return [None, vector.tolist()]


def _array(dtype: str | None, contents: Any) -> np.ndarray:
    return np.frombuffer(base64.b64decode(contents), dtype) if dtype else np.array(contents, object)


# A tag's type, its way to a list of parts, and its way back. Subclasses stand before their bases.
# Loading builds these types and no others.
TAGS: dict[str, tuple[Any, Callable[[Any], Any], Callable[..., Any]]] = {
    "tuple": (tuple, list, lambda *parts: parts),
    "list": (list, list, lambda *parts: list(parts)),
    "index": (pd.Index, list, lambda *parts: list(parts)),
    "dict": (dict, lambda x: list(x.items()), lambda *parts: dict(parts)),
    "set": (set, list, lambda *parts: set(parts)),
    "array": (np.ndarray, _array_parts, _array),
    "bytes": (bytes, lambda x: [x.hex()], bytes.fromhex),
    "uuid": (uuid.UUID, lambda x: [str(x)], uuid.UUID),
    "decimal": (decimal.Decimal, lambda x: [str(x)], decimal.Decimal),
    "fraction": (fractions.Fraction, fractions.Fraction.as_integer_ratio, fractions.Fraction),
    "na": (type(pd.NA), lambda x: [], lambda: pd.NA),
    "nat": (type(pd.NaT), lambda x: [], lambda: pd.NaT),
    "timestamp": (pd.Timestamp, lambda x: [x.isoformat(), _zone(x)], _timestamp),
    "datetime": (datetime.datetime, lambda x: [x.isoformat()], datetime.datetime.fromisoformat),
    "date": (datetime.date, lambda x: [x.isoformat()], datetime.date.fromisoformat),
    "time": (datetime.time, lambda x: [x.isoformat()], datetime.time.fromisoformat),
    "datetime64": (np.datetime64, lambda x: [str(x)], np.datetime64),
    "duration": (pd.Timedelta, lambda x: [x.isoformat()], pd.Timedelta),
    "timedelta": (
        datetime.timedelta,
        lambda x: [x.days, x.seconds, x.microseconds],
        datetime.timedelta,
    ),
    "period": (pd.Period, lambda x: [str(x), x.freqstr], pd.Period),
    "interval": (pd.Interval, lambda x: [x.left, x.right, x.closed], pd.Interval),
}


def to_json(value: Any) -> Any:
    """The value itself where JSON has its type, and otherwise a list that starts with its tag.

    >>> to_json((7, datetime.date(1997, 5, 1)))
    ['tuple', 7, ['date', '1997-05-01']]
    """
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    for tag, (kind, take_apart, _) in TAGS.items():
        if isinstance(value, kind):
            return [tag, *map(to_json, take_apart(value))]
    raise TypeError(
        f"{value!r} is a {type(value).__name__}, which a model file cannot hold. Use text or"
        " numbers in its place."
    )


def from_json(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    tag, *parts = value
    return TAGS[tag][2](*map(from_json, parts))


def column_to_json(column: pd.Index | pd.Series) -> dict[str, Any]:
    described = {"dtype": str(column.dtype), "name": to_json(column.name)}
    try:
        pd.api.types.pandas_dtype(described["dtype"])
    except (TypeError, NotImplementedError):  # Arrow's nested types have no name that pandas reads
        described["dtype"] = "object"
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = column_to_json(column.dtype.categories)
        described |= {"categories": categories, "ordered": column.dtype.ordered}
    return described | {"values": [to_json(value) for value in column.tolist()]}


def column_from_json(column: dict[str, Any]) -> pd.Index:
    dtype = column["dtype"]
    if dtype == "category":
        dtype = pd.CategoricalDtype(column_from_json(column["categories"]), column["ordered"])
    values = np.fromiter(map(from_json, column["values"]), object, len(column["values"]))
    name = from_json(column["name"])
    return pd.Index(values, dtype=object, name=name, tupleize_cols=False).astype(dtype)
