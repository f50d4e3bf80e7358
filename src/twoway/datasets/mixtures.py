"""The slides' three generated logs, each with the mixture that made it.

The slides call preferences and weights "random". We draw them uniformly, and then normalize.
Selections are drawn with replacement, so a user can select an item twice.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from twoway.checks import Seed, check_count, check_memory, make_rng
from twoway.mixture.selections import from_positions
from twoway.ratings import Ratings
from twoway.ratings.rows import check_size
from twoway.reference.iterative_mixture import OVER_CLUSTERS, OVER_ITEMS, Mixture, normalize
from twoway.reference.notation import Array

# The chance of belonging to 1, 2, ... 9 clusters, in the fully mixed model.
CHANCES = np.array([0.5, 0.3, 0.15, 0.04, 0.005, 0.003, 0.0015, 0.0004, 0.0001])


class GeneratedLog(NamedTuple):
    """Selections, and the truth behind them. Ids are positions in `truth.p` and `truth.w`."""

    selections: Ratings
    truth: Mixture


def disjoint(
    n_users: int = 1000,
    n_items: int = 300,
    n_clusters: int = 10,
    n_samples: int = 10,
    random_state: Seed = None,
) -> GeneratedLog:
    """Each item lies in one cluster, and each user draws `n_samples` selections from one cluster.

    Parameters
    ----------
    n_users, n_items, n_clusters : int
    n_samples : int
        The selections of each user.
    random_state : int or Generator, optional

    Returns
    -------
    GeneratedLog
        The `selections`, and the `truth` that they were drawn from.

    Examples
    --------
    >>> disjoint(random_state=0).selections
    10,000 selections of 300 items by 1,000 users
    """
    rng = _checked_generator(n_users, n_items, n_clusters, n_samples, random_state)
    return _draw(_one_each(n_users, n_clusters), _apart(n_items, n_clusters, rng), n_samples, rng)


def partially_mixed(
    n_users: int = 1000,
    n_items: int = 300,
    n_clusters: int = 10,
    n_samples: int = 10,
    random_state: Seed = None,
) -> GeneratedLog:
    """Like `disjoint`, but a tenth of each user's preference is shared by the other clusters.

    Parameters
    ----------
    n_users, n_items, n_clusters : int
    n_samples : int
        The selections of each user.
    random_state : int or Generator, optional

    Returns
    -------
    GeneratedLog
        The `selections`, and the `truth` that they were drawn from.

    Examples
    --------
    >>> float(partially_mixed(random_state=0).truth.p.max().round(2))
    0.9
    """
    rng = _checked_generator(n_users, n_items, n_clusters, n_samples, random_state)
    p = np.where(_one_each(n_users, n_clusters), 0.9, 0.1 / max(n_clusters - 1, 1))
    return _draw(p, _apart(n_items, n_clusters, rng), n_samples, rng)


def fully_mixed(
    n_users: int = 1000,
    n_items: int = 300,
    n_clusters: int = 10,
    n_samples: int = 10,
    random_state: Seed = None,
) -> GeneratedLog:
    """Users and items each belong to a few clusters, with random preferences and weights.

    The slides give the chances of 1 to 9 clusters for users. We use them for items too.

    Parameters
    ----------
    n_users, n_items, n_clusters : int
    n_samples : int
        The selections of each user.
    random_state : int or Generator, optional

    Returns
    -------
    GeneratedLog
        The `selections`, and the `truth` that they were drawn from.

    Examples
    --------
    >>> fully_mixed(random_state=0).truth.w.shape
    (300, 10)
    """
    rng = _checked_generator(n_users, n_items, n_clusters, n_samples, random_state)
    p, w = (_overlapping(n, n_clusters, rng) for n in (n_users, n_items))
    return _draw(p, w, n_samples, rng)


def _checked_generator(n: int, m: int, C: int, n_samples: int, random_state: Seed) -> Generator:
    n, C = check_count("n_users", n), check_count("n_clusters", C)
    m, total = check_count("n_items", m, least=C), n * check_count("n_samples", n_samples)
    check_size(total, max(n, m))
    check_memory(32 * (n + m) * C + 40 * total, "This log", "Make a smaller one.")
    return make_rng(random_state)


def _one_each(n: int, C: int) -> Array:
    return np.arange(n)[:, None] % C == np.arange(C)


def _apart(m: int, C: int, rng: Generator) -> Array:
    return _one_each(m, C) * rng.random((m, 1))


def _overlapping(n: int, C: int, rng: Generator) -> Array:
    chances = normalize(CHANCES[:C], axis=0)
    n_more = rng.choice(len(chances), (n, 1), p=chances)
    order = rng.random((n, C)) - _one_each(n, C)  # one cluster by turns, so that none is empty
    return (order <= np.take_along_axis(np.sort(order), n_more, axis=1)) * rng.random((n, C))


def _draw(p: Array, w: Array, n_samples: int, rng: Generator) -> GeneratedLog:
    p, w = normalize(p, OVER_CLUSTERS), normalize(w, OVER_ITEMS)
    users, items = [], []
    for n_draws, weights in zip(rng.multinomial(n_samples, p).T, w.T, strict=True):
        users.append(np.repeat(np.arange(len(p), dtype=np.int32), n_draws))
        items.append(rng.choice(len(w), n_draws.sum(), p=weights).astype(np.int32))
    selections = from_positions(np.concatenate(users), np.concatenate(items), (len(p), len(w)))
    return GeneratedLog(selections, Mixture(p, w))
