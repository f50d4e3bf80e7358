"""Everything that a run needs to know, and the defaults that follow the data."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from twoway.checks import (
    check_choice,
    check_count,
    check_jobs,
    check_memory,
    check_number,
    load_backend,
)
from twoway.gibbs.specification import Specification
from twoway.reference.notation import MAX_GROUPS, Triplets

MAX_SWEEPS = 20_000  # footnote 5
MOST_EXTENSION = 8  # a run whose length follows the data may sample this many times as long
MANY_VALUES = 11  # with more, θ_R is too uncertain for a longer run to help
WHILE_VALIDATING = 5  # groups on a side whose turn has not come
AS_PUBLISHED = {
    "n_chains": 3,
    "n_burn_in": 150,
    "n_samples": 400,
    "hellinger_tol": 1e-3,
    "start": "random",
    "tempering": 0.9,
    "alpha_user": 1.0,
    "alpha_item": 1.0,
    "alpha_rating": 1.0,
    "population_prior": False,
    "use_selections": False,
}


@dataclass(frozen=True)
class Plan:
    """An estimator's parameters, checked and with every None decided."""

    backend: str
    specification: Specification
    n_groups: tuple[int, ...]  # K_U, and K_D if documents are grouped
    to_validate: tuple[int, ...]  # which of those are still to be chosen by validation
    n_chains: int
    n_burn_in: int
    n_samples: int
    most_sweeps: int  # a run that has not converged goes on to this
    hellinger_tol: float | None
    tempering: float
    alphas: tuple[float | str, ...]  # how each of `Priors` is set: a number, "learned" or "flat"
    initial_alpha: float | None
    kept_per_chain: int
    spectral_start: bool
    population_prior: bool
    use_selections: bool

    @property
    def model(self) -> ModuleType:
        """The backend's module for this model: one of the four parts of Appendix A."""
        return getattr(load_backend(self.backend), self.specification.appendix)

    @property
    def n_tempered(self) -> int:
        """Section 4.3 tempers 100 of its 150 burn-in sweeps."""
        return 2 * self.n_burn_in // 3 if self.tempering < 1 else 0

    def power(self, sweep: int) -> float:
        """The power on the label weights, which climbs in a straight line from `tempering` to 1."""
        if sweep >= self.n_tempered:
            return 1
        return self.tempering + (1 - self.tempering) * sweep / self.n_tempered


def make_plan(settings: dict[str, Any], data: Triplets, spec: Specification) -> Plan:
    """Check an estimator's parameters, and decide from the data those that are None."""

    def count(name: str, default: Any = None, least: int = 1, most: float = np.inf) -> int:
        value = settings[name]
        return check_count(name, default if value is None else value, least, most)

    def number(name: str, least: float, most: float, *others: Any) -> Any:
        value = settings[name]
        if isinstance(value, str | None) and others:
            check_choice(name, value, others, also=f"a number from {least:g} to {most:g}")
            return value
        return check_number(name, value, least, most)

    load_backend(settings["backend"])
    check_choice("start", settings["start"], ("spectral", "random"))
    check_choice("population_prior", settings["population_prior"], (True, False))
    check_choice("use_selections", settings["use_selections"], (True, False))
    number("logistic_weight", 0, 1)
    check_jobs(settings["n_jobs"])
    n_groups: list[int] = []
    to_validate = []
    for name, n_ids, is_grouped in zip(
        ("n_user_groups", "n_item_groups"), (data.N_U, data.N_D), spec.grouped, strict=True
    ):
        if is_grouped and isinstance(settings[name], str):
            check_choice(name, settings[name], ["validate"], also="a whole number")
            to_validate.append(len(n_groups))
            n_groups.append(WHILE_VALIDATING)
        elif is_grouped:
            n_groups.append(count(name, default_groups(n_ids, data), most=MAX_GROUPS))
        elif settings[name] is not None:
            raise ValueError(f"This model does not group that side: leave out {name}.")
    user, item, rating, group = (
        number(f"alpha_{name}", 1e-6, 1e6, "learned", "flat")
        for name in ("user", "item", "rating", "group")
    )
    size = sample_size(spec.turned(data.N_U, data.N_D), n_groups, data.N_R)

    n_chains, n_sweeps = count("n_chains", most=1000), default_sweeps(data)
    n_samples = count("n_samples", n_sweeps - n_sweeps // 3)
    n_kept = count("max_kept", max(default_kept(size, n_groups), n_chains), least=n_chains)
    tolerance = number("hellinger_tol", 0, 1, None)
    n_burn_in = count("n_burn_in", n_sweeps // 3, least=0)
    may_extend = settings["n_samples"] is None and data.N_R <= MANY_VALUES
    most_sweeps = n_burn_in + n_samples * (MOST_EXTENSION if may_extend else 1)
    if tolerance is not None:
        most_sweeps = max(n_burn_in + n_samples, MAX_SWEEPS)
    # Bytes: two float32 copies of each kept sample, each chain's working arrays, and the ratings.
    per_number = 8 * min(n_kept, n_chains * most_sweeps) + 20 * n_chains
    n_bytes = per_number * size + 40 * len(data)
    check_memory(n_bytes, "This fit", "Use fewer groups, or a smaller max_kept.")
    return Plan(
        backend=settings["backend"],
        specification=spec,
        n_groups=tuple(n_groups),
        to_validate=tuple(to_validate),
        n_chains=n_chains,
        n_burn_in=n_burn_in,
        n_samples=n_samples,
        most_sweeps=most_sweeps,
        hellinger_tol=tolerance,
        tempering=number("tempering", 0.01, 1),
        alphas=(*spec.turned(user, item), rating, group, group),
        initial_alpha=number("initial_alpha", 0.001, 10, None),
        kept_per_chain=n_kept // n_chains,
        spectral_start=settings["start"] == "spectral",
        population_prior=bool(settings["population_prior"]),
        use_selections=bool(settings["use_selections"]),
    )


def default_groups(n_ids: int, data: Triplets) -> int:
    """More groups the more each id tells. Spare ones cost time, and on sparse data accuracy."""
    return min(int(np.clip(round(1.5 * richness(data)), 3, 16)), n_ids)


def default_rank(data: Triplets) -> int:
    """How many dimensions of the ratings the data can support."""
    return int(np.clip(round(1.2 * richness(data)), 2, 10))


def richness(data: Triplets) -> float:
    """The square root of a typical id's number of ratings."""
    return np.sqrt(len(data) / np.sqrt(data.N_U * data.N_D))


def default_sweeps(data: Triplets) -> int:
    """Sweeps per chain. Small data leaves more to average over, and can afford it."""
    return int(np.clip(130 * (len(data) / 100_000) ** -0.5, 36, 400))


def sample_size(n_ids: tuple[int, int], n_groups: list[int], N_R: int) -> int:
    """How many numbers one kept sample holds."""
    if len(n_groups) == 1:  # an ungrouped document's row is over (u*, r)
        (K_U,) = n_groups
        return n_ids[0] * (K_U + 1) + n_ids[1] * (K_U * N_R + 1) + K_U**2
    K_U, K_D = n_groups
    return n_ids[0] * (K_U + 1) + n_ids[1] * (K_D + 1) + K_U * K_D * N_R


def default_kept(size: int, n_groups: list[int]) -> int:
    """Samples to keep: about 1,000 numbers an id or 16 MB in all, but never under 32 samples."""
    return max(32, min(1024 // max(n_groups), 4_000_000 // size))
