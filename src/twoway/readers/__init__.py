"""Read ratings from files. The format is told from the contents; docs/data.md lists them."""

import io
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from twoway.ratings import Ratings, voteview
from twoway.ratings.columns import ROLES, as_column
from twoway.ratings.errors import InputError
from twoway.ratings.ids import factorize
from twoway.ratings.items import refuse_fillers
from twoway.ratings.scales import listed, order_of, spell, unrated_among
from twoway.readers import layout, long, rollcalls, source as sources, wide
from twoway.readers.dialect import names_roles
from twoway.readers.grid import Grid
from twoway.readers.options import LONG, SCALE, TEXT, WIDE, Options
from twoway.readers.source import naming
from twoway.readers.table import Table, transposed

__all__ = ["read_pairs", "read_ratings", "read_table"]

Source = str | os.PathLike[str] | IO[Any]
COLUMNS = "user", "time", "layout", *LONG, *WIDE  # the options that a known format has no use for


def read_ratings(source: Source, **options: Any) -> Ratings:
    """Read a table of ratings, a matrix, a log of selections or a roll-call file.

    Parameters
    ----------
    source : path or open file
        Delimited text, a workbook, Parquet or Matrix Market, packed or not.
    **options
        What the file cannot tell. One that does not apply to it is an error.

        - `user`, `item`, `rating`, `time`: a column's name, or its position from 0. `rating=False`
          reads selections; in a wide table, `user=False` numbers the rows and a list joins columns.
        - `layout`: "long" for a row per rating, or "wide". `rows="items"` turns a wide table round.
        - `columns`, `ignore`: which of a wide table's columns hold ratings, or which do not.
        - `header`: the number of header rows. `comments`: whether a line that starts with # is one.
        - `separator`, `encoding`, `sheet`; and `members`, a roll call's file of names and parties.
        - `codes`: what codes mean, such as `{9: "absent", 2: None}`, where None is not rated.
        - `threshold`, `positive`, `order`, `missing`, `duplicates`: as in `Ratings.from_arrays`.

    Returns
    -------
    Ratings

    Examples
    --------
    >>> read_ratings(io.StringIO("ann;Up;4,5\\nann;Jaws;2\\nbob;Up;"), threshold=4)
    2 ratings of 2 items by 2 users
      below 4: 50.0%, 4 or more: 50.0%
      left out: 1 missing rating
    """
    with naming(source):
        return read(source, said := Options(**options)).to_ratings(said)


def read_table(source: Source, **options: Any) -> pd.DataFrame:
    """Read a newcomer's few ratings, which take their meaning from a fitted model.

    Parameters
    ----------
    source, **options
        As in `read_ratings`, but for `threshold`, `positive`, `duplicates` and `time`.

    Returns
    -------
    DataFrame
        The user, item and rating of each rated row, as written and in the file's order.

    Examples
    --------
    >>> read_table(io.StringIO("me,Jaws,5")).to_numpy().tolist()
    [['me', 'Jaws', 5]]
    """
    with naming(source):
        (said := Options(**options)).refuse("read_table", *SCALE)
        rows = as_written(table := read(source, said), said)
    if table.values is None:
        return rows
    keys = list(map(spell, (written := pd.Categorical(rows["rating"])).categories))
    gaps = unrated_among(keys, None, listed(table.decoded(said)[1]) + listed(said.order))
    rows = rows[np.array([*(key not in gaps for key in keys), False])[written.codes]]
    numbers = pd.to_numeric(rows["rating"], errors="coerce")
    values = rows["rating"].infer_objects() if numbers.isna().any() else numbers
    return rows.assign(rating=values).reset_index(drop=True)


def as_written(table: Table, options: Options) -> pd.DataFrame:
    """Every row, with None for each rating that the options call missing."""
    if (values := table.decoded(options)[0]) is None:
        return _pairs(table)
    codes, distinct = factorize(as_column(values))
    gaps = set(map(spell, listed(options.missing)))
    values = np.array([*(None if spell(x) in gaps else x for x in distinct), None], object)
    return _pairs(table).assign(rating=values[codes])


def read_pairs(source: Source, **options: Any) -> pd.DataFrame:
    """Read users and items to predict for.

    Parameters
    ----------
    source, **options
        As in `read_ratings`. The table is long unless `layout` says otherwise.

    Returns
    -------
    DataFrame
        The user and item of each row, in the file's order.

    Examples
    --------
    >>> read_pairs(io.StringIO("bob,007\\nann,7")).to_numpy().tolist()
    [['bob', '007'], ['ann', '7']]
    """
    with naming(source):
        (said := Options(**options)).refuse("pairs", "rating", "codes", "missing", "order", *SCALE)
        return _pairs(read(source, said, ROLES[:2]))


def read(source: Source, options: Options, roles: Sequence[str] = ROLES) -> Table:
    """Any file as three raw columns."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    is_folder = path is not None and path.is_dir()
    data = sources.PARQUET if is_folder else sources.read_bytes(source)
    if is_folder or (data.startswith(sources.PARQUET) and b"\0" in data):
        options.refuse("Parquet", "sheet", *TEXT)
        frame = sources.read_parquet(path if is_folder else io.BytesIO(data))
        has_pairs = {"user", "item"} <= names_roles(list(frame))
        is_long = _layout(options) == "long" if _layout(options) else has_pairs
        if is_long and not voteview.is_votes(list(frame)):
            options.refuse("Parquet", "encoding", "members")
            return long.from_frame(frame, roles, options)
        text = frame.to_csv(index=False, lineterminator="\n").encode()
        table = _from_grid(Grid(text, ",", False), path, replace(options, header=1), roles, False)
        orders = [order_of(as_column(column)) for _, column in frame.items()]
        for order in (order.astype(str) for order in orders if order is not None):
            if set(getattr(table.values, "categories", [None])) <= set(order):
                return replace(table, values=table.values.set_categories(order, ordered=True))
        return table
    if data.startswith(sources.WORKBOOK):
        options.refuse("a workbook", "separator")
        grid = Grid(sources.read_sheet(data, options.sheet), ",", options.comments)
        return _from_grid(grid, path, options, roles, False)
    options.refuse("text", "sheet")
    data = sources.as_text(data, options.encoding)
    if data.startswith(b"%%MatrixMarket"):
        return _from_matrix_market(data, options)
    if rollcalls.is_ord(data):
        options.refuse("an .ord file", "members", *COLUMNS, *TEXT)
        return rollcalls.read_ord(data, options)
    return _from_grid(Grid(data, options.separator, options.comments), path, options, roles, True)


def _from_grid(
    grid: Grid, path: Path | None, options: Options, roles: Sequence[str], is_text: bool
) -> Table:
    if (is_whip := rollcalls.is_public_whip(grid.first)) or voteview.is_votes(grid.first):
        options.refuse("a roll-call file", *COLUMNS, *["header"] * (options.header != 1))
        reader = rollcalls.read_public_whip if is_whip else rollcalls.read_voteview
        return reader(grid, path, options)
    options.refuse("this file", "members", *["encoding"] * (not is_text))
    stated = _layout(options) or ("rating" not in roles) * "long"
    if not _layout(options):
        layout.refuse_others(grid, are_pairs=bool(stated))
    if stated == "wide" or (not stated and layout.is_wide(grid)):
        return wide.read(grid, options)
    return long.read(grid, roles, options)


def _layout(options: Options) -> str:
    """The layout that the options state or imply, if any."""
    is_wide = options.given(*WIDE) or options.user is False or isinstance(options.user, list)
    return options.layout or ("wide" if is_wide else "long" if options.given(*LONG) else "")


def _from_matrix_market(text: bytes, options: Options) -> Table:
    """Its ids are the row and column numbers that it has, from 1."""
    from scipy.io import mmread  # which is slow to import

    options.refuse("Matrix Market", "members", *TEXT, *(set(COLUMNS) - {"rows"}))
    try:
        matrix = mmread(io.BytesIO(text))
    except (ValueError, OverflowError) as error:
        raise InputError(f"it cannot be read as Matrix Market ({error}).") from None
    if isinstance(matrix, np.ndarray):
        (users, items), values = np.indices(matrix.shape).reshape(2, -1), matrix.ravel()
        refuse_fillers(values, len(values), vars(options))
    else:
        users, items, values = matrix.row, matrix.col, matrix.data
    table = Table(users + 1, items + 1, None if b"pattern" in text.partition(b"\n")[0] else values)
    return transposed(table) if options.rows == "items" else table


def _pairs(table: Table) -> pd.DataFrame:
    columns = {"user": table.users, "item": table.items}
    return pd.DataFrame({name: np.asarray(ids) for name, ids in columns.items()}).infer_objects()
