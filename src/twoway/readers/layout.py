"""The rules that tell a long table from a wide one, and a header from a row of ratings."""

import re
from collections import Counter
from itertools import product, zip_longest

from twoway.ratings.columns import heads_ids, plain, role_of
from twoway.ratings.errors import InputError
from twoway.ratings.items import NO_ANSWER, is_bookkeeping, is_polis
from twoway.ratings.scales import GAPS, is_value, spell, to_number
from twoway.readers.dialect import at_line, names_roles, usual_width
from twoway.readers.grid import Grid
from twoway.readers.table import clean, parse_value

MOMENT = re.compile(r"\d{9}|\d+[-/.]\d+[-/.]\d+")
COMPANIONS = (
    ("Voteview", {"bioname", "nominatedim1"}),
    ("Voteview", {"rollnumber", "yeacount"}),
    ("Polis", {"commentid", "authorid"}),
    ("Polis", {"nvotes", "nvisitors"}),
    ("MovieLens", {"movieid", "genres"}),
    ("MovieLens", {"imdbid", "tmdbid"}),
)
_CODE = re.compile(r"^[(\[{][^)\]}]*$|^[<>]?=$|\w[<>]=|^[\w/]+:$|\w\([^)]*$")
LAYOUTS = {"if it is one": {"layout": "long"}, "if it is all": {"layout": "wide"}}


def columns_of(grid: Grid, n_skipped: int) -> list[list[str]]:
    """The first rows' values, column by column, with "" for each gap."""
    rows = [record.cells[grid.margin :] for record in grid.head[n_skipped:]]
    keys = {cell: spell(parse_value(cell)) for cell in set().union(*rows)}
    keys = {cell: "" if key in GAPS else key for cell, key in keys.items()} | {"": ""}
    return [[keys[cell] for cell in column] for column in zip_longest(*rows, fillvalue="")]


def hold_answers(columns: list[list[str]], largest: float = 10) -> list[bool]:
    """Which columns are mostly yes, no, small numbers, or words that other columns have too."""
    n_columns = Counter(key for column in columns for key in set(column) - {""})
    sizes = {key: to_number(key) for key in n_columns}
    answers = {key for key, x in sizes.items() if x is not None and abs(x) <= largest}
    answers |= {key for key, x in sizes.items() if x is None and is_value(key)}
    answers |= {key for key, n in n_columns.items() if n > 1 and sizes[key] in NO_ANSWER}
    words = {key for key, n in n_columns.items() if n > 1 and not re.search(r"\d\d", key)}
    answers |= {key for key in words if sizes[key] is None and key not in columns[0]}
    return [2 * sum(map(answers.__contains__, keys)) > sum(map(bool, keys)) for keys in columns]


def refuse_others(grid: Grid, are_pairs: bool) -> None:
    """Stop at prose, at code, and at the files that come with ratings but hold none."""
    rows, names = [record.cells for record in grid.head], set(map(plain, grid.first[:50]))
    if len(roles := names_roles(grid.first)) == 3:
        return
    for maker, columns in COMPANIONS:
        if names >= columns and not {"user", "item"} <= roles:
            raise InputError(f"this {maker} file has no votes. Give the file of votes or ratings.")
    is_spaced = grid.dialect["delimiter"] == " "
    is_ragged = list(map(len, rows)).count(usual_width(grid.head)) < 0.8 * len(rows) - 1
    is_code = 2 * sum(any(map(_CODE.search, row[:3])) for row in rows) > len(rows)
    is_typed = not re.search(rb"[\t;|\d]|,\S|::", grid.text[:10_000]) and len(roles) < 2
    n_sentences = sum(bool(re.search(r"[a-z]{3}[.?!:]$", row[-1])) for row in rows)
    ends = [cell for row in rows for cell in (row[0], row[-1])]
    is_varied = len(set(ends)) == len(ends) and not any(map(is_value, ends)) and not are_pairs
    is_varied = is_varied and not heads_ids(ends[0]) and (len(rows) > 1 or grid.start > 0)
    is_prose = is_typed and (is_varied or 2 * n_sentences > len(rows) > 1)
    if is_prose or is_code or (is_spaced and is_ragged):
        raise InputError("it is not a table, but prose or code. A table of words needs a header.")


def is_wide(grid: Grid) -> bool:
    """Long, if the header names the user and the item. Otherwise wide, if several columns hold
    answers. A table that could be either is refused."""
    roles, width = names_roles(grid.first), grid.width(0) - grid.margin
    corner, *names = grid.first[grid.margin :]
    if is_polis(grid.first) or (
        heads_ids(corner) and "wave" in map(plain, names) and not roles - {"user"}
    ):
        return True
    if len(grid.head) == 1:
        is_row = any(MOMENT.match(cell) or is_value(cell) for cell in names[1:])
        is_header = (heads_ids(corner) or not corner) and (width > 3 or not is_row)
        if is_header or (width > 3 and not is_row):
            raise InputError("there are no ratings: it has only a header.")
    if len(roles) == 3 or len(grid.head) < 2 or width < 3:
        return False
    is_data = any(row.cells[0] == grid.first[0] != "" for row in grid.head[1:])
    is_data &= not is_bookkeeping(corner)  # which a second header row may repeat
    columns = columns_of(grid, 0 if is_data else 1)[:width]
    at = next((k for k, name in enumerate(grid.first) if role_of(name) == "user"), grid.margin)
    ids = ["".join(row.cells[at:][:1]) for row in grid.head[0 if is_data else 1 :]]
    has_own_rows = len(set(ids)) == len(ids)
    has_corner = not is_data and (heads_ids(corner) or not corner)
    if has_corner and "item" in map(role_of, names):
        roles.add("user")
    has_names = has_corner or not (is_data or any(map(is_value, [corner, *names])))
    is_roomy = width > 5 or (has_corner and has_own_rows and not roles - {"user"})
    is_rated = hold_answers(columns, 100 if is_roomy else 10)
    n_rated = sum(is_rated[has_corner:])
    if width == 3:  # only its corner tells it from a long table
        is_like_one = has_own_rows and all(is_rated[1:]) and not any(map(role_of, names))
        if not (is_like_one and has_names) or has_corner:
            return is_like_one and has_names
    else:
        has_pairs = {"user", "item"} <= roles
        has_times = not has_names and width == 4 and all(len(key) > 4 for key in columns[-1])
        is_few = n_rated < 2 if has_names else 2 * n_rated <= width
        if is_few or has_times or (len(roles) > 1 and (n_rated < 3 or not has_own_rows)):
            return False
        are_pairs = len(set(zip(*columns[:2], strict=True))) == len(columns[0])
        are_ids = all(to_number(key) is not None for key in columns[1]) or not is_rated[1]
        may_be_long = are_pairs and are_ids and all(columns[1]) and (has_pairs or not has_own_rows)
        is_faint = grid.first == ["", "0", "1", "2"] or (n_rated < 3 and not has_corner)
        is_broad = width > 7 or (has_corner and not has_pairs and n_rated > 3)
        if not is_faint and (not may_be_long or is_broad or is_bookkeeping(names[0])):
            return True
    raise at_line("a row could be one rating or all of a user's.", grid.start, advice=LAYOUTS)


def either_header(grid: Grid, n_above: int = 0) -> InputError:
    more, fewer = (n_above + 1, n_above) if n_above else (True, False)
    advice = {"if it is a header": {"header": more}, "if it is not": {"header": fewer}}
    return at_line("it may be a header or hold ratings.", grid.head[n_above].line, advice=advice)


def count_header(grid: Grid, has_one: bool) -> int:
    """The first row, if `has_one`, and those under it that have words above columns of answers."""
    n_rows = 1
    while n_rows < min(5, len(grid.head) - 1):
        below, cells = columns_of(grid, n_rows + 1), grid.head[n_rows].cells[grid.margin :]
        known = set().union(*below) | GAPS
        over = [c for c, is_it in zip(cells, hold_answers(below, 100), strict=False) if is_it and c]
        words = {
            cell for cell in over if spell(cell) not in known and not is_value(parse_value(cell))
        }
        are_units = not cells[0] and bool(over) and words >= set(over)
        is_corner = heads_ids(cells[0]) and not heads_ids(grid.first[0]) and cells[0].isalpha()
        if not (len(words) > max(1, len(over) / 2) or are_units or is_corner):
            break
        n_rows += 1
    return n_rows if n_rows > 1 else int(has_one)


def header_rows(grid: Grid, n_header: int, width: int) -> list[list[str]]:
    """Without the word that SurveyMonkey writes under a question that has no parts."""
    rows = [(record.cells + [""] * width)[:width] for record in grid.head[:n_header]]
    return rows[:1] + [["" if cell == "Response" else cell for cell in row] for row in rows[1:]]


def header_names(grid: Grid, n_header: int, width: int) -> list[str]:
    """The first header row with the most distinct names, or if they repeat, the rows joined."""
    rows = header_rows(grid, n_header, width) or [[""] * width]
    best = max(rows, key=lambda row: len(set(row[width // 2 :]) - {""}))
    if rows[-1][0] and not any(rows[-1][1:]):  # where pandas names its index
        best[0] = rows[-1][0]
    if len(set(best) - {""}) < sum(map(bool, best)):  # a heading spans the empty cells after it
        for row, k in product(rows[:-1], range(1, width)):
            row[k] = row[k] or row[k - 1]
        return [clean(" ".join(filter(None, column))) for column in zip(*rows, strict=True)]
    return [clean(name or max(column)) for name, *column in zip(best, *rows, strict=True)]
