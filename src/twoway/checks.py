"""Checks on arguments, whose messages name the parameter, and the limit on memory."""

from collections.abc import Collection
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import numpy as np
import psutil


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
    """Refuse at once what could not fit in this machine's memory."""
    total = psutil.virtual_memory().total
    if n_bytes > total:
        raise MemoryError(
            f"{what} would need {n_bytes / 1e9:,.1f} GB, and this machine has"
            f" {total / 1e9:,.1f} GB. {advice}"
        )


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
