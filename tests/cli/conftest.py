import io
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from twoway.cli import main


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """An empty folder but for a few small files. Even users like even items, and odd ones odd."""
    monkeypatch.chdir(tmp_path)
    cells = [(f"u{u}", f"i{i}", (u + i) % 2 == 0) for u in range(20) for i in range(20) if u != i]
    votes = "".join(f"{user},{item},{'yes' if likes else 'no'}\n" for user, item, likes in cells)
    Path("votes.csv").write_text("user,item,vote\n" + votes)
    Path("clicks.csv").write_text("user,item\n" + "".join(f"{u},{i}\n" for u, i, x in cells if x))


@pytest.fixture
def run():
    """Runs a command line that must succeed. The result's `table()` is its output as a frame."""

    def invoke(line, stdin=None):
        result = CliRunner().invoke(main, shlex.split(line), stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        result.table = lambda **options: pd.read_csv(io.BytesIO(result.stdout_bytes), **options)
        return result

    return invoke


@pytest.fixture
def refuse():
    """Runs a command line that must fail with one line and no output, and gives that line."""

    def invoke(line, stdin=None):
        result = CliRunner().invoke(main, shlex.split(line), stdin, catch_exceptions=False)
        assert result.exit_code != 0
        assert not result.stdout
        *before, message = result.stderr.splitlines()
        assert all(line.startswith(("Read ", "  ", "Fitting ")) for line in before)
        return message

    return invoke


@pytest.fixture
def model(run):
    run("fit votes.csv -o model.npz --user-groups 2 --item-groups 2 --burn-in 15 --samples 15")
