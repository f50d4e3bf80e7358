"""The artificial data of section 5: blocks of users and items, some clear and some coin flips."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from twoway.checks import Seed, check_count, make_rng
from twoway.datasets.truth import with_truth
from twoway.ratings import Ratings

COIN = 0.5


def focused_biclusters(random_state: Seed = None) -> Ratings:
    """Fig. 5: two thirds of the ratings lie in four clear corners, and the rest are coin flips.

    Parameters
    ----------
    random_state : int or Generator, optional

    Returns
    -------
    Ratings

    Examples
    --------
    >>> print(repr(focused_biclusters(random_state=0)).splitlines()[0])
    18,000 ratings of 300 items by 200 users
    """
    table = [[1, COIN, 0], [COIN, COIN, COIN], [0, COIN, 1]]
    return custom_biclusters(table, (50, 100, 50), (75, 150, 75), random_state=random_state)


def misleading_biclusters(random_state: Seed = None) -> Ratings:
    """Fig. 10: the ratings are densest in one corner, and there they are coin flips.

    Parameters
    ----------
    random_state : int or Generator, optional

    Returns
    -------
    Ratings

    Examples
    --------
    >>> len(misleading_biclusters(random_state=0))
    18000
    """
    table = [[COIN, 1, 1], [COIN, 0, 1], [1, 0, 0], [0, 1, 0]]
    return custom_biclusters(table, (50, 50, 50, 50), (100, 100, 100), random_state=random_state)


def custom_biclusters(
    table: Iterable[object],
    user_sizes: Sequence[int],
    item_sizes: Sequence[int],
    *,
    n_clear: int = 12_000,
    n_random: int = 6_000,
    random_state: Seed = None,
) -> Ratings:
    """Simulate ratings of 0 and 1 from `table`, the P(r = 1) of each user group and item group.

    Parameters
    ----------
    table : array-like
        A row for each user group, and a column for each item group.
    user_sizes, item_sizes : list of int
        The number of ids in each group.
    n_clear, n_random : int
        `n_random` ratings are spread evenly over the blocks whose probability is 1/2, and
        `n_clear` over the others.
    random_state : int or Generator, optional

    Returns
    -------
    Ratings
        `user_info` and `item_info` give each id's group, and `TrueModel` predicts from the table.

    Examples
    --------
    >>> len(custom_biclusters([[1, 0.5]], [10], [5, 5], n_clear=30, n_random=20))
    50
    """
    table = np.asarray(table, float)
    if table.shape != (len(user_sizes), len(item_sizes)) or not np.all((table >= 0) & (table <= 1)):
        raise ValueError(
            f"table must hold probabilities, in a row for each of the {len(user_sizes)} user groups"
            f" and a column for each of the {len(item_sizes)} item groups."
        )
    rng = make_rng(random_state)
    user_groups = np.repeat(np.arange(len(user_sizes)), user_sizes)
    item_groups = np.repeat(np.arange(len(item_sizes)), item_sizes)
    chances = table[user_groups][:, item_groups]
    values = np.full(chances.shape, np.nan)
    for name, n, area in (
        ("n_clear", n_clear, np.flatnonzero(chances != COIN)),
        ("n_random", n_random, np.flatnonzero(chances == COIN)),
    ):
        rated = rng.choice(area, check_count(name, n, 0, len(area)), replace=False)
        values.flat[rated] = rng.random(n) < chances.flat[rated]
    by_group = pd.DataFrame(table[:, item_groups].T)
    return with_truth(Ratings.from_matrix(values), user_groups, item_groups, by_group)
