"""The groups that a model shows, as tables. `blocs.py` has the rule that finds them."""

from numbers import Integral
from typing import ClassVar, Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from twoway.checks import check_choice, check_count
from twoway.models.base import State
from twoway.models.blocs import N_DRAWS, BlocFinder
from twoway.models.labels import Labels, commonest, labels_of, names_of
from twoway.models.rating_model import RatingModel
from twoway.reference.notation import Array

SIDES = "user", "item"
MOST_BY_DEFAULT = 12  # groups of a side
MOST_SHOWN = 32  # whatever was asked for
MOST_LABELS = 8  # columns of a group's make-up

# Kept outside the models, so that reading a table leaves a model as it was.
_found: WeakKeyDictionary["ShowsGroups", tuple[State, BlocFinder]] = WeakKeyDictionary()


class ShowsGroups(RatingModel):
    """A model whose users, items or both fall into groups."""

    _grouped: ClassVar[tuple[bool, bool]]  # users, items

    def _draw_expectations(self, users: Array, items: Array, values: Array, n_draws: int) -> Array:
        """Posterior draws of Σ_r P(r | u, d) values[r], as [draw, user, item], chain by chain."""
        raise NotImplementedError

    def _rating_counts(self) -> tuple[Array, Array]:
        """Each user's and each item's number of ratings, even if those were not saved."""
        raise NotImplementedError

    @property
    def user_groups_(self) -> pd.DataFrame:
        """The probability that each user is in each group.

        A group is a set of users whom the model predicts alike. It is shown only if the ratings
        support it and every chain finds it, so there may be fewer than `n_user_groups`, and
        noise gives one.

        Returns
        -------
        pandas.DataFrame
            A row for each user, which sums to 1, and a column for each group, the largest first.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(2, random_state=0).fit(twoway.datasets.senate())
        >>> model.user_groups_.idxmax(axis=1)[["Helms", "Kennedy"]].tolist()
        [0, 1]
        """
        return self._memberships("user")

    @property
    def item_groups_(self) -> pd.DataFrame:
        """The probability that each item is in each group, as `user_groups_` gives for users.

        Returns
        -------
        pandas.DataFrame
            A row for each item, which sums to 1, and a column for each group, the largest first.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(2, 3, random_state=0).fit(twoway.datasets.senate())
        >>> model.item_groups_.shape
        (672, 3)
        """
        return self._memberships("item")

    @property
    def rating_table_(self) -> pd.DataFrame:
        """How each group of users rates each group of items.

        Returns
        -------
        pandas.DataFrame
            User groups by item groups, with the ids along a side that the model does not group.
            A cell is the expected rating or, with two values, the probability of the better one
            (of the second, if neither is better). More values with no order have a table of
            probabilities each, as in `rating_table_.loc["abstain"]`.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(2, 3, random_state=0).fit(twoway.datasets.senate())
        >>> model.rating_table_.shape
        (2, 3)
        """
        if all(self._grouped):
            return self._rating_table(self._blocs.table())
        ungrouped = self._grouped.index(False)
        return self._rating_table(self._blocs.by_bloc(ungrouped).swapaxes(0, ungrouped))

    def describe_groups(
        self, by: Labels = None, side: Literal["user", "item"] = "user", n: int = 3
    ) -> pd.DataFrame:
        """One table of the groups: who is in each, what sets it apart, and how well it holds.

        Parameters
        ----------
        by : str, dict or pandas.Series, optional
            A column of the side's info, such as "party", or a label for each id.
        side : {"user", "item"}, default "user"
            Whose groups to describe.
        n : int, default 3
            The most names in a list.

        Returns
        -------
        pandas.DataFrame
            A row for each group, with these columns. Lists hold names or titles where the info has
            them, and otherwise ids.

            - `size`: the ids for which it is the likeliest group.
            - A column for each label of `by`: how many of those have it.
            - `typical`: the members nearest to its centre.
            - `higher`, `lower`: the items that it most clearly rates above and below other groups
              (for item groups, the users who do so). Values with no order have a column each in
              their place, such as `more_abstain`.
            - `stability`: its overlap with the same group as one chain alone finds it, from 0 to 1
              (the mean Jaccard similarity). A model with no chains uses four sets of draws.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(2, random_state=0).fit(twoway.datasets.senate())
        >>> model.describe_groups(by="party").columns.tolist()
        ['size', 'Democrat', 'Republican', 'typical', 'higher', 'lower', 'stability']
        """
        check_choice("side", side, SIDES)
        check_count("n", n)
        ratings, number = self.ratings_, SIDES.index(side)
        if not self._grouped[number]:
            raise ValueError(f"{type(self).__name__} does not group {side}s.")
        labels = None if by is None else commonest(labels_of(ratings, side, by), MOST_LABELS)
        memberships = self._memberships(side)
        groups, main = memberships.columns, memberships.to_numpy().argmax(axis=1)
        parts = [pd.DataFrame({"size": np.bincount(main, minlength=len(groups))}, groups)]
        if labels is not None:
            parts.append(pd.crosstab(main, labels.array).reindex(groups, fill_value=0))
        names, others = names_of(ratings, side), names_of(ratings, SIDES[1 - number])
        columns = {"typical": [names[ids[:n]].tolist() for ids in self._blocs.typical(number)]}
        for name, gaps in self._gaps(number).items():
            widest = np.argsort(-gaps, axis=1, kind="stable")[:, :n]
            columns[name] = [
                others[ids[gap[ids] > 0]].tolist() for gap, ids in zip(gaps, widest, strict=True)
            ]
        stability = self._blocs.blocs[number].stability
        parts.append(pd.DataFrame(columns, groups).assign(stability=stability))
        return pd.concat(parts, axis=1).rename_axis(columns=None)

    def _gaps(self, side: int) -> dict[str, Array]:
        """By column of `describe_groups`: how far each group stands out, [group, other id]."""
        table = self._blocs.by_bloc(1 - side).T
        # A gap counts by how surely it is known, or obscure items would lead the lists.
        gaps = (table - table.mean(axis=1, keepdims=True)) * np.sqrt(self._blocs.counts[1 - side])
        if len(gaps) == 1:
            return {"higher": gaps[0], "lower": -gaps[0]}
        return {f"more_{value}": each for value, each in zip(self.classes_, gaps, strict=True)}

    def _ids(self, side: str) -> pd.Index:
        return getattr(self.ratings_, f"{side}_ids").rename(side)

    def _memberships(self, side: str) -> pd.DataFrame:
        if not self._grouped[SIDES.index(side)]:
            raise AttributeError(f"{type(self).__name__} does not group {side}s.")
        return self._membership_table(side, self._blocs.blocs[SIDES.index(side)].memberships)

    def _membership_table(self, side: str, shares: Array) -> pd.DataFrame:
        return pd.DataFrame(shares, self._ids(side), copy=True).rename_axis(columns=f"{side}_group")

    def _rating_table(self, table: Array) -> pd.DataFrame:
        axes = [
            pd.RangeIndex(size, name=f"{side}_group") if is_grouped else self._ids(side)
            for side, size, is_grouped in zip(SIDES, table.shape[:2], self._grouped, strict=True)
        ]
        tables = [pd.DataFrame(each, *axes) for each in np.moveaxis(table, 2, 0)]
        if len(tables) == 1:
            return tables[0]
        return pd.concat(tables, keys=self.classes_.tolist(), names=["rating"])

    @property
    def _shown_values(self) -> Array:
        """What the tables hold the expectations of, as [table, r]."""
        if self.ratings_.worth is not None:
            return self.ratings_.worth[None]
        indicators = np.eye(len(self.classes_))
        return indicators[1:] if len(indicators) == 2 else indicators

    @property
    def _blocs(self) -> BlocFinder:
        check_is_fitted(self)
        if self not in _found or _found[self][0] is not self._state:
            _found[self] = self._state, _bloc_finder(self._as_fitted())
        return _found[self][1]


def _bloc_finder(model: ShowsGroups) -> BlocFinder:
    values = model._shown_values

    def draw(users: Array, items: Array) -> Array:
        return np.stack([model._draw_expectations(users, items, v, N_DRAWS) for v in values], -1)

    def covariance(users: Array, items: Array) -> Array:
        shares = model._proba(users, items).mean(axis=0)
        return np.atleast_2d(np.cov(values, aweights=shares, bias=True))

    settings = model._state.settings
    asked = [settings.get(f"n_{side}_groups") for side in SIDES]
    most = [min(int(n), MOST_SHOWN) if isinstance(n, Integral) else MOST_BY_DEFAULT for n in asked]
    n_chains = settings.get("n_chains", 1)
    n_sets = min(n_chains, 6) if n_chains > 1 else 4  # a lone chain is compared with its quarters
    return BlocFinder(draw, covariance, model._rating_counts(), most, n_sets)
