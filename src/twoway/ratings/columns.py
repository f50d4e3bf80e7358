"""Take a table of any kind apart into columns, and tell which is the user, item and rating."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from twoway.ratings.errors import InputError, listing

ROLES = ("user", "item", "rating")

# Within a role, an earlier name wins: `movie_id` is taken before `title`.
USUAL_NAMES = {
    "user": "user uid customer member voter legislator senator mp rater reviewer reader respondent "
    "participant student person worker annotator critic visitor account session",
    "item": "item iid movie film product book isbn asin document doc article paper page song "
    "track artist game business question division rollcall bill motion commentid restaurant "
    "recipe joke tid url title",
    "rating": "rating vote stars star score label liked like value response resp answer bid grade "
    "preference correct relevance relevant",
}
_RANKS = {
    role: [word + ending for word in words.split() for ending in ("id", "", "s", "name")]
    for role, words in USUAL_NAMES.items()
}
_ROLE_OF = {name: role for role, names in _RANKS.items() for name in names}
_LAST_RESORTS = re.compile(r"(account|session|url|title|page)(id|s|name)?")
_TIME = re.compile(
    r"(unix|event|(unix)?review|rating|vote|start|end)?(timestamp|time|date|datetime|ts)(ms|utc)?"
    r"|(creat|updat|modifi|rat|vot|submitt|answer)ed(at|on)?|wave"
)
_ROW_NUMBER = re.compile(r"index|unnamed\d*|row|rownames?|no|nr|")
_NOT_ROWS = "Expected a list of (user, item) or (user, item, rating) rows, got single values."


def plain(name: Any) -> str:
    """A column's name without case, punctuation or a `:type` ending."""
    return re.sub(r":\w+$|[\W_]", "", str(name).strip().casefold())


def role_of(name: Any) -> str | None:
    """The role that a column of this name usually has."""
    return _ROLE_OF.get(plain(name))


def is_time(name: Any) -> bool:
    return bool(_TIME.fullmatch(plain(name)))


def is_row_number(name: Any) -> bool:
    return bool(_ROW_NUMBER.fullmatch(plain(name)))


def is_id_name(name: Any) -> bool:
    """Whether a name is like `id`, `subject_id` or `ResponseId`, and unlike `valid`."""
    return bool(re.search(r"(^|[\W_])(?i:p?id)$|[a-z]I[Dd]$", re.sub(r":\w+$", "", str(name))))


def heads_ids(name: Any) -> bool:
    """Whether a column of this name, in a matrix, would say whose row it is."""
    return role_of(name) in ROLES[:2] or plain(name) in ("name", "subject") or is_id_name(name)


def keys_side(name: Any, side: str) -> bool:
    """Whether a column of this name holds the ids in a table about users, or about items."""
    return plain(name) in ("id", side) or (role_of(name) == side and is_id_name(name))


def as_column(column: Any) -> Any:
    """A one-dimensional NumPy or pandas array in which every entry keeps its type."""
    if isinstance(column, pd.Series | pd.Index):
        column = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    if isinstance(column, pd.api.extensions.ExtensionArray):
        is_plain = column.dtype.kind in "iufb" and not column.isna().any()
        return column.to_numpy() if is_plain else column
    if not isinstance(column, np.ndarray | list) and nw.dependencies.is_into_series(column):
        column = nw.from_native(column, series_only=True)
        if column.dtype == nw.Enum:
            return pd.Categorical(column.to_list(), column.cat.get_categories().to_list(), True)
        # NumPy would turn whole numbers with gaps into floats.
        column = column.to_list() if column.null_count() else column.to_numpy()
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
    """The names and the columns of a frame of any library, a dict, an array or a list of rows."""
    if isinstance(table, dict) and any(map(np.isscalar, table.values())):
        raise ValueError(_NOT_ROWS)
    if isinstance(table, pd.DataFrame | dict):
        return list(table), [column for _, column in table.items()]
    if hasattr(table, "schema"):
        frame = nw.from_native(table).lazy().collect()
        return frame.columns, [frame[name].to_native() for name in frame.columns]
    if names := getattr(getattr(table, "dtype", None), "names", None):
        return list(names), [table[name] for name in names]
    if hasattr(table, "tocoo"):
        raise TypeError("A sparse matrix is not a table of rows; use Ratings.from_matrix.")
    if isinstance(table, str | bytes) or not (np.iterable(table) or hasattr(table, "__array__")):
        raise TypeError(f"Expected a table, got {table!r}. To read a file, use read_ratings.")
    if hasattr(table, "__array__") and (array := np.asarray(table)).ndim == 2:
        return list(range(array.shape[1])), list(array.T)
    if not (rows := list(table)):
        return [0, 1], [[], []]
    if isinstance(rows[0], dict):
        return list(rows[0]), [[row.get(name) for row in rows] for name in rows[0]]
    if not all(issubclass(kind, tuple | list | np.ndarray) for kind in set(map(type, rows))):
        raise ValueError(_NOT_ROWS)
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        row = next(n for n, row in enumerate(rows) if len(row) != width)
        raise InputError(f"it has {len(rows[row])} fields, but the first row has {width}.", row)
    names = getattr(rows[0], "_fields", range(width))
    return list(names), [[row[k] for row in rows] for k in range(width)]


def find_columns(
    names: Sequence[Any], roles: Sequence[str] = ROLES, columns: Sequence[Any] = (), **given: Any
) -> dict[str, int]:
    """The position of each role's column: as given, by a usual name, or by what is left.

    A table that has nothing that could be a rating holds selections, and gets no "rating".
    `columns`, or their first rows, show whether a column named `id` merely numbers the rows.
    """
    roles = [role for role in roles if given.get(role) is not False]
    found = {role: position(names, given[role]) for role in roles if given.get(role) is not None}
    if len(set(found.values())) < len(found):
        raise InputError("the user, the item and the rating must be different columns.")
    keys = [plain(name) for name in names]
    for role in roles:
        usual = [k for k, key in enumerate(keys) if _ROLE_OF.get(key) == role]
        if role not in found and (usual := [k for k in usual if k not in found.values()]):
            found[role] = best = min(usual, key=lambda k: _RANKS[role].index(keys[k]))
            if len(twins := [k for k in usual if keys[k] == keys[best]]) > 1:
                advice: Any = {f"for column {k + 1}": {role: k} for k in twins}
                raise InputError(f"two columns are named {names[best]!r}.", advice=advice)

    wanted = [role for role in roles if role not in found]
    left = [k for k in range(len(names)) if k not in found.values()]
    left = [k for k in left if not is_time(names[k]) and not is_row_number(names[k])]
    spare = [k for k in left if is_id_name(names[k]) and not role_of(names[k])]
    if wanted == ["rating"]:
        left = [k for k in left if not role_of(names[k]) and k not in spare]
    if wanted and not len(set(wanted) - {"rating"}) <= len(left) <= len(wanted):
        advice = {"to name the column" + "s" * (len(wanted) > 1): dict.fromkeys(wanted, ...)}
        if len(wanted) == 1 < len(left) < 4:
            advice = {f"for column {k + 1}": {wanted[0]: names[k]} for k in left}
        raise InputError(
            f"cannot tell which of the {len(names)} columns ({listing(names)}) is the "
            f"{' and the '.join(wanted)}.",
            advice=advice | ({"for selections": {"rating": False}} if wanted == ["rating"] else {}),
        )
    found |= dict(zip(wanted, left, strict=False))

    for k, role in product(set(spare) - set(found.values()), ROLES[:2]):
        is_bare = keys[k] == "id" and role == "user" and columns
        is_bare = is_bare and not pd.Series(as_column(columns[k])).is_unique
        if given.get("user") is given.get("item") is None and (
            is_bare or _LAST_RESORTS.fullmatch(keys[found[role]])
        ):
            advice = {f"for column {at + 1}": {role: names[at]} for at in (k, found[role])}
            raise InputError(f"two columns could be the {role}.", advice=advice)
    return found


def position(names: Sequence[Any], name: Any) -> int:
    """Where a column is, given its name, its name in another case, or its position from 0."""
    if name in names:
        return list(names).index(name)
    if isinstance(name, str) and name in (texts := list(map(str, names))):
        return texts.index(name)
    if str(name).isdecimal() and int(name) < len(names):
        return int(name)
    if plain(name) in (keys := list(map(plain, names))):
        return keys.index(plain(name))
    raise InputError(f"{name!r} is not among the columns ({listing(names, 20)}).")


def find_time(names: Sequence[Any], time: Any, duplicates: str | None) -> int | None:
    """The column that tells which of two ratings is the later, if that matters and there is one."""
    if time is False or (time is None and duplicates != "last"):
        return None
    if time is not None:
        if duplicates != "last":
            advice = {"to take the later of two ratings": {"duplicates": "last"}}
            raise InputError("a time only tells which of two ratings counts.", advice=advice)
        return position(names, time)
    found = [k for k, name in enumerate(names) if is_time(name)]
    found = [k for k in found if plain(names[k]) == "timestamp"] or found
    if len(found) > 1:
        advice = {f"to go by column {k + 1}": {"time": names[k]} for k in found}
        raise InputError("several columns hold times.", advice=advice)
    return found[0] if found else None


def refuse_unused(names: Sequence[Any], used: Any, is_log: bool = False) -> None:
    """A model would ignore any other column of X, while its user believed that it counted."""
    unused = [name for k, name in enumerate(names) if k not in used]
    if unused := [n for n in unused if not (is_log and (is_time(n) or is_row_number(n)))]:
        raise ValueError(
            f"X takes two columns of ids, user and item, so {listing(unused)} would be ignored. "
            "Leave that out. What is known of users or items goes in user_info= or item_info=."
        )
