"""An id that nobody has picked yet takes its chances from the ids that are most like it."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.neighbors import NearestNeighbors

from twoway.reference.notation import Array

N_LENDERS = 10
MAX_SEARCHED = 2000  # an even sample of the possible lenders, so the time is linear in the ids


def borrowing_matrix(profiles: Array, borrowers: Array, can_lend: Array) -> csr_array:
    """[borrower, id]: equal shares, which sum to 1, on the nearest ids that can lend."""
    lenders = np.flatnonzero(can_lend)
    lenders = lenders[:: -(-len(lenders) // MAX_SEARCHED)]
    n = min(N_LENDERS, len(lenders))
    search = NearestNeighbors(n_neighbors=n, algorithm="brute").fit(profiles[lenders])
    nearest = lenders[search.kneighbors(profiles[borrowers], return_distance=False)]
    cells = np.full(nearest.size, 1 / n), nearest.ravel(), np.arange(len(borrowers) + 1) * n
    return csr_array(cells, (len(borrowers), len(can_lend)))
