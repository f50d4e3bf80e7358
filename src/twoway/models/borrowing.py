"""An id that has no picks yet takes its chances from the ids that are most like it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from twoway.factors.features import describe, fit_features
from twoway.mixture.regression import Regression
from twoway.reference.notation import Array

MAX_SEARCHED = 2000  # a sample of the possible lenders, so that the time is linear in the ids
N_AXES = 16  # the components of picks that features are asked to predict


class Loans(NamedTuple):
    borrowers: Array  # their codes, in order
    lenders: Array  # [borrower, lender]

    def shares(self, n_ids: int) -> csr_array:
        """[borrower, id], whose product with a table gives the mean of the lenders' rows."""
        n_borrowers, n = self.lenders.shape
        cells = (
            np.full(n_borrowers * n, 1 / n),
            self.lenders.ravel(),
            np.arange(n_borrowers + 1) * n,
        )
        return csr_array(cells, (n_borrowers, n_ids))


NO_LOANS = Loans(np.empty(0, int), np.empty((0, 1), int))


def by_profiles(profiles: Array, borrowers: Array, can_lend: Array) -> Loans:
    lenders = _sample(can_lend)
    return Loans(borrowers, lenders[_nearest(profiles[lenders], profiles[borrowers])])


def by_features(model: Regression, features: pd.DataFrame) -> Loans:
    """For the items that have features but had no picks at the fit.

    Items are compared by what their features predict of who picks them, so a feature counts as
    much as it matters for that, and noise not at all.
    """
    has_features, was_picked = features.notna().any(axis=1).to_numpy(), model.was_picked
    borrowers, lenders = (
        np.flatnonzero(has_features & ~was_picked),
        _sample(has_features & was_picked),
    )
    if not len(borrowers) or not len(lenders):
        return NO_LOANS
    audiences = model.directions[lenders, :N_AXES]
    audiences /= np.linalg.norm(audiences, axis=1, keepdims=True) + 1e-9
    counts, rng = model.fitted_counts(lenders), np.random.default_rng(0)
    fitted, _ = fit_features(features.iloc[lenders], audiences, counts, rng)
    places = (describe(fitted, features.iloc[ids])[:, 0] for ids in (lenders, borrowers))
    # A column of zeros stands in where no feature predicts anything.
    return Loans(borrowers, lenders[_nearest(*(np.pad(each, ((0, 0), (0, 1))) for each in places))])


def _sample(can_lend: Array) -> Array:
    """Shuffled, so that ties do not go to the lowest ids."""
    return np.random.default_rng(0).permutation(np.flatnonzero(can_lend))[:MAX_SEARCHED]


def _nearest(lenders: Array, borrowers: Array) -> Array:
    """For each borrower, the √m nearest of the m lenders."""
    search = NearestNeighbors(n_neighbors=round(len(lenders) ** 0.5), algorithm="brute")
    return search.fit(lenders).kneighbors(borrowers, return_distance=False)
