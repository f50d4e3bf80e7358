"""Which items to ask a user about, and which users to ask about an item."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from twoway.arrays import best_in_each_row, evenly
from twoway.checks import check_count
from twoway.models.base import Ids
from twoway.models.lists import RanksByPicks
from twoway.ratings.scales import listed
from twoway.reference.notation import Array

MAX_CANDIDATES = 400  # only the questions likeliest to be answered are weighed
CHANCE_POWER = (
    3  # above 1, since an answer also tells what she picks, and a skip tries her patience
)
N_TARGETS = 64  # the typical ratings about which information is measured
N_AXES = 12  # the main ways in which the hypotheses differ on those
N_BRANCHES = 12  # a sample of the ways in which the earlier questions might be answered


class AsksQuestions(RanksByPicks):
    """A rating model that can tell which answers would teach it most."""

    def _hypotheses(self, side: str, code: int, others: Array) -> tuple[Array, Array]:
        """What this "user" or "item" may be like, given its ratings. The code -1 is a stranger.

        Returns a few hundred hypotheses' posterior weights [h], and under each the probabilities
        of its ratings with these ids of the other side, [other, r, h].
        """
        raise NotImplementedError

    def next_questions(self, user: Hashable, n: int = 3, *, skip: Ids = None) -> pd.DataFrame:
        """The items whose ratings would tell most about a user, among those that she may know.

        Parameters
        ----------
        user : id
            She may be unknown. Fold in her answers before asking again.
        n : int, default 3
            How many questions. They are chosen as a set, so they do not ask the same thing twice.
        skip : id or list of ids, optional
            The items that she could not rate. They are not asked again, and items like them are
            asked less.

        Returns
        -------
        DataFrame
            The columns are `item` and `information`: what the question is expected to add to those
            above it, in bits about her rating of a typical item. No answer counts as 0 bits.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(random_state=0).fit(twoway.datasets.house())
        >>> first = model.next_questions("a new member", n=1).item[0]
        >>> first in model.next_questions("a new member", skip=[first]).item.tolist()
        False
        """
        return self._ask("user", user, "item", n, skip)

    def next_respondents(self, item: Hashable, n: int = 3, *, skip: Ids = None) -> pd.DataFrame:
        """The users whose ratings would tell most about an item: whom to ask about a new bill.

        Parameters
        ----------
        item : id
            It may be unknown. Fold in the answers before asking again.
        n : int, default 3
            How many users. They are chosen as a set, so they do not all speak for one bloc.
        skip : id or list of ids, optional
            The users who could not answer. They are not asked again, and users who tend to be
            absent with them are asked less.

        Returns
        -------
        DataFrame
            The columns are `user` and `information`: what her answer is expected to add to those
            above it, in bits about a typical user's rating of the item.

        Examples
        --------
        >>> import twoway
        >>> votes = twoway.datasets.senate()
        >>> asked = twoway.TwoWay(random_state=0).fit(votes).next_respondents("a new bill", n=2)
        >>> sorted(votes.user_info.party[asked.user])
        ['Democrat', 'Republican']
        """
        return self._ask("item", item, "user", n, skip)

    def _ask(self, side: str, id_: Hashable, other: str, n: int, skip: Ids) -> pd.DataFrame:
        check_count("n", n)
        if pd.api.types.is_list_like(id_) and not isinstance(id_, tuple):
            raise ValueError(f"{side} must be one id, not {id_!r}.")
        ratings = self.ratings_
        (code,) = ratings.locate(side, [id_])
        if code >= 0 and not len(ratings):
            raise ValueError(
                f"This model was saved without its ratings, so those of {id_!r} are not known."
            )
        answered = np.unique(getattr(ratings.rows_of(side, [code]), f"{other}s"))
        skipped = np.setdiff1d(ratings.locate(other, listed(skip)), np.r_[answered, -1])

        chances = self._outlines(other).answer_chances(answered, skipped)
        targets = evenly(chances, N_TARGETS)
        chances[answered] = chances[skipped] = -np.inf
        _, asked = best_in_each_row(chances[None], max(MAX_CANDIDATES, n))
        weights, proba = self._hypotheses(side, code, np.r_[targets, asked])
        worth = ratings.worth
        values = np.eye(len(ratings.classes)) if worth is None else worth[None] - worth.mean()
        chosen, bits = choose(
            weights, proba[N_TARGETS:], chances[asked], proba[:N_TARGETS], values, n
        )
        ids = getattr(ratings, f"{other}_ids")
        return pd.DataFrame({other: ids[asked[chosen]], "information": bits})


def choose(
    weights: Array, answers: Array, chances: Array, targets: Array, values: Array, n: int
) -> tuple[Array, Array]:
    """Up to n questions, each the best addition to those before it, and the bits that it adds.

    `answers` and `targets` are P(r) as [id, r, hypothesis], and `chances` are those of getting an
    answer at all. A rating is measured by `values` [measure, r]. An answer that explains the share
    ρ² of a target's variance is worth −log2(1 − ρ²) / 2 bits, as for Gaussians. So no table of
    answers by targets is needed, and the time is linear in the number of rating values.
    """
    places, variance = _main_axes(weights, targets, values)
    answers = np.ascontiguousarray(answers, np.float32)
    chosen: list[int] = []
    branches, bits = weights[None] / weights.sum(), []
    for _ in range(min(n, len(answers))):
        explained = _explained(branches, answers, places) / variance
        if_answered = -np.log2(np.clip(1 - explained, 1e-6, 1)) / 2
        merits = chances**CHANCE_POWER * if_answered
        merits[chosen] = -np.inf
        chosen.append(best := int(merits.argmax()))
        bits.append(chances[best] * if_answered[best])

        no_answer = np.full((1, len(weights)), 1 - chances[best])
        outcomes = np.vstack([chances[best] * answers[best], no_answer])
        branch, outcome = np.divmod(
            evenly((branches @ outcomes.T).ravel(), N_BRANCHES), len(outcomes)
        )
        branches = branches[branch] * outcomes[outcome]
        branches /= branches.sum(axis=1, keepdims=True)
    return np.array(chosen, int), np.array(bits, float)


def _main_axes(weights: Array, targets: Array, values: Array) -> tuple[Array, float]:
    """Each hypothesis' expected targets as a point [h, axis], and the targets' total variance."""
    weights = weights / weights.sum()
    expected = (values @ targets).reshape(-1, len(weights))
    means = expected @ weights
    variance = np.sum(targets @ weights @ (values**2).T) - means @ means
    centred = expected - means[:, None]
    axes = np.linalg.svd(centred * np.sqrt(weights), full_matrices=False)[0][:, :N_AXES]
    return centred.T @ axes, max(variance, 1e-12)


def _explained(branches: Array, answers: Array, places: Array) -> Array:
    """Σ_r P(r) |E[place | r] − E[place]|² for each question, as the mean over the branches."""
    offsets = places[:, None] - branches @ places  # [h, branch, axis]
    moments = branches.T[:, :, None] * np.dstack([np.ones(offsets.shape[:2]), offsets])
    sums = answers.reshape(-1, len(places)) @ moments.reshape(len(places), -1).astype(np.float32)
    sums = sums.reshape(len(answers), -1, moments.shape[2])
    shifts = np.einsum("qbk,qbk->qb", sums[..., 1:], sums[..., 1:]) / (sums[..., 0] + 1e-12)
    return shifts.sum(axis=1) / len(branches)
