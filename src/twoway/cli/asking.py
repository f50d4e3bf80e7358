"""The commands that ask a saved model something."""

import warnings
from pathlib import Path
from typing import Any

import click

import twoway
from twoway.cli import inputs, options as shared
from twoway.cli.tables import show


@click.command(short_help="Predict the ratings of (user, item) pairs.")
@click.argument("model", type=shared.MODEL)
@click.argument("pairs", type=shared.INPUT)
@shared.table_output
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="LEVEL",
    help="Add a credible interval, such as 0.9.",
)
@shared.pair_columns
@shared.file_format
def predict(
    model: str, pairs: str, output: Path | None, interval: float | None, **options: Any
) -> None:
    """Predict a rating for each row of PAIRS, a table of users and items, in its order.

    With two rating values, the probability is that of the better one. Otherwise each value has
    its own column. An unknown user or item gets the population's prediction, with a warning.

    \b
    Examples:
      twoway predict model.npz pairs.csv > predictions.csv
      echo ann,Jaws | twoway predict model.npz - --interval 0.9
    """
    inputs.protect(output, model, pairs)
    fitted = twoway.load(model)
    if interval:
        _needs(fitted, "predict_interval", "gives no intervals")
    asked = twoway.read_pairs(inputs.source(pairs), **inputs.reader_options(options))
    table = asked.assign(**_predictions(fitted, asked))
    if interval:
        warnings.simplefilter("ignore", twoway.UnknownIdWarning)  # it has just been given
        table[["lower", "upper"]] = fitted.predict_interval(asked, interval)
    show(table, output)


def _predictions(model: Any, pairs: Any) -> dict[str, Any]:
    import numpy as np

    ratings = model.ratings_
    if ratings.is_selections:
        return {"probability": model.predict_selection(pairs)}
    proba, labels = model.predict_proba(pairs), ratings.labels or ratings.classes
    columns = {"prediction": np.array(labels, object)[proba.argmax(axis=1)]}
    if ratings.worth is not None:
        columns[model._score_name] = proba @ ratings.worth
    if "probability" not in columns:
        columns |= {f"p_{label}": column for label, column in zip(labels, proba.T, strict=True)}
    return columns


@click.command(short_help="List the best items for a user.")
@click.argument("model", type=shared.MODEL)
@click.argument("users", nargs=-1, metavar="USER...")
@shared.table_output
@shared.count("-n", 10, "Items for each user.")
@click.option("--all", "everyone", is_flag=True, help="For every user that the model knows.")
@click.option("--include-seen", is_flag=True, help="Also list items that the user has rated.")
def recommend(
    model: str, users: tuple, output: Path | None, n: int, everyone: bool, include_seen: bool
) -> None:
    """List the best items that USER has not rated, best first.

    An unknown user gets the population's list, with a warning.

    \b
    Examples:
      twoway recommend model.npz ann
      twoway recommend model.npz ann bob -n 3
      twoway recommend model.npz --all -o lists.csv
    """
    if bool(users) == everyone:
        raise click.UsageError("Name one or more users, or give --all.")
    inputs.protect(output, model)
    fitted = twoway.load(model)
    asked = fitted.ratings_.user_ids if everyone else users if len(users) > 1 else users[0]
    show(_titled(fitted.recommend(asked, n, exclude_seen=not include_seen), fitted), output)


@click.command(short_help="List the items whose ratings would tell most about a user.")
@click.argument("model", type=shared.MODEL)
@click.argument("user")
@shared.table_output
@shared.count("-n", 3, "Items to ask about.")
@click.option("--skip", metavar="ITEM", multiple=True, help="Do not ask this. May be repeated.")
def questions(model: str, user: str, output: Path | None, n: int, skip: tuple[str, ...]) -> None:
    """List the items to ask USER about, who may be someone new.

    The information is the bits that each answer adds to those above it. Give the answers to
    fold-in.

    \b
    Example:
      twoway questions model.npz newcomer -n 5
    """
    inputs.protect(output, model)
    fitted = twoway.load(model)
    _needs(fitted, "next_questions", "cannot choose questions")
    show(_titled(fitted.next_questions(user, n, skip=skip), fitted), output)


@click.command(short_help="Show who is in which group, and how the groups rate.")
@click.argument("model", type=shared.MODEL)
@shared.table_output
@click.option("--items", is_flag=True, help="The items' groups, in place of the users'.")
@click.option("--shares", is_flag=True, help="Add the membership of every group.")
@click.option("--by", metavar="COLUMN", help="Count the members of each group by, say, party.")
@click.option("--table", is_flag=True, help="Each user group's expected rating of each item group.")
def groups(
    model: str, output: Path | None, items: bool, shares: bool, by: str | None, table: bool
) -> None:
    """Show each user's main group, and how much she belongs to it. Group 0 is the largest.

    \b
    Examples:
      twoway groups model.npz
      twoway groups model.npz --by party
      twoway groups model.npz --items --shares -o items.csv
      twoway groups model.npz --table
    """
    if shares + bool(by) + table > 1:
        raise click.UsageError("Give only one of --shares, --by and --table.")
    inputs.protect(output, model)
    fitted = twoway.load(model)
    if table:
        show(_rating_table(fitted), output)
    else:
        show(_members(fitted, "item" if items else "user", shares, by), output)


def _rating_table(model: Any) -> Any:
    _needs(model, "rating_table_", "has no table of ratings by group")
    table = model.rating_table_
    if table.columns.name == "item":  # the many ids make better rows than columns
        table = table.T
    return table.add_prefix(f"{table.columns.name}_").reset_index()


def _members(model: Any, side: str, with_shares: bool, by: str | None) -> Any:
    import pandas as pd

    _needs(model, f"{side}_groups_", f"does not group {side}s")
    shares, info = getattr(model, f"{side}_groups_"), getattr(model.ratings_, f"{side}_info")
    info = shares[[]] if info is None else info.reindex(shares.index)
    main = shares.idxmax(axis=1).rename("group")
    if by:
        if by not in info:
            raise ValueError(f"--by must name a column that the {side}s have: {list(info)}.")
        labels = info[by].astype(object).fillna("").rename("label")
        counts = pd.crosstab(labels, main).reindex(labels.value_counts().index)
        return counts.add_prefix("group_").reset_index(names=by)
    parts = [info, main, shares.max(axis=1).rename("membership")]
    table = pd.concat([*parts, shares.add_prefix("group_")] if with_shares else parts, axis=1)
    return table.iloc[main.argsort(kind="stable")].reset_index(names=side, allow_duplicates=True)


def _titled(table: Any, model: Any) -> Any:
    info = model.ratings_.item_info
    if info is None or "title" not in info:
        return table
    return table.assign(title=info["title"].reindex(table["item"]).to_numpy())


def _needs(model: Any, attribute: str, otherwise: str) -> None:
    try:
        getattr(model, attribute)
    except AttributeError:
        raise ValueError(f"{type(model).__name__} {otherwise}.") from None
