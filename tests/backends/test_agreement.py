"""For one seed, the two backends' functions draw the same labels and the same parameters."""

import inspect
from typing import NamedTuple

import numpy as np
import pytest
from examples import MODELS, is_two_way, random_state, random_triplets
from hypothesis import example, given, settings, strategies as st
from numpy.random import default_rng
from numpy.testing import assert_allclose, assert_array_equal

from twoway import fast, reference
from twoway.fast.builds import runnable
from twoway.reference import Priors, Triplets


class Case(NamedTuple):
    N: int = 300
    N_U: int = 7
    N_D: int = 9
    N_R: int = 2
    K_U: int = 3
    K_D: int = 2
    priors: Priors = Priors()
    power: float = 1
    n_threads: int = 1
    seed: int = 0

    def data(self):
        return random_triplets(self.N, self.N_U, self.N_D, self.N_R, default_rng(self.seed))


sizes = st.integers(1, 12) | st.sampled_from([64, 65, 256, 257, 300])
n_groups = st.integers(1, 9) | st.sampled_from([16, 17, 65, 255, 256])
alphas = st.sampled_from([1.0, 1e-4, 0.1, 0.999, 7.5])
cases = st.builds(
    Case,
    N=st.integers(0, 40) | st.sampled_from([257, 700]),
    N_U=sizes,
    N_D=sizes,
    N_R=st.integers(1, 5),
    K_U=n_groups,
    K_D=n_groups,
    priors=st.builds(Priors, alphas, alphas, alphas, alphas, alphas),
    power=st.just(1) | st.floats(0.01, 1),
    n_threads=st.integers(1, 4),
    seed=st.integers(0, 2**32),
)


def assert_same(ours, theirs):
    """Labels and counts are equal, and real numbers agree to nine digits."""
    if isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif ours is None or np.asarray(ours).dtype.kind in "iu":
        assert_array_equal(ours, theirs, strict=False)
    else:
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12 * np.isscalar(ours))


def chain(backend, name, data, case, n_sweeps):
    model, rng = getattr(backend, name), default_rng(case.seed)
    data = backend.prepare(data, case.n_threads)
    state = random_state(model, data, case.K_U, case.K_D, rng)
    for _ in range(n_sweeps):
        state = model.sweep(data, state, case.priors, rng, case.power)
        yield state


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=30)
@given(cases)
@example(Case(N_U=1, N_D=1, K_U=1, K_D=1))
@example(Case(N=900, N_U=1, N_D=300, K_U=256, K_D=256, n_threads=3))
@example(Case(N=900, N_U=2, N_D=256, K_U=5, K_D=129, power=0.5))
@example(Case(N=100, N_U=600, N_D=600, K_U=256, K_D=3, n_threads=2))
@example(Case(N=2000, N_U=2, N_D=40, K_U=4, K_D=4, priors=Priors(*[1e-4] * 5), n_threads=2))
@example(Case(N_R=256, priors=Priors(*[1e-4] * 5)))
def test_every_build_sweeps_as_the_reference_does(name, case):
    data = case.data()
    expected = tuple(chain(reference, name, data, case, 3))
    for build in runnable().values():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(fast.labels, "kernels", build)
            assert_same(tuple(chain(fast, name, data, case, 3)), expected)


def test_a_sweep_the_size_of_the_commons():
    rng = default_rng(0)
    u, d = np.divmod(np.sort(rng.choice(679 * 1272, 515_454, replace=False)), 1272)
    data = Triplets(u, d, rng.integers(2, size=len(u)), 679, 1272)
    state = random_state(fast.two_way, data, 4, 4, rng)
    expected = reference.two_way.sweep(data, state, Priors(), default_rng(1))
    for n_threads in 1, 3:
        prepared = fast.prepare(data, n_threads)
        assert_same(fast.two_way.sweep(prepared, state, Priors(), default_rng(1)), expected)


def test_another_seed_does_not_agree():
    data = Case().data()
    with pytest.raises(AssertionError):
        assert_same(*(next(chain(fast, "two_way", data, Case(seed=s), 1)) for s in (0, 1)))


def functions(module):
    found = inspect.getmembers(module, inspect.isfunction)
    return {name: function for name, function in found if function.__module__ == module.__name__}


def twins(name):
    """The functions of a model that the fast backend writes anew, rather than re-exports."""
    for key, plain in functions(getattr(reference, name)).items():
        if (twin := getattr(getattr(fast, name), key)) is not plain:
            yield plain, twin


@pytest.mark.parametrize("name", MODELS)
def test_the_backends_have_the_same_functions_and_signatures(name):
    def signature(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert fast.__all__ == reference.__all__
    for plain, twin in [*twins(name), (reference.prepare, fast.prepare)]:
        assert signature(twin) == signature(plain)
    for key in functions(getattr(fast, name)):
        assert key.startswith("_") or hasattr(getattr(reference, name), key)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=15)
@given(cases.filter(lambda case: case.N * case.K_U * case.K_D < 200_000))  # (22) and (30) are slow
def test_each_function_agrees_with_its_twin(name, case):
    data = case.data()
    state = next(chain(fast, name, data, case, 1))
    known = case._asdict() | case.priors._asdict() | state._asdict()
    known |= {"state": state, "theta_D": np.full(data.N_D, 1 / data.N_D)}

    def call(function, backend):
        at_hand = known | {"data": backend.prepare(data, case.n_threads), "rng": default_rng(5)}
        return function(**{key: at_hand[key] for key in inspect.signature(function).parameters})

    called = set()
    for plain, twin in twins(name):
        assert_same(call(twin, fast), call(plain, reference))
        called.add(plain.__name__)
    assert {"sweep", "sample_u_star", "sample_theta_R", "log_likelihood"} <= called
    assert ("sample_d_star" in called) == is_two_way(getattr(fast, name))
