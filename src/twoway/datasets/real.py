"""Real data sets. data/README.md has their sources and credits.

Those that are not bundled are looked for in the folder `TWOWAY_DATA`, then in a cache, and are
then downloaded, unless `download=False`. The download addresses have not been tried yet.
"""

import csv
import re
from dataclasses import replace
from importlib import resources
from pathlib import Path

import pandas as pd

from twoway.ratings import Ratings
from twoway.readers import read_ratings


def senate() -> Ratings:
    """The 106th US Senate's roll calls of 1999 and 2000, with party and state. Bundled.

    >>> senate()
    65,494 ratings of 672 items by 102 users
      nay: 35.2%, yea: 64.8%
    """
    votes = _bundled("senate.csv")
    assert votes.user_info is not None
    return replace(
        votes, user_info=votes.user_info.assign(name=votes.user_ids)[["name", "party", "state"]]
    )


def house() -> Ratings:
    """Sixteen key votes of the 1984 US House, with each member's party. Bundled."""
    return _bundled("house.csv")


def commons(year: int = 1997, *, download: bool = True) -> Ratings:
    """The divisions of the House of Commons elected in 1997 (the paper's case study) or 2001.

    Users are the Public Whip's MP ids, with name and party in `user_info`. Items are ids such as
    "2001-05-10#209", the date and division number, with the title in `item_info`.
    """
    if year not in (1997, 2001):
        raise ValueError(f"year must be 1997 or 2001, not {year!r}.")
    votes, members = (_fetch(f"votematrix-{int(year)}.{kind}", download) for kind in ("dat", "txt"))
    return read_ratings(votes, members=members)


def movielens(threshold: float | None = None, *, download: bool = True) -> Ratings:
    """MovieLens 100K: one to five stars, or whether they reach `threshold`."""
    return read_ratings(_fetch("u.data", download), threshold=threshold)


def reviewer_bids(*, download: bool = True) -> Ratings:
    """Whether 24 reviewers would review each of 52 papers: 1 for a bid of yes or maybe."""
    lines = _fetch("00039-00000002.cat", download).read_text("utf-8").splitlines()
    ballots = [line.split(":") for line in lines if line and not line.startswith("#")]
    reviewers = [sets for count, sets in ballots for _ in range(int(count))]
    bids = [
        (reviewer, int(paper), bid)
        for reviewer, sets in enumerate(reviewers, 1)
        for bid, papers in zip(
            ("yes", "maybe", "no"), re.findall(r"\{.*?\}|\d+", sets), strict=True
        )
        for paper in re.findall(r"\d+", papers)
    ]
    return Ratings.from_frame(bids, positive=["yes", "maybe"])


def msweb(*, download: bool = True) -> Ratings:
    """A week of visits to the areas of a web portal, as selections, with each page's title."""
    lines = _fetch("anonymous-msweb.data", download).read_text("utf-8").splitlines()
    pages, visits, visitor = {}, [], 0
    for kind, number, *rest in csv.reader(lines):
        if kind == "A":
            pages[int(number)] = rest[1:]
        elif kind == "C":
            visitor = int(number)
        elif kind == "V":
            visits.append((visitor, int(number)))
    log = Ratings.from_frame(visits)
    about = pd.DataFrame.from_dict(pages, orient="index", columns=["title", "url"])
    return replace(log, item_info=about.reindex(log.item_ids))


def _bundled(name: str) -> Ratings:
    with (resources.files("twoway.data") / name).open("rb") as file:
        return replace(read_ratings(file), labels=("nay", "yea"), notes=())


def _fetch(name: str, download: bool) -> Path:
    from twoway.datasets.files import fetch  # pooch is slow to import

    return fetch(name, download)
