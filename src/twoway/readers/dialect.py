"""What the first rows of delimited text show: its separator, its quoting and where it starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from twoway.ratings.columns import heads_ids, role_of
from twoway.ratings.errors import InputError
from twoway.ratings.scales import is_value

SEPARATORS = ("\t", "::", ";", ",", "|")
_UNIT = "\x1f"  # stands for a separator of several characters
_REMARK = re.compile(
    rb"(?m)^(?:(```|[-+|:= ]*(?:--|\|-\|)[-+|:= ]*$|\(\d+ rows?\)$)| *#|%|//|-- ).*"
)


class Record(NamedTuple):
    line: int  # from 0
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(map(bool, self.cells))


def at_line(cause: str, *lines: int, **advice: Any) -> InputError:
    return InputError(cause, *lines, unit="line", **advice)


def names_roles(cells: list[str]) -> set[str]:
    """The roles that a row names, if it is a header."""
    if len(cells) > 50 or any(is_value(cell) and cell not in ("y", "t") for cell in cells):
        return set()
    return {role for role in map(role_of, cells) if role}


def read_records(text: bytes, dialect: dict[str, Any], first: int = 0) -> Iterator[Record]:
    """The rows that pandas would read from the line `first` on, with their lines."""
    lines = (line.decode(errors="replace") for line in islice(io.BytesIO(text), first, None))
    reader, line = csv.reader(lines, **dialect), first
    try:
        for cells in reader:
            if len(cells) > 1 or "".join(cells).strip(" \t"):
                yield Record(line, list(map(str.strip, cells)))
            line = first + reader.line_num
    except csv.Error:
        raise at_line("a quote is not closed, or a field is too long.", line) from None


def read_head(text: bytes, dialect: dict[str, Any]) -> list[Record]:
    return list(
        islice((record for record in read_records(text, dialect) if any(record.cells)), 100)
    )


def with_dialect(text: bytes, separator: str) -> tuple[bytes, dict[str, Any]]:
    """The text with a separator of one byte, and the options with which csv and pandas read it."""
    if len(separator.encode()) > 1:
        text, separator = text.replace(separator.encode(), _UNIT.encode()), _UNIT
    # Many programs write tabs and "::" without quoting, so that a lone quote is part of a title.
    quoting: int = csv.QUOTE_MINIMAL
    if separator in ("\t", _UNIT) and b'"' in text:
        field = f'"(?:[^"\n]|"")*+" *|(?!")[^{separator}\n]*+'
        if not re.fullmatch(f"(?:(?:{field})[{separator}\n])*+".encode(), text + b"\n"):
            quoting = csv.QUOTE_NONE
    return text, {"delimiter": separator, "quoting": quoting, "skipinitialspace": True}


def find_separator(sample: bytes) -> str:
    """The separator that makes the best table of these lines. Spaces are the last resort."""
    merits = {separator: _merit(sample, separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] or not _merit(sample, " ")[0] else " "


def _merit(sample: bytes, separator: str) -> tuple[int, ...]:
    """Whether it splits the rows at all, a header, and most rows; into how many; how many alike."""
    try:
        head = read_head(*with_dialect(sample, separator)) if separator.encode() in sample else []
    except InputError:
        head = []
    rows = [record.cells for record in head if not record.cells[0].startswith(("#", "%", "```"))]
    rows = rows or [record.cells for record in head]
    if not (widths := Counter(len(row) for row in rows if len(row) > 1)):
        return (False,)
    width, n_alike = widths.most_common(1)[0]
    has_header = any(len(names_roles(row)) > 1 and len(row) == width for row in rows[:10])
    splits_most = 2 * widths.total() > len(rows)
    return splits_most or len(rows[-1]) > 1, has_header, splits_most, min(width, 3), n_alike


def usual_width(head: list[Record]) -> int:
    widths = Counter(len(record.cells) for record in head if len(record.cells) > 1)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def without_remarks(text: bytes, dialect: dict[str, Any], comments: bool | None) -> bytes:
    """The text with its comments, rules and code fences as empty lines."""
    if comments is False or not _may_have_remarks(text):
        return text
    head = read_head(text, dialect)
    rows = [row for row in head if not _REMARK.match(row.cells[0].encode())]
    width, n_quotes, done = usual_width(rows or head), 0, 0
    ids = {re.sub(r"\d+", "0", row.cells[0]) for row in rows}
    start = min((row.line for row in rows if len(row.cells) == width), default=0)
    above = sum(map(len, islice(io.BytesIO(text), start)))
    has_header = any(len(names_roles(row.cells)) > 1 for row in rows[:10])

    def replacement(found: re.Match) -> bytes:
        nonlocal n_quotes, done
        n_quotes, done = n_quotes + text.count(b'"', done, found.start()), found.start()
        if n_quotes % 2 and dialect["quoting"] != csv.QUOTE_NONE:  # within a field
            return found[0]
        bare = found[0].lstrip(b"#%/ ")
        cells = next(csv.reader([bare.decode()], **dialect), [])
        fits = len(cells) == width and sum(map(bool, cells)) > 1
        if found[1] or comments or not fits or (done < above and has_header):
            done = found.end()
            return b""
        if done <= above and (names_roles(cells) or heads_ids(cells[0]) or not cells[0]):
            return bare  # a header such as "# user,item" or "#,name"
        is_spaced = re.match(rb" *[#%/-]+ ", found[0])
        if done < above and is_spaced:
            return b""
        if not is_spaced and re.sub(r"\d+", "0", cells[0]) not in ids:  # an id such as #1
            return found[0]
        advice = {"if it is a comment": {"comments": True}, "if it is a row": {"comments": False}}
        raise at_line("it may be a comment.", text.count(b"\n", 0, done), advice=advice)

    return _REMARK.sub(replacement, text)


def _may_have_remarks(text: bytes) -> bool:
    """Far quicker than a search by pattern. Rules and fences are looked for near the ends."""
    marks = (mark for mark in (b"\n#", b" #", b"\n%", b"\n//") if mark[-1:] in text)
    ends = text[:10_000] + b"\n" + text[-10_000:]
    return any(mark in text for mark in marks) or bool(_REMARK.search(ends))


def count_titles(head: list[Record]) -> int:
    """How many rows of titles stand above the table."""
    for k, record in enumerate(head[:30]):
        roles = names_roles(record.cells)
        is_widest = all(above.n_filled < record.n_filled for above in head[:k])
        if len(roles) > 1 and (is_widest or (k < 6 and len(roles) == 3)):
            return k
    # With no such header, the table starts at the first row of about the commonest width.
    least = max(min(usual_width(head), 3), usual_width(head) / 2)
    starts = (k for k, row in enumerate(head) if row.n_filled > 1 and len(row.cells) >= least)
    return next(starts, len(head))
