"""What every format is read into: three raw columns, and where in the file each row came from."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings import Ratings
from twoway.ratings.columns import as_column
from twoway.ratings.errors import InputError
from twoway.ratings.ids import factorize, spread
from twoway.ratings.info import aligned
from twoway.ratings.ratings import code_ratings
from twoway.ratings.scales import decode
from twoway.readers.options import Options

# As written by people, by pandas (7.0), and by NumPy and R (7.000000e+00, 1e+05).
_WHOLE_NUMBERS = re.compile(
    r"(?:(?:(?:0|-?[1-9]\d{0,17})(?:\.0+)?|\d(?:\.\d+)?[eE]\+[01]\d)?\n)*+", re.A
)
_ROUNDED = re.compile(r"(?m)^\d[.,]\d{1,5}E\+(0[7-9]|[1-9]\d)$")
# Joiners and variation selectors stay where they shape a word or an emoji.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff]"
    "|(?<![^\0-\u05ff])[\u200c\u200d\ufe00-\ufe0f]+|[\u200c\u200d]+$"
)
_DECIMAL_COMMA = re.compile(r"^([-+]?\d*),(\d{1,2}|\d{4,})$")


@dataclass(frozen=True)
class Table:
    users: Any
    items: Any
    values: Any  # None for selections
    line: Callable[[int], int] | None = None  # of a row, where the file has lines
    time: Any = None
    user_info: pd.DataFrame | None = None
    item_info: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    codes: Mapping[Any, Any] = field(default_factory=dict)  # the format's own code list
    companions: tuple[Any, ...] = ()  # the other files that were read

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self.line and error.unit == "row":
                error.moved({row: self.line(row) for row in error.rows}).unit = "line"
            raise

    def take(self, keep: Any) -> "Table":
        rows, line = np.flatnonzero(keep), self.line
        parts = {name: getattr(self, name) for name in ("users", "items", "values", "time")}
        parts = {name: part[rows] for name, part in parts.items() if part is not None}
        return replace(self, **parts, line=line and (lambda row: line(rows[row])))

    def decoded(self, options: Options) -> tuple[Any, list[Any] | None]:
        """The values with each code replaced by its meaning, and all the meanings."""
        if self.values is None:
            options.refuse("selections", "codes", "missing", "threshold", "positive", "order")
            if options.duplicates == "last":  # every selection counts
                options.refuse("selections", "duplicates")
        if not (codes := {**self.codes, **(options.codes or {})}):
            return self.values, None
        with self.naming_lines():
            return decode(self.values, codes, options.missing), [c for c in codes.values() if c]

    def to_ratings(self, options: Options) -> Ratings:
        values, meant = self.decoded(options)
        stated = options.given("threshold", "positive", "missing", "order")
        with self.naming_lines():
            coded = code_ratings(values, len(self.users), meant=meant, **stated)
            read = Ratings._from_ids(
                self.users, self.items, *coded, options.duplicates or "error", self.time
            )
        return replace(
            read,
            user_info=aligned(self.user_info, read.user_ids),
            item_info=aligned(self.item_info, read.item_ids),
            notes=self.notes + read.notes,
        )


def clean(cell: Any) -> str:
    """A cell without the spaces around it, and without characters that nobody can see."""
    if (text := str(cell)).isascii():
        return text.strip()
    if text.strip().isdecimal():  # in another script
        return "".join(str(int(digit)) for digit in text.strip())
    return re.sub("[\u00a0\u202f]", " ", _INVISIBLE.sub("", text)).strip()


def parse_ids(cells: Any) -> pd.Categorical:
    """Ids from text: numbers if all of them are whole numbers, and otherwise as written."""
    codes, distinct = factorize(as_column(cells))
    texts = list(map(clean, distinct.tolist()))
    joined = "\n".join(texts) + "\n"
    if "E+" in joined and (rounded := _ROUNDED.search(joined)):
        raise InputError(f"a spreadsheet has rounded the id {rounded[0]}. Export the ids as text.")
    if joined.count("\n") == len(texts) and _WHOLE_NUMBERS.fullmatch(joined):
        numbers = [Decimal(text) if text else None for text in texts]
        if not any(number % 1 for number in numbers if number):
            return spread([None if number is None else int(number) for number in numbers], codes)
    return spread([text or None for text in texts], codes)


def parse_values(cells: Any) -> pd.Categorical:
    """Ratings from text, with a decimal comma as a point."""
    cells = as_column(cells)
    is_coded = isinstance(cells, pd.Categorical)
    codes, distinct = (cells.codes, cells.categories) if is_coded else factorize(cells)
    return spread([parse_value(cell) or None for cell in distinct.tolist()], codes)


def parse_value(cell: Any) -> str:
    return _DECIMAL_COMMA.sub(r"\1.\2", clean(cell))


def joined_ids(columns: list[Any]) -> pd.Categorical:
    """The ids in one column, or those that several make together, such as 17/2."""
    if len(columns) == 1:
        return parse_ids(columns[0])
    parts = zip(*map(parse_ids, columns), strict=True)
    return parse_ids(["" if pd.isna(part[0]) else "/".join(map(str, part)) for part in parts])


def from_cells(rows: Any, columns: Any, cells: Any, line: Callable[[int], int]) -> Table:
    """A table with a row for each cell of a matrix whose rows are users."""
    n_rows, n_columns = len(rows), len(columns)
    return Table(
        spread(rows, np.repeat(np.arange(n_rows, dtype=np.int32), n_columns)),
        spread(columns, np.tile(np.arange(n_columns, dtype=np.int32), n_rows)),
        cells,
        lambda cell: line(cell // n_columns),
    )


def transposed(table: Table) -> Table:
    users, items = table.user_info, table.item_info
    return replace(table, users=table.items, items=table.users, user_info=items, item_info=users)
