import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import twoway
from twoway.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and file numbers")
TWOWAY = [sys.executable, "-m", "twoway"]
FIT = "fit votes.csv --model item-frequency -o m.npz"


@posix
def test_output_that_is_cut_short_is_a_failure(run):
    import resource

    run(FIT)
    with Path("out.csv").open("wb") as file:
        result = subprocess.run(
            [*TWOWAY, "recommend", "m.npz", "--all", "--include-seen"],
            stdout=file,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert (result.returncode, result.stderr) == (1, b"Error: Output: File too large.\n")


@pytest.mark.parametrize("command", ["fit", "evaluate"])
@pytest.mark.parametrize("name", ["S1_members.csv", "S1_rollcalls.csv", "info.csv"])
def test_no_file_that_is_read_is_overwritten(command, name, refuse):
    Path("S1_votes.csv").write_text("congress,rollnumber,icpsr,cast_code\n1,1,1,1\n1,1,2,6\n")
    Path("S1_members.csv").write_text("icpsr,bioname,party_code\n1,ASH,100\n")
    Path("S1_rollcalls.csv").write_text("congress,rollnumber,date\n1,1,1789-05-01\n")
    Path("info.csv").write_text("user,age\n1,50\n")
    before = Path(name).read_text()
    assert "would overwrite" in refuse(f"{command} S1_votes.csv --user-info info.csv -o {name}")
    assert Path(name).read_text() == before


@posix
def test_the_file_on_standard_input_is_not_overwritten():
    before = Path("votes.csv").read_bytes()
    with Path("votes.csv").open() as file:
        result = subprocess.run([*TWOWAY, "fit", "-", "-o", "votes.csv"], stdin=file)
    assert (result.returncode, Path("votes.csv").read_bytes()) == (2, before)


@pytest.fixture
def slow_load(monkeypatch):
    """Lets another command run between a fold-in's load and its save. Tells when one has loaded."""
    load, has_loaded = twoway.load, threading.Event()

    def wait(path):
        model = load(path)
        has_loaded.set()
        time.sleep(0.3)
        return model

    monkeypatch.setattr(twoway, "load", wait)
    return has_loaded


def command(line):
    name, *arguments = line.split()
    main.commands[name].main(arguments, standalone_mode=False)


def test_fold_ins_at_the_same_time_all_land(run, slow_load):
    run(FIT)
    for name in "abc":
        Path(name).write_text(f"{name},i1,yes\n")
    files = set(Path().iterdir())
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(command, [f"fold-in m.npz {name} -o m.npz" for name in "abc"]))
    assert set(twoway.load("m.npz").ratings_.user_ids) >= set("abc")
    assert set(Path().iterdir()) == files


def test_a_fold_in_under_way_does_not_undo_a_new_fit(run, slow_load):
    run(FIT)
    Path("a").write_text("a,i1,yes\n")
    with ThreadPoolExecutor(1) as pool:
        folding = pool.submit(command, "fold-in m.npz a -o m.npz")
        assert slow_load.wait(30)
        command(FIT.replace("item-frequency", "naive"))
        folding.result()
    assert type(twoway.load("m.npz")) is twoway.Naive
