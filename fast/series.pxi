"""log, exp and cos as Taylor series, to within a few units of the last bit.

A call to the C library would keep a loop from being vectorised. The compiler unrolls each series,
and works out its coefficients.
"""

from libc.math cimport M_LN2, M_PI, M_SQRT1_2
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline uint64_t bits_of(double x) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &x, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double x
    memcpy(&x, &bits, 8)
    return x


cdef inline double series_log(double x) noexcept nogil:
    """log x = e log 2 + 2 (s + s³/3 + ...), where x = 2^e m > 0 and s = (m − 1) / (m + 1)."""
    # With the gap from √½ to 1 added, the exponent is the e that puts m between √½ and √2.
    cdef uint64_t exponent = (bits_of(x) + bits_of(1) - bits_of(M_SQRT1_2)) >> 52
    cdef double m = from_bits(bits_of(x) + bits_of(1) - (exponent << 52))
    cdef double e = from_bits(bits_of(2.0**52) + exponent) - (2.0**52 + 1023)
    cdef double s = (m - 1) / (m + 1), total = 2.0 / 19
    cdef int k
    for k in range(17, 0, -2):
        total = total * (s * s) + 2.0 / k
    return e * M_LN2 + s * total


cdef inline double series_exp(double x) noexcept nogil:
    """exp x = 2^e (1 + t + t²/2! + ...), where x = e log 2 + t and |x| < 700."""
    # Floats of this size are whole numbers, so the sum rounds to e and has it in its last bits.
    cdef double rounded = x * (1 / M_LN2) + 1.5 * 2.0**52
    cdef double t = x - (rounded - 1.5 * 2.0**52) * M_LN2
    cdef double coefficient = 1 / 479001600.0  # 1 / 12!
    cdef double total = coefficient
    cdef int k
    for k in range(12, 0, -1):
        coefficient *= k
        total = total * t + coefficient
    return from_bits(bits_of(total) + (bits_of(rounded) << 52))


cdef inline double series_cos_pi(double x) noexcept nogil:
    """cos πx = t − t³/3! + ..., where t = π (½ − x) and 0 ≤ x ≤ 1."""
    cdef double t = M_PI * (0.5 - x)
    cdef double coefficient = -1 / 121645100408832000.0  # −1 / 19!
    cdef double total = coefficient
    cdef int k
    for k in range(19, 1, -2):
        coefficient *= -k * (k - 1)
        total = total * (t * t) + coefficient
    return t * total
