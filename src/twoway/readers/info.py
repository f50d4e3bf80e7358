"""A table of what is known of users or items: a row for each, under a header."""

import csv
import io
from ast import literal_eval
from contextlib import suppress
from typing import Any

import pandas as pd

from twoway.ratings import Ratings
from twoway.ratings.columns import heads_ids, keys_side
from twoway.readers import source as sources
from twoway.readers.grid import Grid
from twoway.readers.table import clean, parse_ids, parse_value


def read_info(source: Any, side: str, encoding: str | None = None) -> pd.DataFrame:
    """A frame indexed by the column that is named like the side's ids, or else by the first."""
    with sources.naming(source):
        data = sources.read_bytes(source)
        if is_typed := data.startswith(sources.PARQUET):
            frame = sources.read_parquet(io.BytesIO(data))
        elif data.startswith(sources.WORKBOOK):
            frame = Grid(sources.read_sheet(data, None), ",").named(clean)
        else:
            frame = Grid(sources.as_text(data, encoding), None).named(clean)
        key = max(frame, key=lambda name: keys_side(name, side))
        ids = parse_ids(frame.pop(key)).tolist()
    if is_typed:
        return frame.set_axis(ids)
    return pd.DataFrame({name: describe(frame[name], has_lists=True) for name in frame}, ids)


def read_ids(source: Any, ratings: Ratings) -> list[str]:
    """The item on each line, or in its first field, under a header or not."""
    with sources.naming(source):
        lines = sources.as_text(sources.read_bytes(source), None).decode().split("\n")
    lines = list(filter(None, map(clean, lines)))
    whole = zip(lines, ratings.locate("item", lines), strict=True)
    ids = [line if code >= 0 else next(csv.reader([line]))[0].strip() for line, code in whole]
    return ids[bool(ids and heads_ids(ids[0]) and ratings.locate("item", ids[:1])[0] < 0) :]


def describe(cells: Any, has_lists: bool = False) -> list[Any]:
    """A column of text as numbers if all of it is, or as lists if it is like a|b or [0.1, 2]."""
    texts = pd.Series([clean(cell) or None for cell in cells], dtype=object)
    given = texts[texts.notna() & ~texts.isin(["NA", "NaN", "nan"])]
    numbers = pd.to_numeric(given.map(parse_value), errors="coerce")
    if len(given) and numbers.notna().all() and not given.str.match(r"0\d").any():  # a postcode
        return numbers.reindex(texts.index).tolist()
    if has_lists and len(given) and given.str.startswith("[").all():
        with suppress(ValueError, SyntaxError):
            return given.map(literal_eval).reindex(texts.index).tolist()
    if has_lists and given.str.contains(r"\S\|\S").sum() > len(given) / 10:
        return texts.str.split("|").tolist()
    return texts.tolist()
