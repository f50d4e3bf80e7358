"""(F7) and (F8): an id's posterior in every group at once, with a group in each lane."""


cdef struct Beliefs:  # WIDE groups' Gaussians over (U, traits), given what has been seen so far
    Lanes gain[2 * MAX_SIZE]  # Σz
    double likelihood[WIDE]
    double log_likelihood[WIDE]  # a further part, which would underflow
    Lanes* mean
    Lanes* covariance  # [i * n_rows + j], for i ≤ j
    Py_ssize_t n_rows
    Py_ssize_t unused  # keeps the next block's lanes aligned


cdef inline void move(Beliefs* b, Py_ssize_t size, Lanes slope, Lanes curvature) noexcept nogil:
    """μ += slope Σz and Σ -= curvature Σz z'Σ, in the first `size` dimensions."""
    cdef Lanes scaled
    cdef Lanes* row
    cdef Py_ssize_t i, j
    for i in range(1, size):
        b.mean[i] = b.mean[i] + slope * b.gain[i]
        scaled, row = curvature * b.gain[i], b.covariance + i * b.n_rows
        for j in range(i, size):
            row[j] = row[j] - scaled * b.gain[j]


cdef inline void project(
    Beliefs* b, Py_ssize_t size, const float* z, Lanes* m, Lanes* variance
) noexcept nogil:
    """The gain Σz, and the mean and variance of U · z."""
    cdef Lanes total, mean = b.mean[0] * z[0], square = b.covariance[0]  # which is 0
    cdef Lanes* row
    cdef Py_ssize_t i, j
    for i in range(size - 1, 0, -1):  # upwards, so that a row adds to gains that have been begun
        row = b.covariance + i * b.n_rows
        total = row[i] * z[i]
        for j in range(i + 1, size):
            total = total + row[j] * z[j]
            b.gain[j] = b.gain[j] + row[j] * z[i]
        b.gain[i] = total
    for i in range(1, size):
        mean = mean + b.mean[i] * z[i]
        square = square + b.gain[i] * z[i]
    m[0], variance[0] = mean, square


cdef inline void see_number(
    Beliefs* b, Py_ssize_t size, Lanes residual, Lanes variance, float noise
) noexcept nogil:
    """(F7) for a number that is seen with Gaussian noise. The gain must be in place."""
    cdef float precision[WIDE]
    cdef Py_ssize_t k
    for k in range(WIDE):
        precision[k] = <float>1 / (fabsf(each(&variance)[k]) + noise)
        b.likelihood[k] *= sqrtf(precision[k])
        b.log_likelihood[k] -= <float>0.5 * each(&residual)[k] * each(&residual)[k] * precision[k]
    move(b, size, residual * (<Lanes*>precision)[0], (<Lanes*>precision)[0])


cdef void see_trait(Beliefs* b, Py_ssize_t last, float seen, float noise) noexcept nogil:
    """Condition on the last dimension, which is not needed afterwards."""
    cdef Py_ssize_t i
    for i in range(1, last):
        b.gain[i] = b.covariance[i * b.n_rows + last]
    see_number(b, last, seen - b.mean[last], b.covariance[last * b.n_rows + last], noise)


cdef void see_rating(
    Beliefs* blocks, Py_ssize_t n_blocks, const Packing* p, const float* partner, float below,
    float above, float* scratch,
) noexcept nogil:
    """(F7) for one rating, in every group. `scratch` has room for five numbers a group."""
    cdef Py_ssize_t K = n_blocks * WIDE, size = p.size, block, i, j, k, at
    cdef float* m = scratch
    cdef float* variance = scratch + K
    cdef float* slope = scratch + 2 * K
    cdef float* curvature = scratch + 3 * K
    cdef float* chance = scratch + 4 * K
    cdef float z[MAX_SIZE]
    cdef float spread[MAX_PACKED]  # the partner's covariance, counted as in (F2)
    cdef Lanes by_mean, by_covariance, total
    cdef Lanes* row
    cdef Beliefs* b
    for i in range(size):
        z[i] = partner[other_side(i)]
    at = 0
    for i in range(size):
        for j in range(i, size):
            spread[at] = (partner[p.partner[at]] - z[i] * z[j]) * p.times[at]
            at += 1
    for block in range(n_blocks):
        b = blocks + block
        project(b, size, z, <Lanes*>m + block, <Lanes*>variance + block)
        at, total = 0, (<Lanes*>variance)[block]
        for i in range(size):
            row = b.covariance + i * b.n_rows
            by_mean = by_covariance = b.covariance[0]
            for j in range(i, size):
                by_mean = by_mean + b.mean[j] * spread[at]
                by_covariance = by_covariance + row[j] * spread[at]
                at += 1
            total = total + (by_covariance + by_mean * b.mean[i])
        (<Lanes*>variance)[block] = total
    weigh_rating(K, m, variance, below, above, slope, curvature, chance)
    for block in range(n_blocks):
        for k in range(WIDE):
            blocks[block].likelihood[k] *= chance[block * WIDE + k]
        move(blocks + block, size, (<Lanes*>slope)[block], (<Lanes*>curvature)[block])


cdef inline void weigh_rating(
    Py_ssize_t K, const float* m, const float* variance, float below, float above, float* slope,
    float* curvature, float* chance,
) noexcept nogil:
    cdef float kappa, upper, lower, w, limit
    cdef Py_ssize_t k
    for k in range(K):
        kappa = moderation(variance[k])
        upper, lower = logistic(kappa * (m[k] - below)), logistic(kappa * (m[k] - above))
        w = kappa * kappa * (upper * (<float>1 - upper) + lower * (<float>1 - lower))
        limit = <float>1 / max(w * (variance[k] + <float>2), <float>1)
        # This is upper - lower, in a form that keeps its digits when both are near 1.
        chance[k] = max(upper * logistic(kappa * (above - m[k])) * (
            <float>2 - <float>1 / logistic(kappa * (above - below))), <float>1e-7)
        slope[k] = limit * kappa * (<float>1 - upper - lower)
        curvature[k] = limit * w


cdef void as_observations(
    const Packing* p, const float* curvature, const float* pull, float* z
) noexcept nogil:
    """Write (J, h) as numbers that are 0 up to unit noise: row i of z times U, by Cholesky."""
    cdef double rest[MAX_SIZE][MAX_SIZE]  # column 0 holds -h
    cdef double root, ridge = 1e-9
    cdef Py_ssize_t i, j, pivot, size = p.size
    for i in range(1, size):
        ridge += 1e-6 * curvature[p.partner[p.place[i][i]]]  # J may be singular
    for i in range(1, size):
        for j in range(size):
            rest[i][j] = curvature[p.partner[p.place[i][j]]] + (ridge if i == j else 0)
        rest[i][0] -= pull[other_side(i)]
    for pivot in range(1, size):
        root = 1 / sqrt(max(rest[pivot][pivot], ridge))
        for j in range(size):
            rest[pivot][j] *= root
            z[(pivot - 1) * size + j] = <float>rest[pivot][j]
        for i in range(pivot + 1, size):
            for j in range(size):
                rest[i][j] -= rest[pivot][i] * rest[pivot][j]


cdef Py_ssize_t merge_groups(
    const Packing* p, Beliefs* blocks, Py_ssize_t K, const double* weights, const float* metric,
    double tolerance, Py_ssize_t most, float* scratch, float* out_weights, float* out,
) noexcept nogil:
    """(F8). Returns how many components it has written. `scratch` holds (size + 2) K numbers."""
    cdef Py_ssize_t size = p.size, width = p.n_blocks * WIDE, i, j, k, block, leader = 0, n = 0
    cdef float* gaps = scratch  # from each group to its leader
    cdef float* joined = scratch + K
    cdef float* places = scratch + 2 * K  # [i, k]
    cdef Lanes gap, total
    cdef Lanes* shares = <Lanes*>places  # once the places have served
    cdef Beliefs* b
    cdef double error, worst, mass
    cdef Py_ssize_t component
    cdef bint is_member
    for block in range(K // WIDE):
        b = blocks + block
        for i in range(1, size):
            total = b.covariance[0]
            for j in range(1, size):
                total = total + b.mean[j] * metric[(i - 1) * (size - 1) + j - 1]
            (<Lanes*>(places + i * K))[block] = total
    for k in range(K):
        gaps[k], joined[k] = 1e30, 0
        if weights[k] > weights[leader]:
            leader = k
    while n < most:
        for block in range(K // WIDE):
            total = blocks.covariance[0]
            for i in range(1, size):
                gap = (<Lanes*>(places + i * K))[block] - places[i * K + leader]
                total = total + gap * gap
            for k in range(WIDE):
                if each(&total)[k] < gaps[block * WIDE + k]:
                    gaps[block * WIDE + k], joined[block * WIDE + k] = each(&total)[k], n
        n += 1
        error = worst = 0
        for k in range(K):
            error += weights[k] * gaps[k]
            if weights[k] * gaps[k] > worst:
                worst, leader = weights[k] * gaps[k], k
        if not error > tolerance:
            break
    memset(out, 0, n * width * sizeof(float))
    for component in range(n):
        mass = 0
        for k in range(K):
            mass += weights[k] * (joined[k] == component)
        out_weights[component] = <float>mass
        for k in range(K):
            is_member = joined[k] == component and weights[k] > 1e-12 * mass  # no subnormals
            places[k] = <float>(weights[k] / mass) if is_member else 0
        for i in range(size):
            for j in range(i, size):
                total = blocks.covariance[0]
                for block in range(K // WIDE):
                    b = blocks + block
                    total = total + shares[block] * (
                        b.covariance[i * b.n_rows + j] + b.mean[i] * b.mean[j])
                out[component * width + p.place[i][j]] = across(each(&total))
    return n


def infer_ids(
    const int64_t[::1] starts, const int32_t[::1] others, const uint8_t[::1] levels,
    const float[:, ::1] other, const float[::1] edges, const float[:, ::1] own,
    const double[::1] log_prior, const float[:, :, ::1] groups,
    const double[:, ::1] traits, const double[:, ::1] noise,
    const float[:, ::1] metric, Py_ssize_t n_one_by_one, double tolerance, Py_ssize_t most,
):
    """(F7) and (F8) for each id: its number of components, their weights and their moments.

    `groups` is [block, the means and then the covariances, lane].
    """
    cdef Py_ssize_t n_ids = own.shape[0], width = own.shape[1], size = metric.shape[0] + 1
    cdef Py_ssize_t n_rows = size + traits.shape[1], K = log_prior.shape[0]
    cdef Packing p = packing(size, width)
    cdef Rated rated = checked(starts, others, levels, other, edges, n_ids, width)
    if not (
        0 < K == groups.shape[0] * WIDE and groups.shape[1] == n_rows * (n_rows + 1)
        and groups.shape[2] == WIDE and n_rows <= 2 * MAX_SIZE and metric.shape[1] == size - 1
        and traits.shape[0] == noise.shape[0] == n_ids and traits.shape[1] == noise.shape[1]
        and most > 0 and n_one_by_one >= 0
    ):
        raise ValueError("The groups and the traits do not fit the ids.")
    all_counts = np.empty(n_ids, np.int64)
    all_weights = np.empty(n_ids * most, np.float32)
    all_moments = np.empty((n_ids * most, width), np.float32)
    cdef int64_t[::1] counts = all_counts
    cdef float[::1] out_weights = all_weights, scratch = blank((size + 5) * K)
    cdef float[:, ::1] out = all_moments
    cdef float[:, :, ::1] state = blank(groups.shape[0], groups.shape[1], WIDE)
    cdef float[:, ::1] observations = np.empty((size, size), np.float32)
    cdef double[::1] weights = np.empty(K)
    cdef float[::1] room = blank(groups.shape[0] * sizeof(Beliefs) // sizeof(float))
    cdef Beliefs* blocks = <Beliefs*>&room[0]
    cdef Beliefs* b
    cdef float curvature[MAX_PACKED]
    cdef float pull[MAX_SIZE + PADDING]
    cdef Lanes m, variance
    cdef double best, total
    cdef Py_ssize_t id, block, i, j, k, n, at, split, written = 0
    with nogil:
        for id in range(n_ids):
            split = max(starts[id], starts[id + 1] - n_one_by_one)
            if split > starts[id]:
                sum_evidence(&p, &rated, starts[id], split, &own[id, 0], curvature, pull)
                as_observations(&p, curvature, pull, &observations[0, 0])

            for block in range(groups.shape[0]):
                b = blocks + block
                b.n_rows, b.mean = n_rows, <Lanes*>&state[block, 0, 0]
                b.covariance = b.mean + n_rows
                memcpy(b.mean, &groups[block, 0, 0], n_rows * sizeof(Lanes))
                for i in range(1, n_rows):
                    at = n_rows + i * n_rows + i
                    memcpy(b.mean + at, &groups[block, at, 0], (n_rows - i) * sizeof(Lanes))
                for k in range(WIDE):
                    b.likelihood[k], b.log_likelihood[k] = 1, log_prior[block * WIDE + k]
                for i in range(n_rows - size - 1, -1, -1):
                    if noise[id, i] < 1e30:
                        see_trait(b, size + i, <float>traits[id, i], <float>noise[id, i])
                for i in range(size - 1 if split > starts[id] else 0):
                    project(b, size, &observations[i, 0], &m, &variance)
                    see_number(b, size, -m, variance, 1)
            for n in range(split, starts[id + 1]):
                see_rating(
                    blocks, groups.shape[0], &p, &other[others[n], 0], edges[levels[n]],
                    edges[levels[n] + 1], &scratch[0],
                )
            for k in range(K):
                b = blocks + k // WIDE
                weights[k] = b.log_likelihood[k % WIDE] + log(b.likelihood[k % WIDE] + 1e-300)

            best, total = weights[0], 0
            for k in range(K):
                best = max(best, weights[k])
            for k in range(K):
                weights[k] = exp(max(weights[k] - best, -100))
                total += weights[k]
            for k in range(K):
                weights[k] /= total
            counts[id] = merge_groups(
                &p, blocks, K, &weights[0], &metric[0, 0], tolerance, most, &scratch[0],
                &out_weights[written], &out[written, 0],
            )
            written += counts[id]
    return all_counts, all_weights[:written].copy(), all_moments[:written].copy()
