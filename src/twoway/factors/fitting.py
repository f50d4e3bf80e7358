"""A whole fit, from coded ratings to `Factors`: vectors, then groups, then each id's posterior."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from operator import call
from types import ModuleType
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from twoway.arrays import without_unrated
from twoway.factors.choices import PSEUDO_RATINGS, find_marks, sum_marks
from twoway.factors.features import Feature, fit_features
from twoway.factors.groups import fit_groups, with_newcomers
from twoway.factors.newcomers import with_features, without_ratings
from twoway.factors.posterior import Factors, Mixtures, Side, Traits, rows_for
from twoway.factors.scale import Scale
from twoway.factors.traits import N_AXES, assemble, learn_choices, main_directions
from twoway.factors.vectors import N_ROUNDS, Vectors, by_id, first_factors
from twoway.factors.workers import Workers
from twoway.reference.moments import Groups
from twoway.reference.notation import Array, Triplets

GROUPS_COST = 50  # a rating that is seen in every group takes as long as this many of the others
ID_STEPS = 8  # and an id's traits and merging, as long as this many such ratings

Described = tuple[tuple[Feature, ...], Array]


class Plan(NamedTuple):
    steps: ModuleType  # a backend's two_way_factors
    n_factors: int
    n_groups: tuple[int | None, int | None]
    infos: tuple[pd.DataFrame, pd.DataFrame]  # a row for each id, and a column for each feature


class Prior(NamedTuple):
    groups: Groups
    traits: Traits
    metric: Array
    seen: Array  # [id, trait]
    noise: Array  # [id, trait]


def fit(
    data: Triplets, levels: Array, plan: Plan, rng: Generator, workers: Workers, tick: Callable
) -> Factors:
    """Fit the model. `levels` gives each class's place from worst to best."""
    data, rated_ids = without_unrated(data)  # an id with no rating has no say in the fit
    rated = by_id(data, levels)
    counts = [np.diff(side.starts) for side in rated]
    seed, streams = int(rng.integers(2**31)), rng.spawn(2)
    marks, starts, scale = workers.here(
        call,
        [
            partial(find_marks, rated[0], counts, seed),
            partial(first_factors, rated[0], data.N_D, plan.n_factors, seed),
            partial(Scale, data, levels),
        ],
    )
    marks = marks[::-1]  # a user's choices are marked by the items
    sums = list(workers.here(sum_marks, rated, marks))
    traits = [
        np.column_stack([np.log1p(n), total / (n[:, None] + PSEUDO_RATINGS)])
        for n, total in zip(counts, sums, strict=True)
    ]
    sides = users, items = tuple(map(Vectors, rated, starts, traits, repeat(workers)))

    for done in range(N_ROUNDS):
        if done == N_ROUNDS // 2:  # the vectors are now good enough to show what features tell
            infos = [info.iloc[ids] for info, ids in zip(plan.infos, rated_ids, strict=True)]
            described = list(workers.here(_learn_features, sides, sides[::-1], infos, streams))
        users.update(items, scale.cuts, plan.steps)
        items.update(users, scale.cuts, plan.steps)
        scale.update(users, items, plan.steps)
        tick()

    for side in sides:
        del side.natural, side.ridge  # a large fit needs the room
    # The users' blocks are under way while the items' prior is learned.
    priors = map(_learn_prior, sides, sides[::-1], marks, sums, described, plan.n_groups, streams)
    under_way = [
        (prior, _posteriors(own, other, prior, scale.cuts, plan.steps))
        for own, other, prior in zip(sides, sides[::-1], priors, strict=True)
    ]
    finished = []
    for at, (prior, parts) in enumerate(under_way):
        found = _as_side(list(parts), prior, scale.cuts, plan.steps)
        finished.append(_with_unrated(found, rated_ids[at], rated_ids[1 - at]))
    for at, (info, ids) in enumerate(zip(plan.infos, rated_ids, strict=True)):
        finished[at] = _with_features_alone(finished[at], info, ids, scale.cuts, plan.steps)
    tick()
    return Factors(finished[0], finished[1], scale.cuts, levels, np.array(scale.history))


def _learn_features(own: Vectors, other: Vectors, info: pd.DataFrame, rng: Generator) -> Described:
    """Regress the vectors on the features, whose predictions then join the prior's traits."""
    if not info.shape[1]:
        return (), np.empty((len(info), 2, 0), np.float32)
    places = own.means @ other.metric()
    targets = places @ main_directions(places, own.counts, N_AXES)
    features, described = fit_features(info, targets, own.counts, rng)
    predicted = described[:, 0] / (np.sqrt(np.mean(described[:, 0] ** 2, axis=0)) + 1e-6)
    own.regress_on(np.column_stack([own.traits, predicted]))
    return features, described


def _learn_prior(
    own: Vectors,
    other: Vectors,
    marks: Array,
    sums: Array,
    described: Described,
    n_groups: int | None,
    rng: Generator,
) -> Prior:
    """Step 2: a side's traits and its groups."""
    metric, counts = other.metric(), own.counts
    places = own.means @ metric.astype(np.float32)
    variance = np.trace(np.atleast_2d(np.cov(places.T, aweights=counts, bias=True)))
    added, variances, choices = learn_choices(
        places, counts, sums / counts[:, None], marks, other.counts
    )
    features, by_id = described
    unknown = np.broadcast_to(np.array([[0], [np.inf]], np.float32), (1, *by_id.shape[1:]))
    traits = Traits(
        np.pad(added, ((0, 1), (0, 0))),
        variances,
        np.array(variance + 1e-4),
        features,
        np.concatenate([by_id, unknown]),
    )
    seen, noise = assemble(traits, np.arange(len(counts)), choices, counts[:, None])
    groups = with_newcomers(fit_groups(own.moments, seen, counts, metric, n_groups, rng), counts)
    return Prior(groups, traits, metric, seen, noise)


def _posteriors(
    own: Vectors, other: Vectors, prior: Prior, cuts: Array, steps: ModuleType
) -> Iterator[Mixtures]:
    """Step 3 for each block of ids."""
    one_by_one = np.minimum(own.counts, steps.ONE_BY_ONE)
    blocks = own.workers.blocks(own.rated, own.counts + GROUPS_COST * (one_by_one + ID_STEPS))
    moments, seen, noise = (
        own.workers.send([array[block.ids] for block in blocks])
        for array in (own.moments, prior.seen, prior.noise)
    )
    results = own.workers.anywhere(
        steps.posteriors,
        [block.rated for block in blocks],
        moments,
        repeat(own.workers.share(other.moments)),
        repeat(cuts),
        repeat(prior.groups),
        seen,
        noise,
        repeat(prior.metric),
    )
    return map(Mixtures.in_order, results, [own.counts[block.ids] for block in blocks])


def _as_side(parts: list[Mixtures], prior: Prior, cuts: Array, steps: ModuleType) -> Side:
    """The blocks' posteriors, and last a stranger's."""
    side = Side(parts[0], prior.groups, prior.traits, prior.metric)
    stranger = without_ratings(side, np.array([-1]), cuts, steps)
    return side._replace(fitted=Mixtures.joined([*parts, stranger]))


def _with_unrated(side: Side, ids: Array, other_ids: Array) -> Side:
    """Undo the renumbering: every id that had no rating gets the stranger's rows."""

    def rows(rated_ids: Array) -> Array:
        found = np.full(rated_ids[-1] + 2, len(rated_ids))
        found[rated_ids] = np.arange(len(rated_ids))
        return found

    traits = side.traits._replace(
        marks=side.traits.marks[rows(other_ids)], described=side.traits.described[rows(ids)]
    )
    return side._replace(fitted=side.fitted.pick(rows(ids)), traits=traits)


def _with_features_alone(
    side: Side, info: pd.DataFrame, rated_ids: Array, cuts: Array, steps: ModuleType
) -> Side:
    """Give a posterior of its own to each id that has features and no rating."""
    unrated = np.setdiff1d(np.arange(len(info) if info.shape[1] else 0), rated_ids)
    side, ids = with_features(side, unrated, info.iloc[unrated])
    if not len(ids):
        return side
    rows = rows_for(np.arange(len(info) + 1), side.fitted.sizes)
    rows[ids] = len(side.fitted.sizes) + np.arange(len(ids))
    whole = Mixtures.joined([side.fitted, without_ratings(side, ids, cuts, steps)])
    return side._replace(fitted=whole.pick(rows))
