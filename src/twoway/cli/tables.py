"""Tables: aligned for a person, CSV for a program, and guarded CSV for a spreadsheet."""

import re
import sys
import unicodedata
from pathlib import Path
from typing import Any

from twoway.atomic import replacing
from twoway.cli.messages import printable

FORMULA = re.compile(r"(?!-\d+(\.\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def show(table: Any, output: Path | None = None) -> None:
    """Write a frame's columns to the file, or else to standard output."""
    if output:
        text = _for_spreadsheet(table).to_csv(index=False, lineterminator="\r\n")
        with replacing(output) as file:
            # Excel reads UTF-8 only after a byte-order mark.
            file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    elif sys.stdout.isatty():
        say(aligned(table))
    else:
        sys.stdout.flush()
        table.to_csv(sys.stdout.buffer, index=False, lineterminator="\n", encoding="utf-8")
        sys.stdout.flush()


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def aligned(table: Any) -> str:
    """A frame's columns as lines, with text to the left and numbers to the right."""
    columns = []
    for name, column in table.items():
        form = "{:.3f}".format if column.dtype.kind == "f" and name not in ("user", "item") else str
        texts = [
            "" if is_gap else printable(form(cell))
            for cell, is_gap in zip(column.tolist(), column.isna(), strict=True)
        ]
        texts.insert(0, printable(name))
        widths = [_width(text) for text in texts]
        widest, is_number = max(widths), column.dtype.kind in "iuf"
        gaps = (" " * (widest - width) for width in widths)
        columns.append([g + t if is_number else t + g for t, g in zip(texts, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (char for char in text if not unicodedata.combining(char))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in shown)


def _for_spreadsheet(table: Any) -> Any:
    """An apostrophe before whatever a spreadsheet would take for a formula keeps it text."""

    def guard(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    table = table.rename(columns=guard)
    for at, dtype in enumerate(table.dtypes):
        if dtype.kind in "OU":
            table.isetitem(at, table.iloc[:, at].map(guard))
    return table
