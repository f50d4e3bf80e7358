"""Delimited text as rows and columns: its separator, its header and its cells."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoway.ratings.columns import role_of
from twoway.ratings.scales import is_value

MAX_COLUMNS = 100_000
SEPARATORS = ("\t", "::", ";", ",", "|")
_HEAD_ROWS, _HEAD_BYTES = 100, 1 << 18
_UNIT = "\x1f"  # stands for a separator of several characters


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))


class Grid:
    """The layout is worked out from the first rows, `head`; pandas then parses the whole."""

    def __init__(self, text: bytes, separator: str | None = None) -> None:
        if separator is not None and (not separator or set(separator) & set('\n\r"')):
            raise ValueError(f"{separator!r} cannot be a separator.")
        sample = text[: text.find(b"\n", _HEAD_BYTES) + 1 or None]
        sample = max(sample, b"".join(islice(io.BytesIO(text), 10)), key=len)
        if not re.search(rb"\S", text):
            raise ValueError("There are no ratings: the file is empty.")
        separator = separator or _find_separator(sample)
        self.text, self.dialect = _dialect(text, separator)
        head = _head(_dialect(sample, separator)[0], self.dialect)
        start = _find_start(head)
        self.n_titles, self.head = start, head[start:]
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
        if b'"' in self.text and len(frame) <= self.text.count(b"\n", start, -1):
            self._check_quotes(has_header)
        return frame.iloc[:, :width]

    def lines(self, has_header: bool, rows: Sequence[int]) -> list[int]:
        """The line of the file on which each of these rows of `read` starts."""
        records = islice(_records(*self._body(has_header), self.dialect), max(rows) + 1)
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
        stream, n_skipped = io.BytesIO(self.text), self.head[0].line - 1
        for _ in range(n_skipped):
            stream.readline()
        if has_header:
            header = csv.reader(map(bytes.decode, stream), **self.dialect)
            next(header)
            n_skipped += header.line_num
        return stream, n_skipped

    def _parse(self, has_header: bool, dtype: Any, width: int) -> pd.DataFrame:
        if width > 20 and width * self.text.count(b"\n") > 20 * len(self.text) + 10**7:
            raise ValueError("A few rows have far more fields than the rest.")
        options = self.dialect | {"skipinitialspace": b" " in self.text, "na_filter": False}
        with warnings.catch_warnings(action="ignore"):  # of columns with mixed types
            body, _ = self._body(has_header)
            return pd.read_csv(body, names=range(width), index_col=False, dtype=dtype, **options)

    def _check_widths(self, has_header: bool, width: int) -> int:
        """The most fields in any row, provided that those beyond `width` are empty."""
        most = 0
        for line, cells in _records(*self._body(has_header), self.dialect):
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


def names_roles(cells: list[str]) -> set[str]:
    """The roles that a row names, if it is a header."""
    if len(cells) > 50 or any(is_value(cell) and cell not in ("y", "t") for cell in cells):
        return set()
    return {role for role in map(role_of, cells) if role}


def _records(stream: io.BytesIO, n_skipped: int, dialect: dict[str, Any]) -> Iterator[Record]:
    """The rows that pandas would read, with their lines."""
    reader = csv.reader((line.decode(errors="replace") for line in stream), **dialect)
    line = n_skipped + 1
    try:
        for cells in reader:
            if len(cells) > 1 or "".join(cells).strip(" \t"):
                yield Record(line, [cell.strip() for cell in cells])
            line = n_skipped + reader.line_num + 1
    except csv.Error:
        raise ValueError(f"Line {line}: a quote is not closed, or a field is too long.") from None


def _head(sample: bytes, dialect: dict[str, Any]) -> list[Record]:
    records = (record for record in _records(io.BytesIO(sample), 0, dialect) if any(record.cells))
    return list(islice(records, _HEAD_ROWS))


def _dialect(text: bytes, separator: str) -> tuple[bytes, dict[str, Any]]:
    if len(separator.encode()) > 1:
        text, separator = text.replace(separator.encode(), _UNIT.encode()), _UNIT
    # Many programs write tabs and "::" without quoting, so that a lone quote is part of a title.
    is_literal = False
    if separator in ("\t", _UNIT) and b'"' in text:
        field = f'"(?:[^"\n]|"")*+" *|(?!")[^{separator}\n]*+'
        is_literal = not re.fullmatch(f"(?:(?:{field})[{separator}\n])*+".encode(), text + b"\n")
    quoting = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    return text, {"delimiter": separator, "quoting": quoting, "skipinitialspace": True}


def _find_separator(sample: bytes) -> str:
    def merit(separator: str) -> tuple[Any, ...]:
        try:
            head = _head(*_dialect(sample, separator)) if separator.encode() in sample else []
        except ValueError:
            return (False,)
        rows = [record for record in head if not record.cells[0].startswith("# ")]
        widths = Counter(len(record.cells) for record in rows if len(record.cells) > 1)
        if not widths:
            return (False,)
        width, count = widths.most_common(1)[0]
        has_header = any(
            len(names_roles(row.cells)) > 1 and len(row.cells) == width for row in rows[:10]
        )
        splits_most = 2 * widths.total() > len(rows) or len(rows[-1].cells) > 1
        return splits_most, has_header, 2 * widths.total() > len(rows), min(width, 3), count

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] or not merit(" ")[0] else " "


def _find_start(head: list[Record]) -> int:
    """How many rows of titles and remarks stand above the table."""
    for k, record in enumerate(head[:30]):
        roles = names_roles(record.cells)
        is_widest = all(above.n_filled < record.n_filled for above in head[:k])
        if len(roles) > 1 and (is_widest or (k < 6 and len(roles) == 3)):
            return k
    widths = Counter(len(record.cells) for record in head if len(record.cells) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    for k, (_, cells) in enumerate(head):
        is_remark = cells[0] == "#" or cells[0].startswith("# ")
        is_short = len(cells) < min(width, 3) or 2 * len(cells) < width
        if head[k].n_filled > 1 and not is_short and not (is_remark and len(cells) != width):
            return k
    return len(head)
