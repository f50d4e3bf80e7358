"""The twin of `reference.plumbing.keyed_uniforms`. AVX2 multiplies 32-bit integers, but not 64."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

cdef enum:
    N_PARTS = 1 << 30  # a uniform is the middle of one of this many equal parts of (0, 1)


cdef inline int32_t uniform_part(uint64_t key, uint32_t n) noexcept nogil:
    """In which part the nth uniform lies, counting from 1."""
    cdef uint32_t x = (n * <uint32_t>0x9E3779B9U + <uint32_t>key) ^ <uint32_t>(key >> 32)
    x = (x ^ (x >> 16)) * <uint32_t>0x85EBCA6BU
    x = (x ^ (x >> 13)) * <uint32_t>0xC2B2AE35U
    return <int32_t>((x ^ (x >> 16)) >> 2) + 1


cdef inline double as_uniform(int32_t part) noexcept nogil:
    return (part - 0.5) / N_PARTS


cdef inline double keyed_uniform(uint64_t key, uint32_t n) noexcept nogil:
    return as_uniform(uniform_part(key, n))
