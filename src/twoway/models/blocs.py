"""The groups that a model shows: blocs of ids that it predicts alike.

A model's own groups are there to predict. They are many, each chain divides the ids among them
differently, and they will divide pure noise. Its predictions have none of these faults, so the
blocs are found from those, by one rule for every model:

1. Candidates. k-means parts each side's predictions into 1, 2, 3, ... blocs.
2. Distinctness. A candidate stays only if every two of its blocs have a gap between them or differ
   greatly. Fine slices of a continuum are not blocs.
3. Stability. It stays only if the chains, each taken alone, find each of its blocs again.
4. Support. Of those that stay, the one shown has the most evidence as a block model.
5. Membership. An id's is the share of posterior draws in which that bloc is the nearest to it.

Ids are codes here, and a side is 0 for the users or 1 for the items.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from twoway.arrays import evenly, pick_from_each
from twoway.reference.notation import Array

APART = 4.5  # standard deviations between two blocs; the halves of an even spread are 3.5 apart
GREAT = 0.08  # the share of the predictions' variance that two blocs with no gap must explain
STABLE = 0.75  # the least Jaccard similarity of a bloc with its match in one chain, on average
# The share of the labels' cost that blocs must repay. Predictions are smoother than ratings, so
# blocs that are plain in the ratings often repay only half, and those in noise about a tenth.
LABEL_COST = 0.3
N_DRAWS = 60  # which two to six chains share evenly
N_SAMPLED = 512  # ids of a side, from which its blocs are found
ENOUGH_RATINGS = 10  # an id with fewer is not sampled, unless that is typical
N_COMPONENTS = 24  # of the predictions, for k-means
CELLS = 1 << 21  # numbers in a batch of draws
MOST_PAIRS = 1 << 22  # that are drawn to place all the ids of a side, unless it would leave...
FEWEST_PROBES = 32  # ...each id compared on fewer ids of the other side than this


class Sample(NamedTuple):
    ids: Array
    weights: Array  # [sampled id]: the share of the ratings that it stands for
    n_ids: int  # that it was drawn from
    coverage: float  # their share of all the ratings


class Partition(NamedTuple):
    labels: Array  # [sampled id]
    shares: Array  # [bloc]: of the ratings
    averager: Array  # [bloc, sampled id]: the weights of a mean over each bloc

    @classmethod
    def of(cls, labels: Array, weights: Array) -> "Partition":
        members = (labels == np.arange(labels.max() + 1)[:, None]) * weights
        return cls(labels, members.sum(axis=1), members / members.sum(axis=1, keepdims=True))


class Blocs(NamedTuple):
    partition: Partition
    stability: Array  # [bloc]
    memberships: Array  # [id, bloc]


@dataclass(eq=False)
class BlocFinder:
    """One fitted model's blocs. Each result is worked out when it is first asked for."""

    draw: Callable[[Array, Array], Array]  # users, items -> predictions [draw, user, item, value]
    covariance: Callable[[Array, Array], Array]  # pairs -> of one rating, [value, value]
    counts: tuple[Array, Array]  # each user's and each item's number of ratings
    most: list[int]  # blocs of each side
    n_chains: int  # the draws come chain by chain

    @cached_property
    def samples(self) -> list[Sample]:
        return [sample_by_ratings(counts) for counts in self.counts]

    @cached_property
    def by_chain(self) -> Array:
        """Each chain's mean predictions for the sampled ids, as [chain, user, item, value]."""
        parts = [
            [chain.mean(axis=0) for chain in np.array_split(draws, self.n_chains)]
            for draws in self._draws(0, self.samples[0].ids, self.samples[1].ids)
        ]
        return np.concatenate(parts, axis=1)

    @cached_property
    def means(self) -> Array:
        return self.by_chain.mean(axis=0, dtype=float)

    @cached_property
    def rating_covariance(self) -> Array:
        rng = np.random.default_rng(0)
        pairs = (rng.choice(each.ids, 16 * N_SAMPLED, p=each.weights) for each in self.samples)
        return self.covariance(*pairs)

    @cached_property
    def blocs(self) -> list[Blocs]:
        """The users' and the items', each numbered from the largest."""
        chosen, found = self._choose(), []
        for side, (partition, held) in enumerate(chosen):
            memberships = self._memberships(side, partition, chosen[1 - side][0])
            order = np.argsort(-memberships.sum(axis=0), kind="stable")
            renumbered = Partition.of(order.argsort()[partition.labels], self.samples[side].weights)
            found.append(Blocs(renumbered, held[order], memberships[:, order]))
        return found

    def _choose(self) -> list[tuple[Partition, Array]]:
        """Steps 1 to 4: each side's partition, and the stability of its blocs."""
        places = [self._places(side) for side in (0, 1)]
        candidates = [
            [k_means(by_chain.mean(axis=0), sample.weights, k) for k in range(1, most + 1)]
            for by_chain, sample, most in zip(places, self.samples, self._limits, strict=True)
        ]
        evidence = np.array([[self._evidence(u, d) for d in candidates[1]] for u in candidates[0]])
        found = []
        for side in 0, 1:
            for best in np.argsort(-evidence.max(axis=1 - side), kind="stable"):
                partition = candidates[side][best]
                if not are_distinct(partition, places[side].mean(axis=0, dtype=float)):
                    continue
                held = stability(partition, places[side], self.samples[side].weights)
                if held.min() >= STABLE:  # a single bloc always passes both
                    found.append((partition, held))
                    break
        return found

    def table(self) -> Array:
        """The mean prediction in each block, as [user bloc, item bloc, value]."""
        return block_means(self.means, *(blocs.partition for blocs in self.blocs))

    def _memberships(self, side: int, partition: Partition, other: Partition) -> Array:
        """Step 5, as [id, bloc]."""
        ids, n_blocs = np.arange(len(self.counts[side])), len(partition.shares)
        if n_blocs == 1:
            return np.ones((len(ids), 1))
        probes, weights = self._probes(1 - side, other)
        centres = np.tensordot(partition.averager, self.means.swapaxes(0, side)[:, probes], 1)
        weighted = (centres * weights[:, None]).reshape(n_blocs, -1).astype(np.float32)
        # The nearest centre c to x has the largest x·c - c·c / 2.
        offsets = (weighted * centres.reshape(n_blocs, -1)).sum(axis=1) / 2
        shares = []
        for draws in self._draws(side, ids, self.samples[1 - side].ids[probes]):
            nearest = (draws.reshape(*draws.shape[:2], -1) @ weighted.T - offsets).argmax(axis=2)
            shares.append((nearest[..., None] == np.arange(n_blocs)).mean(axis=0))
        return np.concatenate(shares)

    def by_bloc(self, side: int) -> Array:
        """Each id's mean prediction with each bloc of the other side, as [id, bloc, value].

        It is shrunk towards its block's, by as much as chance explains of the gap between them.
        """
        partition, counts = self.blocs[1 - side].partition, self.counts[side]
        probes, weights = self._probes(1 - side, partition)
        averager = Partition.of(partition.labels[probes], weights).averager
        batches = self._draws(side, np.arange(len(counts)), self.samples[1 - side].ids[probes])
        own = np.concatenate([averager @ draws.mean(axis=0) for draws in batches])
        usual = np.tensordot(self.blocs[side].memberships, self.table().swapaxes(0, side), 1)
        n_ratings = np.outer(counts, partition.shares)
        mean = np.average(own.reshape(n_ratings.size, -1), 0, n_ratings.ravel())
        explained = np.average(np.square(own - mean).sum(axis=2), weights=n_ratings)
        noise = max(np.trace(self.rating_covariance) - explained, 1e-12)
        # A squared gap is expected to be the true spread plus noise / n. Well-known ids tell most.
        excess = n_ratings * np.square(own - usual).sum(axis=2) - noise
        signal = n_ratings * max(np.sum(n_ratings * excess) / np.square(n_ratings).sum(), 0)
        return usual + (signal / (signal + noise))[..., None] * (own - usual)

    def typical(self, side: int) -> list[Array]:
        """Each bloc's sampled ids, from the nearest to its centre in all the chains."""
        partition, places = self.blocs[side].partition, self._places(side)
        centres = partition.averager @ places.mean(axis=0)
        order = np.square(places - centres[partition.labels]).sum(axis=(0, 2)).argsort()
        ids, labels = self.samples[side].ids[order], partition.labels[order]
        return [ids[labels == bloc] for bloc in range(len(centres))]

    @property
    def _limits(self) -> list[int]:
        return [min(n, len(each.ids)) for n, each in zip(self.most, self.samples, strict=True)]

    def _draws(self, side: int, ids: Array, others: Array) -> Iterator[Array]:
        """Draws for a batch of a side's ids at a time, as [draw, id, other, value]."""
        per_id = N_DRAWS * len(others) * len(self.rating_covariance)
        for batch in gen_batches(len(ids), max(16, CELLS // per_id)):
            pair = (others, ids[batch]) if side else (ids[batch], others)
            yield self.draw(*pair).swapaxes(1, 1 + side)

    def _probes(self, side: int, partition: Partition) -> tuple[Array, Array]:
        """The sampled ids that all of the other side are compared on, and their weights."""
        weights = self.samples[side].weights
        n_probes = max(FEWEST_PROBES, MOST_PAIRS // len(self.counts[1 - side]))
        order, rng = partition.labels.argsort(kind="stable"), np.random.default_rng(0)
        each = -(-n_probes // len(partition.shares))
        probes = order[pick_from_each(partition.labels[order], each, rng)]
        labels, weights = partition.labels[probes], weights[probes]
        return probes, weights * (partition.shares / np.bincount(labels, weights))[labels]

    def _places(self, side: int) -> Array:
        """The sampled ids on the main axes of their predictions, as [chain, id, component]."""
        rows = (
            self.by_chain.swapaxes(1, 1 + side) * np.sqrt(self.samples[1 - side].weights)[:, None]
        )
        rows = rows.reshape(*rows.shape[:2], -1)
        rows -= rows.mean(axis=(0, 1))
        return rows @ randomized_svd(rows.mean(axis=0), N_COMPONENTS, random_state=0)[2].T

    def _evidence(self, users: Partition, items: Partition) -> float:
        """As the integrated classification likelihood of a Gaussian block model, less a constant.

        That is the fit to as many ratings as the model saw, less the cost of saying which bloc
        each id is in, less BIC's cost for the blocks' means.
        """
        n_ratings = self.counts[0].sum() * self.samples[0].coverage * self.samples[1].coverage
        shares = np.outer(users.shares, items.shares).ravel()
        blocks = block_means(self.means, users, items).reshape(len(shares), -1)
        blocks -= shares @ blocks
        within = np.linalg.eigvalsh(self.rating_covariance - blocks.T * shares @ blocks)
        fit = -n_ratings / 2 * np.log(np.maximum(within, 1 / n_ratings)).sum()
        labels = sum(
            sample.n_ids * entropy(np.bincount(partition.labels))
            for sample, partition in zip(self.samples, (users, items), strict=True)
        )
        return fit - LABEL_COST * labels - blocks.size / 2 * np.log(n_ratings)


def sample_by_ratings(counts: Array) -> Sample:
    """Ids at even steps through the ratings, so that each counts by how well it is known."""
    typical = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    known = np.flatnonzero(counts >= min(ENOUGH_RATINGS, typical))
    ids, weights = known, counts[known]
    if len(known) > N_SAMPLED:
        shuffled = np.random.default_rng(0).permutation(known)
        picks = shuffled[evenly(counts[shuffled], N_SAMPLED)]
        ids, weights = np.unique(picks, return_counts=True)
    return Sample(ids, weights / weights.sum(), len(known), counts[known].sum() / counts.sum())


def k_means(places: Array, weights: Array, k: int) -> Partition:
    """At most k blocs, and fewer only where ids coincide."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # if they do
        labels = KMeans(k, n_init=8, random_state=0).fit(places, sample_weight=weights).labels_
    return Partition.of(np.unique(labels, return_inverse=True)[1], weights)


def are_distinct(partition: Partition, places: Array) -> bool:
    """Whether every two blocs are `APART` on the line between them, or explain a `GREAT` deal."""
    _, shares, averager = partition
    centres, weights = averager @ places, shares @ averager
    total = weights @ np.square(places - weights @ places).sum(axis=1)
    for pair in map(list, combinations(range(len(shares)), 2)):
        line = np.subtract(*centres[pair])
        along = places @ line
        variance = np.mean([np.cov(along, aweights=averager[k], bias=True) for k in pair])
        explained = line @ line * shares[pair].prod() / shares[pair].sum()
        if line @ line < APART * np.sqrt(variance) and explained < GREAT * total:
            return False
    return True


def stability(partition: Partition, places: Array, weights: Array) -> Array:
    """Each bloc's Jaccard similarity with the most like it that one chain gives, on average."""
    similarities = []
    for by_one_chain in places:
        again = k_means(by_one_chain, weights, len(partition.shares))
        both = np.zeros((len(partition.shares), len(again.shares)))
        np.add.at(both, (partition.labels, again.labels), weights)
        similarities.append((both / (partition.shares[:, None] + again.shares - both)).max(axis=1))
    return np.mean(similarities, axis=0)


def block_means(means: Array, users: Partition, items: Partition) -> Array:
    return items.averager @ np.tensordot(users.averager, means, 1)
