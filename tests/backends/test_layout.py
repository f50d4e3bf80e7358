"""What the backends are built from, and what they may import."""

import ast
import inspect
import re
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import pytest
from examples import MODELS

import twoway
from twoway import fast, reference
from twoway.fast import builds


def imports(package):
    """The absolute name of everything that a package's files import."""
    folder = Path(package.__file__).parent
    for path in folder.rglob("*.py"):
        parents = [*package.__name__.split("."), *path.relative_to(folder).parts]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = parents[: -node.level] + ([node.module] if node.module else [])
                yield from (".".join([*start, alias.name]) for alias in node.names)


def test_the_reference_needs_only_numpy_and_scipy_special():
    allowed = *sys.stdlib_module_names, "numpy", "scipy.special", "twoway.reference"
    for name in imports(reference):
        assert f"{name}.".startswith(tuple(f"{prefix}." for prefix in allowed)), name


def test_the_fast_backend_imports_nothing_of_the_package_but_the_reference():
    ours = {name.split(".")[1] for name in imports(fast) if name.startswith("twoway")}
    assert ours == {"reference", "fast"}


def test_every_equation_of_the_appendix_can_be_found_by_its_number():
    text = "".join(Path(getattr(reference, name).__file__).read_text("utf-8") for name in MODELS)
    assert sorted(map(int, re.findall(r"Equation \((\d+)\)", text))) == list(range(7, 38))


@pytest.mark.parametrize("name", MODELS)
def test_no_equation_is_forwarded_to_another_model(name):
    model = getattr(reference, name)
    borrowed = {
        key
        for key, member in vars(model).items()
        if getattr(inspect.getmodule(member), "__name__", "").split(".")[-1] in {*MODELS} - {name}
    }
    assert borrowed <= {"count", "bayes_rule"}


def test_the_kernels_are_compiled_and_the_widest_is_used(monkeypatch):
    runnable = builds.runnable()
    assert not runnable["baseline"].__file__.endswith(".py")
    assert fast.labels.kernels is builds.chosen()
    monkeypatch.delenv("TWOWAY_BUILD", raising=False)
    assert builds.chosen() is next(iter(runnable.values()))


def test_the_environment_chooses_the_build(monkeypatch):
    monkeypatch.setenv("TWOWAY_BUILD", "baseline")
    assert builds.chosen().__name__ == "twoway.fast.builds.baseline"
    monkeypatch.setenv("TWOWAY_BUILD", "avx3")
    with pytest.raises(ImportError, match=r"TWOWAY_BUILD is 'avx3'.*baseline"):
        builds.chosen()


def test_without_the_kernels_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setattr(builds, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'compiler.*backend="reference"'):
        builds.chosen()


def test_no_folders_import_each_other_in_a_circle():
    folders = {each.name for each in iter_modules(twoway.__path__) if each.ispkg}
    needs = {
        folder: {
            name.split(".")[1]
            for name in imports(import_module(f"twoway.{folder}"))
            if name.startswith("twoway.")
        }
        & folders - {folder}
        for folder in folders
    }
    TopologicalSorter(needs).prepare()  # raises if there is a cycle
    for folder in "gibbs", "factors", "mixture":
        assert not needs[folder] & {"gibbs", "factors", "mixture", "models"}
