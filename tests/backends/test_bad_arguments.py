"""Whatever a backend or a kernel is given, it answers or raises; it never crashes."""

import pickle

import numpy as np
import pytest
from examples import MODELS, random_state, random_triplets
from numpy.random import default_rng
from numpy.testing import assert_array_equal

from twoway import fast, reference
from twoway.fast.builds import runnable
from twoway.reference import Priors, Triplets

DATA = random_triplets(50, 4, 5, 2, default_rng(0))
IDS, VALUES = np.uint32([0, 1, 1]), np.uint8([1, 0, 1])
both_backends = pytest.mark.parametrize("backend", [reference, fast], ids=["reference", "fast"])


@pytest.fixture(params=runnable())
def kernels(request):
    return runnable()[request.param]


def draw(kernels, **changes):
    """Draw three labels out of three groups, with some of the arguments changed."""
    arguments = {
        "other": np.uint8([0, 1, 0]),
        "runs": kernels.Runs(IDS, VALUES, 2, 2),
        "key": 7,
        "weights": np.ones((2, 3)),
        "table": np.ones((2, 2, 3)),
        "n_threads": 1,
    } | changes
    return kernels.draw_labels(*arguments.values())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"u": [0, 2]}, "u must lie"),
        ({"d": [-1, 0]}, "d must lie"),
        ({"r": [0, 2]}, "r must lie"),
        ({"d": [0]}, "d must be an array of 2 integers"),
        ({"u": [0.0, 1.0]}, "u must be an array"),
        ({"r": [[0], [1]]}, "r must be an array"),
        ({"N_R": 257}, "N_R"),
    ],
)
def test_bad_triplets_are_refused_by_name(changes, message):
    with pytest.raises(ValueError, match=message):
        Triplets(**{"u": [0, 1], "d": [0, 1], "r": [0, 1], "N_U": 2, "N_D": 2} | changes)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.uint64, ">i4"])
def test_strided_and_read_only_triplets_of_any_integer_type_sweep_alike(dtype):
    columns = np.c_[DATA.u, DATA.d, DATA.r].astype(dtype)
    columns.flags.writeable = False
    state = random_state(fast.two_way, DATA, 3, 2, default_rng(0))
    expected = reference.two_way.sweep(DATA, state, Priors(), default_rng(1))
    for backend in reference, fast:
        data = pickle.loads(pickle.dumps(backend.prepare(Triplets(*columns.T, 4, 5))))
        swept = backend.two_way.sweep(data, state, Priors(), default_rng(1))
        assert_array_equal(swept.d_star, expected.d_star)


@both_backends
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("alpha", [0.0, -0.5, np.nan, np.inf])
def test_a_prior_that_is_not_a_positive_number_is_refused(backend, name, alpha):
    model, data = getattr(backend, name), backend.prepare(DATA)
    state = random_state(model, data, 30, 2, default_rng(0))
    with pytest.raises(ValueError, match="positive"):
        model.sweep(data, state, Priors(alpha_U=alpha), default_rng(0))


@pytest.mark.parametrize("name", MODELS)
def test_ratings_that_were_not_prepared_sweep_alike(name):
    state = random_state(getattr(fast, name), DATA, 3, 2, default_rng(0))
    plain, twin = (
        getattr(backend, name).sweep(DATA, state, Priors(), default_rng(1))
        for backend in (reference, fast)
    )
    assert_array_equal(twin.u_star, plain.u_star)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_strided_labels_of_any_integer_type_are_read_alike(dtype):
    psi = reference.two_way.generate_parameters(4, 5, 2, 3, 2, Priors(), default_rng(0))
    d_star = default_rng(0).integers(2, size=100).astype(dtype)[::2]
    assert_array_equal(
        *(b.two_way.sample_u_star(DATA, d_star, psi, default_rng(1)) for b in (reference, fast))
    )


@both_backends
@pytest.mark.parametrize("d_star", [np.full(50, 2, np.uint8), np.zeros(49, np.uint8)])
def test_labels_that_do_not_fit_are_refused(backend, d_star):
    psi = reference.two_way.generate_parameters(4, 5, 2, 3, 2, Priors(), default_rng(0))
    with pytest.raises((ValueError, IndexError), match=r"labels|out of bounds"):
        backend.two_way.sample_u_star(backend.prepare(DATA), d_star, psi, default_rng(0))


@pytest.mark.parametrize(
    "arguments",
    [
        (IDS, VALUES, 1, 2),
        (IDS, VALUES, 2, 1),
        (IDS, VALUES[:2], 2, 2),
        (IDS, None, 2, 2),
        (IDS, VALUES, -2, -2),
        (IDS[:0], VALUES[:0], 0, 2),
        (IDS, VALUES, 2**62, 2**62),
        (IDS.astype(float), VALUES, 2, 2),
    ],
)
def test_runs_refuse_what_does_not_fit(kernels, arguments):
    with pytest.raises((ValueError, TypeError)):
        kernels.Runs(*arguments)


@pytest.mark.parametrize(
    "changes",
    [
        {"other": np.uint8([0, 2, 0])},
        {"other": np.uint32([0, 2**32 - 1, 0])},
        {"other": np.uint8([0, 1])},
        {"other": np.zeros(3)},
        {"weights": np.ones((1, 3))},
        {"weights": np.ones((2, 2))},
        {"weights": np.ones((2, 3), np.float32)},
        {"table": np.ones((1, 2, 3))},
        {"table": np.ones((2, 0, 3))},
        {"table": np.ones((2, 3))},
        *({name: None} for name in ("other", "runs", "weights", "table", "n_threads")),
        *({"weights": np.ones((2, K)), "table": np.ones((2, 2, K))} for K in (0, 257)),
    ],
    ids="+".join,
)
def test_the_kernel_refuses_what_does_not_fit(kernels, changes):
    with pytest.raises((ValueError, TypeError)):
        draw(kernels, **changes)


@pytest.mark.parametrize("weight", [1.0, 0.0, -1.0, np.nan, -np.nan, np.inf, -np.inf, 5e-324])
@pytest.mark.parametrize(("N", "K"), [(3, 3), (300, 3), (300, 5)], ids=["short", "few", "many"])
def test_no_weight_gives_a_label_out_of_range(kernels, weight, N, K):
    zeros = np.zeros(N, np.uint8)
    runs = kernels.Runs(np.uint32(zeros), zeros, 2, 2)
    weights, table = np.full((2, K), weight), np.ones((2, 2, K))
    labels, by_id, (by_cell,) = draw(kernels, other=zeros, runs=runs, weights=weights, table=table)
    assert labels.max() < K
    assert by_id.sum() == by_cell.sum() == N


@pytest.mark.parametrize(
    "alpha", [None, np.ones(3), np.ones((0, 2)), np.ones((2, 0)), np.ones((2, 2), np.float32)]
)
def test_the_kernel_refuses_what_is_not_a_table_of_dirichlets(kernels, alpha):
    with pytest.raises((ValueError, TypeError)):
        kernels.draw_dirichlets(7, alpha, 1)
