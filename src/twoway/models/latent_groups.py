"""The Gibbs models' groups: the blocs that every model shows, and the paper's own u* and d*."""

from typing import NamedTuple

import pandas as pd

from twoway.checks import check_count
from twoway.gibbs import groups
from twoway.models.groups import SIDES, ShowsGroups
from twoway.reference.notation import Array


class LatentGroups(NamedTuple):
    """What `latent_groups` returns. A side that the model does not group has None."""

    user_groups: pd.DataFrame | None
    item_groups: pd.DataFrame | None
    rating_table: pd.DataFrame


class ShowsLatentGroups(ShowsGroups):
    """A model whose fitted state is a Gibbs `Posterior`."""

    def _draw_expectations(self, users: Array, items: Array, values: Array, n_draws: int) -> Array:
        return groups.draw_expectations(self._fitted, users, items, values, n_draws)

    def _rating_counts(self) -> tuple[Array, Array]:
        return self._fitted.users.counts[:-1], self._fitted.items.counts[:-1]

    def latent_groups(self, chain: int = 0) -> LatentGroups:
        """The parameters P(u* | u), P(d* | d) and θ_R, as their posterior means in one chain.

        These are the groups of the paper's equations, for studying the model. To describe data,
        use `user_groups_`: another chain may divide the ids otherwise, even if they are noise.

        Parameters
        ----------
        chain : int, default 0
            Which chain. Each numbers its groups in its own way.

        Returns
        -------
        LatentGroups
            The frames `user_groups`, `item_groups` and `rating_table`, laid out as `user_groups_`,
            `item_groups_` and `rating_table_` are, with all K_U and K_D groups.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(4, 2, random_state=0).fit(twoway.datasets.senate())
        >>> model.latent_groups().rating_table.shape
        (4, 2)
        """
        n_chains = len(self._fitted.history.traces)
        chain = check_count("chain", chain, least=0, most=n_chains - 1)
        *memberships, table = groups.latent_groups(self._fitted, self._grouped, chain)
        users, items = (
            self._membership_table(side, shares) if is_grouped else None
            for side, shares, is_grouped in zip(SIDES, memberships, self._grouped, strict=True)
        )
        return LatentGroups(users, items, self._rating_table(table @ self._shown_values.T))
