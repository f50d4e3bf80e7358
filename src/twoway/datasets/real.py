"""Real data sets. data/README.md has their sources and credits.

Those that are not bundled are looked for in the folder `TWOWAY_DATA`, then in a cache, and are
then downloaded, unless `download=False`. The download addresses have not been tried yet.
"""

import csv
import re
from dataclasses import replace
from importlib import resources
from itertools import compress
from pathlib import Path

import pandas as pd

from twoway.ratings import Ratings
from twoway.readers import read_ratings

# fmt: off
GENRES = ["unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime",
          "Documentary", "Drama", "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance",
          "Sci-Fi", "Thriller", "War", "Western"]  # in the order of u.item's columns
# fmt: on


def senate() -> Ratings:
    """The 106th US Senate's roll calls of 1999 and 2000. Bundled.

    Returns
    -------
    Ratings
        With each senator's name, party and state in `user_info`.

    Examples
    --------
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
    """Sixteen key votes of the 1984 US House. Bundled.

    Returns
    -------
    Ratings
        With each member's party in `user_info`.

    Examples
    --------
    >>> house().n_users
    435
    """
    return _bundled("house.csv")


def commons(year: int = 1997, *, download: bool = True) -> Ratings:
    """The divisions of the House of Commons, from the Public Whip.

    Parameters
    ----------
    year : {1997, 2001}
        When it was elected. 1997 is the paper's case study.
    download : bool
        Whether to download what is neither in the folder `TWOWAY_DATA` nor in the cache.

    Returns
    -------
    Ratings
        Users are MP ids, with name and party in `user_info`. Items are ids such as
        "2001-05-10#209", with the date, number and title in `item_info`.

    Examples
    --------
    >>> len(commons(1997))  # doctest: +SKIP
    515454
    """
    if year not in (1997, 2001):
        raise ValueError(f"year must be 1997 or 2001, not {year!r}.")
    votes, members = (_fetch(f"votematrix-{int(year)}.{kind}", download) for kind in ("dat", "txt"))
    return read_ratings(votes, members=members)


def movielens(threshold: float | None = None, *, download: bool = True) -> Ratings:
    """MovieLens 100K: one to five stars.

    Parameters
    ----------
    threshold : float, optional
        Gives whether the stars reach this, in place of their number.
    download : bool
        Whether to download what is neither in the folder `TWOWAY_DATA` nor in the cache.

    Returns
    -------
    Ratings
        Where `u.item` and `u.user`, or RecBole's `ml-100k.item` and `ml-100k.user`, are beside
        `u.data`, `item_info` has title, genres and year, and `user_info` has age, gender and
        occupation.

    Examples
    --------
    >>> movielens().item_info.loc[1].tolist()  # doctest: +SKIP
    ['Toy Story', ['Animation', "Children's", 'Comedy'], 1995.0]
    """
    path = _fetch("u.data", download)
    return read_ratings(path, threshold=threshold).with_info(_viewers(path), _films(path))


def _viewers(ratings: Path) -> pd.DataFrame | None:
    if (table := _movielens_table(ratings, "user")) is None:
        return None
    return table[[1, 2, 3]].set_axis(["age", "gender", "occupation"], axis=1)


def _films(ratings: Path) -> pd.DataFrame | None:
    if (table := _movielens_table(ratings, "item")) is None:
        return None
    if table.shape[1] > len(GENRES):  # GroupLens has a column for each genre
        genres = [list(compress(GENRES, flags)) for flags in table.iloc[:, -len(GENRES) :].values]
        titles = table[1].str.replace(r" \(\d{4}\).*", "", regex=True)
        years = table[1].str.extract(r"\((\d{4})\)")[0]
    else:
        titles, years, genres = table[1], table[2], table[3].str.split().tolist()
    years = pd.to_numeric(years, errors="coerce")
    return pd.DataFrame({"title": titles, "genres": genres, "year": years})


def _movielens_table(ratings: Path, side: str) -> pd.DataFrame | None:
    options = {"header": None, "index_col": 0, "quoting": csv.QUOTE_NONE}
    if (path := ratings.with_name(f"u.{side}")).is_file():
        return pd.read_csv(path, sep="|", encoding="latin-1", **options)
    if (path := ratings.with_name(f"ml-100k.{side}")).is_file():
        return pd.read_csv(path, sep="\t", skiprows=1, **options)
    return None


def reviewer_bids(*, download: bool = True) -> Ratings:
    """Whether 24 reviewers would review each of 52 papers.

    Parameters
    ----------
    download : bool
        Whether to download what is neither in the folder `TWOWAY_DATA` nor in the cache.

    Returns
    -------
    Ratings
        1 for a bid of yes or maybe.

    Examples
    --------
    >>> len(reviewer_bids())  # doctest: +SKIP
    1150
    """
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
    """A week of visits to the areas of a web portal.

    Parameters
    ----------
    download : bool
        Whether to download what is neither in the folder `TWOWAY_DATA` nor in the cache.

    Returns
    -------
    Ratings
        Selections, with each page's title and address in `item_info`.

    Examples
    --------
    >>> len(msweb())  # doctest: +SKIP
    98654
    """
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
