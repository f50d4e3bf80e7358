"""The options that commands share."""

import csv
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
from click import option

MODELS = {
    "factors": "TwoWayFactors",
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
    "n_factors": "The length of each id's vector of tastes.",
    "n_user_groups": "Groups of users.",
    "n_item_groups": "Groups of items.",
    "n_clusters": "Clusters of the mixture.",
    "n_chains": "Gibbs chains.",
    "n_burn_in": "Sweeps before sampling.",
    "n_samples": "Sweeps after burn-in.",
}
PARAMETERS = *COUNTS, "user_features", "item_features"
NEGATIONS = {"rating": "selections", "user": "no-ids", "item": "no-ids", "time": "no-time"}
NOT_CSV = ".xlsx", ".xls", ".ods", ".parquet", ".json", ".npz", ".gz", ".bz2", ".xz", ".zip"

INPUT = click.Path(exists=True, allow_dash=True)
FILE = click.Path(exists=True, dir_okay=False)
COUNT, SHARE = click.IntRange(min=1), click.FloatRange(0, 1, max_open=True)


def together(*decorators: Callable) -> Callable:
    def decorate(command: Callable) -> Callable:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def count(flag: str, default: int, text: str, least: int = 1) -> Callable:
    kind = click.IntRange(min=least)
    return option(flag, type=kind, default=default, show_default=True, metavar="N", help=text)


def listed(flag: str, metavar: str, text: str) -> Callable:
    """An option whose value is a line of CSV, so that a name with a comma can be quoted."""

    def split(_: Any, __: Any, lines: tuple[str, ...]) -> list[str] | None:
        return [cell for row in csv.reader(lines, skipinitialspace=True) for cell in row] or None

    return option(flag, multiple=True, callback=split, metavar=f"{metavar},...", help=text)


def _assignments(_: Any, __: Any, texts: tuple[str, ...]) -> dict[str, str] | None:
    pairs = [part.partition("=") for text in texts for part in text.split(",")]
    if not all(name and sign for name, sign, _ in pairs):
        raise click.BadParameter(f"each part of {','.join(texts)!r} must be NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs} or None


def _destination(_: Any, parameter: Any, path: Path | None) -> Path | None:
    """Checked before the work, so that a long fit does not end with nowhere to go."""
    if str(path) == "-" and parameter.required:
        raise click.BadParameter("a model is saved to a file, and not to standard output.")
    if path is None or str(path) == "-":
        return None
    if path.suffix.lower() in NOT_CSV and not parameter.required:
        raise click.BadParameter(f"it writes CSV, so its name should not end in {path.suffix}.")
    if not (path := path.expanduser()).parent.is_dir():  # a shell leaves the ~ of --output=~/x
        raise click.BadParameter(f"there is no folder '{path.parent}'.")
    return path


_PATH = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
_output = partial(option, "-o", "--output", type=_PATH, callback=_destination)
table_output = _output(help="Write CSV for a spreadsheet.")
model_output = _output(required=True, help="The model file to write.")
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
pair_file = together(
    option("--user", multiple=True, metavar="COLUMN", help="By name, or by position from 0."),
    option("--item", multiple=True, metavar="COLUMN", help="Likewise."),
    option("--layout", type=click.Choice(["long", "wide"]), help="A row per rating, or per user."),
    option("--header/--no-header", default=None, help="Whether the first row has names."),
    option("--header-rows", type=COUNT, metavar="N", help="How many rows of names there are."),
    option("--comments/--no-comments", default=None, help="Whether a line with # first is one."),
    option("--separator", help="What is between fields; \\t is a tab."),
    option("--encoding", help="For text that is not Unicode, such as cp1252."),
    option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
_assigned = partial(option, multiple=True, callback=_assignments)
rating_file = together(
    pair_file,
    option("--rating", metavar="COLUMN", help="The column of ratings."),
    option("--selections", is_flag=True, help="Every row is a click or purchase, with no rating."),
    option("--rows", type=click.Choice(["users", "items"]), help="What a wide table's rows are."),
    option("--no-ids", is_flag=True, help="A wide table has no column of ids."),
    listed("--columns", "NAME", "A wide table's columns of ratings. A:B is all from A to B."),
    listed("--ignore", "NAME", "A wide table's columns that are not ratings."),
    _assigned("--codes", metavar="CODE=MEANING,...", help="Such as 9=absent,2= (not rated)."),
    option("--missing", multiple=True, metavar="VALUE", help="This is not rated. Repeatable."),
    option("--user-info", type=FILE, help="A table of what is known of users, by id."),
    option("--item-info", type=FILE, help="Likewise for items."),
)
rating_meaning = together(
    option("--threshold", type=float, help="This or more is a yes, and less is a no."),
    option("--positive", multiple=True, metavar="VALUE", help="This is a yes. Repeatable."),
    listed("--order", "WORST", "The whole scale, such as never,sometimes,always."),
    option("--duplicates", type=click.Choice(["error", "last", "keep"]), help="If ratings differ."),
    option("--time", metavar="COLUMN", help="What tells which rating is the last."),
    option("--no-time", is_flag=True, help="The later row is the last."),
    option("--members", type=FILE, help="A roll call's names and parties, if not beside it."),
    option("--min-minority", type=SHARE, help="Leave out items with a smaller minority."),
    option("--min-user-ratings", type=COUNT, metavar="N", help="Leave out users with fewer."),
    option("--min-item-ratings", type=COUNT, metavar="N", help="Leave out items with fewer."),
)
model_choice = together(
    option(
        "--model", type=click.Choice(list(MODELS), False), metavar="NAME", help=", ".join(MODELS)
    ),
    option("--published", is_flag=True, help="Use the paper's model with the paper's settings."),
    listed("--user-features", "COLUMN", "The columns of the users' info to predict from."),
    listed("--item-features", "COLUMN", "Likewise for items."),
    *(
        option(f"--{name[2:].replace('_', '-')}", name, type=int, metavar="N", help=text)
        for name, text in COUNTS.items()
    ),
    _assigned("--set", "settings", metavar="NAME=VALUE", help="Any other parameter. Repeatable."),
    running,
)
