"""The base of the estimators that predict ratings: scikit-learn classifiers of (user, item)."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from twoway.evaluation.metrics import log_likelihood
from twoway.models.base import Recommender
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.ids import split_pairs
from twoway.reference.notation import Array, Triplets


class RatingModel(ClassifierMixin, Recommender):
    """A subclass gives `_proba`, and gets the predictions, scores and rankings made from it."""

    def _proba(self, users: Array, items: Array) -> Array:
        """P(r | user, item) as an array [pair, r]."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to a `Ratings`, or to two columns of ids with their ratings in `y`.

        A fit that fails or is interrupted leaves the estimator as it was.
        """
        ratings = as_ratings(X, y)
        if len(ratings) and ratings.values.min() == ratings.values.max():
            raise ValueError(
                "All the ratings are the same, so there is nothing to tell apart. For clicks or"
                " purchases with no dislikes, use twoway.IterativeMixture."
            )
        return super().fit(ratings)

    @property
    def classes_(self) -> Array:
        """The rating values, in the order of `predict_proba`'s columns."""
        return self.ratings_.classes

    def predict_proba(self, X: Any) -> Array:
        """Equation (1): the probability of each of `classes_`, for each (user, item) in X.

        An unknown user or item is answered for from the population, with a warning.
        """
        return self._proba(*self._codes(*split_pairs(X)))

    def predict(self, X: Any) -> Array:
        """Equation (6): the most probable rating of each (user, item) in X."""
        return self.classes_[self._proba(*self._codes(*split_pairs(X))).argmax(axis=1)]

    def predict_rating(self, X: Any) -> Array:
        """The expected rating: a number of stars, or with two values the chance of the better."""
        return self._proba(*self._codes(*split_pairs(X))) @ self._worth

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the ratings, L/N in equation (5). Larger is better."""
        if isinstance(X, Ratings) and y is None:
            y = X
        proba = self._proba(*self._codes(*split_pairs(X)))
        return log_likelihood(self.ratings_.encode(y), proba, sample_weight)

    @property
    def _worth(self) -> Array:
        if self.ratings_.worth is None:
            raise ValueError(
                f"It is unclear which of {self.classes_.tolist()} is the better rating. Say so"
                " with positive= when you make the Ratings."
            )
        return self.ratings_.worth

    @property
    def _score_name(self) -> str:
        return "probability" if sorted(self._worth) == [0, 1] else "expected_rating"

    def _scores(self, users: Array) -> Array:
        items = np.arange(self.ratings_.n_items)
        proba = self._proba(np.repeat(users, len(items)), np.tile(items, len(users)))
        return (proba @ self._worth).reshape(len(users), len(items))


def as_triplets(ratings: Ratings) -> Triplets:
    """The codes alone, which is all that a backend sees."""
    sizes = ratings.n_users, ratings.n_items, len(ratings.classes)
    return Triplets(ratings.users, ratings.items, ratings.values, *sizes)


def levels_of(ratings: Ratings) -> Array:
    """Each class's place from worst to best, or in `classes` where that order is unknown."""
    order = np.arange(len(ratings.classes)) if ratings.worth is None else ratings.worth
    return order.argsort().argsort()
