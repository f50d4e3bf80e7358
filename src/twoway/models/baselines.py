"""The baselines of section 4.4, and logistic offsets: the stronger one that users would try."""

from typing import ClassVar, NamedTuple

import numpy as np

from twoway.factors import logistic, logistic_fit
from twoway.models.rating_model import RatingModel, as_triplets, levels_of
from twoway.ratings import Ratings
from twoway.reference.notation import Array
from twoway.storage.gibbs import LOGISTIC
from twoway.storage.layout import Layout


class Effects(NamedTuple):
    """What each user and each item adds to a prediction; the last rows are for unknown ids."""

    users: Array  # [user, r]
    items: Array  # [item, r]


class Additive(RatingModel):
    """A model whose prediction is a user's part plus an item's part."""

    _layouts: ClassVar = {
        "fitted": Layout(Effects, {"users": ("users", "id class"), "items": ("items", "id class")})
    }

    def _proba(self, users: Array, items: Array) -> Array:
        return self._fitted.users[users] + self._fitted.items[items]

    def _profiles(self, side: str) -> Array:
        return self._fitted.users if side == "user" else self._fitted.items


class Naive(Additive):
    """Always predicts the training set's commonest rating, with certainty.

    The paper reports only its accuracy, since its perplexity means little.
    """

    def _fit(self, ratings: Ratings) -> Effects:
        users = _nothing(ratings.n_users, ratings)
        users[:, np.bincount(ratings.values).argmax()] = 1
        return Effects(users, _nothing(ratings.n_items, ratings))


class ItemFrequency(Additive):
    """Equation (3): P(r | d) = #(u, d, r) over all u, divided by the item's number of ratings.

    An item with no ratings gets the frequencies of the whole training set.
    """

    def _fit(self, ratings: Ratings) -> Effects:
        by_item = _frequencies(ratings.items, ratings.n_items, ratings)
        return Effects(_nothing(ratings.n_users, ratings), by_item)


class UserFrequency(Additive):
    """Equation (4): P(r | u) = #(u, d, r) over all d, divided by the user's number of ratings.

    A user with no ratings gets the frequencies of the whole training set.
    """

    def _fit(self, ratings: Ratings) -> Effects:
        by_user = _frequencies(ratings.users, ratings.n_users, ratings)
        return Effects(by_user, _nothing(ratings.n_items, ratings))


class Offsets(RatingModel):
    """Logistic user and item offsets: P(r ≥ j | u, d) = σ(a_u + b_d - c_j).

    The offsets have Gaussian priors that are learned from the ratings, so there is nothing to
    tune. An unknown id gets the mean offset.
    """

    _layouts: ClassVar = {"fitted": LOGISTIC}

    def _fit(self, ratings: Ratings) -> logistic.Logistic:
        no_factors = np.empty((ratings.n_users, 0)), np.empty((ratings.n_items, 0))
        return logistic_fit.fit(as_triplets(ratings), levels_of(ratings), no_factors)

    def _proba(self, users: Array, items: Array) -> Array:
        return logistic.probabilities(self._fitted, users, items)

    def _profiles(self, side: str) -> Array:
        return (self._fitted.users if side == "user" else self._fitted.items).means


def _nothing(n_ids: int, ratings: Ratings) -> Array:
    return np.zeros((n_ids + 1, len(ratings.classes)))


def _frequencies(ids: Array, n_ids: int, ratings: Ratings) -> Array:
    counts = _nothing(n_ids, ratings)
    np.add.at(counts.reshape(-1), ids.astype(np.int64) * counts.shape[1] + ratings.values, 1.0)
    counts[~counts.any(axis=1)] = counts.sum(axis=0)
    return counts / counts.sum(axis=1, keepdims=True)
