"""The lessons keep their form, and the check that ends each of them can fail."""

import importlib.util
import re
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(path.stem for path in FOLDER.glob("*.ipynb"))


@pytest.fixture
def course():
    spec = importlib.util.spec_from_file_location("course", FOLDER / "course.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_lesson_has_equations_and_tested_exercises(course, lesson):
    cells = nbformat.read(FOLDER / f"{lesson}.ipynb", 4).cells
    text, code = (
        "\n".join(cell.source for cell in cells if cell.cell_type == kind)
        for kind in ("markdown", "code")
    )
    exercises = re.findall(r"^\*\*\d+\.\*\*", text.partition("## Exercises")[2], re.MULTILINE)
    assert "$$" in text
    assert len(course.answers(lesson)) == len(exercises) >= 2
    assert code.endswith(f'course.verify("{lesson}", globals())')
    assert "assert " not in code
    assert f"({lesson}.ipynb)" in (FOLDER / "README.md").read_text("utf-8")
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (FOLDER / link).exists()


def test_a_wrong_claim_or_answer_fails(course, tmp_path):
    answer = "<details>\n\n```python\ndouble = 2 * x\n```\n</details>"
    lesson = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(answer)])
    nbformat.write(lesson, tmp_path / "lesson.ipynb")
    (tmp_path / "checks").mkdir()
    (tmp_path / "checks" / "lesson.py").write_text("assert double == 4")
    course.FOLDER = tmp_path

    course.verify("lesson", {"x": 2})
    with pytest.raises(AssertionError):
        course.verify("lesson", {"x": 3})
    with pytest.raises(NameError):
        course.verify("lesson", {})
