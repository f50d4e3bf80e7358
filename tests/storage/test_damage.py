"""Files that are not whole models, and saves that do not finish."""

import json
import os
import pickle
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import twoway
from twoway.storage import archive

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")
T = [("a", "x", 1), ("a", "y", 0), ("b", "x", 1), ("b", "z", 0)]


@pytest.fixture
def path(tmp_path):
    twoway.ItemFrequency().fit(T).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@contextmanager
def editing(path, *, keep_checksum=False):
    with np.load(path) as file:
        entries = dict(file)
    checksum = entries.pop("checksum")
    entries["header"] = json.loads(entries["header"].tobytes())
    yield entries
    entries["header"] = np.frombuffer(json.dumps(entries["header"]).encode(), np.uint8)
    np.savez(path, checksum=checksum if keep_checksum else archive._checksum(entries), **entries)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_truncated_file_is_refused(path):
    whole = path.read_bytes()
    for size in range(4, len(whole), 37):
        path.write_bytes(whole[:size])
        with pytest.raises(twoway.ModelFileError, match=r"model\.npz is damaged or incomplete"):
            twoway.load(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    whole, expected = path.read_bytes(), twoway.load(path).predict_proba([("a", "x")])
    refused = 0
    for at in range(0, len(whole), 11):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            assert np.array_equal(twoway.load(path).predict_proba([("a", "x")]), expected)
        except twoway.ModelFileError:
            refused += 1
    assert refused > len(whole) / 22


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_text("user,item,rating\n"),
        lambda path: np.savez(path, weights=np.ones(3)),
        lambda path: path.write_bytes(pickle.dumps(Trap(path.with_name("ran")))),
    ],
)
def test_a_foreign_file_is_refused(path, write):
    write(path)
    with pytest.raises(twoway.ModelFileError, match=r"model\.npz is not a twoway model"):
        twoway.load(path)
    assert not path.with_name("ran").exists()


def test_a_pickle_inside_is_never_run(path):
    with editing(path, keep_checksum=True) as entries:
        entries["fitted.users"] = np.array([Trap(path.with_name("ran"))])
    with pytest.raises(twoway.ModelFileError, match="damaged"):
        twoway.load(path)
    assert not path.with_name("ran").exists()


def test_a_newer_file_asks_for_an_upgrade(path):
    np.savez(path, twoway_format=archive.VERSION + 1)
    with pytest.raises(twoway.ModelFileError, match=r"format 3.*Upgrade"):
        twoway.load(path)


@pytest.mark.parametrize(
    "change", [{"estimator": "read_ratings"}, {"estimator": "Later"}, {"parameters": {"new": 1}}]
)
def test_only_known_estimators_are_made(path, change):
    with editing(path) as entries:
        entries["header"] |= change
    with pytest.raises(twoway.ModelFileError, match="cannot make"):
        twoway.load(path)


def test_a_swapped_part_is_noticed(path):
    with editing(path, keep_checksum=True) as entries:
        entries["fitted.items"] = entries["fitted.items"][::-1]
    with pytest.raises(twoway.ModelFileError, match="checksum"):
        twoway.load(path)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("ratings.items", lambda codes: codes + 1, "ratings.items does not fit"),
        ("ratings.items", lambda codes: codes - 1, "ratings.items does not fit"),
        ("ratings.users", lambda codes: codes[:-1], "ratings.users does not fit"),
        ("ratings.users", lambda codes: codes[::-1], "out of order"),
        ("ratings.values", lambda codes: codes / 1, "float64"),
        ("fitted.items", lambda table: table[:2], "out of bounds"),
        ("fitted.items", lambda table: table * np.nan, "probabilities"),
        ("fitted.items", lambda table: table.astype(str), "does not hold numbers"),
        ("fitted.items", None, "lacks 'fitted.items'"),
    ],
)
def test_an_inconsistent_file_is_refused_whatever_its_checksum(path, name, change, cause):
    with editing(path) as entries:
        old = entries.pop(name)
        if change:
            entries[name] = change(old)
    with pytest.raises(twoway.ModelFileError, match=cause):
        twoway.load(path)


def test_a_file_too_large_for_memory_is_refused_with_its_size(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("large.npy", "")
        archive.getinfo("large.npy").file_size = 10**15
    with pytest.raises(MemoryError, match=r"1,000,000\.0 GB"):
        twoway.load(path)


@posix
def test_a_full_disk_leaves_the_old_file_and_no_draft(path):
    import resource

    old, larger = path.read_bytes(), twoway.ItemFrequency().fit(twoway.datasets.house())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # writes fail from there on
    try:
        with pytest.raises(OSError, match=r"too large: '.*model\.npz'"):
            larger.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == old
    assert list(path.parent.iterdir()) == [path]


@posix
def test_a_killed_save_leaves_the_old_file(path):
    old = path.read_bytes()
    program = (
        "import os, sys, numpy, twoway\n"
        "def die(file, **entries): file.write(b'PK half'); file.flush(); os.kill(os.getpid(), 9)\n"
        "numpy.savez = die\n"
        "twoway.load(sys.argv[1]).save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == -signal.SIGKILL
    assert path.read_bytes() == old


def test_the_contents_reach_the_disk_before_the_name_does(path, monkeypatch):
    old, seen = path.read_bytes(), []
    monkeypatch.setattr(os, "fsync", lambda _: seen.append(path.read_bytes() == old))
    twoway.Naive().fit(T).save(path)
    assert seen[0]
    assert seen[1:] == [False] * (os.name == "posix")


@posix
def test_saving_again_keeps_links_and_permissions(path):
    link = path.with_name("latest")
    link.symlink_to(path)
    path.chmod(0o600)
    twoway.Naive().fit(T).save(link)
    assert link.is_symlink()
    assert type(twoway.load(path)) is twoway.Naive
    assert path.stat().st_mode & 0o777 == 0o600


@posix
def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(pipe := path.with_name("pipe"))
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        twoway.Naive().fit(T).save(pipe)
        path.write_bytes(reader.read())
    assert pipe.is_fifo()
    assert type(twoway.load(path)) is twoway.Naive


def test_errors_name_the_path_that_was_given(path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.+m\.npz"):
        twoway.load(path).save(path.parent / "nowhere" / "m.npz")
    with pytest.raises(FileNotFoundError, match="absent"):
        twoway.load(path.with_name("absent"))
