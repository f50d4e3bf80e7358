"""Read ratings from files. The format is told from the contents; docs/data.md lists them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from twoway.ratings import Ratings
from twoway.ratings.columns import ROLES, as_column, find_columns
from twoway.ratings.scales import GAPS, listed, spell, to_number, whole_if_possible
from twoway.readers import long, rollcalls, wide
from twoway.readers.dialect import names_roles
from twoway.readers.grid import Grid
from twoway.readers.source import as_text, read_bytes, read_parquet
from twoway.readers.table import Table

__all__ = ["read_pairs", "read_ratings", "read_table"]

Source = str | os.PathLike[str] | IO[Any]


def read_ratings(
    source: Source,
    *,
    user: str | int | None = None,
    item: str | int | None = None,
    rating: str | int | None = None,
    threshold: float | None = None,
    positive: Any = None,
    order: Any = None,
    missing: Any = None,
    duplicates: str = "error",
    layout: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    codes: Mapping[Any, Any] | None = None,
    members: Source | None = None,
) -> Ratings:
    """Read a table of ratings, a matrix, a log of selections or a roll-call file.

    Parameters
    ----------
    source
        A path or an open file: delimited text, Excel or Parquet, compressed or not.
    user, item, rating
        Column names, or positions from 0, where the usual names and order do not apply.
        `rating=False` reads selections; `user=False` says that a matrix has no column of ids.
    threshold, positive, missing, duplicates
        As in `Ratings.from_arrays`.
    layout, header, separator
        "long" (a row per rating) or "wide" (a row per user), whether the first row has names, and
        what is between fields. Each is told from the file unless it is given.
    encoding, sheet
        For text that is not Unicode, and for a workbook with several tables.
    codes
        What each code means, such as `{9: "nay", 2: None}`, where None is not rated. It amends
        the code list of a roll-call format.
    members
        The file of names and parties, if it is not beside the roll-call file.

    >>> from io import StringIO
    >>> read_ratings(StringIO("user;film;stars\\nann;Up;4,5\\nann;Jaws;2\\nbob;Up;"), threshold=4)
    2 ratings of 2 items by 2 users
      below 4: 50.0%, 4 or more: 50.0%
      left out: 1 missing rating
    """
    with _naming(source):
        columns = {"user": user, "item": item, "rating": rating}
        table = _read(source, ROLES, layout, header, separator, encoding, sheet, members, **columns)
        return table.to_ratings(
            codes,
            missing,
            threshold=threshold,
            positive=positive,
            order=order,
            duplicates=duplicates,
        )


def read_table(
    source: Source, *, codes: Mapping[Any, Any] | None = None, missing: Any = None, **options: Any
) -> pd.DataFrame:
    """A file's user, item and rating columns, in its order and with its values as written.

    This is how to read a newcomer's few ratings, which take their meaning from a fitted model.
    Rows that are empty or `missing` are left out, and selections have no rating column. The
    options are those of `read_ratings` that describe the file.
    """
    with _naming(source):
        table = _read(source, ROLES, **options).decoded(codes, missing)
        frame = _pairs(table)
        if table.values is None:
            return frame
        written = pd.Categorical(as_column(table.values))
        keys, gaps = list(map(spell, written.categories)), GAPS | set(map(spell, listed(missing)))
        is_rated = np.array([*(key not in gaps for key in keys), False])[written.codes]
        numbers = [np.nan if key in gaps else to_number(key) for key in keys]
        distinct = np.array(written.categories if None in numbers else numbers)
        values = distinct[written.codes[is_rated]]
        if values.dtype.kind == "f":
            values = whole_if_possible(values)
        return frame[is_rated].assign(rating=values).reset_index(drop=True)


def read_pairs(source: Source, **options: Any) -> pd.DataFrame:
    """The user and item of each row of a file, in its order: an `X` to predict for.

    >>> from io import StringIO
    >>> read_pairs(StringIO("bob,007\\nann,7")).to_numpy().tolist()
    [['bob', '007'], ['ann', '7']]
    """
    with _naming(source):
        options["layout"] = options.get("layout") or "long"
        return _pairs(_read(source, ROLES[:2], **options))


def _read(
    source: Source,
    roles: Sequence[str],
    layout: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    members: Source | None = None,
    *,
    user: Any = None,
    item: Any = None,
    rating: Any = None,
) -> Table:
    if layout not in (None, "long", "wide"):
        raise ValueError(f"layout must be 'long' or 'wide', not {layout!r}.")
    if not (header is None or isinstance(header, bool)):
        raise ValueError(f"header must be True or False, not {header!r}.")
    if layout is None and (item is not None or rating is not None):
        layout = "long"
    given = {"user": user, "item": item, "rating": rating}
    data = read_bytes(source)
    if data.startswith(b"PAR1") and b"\0" in data:
        frame = read_parquet(data)
        is_long = layout == "long" or (not layout and {"user", "item"} <= names_roles(list(frame)))
        if is_long and not rollcalls.is_voteview(list(frame)):
            found = find_columns(list(frame), roles, **given)
            columns = {role: as_column(frame.iloc[:, k]) for role, k in found.items()}
            return Table(columns["user"], columns["item"], columns.get("rating"))
        data, header, separator = frame.to_csv(index=False).encode(), True, ","
    text = as_text(data, encoding, sheet)
    del data
    if rollcalls.is_ord(text):
        return rollcalls.read_ord(text)
    grid = Grid(text, separator)
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if rollcalls.is_public_whip(grid.first):
        return rollcalls.read_public_whip(grid, path, members)
    if rollcalls.is_voteview(grid.first):
        return rollcalls.read_voteview(grid, path, members)
    if layout is None and rollcalls.is_voteview_companion(grid.first):
        raise ValueError("This Voteview file has no votes. Give the _votes.csv that goes with it.")
    if layout == "wide" or (layout is None and wide.is_wide(grid)):
        return wide.read(grid, header, user)
    return long.read(grid, header, roles, **given)


def _pairs(table: Table) -> pd.DataFrame:
    columns = {"user": table.users, "item": table.items}
    return pd.DataFrame({name: np.asarray(ids) for name, ids in columns.items()}).infer_objects()


@contextmanager
def _naming(source: Source) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
        raise TypeError(
            f"Expected a path or an open file, not a {type(source).__name__}. For data in memory, "
            "use Ratings.from_frame or Ratings.from_matrix."
        )
    try:
        yield
    except ValueError as error:
        name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "input")
        raise ValueError(f"{name}: {str(error)[:1].lower()}{str(error)[1:]}") from None
