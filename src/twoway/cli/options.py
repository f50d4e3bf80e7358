"""The options that commands share."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import option

MODELS = {
    "two-way": "TwoWay",
    "two-way-no-gen": "TwoWayNoGen",
    "user-urp": "UserURP",
    "user-urp-gen": "UserURPGen",
    "item-urp": "ItemURP",
    "variational-urp": "VariationalURP",
    "offsets": "Offsets",
    "item-frequency": "ItemFrequency",
    "user-frequency": "UserFrequency",
    "naive": "Naive",
    "mixture": "IterativeMixture",
    "popularity": "Popularity",
}
COUNTS = {
    "user_groups": "Groups of users. Like the next five, it follows the data unless given.",
    "item_groups": "Groups of items.",
    "clusters": "Clusters of the mixture.",
    "chains": "Gibbs chains.",
    "burn_in": "Sweeps before sampling.",
    "samples": "Sweeps after burn-in.",
}
NOT_CSV = ".xlsx", ".xls", ".ods", ".parquet", ".json", ".npz", ".gz", ".bz2", ".xz", ".zip"

INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)
MODEL = click.Path(exists=True, dir_okay=False)
COUNT = click.IntRange(min=1)


def together(*decorators: Callable) -> Callable:
    def decorate(command: Callable) -> Callable:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def count(flag: str, default: int, text: str, least: int = 1) -> Callable:
    kind = click.IntRange(min=least)
    return option(flag, type=kind, default=default, show_default=True, metavar="N", help=text)


def _assignments(_: Any, __: Any, texts: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [part.partition("=") for text in texts for part in text.split(",")]
    if not all(name and sign for name, sign, _ in pairs):
        raise click.BadParameter(f"each part of {','.join(texts)!r} must be NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs} or None


def _destination(_: Any, __: Any, path: Path | None) -> Path | None:
    """Checked before the work, so that a long fit does not end with nowhere to go."""
    path = path and path.expanduser()  # a shell leaves the ~ of --output=~/x as it is
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder '{path.parent}'.")
    return path


def _model_destination(_: Any, __: Any, path: Path) -> Path | None:
    if str(path) == "-":
        raise click.BadParameter("a model is saved to a file, and not to standard output.")
    return _destination(_, __, path)


def _table_destination(_: Any, __: Any, path: Path | None) -> Path | None:
    if path and path.suffix.lower() in NOT_CSV:
        raise click.BadParameter(f"it writes CSV, so its name should not end in {path.suffix}.")
    return None if str(path) == "-" else _destination(_, __, path)


_OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
table_output = option(
    "-o", "--output", type=_OUTPUT, callback=_table_destination, help="Write CSV for a spreadsheet."
)
model_output = option(
    "-o",
    "--output",
    type=_OUTPUT,
    callback=_model_destination,
    required=True,
    help="The model file to write.",
)
without_ratings = option(
    "--without-ratings", is_flag=True, help="Leave who rated what out of the model file."
)
backend = option(
    "--backend",
    type=click.Choice(["fast", "reference"]),
    default="fast",
    help="Cython, or plain Python with the same results.  [default: fast]",
)
running = together(count("--seed", 0, "The random seed.", least=0), backend)
pair_columns = together(
    option("--user", metavar="COLUMN", help="By name, or by position from 0."),
    option("--item", metavar="COLUMN", help="Likewise."),
)
file_format = together(
    option("--layout", type=click.Choice(["long", "wide"]), help="A row per rating, or per user."),
    option("--header/--no-header", default=None, help="Whether the first row has names."),
    option("--separator", help="What is between fields; \\t is a tab."),
    option("--encoding", help="For text that is not Unicode, such as cp1252."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
rating_file = together(
    pair_columns,
    option("--rating", metavar="COLUMN", help="Likewise."),
    option("--selections", is_flag=True, help="Every row is a click or purchase, with no rating."),
    option("--no-ids", is_flag=True, help="A wide table has no column of user ids."),
    file_format,
    option(
        "--codes",
        multiple=True,
        callback=_assignments,
        metavar="CODE=MEANING,...",
        help="Such as 9=nay,2= where an empty meaning is not rated.",
    ),
    option("--missing", multiple=True, metavar="VALUE", help="This is not rated. Repeatable."),
)
rating_meaning = together(
    option("--threshold", type=float, help="This or more is a yes, and less is a no."),
    option("--positive", multiple=True, metavar="VALUE", help="This is a yes. Repeatable."),
    option(
        "--order",
        metavar="WORST,...,BEST",
        callback=lambda _, __, text: text and next(csv.reader([text], skipinitialspace=True)),
        help="The whole scale, such as never,sometimes,always.",
    ),
    option(
        "--duplicates",
        type=click.Choice(["error", "last", "keep"]),
        help="For a pair that is rated in two ways.  [default: error]",
    ),
    option("--members", type=MODEL, help="A roll call's names and parties, if not beside it."),
    option(
        "--min-minority",
        type=click.FloatRange(0, 1, max_open=True),
        metavar="SHARE",
        help="Leave out items with a smaller minority, such as 0.025.",
    ),
    option("--min-user-ratings", type=COUNT, metavar="N", help="Leave out users with fewer."),
    option("--min-item-ratings", type=COUNT, metavar="N", help="Leave out items with fewer."),
)
model_choice = together(
    option(
        "--model",
        type=click.Choice(list(MODELS), case_sensitive=False),
        metavar="NAME",
        help=f"{', '.join(MODELS)}.  [default: two-way, or mixture for selections]",
    ),
    option("--published", is_flag=True, help="Use the paper's settings in place of ours."),
    *(
        option(f"--{name.replace('_', '-')}", type=int, metavar="N", help=text)
        for name, text in COUNTS.items()
    ),
    option(
        "--set",
        "settings",
        multiple=True,
        callback=_assignments,
        metavar="NAME=VALUE",
        help="Any other parameter of the estimator. Repeatable.",
    ),
    running,
)
