"""The accuracy tests use the plain defaults. Each has a control: a model that misses its bound."""

import warnings

import pytest
from sklearn.exceptions import ConvergenceWarning

from twoway import TwoWay, TwoWayFactors


@pytest.fixture(scope="session")
def fit():
    """Fits the factor model with its defaults."""
    return lambda ratings, **options: TwoWayFactors(n_jobs=1, random_state=0, **options).fit(
        ratings
    )


@pytest.fixture(scope="session")
def fit_published():
    """Fits the paper's model, with its group numbers for the Commons and a shorter run."""

    def fit(ratings, **options):
        run = {"n_chains": 2, "n_burn_in": 60, "n_samples": 40, "hellinger_tol": None} | options
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return TwoWay.as_published(4, 2, n_jobs=1, random_state=0, **run).fit(ratings)

    return fit
