"""What the first rows of delimited text show: its separator, its quoting and where it starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from twoway.ratings.columns import role_of
from twoway.ratings.scales import is_value

SEPARATORS = ("\t", "::", ";", ",", "|")
_HEAD_ROWS = 100
_UNIT = "\x1f"  # stands for a separator of several characters


class Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))


def names_roles(cells: list[str]) -> set[str]:
    """The roles that a row names, if it is a header."""
    if len(cells) > 50 or any(is_value(cell) and cell not in ("y", "t") for cell in cells):
        return set()
    return {role for role in map(role_of, cells) if role}


def read_records(stream: io.BytesIO, n_skipped: int, dialect: dict[str, Any]) -> Iterator[Record]:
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


def read_head(sample: bytes, dialect: dict[str, Any]) -> list[Record]:
    records = (
        record for record in read_records(io.BytesIO(sample), 0, dialect) if any(record.cells)
    )
    return list(islice(records, _HEAD_ROWS))


def with_dialect(text: bytes, separator: str) -> tuple[bytes, dict[str, Any]]:
    """The text with a separator of one byte, and the options with which csv and pandas read it."""
    if len(separator.encode()) > 1:
        text, separator = text.replace(separator.encode(), _UNIT.encode()), _UNIT
    # Many programs write tabs and "::" without quoting, so that a lone quote is part of a title.
    is_literal = False
    if separator in ("\t", _UNIT) and b'"' in text:
        field = f'"(?:[^"\n]|"")*+" *|(?!")[^{separator}\n]*+'
        is_literal = not re.fullmatch(f"(?:(?:{field})[{separator}\n])*+".encode(), text + b"\n")
    quoting = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    return text, {"delimiter": separator, "quoting": quoting, "skipinitialspace": True}


def find_separator(sample: bytes) -> str:
    """The separator that makes the best table of these lines. Spaces are the last resort."""
    merits = {separator: _merit(sample, separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best].is_possible or not _merit(sample, " ").is_possible else " "


class _Merit(NamedTuple):
    """What speaks for a separator, the weightiest first."""

    is_possible: bool = False
    has_header: bool = False
    splits_most: bool = False
    width: int = 0  # the commonest, up to the three columns that ratings need
    n_alike: int = 0  # rows of that width


def _merit(sample: bytes, separator: str) -> _Merit:
    try:
        head = read_head(*with_dialect(sample, separator)) if separator.encode() in sample else []
    except ValueError:
        return _Merit()
    rows = [record.cells for record in head if not record.cells[0].startswith("# ")]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _Merit()
    width, n_alike = widths.most_common(1)[0]
    has_header = any(len(names_roles(row)) > 1 and len(row) == width for row in rows[:10])
    splits_most = 2 * widths.total() > len(rows)
    return _Merit(splits_most or len(rows[-1]) > 1, has_header, splits_most, min(width, 3), n_alike)


def count_titles(head: list[Record]) -> int:
    """How many rows of titles and remarks stand above the table."""
    for k, record in enumerate(head[:30]):
        roles = names_roles(record.cells)
        is_widest = all(above.n_filled < record.n_filled for above in head[:k])
        if len(roles) > 1 and (is_widest or (k < 6 and len(roles) == 3)):
            return k
    # With no header, the table starts at the first row of about the commonest width.
    widths = Counter(len(record.cells) for record in head if len(record.cells) > 1)
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    for k, (_, cells) in enumerate(head):
        is_remark = cells[0] == "#" or cells[0].startswith("# ")
        is_short = len(cells) < min(width, 3) or 2 * len(cells) < width
        if head[k].n_filled > 1 and not is_short and not (is_remark and len(cells) != width):
            return k
    return len(head)
