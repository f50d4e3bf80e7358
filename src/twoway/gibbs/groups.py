"""The groups, for reading. Labels differ from chain to chain, so they come from one chain."""

from typing import NamedTuple

import numpy as np

from twoway.gibbs.posterior import Posterior, Side
from twoway.gibbs.samples import by_group
from twoway.reference.notation import Array

UNUSED = 0.005  # a group with less than this share of the ratings is left out, unless...
MAIN = 0.5  # ...some id belongs to it by this much


class Groups(NamedTuple):
    used: Array  # the groups' numbers in the chain, largest first
    memberships: Array  # [id, used group]


def best_chain(posterior: Posterior) -> slice:
    """The kept samples of the chain that fits the ratings best."""
    history = posterior.history
    best = history.traces[:, history.phases[1] :, 0].mean(axis=1).argmax()
    return slice(best * len(history.kept), (best + 1) * len(history.kept))


def groups_of(side: Side, chain: slice) -> Groups:
    memberships = side.samples[:-1, chain].mean(axis=1, dtype=float)
    shares = np.average(memberships, axis=0, weights=side.habits.counts[:-1])
    by_size = np.argsort(-memberships.sum(axis=0), kind="stable")
    used = by_size[((shares >= UNUSED) | (memberships.max(axis=0) >= MAIN))[by_size]]
    memberships = memberships[:, used]
    return Groups(used, memberships / memberships.sum(axis=1, keepdims=True))


def rating_table(posterior: Posterior, worth: Array, grouped: tuple[bool, bool]) -> Array:
    """The expected worth of a rating, by used group or, where a side is not grouped, by id."""
    if not grouped[0]:
        return rating_table(posterior.exchanged(), worth, grouped[::-1]).T
    chain = best_chain(posterior)
    table = posterior.table[chain] @ worth
    if grouped[1]:
        means = table.mean(axis=0)[:, groups_of(posterior.items, chain).used]
    else:
        means = by_group(posterior.items.samples[:-1, chain], table[..., None]).mean(axis=(1, 2)).T
    return means[groups_of(posterior.users, chain).used]
