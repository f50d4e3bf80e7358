"""Tables: aligned for a person, CSV for a program, and guarded CSV for a spreadsheet."""

import csv
import re
import shutil
import sys
import unicodedata
from pathlib import Path
from typing import Any

from twoway.cli.messages import printable

FORMULA = re.compile(r"(?!-\d+(\.\d+)?$)(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def show(table: Any, output: Path | None = None) -> None:
    """Write a frame's columns to the file, or else to standard output."""
    from twoway.storage.atomic import replacing

    if output:
        text = _for_spreadsheet(table).to_csv(index=False, lineterminator="\r\n")
        with replacing(output) as file:
            # Excel reads UTF-8 only after a byte-order mark.
            file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    elif sys.stdout.isatty():
        say(aligned(table, shutil.get_terminal_size().columns))
    else:
        text = table.to_csv(index=False, lineterminator="\n")
        if "\r" in text:  # which the csv module may leave unquoted
            text = table.to_csv(index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        _write(text.encode())


def say(text: str = "") -> None:
    _write(f"{text}\n".encode(sys.stdout.encoding, "backslashreplace"))


def _write(data: bytes) -> None:
    """Unbuffered output takes only as much as fits, and fails only when it is given the rest."""
    rest = memoryview(data)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.flush()


def aligned(table: Any, width: float = float("inf")) -> str:
    """A frame's columns as lines. Those beyond the width go below, beside the first one again."""
    first, *others = (_padded(name, column) for name, column in table.items())
    blocks = [[first]]
    for column in others:
        used = sum(_width(each[0]) + 2 for each in blocks[-1])
        if column is others[-1] and table.columns[-1] == "title" and used + 20 <= width:
            column = [_shortened(text.rstrip(), width - used) for text in column]
        elif used + _width(column[0]) > width and len(blocks[-1]) > 1:
            blocks.append([first])
        blocks[-1].append(column)
    return "\n\n".join(
        "\n".join("  ".join(row).rstrip() for row in zip(*block, strict=True)) for block in blocks
    )


def _shortened(text: str, room: float) -> str:
    return text if len(text) <= room else text[: int(room) - 1] + "…"


def _padded(name: Any, column: Any) -> list[str]:
    """The heading and the cells at one width, with text to the left and numbers to the right."""
    form = "{}"
    if column.dtype.kind == "f" and name not in ("user", "item"):
        form = "{:.5f}" if 0 < column.abs().max() < 0.05 else "{:.3f}"
    cells = zip(column.tolist(), column.isna(), strict=True)
    texts = [printable(name), *("" if gap else printable(form.format(cell)) for cell, gap in cells)]
    widths = [_width(text) for text in texts]
    widest, is_number = max(widths), column.dtype.kind in "iuf"
    gaps = (" " * (widest - width) for width in widths)
    return [gap + text if is_number else text + gap for text, gap in zip(texts, gaps, strict=True)]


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
