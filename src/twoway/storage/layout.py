"""The schema of a model file: which entry holds which field of what a model has learned.

Entries are named here and not after the fields, so renaming a field cannot change the format.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twoway.reference.notation import Array

Entries = dict[str, Array]


@dataclass(frozen=True)
class Layout:
    """How one kind of named tuple is stored.

    `entries` gives each entry's field, and then either the names of the array's axes or the layout
    of an inner tuple. An `optional` tuple may be None, and then has no entries. A `repeated` one
    stands for any number of them, numbered from 0. `from_version1` rewrites in place the entries of
    a file of format 1, given the estimator's parameters.
    """

    kind: Callable[..., Any]
    entries: dict[str, tuple[str, "str | Layout"]]
    optional: bool = False
    repeated: bool = False
    from_version1: Callable[[Entries, dict[str, Any]], None] | None = None

    def write(self, record: Any, prefix: str) -> Iterator[tuple[str, Array]]:
        if self.repeated:
            yield f"{prefix}.count", np.array(len(record))
            for n, each in enumerate(record):
                yield from replace(self, repeated=False).write(each, f"{prefix}.{n}")
            return
        for name, (field, holds) in self.entries.items() if record is not None else ():
            if isinstance(holds, Layout):
                yield from holds.write(getattr(record, field), f"{prefix}.{name}")
            else:
                yield f"{prefix}.{name}", np.asarray(getattr(record, field))

    def read(self, entries: Entries, prefix: str) -> Any:
        if self.repeated:
            one, count = replace(self, repeated=False), _read("", entries, f"{prefix}.count")
            return tuple(one.read(entries, f"{prefix}.{n}") for n in range(count))
        if self.optional and not any(name.startswith(f"{prefix}.") for name in entries):
            return None
        return self.kind(
            **{
                field: _read(holds, entries, f"{prefix}.{name}")
                for name, (field, holds) in self.entries.items()
            }
        )


def _read(holds: str | Layout, entries: Entries, name: str) -> Any:
    if isinstance(holds, Layout):
        return holds.read(entries, name)
    if entries[name].dtype.kind not in "biuf":
        raise ValueError(f"{name} does not hold numbers")
    if entries[name].ndim != len(holds.split()):
        raise ValueError(f"{name} does not have the axes [{holds}]")
    return entries[name]
