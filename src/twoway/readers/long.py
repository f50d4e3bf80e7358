"""Tables with a row per rating."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twoway.columns import ROLES, RowError, find_columns, role_of
from twoway.readers.grid import Grid, names_roles
from twoway.readers.table import Table, parse_ids, parse_value, parse_values
from twoway.scales import GAPS, is_value, spell

_DIGITS = re.compile(r"0|[1-9][0-9]{0,17}")


def read(grid: Grid, header: bool | None, roles: Sequence[str] = ROLES, **given: Any) -> Table:
    is_named = _is_named(grid, given)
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
    rows = [record.cells for record in grid.head[has_header:]]
    numeric = [k for k in ids if all(_DIGITS.fullmatch("".join(row[k : k + 1])) for row in rows)]
    if numeric and grid.has_padded_number():
        numeric = []
    types = {k: object if k in ids else "category" for k in found.values()}
    frame = grid.read(has_header, {k: types[k] for k in types if k not in numeric}, width)
    if not all(frame[k].dtype == np.int64 and frame[k].min() >= 0 for k in numeric):
        frame, numeric = grid.read(has_header, types, width), []
    users, items = (frame[k].to_numpy() if k in numeric else parse_ids(frame[k]) for k in ids)
    values = parse_values(frame[found["rating"]]) if "rating" in found else None
    table = Table(users, items, values, partial(grid.lines, has_header), notes=notes)

    if not numeric:
        is_idle = pd.isna(users) & pd.isna(items) & (values is None or pd.isna(values))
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


def _is_named(grid: Grid, given: dict[str, Any]) -> bool:
    if any(isinstance(name, str) and not name.isdecimal() for name in given.values()):
        return True
    roles = names_roles(grid.first)
    if len(roles) > 1 or _recurs(grid):
        return len(roles) > 1
    return bool(roles) and any(
        re.match("(?i)user|item|rating", cell) and role_of(cell) for cell in grid.first
    )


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
    margin = min(next(k for k, cell in enumerate(row.cells) if cell) for row in grid.head)
    margin = margin if width - margin > 2 else 0
    wanted = [role for role in roles if given.get(role) is not False]
    return dict(zip(wanted, range(margin, width), strict=False))


def _check_ids(table: Table) -> None:
    for what, ids in (("user", table.users), ("item", table.items)):
        if not isinstance(ids, pd.Categorical):
            continue
        for code, id_ in enumerate(ids.categories.tolist()):
            if isinstance(id_, str) and "\n" in id_:
                raise RowError(
                    f"the {what} id runs over several lines; check its quotes.",
                    int((ids.codes == code).argmax()),
                )
        if (gaps := ids.isna()).any():
            raise RowError(f"the {what} id is missing.", int(gaps.argmax()))


def _check_first_row(table: Table) -> None:
    """A first row of words that never come again may be a header with unusual names."""
    columns = [table.users, table.items] + [table.values] * (table.values is not None)
    if len(table.users) > 3 and all(
        isinstance(column[0], str)
        and column[0].replace("_", "").replace(" ", "").isalpha()
        and not is_value(column[0])
        and spell(column[0]) not in GAPS
        and (column == column[0]).sum() == 1
        for column in columns
    ):
        raise RowError("it may be a header or a rating. Pass header=True or header=False.", 0)
