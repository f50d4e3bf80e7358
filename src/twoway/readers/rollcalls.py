"""Parliament votes: the Public Whip's matrix, and Voteview's CSV and `.ord` files."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings.columns import plain
from twoway.ratings.scales import spell
from twoway.readers.grid import Grid
from twoway.readers.source import as_text, read_bytes
from twoway.readers.table import Table, from_cells, parse_ids, parse_values, spread

# Tellers (1 and 5) count with their side; 3 is a vote in both lobbies.
PUBLIC_WHIP_CODES = {1: "aye", 2: "aye", 4: "no", 5: "no", 3: None, -9: None}
# Paired and announced positions count; 0 is "not a member", and 7 to 9 are present or absent.
VOTEVIEW_CODES = (
    dict.fromkeys((1, 2, 3), "yea") | dict.fromkeys((4, 5, 6), "nay") | dict.fromkeys((0, 7, 8, 9))
)
PARTIES = {100: "Democrat", 200: "Republican", 328: "Independent"}
PRESIDENTS = range(99869, 99930)  # their ICPSR ids
PRESIDENTS_STATE = 99  # their state code in an .ord file
PRESIDENT_NOTE = ("the President's positions",)

_ROLLCALL = ["chamber", "congress", "rollnumber"]
_ORD_LINE = re.compile(
    r"([ \d]{2}\d)([ \d]{4}\d)([ \d]\d)[ \d]{2}(.{8})([ \d]{3})..(.{11})(\d+)",
    re.ASCII,
)


def is_public_whip(names: Sequence[str]) -> bool:
    has_mps = any(name.casefold().startswith("mpid") for name in names)
    return has_mps and {"date", "voteno"} <= set(map(plain, names))


def is_voteview(names: Sequence[Any]) -> bool:
    return {"icpsr", "rollnumber", "castcode"} <= set(map(plain, names[:50]))


def is_voteview_companion(names: Sequence[Any]) -> bool:
    """Whether these are the columns of the members or of the roll calls."""
    found = set(map(plain, names[:50]))
    return {"bioname", "nominatedim1"} <= found or {"rollnumber", "yeacount"} <= found


def is_ord(text: bytes) -> bool:
    lines = text[:20_000].decode(errors="replace").split("\n")[:6]
    matches = (_ORD_LINE.fullmatch(line.rstrip()) for line in lines)
    return any(match and re.fullmatch(r"[A-Za-z]{2}[A-Za-z. ]*", match[4]) for match in matches)


def read_public_whip(grid: Grid, path: Path | None, members: Any) -> Table:
    names = [plain(name) for name in grid.first[: grid.width(True)]]
    mps = [k for k, name in enumerate(names) if name.startswith("mpid")]
    frame = grid.read(True, dict.fromkeys(set(range(len(names))) - set(mps), object))
    rows = np.flatnonzero((frame != "").any(axis=1))
    frame = frame.iloc[rows]

    def lines(which: Sequence[int]) -> list[int]:
        return grid.lines(True, rows[list(which)].tolist())

    dates, numbers = (frame[names.index(name)].str.strip() for name in ("date", "voteno"))
    numbers = numbers.str.removesuffix(".0")
    is_whole = (dates != "") & numbers.str.isdecimal()
    if (frame[mps[-1]] == "").sum() == 1:  # as in a download that was cut short
        is_whole &= frame[mps[-1]] != ""
    if not is_whole.all():
        raise ValueError(f"Line {lines([is_whole.argmin()])[0]}: the division is incomplete.")
    dates = dates.str.removesuffix(" 00:00:00")
    divisions = (dates + "#" + numbers.str.zfill(3)).to_numpy(object)
    about = {"date": dates.tolist(), "number": parse_ids(numbers).tolist()}
    if "bill" in names:
        about["title"] = [html.unescape(title.strip()) for title in frame[names.index("bill")]]
    cells = frame[mps].to_numpy().ravel()
    cells = cells if cells.dtype.kind == "i" else parse_values(cells)
    table = from_cells(divisions, parse_ids([names[k][4:] for k in mps]), cells, lines)
    members = members or _beside(path, r"\.[^.]*$", ".txt")
    return replace(
        table,
        users=table.items,
        items=table.users,
        user_info=_read_mps(members) if members else None,
        item_info=pd.DataFrame(about, index=divisions),
        notes=grid.notes,
        codes=PUBLIC_WHIP_CODES,
    )


def read_voteview(grid: Grid, path: Path | None, members: Any) -> Table:
    frame = _named(
        grid,
        {k: object if plain(name) == "icpsr" else "category" for k, name in enumerate(grid.first)},
    )
    table = voteview_table(frame, partial(grid.lines, True))
    if members := members or _beside(path, "votes", "members"):
        people = _companion(members, "icpsr", "bioname", "partycode")
        info = _members(people["bioname"], people["partycode"], people.get("stateabbrev", ""))
        table = replace(table, user_info=info.set_axis(_numbers(people["icpsr"]).tolist()))
    if rollcalls := _beside(path, "votes", "rollcalls"):
        about = _companion(rollcalls, "rollnumber")
        wanted = {
            "date": "date",
            "billnumber": "bill",
            "votequestion": "question",
            "votedesc": "title",
        }
        info = about.filter(wanted).rename(columns=wanted)
        table = replace(table, item_info=info.set_axis(_rollcall_ids(about).tolist()))
    return replace(table, notes=grid.notes + table.notes)


def voteview_table(frame: pd.DataFrame, lines: Any = None) -> Table:
    """The votes in a frame with Voteview's columns, under their plain names."""
    users, votes = _numbers(frame["icpsr"]), parse_values(frame["castcode"])
    table = Table(users, _rollcall_ids(frame), votes, lines, codes=VOTEVIEW_CODES)
    is_president = users.isin(PRESIDENTS)
    table = table.take(~is_president & ~(users.isna() & votes.isna()))
    return replace(table, notes=PRESIDENT_NOTE * bool(is_president.any()))


def read_ord(text: bytes) -> Table:
    """Poole's fixed-width lines: congress, ICPSR id, state, district, party, name and votes."""
    records: list[tuple[Any, ...]] = []
    notes: tuple[str, ...] = ()
    for number, line in enumerate(text.decode().split("\n"), 1):
        if match := _ORD_LINE.fullmatch(line.rstrip()):
            records.append((number, *match.groups()))
        elif line.strip() and (records or re.match(r"[ \d]{10}", line)):
            raise ValueError(f"Line {number}: it does not have the columns of an .ord file.")
        elif line.strip():
            notes = ("the text above the first member",)
    people = pd.DataFrame(
        records, columns=["line", "congress", "icpsr", "code", "state", "party", "name", "votes"]
    )
    people = people.astype({"congress": int, "icpsr": int, "code": int, "votes": object})
    lengths = people["votes"].map(len)
    usual = lengths.groupby(people["congress"]).transform("max")
    if (lengths < usual).any():
        row = (lengths < usual).idxmax()
        raise ValueError(
            f"Line {people['line'][row]}: it has {lengths[row]} votes, not {usual[row]}."
        )
    is_president = people["code"] == PRESIDENTS_STATE
    notes += PRESIDENT_NOTE * bool(is_president.any())
    people, lengths = people[~is_president], lengths[~is_president].to_numpy()

    owner = np.repeat(np.arange(len(people)), lengths)
    rolls = np.arange(len(owner)) - np.repeat(np.cumsum(lengths) - lengths, lengths) + 1
    about = pd.DataFrame({"congress": people["congress"].to_numpy()[owner], "rollnumber": rolls})
    return Table(
        people["icpsr"].to_numpy()[owner],
        _rollcall_ids(about),
        np.frombuffer("".join(people["votes"]).encode(), np.uint8) - ord("0"),
        lambda rows: people["line"].to_numpy()[owner[list(rows)]].tolist(),
        user_info=_members(
            people["name"].map(str.strip), people["party"], people["state"].map(str.strip)
        ).set_axis(people["icpsr"]),
        notes=notes,
        codes=VOTEVIEW_CODES,
    )


def _rollcall_ids(frame: pd.DataFrame) -> pd.Categorical:
    """Ids such as S109-0001, since roll numbers restart with each congress and chamber."""
    parts = pd.DataFrame(
        {name: _numbers(column) for name, column in frame.filter(_ROLLCALL).items()}
    )
    codes = parts.groupby(list(parts), observed=True, sort=False, dropna=False).ngroup().to_numpy()
    distinct, first = np.unique(codes, return_index=True)
    names = parts.iloc[first].astype(object).reindex(columns=_ROLLCALL).map(_text)
    ids = [
        f"{chamber[:1].upper()}{congress}-{roll:0>4}".lstrip("-") if roll else None
        for chamber, congress, roll in names.to_numpy()
    ]
    return spread(ids, np.searchsorted(distinct, codes))


def _text(cell: Any) -> str:
    return "" if pd.isna(cell) else spell(cell)


def _numbers(cells: Any) -> pd.Categorical:
    """Whole numbers, even if a spreadsheet has grouped their thousands."""
    ids = parse_ids(cells)
    ungrouped = [re.sub(r"[,.\s](?=\d{3}$)", "", str(id_)) for id_ in ids.categories]
    return parse_ids(spread(ungrouped, ids.codes))


def _members(names: Any, parties: Any, states: Any) -> pd.DataFrame:
    parties = [PARTIES.get(code, str(code)) for code in parse_ids(parties)]
    return pd.DataFrame({"name": names, "party": parties, "state": states})


def _read_mps(source: Any) -> pd.DataFrame:
    text = html.unescape(as_text(read_bytes(source)).decode())
    rows = [line.split("\t") for line in text.split("\n")]
    mps = {
        int(row[0]): (f"{row[1]} {row[2]}", row[3])
        for row in rows
        if len(row) > 3 and row[0].isdecimal()
    }
    if not mps:
        raise ValueError(f"{source} has no lines of mpid, first name, surname and party.")
    return pd.DataFrame.from_dict(mps, orient="index", columns=["name", "party"])


def _named(grid: Grid, dtype: Any) -> pd.DataFrame:
    frame = grid.read(True, dtype)
    frame.columns = [plain(name) for name in grid.first[: frame.shape[1]]]
    return frame.loc[:, ~frame.columns.duplicated()]


def _companion(source: Any, *needed: str) -> pd.DataFrame:
    try:
        frame = _named(Grid(as_text(read_bytes(source))), object)
        if absent := [name for name in needed if name not in frame]:
            raise ValueError(f"It lacks Voteview's column {absent[0]}.")
    except ValueError as error:
        raise ValueError(f"{source}, which describes the votes: {error}") from None
    return frame


def _beside(path: Path | None, pattern: str, replacement: str) -> Path | None:
    """The companion file next to `path`, packed or not, if there is one."""
    if path is None:
        return None
    packed = path.suffix if path.suffix in (".gz", ".bz2", ".xz", ".zip") else ""
    own_name = path.name.removesuffix(packed)
    name = re.sub(pattern, replacement, own_name)
    if name == own_name:
        return None
    return next(filter(Path.is_file, [path.with_name(name), path.with_name(name + packed)]), None)
