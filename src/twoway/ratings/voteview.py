"""Voteview's table of votes, which comes as a file or as a frame."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import as_column, plain
from twoway.ratings.ids import factorize, spread

# Paired and announced positions count; 0 is "not a member", and 7 to 9 are present or absent.
CODES = {code: "yea" if 1 <= code <= 3 else "nay" if 4 <= code <= 6 else None for code in range(10)}
PRESIDENTS = range(99869, 99930)  # their ICPSR ids


def is_votes(names: Sequence[Any]) -> bool:
    return {"icpsr", "rollnumber", "castcode"} <= set(map(plain, names[:50]))


def votes(names: Sequence[Any], columns: Sequence[Any]) -> tuple[Any, Any, Any, Any]:
    """The member, roll call, cast code and row of each vote but the President's."""
    table = dict(zip(map(plain, names), map(as_column, columns), strict=True))
    members = numbers(table["icpsr"])
    rows = np.flatnonzero(~members.isin(PRESIDENTS))
    return members[rows], rollcall_ids(table)[rows], table["castcode"][rows], rows


def rollcall_ids(table: Any) -> pd.Categorical:
    """Ids such as S109-0001, since roll numbers restart with each congress and chamber."""
    names = ["chamber", "congress", "rollnumber"]
    parts = pd.DataFrame({name: numbers(table[name]) for name in names if name in table})
    codes = parts.groupby(list(parts), observed=True, sort=False, dropna=False).ngroup().to_numpy()
    distinct = parts.drop_duplicates().astype(object).reindex(columns=names).to_numpy(na_value="")
    ids = [f"{str(c)[:1].upper()}{n}-{r:0>4}".lstrip("-") if r else None for c, n, r in distinct]
    return spread(ids, codes)


def numbers(cells: Any) -> pd.Categorical:
    """Whole numbers, even if a spreadsheet has grouped their thousands. Words stay."""
    codes, distinct = factorize(as_column(cells))
    texts = [re.sub(r"[,.\s](?=\d{3}$)|\.0$", "", str(cell).strip()) for cell in distinct]
    return spread([int(text) if text.isdecimal() else text or None for text in texts], codes)
