"""The labels of short runs, where sharing would sum the weights of many an l that no rating has."""

from libc.stdint cimport int32_t, uint8_t, uint32_t

cdef enum:
    SHORT_CHUNK = 64  # ratings that one pass covers


cdef void sum_own_weights(
    const Step* step, const double* table, int32_t* by_cell,
    const uint32_t* place, const uint32_t* ids, const uint32_t* values, Py_ssize_t n,
) noexcept nogil:
    """Label and count n ratings of any runs as the reference does, from table[value, l, k]."""
    cdef double below[MAX_GROUPS][SHORT_CHUNK]
    cdef double target[SHORT_CHUNK]
    cdef int32_t uniform[SHORT_CHUNK]
    cdef uint32_t other[SHORT_CHUNK]
    cdef Py_ssize_t cell[SHORT_CHUNK]
    cdef Py_ssize_t label[SHORT_CHUNK]
    cdef const double* weights
    cdef const double* column
    cdef double total
    cdef Py_ssize_t i, k, K = step.K
    read_ratings(step, place, uniform, other, n)
    for i in range(n):  # the cumulative weights
        cell[i] = (values[i] * step.L + other[i]) * K
        weights, column = step.weights + ids[i] * K, table + cell[i]
        total = weights[0] * column[0]
        for k in range(1, K):
            below[k][i] = total
            total += weights[k] * column[k]
        target[i] = total
    for i in range(n):
        target[i] *= as_uniform(uniform[i])
        label[i] = 0
    for k in range(1, K):  # counting those below the target takes no branch, as a search would
        for i in range(n):
            label[i] += below[k][i] < target[i]
    for i in range(n):
        step.labels[place[i]] = <uint8_t>label[i]
        step.by_id[ids[i] * K + label[i]] += 1
        by_cell[cell[i] + label[i]] += 1


cdef void draw_short_runs(
    const Step* step, const double* table, int32_t* by_cell, Py_ssize_t first, Py_ssize_t last
) noexcept nogil:
    """Queue the ratings of some ids' short runs, so that a pass covers many runs at once."""
    cdef uint32_t place[SHORT_CHUNK]
    cdef uint32_t ids[SHORT_CHUNK]
    cdef uint32_t values[SHORT_CHUNK]
    cdef Py_ssize_t id, value, at, start, stop, R = step.R, n = 0
    for id in range(first, last):
        for value in range(R):
            start, stop = step.starts[id * R + value], step.starts[id * R + value + 1]
            if stop - start >= step.long_run:
                continue
            for at in range(start, stop):
                place[n], ids[n], values[n] = step.place[at], id, value
                n += 1
                if n == SHORT_CHUNK:
                    sum_own_weights(step, table, by_cell, place, ids, values, n)
                    n = 0
    sum_own_weights(step, table, by_cell, place, ids, values, n)
