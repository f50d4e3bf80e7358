"""Table 1: the data, the priors and the state of a chain, under the paper's symbols."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Labels = NDArray[np.uint8]  # a group for each rating: u*_n or d*_n
Alpha = float | Array  # one number for every component of a Dirichlet, or a number for each

MAX_GROUPS = 256  # a label is one byte, and so is a rating


@dataclass(frozen=True, eq=False)
class Triplets:
    """The observed data: user u[n] gave document d[n] the rating r[n]."""

    u: Array
    d: Array
    r: Array
    N_U: int
    N_D: int
    N_R: int = 2  # how many values a rating can take

    def __post_init__(self) -> None:
        if self.N_R > MAX_GROUPS:
            raise ValueError(f"N_R must be at most {MAX_GROUPS}, not {self.N_R}.")
        for name, size in ("u", self.N_U), ("d", self.N_D), ("r", self.N_R):
            codes = np.asarray(getattr(self, name))
            if codes.shape != (len(self),) or codes.dtype.kind not in "iu":
                raise ValueError(f"{name} must be an array of {len(self)} integers, one a rating.")
            if codes.size and not 0 <= codes.min() <= codes.max() < size:
                raise ValueError(f"{name} must lie between 0 and {size - 1}.")
            object.__setattr__(self, name, codes)

    def __len__(self) -> int:
        return len(self.u)

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.u.tolist(), self.d.tolist(), self.r.tolist(), strict=True)

    def exchanged(self) -> "Triplets":
        """The same ratings with u ↔ d, which turns User URP into Document URP."""
        return Triplets(self.d, self.u, self.r, self.N_D, self.N_U, self.N_R)


class Priors(NamedTuple):
    """The Dirichlet parameters of Tables 9 to 12. A model reads those that it has."""

    alpha_U: Alpha = 1.0
    alpha_D: Alpha = 1.0
    alpha_R: Alpha = 1.0
    alpha_u_star: Alpha = 1.0
    alpha_d_star: Alpha = 1.0


class Counts(NamedTuple):
    """What the labels add up to. In the one-way models each document is its own d*."""

    u: Array  # [u, u*]: how many ratings user u gave as a member of group u*
    d: Any  # [d, d*]: likewise for documents; None if they are not grouped
    r: Array  # [u*, d*, r]: how often group u* gave cluster d* the rating r


class State(NamedTuple):
    """Where a chain stands: the labels, and the parameters ψ from which they were drawn."""

    u_star: Labels
    d_star: Array  # in the one-way models, the documents themselves
    n: Counts
    psi: Any = None
