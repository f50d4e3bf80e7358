"""The ratings of one id and one value form a run, and a run's labels are drawn together."""

from bisect import bisect_left

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

ctypedef fused code_t:
    uint8_t
    uint32_t


cdef bint all_below(const code_t* codes, Py_ssize_t n, Py_ssize_t limit) noexcept nogil:
    cdef code_t largest = 0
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

    def cuts(self, n_shares):
        """Where to cut the ids, so that each share of them holds about equally many ratings."""
        inner = [
            bisect_left(self.starts, self.n_ratings * share // n_shares) // self.n_values
            for share in range(1, n_shares)
        ]
        return [0, *inner, self.n_ids]
