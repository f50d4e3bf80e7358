"""The model behind a simulated data set, which the data carries in its descriptions of the ids."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from twoway.models.rating_model import RatingModel
from twoway.ratings import Ratings
from twoway.reference.notation import Array

CHANCE = "P(1 | group {})"


class Truth(NamedTuple):
    """What a `TrueModel` keeps of a simulated data set.

    Attributes
    ----------
    groups : ndarray
        Each user's column of `chances`.
    chances : ndarray
        P(r = 1) by item and user group. The last row and column are for unknown ids.

    Examples
    --------
    >>> truth = Truth(groups=np.array([1, 0]), chances=np.array([[0.9, 0.2]]))
    >>> truth.chances[0, truth.groups]
    array([0.2, 0.9])
    """

    groups: Array
    chances: Array


class TrueModel(RatingModel):
    """Predicts with the probabilities that a simulated data set was drawn from.

    No model can do better on average, so it shows how much is left to gain.

    Examples
    --------
    >>> from twoway.datasets import focused_biclusters
    >>> ratings = focused_biclusters(random_state=0)
    >>> round(float(np.exp(-TrueModel().fit(ratings).score(ratings))), 2)
    1.26
    """

    Fitted = Truth

    def _fit(self, ratings: Ratings) -> Truth:
        users, items = ratings.user_info, ratings.item_info
        if users is None or items is None or not items.columns.str.startswith("P(1 |").any():
            raise ValueError("Only the simulated sets of twoway.datasets have a true model.")
        groups, names = pd.factorize(users["group"])
        chances = items[[CHANCE.format(name) for name in names]].to_numpy()
        chances = np.c_[chances, chances[:, groups].mean(axis=1)]
        return Truth(np.append(groups, -1), np.vstack([chances, chances.mean(axis=0)]))

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Truth:
        raise ValueError("The true model has nothing to learn from more ratings.")

    def _proba(self, users: Array, items: Array) -> Array:
        chance = self._fitted.chances[items, self._fitted.groups[users]]
        return np.c_[1 - chance, chance]

    def _profiles(self, side: str) -> Array:
        table = self._fitted.chances[:, self._fitted.groups]
        return table.T if side == "user" else table


def with_truth(
    ratings: Ratings, user_groups: Any, item_groups: Any, chances: pd.DataFrame
) -> Ratings:
    """Record each id's group, and each item's P(r = 1) in a column for each user group."""
    items = chances.rename(columns=CHANCE.format).set_axis(ratings.item_ids)
    items.insert(0, "group", item_groups)
    users = pd.DataFrame({"group": user_groups}, ratings.user_ids)
    return replace(ratings, user_info=users, item_info=items, notes=())
