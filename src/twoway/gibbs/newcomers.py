"""Section 3.3: adding ratings without a refit, by sampling only the parameters that they concern.

An id's row is always inferred afresh from all its ratings, against the other side as
`Posterior.as_evidence` gives it. So it does not depend on the order in which they came.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from twoway.checks import load_backend
from twoway.gibbs import population
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.samples import CELLS, compact
from twoway.gibbs.side import Rows, Side
from twoway.reference.notation import Array, Triplets

# An id is inferred again once this share of its ratings is pending. That bounds both how far its
# predictions lag, and the work that a new rating causes in the long run.
MOST_PENDING = 0.01
MOST_PENDING_ALONE = 0.001  # for an id that all the new ratings are by, or of
N_SWEEPS = 20


@dataclass(frozen=True)
class FoldIn:
    ratings_of: Callable[[int, Array], Triplets]  # of some users (side 0) or items, by those ids
    grouped: tuple[bool, bool]
    population_prior: bool
    backend: str

    def __call__(
        self, posterior: Posterior, n_ids: tuple[int, int], new_rows: tuple[Array, Array]
    ) -> Posterior:
        """The posterior with new ratings by and of these (users, items), of `n_ids` in all."""
        users, items = map(_with_pending, posterior[:2], n_ids, new_rows)
        posterior = posterior._replace(users=users, items=items)
        # Newcomers come first, since the ids that they met are judged by their new rows.
        for newcomers_only in True, False:
            for side, ids in enumerate(new_rows):
                due = _due(posterior.users, ids)
                due = due[posterior.users.is_newcomer(due)] if newcomers_only else due
                if len(due):
                    posterior = self._update(posterior, side, due)
                posterior = posterior.exchanged()
        return posterior

    def _update(self, posterior: Posterior, side: int, ids: Array) -> Posterior:
        """Infer these users' rows, and pass on to their items how much a newcomer has changed."""
        users, theirs = posterior.users, self.ratings_of(side, ids)
        change = users.is_newcomer(ids) * np.minimum(users.pending[ids] / users.counts[ids], 1)
        was_used = posterior.items.folded_row[theirs.d] >= 0
        np.add.at(posterior.items.pending, theirs.d, np.float32(was_used * change[theirs.u]))

        # Batches of whole users, of a bounded number of ratings in all.
        starts = np.searchsorted(theirs.u, np.arange(len(ids) + 1))
        S, K, _, R = posterior.shape
        batch_of = starts[:-1] // max(1, 4 * CELLS // (S * K * R))
        parts = []
        for batch in np.split(np.arange(len(ids)), np.flatnonzero(np.diff(batch_of)) + 1):
            at = slice(starts[batch[0]], starts[batch[-1] + 1])
            codes = theirs.u[at] - batch[0], theirs.d[at], theirs.r[at]
            part = Triplets(*codes, len(batch), theirs.N_D, theirs.N_R)
            parts.append(self._infer(posterior, side, ids[batch], part))
        *rows, own_weight = map(np.concatenate, zip(*parts, strict=True))
        return posterior._replace(users=_with_rows(users, ids, Rows(*rows), own_weight))

    def _infer(
        self, posterior: Posterior, side: int, ids: Array, theirs: Triplets
    ) -> tuple[Array, ...]:
        """These users' `Rows`, and their own weights."""
        users, counts = posterior.users, np.bincount(theirs.u).astype(np.int32)
        rng = np.random.default_rng([side, ids[0], len(theirs)])  # the same ratings, the same row
        fitted = users.fitted_row[ids]
        start = users.fitted.means[fitted]
        if self.population_prior:  # whose guess stands in for what the fit did not see
            weights = posterior.candidate_weights(ids, theirs)
            unseen = (1 - users.fitted.counts[fitted] / counts)[:, None, None]
            start += unseen * (population.mean_samples(users.population, weights) - start)
        means = sample_rows(posterior, theirs, start, self.grouped[side], self.backend, rng)
        draws, own_weight = means.copy(), np.ones(len(ids), np.float32)
        light = population.borrows(counts, means.shape[1])
        if self.population_prior and light.any():
            means[light], draws[light], own_weight[light] = population.shrink_to_population(
                users.population, weights[light], means[light], counts[light], rng
            )
        return means, draws, counts, own_weight


def sample_rows(
    posterior: Posterior, data: Triplets, rows: Array, grouped: bool, backend: str, rng: Generator
) -> Array:
    """Gibbs-sample some users' rows[user, s, k], holding all else at each kept sample s.

    With the other side's label summed out, a rating has a fixed likelihood under each k. That is
    User URP with θ_R given, so its (11) and (12) serve: each (user, s) is a user of its own.
    An ungrouped side has a weight for each (k, r), so there each (user, s, r) is a user.
    """
    side, module = posterior.users, load_backend(backend)
    n_users, S, width = rows.shape
    # A row holds K groups times V values; `axes` swaps those two where there are values.
    V, axes = (1, (0, 1, 2, 3)) if grouped else (data.N_R, (0, 1, 3, 2))
    K = width // V
    rated, column = np.unique(data.d, return_inverse=True)
    theta_R = posterior.as_evidence(rated)[0] * side.scale[:, ::V]
    theta_R = np.broadcast_to(theta_R, (len(rated), data.N_R, S, K))
    theta_R = theta_R.transpose(3, 0, 2, 1).reshape(K, -1, data.N_R)
    # Every rating is copied for each sample s, as one of the item (d, s) by its owner there.
    s = np.arange(S)[:, None]
    owners = ((data.u * np.intp(S) + s) * V + data.r % np.intp(V)).ravel()
    copies = owners, (column * S + s).ravel(), np.tile(data.r, S)
    copied = module.prepare(Triplets(*copies, rows.size // K, len(rated) * S, data.N_R))
    shape = (n_users, S, 1, K) if grouped else (n_users, S, -1, data.N_R)
    beta_U = (rows / side.scale).reshape(shape)
    for _ in range(N_SWEEPS):
        psi = module.user_urp.Parameters(beta_U.transpose(axes).reshape(-1, K), theta_R)
        u_star = module.user_urp.sample_u_star(copied, psi, rng)
        counts = np.bincount(owners * K + u_star, minlength=rows.size).reshape(n_users, S, V, K)
        beta_U = module.draws.dirichlet(counts.transpose(axes) + side.alpha[:, None, None], rng)
    weights = beta_U * side.scale.reshape(shape[1:])
    return compact(weights / weights.sum(axis=-1, keepdims=True)).reshape(rows.shape)


def _due(side: Side, new_rows: Array) -> Array:
    """The ids to infer again.

    A row from the fit also stays while its pending ratings would move it by less than the noise of
    new samples: pending / n, against √(2 / (n S)) for n ratings and S samples.
    """
    ids = np.flatnonzero(side.pending > 0)
    counts, share = side.counts[ids], side.pending[ids] / side.counts[ids]
    noise = np.sqrt(2 / counts / len(side.alpha))
    is_from_fit = (side.folded_row[ids] < 0) & ~side.is_newcomer(ids)
    is_alone = (ids == new_rows.min(initial=len(side))) & (ids == new_rows.max(initial=-1))
    most = np.where(is_alone, MOST_PENDING_ALONE, MOST_PENDING)
    return ids[share > np.maximum(most, is_from_fit * noise)]


def _with_pending(side: Side, n_ids: int, ids: Array) -> Side:
    """A copy for `n_ids` ids, with one more rating pending for each entry of `ids`."""
    side = side.reindexed(np.r_[: len(side) - 1, np.full(n_ids + 2 - len(side), -1)])
    np.add.at(side.counts, ids, 1)
    np.add.at(side.pending, ids, 1)
    return side


def _with_rows(side: Side, ids: Array, rows: Rows, own_weight: Array) -> Side:
    """Put these ids' new rows into a side that `_with_pending` has copied."""
    n_rows, is_first = len(side.folded.counts), side.folded_row[ids] < 0
    side.folded_row[ids[is_first]] = n_rows + np.arange(is_first.sum())
    folded = []
    for old, new in zip(side.folded, rows, strict=True):
        folded.append(np.concatenate([old, new[is_first]]))
        folded[-1][side.folded_row[ids]] = new
    side.counts[ids], side.own_weight[ids], side.pending[ids] = rows.counts, own_weight, 0
    return replace(side, folded=Rows(*folded))
