"""The two backends of the factor model agree: each step to rounding, and whole fits to 1e-3."""

import numpy as np
import pytest
from examples import all_pairs
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from worlds import draw_world, some_pairs

from twoway import Offsets, TwoWayFactors
from twoway.fast import builds, two_way_factors as fast
from twoway.reference import two_way_factors as reference
from twoway.reference.moments import Components, Groups, Rated, moments_of, pack

cases = given(
    seed=st.integers(0, 10**6), n_factors=st.integers(0, 12), n_levels=st.sampled_from([2, 3, 11])
)


def covariances(n, size, rng, scale=0.3):
    roots = rng.normal(0, scale / np.sqrt(size), (n, size, size))
    return roots @ roots.mT + 0.05 * np.eye(size)


def gaussians(n, size, rng):
    return pack(moments_of(rng.normal(0, 0.6, (n, size)), covariances(n, size, rng)))


def problem(seed, n_factors, n_levels, counts=(0, 1, 3, 20, 21, 70, 2, 5, 9)):
    """Ids with no ratings, a few and many, more of them than there are lanes."""
    rng, n = np.random.default_rng(seed), sum(counts)
    rated = Rated(np.cumsum([0, *counts]), rng.integers(30, size=n), rng.integers(n_levels, size=n))
    own, other = (gaussians(n_ids, n_factors + 1, rng) for n_ids in (len(counts), 30))
    return rng, (rated, own, other, np.sort(rng.normal(0, 2, n_levels - 1)))


def prior(rng, n_ids, size, n_traits=3, K=11):
    means = rng.normal(size=(K, size + n_traits))
    groups = Groups(rng.dirichlet(np.ones(K)), means, covariances(K, size + n_traits, rng, 1))
    noise = rng.choice([0.05, 1, np.inf], (n_ids, n_traits))
    return groups, rng.normal(size=noise.shape), noise, np.tril(rng.normal(0, 0.5, (size, size)))


@cases
@settings(max_examples=15)
def test_log_odds(seed, n_factors, n_levels):
    rng, (_, own, other, _) = problem(seed, n_factors, n_levels)
    arguments = own, other, rng.integers(9, size=50), rng.integers(30, size=50), n_factors + 2
    assert_allclose(fast.pair_log_odds(*arguments), reference.pair_log_odds(*arguments), atol=2e-5)


@cases
@settings(max_examples=15)
def test_predictions(seed, n_factors, n_levels):
    rng, (_, own, other, cuts) = problem(seed, n_factors, n_levels)
    sides = [
        Components(rng.integers(3, size=20), rng.integers(1, 7, 20), rng.random(len(m)) / 6, m)
        for m in (own, other)
    ]
    found = (backend.predict(*sides, cuts, n_factors + 2) for backend in (fast, reference))
    assert_allclose(*found, atol=1e-6)


@cases
@settings(max_examples=15)
def test_a_step_of_the_vectors(seed, n_factors, n_levels):
    rng, data = problem(seed, n_factors, n_levels)
    normal = rng.normal(size=(9, n_factors + 1)), covariances(1, n_factors + 1, rng, 2)[0]
    natural = np.zeros_like(data[1])
    for step in 1, 0.7:
        found = [each.update_vectors(*data, *normal, natural, step) for each in (fast, reference)]
        assert_allclose(found[0][0], found[1][0], rtol=1e-3, atol=2e-4)
        natural = found[1][1]


@cases
@settings(max_examples=12)
def test_posteriors(seed, n_factors, n_levels):
    rng, data = problem(seed, n_factors, n_levels)
    arguments = *data, *prior(rng, 9, n_factors + 1)
    for ours, theirs in zip(*(b.posteriors(*arguments) for b in (fast, reference)), strict=True):
        assert_allclose(ours, theirs, rtol=1e-3, atol=5e-4)


def test_a_side_too_large_for_the_cache_gives_the_same_bits():
    rng, (rated, own, other, cuts) = problem(0, 10, 3, counts=(200, 0, 70, 3))
    rest = cuts, rng.normal(size=(4, 11)), np.eye(11), np.zeros_like(own), 1
    small, large = (
        fast.update_vectors(rated, own, np.tile(other, (n, 1)), *rest)[0] for n in (1, 200)
    )
    assert_array_equal(large, small)


def test_every_instruction_set_gives_the_same_bits(monkeypatch):
    rng, data = problem(0, 10, 3)
    arguments, found = (*data, *prior(rng, 9, 11)), []
    for build in builds.runnable().values():
        monkeypatch.setattr(fast, "kernels", build)
        found.append(fast.posteriors(*arguments)[2])
    for other in found[1:]:
        assert_array_equal(other, found[0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda rated: rated._replace(others=rated.others + 30),
        lambda rated: rated._replace(others=rated.others - 30),
        lambda rated: rated._replace(levels=rated.levels + 2),
        lambda rated: rated._replace(starts=rated.starts[::-1]),
        lambda rated: rated._replace(starts=rated.starts + 1),
        lambda rated: rated._replace(starts=rated.starts[:-1]),
    ],
)
def test_the_kernels_refuse_what_would_take_them_out_of_bounds(damage):
    rng, (rated, own, other, cuts) = problem(0, 2, 2)
    with pytest.raises(ValueError, match="ratings"):
        fast.posteriors(damage(rated), own, other, cuts, *prior(rng, 9, 3))
    with pytest.raises(ValueError, match="pairs"):
        fast.pair_log_odds(own, other, [9], [0], 4)


@pytest.mark.filterwarnings("ignore::twoway.UnknownIdWarning")
@pytest.mark.parametrize("cuts", [[0], [-1, 0, 2]], ids=["binary", "ordered"])
def test_whole_fits_and_fold_ins(cuts):
    world = draw_world(20, 28, cuts=cuts)
    ratings, pairs = world.ratings(some_pairs(world, 0.75)), all_pairs(range(22), range(0, 30, 3))
    new = [(20, item, item % 2) for item in range(24)]
    found = []
    for backend in "fast", "reference":
        model = TwoWayFactors(2, backend=backend, random_state=0).fit(ratings).fold_in(new)
        found.append(model.predict_proba(pairs))
    assert_allclose(*found, atol=1e-3)
    other_seed = TwoWayFactors(2, random_state=1).fit(ratings).fold_in(new).predict_proba(pairs)
    assert abs(other_seed - found[0]).max() > 1e-3


def test_offsets():
    world = draw_world(10, 12)
    ratings = world.ratings(some_pairs(world, 0.8))
    found = (Offsets(backend=b).fit(ratings).predict_proba(ratings) for b in ("fast", "reference"))
    assert_allclose(*found, atol=1e-5)
