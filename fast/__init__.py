"""The functions of `twoway.reference`, with the loops over ratings in one Cython kernel.

For a given seed both backends draw the same labels. `prepare` sorts the ratings just once.
A sweep here counts the labels while it draws them, and starts from the counts in the state.
"""

from ..reference import Counts, Priors, State, Triplets, fitting
from . import (
    draws,
    iterative_mixture,
    two_way,
    two_way_factors,
    two_way_no_gen,
    user_urp,
    user_urp_gen,
)
from .labels import prepare

__all__ = [
    "Counts",
    "Priors",
    "State",
    "Triplets",
    "draws",
    "fitting",
    "iterative_mixture",
    "prepare",
    "two_way",
    "two_way_factors",
    "two_way_no_gen",
    "user_urp",
    "user_urp_gen",
]
