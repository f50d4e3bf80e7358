"""The twin of `reference.draws.dirichlet` and of `reference.plumbing.gammas`, which has the method.

Gammas are most of a sweep when the ids have few ratings each.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t, uint64_t

from twoway.fast.threads import in_threads
from twoway.reference import plumbing

cdef enum:
    GAMMAS_AT_ONCE = 512

cdef double LOG_FLOOR = plumbing.LOG_FLOOR
cdef Py_ssize_t MAX_GAMMAS = plumbing.MAX_GAMMAS
cdef uint64_t KEY_STEP = plumbing.KEY_STEP


cdef void draw_gammas(
    uint64_t key, const double* alpha, double* gamma, double* log_factor,
    Py_ssize_t first, Py_ssize_t n,
) noexcept nogil:
    """Draw Gamma(α) as gamma × exp(log_factor), for n cells of a table from the first.

    Each round makes a proposal for every cell that is left, and about 1 in 20 is rejected.
    """
    cdef uint32_t cell[GAMMAS_AT_ONCE]
    cdef double d[GAMMAS_AT_ONCE]
    cdef double z[GAMMAS_AT_ONCE]
    cdef double v[GAMMAS_AT_ONCE]
    cdef double margin[GAMMAS_AT_ONCE]
    cdef double root
    cdef Py_ssize_t i, left = n, rejected

    for i in range(n):
        cell[i] = first + i
        d[i] = alpha[i] + (1.0 if alpha[i] < 1 else 0.0) - 1.0 / 3
    while left:
        # Each pass has one series. A longer chain of products would leave the processor waiting.
        for i in range(left):
            z[i] = -2 * series_log(keyed_uniform(key, 3 * cell[i]))
        for i in range(left):
            z[i] = sqrt(z[i]) * series_cos_pi(keyed_uniform(key, 3 * cell[i] + 1))
        for i in range(left):
            root = max(1 + z[i] / sqrt(9 * d[i]), 1e-100)
            v[i] = root * root * root
        for i in range(left):
            margin[i] = z[i] * z[i] / 2 + d[i] * (1 - v[i] + series_log(v[i]))
        for i in range(left):
            margin[i] -= series_log(keyed_uniform(key, 3 * cell[i] + 2))
        # Store every proposal, and move the rejected cells to the front for the next round.
        rejected = 0
        for i in range(left):
            gamma[cell[i] - first], log_factor[cell[i] - first] = d[i] * v[i], margin[i]
            cell[rejected], d[rejected] = cell[i], d[i]
            rejected += margin[i] <= 0
        left, key = rejected, key + KEY_STEP
    for i in range(n):
        log_factor[i] = log_factor[i] / -alpha[i] if alpha[i] < 1 else 0.0


cdef void normalise_rows(
    double* gamma, double* log_factor, Py_ssize_t n_rows, Py_ssize_t width
) noexcept nogil:
    """Multiply each gamma by its factor over the largest of its row, and make the row sum to 1."""
    cdef Py_ssize_t row, i
    cdef double largest, total
    for row in range(n_rows):
        largest = log_factor[row * width]
        for i in range(row * width, (row + 1) * width):
            largest = max(largest, log_factor[i])
        for i in range(row * width, (row + 1) * width):
            log_factor[i] = max(log_factor[i] - largest, LOG_FLOOR)
    for i in range(n_rows * width):  # one pass over all the rows, which may each be very short
        gamma[i] *= series_exp(log_factor[i])
    for row in range(n_rows):
        total = 0
        for i in range(row * width, (row + 1) * width):
            total += gamma[i]
        total = 1 / total
        for i in range(row * width, (row + 1) * width):
            gamma[i] *= total


def draw_dirichlets(uint64_t key, const double[:, ::1] alpha not None, n_threads):
    """Draw from the Dirichlet of each row of α."""
    cdef Py_ssize_t height = alpha.shape[0], width = alpha.shape[1], i
    cdef Py_ssize_t n_valid = 0
    cdef const double* cells = &alpha[0, 0] if height * width else NULL
    for i in range(height * width):
        n_valid += (cells[i] > 0) & (cells[i] < INFINITY)
    if not 0 < n_valid == height * width <= MAX_GAMMAS:
        plumbing.check_dirichlet(np.asarray(alpha))  # raises, and says what is wrong
    drawn = np.empty((height, width))
    cdef double[:, ::1] gamma = drawn

    def draw_share(Py_ssize_t first, Py_ssize_t last):
        cdef Py_ssize_t rows_at_once = min(max(GAMMAS_AT_ONCE // width, 1), height), n_rows, done
        cdef double[::1] log_factor = np.empty(rows_at_once * width)
        with nogil:
            while first < last:
                n_rows, done = min(rows_at_once, last - first), 0
                while done < n_rows * width:
                    draw_gammas(
                        key, &alpha[first, done], &gamma[first, done], &log_factor[done],
                        first * width + done, min(n_rows * width - done, GAMMAS_AT_ONCE),
                    )
                    done += GAMMAS_AT_ONCE
                normalise_rows(&gamma[first, 0], &log_factor[0], n_rows, width)
                first += n_rows

    in_threads(draw_share, [height * share // n_threads for share in range(n_threads + 1)])
    return drawn
