"""`TwoWay`'s default run is long enough. A ConvergenceWarning is an error in every test."""

import pytest
from sklearn.exceptions import ConvergenceWarning

from twoway import TwoWay, datasets, read_ratings


def fit(ratings, **options):
    return TwoWay(n_jobs=1, random_state=0, **options).fit(ratings)


@pytest.fixture
def senate():
    return datasets.senate()


@pytest.fixture
def house():
    return datasets.house()


@pytest.fixture
def senate_109(data_file):
    return read_ratings(data_file("S109_votes.csv"))


@pytest.mark.parametrize("name", ["senate", "house", "senate_109", "commons_2001", "bids"])
def test_the_defaults_converge(request, name):
    assert fit(request.getfixturevalue(name)).convergence_.converged


@pytest.mark.parametrize("start", ["spectral", "random"])
def test_a_short_run_says_what_to_change(senate, start):
    with pytest.warns(ConvergenceWarning, match="too short.*Raise n_burn_in.*n_samples"):
        model = fit(senate, start=start, n_burn_in=0, n_samples=4)
    assert not model.convergence_.converged
