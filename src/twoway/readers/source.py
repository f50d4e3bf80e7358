"""Open a file, packed or not, and tell from its first bytes what it is."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from twoway.ratings.errors import InputError

MAX_BYTES = 8_000_000_000  # after unpacking; about 400 million ratings
PARQUET, WORKBOOK = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_UNPACK: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh.1AY": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile
_FOREIGN = {
    "JSON": rb'(\s|//.*\n)*+(\{\s*"[^"]*"\s*:|\{\'|\[\s*[\[{]|\[[-\d"][^\]\n]*,)',
    "a Stata, SPSS or SAS file": rb"<stata_dta>|\$FL[23]@|HEADER RECORD\*|\0{12}\xc2\xea",
    "HTML or XML": rb"(?i)\s*<(!doctype|\?xml|html|table|body|div)\b",
    "ARFF": rb"(?i)(\s|%.*\n)*+@relation\s",
    "SQL": rb"(?i)SQLite format|(\s|--.*\n|/\*.*\n)*+(create table|insert into|drop table|pragma) ",
    "in LIBSVM's format": rb"[-+\d.]+( \w+(:[-\d.e]+)+){2}",
    "in Vowpal Wabbit's format": rb"([-\d.]+ \|\w+ \w.*\n){2}",
    "a program's log": rb"(\[?[-\d]{10}[ T][\d:,.]+\]?[ -]+\[?(INFO|DEBUG|WARN|ERROR).*\n){2}",
    "in PrefLib's format": rb"# FILE NAME:|\d+\r?\n1,[^,\n]+\n2,[^,\n]+\n(\d+,[^,\n]+\n)*\d+,\d+,",
    "YAML": rb"(---\s*\n)?(- \w+: .*\n +\w+: |\w+:\r?\n +\S+:?\s)",
    "R data": rb"RD[XA][23]\n|X\n\0\0\0",
    "a NumPy, Arrow, HDF5 or pickle file": rb"\x93NUMPY|ARROW1|\x89HDF|\x80[\x02-\x05]",
    "a document": rb"%PDF|\{\\rtf|\\(documentclass|begin)\b",
    "a program or its settings": rb"#!/|import \w+\s|from \S+ import |library\(|\[[\w.]+\]\s*\n",
    "a Git LFS pointer": rb"version https://git-lfs",
}


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    if not (isinstance(source, str | os.PathLike) or hasattr(source, "read")):
        raise TypeError(
            f"Expected a path or an open file, not a {type(source).__name__}. For data in memory, "
            "use Ratings.from_frame or Ratings.from_matrix."
        )
    try:
        yield
    except InputError as error:
        name = getattr(source, "name", "input") if hasattr(source, "read") else source
        error.file = error.file or name
        raise


def read_bytes(source: Any) -> bytes:
    """The unpacked contents of a path or an open file."""
    if hasattr(source, "read"):
        data = source.read()
        data = data.encode() if isinstance(data, str) else data
    else:
        _check_size((path := Path(source).expanduser()).stat().st_size)
        data = path.read_bytes()
    try:
        for magic, unpack in _UNPACK.items():
            if re.match(magic, data):
                return _drain(unpack(io.BytesIO(data)))
        return _unzip(data) if data.startswith(WORKBOOK[0]) else data
    except _DAMAGE as error:
        raise InputError(f"it cannot be unpacked ({error}).") from None


def as_text(data: bytes, encoding: str | None) -> bytes:
    """UTF-8 with plain line ends."""
    for kind, start in _FOREIGN.items():
        if re.match(start, data[:10_000].removeprefix(b"\xef\xbb\xbf")):
            raise InputError(f"it is {kind}, which is not read. Save its table as CSV.")
    if encoding or not data.isascii():
        try:
            data = data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff").encode()
        except LookupError:
            raise InputError(f"{encoding!r} is not a known encoding.") from None
        except UnicodeDecodeError as error:
            if b"\0" not in data:
                line = data.count(b"\n", 0, error.start)
                advice = {"if it is from Western Windows": {"encoding": "cp1252"}}
                cause = f"it is not {error.encoding} text. Save the file as UTF-8."
                raise InputError(cause, line, advice=advice, unit="line") from None
    if b"\0" in data:
        raise InputError("it has zero bytes, so it is not text, or not in this encoding.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")


def read_parquet(source: Any) -> pd.DataFrame:
    """A file or a folder, with its index among the columns unless it only counts the rows."""
    frame = _call("Parquet", pd.read_parquet, source)
    index = frame.index
    if (index.names == [None] and index.equals(pd.RangeIndex(len(frame)))) or all(
        name in frame for name in index.names
    ):
        return frame
    return frame.reset_index(names=[name or "" for name in index.names], allow_duplicates=True)


def read_sheet(data: bytes, sheet: str | int | None) -> bytes:
    """A workbook's table as CSV, with a line for each of its rows."""
    options = {"header": None, "dtype": object, "na_filter": False, "engine": "calamine"}
    found = _call("a workbook", pd.read_excel, io.BytesIO(data), sheet_name=sheet, **options)
    if sheet is None:
        tables = {name: frame for name, frame in found.items() if frame.shape[1] > 1}
        if len(tables) > 1:
            advice = {f"for number {n}": {"sheet": name} for n, name in enumerate(tables, 1)}
            raise InputError("it has several sheets.", advice=advice)
        found = next(iter(tables.values()), pd.DataFrame())
    return found.to_csv(header=False, index=False, lineterminator="\n").encode()


def _call(kind: str, reader: Any, source: Any, **options: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of nothing that the user could change
            return reader(source, **options)
    except ImportError as error:
        raise InputError(f"reading {kind} needs `pip install 'twoway[files]'`. {error}") from None
    except Exception as error:  # a damaged file can fail in any layer of these libraries
        raise InputError(f"it cannot be read as {kind} ({error}).") from None


def _unzip(data: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_size(sum(member.file_size for member in archive.infolist()))
    names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX", name)]
    if "[Content_Types].xml" in names or "mimetype" in names:
        return data  # a workbook
    if len(names) != 1:
        raise InputError(f"the archive has {len(names)} files. Unpack the one with the ratings.")
    return archive.read(names[0])


def _drain(stream: IO[bytes]) -> bytes:
    unpacked = io.BytesIO()
    while unpacked.write(stream.read(1 << 20)):
        _check_size(unpacked.tell())
    return unpacked.getvalue()


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"it has {n_bytes:,} bytes or more, and the limit is {MAX_BYTES:,}. Load it in parts "
            "and use Ratings.from_arrays."
        )
