"""Equations (11), (18), (26) and (34) are one operation, and this is its kernel.

Each rating gets a label k < K with weight  weights[its id, k] * table[k, l, its value],  where
l < L is the other side's label or, in the one-way models, the document. The label is the number of
cumulative weights that the rating's uniform passes. There are three ways to find it:

| Run   | Groups      | Each rating                                     | See                  |
|-------|-------------|-------------------------------------------------|----------------------|
| long  | up to 4 x 4 | is compared with all its run's thresholds for l | `compare_thresholds` |
| long  | more        | searches them by halves                         | `search_thresholds`  |
| short | any         | sums its own weights                            | `sum_own_weights`    |
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from twoway.fast.threads import in_threads

cdef enum:
    MAX_GROUPS = 256  # a label is one byte


cdef struct Step:  # what the threads of one step share
    uint64_t key
    Py_ssize_t K, L, R
    Py_ssize_t long_run  # the fewest ratings that make a run long
    const int64_t* starts  # of `Runs`
    const uint32_t* place  # of `Runs`
    const double* weights  # [id, k]
    const uint32_t* documents  # each rating's l, if it needs more than a byte
    uint8_t* labels  # otherwise each rating's l is here, until its label takes the place
    int32_t* by_id  # [id, k]


cdef inline void read_ratings(
    const Step* step, const uint32_t* place, int32_t* uniform, uint32_t* other, Py_ssize_t n
) noexcept nogil:
    """Get the uniform and the l of the n ratings at these places."""
    cdef const uint32_t* documents = step.documents
    cdef const uint8_t* labels = step.labels
    cdef uint64_t key = step.key
    cdef Py_ssize_t i
    for i in range(n):
        uniform[i] = uniform_part(key, place[i])
    if documents:
        for i in range(n):
            other[i] = documents[place[i]]
    else:
        for i in range(n):
            other[i] = labels[place[i]]


include "long_runs.pxi"
include "short_runs.pxi"


def draw_labels(
    const code_t[::1] other not None,
    Runs runs not None,
    uint64_t key,
    const double[:, ::1] weights not None,
    const double[:, :, ::1] table not None,
    n_threads,
):
    """Draw every rating's label from weights[id, k] and table[value, l, k], where l = other[n].

    Returns the labels, their counts [id, k], and each thread's counts [value, l, k].
    """
    cdef Py_ssize_t R = table.shape[0], L = table.shape[1], K = table.shape[2], N = runs.n_ratings
    if not (
        0 < K <= MAX_GROUPS and R == runs.n_values and len(other) == N
        and weights.shape[0] == runs.n_ids and weights.shape[1] == K
    ):
        raise ValueError("The shapes of the labels and the parameters do not fit the ratings.")
    if N == 0:
        nothing = np.zeros((R, L, K), np.int32)
        return np.empty(0, np.uint8), np.zeros((runs.n_ids, K), np.int32), [nothing]
    if not all_below(&other[0], N, L):
        raise ValueError(f"The other side's labels must be below {L}.")

    # Each label overwrites a copy of its l, so that a rating touches one line of the cache.
    labels, by_id = np.asarray(other).astype(np.uint8), np.zeros((runs.n_ids, K), np.int32)
    cdef uint8_t[::1] label_view = labels
    cdef int32_t[:, ::1] count_view = by_id
    cdef Step step
    step.key, step.K, step.L, step.R = key, K, L, R
    step.starts, step.place, step.weights = &runs.starts[0], &runs.place[0], &weights[0, 0]
    step.labels, step.by_id = &label_view[0], &count_view[0, 0]
    step.documents, step.long_run = NULL, 12 + L // 2  # about where sharing starts to pay
    if code_t is uint32_t and L > MAX_GROUPS:
        step.documents, step.long_run = <const uint32_t*>&other[0], N + 1

    def draw_share(Py_ssize_t first, Py_ssize_t last):
        by_cell = np.zeros((R, L, K), np.int32)
        cdef int32_t[:, :, ::1] cell_view = by_cell
        if step.long_run <= N:
            draw_long_runs(&step, table, cell_view, first, last)
        with nogil:
            draw_short_runs(&step, &table[0, 0, 0], &cell_view[0, 0, 0], first, last)
        return by_cell

    return labels, by_id, in_threads(draw_share, runs.cuts(n_threads))
