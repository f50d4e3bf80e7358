"""Open a file, compressed or not, and bring text and spreadsheets into one form."""

import bz2
import gzip
import io
import json
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import pandas as pd

MAX_BYTES = 8_000_000_000  # after unpacking; about 400 million ratings

_UNPACK: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh.1AY": bz2.open, b"\xfd7zXZ": lzma.open}


def read_bytes(source: Any) -> bytes:
    """The unpacked contents of a path or an open file."""
    if hasattr(source, "read"):
        data = source.read()
        data = data.encode() if isinstance(data, str) else data
    else:
        path = Path(source).expanduser()
        _check_size(path.stat().st_size)
        data = path.read_bytes()
    try:
        for magic, unpack in _UNPACK.items():
            if re.match(magic, data):
                return _drain(unpack(io.BytesIO(data)))
        return _unzip(data) if data.startswith(b"PK\x03\x04") else data
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        raise ValueError(f"It cannot be unpacked ({error}).") from None


def as_text(data: bytes, encoding: str | None = None, sheet: str | int | None = None) -> bytes:
    """UTF-8 with plain line ends. A spreadsheet becomes CSV with a line for each of its rows."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return (
            _read_sheet(data, sheet).to_csv(header=False, index=False, lineterminator="\n").encode()
        )
    if encoding or not data.isascii():
        try:
            data = data.decode(encoding or json.detect_encoding(data)).lstrip("\ufeff").encode()
        except LookupError:
            raise ValueError(f"encoding={encoding!r} is not a known encoding.") from None
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ValueError(
                f"Line {line}: it is not {error.encoding} text. Save the file as UTF-8, or pass "
                "its encoding, such as encoding='cp1252'."
            ) from None
    if b"\0" in data:
        raise ValueError("It has zero bytes, so it is not text, or it needs an encoding=.")
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(b"\x1a")


def read_parquet(data: bytes) -> pd.DataFrame:
    frame = _call("Parquet", pd.read_parquet, data)
    has_ids = any(frame.index.names) or frame.index.dtype.kind != "i"
    return frame.reset_index(names=[name or "" for name in frame.index.names]) if has_ids else frame


def _read_sheet(data: bytes, sheet: str | int | None) -> pd.DataFrame:
    found = _call(
        "Excel", pd.read_excel, data, sheet_name=sheet, header=None, dtype=object, na_filter=False
    )
    if sheet is not None:
        return found
    tables = {name: frame for name, frame in found.items() if frame.shape[1] > 1}
    if len(tables) > 1:
        raise ValueError(f"It has several sheets, {list(tables)}. Choose one with sheet=.")
    return next(iter(tables.values()), pd.DataFrame())


def _call(kind: str, reader: Any, data: bytes, **options: Any) -> Any:
    try:
        return reader(io.BytesIO(data), **options)
    except ImportError as error:
        raise ValueError(f"Reading {kind} needs `pip install 'twoway[files]'`. {error}") from None
    except Exception as error:  # a damaged file can fail in any layer of these libraries
        raise ValueError(f"It cannot be read as {kind} ({error}).") from None


def _unzip(data: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_size(sum(member.file_size for member in archive.infolist()))
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not name.startswith("__MACOSX")
    ]
    if "[Content_Types].xml" in names or "mimetype" in names:
        return data  # a spreadsheet
    if len(names) != 1:
        raise ValueError(f"The archive has {len(names)} files. Unpack the one with the ratings.")
    return archive.read(names[0])


def _drain(stream: IO[bytes]) -> bytes:
    unpacked = io.BytesIO()
    while block := stream.read(1 << 20):
        unpacked.write(block)
        _check_size(unpacked.tell())
    return unpacked.getvalue()


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(
            f"It has {n_bytes:,} bytes or more, and the limit is {MAX_BYTES:,}. Load it in parts "
            "and use Ratings.from_arrays."
        )
