"""From a command's options to the files and the estimator that they describe."""

import json
import sys
from pathlib import Path
from typing import Any

import click

import twoway
from twoway.cli.messages import note
from twoway.cli.options import COUNTS, MODELS

FILTERS = "min_minority", "min_user_ratings", "min_item_ratings"

Options = dict[str, Any]


def source(path: str) -> Any:
    return sys.stdin.buffer if path == "-" else path


def protect(output: Path | None, *paths: str | None) -> None:
    """Refuse to write over a file that the command reads."""
    for path in filter(None, paths):
        if output and output.exists() and path != "-" and output.samefile(path):
            raise click.UsageError(f"-o would overwrite the input {path}.")


def reader_options(options: Options) -> Options:
    """The options that were given, as the readers name them."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    for flag, column in ("selections", "rating"), ("no_ids", "user"):
        if given.pop(flag, False):
            if column in given:
                raise click.UsageError(f"Give --{flag.replace('_', '-')} or --{column}, not both.")
            given[column] = False
    if given.get("separator") == r"\t":
        given["separator"] = "\t"
    if "codes" in given:
        given["codes"] = {code: meaning or None for code, meaning in given["codes"].items()}
    return given


def ratings_and_estimator(file: str, options: Options) -> tuple[Any, Any]:
    """The file's ratings and an unfitted estimator for them, from all of a command's options."""
    given = reader_options(options)
    name, is_published = given.pop("model", None), given.pop("published")
    seed, backend = given.pop("seed"), given.pop("backend")
    parameters = {f"n_{key}": given.pop(key) for key in COUNTS if key in given}
    parameters |= {key: _literal(text) for key, text in given.pop("settings", {}).items()}
    bounds = {bound: given.pop(bound) for bound in FILTERS if bound in given}

    ratings = twoway.read_ratings(source(file), **given)
    if bounds:
        ratings = ratings.filter(**bounds)

    name = name or ("mixture" if ratings.is_selections else "two-way")
    kind = getattr(twoway, MODELS[name])
    if is_published and not hasattr(kind, "as_published"):
        raise click.UsageError(f"The {name} model has no --published settings.")
    estimator = kind.as_published() if is_published else kind()
    if unknown := sorted(parameters.keys() - estimator.get_params().keys()):
        raise ValueError(f"The {name} model takes no {' or '.join(unknown)}.")
    run_with(estimator, random_state=seed, backend=backend).set_params(**parameters)
    if sys.stderr.isatty() or ratings.notes:  # nothing is left out in silence
        note(ratings if sys.stderr.isatty() else f"Left out: {'; '.join(ratings.notes)}.")
    return ratings, estimator


def run_with(estimator: Any, **wanted: Any) -> Any:
    """Set those of these parameters that the estimator has."""
    own = estimator.get_params()
    return estimator.set_params(**{name: value for name, value in wanted.items() if name in own})


def _literal(text: str) -> Any:
    try:
        return json.loads("null" if text.lower() == "none" else text.lower())
    except ValueError:
        return text
