"""The commands that learn from a file of ratings."""

import warnings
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
      twoway fit ratings.csv --item-info films.csv --item-features genres,year -o model.npz
      twoway fit votematrix-1997.dat --published --user-groups 4 --item-groups 2 -o paper.npz
    """
    from twoway.storage.atomic import locked

    ratings = inputs.read_ratings(file, options, output)
    model = inputs.estimator_for(ratings, options).fit(ratings)
    with locked(output):  # or a fold-in under way would put the old model back
        model.save(output, ratings=not without_ratings)
    note(f"Saved the {NAMES[type(model).__name__]} model to {output}.")


@click.command("fold-in", short_help="Add newcomers' ratings to a model, without a refit.")
@click.argument("model", type=shared.FILE)
@click.argument("file", type=shared.INPUT, required=False)
@shared.model_output
@shared.without_ratings
@shared.backend
@shared.rating_file
def fold_in(
    model: str, file: str, output: Path, without_ratings: bool, backend: str, **options: Any
) -> None:
    """Add the ratings in FILE to MODEL, without a refit.

    The users and items may be new or known. Write the ratings as in the file that MODEL was fitted
    to. A pair that is given again replaces its rating, and -o may name MODEL itself.
    A model with features needs no FILE for newcomers who are in --user-info or --item-info.

    \b
    Examples:
      twoway fold-in model.npz newcomer.csv -o newer.npz
      echo me,Jaws,5 | twoway fold-in model.npz - -o model.npz
      twoway fold-in model.npz --item-info releases.csv -o model.npz
    """
    from twoway.ratings.scales import listed
    from twoway.storage.atomic import locked

    info = inputs.read_info(options, output)
    if not (file or info):
        raise click.UsageError("Give a FILE of ratings, --user-info or --item-info.")
    with inputs.reading_rows(file, options, output) as (rows, own_info), locked(output):
        old = inputs.run_with(twoway.load(model), backend=backend)  # locked, so that none is lost
        if info and not hasattr(old, "user_features"):
            raise ValueError(f"{type(old).__name__} has no features, so it takes no new info.")
        for side, frame in own_info.items():  # such as a wide table's column of parties
            if frame is not None and getattr(old, f"{side}_features", None):
                frame = frame.filter(listed(getattr(old, f"{side}_features")))
                info = ({f"{side}_info": frame} if frame.shape[1] else {}) | info
        new = old.fold_in(rows, **info)
        new.save(output, ratings=not without_ratings)
    before, after = old.ratings_, new.ratings_
    note(
        f"Saved to {output}, with {len(after):,} ratings; new users:"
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
@click.option("--ranking", is_flag=True, help="Score the lists of recommendations instead.")
@shared.count("-n", 10, "For lists: items recommended to each user.")
@shared.count("--held-out", 1, "For selections: items hidden of each user.")
@shared.model_choice
@shared.rating_file
@shared.rating_meaning
def evaluate(file: str, output: Path | None, ranking: bool, **options: Any) -> None:
    """Hide some of the ratings in FILE, and score a model and the baselines on them.

    Some users and items are made new, by hiding all but a few of their ratings. Perplexity is 1
    for perfect predictions and 2 for flipping a coin. With --ranking or -n, and for a log of
    selections, lists are scored by the hidden likes that they find (recall and NDCG; 1 is best).

    \b
    Examples:
      twoway evaluate votes.csv
      twoway evaluate votes.csv --known 10 --model user-urp > scores.csv
      twoway evaluate ratings.csv --ranking -n 20
    """
    ratings = inputs.read_ratings(file, options, output)
    model = inputs.estimator_for(ratings, options)
    are_clicks = not hasattr(model, "predict")
    context = click.get_current_context()
    given = {name for name in options if context.get_parameter_source(name).name != "DEFAULT"}  # type: ignore[union-attr]
    ranking = ranking or are_clicks or "n" in given
    unused = {"new_users", "new_items", "known"} if are_clicks else {"held_out"}
    for name in given & (unused | ({"new_items"} if ranking else set())):
        raise click.UsageError(f"--{name.replace('_', '-')} does not apply to these scores.")
    models = {NAMES[type(model).__name__]: model}
    for name in ["popularity"] if ranking else BASELINES:
        models.setdefault(name, getattr(twoway, shared.MODELS[name])())
    scores = (_lists if ranking else _ratings)(models, ratings, options)
    show(scores.reset_index(), output)


def _ratings(models: dict, ratings: Any, options: dict) -> Any:
    split = {name: options[name] for name in ("new_users", "new_items", "known")}
    split |= {"n_repeats": options["repeats"], "random_state": options["seed"]}
    scores = twoway.compare(models, ratings, **split).scores.query("n_ratings > 0")
    by_model = scores.groupby(["scenario", "model"], sort=False)
    means = by_model.mean().assign(n_ratings=by_model["n_ratings"].sum())
    return means.loc[means.index.unique("scenario")]


def _lists(models: dict, ratings: Any, options: dict) -> Any:
    """For ratings: known users have a fifth of theirs hidden, and new ones all but a few."""
    import pandas as pd

    from twoway.evaluation.ranking import evaluate_ranking

    scores, are_clicks = {}, not hasattr(next(iter(models.values())), "predict")
    for seed in range(options["seed"], options["seed"] + options["repeats"]):
        splits: dict[str, Any] = {}
        if are_clicks:
            splits["known_user"] = twoway.selection_split(ratings, options["held_out"], seed)
        else:
            splits["known_user"] = twoway.random_split(ratings, 0.2, seed)
            newcomers = options["new_users"], 0, options["known"]
            splits["new_user"] = twoway.cold_start_split(ratings, *newcomers, seed)
        for scenario, split in splits.items():
            for name, model in models.items():
                with warnings.catch_warnings(action="ignore", category=twoway.UnknownIdWarning):
                    model.fit(
                        split.train if are_clicks or name != "popularity" else split.train.pairs
                    )
                    scores[scenario, name, seed] = evaluate_ranking(model, split.test, options["n"])
    table = pd.DataFrame(scores).T.rename_axis(["scenario", "model", "seed"])
    table = table.groupby(["scenario", "model"], sort=False).mean()
    return table.droplevel("scenario") if are_clicks else table
