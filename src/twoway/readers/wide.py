"""Tables with a row per user and a column per item, or the other way round."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import (
    find_time,
    heads_ids,
    is_row_number,
    is_time,
    plain,
    position,
    role_of,
)
from twoway.ratings.errors import InputError
from twoway.ratings.ids import factorize, spread
from twoway.ratings.items import SUMMARY, Contents, is_bookkeeping, is_polis, refuse_fillers
from twoway.ratings.matrices import note_others, refuse_twins
from twoway.ratings.scales import GAPS, is_value, listed, spell, to_number
from twoway.readers import layout
from twoway.readers.dialect import at_line
from twoway.readers.grid import Grid
from twoway.readers.info import describe
from twoway.readers.options import Options
from twoway.readers.table import (
    Table,
    from_cells,
    joined_ids,
    parse_ids,
    parse_values,
    transposed,
)

_STATISTIC = re.compile(r"s[de]|std?(dev)?|standard.*|var(iance)?|min|max|mode|count|n")


def read(grid: Grid, options: Options) -> Table:
    n_header = options.header
    if n_header is None:
        n_header = layout.count_header(grid, is_polis(grid.first) or _has_header(grid))
    width = grid.width(n_header) if n_header else max(len(row.cells) for row in grid.head)
    names = layout.header_names(grid, n_header, width)
    header = layout.header_rows(grid, n_header, width)
    text = grid.read(n_header, object, width).to_numpy()
    rows, notes = _rows_of_ratings(text, names, min(grid.margin, width - 1))
    notes += (f"{n_header - 1} more of the header's rows",) * (n_header > 1)
    text = text[rows]
    cells = parse_values(text.ravel()).reshape(text.shape)
    contents = Contents(names, cells, vars(options))
    used = [k for k in range(width) if names[k] or contents.n_filled[k]]
    if not len(rows) or not used:
        raise InputError("there are no ratings.")

    by_item = role_of(names[used[0]]) == "item" and options.user is None
    side = "item" if (options.rows == "items" if options.rows else by_item) else "user"
    options.refuse(f"a table with a row per {side}", "rating", "user" if side == "item" else "item")
    keys = _id_columns(contents, used, text, side, getattr(options, side))
    ids = joined_ids(list(text[:, keys].T)) if keys else np.arange(1, len(rows) + 1)
    if pd.isna(ids[0]) and options.header is None:
        advice = {"if it is a header too": {"header": n_header + 1}}
        raise at_line(f"the {side} id is missing.", grid.line(n_header, rows[0]), advice=advice)
    time = find_time(names, options.time, options.duplicates)
    free = used[bool(n_header) and is_row_number(names[used[0]]) and bool(keys) :]
    free = [k for k in free if k not in keys and k != time]
    marks = [row for row in header if '{"ImportId":' in row[-1]]
    if marks and options.columns is None:  # Qualtrics says which columns are questions
        free = [k for k in free if '"QID' in marks[0][k] and "_TEXT" not in marks[0][k]]
    rated, odd = contents.items(free, options.columns, options.ignore, header)
    if n_header and (unnamed := [k for k in rated if not names[k]]):
        raise at_line(f"column {unnamed[0] + 1} has no id.", grid.start)
    items = parse_ids([names[k] for k in rated]) if n_header else np.arange(1, len(rated) + 1)
    refuse_twins(items)

    values = spread(*factorize(cells[:, rated].ravel())[::-1])
    table = from_cells(ids, items, values, lambda row: grid.line(n_header, rows[row]))
    if options.duplicates in (None, "error"):
        _refuse_repeats(table, contents, text, keys, set(rated) - set(odd), side)
    contents.refuse(rated, odd, options.ignore)
    if not is_polis(names):
        refuse_fillers(values, len(values), vars(options))
    others = sorted(set(used) - set(rated) - set(keys[:1]))
    about = {names[k] or f"column {k + 1}": describe(text[:, k]) for k in others}
    info = pd.DataFrame(about, index=pd.Index(ids.tolist())) if others else None
    times = None if time is None else text[:, time].repeat(len(rated))
    table = replace(table, time=times, user_info=info, notes=grid.notes + note_others(info) + notes)
    return transposed(table) if side == "item" else table


def _rows_of_ratings(text: Any, names: list[str], first: int) -> tuple[Any, tuple[str, ...]]:
    """All but empty rows, the header that joined files repeat, and last rows of totals."""
    is_header = (text == np.array(names, object)).all(axis=1)
    rows = np.flatnonzero((text != "").any(axis=1) & ~is_header)
    n_rows = len(rows)
    for n in range(len(rows) - 1, 0, -1):
        label, n_filled = text[rows[n], first], (text[rows[n]] != "").sum()
        if SUMMARY.fullmatch(plain(label)) or (re.search(r": |( \S+){4}", label) and n_filled == 1):
            n_rows = n
        elif not _STATISTIC.fullmatch(plain(label)):  # which is an id, such as Max, above a total
            break
    return rows[:n_rows], ("totals or remarks under the table",) * (n_rows < len(rows))


def _has_header(grid: Grid) -> bool:
    """Whether the first row is item ids: words or large numbers that are no rating below it."""
    corner, *names = grid.first[grid.margin : grid.width(1)]
    below = layout.columns_of(grid, 1)[1:]
    firsts = ["".join(row.cells[grid.margin :][:1]) for row in grid.head[1:]]
    keys, ratings = [spell(name.replace(",", ".")) for name in names if name], set().union(*below)
    strangers = [key for key in keys if key not in ratings and key not in GAPS]
    if heads_ids(corner) or 2 * sum(not is_value(key) for key in strangers) > len(keys):
        return True
    if len(set(names) - {""}) < len(names):  # ids would be neither empty nor repeated
        return False
    largest = max((abs(to_number(key) or 0) for key in ratings), default=0)
    n_large = sum(abs(to_number(key) or 0) > max(largest, 10) for key in strangers)
    if (not corner and all(firsts)) or 2 * n_large > len(keys):
        return True
    if all(map(str.isdecimal, keys)) and len(keys) > 2 and keys == sorted(keys, key=float):
        raise layout.either_header(grid)
    return False


def _id_columns(contents: Contents, used: list[int], text: Any, side: str, given: Any) -> list[int]:
    """The column that is named so, or else the first, unless it holds ratings or a label."""
    names, first = contents.names, used[0]
    if given is not None:
        return [] if given is False else [position(names, name) for name in listed(given)]
    is_rated = (contents.is_number & ~contents.is_large) | contents.is_word
    n_ids = {k: len(set(text[:, k]) - {""}) for k in used if k == first or not is_rated[k]}
    n_ids |= {k: len(set(text[:, k])) for k in used if plain(names[k]) == "id"}
    named = [k for k in n_ids if heads_ids(names[k])]
    named = [k for k in named if k == first or role_of(names[k]) == side or n_ids[k] == len(text)]
    if named:
        return [min(named, key=lambda k: (role_of(names[k]) != side, k))]
    if any(names) and is_row_number(names[first]):
        return [first]
    if not is_rated[first] and not is_bookkeeping(names[first]) and 2 * n_ids[first] > len(text):
        return [first]
    own = [k for k, n in n_ids.items() if n == len(text) > 2 and not is_bookkeeping(names[k])]
    if own and is_rated[first] and own[0] == first:
        if not all(cell.strip().isdecimal() for cell in text[:, first]):
            own = own[1:]
        elif len(text) > 11 and not set(text[:, first]) <= set(text[:, first + 1 :].ravel()):
            return [first]  # more distinct values than a scale from 0 to 10 has
    if own:
        label = names[own[0]] or own[0]
        advice: Any = {"if it does": {side: label}, "to number the rows": {side: False}}
        raise InputError(f"the column {label!r} may hold the {side}s' ids.", advice=advice)
    return []


def _refuse_repeats(
    table: Table, contents: Contents, text: Any, keys: list[int], items: set[int], side: str
) -> None:
    """Two rows with one id may be a panel's waves, or two people."""
    width, labels = max(len(table.users) // len(text), 1), contents.labels
    if not keys or not pd.Series(ids := table.users[::width]).duplicated().any():
        return
    rows = pd.DataFrame(text).assign(id=ids).drop_duplicates().dropna(subset="id")
    if (is_twice := rows["id"].duplicated(keep=False)).any():
        twice = rows[rows["id"] == rows["id"][is_twice].iloc[0]]
        waves = [k for k in range(len(labels)) if k not in items and k not in keys]
        waves = [k for k in waves if not rows.duplicated(["id", k]).any()]
        wave = [labels[k] for k in sorted(waves, key=contents.n_distinct.__getitem__)[:1]]
        apart: dict[str, Any] = {side: [*(labels[k] for k in keys), *wave] if wave else False}
        apart |= {"rows": "items"} if side == "item" else {}
        later: dict[str, Any] = {"duplicates": "last"}
        if wave and (is_time(wave[0]) or plain(wave[0]) in ("year", "round", "visit")):
            later["time"] = wave[0]
        advice: Any = {
            "to keep them apart": apart,
            f"if they are one {side} and the later counts": later,
        }
        with table.naming_lines():
            cause = f"two rows have the id {twice['id'].tolist()[0]!r}."
            raise InputError(cause, *(twice.index[:2] * width), advice=advice)
