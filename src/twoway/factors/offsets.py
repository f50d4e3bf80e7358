"""Step 1 with no factors and no traits: a logistic offset for each user and each item."""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from twoway.arrays import without_unrated
from twoway.factors.predicting import level_proba
from twoway.factors.scale import Scale
from twoway.factors.vectors import N_ROUNDS, Vectors, by_id
from twoway.factors.workers import ONE_THREAD
from twoway.reference.notation import Array, Triplets


class OffsetModel(NamedTuple):
    users: Array  # [id, mean and variance]; the last row, for an unknown id, is the prior's
    items: Array
    cuts: Array
    levels: Array  # [r]: each class's place from worst to best

    def proba(self, users: Array, items: Array) -> Array:
        means, variances = (self.users[users] + self.items[items]).T
        return level_proba(means, variances, self.cuts, self.levels)


def fit_offsets(data: Triplets, levels: Array, steps: ModuleType) -> OffsetModel:
    """Several classes may share a level, which gives one class against the rest."""
    ranks = np.arange(levels.max() + 1)
    ranked = Triplets(data.u, data.d, levels[data.r], data.N_U, data.N_D, len(ranks))
    rated, (user_ids, item_ids) = without_unrated(ranked)
    nothing = [np.empty((n, 0)) for n in (rated.N_U, rated.N_D)]
    users, items = map(Vectors, by_id(rated, ranks), nothing, nothing, [ONE_THREAD] * 2)
    scale = Scale(rated, ranks)
    for _ in range(N_ROUNDS):
        users.update(items, scale.cuts, steps)
        items.update(users, scale.cuts, steps)
        scale.update(users, items, steps)
    tables = []
    for side, ids, n_ids in (users, user_ids, data.N_U), (items, item_ids, data.N_D):
        table = np.tile([side.means.mean(), 1 / side.precision.item()], (n_ids + 1, 1))
        means, squares = side.moments[:, 1:3].T
        table[ids] = np.column_stack([means, np.maximum(squares - means**2, 0)])
        tables.append(table)
    return OffsetModel(tables[0], tables[1], scale.cuts, levels)


class OffsetModels(NamedTuple):
    """One model for an ordered scale. Values with no order get one each, against the rest."""

    models: tuple[OffsetModel, ...]

    def proba(self, users: Array, items: Array) -> Array:
        each = [model.proba(users, items) for model in self.models]
        if len(each) == 1:
            return each[0]
        chances = np.column_stack([proba[:, r] for r, proba in enumerate(each)])
        return chances / chances.sum(axis=1, keepdims=True)
