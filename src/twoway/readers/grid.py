"""Delimited text as rows and columns: its cells, and the lines on which they stand."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import role_of
from twoway.ratings.errors import InputError
from twoway.ratings.matrices import refuse_twins
from twoway.ratings.scales import is_value
from twoway.readers import dialect
from twoway.readers.dialect import Record, at_line

MAX_COLUMNS = 100_000
_HEAD_BYTES = 1 << 18


class Grid:
    """The layout is worked out from the first rows, `head`; pandas then parses the whole."""

    def __init__(self, text: bytes, separator: str | None, comments: bool | None = None) -> None:
        if separator is not None and (not separator or set(separator) & set('\n\r"')):
            raise InputError(f"{separator!r} cannot be a separator.")
        if not re.search(rb"\S", text):
            raise InputError("there are no ratings: the file is empty.")
        # The first whole lines: a fixed size of them, but at least ten.
        sample = text[: text.find(b"\n", _HEAD_BYTES) + 1 or None]
        sample = max(sample, b"".join(islice(io.BytesIO(text), 10)), key=len)
        text, self.dialect = dialect.with_dialect(text, separator or dialect.find_separator(sample))
        self.text = dialect.without_remarks(text, self.dialect, comments)
        head = dialect.read_head(self.text, self.dialect)
        self.head = head[dialect.count_titles(head) :]
        if not self.head:
            raise InputError("there are no ratings: no line has two fields.")
        if max(len(record.cells) for record in self.head) > MAX_COLUMNS:
            raise InputError(f"it has more than {MAX_COLUMNS:,} columns; write a row per rating.")
        self.first, self.start = self.head[0].cells, self.head[0].line
        self.notes = (f"the text above line {self.start + 1}",) * (len(head) > len(self.head))
        self.notes += ("lines of comment",) * (len(self.text) < len(text) - 2)
        self.margin = min(next(k for k, cell in enumerate(r.cells) if cell) for r in self.head)
        self._name_row_numbers()

    def width(self, n_header: int) -> int:
        """The number of columns, without those that only trailing separators make."""
        records = self.head[:n_header] or self.head
        return max(k + 1 for record in records for k, cell in enumerate(record.cells) if cell)

    def read(self, n_header: int, dtype: Any, width: int | None = None) -> pd.DataFrame:
        """All rows under the header. A cell beyond the last column is an error."""
        if n_header >= len(self.head):
            raise InputError("there are no ratings: it has only a header.")
        width = width or self.width(n_header)
        padded = max(width, *(len(record.cells) for record in self.head))
        try:
            frame = self._parse(n_header, dtype, padded)
        except pd.errors.ParserError:  # harmless if a row merely ends with spare separators
            padded = max(padded, self._check_widths(n_header, width))
            self._check_quotes(n_header)
            frame = self._parse(n_header, dtype, padded)
        if any(str(cell).strip() for k in range(width, padded) for cell in frame[k].unique()):
            self._check_widths(n_header, width)
        n_above = self.head[n_header].line
        if b'"' in self.text and len(frame) + n_above <= self.text.count(b"\n", 0, -1):
            self._check_quotes(n_header)  # since lines may have been merged
        return frame.iloc[:, :width]

    def named(self, rename: Callable[[str], str], dtype: Any = object) -> pd.DataFrame:
        """The filled rows under a header of one row."""
        frame = self.read(1, dtype).rename(columns=lambda k: rename(self.first[k]))
        refuse_twins([name for name in frame if name])
        return frame.loc[(frame != "").any(axis=1), ~frame.columns.duplicated()]

    def line(self, n_header: int, row: int) -> int:
        """The line of the file on which this row of `read` starts."""
        return next(islice(self._records(n_header), row, None), Record(row, [])).line

    def has_padded_number(self) -> bool:
        """Whether a cell may be like 007 or +7, which parsing as a number would turn into 7."""
        text = np.frombuffer(self.text, np.uint8)
        for start in range(0, len(text), _HEAD_BYTES):
            block = text[start : start + _HEAD_BYTES + 3]
            is_digit = block - ord("0") < 10
            is_pad = (block == ord("0")) | (block == ord("+"))
            at = np.flatnonzero(~is_digit[1:-2] & is_pad[2:-1] & is_digit[3:])
            opens = np.isin(block[at + 1], [ord(self.dialect["delimiter"]), *b'\n\t"'])
            is_indented = (block[at + 1] == ord(" ")) & ~is_digit[at]  # unlike a date's time
            if (opens | is_indented).any():
                return True
        return bool(re.match(rb"\D?[0+]\d", self.text))

    def _records(self, n_header: int) -> Iterator[Record]:
        return dialect.read_records(self.text, self.dialect, self.head[n_header].line)

    def _parse(self, n_header: int, dtype: Any, width: int) -> pd.DataFrame:
        # pandas pads every row to the widest, which could take far more memory than the text.
        if width > 20 and width * self.text.count(b"\n") > 20 * len(self.text) + 10**7:
            raise InputError("a few rows have far more fields than the rest.")
        options = self.dialect | {"skipinitialspace": b" " in self.text, "na_filter": False}
        body = io.BytesIO(self.text)
        body.seek(sum(map(len, islice(body, self.head[n_header].line))))
        with warnings.catch_warnings(action="ignore"):  # of columns with mixed types
            return pd.read_csv(body, names=range(width), index_col=False, dtype=dtype, **options)

    def _check_widths(self, n_header: int, width: int) -> int:
        """The most fields in any row, provided that those beyond `width` are empty."""
        most = 0
        for line, cells in self._records(n_header):
            most = max(most, len(cells))
            if any(cells[width:]):
                cause = f"it has {len(cells)} fields, but the table has {width} columns."
                raise at_line(f"{cause} A field that contains the separator needs quotes.", line)
        return most

    def _check_quotes(self, n_header: int) -> None:
        """A stray quote would swallow the rows after it."""
        first = self.head[n_header].line
        lines = map(bytes.decode, islice(io.BytesIO(self.text), first, None))
        strict = csv.reader(lines, strict=True, **self.dialect)
        while True:
            line = strict.line_num
            try:
                if next(strict, None) is None:
                    return
            except csv.Error as error:
                if strict.line_num > line + 1 or "end of data" in str(error):
                    raise at_line("a quote is not closed.", first + line) from None

    def _name_row_numbers(self) -> None:
        """R writes no header cell above its row names."""
        names, *rows = (record.cells for record in self.head)
        labels = [row[0] for row in rows]
        is_one_short = set(map(len, rows)) == {len(names) + 1} and any(row[-1] for row in rows)
        if is_one_short and len(set(labels)) == len(labels) > 1 and not any(map(is_value, names)):
            is_numbered = self.text.startswith(b'"') and all(map(str.isdecimal, labels))
            if is_numbered or (len(names) > 2 and not any(map(role_of, names))):
                names.insert(0, "")
