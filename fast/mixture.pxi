"""One EM step of the selection mixture, a user at a time, so that no table of q is ever held.

Rows are padded with zeros to whole blocks of clusters, and a block is one vector instruction.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define TWOWAY_FETCH(address) __builtin_prefetch(address)
    #else
    #define TWOWAY_FETCH(address)
    #endif
    """
    void fetch_early "TWOWAY_FETCH"(const void* address) noexcept nogil

cdef enum:
    BLOCK = 4  # clusters
    LOOK_AHEAD = 8  # selections; in a large catalogue each item's row is a cache miss


cdef inline double weigh(
    double* q, const double* x, const double* w, Py_ssize_t n_blocks
) noexcept nogil:
    """q = x * w. Returns the sum of q."""
    cdef double part[BLOCK]
    cdef double total[BLOCK]
    cdef Py_ssize_t b, k
    for k in range(BLOCK):
        total[k] = 0
    for b in range(n_blocks):
        fetch_early(q)  # a call keeps GCC vectorising within a block, not across blocks
        for k in range(BLOCK):
            part[k] = x[b * BLOCK + k] * w[b * BLOCK + k]
        for k in range(BLOCK):
            q[b * BLOCK + k] = part[k]
            total[k] += part[k]
    return (total[0] + total[2]) + (total[1] + total[3])


cdef inline void add(
    double* out, const double* x, double scale, const double* q, Py_ssize_t n_blocks
) noexcept nogil:
    """out = x + scale * q."""
    cdef double part[BLOCK]
    cdef Py_ssize_t b, k
    for b in range(n_blocks):
        fetch_early(q)
        for k in range(BLOCK):
            part[k] = x[b * BLOCK + k] + scale * q[b * BLOCK + k]
        for k in range(BLOCK):
            out[b * BLOCK + k] = part[k]


def mixture_em(
    const int64_t[::1] starts, const int32_t[::1] items, const double[::1] s,
    const double[:, ::1] p, weights, prior, bint leave_one_out,
):
    """The new p, and the counts n(a, c). User u has the selections starts[u]:starts[u + 1]."""
    cdef Py_ssize_t C = p.shape[1], B = (C + BLOCK - 1) // BLOCK, width = B * BLOCK
    cdef Py_ssize_t last = items.shape[0] - 1, most = np.diff(starts).max(initial=1), u, i, j, c
    padded, item_counts = np.zeros((len(weights), width)), np.zeros((len(weights), width))
    padded[:, :C] = weights
    new_p, rows = np.empty_like(p), np.zeros((5, width))
    rows[0, :C] = prior
    cdef double[:, ::1] w = padded, n_a = item_counts, p_bar = new_p, row = rows
    cdef double[:, ::1] q = np.empty((most, width))  # one user's, not yet normalized
    cdef double[::1] scale = np.empty(most)  # s / Σ_c q
    cdef double* alpha = &row[0, 0]
    cdef double* preference = &row[1, 0]
    cdef double* n_u = &row[2, 0]
    cdef double* others = &row[3, 0]
    cdef double* new_n_u = &row[4, 0]
    cdef double total, alpha_total = rows[0].sum()
    with nogil:
        for u in range(p.shape[0]):
            memcpy(preference, &p[u, 0], C * sizeof(double))
            memcpy(n_u, alpha, width * sizeof(double))
            memcpy(new_n_u, alpha, width * sizeof(double))
            total = alpha_total
            for i in range(starts[u], starts[u + 1]):
                j = i - starts[u]
                for c in range(0, width, 8):
                    fetch_early(&w[items[min(i + LOOK_AHEAD, last)], c])
                    fetch_early(&n_a[items[i], c])
                scale[j] = s[i] / weigh(&q[j, 0], preference, &w[items[i], 0], B)
                add(n_u, n_u, scale[j], &q[j, 0], B)
                total += s[i]
            for i in range(starts[u], starts[u + 1]):
                j = i - starts[u]
                if leave_one_out:
                    add(others, n_u, -scale[j], &q[j, 0], B)
                    scale[j] = s[i] / weigh(&q[j, 0], others, &w[items[i], 0], B)
                add(new_n_u, new_n_u, scale[j], &q[j, 0], B)
                add(&n_a[items[i], 0], &n_a[items[i], 0], scale[j], &q[j, 0], B)
            total = 1 / total
            for c in range(C):
                p_bar[u, c] = new_n_u[c] * total
    return new_p, item_counts[:, :C]
