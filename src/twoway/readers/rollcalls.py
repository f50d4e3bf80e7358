"""Parliament votes: the Public Whip's matrix, and Voteview's CSV and `.ord` files."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twoway.ratings import voteview
from twoway.ratings.columns import plain
from twoway.ratings.errors import InputError
from twoway.ratings.ids import factorize
from twoway.ratings.scales import spell
from twoway.readers.dialect import at_line
from twoway.readers.grid import Grid
from twoway.readers.options import Options
from twoway.readers.source import as_text, naming, read_bytes
from twoway.readers.table import Table, from_cells, parse_ids, parse_values, transposed

# Tellers (1 and 5) count with their side; 3 is a vote in both lobbies.
PUBLIC_WHIP_CODES = {1: "aye", 2: "aye", 4: "no", 5: "no", 3: None, -9: None}
PARTIES = {100: "Democrat", 200: "Republican", 328: "Independent"}
PRESIDENT_NOTE = ("the President's positions",)

# Congress, ICPSR id, state code (99 is the President's), state, party, name and votes.
_ORD_LINE = re.compile(
    r"([ \d]{0,2}\d)([ \d]{4}\d)([ \d]\d)[ \d]{2}([A-Za-z. ]{7})([ \d]{4})..([^\W\d].{10})(\d+)"
)
_ABOUT = {"date": "date", "billnumber": "bill", "votequestion": "question", "votedesc": "title"}


def is_public_whip(names: Sequence[str]) -> bool:
    has_mps = any(name.casefold().startswith("mpid") for name in names)
    return has_mps and {"date", "voteno"} <= set(map(plain, names))


def is_ord(text: bytes) -> bool:
    lines = text[:20_000].decode(errors="replace").split("\n")[:6]
    return any(_ORD_LINE.fullmatch(line.rstrip()) for line in lines)


def read_public_whip(grid: Grid, path: Path | None, options: Options) -> Table:
    texts = [k for k, name in enumerate(grid.first) if not plain(name).startswith("mpid")]
    frame = grid.named(plain, dict.fromkeys(texts, object))
    mps = [name for name in frame if name.startswith("mpid")]
    dates, numbers = frame["date"].str.strip(), frame["voteno"].str.strip()
    dates, numbers = dates.str.removesuffix(" 00:00:00"), numbers.str.removesuffix(".0")
    is_whole = (dates != "") & numbers.str.isdecimal()
    if (frame[mps[-1]] == "").sum() == 1:  # as in a download that was cut short
        is_whole &= frame[mps[-1]] != ""
    if not is_whole.all():
        raise at_line("the division is incomplete.", grid.line(1, is_whole.idxmin()))
    divisions = (dates + "#" + numbers.str.zfill(3)).to_numpy(object)
    about = {"date": dates.tolist(), "number": parse_ids(numbers).tolist()}
    if "bill" in frame:
        about["title"] = [html.unescape(title.strip()) for title in frame["bill"]]
    cells = frame[mps].to_numpy().ravel()
    cells = cells if cells.dtype.kind == "i" else parse_values(cells)
    ids = parse_ids([name[4:] for name in mps])
    table = transposed(from_cells(divisions, ids, cells, lambda k: grid.line(1, frame.index[k])))
    members = options.members or _beside(path, r"\.[^.]*$", ".txt")
    table = replace(
        table,
        user_info=_read_mps(members, options) if members else None,
        item_info=pd.DataFrame(about, index=divisions),
        notes=grid.notes,
        codes=PUBLIC_WHIP_CODES,
        companions=(members,),
    )
    return _while_members(table, "-9", options, dates)


def read_voteview(grid: Grid, path: Path | None, options: Options) -> Table:
    types = {k: object if plain(n) == "icpsr" else "category" for k, n in enumerate(grid.first)}
    frame = grid.named(plain, types)
    users, items, cast, rows = voteview.votes(list(frame), [frame[name] for name in frame])
    members = options.members or _beside(path, "votes", "members")
    rollcalls = _beside(path, "votes", "rollcalls")
    table = Table(users, items, cast, lambda row: grid.line(1, frame.index[rows[row]]))
    if members:
        people = _companion(members, options, "icpsr", "bioname", "partycode")
        info = _members(people["bioname"], people["partycode"], people.get("stateabbrev", ""))
        table = replace(table, user_info=info.set_axis(voteview.numbers(people["icpsr"]).tolist()))
    if rollcalls:
        about = _companion(rollcalls, options, "rollnumber")
        info = about.filter(_ABOUT).rename(columns=_ABOUT)
        table = replace(table, item_info=info.set_axis(voteview.rollcall_ids(about).tolist()))
    notes = grid.notes + PRESIDENT_NOTE * (len(rows) < len(frame))
    table = replace(table, notes=notes, codes=voteview.CODES, companions=(members, rollcalls))
    return _while_members(table, "0", options)


def read_ord(text: bytes, options: Options) -> Table:
    """Poole's fixed-width lines."""
    records: list[tuple[Any, ...]] = []
    notes: tuple[str, ...] = ()
    for number, line in enumerate(text.decode().split("\n")):
        if match := _ORD_LINE.fullmatch(line.rstrip()):
            records.append((number, *map(int, match.groups()[:3]), *match.groups()[3:]))
        elif line.strip() and (records or re.match(r"[ \d]{10}", line)):
            raise at_line("it does not have the columns of an .ord file.", number)
        elif line.strip():
            notes = ("the text above the first member",)
    fields = ["line", "congress", "icpsr", "code", "state", "party", "name", "votes"]
    people = pd.DataFrame(records, columns=fields)
    lengths = people["votes"].map(len)
    usual = lengths.groupby(people["congress"]).transform("max")
    for row in np.flatnonzero(lengths < usual):
        raise at_line(f"it has {lengths[row]} votes, not {usual[row]}.", people["line"][row])
    notes += PRESIDENT_NOTE * bool((people["code"] == 99).any())
    people, lengths = people[people["code"] != 99], lengths[people["code"] != 99].to_numpy()
    owners = people[["line", "congress", "icpsr"]].loc[people.index.repeat(lengths)]
    owners["rollnumber"] = owners.groupby("line").cumcount().to_numpy() + 1
    info = _members(people["name"].map(str.strip), people["party"], people["state"].map(str.strip))
    table = Table(
        owners["icpsr"].to_numpy(),
        voteview.rollcall_ids(owners),
        np.frombuffer("".join(people["votes"]).encode("ascii", "replace"), np.uint8) - ord("0"),
        lambda row: owners["line"].iloc[row],
        user_info=info.set_axis(people["icpsr"]),
        notes=notes,
        codes=voteview.CODES,
    )
    return _while_members(table, "0", options)


def _while_members(table: Table, code: str, options: Options, dates: Any = None) -> Table:
    """`code` also means "not a member". Where it is made a class, it counts only from a member's
    first vote to her last, or with dates, from the first one's day to the last one's."""
    if not any(spell(key) == code and meant for key, meant in (options.codes or {}).items()):
        return table
    found, distinct = factorize(table.values)
    is_out = np.array([*(spell(value) in (code, "") for value in distinct), True])[found]
    if dates is None:  # by congress and then by number, which the ids' text does not sort by
        moments = [re.findall(r"\d+", id_) for id_ in table.items.categories]
        steps = np.array([int(parts[0]) * 10**6 + int(parts[-1]) for parts in moments])
        when = steps[table.items.codes]
    else:
        days = pd.to_datetime(dates, format="ISO8601", errors="coerce")
        if days.isna().any():
            raise InputError("to tell when an MP sat, dates must be like 2001-05-31.")
        when = days.to_numpy().repeat(len(found) // len(days))
    active = pd.Series(when).mask(is_out).groupby(factorize(table.users)[0])
    return table.take((active.transform("min") <= when) & (when <= active.transform("max")))


def _members(names: Any, parties: Any, states: Any) -> pd.DataFrame:
    parties = [PARTIES.get(code, str(code)) for code in parse_ids(parties)]
    return pd.DataFrame({"name": names, "party": parties, "state": states})


def _read_mps(source: Any, options: Options) -> pd.DataFrame:
    with naming(source):
        text = html.unescape(as_text(read_bytes(source), options.encoding).decode())
        if not (rows := re.findall(r"(?m)^(\d+)\t(.*?)\t(.*?)\t([^\t\n]*)", text)):
            raise InputError("it has no lines of mpid, first name, surname and party.")
    mps = {int(id_): (f"{first} {last}", party) for id_, first, last, party in rows}
    return pd.DataFrame.from_dict(mps, orient="index", columns=["name", "party"])


def _companion(source: Any, options: Options, *needed: str) -> pd.DataFrame:
    with naming(source):
        frame = Grid(as_text(read_bytes(source), options.encoding), None).named(plain)
        if absent := [name for name in needed if name not in frame]:
            raise InputError(f"it lacks Voteview's column {absent[0]}.")
    return frame


def _beside(path: Path | None, pattern: str, replacement: str) -> Path | None:
    """The companion file next to `path`, packed or not, if there is one."""
    if path is None:
        return None
    packed = path.suffix if path.suffix in (".gz", ".bz2", ".xz", ".zip") else ""
    name = re.sub(pattern, replacement, path.name.removesuffix(packed))
    others = (path.with_name(each) for each in (name, name + packed) if name + packed != path.name)
    return next(filter(Path.is_file, others), None)
