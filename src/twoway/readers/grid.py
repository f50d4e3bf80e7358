"""Delimited text as rows and columns: its cells, and the lines on which they stand."""

import csv
import io
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import role_of
from twoway.ratings.scales import is_value
from twoway.readers.dialect import (
    count_titles,
    find_separator,
    read_head,
    read_records,
    with_dialect,
)

MAX_COLUMNS = 100_000
_HEAD_BYTES = 1 << 18


class Grid:
    """The layout is worked out from the first rows, `head`; pandas then parses the whole."""

    def __init__(self, text: bytes, separator: str | None = None) -> None:
        if separator is not None and (not separator or set(separator) & set('\n\r"')):
            raise ValueError(f"{separator!r} cannot be a separator.")
        # The first whole lines: a fixed size of them, but at least ten.
        sample = text[: text.find(b"\n", _HEAD_BYTES) + 1 or None]
        sample = max(sample, b"".join(islice(io.BytesIO(text), 10)), key=len)
        if not re.search(rb"\S", text):
            raise ValueError("There are no ratings: the file is empty.")
        separator = separator or find_separator(sample)
        self.text, self.dialect = with_dialect(text, separator)
        head = read_head(with_dialect(sample, separator)[0], self.dialect)
        self.n_titles = count_titles(head)
        self.head = head[self.n_titles :]
        if not self.head:
            raise ValueError("There are no ratings: no line has two fields.")
        if max(len(record.cells) for record in self.head) > MAX_COLUMNS:
            raise ValueError(f"It has more than {MAX_COLUMNS:,} columns; write a row per rating.")
        self._name_row_numbers()

    @property
    def first(self) -> list[str]:
        return self.head[0].cells

    @property
    def notes(self) -> tuple[str, ...]:
        return (f"the text above line {self.head[0].line}",) if self.n_titles else ()

    @property
    def margin(self) -> int:
        """The number of empty columns on the left."""
        return min(next(k for k, cell in enumerate(row.cells) if cell) for row in self.head)

    def width(self, has_header: bool) -> int:
        """The number of columns, without those that only trailing separators make."""
        records = self.head[:1] if has_header else self.head
        return max(k + 1 for record in records for k, cell in enumerate(record.cells) if cell)

    def read(self, has_header: bool, dtype: Any, width: int | None = None) -> pd.DataFrame:
        """All rows under the header. A cell beyond the last column is an error."""
        width = width or self.width(has_header)
        padded = max(width, *(len(record.cells) for record in self.head))
        try:
            frame = self._parse(has_header, dtype, padded)
        except pd.errors.ParserError:  # harmless if a row merely ends with spare separators
            padded = max(padded, self._check_widths(has_header, width))
            self._check_quotes(has_header)
            frame = self._parse(has_header, dtype, padded)
        if any(str(cell).strip() for k in range(width, padded) for cell in frame[k].unique()):
            self._check_widths(has_header, width)
        start = self._body(has_header)[0].tell()
        if b'"' in self.text and len(frame) <= self.text.count(b"\n", start, -1):  # lines merged
            self._check_quotes(has_header)
        return frame.iloc[:, :width]

    def lines(self, has_header: bool, rows: Sequence[int]) -> list[int]:
        """The line of the file on which each of these rows of `read` starts."""
        records = islice(read_records(*self._body(has_header), self.dialect), max(rows) + 1)
        found = {row: record.line for row, record in enumerate(records) if row in rows}
        return [found.get(row, row + 1) for row in rows]

    def has_padded_number(self) -> bool:
        """Whether a cell may be like 007 or +7, which parsing as a number would turn into 7."""
        text = np.frombuffer(self.text, np.uint8)
        delimiter = ord(self.dialect["delimiter"])
        for start in range(0, len(text), _HEAD_BYTES):
            block = text[start : start + _HEAD_BYTES + 3]
            is_digit = block - ord("0") < 10
            is_pad = (block == ord("0")) | (block == ord("+"))
            at = np.flatnonzero(~is_digit[1:-2] & is_pad[2:-1] & is_digit[3:])
            opens = np.isin(block[at + 1], [delimiter, *b'\n\t"'])
            is_indented = (block[at + 1] == ord(" ")) & ~is_digit[at]  # unlike a date's time
            if (opens | is_indented).any():
                return True
        return bool(re.match(rb"\D?[0+]\d", self.text))

    def _body(self, has_header: bool) -> tuple[io.BytesIO, int]:
        """The text from its first row of data, and the number of lines above that."""
        stream, n_skipped = io.BytesIO(self.text), self.head[0].line - 1
        for _ in range(n_skipped):
            stream.readline()
        if has_header:
            header = csv.reader(map(bytes.decode, stream), **self.dialect)
            next(header)
            n_skipped += header.line_num
        return stream, n_skipped

    def _parse(self, has_header: bool, dtype: Any, width: int) -> pd.DataFrame:
        # pandas pads every row to the widest, which could take far more memory than the text.
        if width > 20 and width * self.text.count(b"\n") > 20 * len(self.text) + 10**7:
            raise ValueError("A few rows have far more fields than the rest.")
        options = self.dialect | {"skipinitialspace": b" " in self.text, "na_filter": False}
        with warnings.catch_warnings(action="ignore"):  # of columns with mixed types
            body, _ = self._body(has_header)
            return pd.read_csv(body, names=range(width), index_col=False, dtype=dtype, **options)

    def _check_widths(self, has_header: bool, width: int) -> int:
        """The most fields in any row, provided that those beyond `width` are empty."""
        most = 0
        for line, cells in read_records(*self._body(has_header), self.dialect):
            most = max(most, len(cells))
            if any(cells[width:]):
                raise ValueError(
                    f"Line {line}: it has {len(cells)} fields, but the table has {width} columns. "
                    "A field that contains the separator needs quotes."
                )
        return most

    def _check_quotes(self, has_header: bool) -> None:
        """A stray quote would swallow the rows after it."""
        stream, n_skipped = self._body(has_header)
        strict = csv.reader(map(bytes.decode, stream), strict=True, **self.dialect)
        while True:
            line = strict.line_num + 1
            try:
                if next(strict, None) is None:
                    return
            except csv.Error as error:
                if strict.line_num > line or "end of data" in str(error):
                    raise ValueError(f"Line {n_skipped + line}: a quote is not closed.") from None

    def _name_row_numbers(self) -> None:
        """R writes no header cell above its row names."""
        names, *rows = (record.cells for record in self.head)
        labels = [row[0] for row in rows]
        is_one_short = {len(row) for row in rows} == {len(names) + 1} and any(
            row[-1] for row in rows
        )
        if is_one_short and len(set(labels)) == len(labels) > 1 and not any(map(is_value, names)):
            is_numbered = self.text.startswith(b'"') and all(map(str.isdecimal, labels))
            if is_numbered or (len(names) > 2 and not any(map(role_of, names))):
                names.insert(0, "")
