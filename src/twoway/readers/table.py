"""What every format is read into: three raw columns, and where in the file each row came from."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings import Ratings
from twoway.ratings.columns import as_column
from twoway.ratings.errors import InputError
from twoway.ratings.ids import factorize, locate
from twoway.ratings.matrices import refuse_zero_filling
from twoway.ratings.scales import GAPS, listed, spell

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
    origin: Any = None  # each row's place before some were taken out

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self.origin is not None:
                error.moved(self.origin)
            if self.lines and error.rows:
                error.at(*dict.fromkeys(self.lines(error.rows)))
            raise

    def take(self, keep: Any) -> "Table":
        rows = np.flatnonzero(keep)
        return replace(
            self,
            users=self.users[rows],
            items=self.items[rows],
            values=None if self.values is None else self.values[rows],
            origin=rows if self.origin is None else self.origin[rows],
        )

    def decoded(self, overrides: Mapping[Any, Any] | None = None, missing: Any = None) -> "Table":
        """The table with each code replaced by its meaning; None means not rated."""
        if not (self.codes or overrides) or self.values is None:
            return self
        meanings = {**(self.codes or {}), **(overrides or {}), **dict.fromkeys(listed(missing))}
        codes = {spell(code): meaning for code, meaning in meanings.items()}
        found, distinct = factorize(as_column(self.values))
        keys = list(map(spell, distinct))
        for k, key in enumerate(keys):
            if key not in codes and key not in GAPS:
                cause = f"the code {key!r} is none of {', '.join(codes)}. Explain it with codes=."
                with self.naming_lines():
                    raise InputError(cause, int((found == k).argmax()))
        return replace(self, values=spread([codes.get(key) for key in keys], found), codes=None)

    def to_ratings(
        self, codes: Mapping[Any, Any] | None = None, missing: Any = None, **options: Any
    ) -> Ratings:
        table = self.decoded(codes, missing)
        if self.is_matrix and not codes and missing is None:
            refuse_zero_filling(self.values, len(self.values))
        with self.naming_lines():
            ratings = Ratings.from_arrays(
                self.users, self.items, table.values, missing=missing, **options
            )
        return replace(
            ratings,
            user_info=_aligned(self.user_info, ratings.user_ids),
            item_info=_aligned(self.item_info, ratings.item_ids),
            notes=self.notes + ratings.notes,
        )


def spread(distinct: Any, codes: Any) -> pd.Categorical:
    """`distinct[codes]`, without an object for each row. None and the code -1 are gaps."""
    merged, categories = pd.factorize(as_column(distinct))
    if not np.array_equal(merged, np.arange(len(merged))):
        codes = np.append(merged, -1).astype(np.min_scalar_type(-len(merged) - 1))[codes]
    categories = pd.Index(categories, dtype=categories.dtype)
    return pd.Categorical.from_codes(codes, categories, validate=False)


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
    cells = as_column(cells)
    is_coded = isinstance(cells, pd.Categorical)
    codes, distinct = (cells.codes, cells.categories) if is_coded else factorize(cells)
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
