"""Sections 5 and 6: the paper's experiments, each a call of the public protocols."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import twoway
from twoway.checks import Seed, make_rng, seed_sequence
from twoway.evaluation.protocols import GroupChoice

Groups = Mapping[str, Mapping[str, int]]  # a model's name -> its group numbers

ESTIMATORS = {
    "Two-Way": "TwoWay",
    "Two-Way NO-GEN": "TwoWayNoGen",
    "User URP": "UserURP",
    "User URP-GEN": "UserURPGen",
    "Document URP": "ItemURP",
}
SHORTEST_RUN = {"n_samples": 400, "hellinger_tol": None}  # appendix B.2's least number of sweeps
PARLIAMENT_GRID = (1, 2, 3, 4, 5, 10, 20, 50), (1, 2, 3, 4, 5, 10, 20)  # section 6.2
ARTICLES_GRID = (1, 2, 3, 4, 5, 10, 15, 20), (1, 2, 3, 4, 5, 10, 20, 50)  # section 6.3


def balanced_split(ratings: twoway.Ratings, random_state: Seed, known: int = 3) -> twoway.Split:
    """Make every twentieth user and document new, from a random first one: Table 13's 10 and 15.

    Bicluster ids are in the order of their groups, so each group gets its share of the newcomers.

    Parameters
    ----------
    ratings : Ratings
        Ratings from one of the bicluster generators of `twoway.datasets`.
    random_state : int, numpy.random.Generator or None
        The seed of the first ids, and of the known ratings.
    known : int, default 3
        How many ratings each newcomer keeps for training.

    Returns
    -------
    Split
        The split, as from `cold_start_split`.

    Examples
    --------
    >>> split = balanced_split(twoway.datasets.focused_biclusters(random_state=0), random_state=0)
    >>> len(split.new_users), len(split.new_items)
    (10, 15)
    """
    rng = make_rng(random_state)
    users, items = (ids[rng.integers(20) :: 20] for ids in (ratings.user_ids, ratings.item_ids))
    return twoway.cold_start_split(ratings, users, items, known, rng)


def group_numbers(two_way: tuple[int, ...], user_urp: int, document_urp: int) -> Groups:
    """Each model's parameters. As in appendix B.3, a variant takes its original's numbers."""
    both = {"n_user_groups": two_way[0], "n_item_groups": two_way[1]}
    users, items = {"n_user_groups": user_urp}, {"n_item_groups": document_urp}
    return dict(zip(ESTIMATORS, (both, both, users, users, items), strict=True))


@dataclass(frozen=True)
class Experiments:
    """The paper's experiments, at its full protocol unless `settings` override `as_published`."""

    settings: Mapping[str, Any] = field(default_factory=dict)
    random_state: int = 0
    n_jobs: int | None = -1
    progress: bool | None = None

    def model(self, name: str, **parameters: object) -> BaseEstimator:
        """One of the Gibbs models, by its name in the paper's tables."""
        settings = {"n_jobs": self.n_jobs, **self.settings, **parameters}
        return getattr(twoway, ESTIMATORS[name]).as_published(**settings)

    def models(self, groups: Groups) -> dict[str, BaseEstimator]:
        """The Gibbs models that `groups` names, and the baselines of section 4.4."""
        return {name: self.model(name, **numbers) for name, numbers in groups.items()} | {
            "User Frequency": twoway.UserFrequency(),
            "Document Frequency": twoway.ItemFrequency(),
            "Naive": twoway.Naive(),
        }

    def demonstration_1(self, known: int = 3, n_sets: int = 10) -> twoway.Comparison:
        """Section 5.1: focused biclusters, with 10 new users and 15 new documents."""
        models = self.models(group_numbers((3, 3), 3, 3))
        models["Variational URP"] = twoway.VariationalURP.as_published(n_user_groups=3)
        sets = self.draw(twoway.datasets.focused_biclusters, n_sets)
        return twoway.compare(models, sets, split=balanced_split, known=known, **self._run)

    def demonstration_2(self, n_sets: int = 10) -> twoway.Comparison:
        """Section 5.2: misleading biclusters, each set split in half."""
        four = {"n_user_groups": 4}
        models = self.models({"User URP": four, "User URP-GEN": four})
        sets = self.draw(twoway.datasets.misleading_biclusters, n_sets)
        return twoway.compare(models, sets, split=twoway.random_split, test_share=0.5, **self._run)

    def parliament(self, votes: twoway.Ratings, n_splits: int = 3) -> twoway.Comparison:
        """Section 6.2, with the paper's group numbers, 35 new members and 65 new divisions."""
        models = self.models(group_numbers((4, 2), 3, 2))
        return twoway.compare(
            models, votes, n_repeats=n_splits, new_users=35, new_items=65, **self._run
        )

    def parliament_groups(self, votes: twoway.Ratings, grid: tuple = PARLIAMENT_GRID) -> dict:
        """Table 5's validation: the `GroupChoice` of each of the three models that it covers."""
        return self._validate(votes, grid, test=(35, 65), validation=(35, 65))

    def articles(
        self, ratings: twoway.Ratings, groups: Groups, users: Iterable | None = None
    ) -> twoway.Comparison:
        """Section 6.3.1's protocol, on any ratings: each user is new in turn."""
        return twoway.leave_one_user_out(
            self.models(groups), ratings, users=users, new_items=22 / 480, **self._run
        )

    def articles_groups(self, ratings: twoway.Ratings, grid: tuple = ARTICLES_GRID) -> dict:
        """Table 7's validation, on any ratings, with the paper's shares of new documents."""
        return self._validate(ratings, grid, test=(1, 22 / 480), validation=(2, 48 / 480))

    def draw(self, generator: Callable[..., twoway.Ratings], n_sets: int) -> list[twoway.Ratings]:
        seeds = seed_sequence(self.random_state).generate_state(n_sets)
        return [generator(random_state=seed) for seed in seeds.tolist()]

    def _validate(
        self, ratings: twoway.Ratings, grid: tuple, test: tuple, validation: tuple
    ) -> dict:
        """Appendix B.3: set a test split's newcomers aside, and split the rest again."""
        split = twoway.cold_start_split(ratings, test[0], test[1], random_state=self.random_state)
        pairs = ratings.pairs
        old = ratings.take(~(pairs.user.isin(split.new_users) | pairs.item.isin(split.new_items)))
        options = {"new_users": validation[0], "new_items": validation[1], **self._run}
        return {
            name: twoway.choose_groups(
                self.model(name, **{**SHORTEST_RUN, **self.settings}), old, *grid, **options
            )
            for name in ("Two-Way", "User URP", "Document URP")
        }

    @property
    def _run(self) -> dict[str, Any]:
        return {"random_state": self.random_state, "n_jobs": self.n_jobs, "progress": self.progress}


def chosen(choices: Mapping[str, GroupChoice]) -> Groups:
    """Every model's group numbers, from the three validated ones."""
    two_way, user_urp, document_urp = (tuple(each.best.values()) for each in choices.values())
    return group_numbers(two_way, *user_urp, *document_urp)


def by_likelihood(comparison: twoway.Comparison) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Table 8's perplexities and marks, for which the repeats' log-likelihoods are averaged."""
    logs = twoway.Comparison(comparison.scores.assign(loss=np.log(comparison.scores.perplexity)))
    return np.exp(logs.mean("loss")), logs.marks("loss")
