"""What the tables of groups need of a posterior."""

import numpy as np

from twoway.gibbs.posterior import Posterior
from twoway.gibbs.samples import by_value, expected_rows, expected_table
from twoway.reference.notation import Array


def draw_expectations(
    posterior: Posterior, users: Array, items: Array, values: Array, n_draws: int
) -> Array:
    """Σ_r P(r | u, d, ψ) values[r] in evenly spaced samples, as [sample, user, item]."""
    samples = np.arange(n_draws) * len(posterior.table) // n_draws
    _, K, C, _ = posterior.shape
    own, other = (
        expected_rows(side.drawn(ids)[:, samples], n_groups, values).swapaxes(0, 1)
        for side, ids, n_groups in ((posterior.users, users, K), (posterior.items, items, C))
    )
    return own @ expected_table(posterior.table[samples], values)[..., 0] @ other.swapaxes(1, 2)


def latent_groups(
    posterior: Posterior, grouped: tuple[bool, bool], chain: int
) -> tuple[Array, Array, Array]:
    """One chain's means of P(u* | u), P(d* | d) and θ_R, the last as [u* or u, d* or d, r].

    Only within a chain do the groups keep their numbers. The rows of a side that is not grouped
    are part of θ_R, and mean nothing alone.
    """
    n_kept = len(posterior.history.kept)
    samples = slice(chain * n_kept, (chain + 1) * n_kept)
    users, items, table = (
        posterior.users.samples[:-1, samples].mean(axis=1, dtype=float),
        posterior.items.samples[:-1, samples].mean(axis=1, dtype=float),
        posterior.table[samples].mean(axis=0, dtype=float),
    )
    if not grouped[0]:
        table = by_value(users, len(table))
    if not grouped[1]:
        table = by_value(items, len(table)).swapaxes(0, 1)
    return users, items, table
