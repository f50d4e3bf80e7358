"""A column of user or item info as a sparse matrix, in a way that a few arrays can repeat."""

import re
from enum import IntEnum
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from twoway.reference.notation import Array

N_KNOTS = 4, 16, 64  # the splines come in three widths: trends, eras and single days
N_QUANTILES = 257
EPOCH, DAY = pd.Timestamp(0, tz="UTC").as_unit("s"), 86_400
WORD = re.compile(r"\w+")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Kind(IntEnum):
    """Model files hold these numbers."""

    WORDS = 0  # categories, free text and lists of tags
    NUMBERS = 1
    DATES = 2
    VECTORS = 3


class Encoding(NamedTuple):
    kind: Array  # one `Kind`
    landmarks: Array  # the quantiles of numbers and dates, or the mean of vectors
    terms: Array  # [term], sorted: the hashed words, splines or entries that several ids share
    scales: Array  # [term]

    @classmethod
    def learn(cls, column: pd.Series) -> tuple["Encoding", sparse.csr_array]:
        """The encoding that suits a column, and the column encoded."""
        cells = column[column.notna()]
        kind, landmarks = kind_of(cells), np.empty(0)
        if kind == Kind.VECTORS:
            landmarks = _vectors(cells, np.size(cells.iloc[0])).mean(axis=0)
        elif kind != Kind.WORDS and len(known := _numbers(cells, kind).dropna()):
            landmarks = np.quantile(known, np.linspace(0, 1, N_QUANTILES), method="nearest")
        raw = _all_terms(column, kind, landmarks)
        terms, n_ids = np.unique(raw.indices, return_counts=True)
        terms, n_ids = terms[n_ids > 1], n_ids[n_ids > 1]  # a term of one id predicts no other
        scales = 1 + np.log(len(cells) / n_ids) if kind == Kind.WORDS else np.ones(len(terms))
        encoding = cls(np.array(kind), landmarks, terms, scales)
        rows = encoding._shared_terms(raw)
        length = np.sqrt(rows.data @ rows.data / max(len(cells), 1)) + 1e-12
        return encoding._replace(scales=scales / length), rows / np.float32(length)

    def apply(self, column: pd.Series) -> sparse.csr_array:
        """A row for each cell. It is empty for a gap, or for words that are all new."""
        return self._shared_terms(_all_terms(column, Kind(int(self.kind)), self.landmarks))

    def _shared_terms(self, raw: sparse.csr_array) -> sparse.csr_array:
        places = self.terms.searchsorted(raw.indices)
        is_shared = np.append(self.terms, [-1])[places] == raw.indices
        places, starts = places[is_shared], np.append(0, is_shared.cumsum())[raw.indptr]
        values = (raw.data[is_shared] * self.scales[places]).astype(np.float32)
        return sparse.csr_array((values, places, starts), (raw.shape[0], len(self.terms)))


def kind_of(cells: pd.Series) -> Kind:
    """What a column holds, from the cells that are filled."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or not len(cells):
        return Kind.WORDS
    inferred = pd.api.types.infer_dtype(cells)
    if inferred in ("integer", "floating", "decimal", "timedelta", "timedelta64"):
        return Kind.NUMBERS
    if inferred in ("datetime64", "datetime", "date"):
        return Kind.DATES
    # A stray cell must not turn a column into words unnoticed, so most cells decide.
    if inferred.startswith("mixed") and np.mean([isinstance(c, Real) for c in cells]) > 0.5:
        return Kind.NUMBERS
    if inferred == "string" and np.mean([bool(ISO_DATE.match(c)) for c in cells.tolist()]) > 0.5:
        return Kind.DATES
    if all(pd.api.types.is_list_like(cell, allow_sets=False) for cell in cells):
        entries = [next(np.array(cell, object).flat, None) for cell in cells]
        if all(isinstance(entry, Real) for entry in entries):
            # Lists of whole numbers are tags, unless they are all equally long.
            if not all(isinstance(entry, Integral) for entry in entries):
                return Kind.VECTORS
            return Kind.VECTORS if cells.map(len).nunique() == 1 else Kind.WORDS
    return Kind.WORDS


def _all_terms(column: pd.Series, kind: Kind, landmarks: Array) -> sparse.csr_array:
    is_filled = column.notna().to_numpy(copy=True)
    cells = column[is_filled]
    if kind == Kind.VECTORS:
        rows = sparse.csr_array(_vectors(cells, len(landmarks)) - landmarks)
    elif kind == Kind.WORDS:
        rows = _hashed(cells)
    else:
        numbers = _numbers(cells, kind)
        is_filled[is_filled] = numbers.notna()
        rows = _splines(numbers.dropna().to_numpy(), landmarks)
    starts = rows.indptr[np.append(0, is_filled.cumsum())]
    return sparse.csr_array((rows.data, rows.indices, starts), (len(column), rows.shape[1]))


def _words(cell: Any) -> list[str]:
    """A cell's tags, or else the whole cell and each word of it."""
    if isinstance(cell, str):
        return [text, *WORD.findall(text)] if (text := _spelling(cell)) else []
    return list(map(_spelling, cell if pd.api.types.is_list_like(cell) else [cell]))


def _spelling(tag: object) -> str:
    """One text for True, "true", 1 and 1.0."""
    text = str(int(tag) if isinstance(tag, float) and tag.is_integer() else tag).strip().casefold()
    return {"false": "0", "true": "1"}.get(text, text)


def _hashed(cells: pd.Series) -> sparse.csr_array:
    """Each cell's words as a row of length 1. Their hashes stand for them, so none is stored."""
    from sklearn.feature_extraction import FeatureHasher  # slow to import
    from sklearn.preprocessing import normalize

    if not len(cells):
        return sparse.csr_array((0, 2**30))
    hasher = FeatureHasher(2**30, input_type="string", alternate_sign=False)
    return sparse.csr_array(normalize(hasher.transform(map(_words, cells.tolist())).sign()))


def _numbers(cells: pd.Series, kind: Kind) -> pd.Series:
    """Numbers, or dates and durations as days. An empty text or an infinity is a gap."""
    if kind == Kind.DATES:
        dates = pd.to_datetime(cells.astype(str), utc=True, format="ISO8601", errors="coerce")
        numbers = (dates.dt.as_unit("s") - EPOCH).dt.total_seconds() / DAY
    elif pd.api.types.infer_dtype(cells).startswith("timedelta"):
        numbers = pd.to_timedelta(cells).dt.total_seconds() / DAY
    else:
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    for id_, cell in cells[numbers.isna()].items():
        if str(cell).strip():
            raise ValueError(
                f"The feature {cells.name!r} holds {kind.name.lower()}, but for the id {id_!r} it"
                f" has {cell!r}. Correct that cell, or leave it empty."
            )
    return numbers.replace([np.inf, -np.inf], np.nan)


def _splines(numbers: Array, quantiles: Array) -> sparse.csr_array:
    """Linear B-splines of each number's rank, so that skewed columns and outliers need no care."""
    if not (len(numbers) and len(quantiles)):
        return sparse.csr_array((len(numbers), 1))
    values, first, times = np.unique(quantiles, return_index=True, return_counts=True)
    ranks = np.interp(numbers, values, (first + times / 2) / len(quantiles))[:, None]
    n_knots = np.array(N_KNOTS)
    knot, share = np.divmod(ranks * (n_knots - 1), 1)  # a rank is shared by the knots beside it
    terms = np.dstack([knot, knot + 1]).astype(int) + (n_knots.cumsum() - n_knots)[:, None]
    weights, starts = np.dstack([1 - share, share]), terms[0].size * np.arange(len(terms) + 1)
    return sparse.csr_array((weights.ravel(), terms.ravel(), starts), (len(terms), n_knots.sum()))


def _vectors(cells: pd.Series, length: int) -> Array:
    for id_, cell in cells.items():
        if np.size(cell) != length:
            raise ValueError(
                f"Each vector of the feature {cells.name!r} must have {length} numbers, but that of"
                f" the id {id_!r} has {np.size(cell)}."
            )
    return np.nan_to_num(np.array(cells.tolist(), float).reshape(-1, length), posinf=0, neginf=0)
