"""The broad patterns in who picks what: which ids are alike, and who can answer about what."""

from typing import NamedTuple

import numpy as np

from twoway.reference.notation import Array

FEW = 10  # an id with this many ratings counts half as a neighbour, unless most have as few
MAX_SHARE = 0.75  # of picks in a distance, so that ids which are rated oppositely are never near
LEAST_VARIANCE = 0.01  # of a pick, so that no one rare id decides what else is known
LEAST_SHARE = 0.01  # a linear estimate can fall below 0, so it stops at this much of the average


class Outlines(NamedTuple):
    """The users or the items, in the selection model's leading components."""

    vectors: Array  # [id, k]: the product of two is the share of the others that picked both
    counts: Array  # [id]
    n_others: float  # the ids of the other side that have picks
    lift: float  # see `Regression`

    @classmethod
    def of_counts(cls, counts: Array, n_others: float) -> "Outlines":
        """Where nothing is known of the picks but their numbers."""
        return cls(np.zeros((len(counts), 0)), counts, n_others, 1.0)

    def distances(self, code: int, gaps: Array, stand_ins: Array) -> Array:
        """From one id to each, between 0 and 1, given the gaps between their predictions.

        Two ids are alike if their picks go together and their gap is small. Picks weigh more the
        more they tell, and the rarer they are: much for films, and little on roll calls. An id
        with few ratings is held further off, since its likeness may be an accident. Each of the
        `stand_ins` speaks for the id as one pick of its own would.
        """
        typical_count = np.average(self.counts, weights=self.counts)
        odds = (self.lift - 1) * max(self.n_others / typical_count - 1, 0)
        odds *= 1 - 1 / (1 + self.counts[code] + len(stand_ins))
        share = min(odds / (1 + odds), MAX_SHARE)

        typical_square = max(np.average(gaps**2, weights=self.counts), 1e-12)
        in_taste = np.exp(-(1 - share) * gaps**2 / typical_square)
        in_picks = 1 - share + share * self._cosines(code, stand_ins).clip(0, 1)
        trust = self.counts**2 / (self.counts**2 + min(FEW, typical_count / 4) ** 2)
        return 1 - in_taste * in_picks * trust

    def _cosines(self, code: int, stand_ins: Array) -> Array:
        # The weakest component stands for noise, and the strongest must not drown the rest.
        variances = np.sum(self.vectors**2, axis=0) + 1e-12
        weights = np.sqrt(variances - variances.min(initial=np.inf)) / variances**0.75
        # What all ids share says only who is active.
        vectors = _without(self.vectors, self.vectors.sum(axis=0)) * weights
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        own = self.counts[code] * vectors[code] + vectors[stand_ins].sum(axis=0)
        return vectors @ (own / (np.linalg.norm(own) + 1e-9)).astype(vectors.dtype)

    def answer_chances(self, answered: Array, skipped: Array) -> Array:
        """The chance of an answer about each id, from one who answered some and skipped others.

        It starts at the id's share of all possible picks, and is moved by linear regression on
        what is known, as if the picks were jointly Gaussian.
        """
        shares = np.minimum(self.counts / self.n_others, 1)
        identity = np.eye(self.vectors.shape[1])
        mean = np.linalg.solve(
            self.vectors.T @ self.vectors + 1e-6 * identity, shares @ self.vectors
        )
        vectors = _without(self.vectors, mean)  # their products are now covariances

        asked = np.r_[answered, skipped]
        surprises = np.repeat([1, 0], [len(answered), len(skipped)]) - shares[asked]
        known = vectors[asked]
        unexplained = shares[asked] * (1 - shares[asked]) - np.sum(known**2, axis=1)
        weighted = known.T / (unexplained.clip(0) + LEAST_VARIANCE)
        place = np.linalg.solve(identity + weighted @ known, weighted @ surprises)
        return np.clip(shares + vectors @ place, LEAST_SHARE * shares, 1)


def _without(vectors: Array, direction: Array) -> Array:
    unit = (direction / (np.linalg.norm(direction) + 1e-12)).astype(vectors.dtype)
    return vectors - np.outer(vectors @ unit, unit)
