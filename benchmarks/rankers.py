"""The peers at making lists, as estimators that twoway's ranking measures can score."""

import numpy as np
from scipy.sparse import csr_matrix

from twoway.models.base import Recommender


class Ranker(Recommender):
    """A peer for clicks. Of ratings it learns from the likes, or with `likes=False` from all."""

    def _matrix(self, ratings):
        if self.likes and not ratings.is_selections:
            is_like = ratings.worth > (ratings.worth.min() + ratings.worth.max()) / 2
            ratings = ratings.take(is_like[ratings.values])
        ones = np.ones(len(ratings), np.float32)
        return csr_matrix(
            (ones, (ratings.users, ratings.items)), (ratings.n_users, ratings.n_items)
        )

    def _scores(self, users):
        by_user, by_item = self._fitted
        return by_user[users] @ by_item


class MostPopular(Ranker):
    def __init__(self, likes=True):
        self.likes = likes

    def _fit(self, ratings):
        return np.ones((ratings.n_users, 1)), np.asarray(self._matrix(ratings).sum(axis=0))


class EASE(Ranker):
    """Steck (2019): B = I − P / diag(P), with P = (X'X + λI)⁻¹."""

    def __init__(self, penalty=300, likes=True):
        self.penalty = penalty
        self.likes = likes

    def _fit(self, ratings):
        X = self._matrix(ratings)
        P = np.linalg.inv((X.T @ X).toarray() + self.penalty * np.eye(X.shape[1], dtype=X.dtype))
        B = P / -P.diagonal()
        np.fill_diagonal(B, 0)
        return X, B


class ALS(Ranker):
    """`implicit`'s alternating least squares. Its best penalty grows with its confidence."""

    def __init__(self, factors=32, alpha=50, penalty_per_alpha=10, iterations=15, likes=True):
        self.factors = factors
        self.alpha = alpha
        self.penalty_per_alpha = penalty_per_alpha
        self.iterations = iterations
        self.likes = likes

    def _fit(self, ratings):
        from implicit.cpu.als import AlternatingLeastSquares

        model = AlternatingLeastSquares(
            self.factors,
            self.alpha * self.penalty_per_alpha,
            self.alpha,
            iterations=self.iterations,
            num_threads=1,
            random_state=0,
        )
        model.fit(self._matrix(ratings), show_progress=False)
        return model.user_factors, model.item_factors.T
