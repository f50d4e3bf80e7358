"""What follows from a whole posterior: intervals, draws of probabilities and simulated ratings."""

from collections.abc import Hashable, Iterator

import numpy as np
from numpy.random import Generator

from twoway.checks import Seed, check_count, check_memory, check_number, make_rng
from twoway.models.rating_model import RatingModel
from twoway.ratings import Ratings
from twoway.ratings.ids import code_ids, split_pairs
from twoway.ratings.ratings import Table
from twoway.reference.notation import Array


class BayesianModel(RatingModel):
    """A rating model that knows how unsure it is."""

    def _draws(self, users: Array, items: Array, n_draws: int, rng: Generator) -> Iterator[Array]:
        """Joint posterior draws of P(r | u, d), as [draw, pair, r], for one run of pairs at a time.

        Within a draw an id has the same parameters in all its pairs. Negative codes are unknown
        ids, and each negative number is a different one.
        """
        raise NotImplementedError

    def _intervals(self, users: Array, items: Array, values: Array, tail: float) -> Array:
        """The quantiles `tail` and `1 - tail` of Σ_r P(r | u, d) values[r], as [pair, 2]."""
        raise NotImplementedError

    def predict_interval(
        self, X: Ratings | Table, level: float = 0.9, *, of: Hashable = None
    ) -> Array:
        """A central credible interval for each `predict_rating`.

        Parameters
        ----------
        X : table of (user, item) pairs
            As for `predict_proba`.
        level : float, default 0.9
            The posterior probability that the interval holds.
        of : rating value, optional
            Give the interval for the probability of this value. Ratings with no order need it.

        Returns
        -------
        ndarray of shape (n_pairs, 2)
            The lower and upper bounds of the expected rating or, with two rating values, of the
            probability of the better one.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(random_state=0).fit(twoway.datasets.senate())
        >>> ((lower, upper),) = model.predict_interval([("Snowe", 17)])
        >>> bool(lower <= model.predict_rating([("Snowe", 17)])[0] <= upper)
        True
        """
        tail = (1 - check_number("level", level, 0, 1)) / 2
        if of is None:
            values = self._worth
        else:
            values = np.eye(len(self.classes_))[self.ratings_.encode([of])[0]]
        return self._intervals(*self._codes(*split_pairs(X)), values, tail)

    def simulate(self, X: Ratings | Table, n_draws: int = 1000, random_state: Seed = None) -> Array:
        """Draw the ratings of many pairs jointly, for a tally or any other sum over them.

        What is not known of a bill bears on all its votes at once, so a tally varies far more than
        independent draws from `predict_proba` would suggest. A pair that the model has seen is
        drawn afresh like any other.

        Parameters
        ----------
        X : table of (user, item) pairs
            As for `predict_proba`.
        n_draws : int, default 1000
            How many times to draw them all.
        random_state : int or numpy.random.Generator, optional
            Seeds the draws.

        Returns
        -------
        ndarray of shape (n_draws, n_pairs)
            Values from `classes_`.

        Examples
        --------
        >>> import twoway
        >>> votes = twoway.datasets.senate()
        >>> model = twoway.TwoWay(random_state=0).fit(votes)
        >>> yeas = model.simulate([(senator, 17) for senator in votes.user_ids]).sum(axis=1)
        >>> yeas.shape
        (1000,)
        """
        n_draws, rng = check_count("n_draws", n_draws), make_rng(random_state)
        pairs = split_pairs(X)
        codes = [code.copy() for code in self._codes(*pairs)]
        for code, ids in zip(codes, pairs, strict=True):
            if (code < 0).any():  # two strangers are not one person
                code[code < 0] = -1 - code_ids(ids[code < 0], "unknown")[0]
        n_bytes = (self.classes_.itemsize + 2) * n_draws * len(codes[0])
        check_memory(n_bytes, "These draws", "Ask for fewer draws or pairs.")
        drawn = [np.empty((n_draws, 0), np.uint8)]
        for proba in self._draws(codes[0], codes[1], n_draws, rng):
            passed = proba[..., :-1].cumsum(axis=2) < rng.random((*proba.shape[:2], 1))
            drawn.append(passed.sum(axis=2, dtype=np.uint8))
        return self.classes_[np.concatenate(drawn, axis=1)]
