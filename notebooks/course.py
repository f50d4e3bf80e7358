"""What every lesson shares: its display settings, and the check that ends it."""

import inspect
import io
import json
import re
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Markdown

COLOURS = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"  # Okabe and Ito's
FOLDER = Path(__file__).parent
ANSWER = re.compile(r"<details>.*?</details>", re.DOTALL)
CODE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def set_style(decimals: int = 2) -> None:
    """Make tables and figures easy to read."""
    pd.set_option("display.width", 200, "display.max_columns", 30)
    pd.set_option("display.float_format", f"{{:.{decimals}f}}".format)
    plt.rc("axes", prop_cycle=plt.cycler(color=COLOURS))
    plt.rc("figure", figsize=(7, 3.4))
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("legend", frameon=False)
    warnings.filterwarnings("ignore", "IProgress not found")


def source(function: Callable) -> Markdown:
    """Show a function's code as it stands in the library."""
    return Markdown(f"```python\n{inspect.getsource(function)}```")


def answers(lesson: str) -> list[str]:
    """The code in a lesson's folded answers."""
    cells = json.loads((FOLDER / f"{lesson}.ipynb").read_text("utf-8"))["cells"]
    text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return [code for answer in ANSWER.findall(text) for code in CODE.findall(answer)]


def verify(lesson: str, variables: dict) -> None:
    """Run a lesson's answers, and then its file of `checks/`, on the lesson's variables."""
    with redirect_stdout(io.StringIO()):
        for code in answers(lesson):
            exec(code, variables)
    checks = FOLDER / "checks" / f"{lesson}.py"
    exec(compile(checks.read_text("utf-8"), checks, "exec"), variables)
    print("The lesson's claims and answers hold.")
