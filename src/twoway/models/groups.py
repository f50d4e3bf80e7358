"""The groups that a model shows."""

from typing import ClassVar

import numpy as np
import pandas as pd

from twoway.gibbs import groups
from twoway.models.bayesian import BayesianModel


class ShowsGroups(BayesianModel):
    """A model whose users, items or both fall into groups."""

    _grouped: ClassVar[tuple[bool, bool]]  # users, items

    @property
    def user_groups_(self) -> pd.DataFrame:
        """P(u* | u): a row per user and a column per group in use, the largest first."""
        return self._memberships(0, self.ratings_.user_ids.rename("user"))

    @property
    def item_groups_(self) -> pd.DataFrame:
        """P(d* | d): a row per item and a column per group in use, the largest first."""
        return self._memberships(1, self.ratings_.item_ids.rename("item"))

    def _memberships(self, side: int, ids: pd.Index) -> pd.DataFrame:
        if not self._grouped[side]:
            raise AttributeError(f"{type(self).__name__} does not group {ids.name}s.")
        found = groups.groups_of(self._fitted[side], groups.best_chain(self._fitted))
        return pd.DataFrame(found.memberships, ids).rename_axis(columns=f"{ids.name}_group")

    @property
    def rating_table_(self) -> pd.DataFrame:
        """θ_R as an expected rating: user groups by item groups, or by ids where not grouped.

        With two values of no clear direction, it is the probability of the second.
        """
        ratings = self.ratings_
        worth = np.arange(2.0) if ratings.worth is None and len(self.classes_) == 2 else self._worth
        table = groups.rating_table(self._fitted, worth, self._grouped)
        axes = [
            pd.RangeIndex(size, name=f"{side}_group") if grouped else ids.rename(side)
            for side, ids, size, grouped in zip(
                ("user", "item"),
                (ratings.user_ids, ratings.item_ids),
                table.shape,
                self._grouped,
                strict=True,
            )
        ]
        return pd.DataFrame(table, *axes)
