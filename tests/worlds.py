"""Ratings that are drawn from the factor model, so that the truth behind them is known."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from twoway import Ratings


class World(NamedTuple):
    users: np.ndarray  # [user, offset and factors]
    items: np.ndarray
    blocs: np.ndarray  # [user]
    log_odds: np.ndarray  # [user, item]
    levels: np.ndarray  # [user, item]

    def rows(self, is_rated):
        users, items = np.nonzero(is_rated)
        return pd.DataFrame({"user": users, "item": items, "rating": self.levels[is_rated]})

    def ratings(self, is_rated):
        return Ratings.from_frame(self.rows(is_rated))

    def regret(self, model, is_asked):
        """The expected log-loss beyond that of the true chances, for two rating values."""
        truth = expit(np.multiply.outer(self.log_odds[is_asked], [-1, 1]))
        proba = model.predict_proba(np.argwhere(is_asked))
        return np.sum(truth * np.log(truth / proba), axis=1).mean()


def draw_world(n_users=200, n_items=120, n_factors=2, cuts=(0,), seed=0):
    """Users in two blocs, which the first factor tells apart."""
    rng = np.random.default_rng(seed)
    blocs = np.arange(n_users) % 2
    users = rng.normal(0, 0.5, (n_users, n_factors + 1))
    users[:, 1] += 2.4 * blocs - 1.2
    items = rng.normal(0, 1.2, (n_items, n_factors + 1))
    log_odds = users[:, 1:] @ items[:, 1:].T + users[:, :1] + items[:, 0]
    levels = np.searchsorted(cuts, log_odds + rng.logistic(size=log_odds.shape))
    return World(users, items, blocs, log_odds, levels)


def some_pairs(world, share, seed=1):
    return np.random.default_rng(seed).random(world.log_odds.shape) < share
