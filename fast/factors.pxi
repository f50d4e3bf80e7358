"""The loops of `TwoWayFactors`. reference/two_way_factors.py has the equations, F1 to F8.

An id is the packed upper triangle of E[U U'], with U = (1, offset, factors), so its first entries
are the means. Every inner loop runs over a fixed number of lanes, which becomes a few vector
instructions: the lanes are a row's entries in (F2) and (F4), ids in (F5), and groups in (F7).
"""

import numpy as np

cimport cython
from libc.math cimport exp, fabsf, log, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from twoway.reference.moments import blank

# GCC and Clang do arithmetic on eight floats as on one, and can ask for memory ahead of its use.
# Other compilers get a single lane.
cdef extern from *:
    """
    #if defined(__GNUC__)
    typedef float twoway_lanes __attribute__((vector_size(32), aligned(4)));
    #define twoway_prefetch(address) __builtin_prefetch(address, 0, 2)
    #else
    typedef float twoway_lanes;
    #define twoway_prefetch(address)
    #endif
    enum { TWOWAY_WIDE = sizeof(twoway_lanes) / sizeof(float) };
    """
    ctypedef float Lanes "twoway_lanes"
    enum: WIDE "TWOWAY_WIDE"
    void prefetch "twoway_prefetch"(const void* address) noexcept nogil

cdef enum:
    PADDING = 8  # a packed row's length is a multiple of this
    MAX_SIZE = 34  # of U
    MAX_PACKED = 600
    BATCH = 64  # ratings that one pass covers, so that their rows stay in the cache

N_LANES = WIDE


cdef inline float* each(const Lanes* lanes) noexcept nogil:
    """The lanes one by one, for a loop that the compiler vectorises by itself."""
    return <float*>lanes


cdef inline float across(const float* x) noexcept nogil:
    if WIDE == 1:
        return x[0]
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))


cdef inline float logistic(float x) noexcept nogil:
    """σ(x), with exp(-x) = 2ⁿ exp(rest) by a polynomial, because a call would not vectorise."""
    cdef float whole, rest, power
    cdef int32_t exponent
    x = max(min(-x, <float>40), <float>-40)
    exponent = <int32_t>(x * <float>1.44269504 + <float>127.5)
    whole = <float>(exponent - 127)
    rest = (x - whole * <float>0.693359375) + whole * <float>2.12194440e-4
    exponent <<= 23
    memcpy(&power, &exponent, 4)
    power *= <float>1 + rest * (<float>1 + rest * (<float>0.5 + rest * (<float>0.166665052 + rest * (
        <float>0.0416662 + rest * (<float>0.008369 + rest * <float>0.001394)))))
    return <float>1 / (<float>1 + power)


cdef inline float moderation(float variance) noexcept nogil:
    """κ of (F3)."""
    return <float>1 / sqrtf(<float>1 + <float>0.392699082 * max(variance, <float>0))


cdef inline void sum_lanes(const Lanes* products, float* sums, Py_ssize_t n) noexcept nogil:
    """Finish many dot products at once, which is quicker than finishing each by itself."""
    cdef Py_ssize_t i
    for i in range(n):
        sums[i] = across(each(products + i))


cdef inline Lanes dot(const Lanes* x, const Lanes* y, Py_ssize_t n_blocks) noexcept nogil:
    cdef Lanes total = x[0] * y[0]
    cdef Py_ssize_t k
    for k in range(1, n_blocks):
        total = total + x[k] * y[k]
    return total


cdef inline void dot_rows(
    const Lanes* x, const Lanes** rows, float* sums, Py_ssize_t n, Py_ssize_t n_blocks
) noexcept nogil:
    """sums[i] = x · rows[i]. Four rows share each load of x."""
    cdef Lanes products[BATCH]
    cdef Lanes a, b, c, d
    cdef (const Lanes*) A, B, C, D
    cdef Py_ssize_t i, k
    for i in range((n + 3) // 4):
        A, B, C, D = rows[4 * i], rows[4 * i + 1], rows[4 * i + 2], rows[4 * i + 3]
        a, b, c, d = x[0] * A[0], x[0] * B[0], x[0] * C[0], x[0] * D[0]
        for k in range(1, n_blocks):
            a, b, c, d = a + x[k] * A[k], b + x[k] * B[k], c + x[k] * C[k], d + x[k] * D[k]
        products[4 * i], products[4 * i + 1], products[4 * i + 2], products[4 * i + 3] = a, b, c, d
    sum_lanes(products, sums, n)


cdef inline void add_rows(
    Lanes* total, const Lanes** rows, const float* weights, Py_ssize_t n, Py_ssize_t n_blocks
) noexcept nogil:
    """total += Σ weights[i] rows[i]. Four rows share each load and store of the total."""
    cdef Py_ssize_t four, k
    cdef float a, b, c, d
    cdef (const Lanes*) A, B, C, D
    for four in range((n + 3) // 4):
        a, b, c, d = weights[0], weights[1], weights[2], weights[3]
        A, B, C, D = rows[0], rows[1], rows[2], rows[3]
        for k in range(n_blocks):
            total[k] = total[k] + ((a * A[k] + b * B[k]) + (c * C[k] + d * D[k]))
        rows += 4
        weights += 4


cdef inline Py_ssize_t other_side(Py_ssize_t i) noexcept nogil:
    """Where U's entry i finds its partner in the other id's vector: 1 meets the offset."""
    return 1 - i if i < 2 else i


cdef struct Packing:
    Py_ssize_t size, n_blocks, n_mean_blocks
    int32_t place[MAX_SIZE][MAX_SIZE]  # of entry (i, j) in a packed row
    int32_t partner[MAX_PACKED]  # the place that each place meets in the other id's row
    float times[MAX_PACKED]  # how often it stands in the whole matrix


cdef Packing packing(Py_ssize_t size, Py_ssize_t width) except *:
    cdef Packing p
    cdef Py_ssize_t i, j, at = 0
    cdef Py_ssize_t n_packed = size * (size + 1) // 2
    if not (2 <= size <= MAX_SIZE and width == (n_packed + PADDING - 1) // PADDING * PADDING):
        raise ValueError("The packed moments do not have the width of their number of factors.")
    memset(&p, 0, sizeof(p))
    p.size, p.n_blocks, p.n_mean_blocks = size, width // WIDE, (size + WIDE - 1) // WIDE
    for i in range(size):
        for j in range(i, size):
            p.place[i][j] = p.place[j][i] = at
            at += 1
    for i in range(size):
        for j in range(i, size):
            p.partner[p.place[i][j]] = p.place[other_side(i)][other_side(j)]
            p.times[p.place[i][j]] = 1 if i == j else 2
    return p


cdef inline void as_multipliers(
    const Packing* p, const float* own, float* for_mean, float* for_square
) noexcept nogil:
    """Two rows whose dot products with the other id's row are E[η] and E[η²]: (F2)."""
    cdef Py_ssize_t at
    for at in range(p.n_mean_blocks * WIDE):
        for_mean[at] = own[other_side(at)] if at < p.size else 0
    for at in range(p.n_blocks * WIDE):
        for_square[at] = own[p.partner[at]] * p.times[at]


include "factor_pairs.pxi"
include "factor_vectors.pxi"
include "factor_groups.pxi"
