import csv
import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import twoway
from twoway.cli import inputs, main, tables

pytestmark = pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals and signals")
TWOWAY = [sys.executable, "-m", "twoway"]
FORMULAS = ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "\r=1", " =1"]
PLAIN = ["-1", "<b>", "$x$", "NA", "Zoë", 'a,"b"\nc', "\x1b[31mred"]


@pytest.fixture
def odd_ids():
    rows = [("a", item, n % 2) for n, item in enumerate(FORMULAS + PLAIN)]
    twoway.ItemFrequency().fit(rows).save("odd.npz")
    return "recommend odd.npz a --include-seen -n 99"


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("", "", "empty|no ratings"),
        ("a,x,1\na,y,0\na,x,0\n", "", "lines 1 and 3.*--duplicates last"),
        ("user,item,rating\na,x,1\n,y,0\n", "", "line 3: the user id is missing"),
        ("a,x,1\nb,y,1\n", "", "use --model mixture"),
        ("user,x,y,z\na,5,0,0\nb,0,3,4\n", "", "Pass --missing 0 .* --missing ''"),
        ("".join(f"u{n},x,{n}\n" for n in range(200)), "", "--threshold to make"),
        ("é,x,1\nb,x,0\n", "", "--encoding cp1252"),
        ("a,x,1\nb,x,0\n", "--user-groups 0", "--user-groups must be"),
        ("a,x,1\nb,x,0\n", "--item-groups 9999", "--item-groups must be .* to 256"),
        (
            "a,x,1\nb,x,0\n",
            "--samples 100000000000 --set max_kept=100000000000",
            "would need .* GB",
        ),
        ("a,x,1\nb,x,0\n", "--backend fsat", "'--backend'.*'reference'"),
        ("a,x,1\nb,x,0\n", "--clusters 2", "factors model takes no --clusters"),
        ("a,x,1\nb,x,0\n", "--model mixture", "--model two-way"),
        ("a,x,1\nb,x,0\n", "--model naive --published", "no --published"),
        ("a,x,1\nb,x,0\n", "--set typo", "NAME=VALUE"),
        ("a,x,1\nb,x,0\n", "-o in.csv", "would overwrite the input"),
        ("a,x,1\nb,x,0\n", "-o nowhere/m.npz", "no folder 'nowhere'"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_fit_is_one_line_and_loses_nothing(text, flags, cause, refuse):
    Path("in.csv").write_bytes(text.encode("cp1252"))
    Path("m.npz").write_text("old")
    assert re.search(cause, refuse(f"fit in.csv -o m.npz {flags}"))
    assert Path("m.npz").read_text() == "old"
    assert Path("in.csv").read_bytes() == text.encode("cp1252")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fitt", "No such command"),
        ("fit votes.csv", "Missing option"),
        ("fit absent.csv -o m.npz", "does not exist"),
        ("predict votes.csv odd.npz", "votes.csv is not a twoway model"),
        ("predict odd.npz votes.csv --interval 0.9", "gives no intervals"),
        ("predict odd.npz votes.csv -o ./votes.csv", "would overwrite"),
        ("recommend odd.npz a -o out.xlsx", "writes CSV"),
        ("recommend odd.npz", "--all"),
        ("groups odd.npz", "does not group users"),
        ("questions odd.npz a", "cannot choose"),
        ("evaluate votes.csv --new-users 99", "--new-users 99 asks for"),
        ("evaluate votes.csv --new-users some", "neither a share"),
    ],
)
def test_other_mistakes_are_one_line(line, cause, odd_ids, refuse):
    assert cause in refuse(line)


def test_a_tilde_does_not_hide_that_the_output_is_the_input(refuse, monkeypatch, tmp_path):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    before = Path("votes.csv").read_bytes()
    assert "would overwrite" in refuse("fit votes.csv --model naive --output=~/votes.csv")
    assert Path("votes.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (MemoryError(), "Error: There is not enough memory."),
        (KeyboardInterrupt(), "Interrupted."),
        (ValueError("two\n  lines \x1b[2J"), r"Error: two lines \x1b[2J"),
        (
            KeyError(1),
            "Error: Unexpected KeyError(1). Set TWOWAY_TRACEBACK=1 to see where it arose.",
        ),
    ],
)
def test_any_failure_is_one_line(error, line, refuse, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(inputs, "read_ratings", fail)
    assert refuse("fit votes.csv -o m.npz") == line


def test_only_parameters_become_options():
    for text in "the chains differ in clusters", "data/user=3/fold_in.csv", "the id 'item=3'":
        assert main.in_options(text) == text


def test_a_pipe_gets_ids_as_given_and_a_spreadsheet_gets_text(odd_ids, run):
    def items(data):
        return {row["item"] for row in csv.DictReader(io.StringIO(data, newline=""))}

    assert items(run(odd_ids).stdout_bytes.decode()) == {*FORMULAS, *PLAIN}
    assert not run(f"{odd_ids} -o out.csv").stdout
    saved = Path("out.csv").read_bytes().decode()
    assert saved[0] == "\ufeff"
    assert items(saved[1:]) == {*(f"'{text}" for text in FORMULAS), *PLAIN}


def test_tables_line_up_and_fit_the_terminal():
    table = pd.DataFrame({"item": ["日本", "e\u0301"], "p": [0.5, None], "n": [1, 20]})
    assert tables.aligned(table) == "item      p   n\n日本  0.500   1\ne\u0301            20"
    assert (
        tables.aligned(table, 12)
        == "item      p\n日本  0.500\ne\u0301\n\nitem   n\n日本   1\ne\u0301     20"
    )
    long = pd.DataFrame({"item": ["x"], "title": ["t" * 99]})
    assert tables.aligned(long, 30).splitlines()[1] == "x     " + "t" * 23 + "…"


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [TWOWAY[0], "-X", "importtime", *TWOWAY[1:], "--help"], capture_output=True, text=True
    )
    assert "Usage: twoway" in result.stdout
    assert "click" in result.stderr
    assert "numpy" not in result.stderr


@posix
def test_a_terminal_gets_a_table_without_escape_codes(odd_ids):
    screen, terminal = os.openpty()
    subprocess.run([*TWOWAY, *odd_ids.split()], stdout=terminal, check=True)
    shown = os.read(screen, 9999).decode()
    os.close(screen), os.close(terminal)
    assert shown.splitlines()[0].split() == ["item", "probability"]
    assert r"\x1b[31mred" in shown
    assert "\x1b" not in shown


@posix
def test_a_closed_pipe_ends_quietly(odd_ids):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*TWOWAY, *odd_ids.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@posix
def test_ctrl_c_stops_a_fit_and_writes_nothing():
    line = "fit votes.csv -o m.npz --samples 1000000 --set progress=true"
    with subprocess.Popen(
        [*TWOWAY, *line.split()],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as fit:
        try:
            fit.stderr.read(300)  # the bar has moved, so the chains are running
            fit.send_signal(signal.SIGINT)
            _, said = fit.communicate(timeout=60)
        finally:
            fit.kill()
    assert fit.returncode == 130
    assert said.endswith(b"Interrupted.\n")
    assert b"Traceback" not in said
    assert not Path("m.npz").exists()
