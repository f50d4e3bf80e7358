"""The commands that learn from a file of ratings."""

from pathlib import Path
from typing import Any

import click

import twoway
from twoway.cli import inputs, options as shared
from twoway.cli.messages import note
from twoway.cli.tables import show

BASELINES = "offsets", "item-frequency", "user-frequency", "naive"
NAMES = {estimator: name for name, estimator in shared.MODELS.items()}


@click.command(short_help="Fit a model to a file of ratings, and save it.")
@click.argument("file", type=shared.INPUT)
@shared.model_output
@shared.without_ratings
@shared.model_choice
@shared.rating_file
@shared.rating_meaning
def fit(file: str, output: Path, without_ratings: bool, **options: Any) -> None:
    """Fit a model to the ratings in FILE, and save it.

    FILE is a table of user, item and rating, a matrix with a row per user, a roll-call file, or a
    log of user and item alone. It may be text, Excel or Parquet, or - for standard input.

    \b
    Examples:
      twoway fit votes.csv -o model.npz
      twoway fit ratings.csv --threshold 4 -o model.npz
      twoway fit votematrix-1997.dat --published --user-groups 4 --item-groups 2 -o paper.npz
    """
    inputs.protect(output, file, options["members"])
    ratings, model = inputs.ratings_and_estimator(file, options)
    model.fit(ratings).save(output, ratings=not without_ratings)
    note(f"Saved the {NAMES[type(model).__name__]} model to {output}.")


@click.command("fold-in", short_help="Add newcomers' ratings to a model, without a refit.")
@click.argument("model", type=shared.MODEL)
@click.argument("file", type=shared.INPUT)
@shared.model_output
@shared.without_ratings
@shared.backend
@shared.rating_file
def fold_in(
    model: str,
    file: str,
    output: Path,
    without_ratings: bool,
    backend: str,
    **options: Any,
) -> None:
    """Add the ratings in FILE to MODEL, without a refit.

    The users and items may be new or known. Write the ratings as in the file that MODEL was fitted
    to. A pair that is given again replaces its rating, and -o may name MODEL itself.

    \b
    Examples:
      twoway fold-in model.npz newcomer.csv -o newer.npz
      echo me,Jaws,5 | twoway fold-in model.npz - -o model.npz
    """
    from twoway.ratings.errors import InputError

    inputs.protect(output, file)
    old = inputs.run_with(twoway.load(model), backend=backend)
    rows = twoway.read_table(inputs.source(file), **inputs.reader_options(options))
    if rows.empty:
        raise ValueError(f"{file}: there are no ratings.")
    try:
        new = old.fold_in(rows)
    except InputError as error:  # the rows no longer match the file's lines, so name the pair
        user, item = rows[["user", "item"]].to_numpy(object)[error.rows[0]]
        raise ValueError(f"{file}: user {user!r}, item {item!r}: {error.cause}") from None
    new.save(output, ratings=not without_ratings)
    before, after = old.ratings_, new.ratings_
    note(
        f"Saved to {output}. Rows: {len(rows):,}; new users:"
        f" {after.n_users - before.n_users:,}; new items: {after.n_items - before.n_items:,}."
    )


def _share_or_count(text: str) -> float:
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise click.BadParameter(f"{text!r} is neither a share such as 0.05 nor a count.") from None


def _newcomers(side: str) -> Any:
    return click.option(
        f"--new-{side}",
        type=_share_or_count,
        default="0.05",
        metavar="SHARE|N",
        help=f"How many {side} are made new.  [default: 0.05]",
    )


@click.command(short_help="Score a model on hidden ratings, beside the baselines.")
@click.argument("file", type=shared.INPUT)
@shared.table_output
@_newcomers("users")
@_newcomers("items")
@shared.count("--known", 3, "Ratings known of each newcomer.", least=0)
@shared.count("--repeats", 3, "Splits to average over.")
@shared.count("--held-out", 1, "For selections: items hidden of each user.")
@shared.count("-n", 10, "For selections: items recommended to each user.")
@shared.model_choice
@shared.rating_file
@shared.rating_meaning
def evaluate(
    file: str, output: Path | None, repeats: int, held_out: int, n: int, **options: Any
) -> None:
    """Hide some of the ratings in FILE, and score a model and the baselines on them.

    Some users and items are made new, by hiding all but a few of their ratings. Perplexity is 1
    for perfect predictions and 2 for flipping a coin. A log of selections is scored by how well
    its hidden items are recommended (recall and NDCG, where 1 is perfect), beside popularity.

    \b
    Examples:
      twoway evaluate votes.csv
      twoway evaluate votes.csv --known 10 --model user-urp > scores.csv
      twoway evaluate clicks.csv -n 20
    """
    inputs.protect(output, file, options["members"])
    split = {name: options.pop(name) for name in ("new_users", "new_items", "known")}
    ratings, model = inputs.ratings_and_estimator(file, options)
    predicts_ratings = hasattr(model, "predict")
    models = {NAMES[type(model).__name__]: model}
    for name in BASELINES if predicts_ratings else ["popularity"]:
        models.setdefault(name, getattr(twoway, shared.MODELS[name])())
    if predicts_ratings:
        show(_cold_start(models, ratings, repeats, options["seed"], split), output)
    else:
        show(_ranking(models, ratings, repeats, options["seed"], held_out, n), output)


def _cold_start(models: dict, ratings: Any, repeats: int, seed: int, split: dict) -> Any:
    import pandas as pd

    scores = twoway.compare(models, ratings, n_repeats=repeats, random_state=seed, **split).scores
    parts = []
    for _, part in scores[scores["n_ratings"] > 0].groupby("scenario", sort=False):
        by_model = part.groupby(["scenario", "model"], sort=False)
        parts.append(by_model.mean().assign(n_ratings=by_model["n_ratings"].sum()))
    return pd.concat(parts).reset_index()


def _ranking(models: dict, log: Any, repeats: int, seed: int, held_out: int, n: int) -> Any:
    import pandas as pd

    parts = []
    for repeat in range(repeats):
        split = twoway.selection_split(log, held_out, random_state=seed + repeat)
        for name, model in models.items():
            parts.append(split.evaluate(model.fit(split.train), n).to_frame(name).T)
    return pd.concat(parts).groupby(level=0, sort=False).mean().reset_index(names="model")
