"""docs/paper.md must map the whole paper, and only to things that exist."""

import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from twoway.paper import NAMES

PAGE = Path(__file__).parents[2] / "docs" / "paper.md"
TEXT = PAGE.read_text("utf-8")
LINKS = dict(re.findall(r"^\[(lesson \d)\]: (.+)$", TEXT, re.MULTILINE))


def rows(label):
    """Each number that the first column has under this label, with the rest of its row."""
    found = re.findall(rf"^\| {label}(\d+)(?:-(\d+))?\)? \|(.*)$", TEXT, re.MULTILINE)
    return {
        n: rest for first, last, rest in found for n in range(int(first), int(last or first) + 1)
    }


def named(text):
    return [resolve_name(name) for name in re.findall(r"`(twoway\.[\w.]+)`", text)]


def test_every_equation_leads_to_the_code_that_states_it():
    equations = rows(r"\(")
    assert list(equations) == list(range(1, 38))
    for number, row in equations.items():
        (code,) = named(row)
        assert f"equation ({number})" in code.__doc__.lower()


@pytest.mark.parametrize(("label", "count"), [("Table ", 22), (r"Figs?\. ", 13)])
def test_every_table_and_figure_leads_somewhere(label, count):
    assert list(rows(label)) == list(range(1, count + 1))
    for row in rows(label).values():
        assert named(row) or any(f"[{link}]" in row for link in LINKS)


def test_everything_named_exists():
    assert len(named(TEXT)) > 37
    assert all((PAGE.parent / path).is_file() for path in LINKS.values())
    assert {*re.findall(r"`(table\d+|slides|all)`", TEXT)} == set(NAMES)
    with pytest.raises(AttributeError):
        named("`twoway.reference.two_way.sample_nothing`")
