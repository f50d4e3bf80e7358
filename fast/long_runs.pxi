"""The labels of long runs, whose ratings share the cumulative weights of each l."""

import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    FEW_GROUPS = 4
    COLUMNS = 8  # values of l whose thresholds are summed side by side
    LONG_CHUNK = 248  # ratings that one pass covers; their counts fit in a byte


cdef double[:, :, :, ::1] in_blocks(const double[:, :, ::1] table):
    """table[value, l, k] as [value, block, k, column]. The last l fills up the last block."""
    cdef Py_ssize_t R = table.shape[0], L = table.shape[1], K = table.shape[2], value, l, k
    cdef double[:, :, :, ::1] blocks = np.empty((R, (L + COLUMNS - 1) // COLUMNS, K, COLUMNS))
    for value in range(R):
        for l in range(blocks.shape[1] * COLUMNS):
            for k in range(K):
                blocks[value, l // COLUMNS, k, l % COLUMNS] = table[value, min(l, L - 1), k]
    return blocks


cdef inline uint32_t rounded(double x) noexcept nogil:
    """Floats from 2**52 on are whole numbers, so this sum has the rounded x in its last bits."""
    return <uint32_t>bits_of(x + 2.0**52)


cdef inline void fill_thresholds(
    int32_t* thresholds, Py_ssize_t width, const double* weights, const double* table,
    Py_ssize_t K, Py_ssize_t n_blocks,
) noexcept nogil:
    """thresholds[k, l] = 2**30 P(label < k | l), rounded, from table[block, k, column].

    As whole numbers they decide just as the reference's floats do, and take half the room.
    """
    cdef double below[MAX_GROUPS * COLUMNS]
    cdef double total[COLUMNS]
    cdef uint32_t whole[COLUMNS]
    cdef double weight
    cdef Py_ssize_t block, k, column
    for block in range(n_blocks):
        for column in range(COLUMNS):
            total[column] = 0
        for k in range(K):
            weight = weights[k]
            memcpy(below + k * COLUMNS, total, sizeof(total))
            for column in range(COLUMNS):
                total[column] += weight * table[column]
            table += COLUMNS
        for column in range(COLUMNS):
            total[column] = N_PARTS / total[column]
        for k in range(1, K):
            for column in range(COLUMNS):
                whole[column] = rounded(below[k * COLUMNS + column] * total[column])
            memcpy(thresholds + k * width + block * COLUMNS, whole, sizeof(whole))


cdef inline void compare_thresholds(
    const int32_t* thresholds, const int32_t* uniform, const uint32_t* other,
    const uint32_t* place, uint8_t* labels, int32_t* tally, Py_ssize_t n,
) noexcept nogil:
    """Label and count n ratings without a look-up, since vector instructions are slow at those.

    A rating's threshold is that of column 0, plus the rise to each later column that its l reaches.
    Its word has a 1 in the byte of its label, so one sum of words counts all four labels.
    """
    cdef uint32_t rise[FEW_GROUPS][FEW_GROUPS]
    cdef uint32_t label[LONG_CHUNK]
    cdef uint32_t reaches[FEW_GROUPS]  # a mask: all ones if the rating's l is at least this
    cdef uint32_t counted[FEW_GROUPS + 1]  # the labels of the ratings whose l is at least this
    cdef uint32_t threshold, passes, word
    cdef Py_ssize_t i
    cdef int k, l
    for k in range(1, FEW_GROUPS):
        rise[k][0] = thresholds[k * COLUMNS]
        for l in range(1, FEW_GROUPS):
            rise[k][l] = <uint32_t>thresholds[k * COLUMNS + l] - thresholds[k * COLUMNS + l - 1]
    for l in range(FEW_GROUPS + 1):
        counted[l] = 0

    for i in range(n):
        for l in range(FEW_GROUPS):
            reaches[l] = -(l == 0 or <int32_t>other[i] >= l)
        label[i], word = 0, 1
        for k in range(1, FEW_GROUPS):
            threshold = 0
            for l in range(FEW_GROUPS):
                threshold += reaches[l] & rise[k][l]
            passes = -<uint32_t>(<int32_t>threshold < uniform[i])
            label[i] -= passes
            word += passes & (<uint32_t>255 << 8 * (k - 1))  # carries the 1 into the next byte
        for l in range(FEW_GROUPS):
            counted[l] += reaches[l] & word

    for i in range(n):
        labels[place[i]] = <uint8_t>label[i]
    for k in range(FEW_GROUPS):
        for l in range(FEW_GROUPS):
            tally[k * COLUMNS + l] += (counted[l] - counted[l + 1]) >> 8 * k & 255


cdef inline void search_thresholds(
    const int32_t* thresholds, Py_ssize_t n_rows, Py_ssize_t shift, const int32_t* uniform,
    uint32_t* cell, const uint32_t* place, uint8_t* labels, int32_t* tally, Py_ssize_t n,
) noexcept nogil:
    """Label and count n ratings by binary search, a pass for each halving.

    A rating's cell starts at (0, l) and moves down to (label, l). A row has 2**shift cells.
    """
    cdef const int32_t* below
    cdef uint32_t jump
    cdef Py_ssize_t i
    while n_rows > 1:
        n_rows //= 2
        jump = n_rows << shift
        below = thresholds + jump
        for i in range(n):
            cell[i] += jump & -<uint32_t>(below[cell[i]] < uniform[i])
    for i in range(n):
        labels[place[i]] = <uint8_t>(cell[i] >> shift)
        tally[cell[i]] += 1


cdef inline void count_run(
    const int32_t* tally, Py_ssize_t width, int32_t* before, int32_t* of_id,
    Py_ssize_t K, Py_ssize_t n_blocks,
) noexcept nogil:
    """Add a run's labels to its id's counts: they are what each row of tally[k, l] has gained."""
    cdef int32_t total
    cdef Py_ssize_t k, l
    for k in range(K):
        total = 0
        for l in range(n_blocks * COLUMNS):
            total += tally[k * width + l]
        of_id[k] += total - before[k]
        before[k] = total


cdef int draw_long_runs(
    const Step* step, const double[:, :, ::1] table, int32_t[:, :, ::1] by_cell,
    Py_ssize_t first, Py_ssize_t last,
) except -1:
    """Draw and count the labels of the long runs of the ids from first to last."""
    cdef double[:, :, :, ::1] blocks = in_blocks(table)
    cdef Py_ssize_t K = step.K, L = step.L, R = step.R, n_blocks = blocks.shape[1]
    cdef Py_ssize_t n_rows = FEW_GROUPS, shift = 0
    while n_rows < K:
        n_rows *= 2
    while 1 << shift < n_blocks * COLUMNS:
        shift += 1
    cdef Py_ssize_t width = 1 << shift
    # No uniform passes the rows from K on, so no label can reach K, whatever the weights.
    cdef int32_t[::1] padded = np.full(n_rows * width, INT32_MAX, np.int32)
    cdef int32_t[:, :, ::1] tallies = np.zeros((R, n_rows, width), np.int32)  # [value, k, l]
    cdef int32_t[:, ::1] counted = np.zeros((R, K), np.int32)  # their sums over l

    cdef int32_t uniform[LONG_CHUNK]
    cdef uint32_t other[LONG_CHUNK]
    cdef int32_t* thresholds = &padded[0]
    cdef int32_t* tally
    cdef const double* weights
    cdef const uint32_t* place
    cdef Py_ssize_t id, value, k, l, at, stop, n
    with nogil:
        for id in range(first, last):
            for value in range(R):
                at, stop = step.starts[id * R + value], step.starts[id * R + value + 1]
                if stop - at < step.long_run:
                    continue
                weights, tally = step.weights + id * K, &tallies[value, 0, 0]
                fill_thresholds(thresholds, width, weights, &blocks[value, 0, 0, 0], K, n_blocks)
                while at < stop:
                    place, n = step.place + at, min(stop - at, LONG_CHUNK)
                    read_ratings(step, place, uniform, other, n)
                    if max(K, L) <= FEW_GROUPS:
                        compare_thresholds(thresholds, uniform, other, place, step.labels, tally, n)
                    else:
                        search_thresholds(
                            thresholds, n_rows, shift, uniform, other, place, step.labels, tally, n
                        )
                    at += n
                count_run(tally, width, &counted[value, 0], step.by_id + id * K, K, n_blocks)

        for value in range(R):
            for l in range(L):
                for k in range(K):
                    by_cell[value, l, k] += tallies[value, k, l]
    return 0
