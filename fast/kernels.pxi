"""Equations (11), (18), (26) and (34) are one operation, and this is its one loop.

Each rating gets a label k with weight  weights[its id, k] * table[k, its other label, its value].
The ratings of one id and one value form a run, and a run shares its cumulative weights, the
thresholds. Every pass below is short and free of branches, so many ratings are in flight at once.
"""

from itertools import pairwise

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

ctypedef fused other_t:
    uint8_t  # the other side's label
    uint32_t  # the document itself, in the one-way models

cdef enum:
    MAX_GROUPS = 256
    CHUNK = 256  # ratings that one pass covers
    LANES = 8  # columns of thresholds that are summed side by side
    MIN_SHIFT = 6  # a row of thresholds has at least 2**6 columns


cdef inline double uniform(uint64_t key, uint64_t n) noexcept nogil:
    """reference.draws.uniforms for one n. The bits are read as a float in [1, 2)."""
    cdef uint64_t z = key + (n + 1) * 0x9E3779B97F4A7C15ULL
    cdef double one_to_two
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    z = ((z ^ (z >> 31)) >> 12) | 0x3FF0000000000000ULL
    memcpy(&one_to_two, &z, 8)
    return one_to_two - 1


cdef inline uint64_t bits(double x) noexcept nogil:
    """Positive floats are ordered as their bits are, and integers compare faster."""
    cdef uint64_t same
    memcpy(&same, &x, 8)
    return same


cdef inline void fill_every_column(
    double* thresholds, Py_ssize_t width, const double* weights, const double* table,
    Py_ssize_t K, Py_ssize_t L,
) noexcept nogil:
    """thresholds[k, l] = Σ weights[j] * table[j, l] over j < k, but row 0 holds the total."""
    cdef double running[LANES]
    cdef double weight
    cdef Py_ssize_t block, k, lane
    for block in range((L + LANES - 1) // LANES):
        for lane in range(LANES):
            running[lane] = 0
        for k in range(K):
            weight = weights[k]
            memcpy(thresholds + k * width + block * LANES, running, sizeof(running))
            for lane in range(LANES):
                running[lane] += weight * table[lane]
            table += LANES
        memcpy(thresholds + block * LANES, running, sizeof(running))


cdef inline void fill_one_column(
    double* thresholds, Py_ssize_t width, const double* weights, const double* table,
    Py_ssize_t K, Py_ssize_t stride,
) noexcept nogil:
    """The same for one rating, when its run is too short to use most columns."""
    cdef double running = 0
    cdef Py_ssize_t k
    for k in range(K):
        thresholds[k * width] = running
        running += weights[k] * table[k * stride]
    thresholds[0] = running


cdef inline Py_ssize_t quarters_passed(
    const double* top, Py_ssize_t quarter, double target
) noexcept nogil:
    """How far down a column the target lies: 0, 1, 2 or 3 quarters."""
    return quarter * (
        <Py_ssize_t>(bits(top[quarter]) < bits(target))
        + (bits(top[2 * quarter]) < bits(target))
        + (bits(top[3 * quarter]) < bits(target))
    )


cdef inline void search(
    const double* thresholds, Py_ssize_t width, Py_ssize_t n_rows, uint64_t key,
    const uint32_t* place, Py_ssize_t* cell, Py_ssize_t n,
) noexcept nogil:
    """Move each rating's cell from the top of its column down to the row of its label."""
    cdef double target[CHUNK]
    cdef Py_ssize_t i, quarter = n_rows // 4 * width
    for i in range(n):
        target[i] = uniform(key, place[i])
    for i in range(n):
        target[i] *= thresholds[cell[i]]
        cell[i] += quarters_passed(thresholds + cell[i], quarter, target[i])
    while quarter > width:
        quarter = max(quarter // 4, width)
        for i in range(n):
            cell[i] += quarters_passed(thresholds + cell[i], quarter, target[i])


cdef inline void draw_from_four(
    const double* thresholds, uint64_t key, const uint32_t* place, const other_t* others,
    uint8_t* labels, int32_t* tally, Py_ssize_t n,
) noexcept nogil:
    """With the paper's few groups the search is one step, and a single pass is a third faster.

    The thresholds must have been divided by their totals.
    """
    cdef double uniforms[CHUNK]
    cdef Py_ssize_t i, at, cell
    for i in range(n):
        uniforms[i] = uniform(key, place[i])
    for i in range(n):
        at = place[i]
        cell = others[at]
        cell += quarters_passed(thresholds + cell, 1 << MIN_SHIFT, uniforms[i])
        labels[at] = <uint8_t>(cell >> MIN_SHIFT)
        tally[cell] += 1


cdef inline void count_run(
    int32_t* tally, Py_ssize_t width, int32_t* of_id, int32_t* of_cells, Py_ssize_t K, Py_ssize_t L
) noexcept nogil:
    """Empty a run's tally[k, l] into its id's counts and the cells' counts."""
    cdef int32_t part[LANES]
    cdef Py_ssize_t block, k, lane
    cdef int32_t total
    for k in range(K):
        total = 0
        for block in range((L + LANES - 1) // LANES):
            memcpy(part, tally + k * width + block * LANES, sizeof(part))
            memset(tally + k * width + block * LANES, 0, sizeof(part))
            for lane in range(LANES):
                total += part[lane]
                of_cells[k * width + block * LANES + lane] += part[lane]
        of_id[k] += total


cdef bint all_below(const other_t* codes, Py_ssize_t n, Py_ssize_t limit) noexcept nogil:
    cdef other_t largest = 0
    cdef Py_ssize_t i
    for i in range(n):
        largest = max(largest, codes[i])
    return largest < limit


cdef class Runs:
    """One side's ratings, sorted by id and then by value."""

    cdef uint32_t[::1] place  # where each sorted rating stands in the canonical order
    cdef int64_t[::1] starts  # run (id, value) begins at starts[id * n_values + value]
    cdef readonly Py_ssize_t n_ids, n_values, n_ratings

    def __cinit__(self, const uint32_t[::1] ids, const uint8_t[::1] values, n_ids, n_values):
        cdef Py_ssize_t n, run, N = len(ids)
        if not (
            len(values) == N < 2**31 and min(n_ids, n_values) > 0
            and (N == 0 or all_below[uint32_t](&ids[0], N, n_ids))
            and (N == 0 or all_below[uint8_t](&values[0], N, n_values))
        ):
            raise ValueError("Each rating needs an id below n_ids and a value below n_values.")
        self.n_ids, self.n_values, self.n_ratings = n_ids, n_values, N
        self.place = np.empty(N, np.uint32)
        self.starts = np.zeros(int(n_ids) * int(n_values) + 2, np.int64)
        cdef int64_t* starts = &self.starts[0]
        with nogil:  # a counting sort
            for n in range(N):
                starts[ids[n] * self.n_values + values[n] + 2] += 1
            for run in range(1, self.starts.shape[0]):
                starts[run] += starts[run - 1]
            for n in range(N):
                run = ids[n] * self.n_values + values[n] + 1
                self.place[starts[run]] = n
                starts[run] += 1

    def shares(self, n_shares):
        """Cut the ids into ranges that hold about equally many ratings, one for each thread."""
        first_rating = np.asarray(self.starts)[np.arange(self.n_ids + 1) * self.n_values]
        cuts = np.searchsorted(first_rating, np.linspace(0, self.n_ratings, n_shares + 1))
        return list(pairwise(cuts.tolist()))


def draw(
    const other_t[::1] other,
    Runs runs not None,
    uint64_t key,
    const double[:, :] weights not None,
    const double[:, :, :] table not None,
    uint8_t[::1] labels,
    int32_t[:, ::1] by_id not None,
    int32_t[:, :, ::1] by_cell,
    Py_ssize_t first,
    Py_ssize_t last,
):
    """Draw the labels of the ids from first to last, and count them.

    The counts are added to by_id[id, k] and, unless it is None, to by_cell[value, other, k].
    """
    cdef Py_ssize_t K = table.shape[0], L = table.shape[1], R = runs.n_values
    if not (
        0 < K <= MAX_GROUPS and table.shape[2] == R and 0 <= first <= last <= runs.n_ids
        and weights.shape[0] == by_id.shape[0] == runs.n_ids
        and weights.shape[1] == by_id.shape[1] == K
        and len(other) == len(labels) == runs.n_ratings
        and (by_cell is None or by_cell.shape[0] == R and by_cell.shape[1] == L
             and by_cell.shape[2] == K)
    ):
        raise ValueError("The shapes of the labels and the parameters do not fit the ratings.")
    if runs.n_ratings == 0:
        return
    if not all_below(&other[0], runs.n_ratings, L):
        raise ValueError(f"The other side's labels must be below {L}.")

    cdef bint few_columns = L <= MAX_GROUPS
    cdef Py_ssize_t n_blocks = (L + LANES - 1) // LANES if few_columns else 0
    cdef Py_ssize_t n_rows = 4, shift = MIN_SHIFT
    while n_rows < K:
        n_rows *= 2
    while few_columns and 1 << shift < L:
        shift += 1
    cdef bint few_groups = K <= 4 and L <= LANES
    cdef Py_ssize_t width = 1 << shift
    cdef Py_ssize_t padded = (n_rows + 2) * width  # the search may look two rows past the last
    cdef double[::1] scratch = np.empty(padded + R * n_blocks * K * LANES)
    cdef double* thresholds = &scratch[0]
    cdef double* blocked_table = thresholds + padded  # [value, block, k, lane]
    cdef int32_t[:, :, ::1] tallies = np.zeros((R + 1, K, width), np.int32)  # each value's
    cdef int32_t* tally = &tallies[R, 0, 0]  # and the present run's

    cdef double own_weights[MAX_GROUPS]
    cdef Py_ssize_t cell[CHUNK]
    cdef Py_ssize_t id, value, k, l, i, n, at, stop
    cdef bint shared
    cdef const uint32_t* place
    cdef const other_t* others = &other[0]
    cdef uint8_t* drawn = &labels[0]

    with nogil:
        # No target has larger bits than these, not even a NaN, so no label can reach K.
        memset(thresholds, 0xFF, padded * sizeof(double))
        for value in range(R):
            for l in range(n_blocks * LANES):
                for k in range(K):
                    at = ((value * n_blocks + l // LANES) * K + k) * LANES + l % LANES
                    blocked_table[at] = table[k, l, value] if l < L else 0

        for id in range(first, last):
            for k in range(K):
                own_weights[k] = weights[id, k]
            for value in range(R):
                at, stop = runs.starts[id * R + value], runs.starts[id * R + value + 1]
                shared = few_columns and stop - at >= 2 * n_blocks
                if shared:
                    fill_every_column(
                        thresholds, width, own_weights,
                        blocked_table + value * n_blocks * K * LANES, K, L,
                    )
                    for k in range(1, K if few_groups else 0):
                        for l in range(L):
                            thresholds[k * width + l] /= thresholds[l]
                while at < stop:
                    place = &runs.place[at]
                    n = min(stop - at, CHUNK if shared else width)
                    at += n
                    if shared and few_groups:
                        draw_from_four(thresholds, key, place, others, drawn, tally, n)
                    elif shared:
                        for i in range(n):
                            cell[i] = others[place[i]]
                        search(thresholds, width, n_rows, key, place, cell, n)
                        for i in range(n):
                            k = cell[i]
                            drawn[place[i]] = <uint8_t>(k >> shift)
                            tally[k] += 1
                    else:
                        for i in range(n):
                            cell[i] = i
                            fill_one_column(
                                thresholds + i, width, own_weights,
                                &table[0, others[place[i]], value], K, table.strides[0] // 8,
                            )
                        search(thresholds, width, n_rows, key, place, cell, n)
                        for i in range(n):
                            k = cell[i] >> shift
                            drawn[place[i]] = <uint8_t>k
                            by_id[id, k] += 1
                            if by_cell is not None:
                                by_cell[value, others[place[i]], k] += 1
                if shared:
                    count_run(tally, width, &by_id[id, 0], &tallies[value, 0, 0], K, L)

        for value in range(R if few_columns and by_cell is not None else 0):
            for l in range(L):
                for k in range(K):
                    by_cell[value, l, k] += tallies[value, k, l]
