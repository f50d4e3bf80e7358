import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np
import pooch
import pytest

from twoway import datasets, read_ratings
from twoway.datasets import files

CONTENTS = b"1\t2\t5\t880000000\n1\t3\t1\t880000000\n"


def size(ratings):
    return len(ratings), ratings.n_users, ratings.n_items


def test_bundled_sets():
    senate, house = datasets.senate(), datasets.house()
    assert (size(senate), size(house)) == ((65_494, 102, 672), (6568, 435, 16))
    assert senate.user_info.loc["McCain"].tolist() == ["McCain", "Republican", "AZ"]
    assert house.user_info["party"].value_counts().to_dict() == {"Democrat": 267, "Republican": 168}


def test_the_bundled_house_agrees_with_the_original_file(data_file):
    original, house = read_ratings(data_file("house-votes-84.data")), datasets.house()
    assert size(original) == size(house)
    assert np.array_equal(*(np.bincount(votes.users, votes.values) for votes in (original, house)))


def test_commons(commons, commons_2001):
    assert (size(commons), size(commons_2001)) == ((515_454, 678, 1273), (541_581, 672, 1246))
    assert commons.values.mean() == pytest.approx(0.517, abs=0.0005)
    assert commons.user_info.loc[465].tolist() == ["Lembit Öpik", "LDem"]
    assert commons.user_info.notna().all(axis=None)


def test_other_real_sets(movielens, bids, msweb):
    assert size(movielens) == (100_000, 943, 1682)
    assert datasets.movielens(4, download=False).values.sum() == (movielens.values >= 3).sum()
    assert size(bids) == (1150, 24, 52)
    assert bids.values.mean() == pytest.approx(0.30, abs=0.005)
    assert size(msweb) == (98_654, 32_711, 285)
    assert msweb.is_selections


@pytest.fixture
def replies(tmp_path, monkeypatch):
    """What a mock downloader will deliver, in turn. With nothing left it is offline."""
    queue = []

    def download(url, path, _):
        if not queue:
            raise ConnectionError
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("ml/u.data", queue.pop())
        Path(path).write_bytes(packed.getvalue())

    monkeypatch.setattr(pooch, "HTTPDownloader", lambda **_: download)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("TWOWAY_DATA", str(tmp_path))
    monkeypatch.setitem(files.SOURCES, "u.data", ("mock.zip", hashlib.sha256(CONTENTS).hexdigest()))
    return queue


def test_a_download_is_cached(replies):
    replies.append(CONTENTS)
    with pytest.raises(FileNotFoundError, match="turned off"):
        datasets.movielens(download=False)
    assert len(datasets.movielens()) == len(datasets.movielens()) == 2


def test_offline_says_what_to_do(replies):
    with pytest.raises(FileNotFoundError, match=r"mock\.zip.*TWOWAY_DATA"):
        datasets.movielens()


def test_a_wrong_download_is_not_kept(replies, tmp_path):
    replies.append(b"something else")
    with pytest.raises(FileNotFoundError, match="checksum"):
        datasets.movielens()
    assert not list((tmp_path / "cache").iterdir())


def test_the_own_folder_comes_first_and_is_checked(replies, tmp_path):
    (tmp_path / "u.data").write_bytes(CONTENTS)
    assert len(datasets.movielens()) == 2
    (tmp_path / "u.data").write_bytes(CONTENTS[:8])
    with pytest.raises(ValueError, match="checksum"):
        datasets.movielens()


def test_the_archive_that_the_error_names_is_read_with_its_films_and_viewers(replies, tmp_path):
    with zipfile.ZipFile(tmp_path / "mock.zip", "w") as archive:
        archive.writestr("ml/u.data", CONTENTS)
        archive.writestr("ml/u.user", "1|30|F|none|00000\n")
        film = "2|Café (Le) (1994)|01-Jan-1995||url|0|1" + "|0" * 16 + "|1\n"
        archive.writestr("ml/u.item", film.encode("latin-1"))
    stars = datasets.movielens(download=False)
    assert stars.item_info.loc[2].tolist() == ["Café (Le)", ["Action", "Western"], 1994]
    assert stars.user_info.loc[1].to_dict() == {"age": 30, "gender": "F", "occupation": "none"}
