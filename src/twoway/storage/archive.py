"""A fitted estimator as one .npz file, without pickle. docs/model-file.md has the format."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

import twoway
from twoway.arrays import pair_keys
from twoway.checks import check_memory
from twoway.ratings import Ratings
from twoway.reference.notation import Array
from twoway.storage.atomic import replacing
from twoway.storage.jsonable import column_from_json, column_to_json, from_json, to_json
from twoway.storage.layout import Entries

VERSION = 2
ROWS = {"users": np.int32, "items": np.int32, "values": np.uint8}


class ModelFileError(ValueError):
    """A file is not a model, is damaged, or comes from a newer version of twoway."""


def save(model: Any, path: str | os.PathLike, *, ratings: bool = True) -> None:
    """Write a fitted model to exactly this path. A failed save leaves the old file whole."""
    seen, name = model.ratings_ if ratings else model.ratings_.take([]), type(model).__name__
    if _estimator(name) is not type(model):
        raise TypeError(f"Only twoway's own estimators can be saved, and {name} is not one.")
    parameters = model.get_params(deep=False)
    if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
        parameters["random_state"] = None
    header = {
        "written_by": twoway.__version__,
        "estimator": name,
        "parameters": {key: to_json(value) for key, value in parameters.items()},
        "fitted_with": {key: to_json(value) for key, value in model._state.settings.items()},
        "ratings": _describe(seen),
    }
    entries = {
        "twoway_format": np.array(VERSION),
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        **{f"ratings.{part}": getattr(seen, part).astype(kind) for part, kind in ROWS.items()},
    }
    parts = model._saved_parts()
    for part, layout in model._layouts.items():
        entries |= layout.write(parts[part], part)
    entries["checksum"] = np.array(_checksum(entries))
    with replacing(path) as file:
        np.savez(file, **entries)


def load(path: str | os.PathLike) -> Any:
    """The model that `save` wrote to this file. Loading checks it, and never runs its contents.

    Parameters
    ----------
    path : str or path
        A model file, of this version of twoway or an earlier one.

    Returns
    -------
    estimator
        Fitted, with the parameters that it was saved with.

    Raises
    ------
    ModelFileError
        If the file is not a model, is damaged, or is from a newer version.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     twoway.ItemFrequency().fit(twoway.datasets.house()).save(f"{folder}/house.npz")
    ...     load(f"{folder}/house.npz")
    ItemFrequency()
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            return _build(_read(file))
        except ModelFileError as error:
            raise ModelFileError(f"{path} {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # zipfile, NumPy, json and pandas each complain in many ways
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ModelFileError(f"{path} is damaged or incomplete ({cause}).") from error


def _read(file: BinaryIO) -> Entries:
    foreign = ModelFileError("is not a twoway model file.")
    if file.read(4) != b"PK\x03\x04":
        raise foreign
    with zipfile.ZipFile(file) as archive:
        if "twoway_format.npy" not in archive.namelist():
            raise foreign
        size = sum(entry.file_size for entry in archive.infolist())
        check_memory(size, "This model", "Load it on a larger one.")

        def read(name: str) -> Array:
            with archive.open(name) as entry:
                return np.lib.format.read_array(entry, allow_pickle=False)

        if (version := int(read("twoway_format.npy"))) > VERSION:
            raise ModelFileError(
                f"has format {version}, and this twoway reads up to {VERSION}. Upgrade twoway."
            )
        entries = {name.removesuffix(".npy"): read(name) for name in archive.namelist()}
    if int(entries.pop("checksum")) != _checksum(entries):
        raise ValueError("its parts do not match its checksum")
    return entries


def _build(entries: Entries) -> Any:
    header = json.loads(entries["header"].tobytes())
    name, parameters = header["estimator"], header["parameters"]
    settings = header.get("fitted_with", {})
    estimator = _estimator(name)
    if estimator is None or not (parameters | settings).keys() <= estimator().get_params().keys():
        raise ModelFileError(
            f"has a {name!r} from twoway {header['written_by']!r}, which this twoway"
            f" ({twoway.__version__}) cannot make."
        )
    model = estimator(**{key: from_json(value) for key, value in parameters.items()})
    ratings = _restore(header["ratings"], entries)
    if entries["twoway_format"] == 1:
        for layout in model._layouts.values():
            if layout.from_version1:
                layout.from_version1(entries, model.get_params())
    parts = {part: layout.read(entries, part) for part, layout in model._layouts.items()}
    fitted_with = {key: from_json(value) for key, value in settings.items()}
    model._restore(ratings, model._settings() | fitted_with, parts)
    _check_ratings(ratings)
    _check_predictions(model)
    return model


def _estimator(name: str) -> Any:
    found = getattr(twoway, name, None)
    return found if isinstance(found, type) and hasattr(found, "_layouts") else None


def _checksum(entries: Entries) -> int:
    """One CRC for the whole. A zip file has one for each part, which cannot show a swapped part."""
    crc = 0
    for name, array in sorted(entries.items()):
        crc = zlib.crc32(f"{name} {array.dtype.str} {list(array.shape)}".encode(), crc)
        crc = zlib.crc32(array.ravel().view(np.uint8).data, crc)
    return crc


def _describe(ratings: Ratings) -> dict[str, Any]:
    """All of the ratings but their rows."""
    described: dict[str, Any] = {
        "classes": [to_json(value) for value in ratings.classes],
        "classes_dtype": ratings.classes.dtype.str,
        "worth": None if ratings.worth is None else ratings.worth.tolist(),
        "labels": ratings.labels,
        "threshold": ratings.threshold,
        "spellings": ratings.spellings,
        "is_selections": ratings.is_selections,
        "notes": ratings.notes,
    }
    for side in "user", "item":
        described[f"{side}_ids"] = column_to_json(getattr(ratings, f"{side}_ids"))
        if (info := getattr(ratings, f"{side}_info")) is not None:
            columns = info.index, *(column for _, column in info.items())
            described[f"{side}_info"] = [column_to_json(column) for column in columns]
    return described


def _restore(described: dict[str, Any], entries: Entries) -> Ratings:
    fields = dict(described)
    for side in "user", "item":
        fields[f"{side}_ids"] = column_from_json(fields[f"{side}_ids"])
        if f"{side}_info" in fields:
            index, *columns = map(column_from_json, fields[f"{side}_info"])
            info = pd.DataFrame(
                {n: pd.Series(c, index, c.dtype) for n, c in enumerate(columns)}, index
            )
            fields[f"{side}_info"] = info.set_axis([column.name for column in columns], axis=1)
    classes = np.fromiter(map(from_json, fields["classes"]), object)
    fields["classes"] = classes.astype(fields.pop("classes_dtype"))
    fields["worth"] = fields["worth"] and np.array(fields["worth"], float)
    fields["labels"], fields["notes"] = tuple(fields["labels"]), tuple(fields["notes"])
    for part, kind in ROWS.items():
        fields[part] = entries[f"ratings.{part}"].astype(kind, casting="equiv", copy=False)
    return Ratings(**fields)


def _check_ratings(ratings: Ratings) -> None:
    sizes = ratings.n_users, ratings.n_items, len(ratings.classes)
    for part, size in zip(ROWS, sizes, strict=True):
        codes = getattr(ratings, part)
        if (
            codes.shape != (len(ratings),)
            or codes.min(initial=0) < 0
            or codes.max(initial=0) >= size
        ):
            raise ValueError(f"ratings.{part} does not fit the rest")
    if (np.diff(pair_keys(ratings.users, ratings.items)) < 0).any():
        raise ValueError("its ratings are out of order")
    if not (ratings.user_ids.is_unique and ratings.item_ids.is_unique):
        raise ValueError("an id is repeated")
    if ratings.worth is not None and ratings.worth.shape != ratings.classes.shape:
        raise ValueError("its rating values do not match their worth")


def _check_predictions(model: Any) -> None:
    """Try the first, the last and an unknown id, which shows arrays of the wrong size."""
    ratings = model.ratings_
    users, items = (np.array([0, n - 1, -1]) for n in (ratings.n_users, ratings.n_items))
    if ratings.is_selections:
        answer, width = model._scores(users), ratings.n_items
    else:
        answer, width = model._proba(users, items), len(ratings.classes)
    if answer.shape != (3, width) or not np.allclose(answer.sum(axis=1), 1, atol=1e-3):
        raise ValueError("its arrays do not give probabilities")
