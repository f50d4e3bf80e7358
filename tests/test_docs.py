"""The manual's examples run, its links lead somewhere, and the public names are documented."""

import doctest
import inspect
import os
import pkgutil
import re
import subprocess
import sysconfig
import textwrap
import tomllib
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pooch
import pytest
from numpydoc.docscrape import NumpyDocString

import twoway

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)
INSTALLS = re.compile(r"(make|git|cd|source|\.|uv|(python3? -m )?(pip|venv)) ")
MODULES = [
    module.name
    for module in pkgutil.walk_packages(twoway.__path__, "twoway.")
    if not module.name.startswith("twoway.fast.builds.")  # this processor may not run them all
]


def from_root(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """An empty folder, no screen, no data but the bundled, and this Python first on the path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("TWOWAY_DATA", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setattr(pooch, "HTTPDownloader", lambda **_: pytest.fail("The example downloads."))
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def check_targets_and_extras(command):
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for target in re.findall(r"\bmake (?:\w+=\S+ )*([\w-]+)", command):
        assert target in targets
    for extras in re.findall(r"\[([\w,]+)\]", command):
        assert set(extras.split(",")) <= set(project["optional-dependencies"])


def run_console(block):
    commands = COMMAND.findall(block)
    assert commands, f"No line starts with a prompt:\n{block}"
    for command in commands:
        if INSTALLS.match(command):
            check_targets_and_extras(command)
        else:
            shell = ["bash", "-e", "-o", "pipefail", "-c", command]
            subprocess.run(shell, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("page", PAGES, ids=from_root)
def test_the_examples_of_a_page_run_in_order(page, newcomer):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block[1], textwrap.dedent(block[2])
        if language == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))  # for true line numbers
            exec(compile(lines_above + code, page, "exec"), names)
        elif language == "console":
            run_console(code)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "data/README.md"], ids=from_root)
def test_relative_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)', prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (
            anchor and target.suffix == ".md" and anchor not in anchors(target)
        ):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings(name, newcomer):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert not doctest.testmod(import_module(name), optionflags=flags, verbose=False).failed


def public(owner, path):
    """Each public module, class, function, method and property at or under `owner`."""
    yield path, owner
    if inspect.ismodule(owner) or inspect.isclass(owner):
        for name in getattr(owner, "__all__", dir(owner)):
            member = getattr(owner, name)
            source = getattr(member, "fget", getattr(member, "func", member))
            ours = getattr(source, "__module__", None) or getattr(source, "__name__", "")
            is_import = inspect.ismodule(member) and not hasattr(owner, "__all__")
            if ours.startswith("twoway") and not name.startswith("_") and not is_import:
                yield from public(member, f"{path}.{name}")


def test_every_public_name_has_a_docstring():
    members = dict(public(twoway, "twoway"))
    assert {"twoway.TwoWay.fit", "twoway.TwoWay.ratings_", "twoway.datasets.senate"} <= set(members)
    bare = [path for path, member in members.items() if not inspect.getdoc(member)]
    assert not [path for path in bare if ".fast." not in path]  # the reference documents its twin


def faults(member):
    """What a function's or a class's docstring lacks, and the parameters that are typed `Any`."""
    sections, signature = NumpyDocString(member.__doc__ or ""), inspect.signature(member)
    described = {
        name.strip("* ")
        for entry in sections["Parameters"] + sections["Attributes"]
        for name in entry.name.split(",")
    }
    for name, parameter in signature.parameters.items():
        if name not in described | {"self"} and not name.startswith("_"):
            yield f"the parameter {name}"
        if parameter.annotation is Any and parameter.kind != parameter.VAR_KEYWORD:
            yield f"a type for {name}"
    returns = not inspect.isclass(member) and signature.return_annotation is not None
    if returns and not sections["Returns"] + sections["Yields"]:
        yield "Returns"
    if not sections["Examples"]:
        yield "Examples"


def test_public_functions_and_classes_have_numpydoc_sections_and_real_types():
    """The backends are exempt: there a docstring is an equation, to be read beside the paper."""
    found = {
        member.__qualname__: list(faults(member))
        for path, member in public(twoway, "twoway")
        if callable(member)
        and not re.search(r"\.(fast|reference)\.", path)
        and not (inspect.isclass(member) and issubclass(member, Exception))
    }
    assert "TwoWayFactors.positions" in found
    assert not {name: lacking for name, lacking in found.items() if lacking}
    assert list(faults(from_root)) == ["the parameter page", "Returns", "Examples"]
