"""The base of the estimators that predict ratings: scikit-learn classifiers of (user, item)."""

from typing import Self

import numpy as np
from sklearn.base import ClassifierMixin

from twoway.metrics import log_likelihood
from twoway.models.base import Recommender
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.ids import split_pairs
from twoway.ratings.ratings import Column, Table
from twoway.reference.notation import Array, Triplets


class RatingModel(ClassifierMixin, Recommender):
    """A subclass gives `_proba`, and gets the predictions, scores and rankings made from it."""

    def _proba(self, users: Array, items: Array) -> Array:
        """P(r | user, item) as an array [pair, r]."""
        raise NotImplementedError

    def fit(self, X: Ratings | Table, y: Column | None = None) -> Self:
        """Learn from ratings. A fit that fails or is interrupted leaves the estimator as it was.

        Parameters
        ----------
        X : Ratings or table
            The ratings, or two columns of ids: user and item.
        y : array-like, optional
            The rating of each pair in X, unless X has its own. There must be two values or more.

        Returns
        -------
        self

        Examples
        --------
        >>> import twoway
        >>> twoway.Offsets().fit([("ann", "x"), ("bob", "x")], ["no", "yes"]).classes_.tolist()
        ['no', 'yes']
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

    def predict_proba(self, X: Ratings | Table) -> Array:
        """The probability of each rating value: equation (1), in the paper's models.

        An unknown user or item is answered for from the population, with a warning.

        Parameters
        ----------
        X : table of (user, item) pairs
            A frame, an array, a list of tuples or a `Ratings`.

        Returns
        -------
        ndarray of shape (n_pairs, n_classes)
            The columns are those of `classes_`.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.ItemFrequency().fit([(0, "x", 5), (1, "x", 5), (2, "x", 2), (2, "y", 1)])
        >>> model.predict_proba([(0, "x")]).round(2)
        array([[0.  , 0.33, 0.67]])
        """
        return self._proba(*self._codes(*split_pairs(X)))

    def predict(self, X: Ratings | Table) -> Array:
        """The most probable rating: equation (6).

        Parameters
        ----------
        X : table of (user, item) pairs
            A frame, an array, a list of tuples or a `Ratings`.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Values from `classes_`.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.ItemFrequency().fit([(0, "x", 5), (1, "x", 5), (2, "x", 2), (2, "y", 1)])
        >>> model.predict([(0, "x"), (0, "y")])
        array([5, 1])
        """
        return self.classes_[self._proba(*self._codes(*split_pairs(X))).argmax(axis=1)]

    def predict_rating(self, X: Ratings | Table) -> Array:
        """The expected rating.

        Parameters
        ----------
        X : table of (user, item) pairs
            A frame, an array, a list of tuples or a `Ratings`.

        Returns
        -------
        ndarray of shape (n_pairs,)
            A number of stars or, with two values, the probability of the better one.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.ItemFrequency().fit([(0, "x", 5), (1, "x", 5), (2, "x", 2), (2, "y", 1)])
        >>> model.predict_rating([(0, "x")])
        array([4.])
        """
        return self._proba(*self._codes(*split_pairs(X))) @ self._worth

    def score(
        self,
        X: Ratings | Table,
        y: Column | Ratings | None = None,
        sample_weight: Column | None = None,
    ) -> float:
        """The mean log-likelihood of some ratings: L/N in equation (5).

        Parameters
        ----------
        X : Ratings or table of (user, item) pairs
            What to predict.
        y : array-like, optional
            The true ratings, unless X is a `Ratings`.
        sample_weight : array-like, optional
            The weight of each rating in the mean.

        Returns
        -------
        float
            Larger is better. The perplexity is `exp(-score)`.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.ItemFrequency().fit([(0, "x", 5), (1, "x", 5), (2, "x", 2), (2, "y", 1)])
        >>> round(model.score([(0, "x")], [5]), 2)
        -0.41
        """
        if isinstance(X, Ratings) and y is None:
            y = X
        if y is None:
            raise ValueError("score needs the true ratings: give y, or a Ratings as X.")
        proba = self._proba(*self._codes(*split_pairs(X)))
        return log_likelihood(self.ratings_.encode(y), proba, sample_weight)

    @property
    def _worth(self) -> Array:
        if self.ratings_.worth is None:
            values = self.classes_.tolist()
            if len(values) == 2:
                raise ValueError(
                    f"It is unclear which of {values} is the better rating. Say so with positive="
                    " when you make the Ratings."
                )
            raise ValueError(
                f"The values {values} have no order, so there is no expected rating and no"
                " best item. predict_proba and predict_interval(of=) give each value's chance. If"
                " they do have an order, give it with order= when you make the Ratings."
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
