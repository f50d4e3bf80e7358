"""Checks on arguments, whose messages name the parameter, and the limit on memory."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import psutil

Seed = int | np.random.Generator | np.random.RandomState | None

SMALL_BYTES = 10_000_000  # not worth the time that looking up the limits takes
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def check_count(name: str, value: Any, least: int = 1, most: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= value <= most:  # type: ignore[operator]
        bounds = f"from {least} to {most:,}" if most < np.inf else f"of {least} or more"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection, also: str = "") -> None:
    if np.ndim(value) or value not in choices:
        allowed = " or ".join([*map(repr, choices), also] if also else map(repr, choices))
        raise ValueError(f"{name} must be {allowed}, not {value!r}.")


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")


def check_memory(n_bytes: float, what: str, advice: str) -> None:
    """Refuse at once what could not fit in the memory that this process may use."""
    if n_bytes < SMALL_BYTES:
        return
    most, whose = min(_memory_limits())
    if n_bytes > most:
        raise MemoryError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB, and {whose} {most / 1e9:,.1f} GB. {advice}"
        )


def _memory_limits() -> Iterator[tuple[int, str]]:
    yield psutil.virtual_memory().total, "this machine has"
    if sys.platform != "win32":
        import resource

        used = psutil.Process().memory_info()
        for kind, taken in (resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data"):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield max(limit - getattr(used, taken, 0), 0), "this process's limit leaves"
    # Linux's control groups, in versions 2 and 1. The limits of a group's parents hold too.
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for folder in (group, *group.parents) if re.match(r"0::|\d+:memory:", line) else ():
            for file in folder / "memory.max", "memory" / folder / "memory.limit_in_bytes":
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield int((CGROUPS / file).read_text()), "this container may use"


def load_backend(name: Any) -> ModuleType:
    check_choice("backend", name, ("fast", "reference"))
    return import_module(f"twoway.{name}")


def seed_sequence(random_state: Any) -> np.random.SeedSequence:
    """The root of a fit's random streams, from None, a whole number or a NumPy generator."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        random_state = int.from_bytes(random_state.bytes(16))
    elif random_state is not None:
        random_state = check_count("random_state", random_state, least=0)
    return np.random.SeedSequence(random_state)


def make_rng(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(seed_sequence(random_state))
