"""Tables with a row per rating."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import ROLES, find_columns, role_of
from twoway.ratings.errors import InputError
from twoway.ratings.scales import GAPS, is_value, spell
from twoway.readers.dialect import names_roles
from twoway.readers.grid import Grid
from twoway.readers.table import Table, parse_ids, parse_value, parse_values

_MOMENT = re.compile(r"\d{9}|\d+[-/.]\d+[-/.]\d+")
_HEADER_OR_NOT = "it may be a header or a rating. Pass header=True or header=False."


def read(grid: Grid, header: bool | None, roles: Sequence[str] = ROLES, **given: Any) -> Table:
    is_named = header is None and _is_named(grid, given)
    has_header = (
        (is_named or ("rating" in roles and _looks_like_names(grid))) if header is None else header
    )
    width = grid.width(has_header)
    notes = grid.notes
    if has_header:
        found = find_columns(grid.first[:width], roles, **given)
        if header is None and not is_named:
            notes += (f"line {grid.head[0].line}, as a header",)
    else:
        found = _by_position(grid, width, roles, given)
        if width > max(found.values()) + 1:
            notes += (f"the columns after number {max(found.values()) + 1}",)

    ids = [found["user"], found["item"]]
    frame = _read_columns(grid, has_header, width, ids, found.get("rating"))
    users, items = (
        frame[k].to_numpy() if frame[k].dtype == np.int64 else parse_ids(frame[k]) for k in ids
    )
    values = parse_values(frame[found["rating"]]) if "rating" in found else None
    table = Table(users, items, values, partial(grid.lines, has_header), notes=notes)
    if has_header and values is not None and given.get("rating") is None:
        _check_guess(grid.first[found["rating"]], values)

    if isinstance(users, pd.Categorical) and isinstance(items, pd.Categorical):
        is_idle = users.isna() & items.isna() & (values is None or values.isna())
        if has_header:  # files that were joined repeat it
            is_idle |= (users == grid.first[ids[0]]) & (items == grid.first[ids[1]])
        if is_idle.any():
            table = table.take(~is_idle)
            table = replace(table, users=parse_ids(table.users), items=parse_ids(table.items))
    with table.naming_lines():
        _check_ids(table)
        if header is None and not has_header and "rating" in roles:
            _check_first_row(table)
    return table


def _read_columns(
    grid: Grid, has_header: bool, width: int, ids: list[int], rating: int | None
) -> pd.DataFrame:
    """Let pandas infer the ids' type, which is fast, and read them as text if that changed any."""
    types: dict[int, Any] = {} if rating is None else {rating: "category"}
    frame = grid.read(has_header, types, width)
    numbers = [k for k in ids if frame[k].dtype == np.int64 and frame[k].min() >= 0]
    is_exact = all(k in numbers or pd.api.types.infer_dtype(frame[k]) == "string" for k in ids)
    if is_exact and not (numbers and grid.has_padded_number()):
        return frame
    return grid.read(has_header, types | dict.fromkeys(ids, object), width)


def _check_guess(name: str, values: pd.Categorical) -> None:
    """A column that is the rating only because no other is left must at least look like one."""
    if role_of(name) is None and not any(map(is_value, values.categories[:1000])):
        raise ValueError(
            f"The column {name!r} may not hold ratings. Pass rating={name!r} if it does, or "
            "rating=False to read selections."
        )


def _is_named(grid: Grid, given: dict[str, Any]) -> bool:
    if any(isinstance(name, str) and not name.isdecimal() for name in given.values()):
        return True
    if _is_numbered(grid):
        return True
    roles = names_roles(grid.first)
    if len(roles) > 1 or _recurs(grid):
        return len(roles) > 1
    return bool(roles) and any(
        re.match("(?i)user|item|rating", cell) and role_of(cell) for cell in grid.first
    )


def _is_numbered(grid: Grid) -> bool:
    """Whether the first row is the header 0, 1, 2 that pandas writes above unnamed columns."""
    start = int(grid.first[0] == "")
    names, rows = grid.first[start:], [record.cells[start : start + 2] for record in grid.head[1:]]
    if not rows or names != list(map(str, range(len(names)))):
        return False
    if start or not all(cell.isdecimal() for cell in rows[0]):
        return True
    fits_below = rows[0][0] == "0" and any(row.cells[2:3] == ["2"] for row in grid.head[1:])
    if len(names) > 2 and not fits_below:
        raise ValueError(f"Line {grid.head[0].line}: {_HEADER_OR_NOT}")
    return False


def _recurs(grid: Grid) -> bool:
    return any(
        a and a == b for row in grid.head[1:] for a, b in zip(grid.first, row.cells, strict=False)
    )


def _looks_like_names(grid: Grid) -> bool:
    """Whether the first row is words above a column of ratings, or above columns of numbers."""
    width = grid.width(True)
    first, rows = grid.first[:width], [record.cells for record in grid.head[1:]]
    if not rows or _recurs(grid):
        return False
    if any(is_value(parse_value(cell)) or (cell and spell(cell) in GAPS) for cell in first):
        return False
    is_values = []
    for k in range(width):
        cells = [parse_value(row[k]) for row in rows if k < len(row) and spell(row[k]) not in GAPS]
        is_values.append(bool(cells) and 2 * sum(map(is_value, cells)) > len(cells))
    return any(is_values[2:]) if width > 2 else all(is_values) and grid.width(False) == 2


def _by_position(
    grid: Grid, width: int, roles: Sequence[str], given: dict[str, Any]
) -> dict[str, int]:
    """Without a header, the columns are user, item and rating, in that order."""
    full = [record for record in grid.head if len(record.cells) >= 3]
    for record in full:
        if len(record.cells) < width and "rating" in roles:
            longest = max(full, key=lambda record: record.n_filled)
            raise ValueError(
                f"Lines {record.line} and {longest.line}: they have {len(record.cells)} and "
                f"{len(longest.cells)} fields. A field that contains the separator needs quotes."
            )
    if any(name is not None and name is not False for name in given.values()):
        return find_columns(range(width), roles, **given)
    margin = grid.margin if width - grid.margin > 2 else 0
    wanted = [role for role in roles if given.get(role) is not False]
    if width == margin + 3 and all(
        _MOMENT.match("".join(row.cells[width - 1 :])) for row in grid.head
    ):
        wanted = wanted[:2]  # a log of selections with their times
    return dict(zip(wanted, range(margin, width), strict=False))


def _check_ids(table: Table) -> None:
    for what, ids in (("user", table.users), ("item", table.items)):
        if not isinstance(ids, pd.Categorical):
            continue
        if "\n" in "".join(map(str, ids.categories.tolist())):
            row = next(row for row, id_ in enumerate(ids) if "\n" in str(id_))
            raise InputError(f"the {what} id runs over several lines; check its quotes.", row)
        if (gaps := ids.isna()).any():
            raise InputError(f"the {what} id is missing.", int(gaps.argmax()))


def _check_first_row(table: Table) -> None:
    """A first row of words that never come again may be a header with unusual names."""

    def starts_with_name(column: Any) -> bool:
        word = str(column[0])
        is_word = re.fullmatch(r"[^\d]+", word) and not is_value(word) and spell(word) not in GAPS
        return bool(is_word and (column == word).sum() == 1)

    columns = [column for column in (table.users, table.items, table.values) if column is not None]
    if len(table.users) > 3 and all(map(starts_with_name, columns)):
        raise InputError(_HEADER_OR_NOT, 0)
