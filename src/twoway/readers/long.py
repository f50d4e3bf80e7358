"""Tables with a row per rating."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import ROLES, as_column, find_columns, find_time, plain, role_of
from twoway.ratings.errors import InputError
from twoway.ratings.items import SUMMARY, refuse_fillers
from twoway.ratings.scales import GAPS, is_value, spell
from twoway.readers.dialect import at_line, names_roles
from twoway.readers.grid import Grid
from twoway.readers.layout import MOMENT, columns_of, either_header, header_names, hold_answers
from twoway.readers.options import WIDE, Options
from twoway.readers.table import Table, parse_ids, parse_value, parse_values


def read(grid: Grid, roles: Sequence[str], options: Options) -> Table:
    options.refuse("a long table", *WIDE)
    given, header, notes = options.given(*ROLES), options.header, grid.notes
    if header is None and not (header := _is_named(grid, given)):
        header = "rating" in roles and _looks_like_names(grid)
        notes += (f"line {grid.start + 1}, as a header",) * header
    width, empty = grid.width(header), list[str]()
    sample = ([empty] * grid.margin + columns_of(grid, header) + [empty] * width)[:width]
    if header:
        names: Any = header_names(grid, header, width)
        try:
            found = find_columns(names, roles, sample, **given)
        except InputError as error:
            may_be_wide = width > 3 and len(set(sample[0])) == len(sample[0])
            if may_be_wide and error.advice and not (given or options.layout):
                error.advice["if a row has all of a user's ratings"] = {"layout": "wide"}
            raise
    else:
        is_moment = [any(keys) and all(MOMENT.match(k) for k in keys if k) for keys in sample]
        names = ["time" if is_it else k for k, is_it in enumerate(is_moment[:width])]
        found = _by_position(grid, names, sample, roles, given)
        names = [k if k in found.values() else name for k, name in enumerate(names)]
        if width > max(found.values()) + 1:
            notes += (f"the columns after number {max(found.values()) + 1}",)

    ids, time = [found["user"], found["item"]], find_time(names, options.time, options.duplicates)
    frame = _read_columns(grid, header, width, ids, found.get("rating"))
    users, items = (
        frame[k].to_numpy() if frame[k].dtype == np.int64 else parse_ids(frame[k]) for k in ids
    )
    values = parse_values(frame[found["rating"]]) if "rating" in found else None
    times = None if time is None else frame[time].to_numpy()
    table = Table(users, items, values, partial(grid.line, header), times, notes=notes)
    if header and values is not None and "rating" not in given:
        _check_guess(names[found["rating"]], values, options)
    if isinstance(users, pd.Categorical):
        table = _without_idle_rows(table, [names[k] for k in ids] if header else None)
    with table.naming_lines():
        _check_ids(table, header)
    may_be_header = options.header is None and ("rating" in (found if header else roles))
    if may_be_header and _starts_oddly(table):
        raise either_header(grid, header)
    if table.values is not None and len(table.values) > 100:  # fewer do not show their scale
        refuse_fillers(table.values, None, vars(options))
    return table


def from_frame(frame: pd.DataFrame, roles: Sequence[str], options: Options) -> Table:
    options.refuse("a long table", *WIDE)
    names, columns = list(frame), [as_column(column) for _, column in frame.items()]
    found = find_columns(names, roles, columns, **options.given(*ROLES))
    users, items, values = (columns[found[role]] if role in found else None for role in ROLES)
    time = find_time(names, options.time, options.duplicates)
    return Table(users, items, values, time=None if time is None else columns[time])


def _read_columns(
    grid: Grid, n_header: int, width: int, ids: list[int], rating: int | None
) -> pd.DataFrame:
    """Let pandas infer the ids' type, which is fast, and read them as text if that changed any."""
    types: dict[int, Any] = {} if rating is None else {rating: "category"}
    frame = grid.read(n_header, types, width)
    numbers = [k for k in ids if frame[k].dtype == np.int64 and frame[k].min() >= 0]
    is_exact = all(k in numbers or pd.api.types.infer_dtype(frame[k]) == "string" for k in ids)
    if is_exact and not (numbers and grid.has_padded_number()):
        return frame
    return grid.read(n_header, types | dict.fromkeys(ids, object), width)


def _check_guess(name: str, values: pd.Categorical, options: Options) -> None:
    """A column that is the rating only because no other is left must at least look like one."""
    is_meant = role_of(name) or options.given("order", "positive", "codes")
    if not is_meant and not any(map(is_value, values.categories[:1000])):
        advice: Any = {"if it does": {"rating": name}, "to read selections": {"rating": False}}
        raise InputError(f"the column {name!r} may not hold ratings.", advice=advice)


def _without_idle_rows(table: Table, names: list[str] | None) -> Table:
    """Leave out empty rows, the header that joined files repeat, and a last row of totals."""
    users, items, values = table.users, table.items, table.values
    is_idle = users.isna() & pd.isna(items) & (values is None or values.isna())
    if names:
        is_idle |= (users == names[0]) & (items == names[1])
    last = len(is_idle) - 1 - is_idle[::-1].argmin()
    labels = [plain(ids[last]) for ids in (users, items) if not pd.isna(ids[last])]
    is_total = labels[:1] == ["total"] and (users == users[last]).sum() == 1
    if is_total or (len(labels) == 1 and SUMMARY.fullmatch(labels[0])):
        is_idle[last], table = True, replace(table, notes=(*table.notes, "the last row (totals)"))
    if not is_idle.any():
        return table
    table = table.take(~is_idle)
    return replace(table, users=parse_ids(table.users), items=parse_ids(table.items))


def _is_named(grid: Grid, given: dict[str, Any]) -> bool:
    """Whether the first row has the names that were given, usual ones, or pandas' 0, 1, 2."""
    if any(isinstance(name, str) and not name.isdecimal() for name in given.values()):
        return True
    start = int(grid.first[0] == "")
    names, rows = grid.first[start:], [record.cells[start:] for record in grid.head[1:]]
    if rows and names == list(map(str, range(len(names)))):
        if start or not all(cell.isdecimal() for cell in rows[0][:2]):
            return True
        if len(names) > 2 and not (rows[0][0] == "0" and any(row[2:3] == ["2"] for row in rows)):
            raise either_header(grid)
    is_plain = any(re.match("(?i)user|item|rating", c) and role_of(c) for c in grid.first)
    return len(roles := names_roles(grid.first)) > 1 or bool(
        roles and is_plain and not _recurs(grid)
    )


def _recurs(grid: Grid) -> bool:
    pairs = (zip(grid.first, record.cells, strict=False) for record in grid.head[1:])
    return any(above and above == cell for row in pairs for above, cell in row)


def _looks_like_names(grid: Grid) -> bool:
    """Whether the first row is words above a column of ratings, or above columns of numbers."""
    if any(is_value(parse_value(cell)) or (cell and spell(cell) in GAPS) for cell in grid.first):
        return False
    columns = columns_of(grid, 1)[: grid.width(1)]
    is_values = [2 * sum(map(is_value, keys)) > sum(map(bool, keys)) for keys in columns]
    is_above = any(is_values[2:]) or (is_values == [True, True] and grid.width(0) == 2)
    return is_above and not _recurs(grid)


def _by_position(
    grid: Grid, names: list[Any], sample: list[Any], roles: Sequence[str], given: dict[str, Any]
) -> dict[str, int]:
    """Without a header, the columns are user, item and rating, in that order."""
    width, full = len(names), [record for record in grid.head if len(record.cells) >= 3]
    if "rating" in roles and (short := [record for record in full if len(record.cells) < width]):
        rows = short[0], max(full, key=lambda record: record.n_filled)
        cause = f"they have {len(rows[0].cells)} and {len(rows[1].cells)} fields."
        cause += " A field that contains the separator needs quotes."
        raise at_line(cause, *(row.line for row in rows))
    if width == 3 > min(len(row.cells) for row in grid.head) and not any(map(is_value, sample[2])):
        raise InputError("it is not a table: its lines have different numbers of fields.")
    if any(name is not False for name in given.values()):
        return find_columns(range(width), roles, **given)
    first = grid.margin if width - grid.margin > 2 else 0
    wanted = [role for role in roles if given.get(role) is not False]
    if width == first + 3 and names[-1] == "time":
        wanted = wanted[:2]  # a log of selections with their times
    if len(wanted) == 3 and width > first + 3:
        is_rated = hold_answers(sample[first:width])
        counts_rows = len(sample[first]) > 2 and all(
            key == str(n + (sample[first][0] == "1")) for n, key in enumerate(sample[first])
        )
        if any(is_rated[3:]) and (counts_rows or not is_rated[2]):
            cause = "it has no header, and its first three columns may not be the right ones."
            raise InputError(cause, advice={"as positions from 0": dict.fromkeys(ROLES, ...)})
    return dict(zip(wanted, range(first, width), strict=False))


def _check_ids(table: Table, n_header: int) -> None:
    for what, ids in (("user", table.users), ("item", table.items)):
        if isinstance(ids, pd.Categorical):
            if "\n" in "".join(map(str, ids.categories.tolist())):
                row = next(row for row, id_ in enumerate(ids) if "\n" in str(id_))
                raise InputError(f"the {what} id runs over several lines; check its quotes.", row)
            if (gaps := ids.isna()).any():
                advice = {"if it is a header too": {"header": n_header + 1}} if gaps[0] else {}
                raise InputError(f"the {what} id is missing.", int(gaps.argmax()), advice=advice)


def _starts_oddly(table: Table) -> bool:
    """A first row of words that never come again may be a header with unusual names."""

    def starts_with_name(column: Any) -> bool:
        word = str(column[0])
        is_word = re.fullmatch(r"[^\d]+", word) and not is_value(word) and spell(word) not in GAPS
        return bool(is_word and (column == word).sum() == 1)

    columns = [column for column in (table.users, table.items, table.values) if column is not None]
    return len(table.users) > 3 and all(map(starts_with_name, columns))
