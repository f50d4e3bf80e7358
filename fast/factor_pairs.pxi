"""(F2) and (F3) for given pairs of ids."""


@cython.final
cdef class Multipliers:
    """The users' `as_multipliers`. Each is made when first needed, and kept until it is pushed out."""

    cdef Packing p
    cdef const float[:, ::1] users, items
    cdef int64_t[::1] owners
    cdef float[:, ::1] slots
    cdef Lanes means[BATCH]
    cdef Lanes squares[BATCH]

    def __cinit__(self, users, items, Py_ssize_t size, Py_ssize_t n_pairs):
        self.users, self.items, self.p = users, items, packing(size, users.shape[1])
        if items.shape[1] != users.shape[1]:
            raise ValueError("The users and the items have different numbers of factors.")
        self.owners = np.full(4096 if n_pairs > 4096 else 16, -1, np.int64)
        self.slots = np.empty((len(self.owners), 2 * users.shape[1]), np.float32)

    cdef inline void multiply(self, Py_ssize_t at, int64_t user, int64_t item) noexcept nogil:
        """Put this pair's products in place `at` of the batch."""
        cdef Py_ssize_t slot = user & (self.owners.shape[0] - 1), n_mean = self.p.n_mean_blocks
        cdef Lanes* own = <Lanes*>&self.slots[slot, 0]
        cdef const Lanes* other = <const Lanes*>&self.items[item, 0]
        if self.owners[slot] != user:
            self.owners[slot] = user
            as_multipliers(&self.p, &self.users[user, 0], each(own), each(own + n_mean))
        self.means[at] = dot(own, other, n_mean)
        self.squares[at] = dot(own + n_mean, other, self.p.n_blocks)

    cdef inline void finish(self, Py_ssize_t n, float* m, float* variance) noexcept nogil:
        cdef Py_ssize_t i
        sum_lanes(self.means, m, n)
        sum_lanes(self.squares, variance, n)
        for i in range(n):
            variance[i] = max(variance[i] - m[i] * m[i], <float>0)


cdef bint runs_fit(const int64_t[::1] firsts, const int64_t[::1] sizes, Py_ssize_t n_rows) noexcept:
    cdef Py_ssize_t n
    cdef bint fits = firsts.shape[0] == sizes.shape[0]
    for n in range(firsts.shape[0] if fits else 0):
        fits &= (0 <= firsts[n] <= n_rows) & (0 < sizes[n] <= min(n_rows - firsts[n], 8))
    return fits


def pair_moments(users, items, const int64_t[::1] u, const int64_t[::1] d, Py_ssize_t size):
    """(F2) for the rows u[n] and d[n]: the means of the log-odds, and their variances."""
    cdef Py_ssize_t first = 0, i, n, N = u.shape[0]
    ones = np.ones(N, np.int64)
    if not (runs_fit(u, ones, len(users)) and runs_fit(d, ones, len(items))):
        raise ValueError("The pairs do not fit the moments.")
    cdef Multipliers pairs = Multipliers(users, items, size, N)
    both = np.empty((2, N), np.float32)
    cdef float[:, ::1] out = both
    with nogil:
        while first < N:
            n = min(N - first, BATCH)
            for i in range(n):
                pairs.multiply(i, u[first + i], d[first + i])
            pairs.finish(n, &out[0, first], &out[1, first])
            first += n
    return both[0], both[1]


def mean_above_cuts(
    const int64_t[::1] user_firsts, const int64_t[::1] user_sizes, const float[::1] user_weights,
    users, const int64_t[::1] item_firsts, const int64_t[::1] item_sizes,
    const float[::1] item_weights, items, const float[::1] cuts, Py_ssize_t size,
):
    """(F3) over every two components of each pair's ids, as [cut, pair]."""
    cdef Py_ssize_t N = user_firsts.shape[0], pair = 0, i, j, k, n, cut
    if not (
        item_firsts.shape[0] == N
        and runs_fit(user_firsts, user_sizes, min(len(users), user_weights.shape[0]))
        and runs_fit(item_firsts, item_sizes, min(len(items), item_weights.shape[0]))
    ):
        raise ValueError("The pairs do not fit the moments.")
    cdef Multipliers pairs = Multipliers(users, items, size, N)
    found = np.zeros((cuts.shape[0], N))
    cdef double[:, ::1] out = found
    cdef Py_ssize_t owner[BATCH]
    cdef float weight[BATCH]
    cdef float m[BATCH]
    cdef float kappa[BATCH]
    cdef float above[BATCH]
    with nogil:
        while pair < N:
            n = 0  # a batch takes whole pairs, of up to 8 x 8 terms
            while pair < N and n + user_sizes[pair] * item_sizes[pair] <= BATCH:
                for i in range(user_firsts[pair], user_firsts[pair] + user_sizes[pair]):
                    for j in range(item_firsts[pair], item_firsts[pair] + item_sizes[pair]):
                        pairs.multiply(n, i, j)
                        owner[n], weight[n] = pair, user_weights[i] * item_weights[j]
                        n += 1
                pair += 1
            pairs.finish(n, m, kappa)
            for k in range(n):
                kappa[k] = moderation(kappa[k])
            for cut in range(cuts.shape[0]):
                for k in range(n):
                    above[k] = weight[k] * logistic(kappa[k] * (m[k] - cuts[cut]))
                for k in range(n):
                    out[cut, owner[k]] += above[k]
    return found
