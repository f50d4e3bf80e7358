"""From a command's options to the files and the estimator that they describe."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

import twoway
from twoway.cli.messages import note
from twoway.cli.options import MODELS, NEGATIONS, PARAMETERS

SIDES = "user", "item"
FILTERS = "min_minority", "min_user_ratings", "min_item_ratings"

Options = dict[str, Any]


def source(path: str) -> Any:
    return sys.stdin.buffer if path == "-" else path


def protect(output: Path | None, *paths: Any) -> None:
    """Refuse to write over a file that the command reads, by name or as its standard input."""
    for path in filter(None, paths) if output and output.is_file() else ():
        with suppress(OSError):  # standard input need not be a file
            if os.path.samefile(output, sys.stdin.fileno() if path == "-" else path):  # type: ignore[arg-type]  # noqa: PTH121
                raise click.UsageError(f"-o would overwrite the input {path}.")


def reader_options(options: Options) -> Options:
    """Those of a command's options that describe its file, as the readers name them."""
    from twoway.readers.options import Options as Known

    given = {name: value for name, value in options.items() if value not in (None, ())}
    for side in SIDES:  # each may be given twice, for ids that are made of two columns
        if side in given:
            given[side] = list(given[side]) if given[side][1:] else given[side][0]
    for name in "rating", "time", "item" if given.get("rows") == "items" else "user":
        if given.get(NEGATIONS[name].replace("-", "_")) and given.setdefault(name, False):
            raise click.UsageError(f"Give --{NEGATIONS[name]} or --{name}, not both.")
    if "header_rows" in given:
        given["header"] = given["header_rows"]
    if given.get("separator") == r"\t":
        given["separator"] = "\t"
    if "codes" in given:
        given["codes"] = {code: meaning or None for code, meaning in given["codes"].items()}
    return {name: value for name, value in given.items() if name in Known.__annotations__}


def read_info(options: Options, output: Path | None) -> dict[str, Any]:
    """The frames of --user-info and --item-info, under those keywords."""
    from twoway.readers.info import read_info

    paths = {side: path for side in SIDES if (path := options[f"{side}_info"])}
    protect(output, *paths.values())
    return {f"{s}_info": read_info(path, s, options["encoding"]) for s, path in paths.items()}


@contextmanager
def _opening(file: str, options: Options, output: Path | None) -> Iterator[tuple[Any, Any]]:
    from twoway import readers

    protect(output, file)
    with readers.naming(source(file)):
        table = readers.read(source(file), said := readers.Options(**reader_options(options)))
        protect(output, *table.companions)
        yield table, said


@contextmanager
def reading_rows(file: str | None, options: Options, output: Path) -> Iterator[tuple[Any, Any]]:
    """The file's rows as written, and its own info. A fault in a row gets the file's line."""
    from twoway.ratings.errors import counted, listing
    from twoway.readers import as_written

    if not file:
        yield [], {}
        return
    with _opening(file, options, output) as (table, said), table.naming_lines():
        rows = as_written(table, said)
        scale = listing(rows["rating"].dropna().unique().tolist()) if "rating" in rows else "none"
        ids = rows["user"].unique(), rows["item"].unique()
        _show_read(f"{counted(len(rows), 'row')}\n  ratings: {scale}", *ids)
        yield rows, {"user": table.user_info, "item": table.item_info}


def read_ratings(file: str, options: Options, output: Path | None) -> Any:
    """The file's ratings, filtered and with their info. What was read is shown."""
    with _opening(file, options, output) as (table, said):
        ratings = table.to_ratings(said)
    if bounds := {bound: options[bound] for bound in FILTERS if options[bound] is not None}:
        ratings = ratings.filter(**bounds)
    for name, info in read_info(options, output).items():
        is_rated = ratings.locate(side := name.removesuffix("_info"), info.index) >= 0
        if is_rated.any() and not options[f"{side}_features"]:  # then nothing is known of the rest
            info = info[is_rated]
        ratings = ratings.with_info(**{name: info}, must_match=True)
    _show_read(repr(ratings), ratings.user_ids, ratings.item_ids)
    return ratings


def _show_read(summary: str, users: Any, items: Any) -> None:
    from twoway.ratings.errors import listing

    samples = (listing(ids[:5].tolist(), 4) for ids in (users, items))
    note("Read {}\n  users: {}\n  items: {}".format(summary, *samples))


def estimator_for(ratings: Any, options: Options) -> Any:
    """The unfitted estimator that the options name, or that suits them and the ratings."""
    parameters = {name: options[name] for name in PARAMETERS if options[name] is not None}
    parameters |= {name: _literal(text) for name, text in (options["settings"] or {}).items()}
    name, reason = options["model"], "as asked"
    if not name:
        name, reason = _default(ratings, set(parameters), options["published"])
    kind = getattr(twoway, MODELS[name])
    if options["published"] and not hasattr(kind, "as_published"):
        raise click.UsageError(f"The {name} model has no --published settings.")
    estimator = kind.as_published() if options["published"] else kind()
    if unknown := sorted(parameters.keys() - estimator.get_params().keys()):
        raise ValueError(f"The {name} model takes no {' or '.join(unknown)}.")
    run_with(estimator, random_state=options["seed"], backend=options["backend"])
    note(f"Fitting the {name} model ({MODELS[name]}), {reason}.")
    return estimator.set_params(**parameters)


def _default(ratings: Any, parameters: set[str], is_published: bool) -> tuple[str, str]:
    if ratings.is_selections:
        return "mixture", "the default for selections"
    ours, theirs = (set(kind().get_params()) for kind in (twoway.TwoWayFactors, twoway.TwoWay))
    if is_published or parameters & (theirs - ours):
        return "two-way", "which has those settings"
    if ratings.worth is None and len(ratings.classes) > 2 and not parameters & (ours - theirs):
        return "two-way", "since the ratings have no order (see --order)"
    return "factors", "the default for ordered ratings"


def run_with(estimator: Any, **wanted: Any) -> Any:
    """Set those of these parameters that the estimator has."""
    own = estimator.get_params()
    return estimator.set_params(**{name: value for name, value in wanted.items() if name in own})


def _literal(text: str) -> Any:
    try:
        return json.loads("null" if text.lower() == "none" else text.lower())
    except ValueError:
        return text
