"""What every format is read into: three raw columns, and where in the file each row came from."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from twoway.columns import RowError, as_column
from twoway.ids import factorize, locate
from twoway.ratings import Ratings
from twoway.scales import GAPS, spell

_WHOLE_NUMBERS = re.compile(r"(?:(?:(?:0|-?[1-9][0-9]{0,17})(?:\.0+)?)?\n)*+")
_DECIMAL_COMMA = re.compile(r"^([-+]?\d*),(\d{1,2}|\d{4,})$")


@dataclass(frozen=True)
class Table:
    users: Any
    items: Any
    values: Any  # None for selections
    lines: Callable[[Sequence[int]], list[int]] | None = None  # of the given rows
    user_info: pd.DataFrame | None = None
    item_info: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    is_matrix: bool = False
    codes: Mapping[Any, Any] | None = None  # the format's own code list

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        try:
            yield
        except RowError as error:
            if self.lines is None:
                raise
            lines = list(dict.fromkeys(self.lines(error.rows)))
            raise ValueError(error.at("Line", lines)) from None

    def take(self, keep: Any) -> "Table":
        rows, lines = np.flatnonzero(keep), self.lines
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            values=None if self.values is None else self.values[rows],
            lines=lines and (lambda which: lines(rows[list(which)].tolist())),
        )

    def decoded(self, overrides: Mapping[Any, Any] | None = None) -> "Table":
        """The table with each code replaced by its meaning; None means not rated."""
        codes = {
            spell(code): meaning
            for code, meaning in {**(self.codes or {}), **(overrides or {})}.items()
        }
        if not codes or self.values is None:
            return self
        found, distinct = factorize(as_column(self.values))
        keys = list(map(spell, distinct))
        for k, key in enumerate(keys):
            if key not in codes and key not in GAPS:
                cause = f"the code {key!r} is not in the list ({', '.join(codes)}). Give its meaning with codes=."
                with self.naming_lines():
                    raise RowError(cause, int((found == k).argmax()))
        return replace(self, values=spread([codes.get(key) for key in keys], found), codes=None)

    def to_ratings(self, **options: Any) -> Ratings:
        with self.naming_lines():
            ratings = Ratings.from_arrays(self.users, self.items, self.values, **options)
        return replace(
            ratings,
            user_info=_aligned(self.user_info, ratings.user_ids),
            item_info=_aligned(self.item_info, ratings.item_ids),
            notes=self.notes + ratings.notes,
        )


def spread(distinct: Any, codes: Any) -> pd.Categorical:
    """`distinct[codes]`, without an object for each row. None and the code -1 are gaps."""
    merged, categories = pd.factorize(as_column(distinct))
    merged = np.append(merged, -1).astype(np.int32)
    return pd.Categorical.from_codes(
        merged[codes], pd.Index(categories, dtype=categories.dtype), validate=False
    )


def parse_ids(cells: Any) -> pd.Categorical:
    """Ids from text: numbers if all of them are whole numbers, and otherwise as written."""
    codes, distinct = factorize(as_column(cells))
    texts = [str(cell).strip() for cell in distinct.tolist()]
    joined = "\n".join(texts) + "\n"
    if joined.count("\n") == len(texts) and _WHOLE_NUMBERS.fullmatch(joined):
        return spread([int(text.partition(".")[0]) if text else None for text in texts], codes)
    return spread([text or None for text in texts], codes)


def parse_values(cells: Any) -> pd.Categorical:
    """Ratings from text, with a decimal comma as a point."""
    codes, distinct = factorize(as_column(cells))
    return spread([parse_value(cell) or None for cell in distinct.tolist()], codes)


def parse_value(cell: Any) -> str:
    return _DECIMAL_COMMA.sub(r"\1.\2", str(cell).strip())


def from_cells(
    rows: Any, columns: Any, cells: Any, lines: Callable[[Sequence[int]], list[int]]
) -> Table:
    """A table with a row for each cell of a matrix whose rows are users."""
    n_rows, n_columns = len(rows), len(columns)
    return Table(
        spread(rows, np.repeat(np.arange(n_rows, dtype=np.int32), n_columns)),
        spread(columns, np.tile(np.arange(n_columns, dtype=np.int32), n_rows)),
        cells,
        lambda which: lines([cell // n_columns for cell in which]),
    )


def _aligned(info: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame | None:
    if info is None:
        return None
    info = info[~info.index.duplicated(keep="last")]
    return info.reset_index(drop=True).reindex(locate(info.index, ids)).set_axis(ids)
