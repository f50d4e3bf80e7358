"""Folding in: step 3 again for the ids that have news, with the groups held still.

An id is inferred afresh from all its ratings, against the other side as it was fitted. So the
order and the batching of the ratings do not matter. Only two ids that are both mostly new to the
fit learn from what the other has become.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np
import pandas as pd

from twoway.arrays import grown
from twoway.factors.features import describe
from twoway.factors.posterior import Factors, Mixtures, Side, rows_for
from twoway.factors.traits import observe
from twoway.factors.vectors import N_ROUNDS, STEP
from twoway.reference.moments import Rated, mean_and_covariance, unpack
from twoway.reference.notation import Array

STALE = 0.02  # an item waits until this share of its ratings is new, so that hits cost little

RatingsOf = Callable[[int, Array], Rated]  # all the ratings of some sorted users (0) or items (1)


def fold_in(
    model: Factors, users: Array, items: Array, ratings_of: RatingsOf, steps: ModuleType
) -> Factors:
    """The model once it has seen new ratings, one for each of these pairs."""
    items, n_new = np.unique(items, return_counts=True)
    before = model.items.take(items)
    before = before._replace(pending=before.pending + n_new)
    is_due = before.pending >= STALE * before.counts
    waiting = before.take(np.flatnonzero(~is_due))
    has_new_items = _is_mostly_new(model.items, items, before.counts + before.pending).any()
    model = model._replace(items=model.items.updated(items[~is_due], waiting))
    due = [(ids, ratings_of(at, ids)) for at, ids in enumerate([np.unique(users), items[is_due]])]
    for _ in range(1 + has_new_items):  # they must be placed before they can place a new user
        for ids, rated in due:
            model = infer(model, ids, rated, steps).exchanged()
    return model


def with_features(side: Side, ids: Array, info: pd.DataFrame) -> tuple[Side, Array]:
    """The side with new features for these sorted ids, and those for whom that is any news."""
    old = side.traits.described
    if not (len(ids) and old.size):
        return side, ids[:0]
    table = grown(old, ids[-1] + 2)
    new = describe(side.traits.features, info)
    is_news = (table[ids] != new).any(axis=(1, 2))
    table[ids] = new
    return side._replace(traits=side.traits._replace(described=table)), ids[is_news]


def without_ratings(side: Side, ids: Array, cuts: Array, steps: ModuleType) -> Mixtures:
    """(F7) for ids of which at most the features are known."""
    rated = Rated(np.zeros(len(ids) + 1, int), np.empty(0, np.int32), np.empty(0, np.uint8))
    unused = np.zeros((len(ids), side.fitted.moments.shape[1]), np.float32)
    seen = observe(side.traits, ids, rated)
    found = steps.posteriors(rated, unused, unused, cuts, side.groups, *seen, side.metric)
    return Mixtures.in_order(found, np.zeros(len(ids), int))


def infer(model: Factors, users: Array, rated: Rated, steps: ModuleType) -> Factors:
    """The model with new posteriors for these users, from all their ratings."""
    if not len(users):
        return model
    side, counts = model.users, np.diff(rated.starts)
    seen = observe(side.traits, users, rated)
    items, places = np.unique(rated.others, return_inverse=True)
    items = np.append(items, [-1])  # so that there is one even if nothing is rated
    present = model.items.take(items)
    other = np.concatenate([model.items.as_fitted(items).collapsed(), present.collapsed()])
    both_new = _is_mostly_new(side, users, counts).repeat(counts)
    both_new &= _is_mostly_new(model.items, items, present.counts + present.pending)[places]
    rated = rated._replace(others=places + len(items) * both_new)

    # As in a fit, step 1 finds the point at which (F4) is taken. Here it starts from a stranger.
    own = side.as_fitted(np.array([-1])).collapsed()
    mean, covariance = mean_and_covariance(unpack(own, side.size))
    prior = mean.repeat(len(users), axis=0), np.linalg.inv(covariance[0])
    own = own.repeat(len(users), axis=0)
    natural = np.zeros_like(own)
    for done in range(N_ROUNDS if counts.max() > steps.ONE_BY_ONE else 0):
        step = STEP if done else 1
        own, natural = steps.update_vectors(rated, own, other, model.cuts, *prior, natural, step)

    found = steps.posteriors(rated, own, other, model.cuts, side.groups, *seen, side.metric)
    return model._replace(users=side.updated(users, Mixtures.in_order(found, counts)))


def _is_mostly_new(side: Side, ids: Array, counts: Array) -> Array:
    return counts > 2 * side.fitted.counts[rows_for(ids, side.fitted.counts)]
