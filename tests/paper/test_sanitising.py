"""nbval must overlook what sampling changes in an output, and nothing else."""

import re
from pathlib import Path

import pandas as pd
import pytest
from nbval.plugin import get_sanitize_patterns

RULES = get_sanitize_patterns(
    (Path(__file__).parents[2] / "notebooks" / "sanitize.cfg").read_text()
)


def sanitised(text):
    for pattern, replacement in RULES:
        text = re.sub(pattern, replacement, text)
    return text


@pytest.mark.parametrize("show", [pd.DataFrame.to_string, pd.DataFrame.to_html])
def test_only_sampled_numbers_and_marks_are_ignored(show):
    def output(score=1.52, mark="*", count=3, name="Two-Way"):
        return sanitised(show(pd.DataFrame({"ours": score, "mark": mark, "n": count}, [name])))

    assert output() == output(score=-11.391, mark="") == output(score=1e-9, mark="~")
    assert output() != output(score=float("nan"))
    assert output() != output(count=4)
    assert output() != output(name="User URP")
