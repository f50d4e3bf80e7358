"""Take a table of any kind apart into columns, and tell which is the user, item and rating."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

ROLES = ("user", "item", "rating")

# Within a role, an earlier name wins: `movie_id` is taken before `title`.
USUAL_NAMES = {
    "user": "user uid customer member voter legislator senator mp rater reviewer reader "
    "respondent student person visitor account session",
    "item": "item iid movie film product book isbn asin document doc article paper page song "
    "track artist game business question division rollcall bill motion url title",
    "rating": "rating vote stars star score label liked like value response answer bid grade "
    "preference correct relevance relevant",
}
_RANKS = {
    role: {
        name: rank
        for rank, name in enumerate(
            word + ending for word in words.split() for ending in ("id", "", "s", "name")
        )
    }
    for role, words in USUAL_NAMES.items()
}
_NEVER_A_ROLE = re.compile(r"(unix)?(timestamp|time|date|datetime|ts|index|unnamed\d*|row|)")
_NOT_ROWS = "Expected a list of (user, item) or (user, item, rating) rows, got single values."


class RowError(ValueError):
    """A fault in certain rows, which a file reader can restate as lines of its file."""

    def __init__(self, cause: str, *rows: int) -> None:
        super().__init__(cause, *rows)
        self.cause, self.rows = cause, rows

    def at(self, unit: str, numbers: Sequence[int]) -> str:
        return f"{unit}{'s' * (len(numbers) > 1)} {' and '.join(map(str, numbers))}: {self.cause}"

    def __str__(self) -> str:
        return self.at("Row", [row + 1 for row in self.rows])


def plain(name: Any) -> str:
    """A column's name without case, punctuation or a `:type` ending."""
    return re.sub(r":\w+$|[\W_]", "", str(name).strip().casefold())


def role_of(name: Any) -> str | None:
    """The role that a column of this name usually has."""
    name = plain(name)
    return next((role for role in ROLES if name in _RANKS[role]), None)


def as_column(column: Any) -> Any:
    """A one-dimensional NumPy or pandas array in which every entry keeps its type."""
    if isinstance(column, pd.Series | pd.Index):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if isinstance(column, pd.api.extensions.ExtensionArray):
        is_plain = column.dtype.kind in "iufb" and not column.isna().any()
        return column.to_numpy() if is_plain else column
    if hasattr(column, "null_count") and hasattr(column, "to_list") and column.null_count():
        column = column.to_list()  # Polars would turn whole numbers with gaps into floats
    if not hasattr(column, "__array__"):
        if isinstance(column, str | bytes) or not np.iterable(column):
            raise TypeError(f"Expected a column of values, got {column!r}.")
        column = list(column)
        kinds = set(map(type, column))
        if len(kinds) == 1 and issubclass(kind := kinds.pop(), int | float | np.number | np.bool):
            numbers = np.array(column)
            if kind is not int or numbers.dtype.kind != "f":
                return numbers
        return np.fromiter(column, object, len(column))
    column = np.asarray(column)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"Expected one column of values, got an array of shape {column.shape}.")
    if column.dtype.kind in "UST":
        return (column.astype(str) if column.dtype.kind == "S" else column).astype(object)
    if column.dtype == np.float16 or not column.dtype.isnative:
        return np.array(column.tolist())
    return column


def as_columns(table: Any) -> tuple[list[Any], list[Any]]:
    """The names and the columns of a frame, a dict, an array or a list of rows."""
    if isinstance(table, dict) and any(map(np.isscalar, table.values())):
        raise ValueError(_NOT_ROWS)
    if isinstance(table, pd.DataFrame | dict):
        return list(table), [column for _, column in table.items()]
    if hasattr(table, "get_columns"):
        return table.columns, table.get_columns()
    if hasattr(table, "column_names"):
        return table.column_names, table.columns
    if names := getattr(getattr(table, "dtype", None), "names", None):
        return list(names), [table[name] for name in names]
    if hasattr(table, "tocoo"):
        raise TypeError("A sparse matrix is not a table of rows; use Ratings.from_matrix.")
    if isinstance(table, str | bytes) or not (np.iterable(table) or hasattr(table, "__array__")):
        raise TypeError(f"Expected a table, got {table!r}. To read a file, use read_ratings.")
    if hasattr(table, "__array__") and (array := np.asarray(table)).ndim == 2:
        return list(range(array.shape[1])), list(array.T)
    rows = list(table)
    if not rows:
        return [0, 1], [[], []]
    if isinstance(rows[0], dict):
        return list(rows[0]), [[row.get(name) for row in rows] for name in rows[0]]
    is_row = [issubclass(kind, tuple | list | np.ndarray) for kind in set(map(type, rows))]
    if not all(is_row):
        raise ValueError(_NOT_ROWS)
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        row = next(n for n, row in enumerate(rows) if len(row) != width)
        raise RowError(f"it has {len(rows[row])} fields, but the first row has {width}.", row)
    names = getattr(rows[0], "_fields", range(width))
    return list(names), [[row[k] for row in rows] for k in range(width)]


def find_columns(
    names: Sequence[Any], roles: Sequence[str] = ROLES, **given: Any
) -> dict[str, int]:
    """The position of each role's column: as given, by a usual name, or by what is left.

    A table that has nothing that could be a rating holds selections, and gets no "rating".
    """
    found = {
        role: _position(names, role, given[role])
        for role in roles
        if given.get(role) is not None and given[role] is not False
    }
    if len(set(found.values())) < len(found):
        raise ValueError("user=, item= and rating= must name different columns.")
    roles = [role for role in roles if given.get(role) is not False]
    plain_names = [plain(name) for name in names]
    for role in roles:
        ranks = _RANKS[role]
        usual = [
            k for k, name in enumerate(plain_names) if name in ranks and k not in found.values()
        ]
        if usual and role not in found:
            found[role] = min(usual, key=lambda k: ranks[plain_names[k]])
            if plain_names.count(plain_names[found[role]]) > 1:
                raise ValueError(
                    f"Two columns are named {names[found[role]]!r}; give {role}= a position."
                )
    wanted = [role for role in roles if role not in found]
    left = [
        k
        for k, name in enumerate(plain_names)
        if k not in found.values() and not _NEVER_A_ROLE.fullmatch(name)
    ]
    if len(left) > len(wanted) or wanted == ["rating"]:  # a bare "id" is then the row's number
        left = [k for k in left if plain_names[k] != "id"]
    if wanted == ["rating"]:
        left = [k for k in left if role_of(names[k]) is None]
    if wanted and not len(set(wanted) - {"rating"}) <= len(left) <= len(wanted):
        shown = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
        raise ValueError(
            f"Cannot tell which of the {len(names)} columns ({shown}) is the "
            f"{' and the '.join(wanted)}. Name them with {', '.join(f'{role}=' for role in wanted)}"
            f"{' (rating=False for selections)' * (wanted == ['rating'])}."
        )
    return found | dict(zip(wanted, left, strict=False))


def _position(names: Sequence[Any], role: str, name: Any) -> int:
    if name in names:
        return list(names).index(name)
    if str(name).isdecimal() and int(name) < len(names) and str(name) not in map(str, names):
        return int(name)
    for position, other in enumerate(names):
        if plain(other) == plain(name):
            return position
    raise ValueError(f"{role}={name!r} is not among the columns {list(names[:20])}.")
