"""Which items to ask a user about."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from twoway.checks import check_count
from twoway.models.rating_model import RatingModel
from twoway.ratings.ids import locate
from twoway.ratings.scales import listed
from twoway.reference.notation import Array

MAX_ITEMS = 1500  # only the most rated are considered: she is unlikeliest to know the others
N_TARGETS = 64  # the items, a sample of those that get rated, on which information is measured
MAX_BRANCHES = 12  # the likeliest ways in which she might answer the earlier questions
ANSWERED = 0.75  # the chance that she can answer about the most rated item; others in proportion


class AsksQuestions(RatingModel):
    """A rating model that can tell which answers would teach it most."""

    def _hypotheses(self, side: str, code: int, others: Array) -> tuple[Array, Array]:
        """What this "user" or "item" may be like, given its ratings. The code -1 is a stranger.

        Returns a few hundred hypotheses' posterior weights [h], and under each the probabilities
        of its ratings with these ids of the other side, [other, r, h].
        """
        raise NotImplementedError

    def next_questions(self, user: Any, n: int = 3, *, skip: Any = None) -> pd.DataFrame:
        """The `n` items whose ratings would tell most about a user, who may be unknown.

        They are chosen as a set: `information` is what each adds to those above it, in bits about
        her rating of a typical item. `skip` lists items not to ask, such as those she has not seen.
        """
        check_count("n", n)
        if pd.api.types.is_list_like(user):
            raise ValueError(f"user must be one id, not {user!r}.")
        (code,) = locate(self.ratings_.user_ids, [user])
        if code >= 0 and not len(self.ratings_):
            raise ValueError("This model was saved without its ratings, so hers are not known.")
        skipped = locate(self.ratings_.item_ids, listed(skip))
        counts, hers = self._fitted.items.counts, self.ratings_.items[self.ratings_.users == code]
        popular = np.argsort(-counts[:-1], kind="stable")
        items = popular[~np.isin(popular, np.r_[hers, skipped])][: max(MAX_ITEMS, n)]
        bits = np.empty(0)
        if len(items):
            typical = self._fitted.items.population.candidates
            typical = typical[:: -(-len(typical) // N_TARGETS)]
            weights, proba = self._hypotheses("user", code, np.r_[items, typical])
            items, bits = _choose(items, counts[items] + 1, weights, proba, n)
        return pd.DataFrame({"item": self.ratings_.item_ids[items], "information": bits})


def _choose(
    items: Array, counts: Array, weights: Array, proba: Array, n: int
) -> tuple[Array, Array]:
    """Up to n of the items, and the bits that each adds to the rest."""
    branches, (answers, targets) = weights[None], np.split(proba, [len(items)])
    answered = (ANSWERED * counts / counts.max()).astype(np.float32)
    chosen: list[int] = []
    bits = []
    for _ in range(min(n, len(items))):
        information = answered * sum(_information(branch, answers, targets) for branch in branches)
        information[chosen] = -np.inf
        chosen.append(information.argmax())
        bits.append(max(information[chosen[-1]], 0) / np.log(2))
        chance = answered[chosen[-1]]
        outcomes = np.r_[chance * answers[chosen[-1]], np.full_like(branches[:1], 1 - chance)]
        branches = (branches[:, None] * outcomes).reshape(-1, len(weights))
        branches = branches[np.argsort(-branches.sum(axis=1))[:MAX_BRANCHES]]
        branches = np.maximum(branches / branches.sum(), 1e-12)
    return items[chosen], np.array(bits, float)


def _information(weights: Array, answers: Array, targets: Array) -> Array:
    """H(answer) + H(target) - H(answer, target) for each question, times the branch's chance.

    `answers` and `targets` are [item, r, candidate], and `weights` sums to that chance.
    """
    chance, n_candidates = weights.sum(), len(weights)
    weights = weights / chance
    joint = answers.reshape(-1, n_candidates) @ (targets * weights).reshape(-1, n_candidates).T
    together = -(joint * np.log(joint + 1e-30)).reshape(len(answers), -1).sum(axis=1, dtype=float)
    apart = entr(answers @ weights).sum(axis=1) + entr(targets @ weights).sum() / len(targets)
    return chance * (apart - together / len(targets))
