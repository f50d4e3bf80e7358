"""The commands that ask a saved model something."""

import csv
import os
import re
import warnings
from pathlib import Path
from typing import Any

import click

import twoway
from twoway.cli import inputs, options as shared
from twoway.cli.tables import show


@click.command(short_help="Predict the ratings of (user, item) pairs.")
@click.argument("model", type=shared.FILE)
@click.argument("pairs", type=shared.INPUT)
@shared.table_output
@click.option("--interval", type=shared.SHARE, help="Add a credible interval, such as 0.9.")
@shared.pair_file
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
    inputs.protect(output, pairs)
    fitted = _load(model, output, *("predict_interval", "gives no intervals") * bool(interval))
    asked = twoway.read_pairs(inputs.source(pairs), **inputs.reader_options(options))
    table = asked.assign(**_predictions(fitted, asked))
    if interval is not None:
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
@click.argument("model", type=shared.FILE)
@click.argument("users", nargs=-1, metavar="USER...")
@shared.table_output
@shared.count("-n", 10, "Items for each user.")
@click.option("--all", "everyone", is_flag=True, help="For every user that the model knows.")
@click.option("--include-seen", is_flag=True, help="Also list items that the user has rated.")
@click.option("--items", multiple=True, metavar="IDS|FILE", help="Rank only these. Repeatable.")
@click.option("--exclude", multiple=True, metavar="IDS|FILE", help="Leave these out. Repeatable.")
@click.option("--by", type=click.Choice(["score", "rating"]), default="score", show_default=True)
def recommend(
    model: str, users: tuple, output: Path | None, everyone: bool, include_seen: bool, **how: Any
) -> None:
    """List the best items that USER has not rated, best first.

    The score is the chance that she picks an item and likes it; by rating, only the liking counts.
    IDS have commas between them, and a FILE has an id on each line. An unknown user gets the
    population's list, with a warning.

    \b
    Examples:
      twoway recommend model.npz ann
      twoway recommend model.npz ann bob -n 3 --items in-stock.txt --exclude Jaws,Up
      twoway recommend model.npz --all -o lists.csv
    """
    if bool(users) == everyone:
        raise click.UsageError("Name one or more users, or give --all.")
    fitted = _load(model, output)
    asked = fitted.ratings_.user_ids if everyone else users if len(users) > 1 else users[0]
    for name in "items", "exclude":
        how[name] = _item_ids(how[name], fitted.ratings_, output) if how[name] else None
    show(_titled(fitted.recommend(asked, exclude_seen=not include_seen, **how), fitted), output)


def _item_ids(texts: tuple[str, ...], ratings: Any, output: Path | None) -> list[Any]:
    """Each text is a known id, or else a file whose lines are, or else ids with commas between."""
    from twoway.readers.info import read_ids

    ids = []
    for text in texts:
        if ratings.locate("item", [text])[0] >= 0:
            ids.append(text)
        elif text == "-" or os.path.exists(text):  # noqa: PTH110 (which allows any length)
            inputs.protect(output, text)
            ids += read_ids(inputs.source(text), ratings)
        elif re.fullmatch(r"[^,]*\.(csv|tsv|txt)", text):
            raise click.UsageError(f"{text!r} is neither an item nor a file.")
        else:
            ids += next(csv.reader([text], skipinitialspace=True))
    return ids


@click.command(short_help="List the items whose ratings would tell most about a user.")
@click.argument("model", type=shared.FILE)
@click.argument("user")
@shared.table_output
@shared.count("-n", 3, "Items to ask about.")
@click.option("--skip", metavar="ITEM", multiple=True, help="Do not ask this. May be repeated.")
@click.option("--item", is_flag=True, help="The id is an item's: list the users to ask about it.")
def questions(model: str, user: str, output: Path | None, n: int, skip: tuple, item: bool) -> None:
    """List the items to ask USER about, who may be someone new.

    The information is the bits that each answer adds to those above it. Give the answers to
    fold-in.

    \b
    Example:
      twoway questions model.npz newcomer -n 5
    """
    fitted = _load(model, output, "next_questions", "cannot choose questions")
    ask = fitted.next_respondents if item else fitted.next_questions
    show(_titled(ask(user, n, skip=skip), fitted), output)


@click.command(short_help="Show who is in which group, and how the groups rate.")
@click.argument("model", type=shared.FILE)
@shared.table_output
@click.option("--items", is_flag=True, help="The items' groups, in place of the users'.")
@click.option("--shares", is_flag=True, help="Add the membership of every group.")
@click.option("--by", metavar="COLUMN", help="Count the members of each group by, say, party.")
@click.option("--table", is_flag=True, help="Each user group's expected rating of each item group.")
@click.option("--describe", is_flag=True, help="A row that describes each group.")
def groups(
    model: str, output: Path | None, items: bool, shares: bool, by: str, table: bool, describe: bool
) -> None:
    """Show each user's main group, and how much she belongs to it. Group 0 is the largest.

    \b
    Examples:
      twoway groups model.npz
      twoway groups model.npz --describe --by party
      twoway groups model.npz --items --shares -o items.csv
      twoway groups model.npz --table
    """
    if shares + bool(by or describe) + table > 1:
        raise click.UsageError("Give only one of --shares, --table, and --by or --describe.")
    side = "item" if items else "user"
    if table:
        found = _load(model, output, "rating_table_", "has no table by group").rating_table_
        if found.columns.name == "item":  # the many ids make better rows than columns
            found = found.stack().unstack("user_group")
        found = found.add_prefix(f"{found.columns.name}_").reset_index()
    elif describe:
        fitted = _load(model, output, "describe_groups", "has no groups to describe")
        found = fitted.describe_groups(by, side).reset_index()
        found = found.map(lambda x: "; ".join(map(str, x)) if isinstance(x, list) else x)
    else:
        fitted = _load(model, output, f"{side}_groups_", f"does not group {side}s")
        found = _members(fitted, side, shares, by)
    show(found, output)


def _members(model: Any, side: str, with_shares: bool, by: str | None) -> Any:
    import pandas as pd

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


@click.command(short_help="Place users or items on the main axis of disagreement.")
@click.argument("model", type=shared.FILE)
@shared.table_output
@click.option("--items", is_flag=True, help="The items' positions, in place of the users'.")
@click.option("--right", metavar="USER", multiple=True, help="Who is on the right. Repeatable.")
@click.option("--dimensions", "n_dimensions", type=click.IntRange(1, 2), default=1, help="Axes.")
@click.option("--interval", "level", type=shared.SHARE, default=0.9, show_default=True)
def positions(model: str, output: Path | None, items: bool, **how: Any) -> None:
    """List each user's position and its credible interval, from left to right.

    The users have mean 0 and standard deviation 1. An item on the right is one that the right
    supports.

    \b
    Example:
      twoway positions model.npz --right Helms
    """
    side = "item" if items else "user"
    fitted = _load(model, output, "positions", "has no positions; fit --model factors")
    table = fitted.positions(side=side, **how).sort_values("position", kind="stable")
    show(_titled(table.reset_index(names=side), fitted), output)


def _titled(table: Any, model: Any) -> Any:
    """The table with its items' titles, or if it has no items, with its users' names."""
    side, column = ("item", "title") if "item" in table else ("user", "name")
    if (info := getattr(model.ratings_, f"{side}_info")) is None or column not in info:
        return table
    return table.assign(**{column: info[column].reindex(table[side]).to_numpy()})


def _load(path: str, output: Path | None, needed: str = "fit", otherwise: str = "") -> Any:
    inputs.protect(output, path)
    if not hasattr(model := twoway.load(path), needed):
        raise ValueError(f"{type(model).__name__} {otherwise}.")
    return model
