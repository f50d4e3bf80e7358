"""Tables with a row per user and a column per item."""

from dataclasses import replace
from functools import partial
from itertools import zip_longest
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import find_columns, plain, role_of
from twoway.ratings.scales import GAPS, MAX_CLASSES, is_value, spell, to_number
from twoway.readers.dialect import names_roles
from twoway.readers.grid import Grid
from twoway.readers.table import Table, from_cells, parse_ids, parse_value, parse_values

_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg"}
_NO_ANSWER = 99, 999  # as surveys code it


def is_wide(grid: Grid) -> bool:
    """Whether most columns hold ratings."""
    roles = names_roles(grid.first)
    if len(roles) == 3 or len(grid.head) < 2 or grid.width(False) < 3:
        return False
    is_data = any(row.cells[0] == grid.first[0] != "" for row in grid.head[1:])
    columns = _columns(grid, skip=0 if is_data else 1)
    corner, *names = grid.first[grid.margin :]
    is_rated = _hold_ratings(columns)
    n_rated = sum(rated and any(column) for rated, column in zip(is_rated, columns, strict=True))
    has_own_rows = len(set(columns[0])) == len(columns[0])
    if n_rated < 3 or len(columns) == 3:  # as narrow as a long table, so only its corner can tell
        if not has_own_rows or not all(is_rated[1:]) or any(map(role_of, names)):
            return False
        if not corner or _heads_ids(corner):
            return True
        if is_value(corner) or any(map(is_value, names)):
            return False
        raise _either_layout(grid)
    has_timestamps = n_rated == 3 and all(len(cell) > 4 for cell in columns[-1])
    has_pairs = {"user", "item"} <= roles
    if has_timestamps or 2 * sum(is_rated) <= len(columns) or (has_pairs and not has_own_rows):
        return False
    pairs = set(zip(*columns[:2], strict=True))
    could_be_ids = len(pairs) == len(columns[0]) and None not in map(to_number, columns[1])
    could_be_long = could_be_ids and (has_pairs or not has_own_rows) and len(columns) < 8
    if could_be_long or grid.first == ["", "0", "1", "2"]:
        raise _either_layout(grid)
    return True


def read(grid: Grid, header: bool | None, user: Any = None) -> Table:
    has_header = _has_header(grid) if header is None else header
    width = grid.width(True) if has_header else max(len(row.cells) for row in grid.head)
    cells = grid.read(has_header, object, width).to_numpy()
    is_filled = cells != ""
    rows = np.flatnonzero(is_filled.any(axis=1))
    has_totals = len(rows) > 1 and plain(cells[rows[-1], min(grid.margin, width - 1)]) in _SUMMARIES
    rows = rows[: len(rows) - has_totals]
    names: list[Any] = grid.first[:width] if has_header else [""] * width
    used = [k for k in range(width) if names[k] or is_filled[:, k].any()]
    sample = [list(column) for column in cells[rows[:100]].T[used]]
    is_rated = dict(zip(used, _hold_ratings(sample), strict=True))
    if not any(is_rated.values()):  # labels such as A and B
        is_rated = {k: k != used[0] for k in used}

    if plain(names[used[-1]]) in _SUMMARIES:
        is_rated[used[-1]] = False

    id_column = _id_column(names, used, is_rated, sample, user)
    if id_column is not None and user is None and not is_rated[id_column]:
        id_column = None if _is_label(names[id_column], cells[rows, id_column]) else id_column
    ids = np.arange(1, len(rows) + 1) if id_column is None else parse_ids(cells[rows, id_column])
    rated = [k for k in used if is_rated[k] and k != id_column]
    others = [k for k in used if not is_rated[k] and k != id_column]
    if has_header and (unnamed := [k for k in rated if not names[k]]):
        raise ValueError(f"Line {grid.head[0].line}: column {unnamed[0] + 1} has no item id.")
    items = parse_ids([names[k] for k in rated]) if has_header else np.arange(1, len(rated) + 1)

    lines = partial(grid.lines, has_header)
    values = parse_values(cells[:, rated][rows].ravel())
    table = from_cells(ids, items, values, lambda which: lines(rows[list(which)].tolist()))
    described = {names[k] or f"column {k + 1}": cells[rows, k] for k in others}
    info = pd.DataFrame(described, index=pd.Index(ids.tolist())) if others else None
    notes = grid.notes + ((f"{', '.join(described)} (not ratings)",) if others else ())
    notes += ("the last row (totals)",) * has_totals
    table = replace(table, notes=notes, is_matrix=True)
    if user is None and id_column is not None and role_of(names[id_column]) == "item":
        return replace(table, users=table.items, items=table.users, item_info=info)
    return replace(table, user_info=info)


def _heads_ids(name: str) -> bool:
    return bool(role_of(name)) or plain(name) in ("id", "name")


def _is_label(name: str, cells: Any) -> bool:
    """Whether a column is like a party, which many rows share, and so holds no ids."""
    return role_of(name) is None and 2 * len(set(parse_ids(cells))) <= len(cells)


def _either_layout(grid: Grid) -> ValueError:
    return ValueError(
        f"Line {grid.head[0].line}: a row could be one rating or all of a user's ratings. "
        "Pass layout='long' or layout='wide'."
    )


def _columns(grid: Grid, skip: int) -> list[list[str]]:
    rows = (record.cells for record in grid.head[skip:])
    columns = [list(column) for column in zip_longest(*rows, fillvalue="")]
    return columns[grid.margin : grid.width(False)] or [[""]]


def _hold_ratings(columns: list[list[str]]) -> list[bool]:
    """Which columns are mostly yes, no or numbers of the size that is usual in this table."""
    keys = {cell: spell(parse_value(cell)) for cell in set().union(*columns)}
    sizes = {cell: abs(to_number(key) or 0) for cell, key in keys.items() if is_value(key)}
    filled = [[cell for cell in column if keys[cell] not in GAPS] for column in columns]
    tops = [max(sizes.get(cell, 0) for cell in column) for column in filled if column]
    usual = median(tops or [0])
    top = MAX_CLASSES - 1 if usual > 10 and len(tops) > 4 else 10
    fitting = {cell for cell, size in sizes.items() if size <= top}
    coded = fitting | {cell for cell, size in sizes.items() if size in _NO_ANSWER}
    return [
        2 * sum(cell in fitting for cell in column) > len(column)
        or not column
        or (k > 0 and coded.issuperset(column))
        for k, column in enumerate(filled)
    ]


def _has_header(grid: Grid) -> bool:
    """Whether the first row is item ids: words or large numbers that are no rating below it."""
    corner, *names = grid.first[grid.margin : grid.width(True)]
    cells_below = {cell for row in grid.head[1:] for cell in row.cells[1:]}
    ratings = {spell(parse_value(cell)) for cell in cells_below} | GAPS
    keys = [spell(parse_value(name)) for name in names if name]
    strangers = [key for key in keys if key not in ratings]
    n_words = sum(not is_value(key) for key in strangers)
    if _heads_ids(corner) or 2 * n_words > len(keys):
        return True
    if len(set(names) - {""}) < len(names):  # ids would be neither empty nor repeated
        return False
    firsts = ["".join(row.cells[grid.margin :][:1]) for row in grid.head[1:]]
    n_large = sum(abs(to_number(key) or 0) > 10 for key in strangers)
    if (not corner and all(firsts)) or 2 * n_large > len(keys):
        return True
    if all(map(str.isdecimal, keys)) and len(keys) > 2 and keys == sorted(keys, key=float):
        raise ValueError(
            f"Line {grid.head[0].line}: it may be item ids or ratings. Pass header=True or "
            "header=False."
        )
    return False


def _id_column(
    names: list[str], used: list[int], is_rated: dict[int, bool], sample: list[list[str]], user: Any
) -> int | None:
    if user is not None:
        return None if user is False else find_columns(names, ["user"], user=user)["user"]
    first, cells = used[0], sample[0]
    named = [k for k in used if not is_rated[k] and role_of(names[k]) == "user"]
    if named:
        return named[0]
    is_corner = any(names) and (_heads_ids(names[first]) or not plain(names[first]))
    if is_corner or not is_rated[first]:
        return first
    are_numbers = all(cell.strip().isdecimal() for cell in cells)
    if are_numbers and len(set(cells)) == len(cells) > 2:
        # More distinct values than a scale from 0 to 10 has, and some that no other column has.
        if len(cells) > 11 and not set(cells) <= set().union(*sample[1:]):
            return first
        raise ValueError("The first column may be user ids or ratings. Pass user=0 or user=False.")
    return None
