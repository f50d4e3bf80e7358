"""Section 3.3: adding ratings without a refit, by sampling only the newcomers' parameters."""

from typing import Any

import numpy as np
from numpy.random import Generator

from twoway.beyond import logistic_fit, population
from twoway.checks import load_backend
from twoway.gibbs.fitting import lean
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.samples import CELLS, by_group, compact
from twoway.reference.draws import dirichlet
from twoway.reference.notation import Array, Triplets

NOTICEABLE = 0.2  # an id is sampled anew when at least this share of its ratings is new
N_SWEEPS = 100
N_SWEEPS_FROM_POPULATION = 15  # which gives a start that is nearly right


def fold_in(
    posterior: Posterior,
    data: Triplets,
    new_rows: tuple[Array, Array],
    grouped: tuple[bool, bool],
    population_prior: bool,
    backend: str,
    rng: Generator,
) -> Posterior:
    """The posterior for `data`, in which the rows with these (users, items) are new."""
    # For each side: every id's number of ratings, and for each new row its id's share of new ones.
    counts = [
        np.pad(side.habits.counts, (0, n_ids + 1 - len(side.warmth)))
        + np.bincount(ids, minlength=n_ids + 1)
        for side, n_ids, ids in zip(posterior[:2], (data.N_U, data.N_D), new_rows, strict=True)
    ]
    news = [np.bincount(ids)[ids] / n[ids] for ids, n in zip(new_rows, counts, strict=True)]
    # A rating teaches the party to whom the new ratings are the more news, and sometimes both.
    users = np.unique(new_rows[0][news[0] >= np.minimum(news[1], NOTICEABLE)])
    items = np.unique(new_rows[1][news[1] >= np.minimum(news[0], NOTICEABLE)])
    posterior = _with_room(posterior, counts[0], len(users) > 0)
    posterior = _with_room(posterior.exchanged(), counts[1], len(items) > 0).exchanged()
    settings = population_prior, backend, rng
    for _ in range(2 if (np.minimum(*news) > 0.5).any() else 1):  # newcomers who rate newcomers
        if len(users):
            _update(posterior, data, users, grouped[0], *settings)
        if len(items):
            _update(posterior.exchanged(), data.exchanged(), items, grouped[1], *settings)
    return posterior


def sample_rows(
    posterior: Posterior,
    data: Triplets,
    rows: Array,
    grouped: bool,
    n_sweeps: int,
    backend: str,
    rng: Generator,
) -> Array:
    """Gibbs-sample some users' rows[user, s, k], holding all else at each kept sample s.

    With the other side's label summed out, a rating has a fixed likelihood under each k. That is
    User URP with θ_R given, so its (11) and (12) serve: each (user, s) is a user of its own.
    An ungrouped side has a weight for each (k, r), so there each (user, s, r) is a user.
    """
    side, steps = posterior.users, load_backend(backend).user_urp
    n_users, S, width = rows.shape
    # A row holds K groups times V values; `axes` swaps those two where there are values.
    V, axes = (1, (0, 1, 2, 3)) if grouped else (data.N_R, (0, 1, 3, 2))
    K = width // V
    rated, column = np.unique(data.d, return_inverse=True)
    theta_R = by_group(posterior.items.samples[rated], posterior.table) * side.scale
    theta_R = theta_R.swapaxes(1, 2).reshape(-1, data.N_R, K, V).sum(axis=3).transpose(2, 0, 1)
    # Every rating is copied for each sample s, as one of the item (d, s) by its owner there.
    s = np.arange(S)[:, None]
    owners = ((data.u * S + s) * V + data.r % np.intp(V)).ravel()
    copies = owners, (column * S + s).ravel(), np.tile(data.r, S)
    copied = load_backend(backend).prepare(
        Triplets(*copies, rows.size // K, len(rated) * S, data.N_R)
    )
    shape = (n_users, S, 1, K) if grouped else (n_users, S, -1, data.N_R)
    beta_U = (rows / side.scale).reshape(shape)
    for _ in range(n_sweeps):
        psi = steps.Parameters(beta_U.transpose(axes).reshape(-1, K), theta_R)
        u_star = steps.sample_u_star(copied, psi, rng)
        counts = np.bincount(owners * K + u_star, minlength=rows.size).reshape(n_users, S, V, K)
        beta_U = dirichlet(counts.transpose(axes) + side.alpha[:, None, None], rng)
    weights = beta_U * side.scale.reshape(shape[1:])
    return compact(weights / weights.sum(axis=-1, keepdims=True)).reshape(rows.shape)


def _update(
    posterior: Posterior,
    data: Triplets,
    ids: Array,
    grouped: bool,
    population_prior: bool,
    backend: str,
    rng: Generator,
) -> None:
    """Infer these users' rows from all their ratings, in place."""
    side, model = posterior.users, posterior.logistic
    n_sweeps = N_SWEEPS_FROM_POPULATION if population_prior else N_SWEEPS
    theirs = population.ratings_of(ids, data)
    order = np.argsort(theirs.u, kind="stable")
    starts = np.searchsorted(theirs.u[order], np.arange(len(ids) + 1))
    side.habits.counts[ids] = np.diff(starts)
    # Batches of whole users, of a bounded number of ratings in all.
    batch_of = starts[:-1] // max(1, 4 * CELLS // side.samples[0].size)
    for batch in np.split(np.arange(len(ids)), np.flatnonzero(np.diff(batch_of)) + 1):
        some, at = ids[batch], order[starts[batch[0]] : starts[batch[-1] + 1]]
        part = Triplets(
            theirs.u[at] - batch[0], theirs.d[at], theirs.r[at], len(some), data.N_D, data.N_R
        )
        rows = side.samples[some]
        if population_prior:
            evidence = population.log_evidence(
                side.population, posterior.samples, posterior.items.habits, some, part
            )
            weights = population.posterior_weights(side.population, evidence)
            rows = population.blend(weights, rows, side.samples[side.population.candidates])
        side.samples[some] = sample_rows(posterior, part, rows, grouped, n_sweeps, backend, rng)
        side.doubles[some], side.warmth[some] = some[:, None], 1
        if population_prior:
            lean(side, some, evidence, side.samples, rng)
        if model:
            model.users.means[some] = logistic_fit.fold_in(model, part)


def _with_room(posterior: Posterior, counts: Array, will_change: bool) -> Posterior:
    """The posterior with a copy of the users' rows, and each new one like the unknown user's."""
    side, model = posterior.users, posterior.logistic
    n_new = len(counts) - len(side.warmth)

    def grown(parts: Any, *names: str) -> Any:
        arrays = {name: getattr(parts, name) for name in names if n_new or will_change}
        return parts._replace(
            **{name: np.concatenate([a, a[-1:].repeat(n_new, 0)]) for name, a in arrays.items()}
        )

    habits = grown(side.habits, "factors")._replace(counts=counts)
    return posterior._replace(
        users=grown(side, "samples", "doubles", "warmth")._replace(habits=habits),
        logistic=model and model._replace(users=grown(model.users, "means", "hints")),
    )
