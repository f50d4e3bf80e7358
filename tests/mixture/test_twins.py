"""The reference against worked examples, and the fast backend against the reference."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import twoway
from twoway.fast import iterative_mixture as fast
from twoway.fast.builds import runnable
from twoway.reference import iterative_mixture as reference
from twoway.reference.iterative_mixture import OVER_CLUSTERS, OVER_ITEMS, Mixture, normalize

both = pytest.mark.parametrize("backend", [reference, fast], ids=["reference", "fast"])


def cells(matrix):
    matrix = np.asarray(matrix, float)
    u, a = np.nonzero(matrix)
    return reference.Selections(u, a, matrix[u, a], *matrix.shape)


@st.composite
def problems(draw, zeros):
    """A log with repeats and empty rows and columns, and a mixture with this share of zeros."""
    n, m, C = (draw(st.integers(1, most)) for most in (9, 9, 11))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    S = cells(rng.poisson(draw(st.sampled_from([0.1, 0.5, 3])), (n, m)))
    p, w = (rng.random((rows, C)) * (rng.random((rows, C)) >= zeros) for rows in (n, m))
    return S, Mixture(normalize(p, OVER_CLUSTERS), normalize(w, OVER_ITEMS))


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert_allclose(one, other, rtol=0, atol=1e-9)


def test_the_backends_have_the_same_functions():
    for name, function in inspect.getmembers(reference, inspect.isfunction):
        if function.__module__ == reference.__name__:
            twin = inspect.signature(getattr(fast, name))
            assert list(twin.parameters) == list(inspect.signature(function).parameters)


@pytest.mark.parametrize("method", [1, 2, 3, 4])
@settings(max_examples=60)
@given(problems(zeros=0.4))
def test_each_method_agrees_and_gives_distributions(method, problem):
    S, model = problem
    p, w = reference.propose(S, model, reference.METHODS[method])
    assert_same(fast.propose(fast.prepare(S), model, fast.METHODS[method]), (p, w))
    assert min(p.min(), w.min()) >= 0
    assert_same((p.sum(OVER_CLUSTERS), w.sum(OVER_ITEMS)), (1, 1))


@pytest.mark.parametrize("build", runnable())
@settings(max_examples=60)
@given(problems(zeros=0), st.booleans(), st.sampled_from([1e-6, 0.1, 50]))
def test_em_agrees_on_every_instruction_set(build, problem, leave_one_out, smoothing):
    S, model = problem
    rest = model, smoothing * model.p[0], smoothing, leave_one_out
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fast, "kernels", runnable()[build])
        assert_same(fast.em_step(fast.prepare(S), *rest), reference.em_step(S, *rest))


@settings(max_examples=40)
@given(problems(zeros=0), st.sampled_from([0, 0.4, 1]))
def test_the_smaller_parts_agree(problem, theta):
    S, model = problem

    def parts(backend):
        data, other = backend.prepare(S), model.p[::-1]
        q = backend.responsibilities(data, model)
        yield from (q, backend.count(data, q), backend.count(data.T, q))
        yield backend.leave_out(data, q, model.w, model.p[0])
        yield backend.log_likelihood(data, model)
        yield backend.average(model.p, other, theta)
        yield from (backend.change(model.p, other, axis) for axis in (0, 1))

    assert_same(parts(fast), parts(reference))


@pytest.mark.parametrize("method", ["em", 1, 2, 3, 4])
def test_whole_fits_agree(method):
    log, _ = twoway.datasets.fully_mixed(40, 15, 3, 5, random_state=1)
    fits = [
        twoway.IterativeMixture(3, method, max_iter=25, backend=backend, random_state=0)
        .fit(log)
        .fold_in([(0, 3), (99, 3), (99, 99)])
        for backend in ("fast", "reference")
    ]
    assert_same(*((f.user_groups_, f.item_weights_, f.convergence_) for f in fits))


@both
def test_the_formulas_on_a_worked_example(backend):
    # One user, who selected the first item twice and the second once.
    S = backend.prepare(cells([[2, 1, 0]]))
    w = np.array([[0.6, 0.0, 0.0], [0.4, 0.1, 0.0], [0.0, 0.9, 1.0]])
    p_hat = np.array([(2 * 0.6 + 0.4 - 0.1 / 2) / 3, (0.1 - 0.4 / 2) / 3, 0])
    line = (p_hat + 1) / 2
    curve = np.array([2 / 3 * p_hat[0] ** 0.3 + 1 / 3, 1 / 3 - (-p_hat[1]) ** 0.2 / 3, 0])
    assert_allclose(backend.contrast(S, w)[0], p_hat)
    expected = {1: np.array([1.6, 0.1, 0]), 2: line - line[1] / 2, 3: curve, 4: curve}
    for method, p in expected.items():
        assert_allclose(backend.METHODS[method](S, w, OVER_CLUSTERS)[0], p / p.sum())


@both
def test_the_fourth_method_spreads_wider_than_the_third(backend):
    S, w = backend.prepare(cells([[1]])), np.array([[0.6, 0.1]])
    high, low = 0.5 + 0.5**0.3 / 2, 0.5 - 0.5**0.2 / 2
    assert backend.third_method(S, w, OVER_CLUSTERS)[0, 1] == pytest.approx(low / (high + low))
    assert backend.fourth_method(S, w, OVER_CLUSTERS)[0, 1] == pytest.approx(low / 2 / high)


@settings(max_examples=40)
@given(problems(zeros=0))
def test_textbook_em_never_lowers_the_smoothed_likelihood(problem):
    S, model = fast.prepare(problem[0]), problem[1]
    alpha, beta, climb = np.full(model.p.shape[1], 0.3), 0.1, []
    for _ in range(6):
        smoothing = np.sum(alpha * np.log(model.p)) + np.sum(beta * np.log(model.w))
        climb.append(fast.log_likelihood(S, model) + smoothing)
        model = fast.em_step(S, model, alpha, beta, leave_one_out=False)
    assert np.diff(climb).min() > -1e-9


@both
def test_a_lone_selection_does_not_vote_for_itself(backend):
    S, alpha = backend.prepare(cells([[1, 0]])), np.array([0.5, 0.5])
    model = Mixture(np.array([[0.99, 0.01]]), np.full((2, 2), 0.5))
    assert_allclose(backend.em_step(S, model, alpha, 0.1, True).p, [[0.5, 0.5]])
    assert_allclose(backend.em_step(S, model, alpha, 0.1, False).p, [[0.745, 0.255]])


def test_nothing_out_of_bounds_reaches_the_kernel():
    with pytest.raises(ValueError, match="a must lie between 0 and 1"):
        reference.Selections(np.array([0]), np.array([2]), np.ones(1), 1, 2)
    short = Mixture(np.ones((1, 1)), np.ones((1, 1)))
    with pytest.raises(ValueError, match="must have 1 and 2 rows"):
        fast.em_step(fast.prepare(cells([[1, 1]])), short, np.ones(1), 0.1, True)
