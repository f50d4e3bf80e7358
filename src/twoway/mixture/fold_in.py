"""Adding selections to a fitted mixture, without fitting it again."""

import numpy as np

from twoway.arrays import rows_of
from twoway.mixture.iteration import Iteration
from twoway.mixture.selections import count_cells
from twoway.ratings import Ratings
from twoway.reference.iterative_mixture import OVER_CLUSTERS, OVER_ITEMS, Mixture, normalize
from twoway.reference.notation import Array


def fold_in(
    model: Mixture, old: Ratings, new: Ratings, users: Array, iteration: Iteration
) -> Mixture:
    """Refit these users to the old weights, then add their new selections to the weights.

    `new` extends `old`, and the last row of p is the population's.
    """
    sizes = np.bincount(old.users, minlength=len(model.p)) @ model.p  # selections by cluster
    p = np.pad(model.p, ((0, new.n_users - old.n_users), (0, 0)), "edge")
    w = np.pad(model.w, ((0, new.n_items - old.n_items), (0, 0)))
    counts = w * sizes
    if iteration.method == "em":
        counts[old.n_items :] = iteration.beta
    # An item that nobody had selected says nothing of its user's cluster.
    w[np.bincount(old.items, minlength=len(w)) == 0] = 1 / len(new)

    (_, now), (_, before) = rows_of(new.users, users), rows_of(old.users, users)
    S, users, items = count_cells(new.users[now], new.items[now])
    p[users] = iteration.preferences(S, w[items], p[-1])
    for log, rows, sign in (new, now, 1), (old, before, -1):
        u, a = log.users[rows], log.items[rows]
        np.add.at(counts, a, sign * normalize(p[u] * w[a], OVER_CLUSTERS))
    return Mixture(p, normalize(counts.clip(0), OVER_ITEMS))
