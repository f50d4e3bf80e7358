import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import twoway

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def load_or_skip(loader, *arguments):
    try:
        return loader(*arguments, download=False)
    except FileNotFoundError as error:
        pytest.skip(f"{str(error).split()[0]} is not in the folder named by TWOWAY_DATA")


@pytest.fixture(scope="session")
def data_file():
    """Gives the path of a real data file by its name. Nothing is downloaded."""

    def find(name):
        folder = os.environ.get("TWOWAY_DATA")
        if not folder or not Path(folder, name).is_file():
            pytest.skip(f"{name} is not in the folder named by TWOWAY_DATA")
        return Path(folder, name)

    return find


@pytest.fixture(scope="session")
def commons():
    return load_or_skip(twoway.datasets.commons, 1997)


@pytest.fixture(scope="session")
def commons_2001():
    return load_or_skip(twoway.datasets.commons, 2001)


@pytest.fixture(scope="session")
def movielens():
    return load_or_skip(twoway.datasets.movielens)


@pytest.fixture(scope="session")
def msweb():
    return load_or_skip(twoway.datasets.msweb)


@pytest.fixture(scope="session")
def bids():
    return load_or_skip(twoway.datasets.reviewer_bids)
