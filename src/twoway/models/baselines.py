"""The baselines of section 4.4, and logistic offsets: the stronger one that users would try."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from twoway.checks import load_backend
from twoway.factors.offsets import OffsetModels, fit_offsets
from twoway.models.rating_model import RatingModel, as_triplets, levels_of
from twoway.ratings import Ratings
from twoway.reference.notation import Array
from twoway.storage.factors import OFFSETS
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

    Examples
    --------
    >>> import twoway
    >>> rows = [("ann", "x", 1), ("ann", "y", 1), ("bob", "x", 0), ("bob", "y", 1)]
    >>> twoway.Naive().fit(rows).predict_rating([("ann", "x"), ("bob", "y")])
    array([1., 1.])
    """

    def _fit(self, ratings: Ratings) -> Effects:
        users = _nothing(ratings.n_users, ratings)
        users[:, np.bincount(ratings.values).argmax()] = 1
        return Effects(users, _nothing(ratings.n_items, ratings))


class ItemFrequency(Additive):
    """Equation (3): P(r | d) = #(u, d, r) over all u, divided by the item's number of ratings.

    An item with no ratings gets the frequencies of the whole training set.

    Examples
    --------
    >>> import twoway
    >>> rows = [("ann", "x", 1), ("ann", "y", 1), ("bob", "x", 0), ("bob", "y", 1)]
    >>> twoway.ItemFrequency().fit(rows).predict_rating([("ann", "x"), ("bob", "y")])
    array([0.5, 1. ])
    """

    def _fit(self, ratings: Ratings) -> Effects:
        by_item = _frequencies(ratings.items, ratings.n_items, ratings)
        return Effects(_nothing(ratings.n_users, ratings), by_item)


class UserFrequency(Additive):
    """Equation (4): P(r | u) = #(u, d, r) over all d, divided by the user's number of ratings.

    A user with no ratings gets the frequencies of the whole training set.

    Examples
    --------
    >>> import twoway
    >>> rows = [("ann", "x", 1), ("ann", "y", 1), ("bob", "x", 0), ("bob", "y", 1)]
    >>> twoway.UserFrequency().fit(rows).predict_rating([("ann", "x"), ("bob", "y")])
    array([1. , 0.5])
    """

    def _fit(self, ratings: Ratings) -> Effects:
        by_user = _frequencies(ratings.users, ratings.n_users, ratings)
        return Effects(by_user, _nothing(ratings.n_items, ratings))


class Offsets(RatingModel):
    """Logistic user and item offsets: P(r ≥ j | u, d) = σ(a_u + b_d - c_j).

    This is `TwoWayFactors` with no factors, groups or traits. The offsets' Gaussian priors are
    learned, so there is nothing to tune. Values with no order get a model each, against the rest.

    Parameters
    ----------
    backend : {"fast", "reference"}, default "fast"
        Cython, or plain Python.

    Examples
    --------
    >>> import twoway
    >>> twoway.Offsets().fit(twoway.datasets.senate()).predict([("Snowe", 1)])
    array([1])
    """

    _layouts: ClassVar = {"fitted": OFFSETS}

    def __init__(self, *, backend: Literal["fast", "reference"] = "fast") -> None:
        self.backend = backend

    def _fit(self, ratings: Ratings) -> OffsetModels:
        data, steps = as_triplets(ratings), load_backend(self.backend).two_way_factors
        scales = [levels_of(ratings)]
        if ratings.worth is None and data.N_R > 2:
            scales = list(np.eye(data.N_R, dtype=int))
        return OffsetModels(tuple(fit_offsets(data, levels, steps) for levels in scales))

    def _proba(self, users: Array, items: Array) -> Array:
        return self._fitted.proba(users, items)

    def _profiles(self, side: str) -> Array:
        return np.column_stack([getattr(model, f"{side}s")[:, 0] for model in self._fitted.models])


def _nothing(n_ids: int, ratings: Ratings) -> Array:
    return np.zeros((n_ids + 1, len(ratings.classes)))


def _frequencies(ids: Array, n_ids: int, ratings: Ratings) -> Array:
    counts = _nothing(n_ids, ratings)
    np.add.at(counts.reshape(-1), ids.astype(np.int64) * counts.shape[1] + ratings.values, 1.0)
    counts[~counts.any(axis=1)] = counts.sum(axis=0)
    return counts / counts.sum(axis=1, keepdims=True)
