"""`logistic_weight`: a Gibbs model's predictions, mixed with those of a `TwoWayFactors`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from twoway.models.factors import TwoWayFactors
from twoway.models.gibbs import GibbsModel
from twoway.ratings import Ratings
from twoway.ratings.ids import split_pairs
from twoway.ratings.ratings import Table
from twoway.reference.notation import Array
from twoway.storage.factors import BLEND, Blend


class Blended(GibbsModel):
    """(1 - s) P_groups + s P_factors, where s is `logistic_weight` for two well-known ids.

    It falls to 0 for newcomers, as their own weight in the population prior does.
    """

    _layouts: ClassVar = GibbsModel._layouts | {"blend": BLEND}

    def _fit_parts(self, ratings: Ratings) -> dict[str, Any]:
        if self.logistic_weight and ratings.worth is None and len(ratings.classes) > 2:
            raise ValueError(
                "logistic_weight needs ordered ratings. Leave it at 0, or list the values from"
                " worst to best in order= when you make the Ratings."
            )
        parts, blend = super()._fit_parts(ratings), None
        if self.logistic_weight:
            run = {name: getattr(self, name) for name in ("n_jobs", "random_state", "progress")}
            factors = TwoWayFactors(backend=self.backend, **run)._fit(ratings)
            blend = Blend(np.array(self.logistic_weight), factors)
        return parts | {"blend": blend}

    def _fold_in_parts(self, ratings: Ratings, users: Array, items: Array) -> dict[str, Any]:
        if blend := self._state.parts["blend"]:
            blend = blend._replace(factors=self._factors()._fold_in(ratings, users, items))
        return super()._fold_in_parts(ratings, users, items) | {"blend": blend}

    def _factors(self) -> TwoWayFactors:
        model = TwoWayFactors(backend=self.backend)
        parts = {"fitted": self._state.parts["blend"].factors}
        model._state = self._state._replace(settings=model._settings(), parts=parts)
        return model

    def _mixed(self, own: Array, users: Array, items: Array, method: str, *more: Any) -> Array:
        """An answer [..., pair, column] of the groups, moved towards the factors' same answer."""
        if not (blend := self._state.parts["blend"]):
            return own
        users, items = np.maximum(users, -1), np.maximum(items, -1)
        share = blend.weight * self._fitted.users.own_weight[users]
        share = (share * self._fitted.items.own_weight[items])[:, None]
        return own + share * (getattr(self._factors(), method)(users, items, *more) - own)

    def _proba(self, users: Array, items: Array) -> Array:
        return self._mixed(super()._proba(users, items), users, items, "_proba")

    def _intervals(self, users: Array, items: Array, values: Array, tail: float) -> Array:
        own = super()._intervals(users, items, values, tail)
        return self._mixed(own, users, items, "_intervals", values, tail)

    def _draws(self, users: Array, items: Array, n_draws: int, rng: Generator) -> Iterator[Array]:
        done = 0
        for own in super()._draws(users, items, n_draws, rng):
            some = slice(done, done := done + own.shape[1])
            yield self._mixed(own, users[some], items[some], "_proba")

    def _scores(self, users: Array) -> Array:
        if self._state.parts["blend"]:
            return super(GibbsModel, self)._scores(users)  # by way of `_proba`
        return super()._scores(users)

    def sample_proba(self, X: Table) -> Array:
        users, items = map(self.ratings_.locate, ("user", "item"), split_pairs(X))
        return self._mixed(super().sample_proba(X), users, items, "_proba")

    sample_proba.__doc__ = GibbsModel.sample_proba.__doc__
