"""Ratings in which users pick by genre, for the tests of lists and questions."""

import numpy as np
import pandas as pd

N_GENRES = 4


def by_genre(n_users=240, n_items=120, n_each=14, seed=0):
    """A frame of ratings. An id's genre is its remainder by 4, and users mostly pick their own.

    Whether a user likes an item has nothing to do with genre: it depends on whether the two ids
    are in the same camp.
    """
    rng, items, rows = np.random.default_rng(seed), np.arange(n_items), []
    for user in range(n_users):
        weights = np.where(items % N_GENRES == user % N_GENRES, 30.0, 1.0)
        for item in rng.choice(n_items, n_each, replace=False, p=weights / weights.sum()):
            rows.append((user, item, int((camp(user) == camp(item)) ^ (rng.random() < 0.05))))
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def camp(ids):
    return ids // N_GENRES % 2
