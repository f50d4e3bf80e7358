"""The `twoway` command. So that --help is quick, its modules import NumPy and the rest late."""

import click

import twoway
from twoway.cli.asking import groups, positions, predict, questions, recommend
from twoway.cli.fitting import evaluate, fit, fold_in
from twoway.cli.messages import Program
from twoway.cli.showing import demo, reproduce

ASKING = predict, recommend, questions, groups, positions


@click.group(
    "twoway",
    cls=Program,
    commands=[demo, fit, *ASKING, fold_in, evaluate, reproduce],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(twoway.__version__, message="twoway %(version)s")
def main() -> None:
    """Predict what a user will think of an item when little is known of either.

    \b
    Examples:
      twoway demo
      twoway fit votes.csv -o model.npz
      twoway recommend model.npz ann
      twoway predict model.npz pairs.csv > predictions.csv
      twoway evaluate votes.csv

    Tables are aligned on a terminal and CSV when piped. Each command has its own --help.
    """
