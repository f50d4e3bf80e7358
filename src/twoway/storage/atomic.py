"""Write a file so that it is always whole: the old contents or the new."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once all of it is on the disk."""
    target = Path(path).expanduser()
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must stay what it is
            with target.open("wb") as file:
                yield file
        else:
            yield from _by_way_of_a_draft(target.resolve())
    except OSError as error:  # about the caller's file, and not the draft
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other command is changing this file, and keep the others waiting."""
    target = path.resolve()
    if path.exists() and not path.is_file():  # a pipe or a device keeps nothing that could be lost
        yield
        return
    with FileLock(lock := target.with_name(f".{target.name}.lock")):
        try:
            yield
        finally:
            with suppress(OSError):  # one who waits sees that it is gone, and makes another
                lock.unlink()


def _by_way_of_a_draft(target: Path) -> Iterator[BinaryIO]:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".twoway-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # there may be no old file, or no permissions on this disk
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # not every system can sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
