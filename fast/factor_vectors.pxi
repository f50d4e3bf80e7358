"""(F4) and (F5): one side's Gaussians, given the other's."""


cdef enum:
    CACHE_LINE = 16  # floats
    CACHE = 1 << 18  # floats, about as many as stay near one core


cdef struct Rated:
    Py_ssize_t n_levels
    Py_ssize_t n_fetched  # ratings whose rows are asked for early: none if all rows fit the cache
    const int32_t* others
    const uint8_t* levels
    const float* moments  # of the other side
    const float* edges  # level r lies between edges[r] and edges[r + 1]


cdef inline void at_both_edges(
    const Rated* rated, const uint8_t* levels, const float* m, const float* kappa, float* upper,
    float* lower, Py_ssize_t n,
) noexcept nogil:
    """(F3) at the cuts below and above each rating: the p and q of (F4)."""
    cdef float cut = rated.edges[1], chance
    cdef Py_ssize_t i
    if rated.n_levels == 2:  # one edge is infinitely far, which halves the work
        for i in range(n):
            chance = logistic(kappa[i] * (m[i] - cut))
            upper[i] = chance if levels[i] else <float>1
            lower[i] = <float>0 if levels[i] else chance
        return
    for i in range(n):  # a look-up would keep the next loop from being vectorised
        upper[i], lower[i] = rated.edges[levels[i]], rated.edges[levels[i] + 1]
    for i in range(n):
        upper[i] = logistic(kappa[i] * (m[i] - upper[i]))
        lower[i] = logistic(kappa[i] * (m[i] - lower[i]))


cdef void sum_evidence(
    const Packing* p, const Rated* rated, Py_ssize_t first, Py_ssize_t last, const float* own,
    float* curvature, float* pull,
) noexcept nogil:
    """(F4), in the other side's order: Σ w E[V V'] and Σ (g + w m) E[V]."""
    cdef float for_mean[MAX_SIZE + PADDING]
    cdef float for_square[MAX_PACKED]
    cdef float m[BATCH]
    cdef float square[BATCH]
    cdef float kappa[BATCH]
    cdef float upper[BATCH]
    cdef float lower[BATCH]
    cdef float w[BATCH + 3]
    cdef float target[BATCH + 3]
    cdef const float* rows[BATCH + 3]
    cdef float g
    cdef Py_ssize_t n_blocks = p.n_blocks, n_mean_blocks = p.n_mean_blocks
    cdef Py_ssize_t width = n_blocks * WIDE, i, n, ahead, line
    as_multipliers(p, own, for_mean, for_square)
    memset(curvature, 0, width * sizeof(float))
    memset(pull, 0, n_mean_blocks * WIDE * sizeof(float))
    while first < last:
        n = min(last - first, BATCH)
        for i in range(n):
            rows[i] = rated.moments + rated.others[first + i] * width
        for i in range(n, n + 3):  # fill up the last four
            rows[i], w[i], target[i] = rows[0], 0, 0
        dot_rows(<Lanes*>for_mean, <const Lanes**>rows, m, n, n_mean_blocks)
        dot_rows(<Lanes*>for_square, <const Lanes**>rows, square, n, n_blocks)
        for i in range(n):
            kappa[i] = moderation(square[i] - m[i] * m[i])
        at_both_edges(rated, rated.levels + first, m, kappa, upper, lower, n)
        for i in range(n):
            g = <float>1 - upper[i] - lower[i]
            w[i] = upper[i] * (<float>1 - upper[i]) + lower[i] * (<float>1 - lower[i])
            w[i] = kappa[i] * max(w[i], <float>0.25 * fabsf(g))
            target[i] = g + w[i] * m[i]
        for i in range(0, n, 4):  # these rows are in the cache, so the next batch's can be fetched
            for ahead in range(first + BATCH + i, min(first + BATCH + i + 4, rated.n_fetched)):
                for line in range((width + CACHE_LINE - 1) // CACHE_LINE):
                    prefetch(rated.moments + rated.others[ahead] * width + line * CACHE_LINE)
            add_rows(<Lanes*>curvature, <const Lanes**>rows + i, w + i, 4, n_blocks)
        add_rows(<Lanes*>pull, <const Lanes**>rows, target, n, n_mean_blocks)
        first += n


cdef void sweep_out(const Packing* p, Lanes* A) noexcept nogil:
    """The sweep operator on all but row 0 turns [[·, h'], [h, J]] into [[·, μ'], [μ, -J⁻¹]]."""
    cdef Lanes column[MAX_SIZE]
    cdef Lanes inverse, scaled
    cdef Py_ssize_t pivot, i, j, at, size = p.size
    for pivot in range(1, size):
        inverse = A[p.place[pivot][pivot]]
        for i in range(WIDE):
            each(&inverse)[i] = 1 / each(&inverse)[i]
        for i in range(size):
            column[i] = A[p.place[pivot][i]]
        at = 0
        for i in range(size):
            scaled = column[i] * inverse
            for j in range(i, size):
                A[at] = A[at] - scaled * column[j]
                at += 1
        for i in range(size):
            A[p.place[pivot][i]] = column[i] * inverse
        A[p.place[pivot][pivot]] = -inverse


cdef Rated checked(
    const int64_t[::1] starts, const int32_t[::1] others, const uint8_t[::1] levels,
    const float[:, ::1] moments, const float[::1] edges, Py_ssize_t n_ids, Py_ssize_t width,
) except *:
    cdef Py_ssize_t n
    cdef uint32_t most_other = 0
    cdef uint8_t most_level = 0
    cdef bint is_sorted = starts.shape[0] == n_ids + 1 and starts[0] >= 0
    for n in range(n_ids if is_sorted else 0):
        is_sorted &= starts[n] <= starts[n + 1]
    if not (is_sorted and starts[n_ids] <= others.shape[0] == levels.shape[0]):
        raise ValueError("starts must give each id a run of the ratings.")
    with nogil:
        for n in range(starts[0], starts[n_ids]):
            most_other = max(most_other, <uint32_t>others[n])
            most_level = max(most_level, levels[n])
    if not (
        most_other < moments.shape[0] and most_level + 1 < edges.shape[0]
        and moments.shape[1] == width
    ):
        raise ValueError("The ratings do not fit the other side's moments and the cuts.")
    n = others.shape[0] if moments.shape[0] * width > CACHE else 0
    with cython.boundscheck(False):  # there may be no ratings
        return Rated(edges.shape[0] - 1, n, &others[0], &levels[0], &moments[0, 0], &edges[0])


def update_vectors(
    const int64_t[::1] starts, const int32_t[::1] others, const uint8_t[::1] levels,
    const float[:, ::1] other, const float[::1] edges, const float[:, ::1] own,
    const float[:, ::1] prior_means, const float[:, ::1] prior_precision, float[:, ::1] natural,
    float step,
):
    """(F4) and (F5) for each id: its new moments. `natural` is updated in place."""
    cdef Py_ssize_t n_ids = own.shape[0], size = prior_means.shape[1] + 1
    cdef Packing p = packing(size, own.shape[1])
    cdef Rated rated = checked(starts, others, levels, other, edges, n_ids, own.shape[1])
    if not (
        prior_means.shape[0] == natural.shape[0] == n_ids and natural.shape[1] == own.shape[1]
        and prior_precision.shape[0] == prior_precision.shape[1] == size - 1
    ):
        raise ValueError("The prior does not fit the ids.")
    updated = np.zeros((n_ids, own.shape[1]), np.float32)
    cdef float[:, ::1] new = updated
    cdef float[:, ::1] system = blank(own.shape[1], WIDE)
    cdef Lanes* A = <Lanes*>&system[0, 0]
    cdef float curvature[MAX_PACKED]
    cdef float pull[MAX_SIZE + PADDING]
    cdef float prior[MAX_PACKED]
    cdef float prior_pull[MAX_SIZE]  # the precision times the mean
    cdef Py_ssize_t first = 0, n, lane, id, i, j, at, n_packed = size * (size + 1) // 2
    cdef float* row
    cdef float h
    for i in range(1, size):
        for j in range(i, size):
            prior[p.place[i][j]] = prior_precision[i - 1, j - 1]
    with nogil:
        while first < n_ids:
            n = min(n_ids - first, WIDE)
            for lane in range(WIDE):
                id = first + min(lane, n - 1)  # spare lanes repeat the last id
                row = &natural[id, 0]
                if lane < n:
                    sum_evidence(
                        &p, &rated, starts[id], starts[id + 1], &own[id, 0], curvature, pull)
                    memset(prior_pull, 0, sizeof(prior_pull))
                    for j in range(size - 1):
                        for i in range(size - 1):
                            prior_pull[i] += prior_means[id, j] * prior_precision[j, i]
                    for i in range(1, size):
                        h = pull[other_side(i)] - curvature[p.partner[i]]
                        row[i] += step * (h + prior_pull[i - 1] - row[i])
                    for at in range(size, n_packed):
                        row[at] += step * (curvature[p.partner[at]] + prior[at] - row[at])
                for at in range(n_packed):
                    system[at, lane] = row[at]
            sweep_out(&p, A)
            for i in range(1, size):
                for j in range(i, size):
                    at = p.place[i][j]
                    A[at] = A[i] * A[j] - A[at]
            for lane in range(n):
                row = &new[first + lane, 0]
                row[0] = 1
                for at in range(1, n_packed):
                    row[at] = system[at, lane]
            first += n
    return updated
