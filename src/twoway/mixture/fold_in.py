"""Adding selections to a fitted mixture, without fitting it again."""

import numpy as np

from twoway.mixture.iteration import Clusters, Iteration
from twoway.mixture.selections import count_cells
from twoway.ratings import Ratings
from twoway.reference.iterative_mixture import OVER_CLUSTERS, OVER_ITEMS, normalize
from twoway.reference.notation import Array


def fold_in(
    clusters: Clusters, old: Ratings, new: Ratings, users: Array, iteration: Iteration
) -> Clusters:
    """Refit these users to the old weights, then add their new selections to the weights."""
    now, before = new.rows_of("user", users), old.rows_of("user", users)
    S, users, items = count_cells(now.users, now.items)
    more_users, more_items = (0, new.n_users - old.n_users), (0, new.n_items - old.n_items)
    all_p = np.pad(clusters.p, ((0, 0), more_users, (0, 0)), "edge")
    all_w = np.pad(clusters.w, ((0, 0), more_items, (0, 0)))
    all_sizes, is_selected = clusters.sizes.copy(), np.pad(clusters.is_selected, more_items)
    for p, w, sizes in zip(all_p, all_w, all_sizes, strict=True):
        counts = w * sizes
        if iteration.method == "em":
            counts[old.n_items :] = iteration.beta
        # An item that came after the fit says nothing of a cluster, or its first users would rule.
        w[~is_selected] = 1 / len(new)
        p[users] = iteration.preferences(S, w[items], p[-1])
        for (u, a, _), sign in (now, 1), (before, -1):
            np.add.at(counts, a, sign * normalize(p[u] * w[a], OVER_CLUSTERS))
        counts = counts.clip(0)
        w[:], sizes[:] = normalize(counts, OVER_ITEMS), counts.sum(axis=0)
    return clusters._replace(p=all_p, w=all_w, sizes=all_sizes, is_selected=is_selected)
