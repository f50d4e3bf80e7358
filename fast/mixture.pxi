"""One EM step of the selection mixture, a user at a time, so that no table of q is ever held."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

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
    LOOK_AHEAD = 8  # selections; in a large catalogue each item's row is a cache miss


cdef inline void share_out(double* x, Py_ssize_t C, double amount) noexcept nogil:
    """Scale x to sum to `amount`. If it is all 0, share equally."""
    cdef double even = 0, odd = 0, scale
    cdef Py_ssize_t c
    for c in range(C // 2):
        even += x[2 * c]
        odd += x[2 * c + 1]
    if C % 2:
        even += x[C - 1]
    if even + odd > 0:
        scale = amount / (even + odd)
        for c in range(C):
            x[c] *= scale
    else:
        for c in range(C):
            x[c] = amount / C


def mixture_em(
    const int64_t[::1] starts, const int32_t[::1] items, const double[::1] s,
    const double[:, ::1] p, const double[:, ::1] w, const double[::1] alpha, bint leave_one_out,
):
    """The new p, and the counts n(a, c). User u has the selections starts[u]:starts[u + 1]."""
    cdef Py_ssize_t C = p.shape[1], last = items.shape[0] - 1, u, i, c, first
    new_p, item_counts = np.empty_like(p), np.zeros_like(w)
    cdef double[:, ::1] p_bar = new_p, n_a = item_counts
    cdef double[:, ::1] shares = np.empty((np.diff(starts).max(initial=1), C))  # s q, of one user
    cdef double[::1] first_counts = np.empty(C)
    cdef double* n_u = &first_counts[0]
    cdef double* q
    cdef double* row
    cdef double* own
    cdef const double* weight
    cdef const double* preference
    with nogil:
        for u in range(p.shape[0]):
            first, preference, own = starts[u], &p[u, 0], &p_bar[u, 0]
            for c in range(C):
                n_u[c] = own[c] = alpha[c]
            for i in range(first, starts[u + 1]):
                for c in range(0, C, 8):
                    fetch_early(&w[items[min(i + LOOK_AHEAD, last)], c])
                    fetch_early(&n_a[items[i], c])
                q, weight = &shares[i - first, 0], &w[items[i], 0]
                for c in range(C):
                    q[c] = preference[c] * weight[c]
                share_out(q, C, s[i])
                for c in range(C):
                    n_u[c] += q[c]
            for i in range(first, starts[u + 1]):
                q, weight, row = &shares[i - first, 0], &w[items[i], 0], &n_a[items[i], 0]
                if leave_one_out:
                    for c in range(C):
                        q[c] = (n_u[c] - q[c]) * weight[c]
                    share_out(q, C, s[i])
                for c in range(C):
                    own[c] += q[c]
                for c in range(C):
                    row[c] += q[c]
            share_out(own, C, 1)
    return new_p, item_counts
