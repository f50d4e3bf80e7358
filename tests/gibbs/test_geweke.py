"""Geweke's (2004) test: sweeps and fresh data, in turn, must keep the joint distribution.

It runs the fast backend, which tests/backends holds to the same draws as the reference.
"""

from functools import cache

import numpy as np
import pytest
from examples import MODELS, is_two_way
from numpy.random import default_rng

from twoway import fast
from twoway.gibbs.priors import FLAT, LEARNED, sample_alpha
from twoway.reference import Priors

U, D = [0, 0, 1, 1, 2], [0, 1, 0, 1, 1]
PRIORS = Priors(alpha_U=0.7, alpha_D=1.2, alpha_R=0.5, alpha_u_star=1.5, alpha_d_star=0.9)
N_DRAWS = 2400
LIMIT = 4  # standard errors


def largest_gap(ours, theirs):
    """Between two series' means, in standard errors. Batches absorb the autocorrelation."""
    batches = [
        np.reshape(series, (40, -1, len(series[0]))).mean(axis=1) for series in (ours, theirs)
    ]
    variance = sum(batch.var(axis=0, ddof=1) for batch in batches) / 40
    return np.max(abs(batches[0].mean(axis=0) - batches[1].mean(axis=0)) / np.sqrt(variance))


def statistics(data, state):
    """Moments of ψ, and how well it fits the labels and the data, which ties them all together."""
    psi, n = state.psi, state.n
    found = [moment for table in psi for moment in (table.flat[0], (table**2).mean())]
    found += [np.vdot(n.r, psi.theta_R), (n.u**2).sum(), (n.r**2).sum(), data.r.mean()]
    for side, counts in ("U", n.u), ("D", n.d):
        beta, theta = (getattr(psi, f"{name}_{side}", None) for name in ("beta", "theta"))
        if theta is not None:
            found += [np.vdot(counts.T, beta), counts.sum(axis=0) @ theta]
        elif beta is not None:
            found += [np.vdot(counts, beta)]
    return found


def given(model):
    """A generative model is told how many ratings to draw, and the others for which pairs."""
    return [len(U)] if "theta_U" in model.Parameters._fields else [U, D]


def from_the_prior(model, rng):
    drawn = model.generate_parameters(3, 2, 2, *[2, 3][: 1 + is_two_way(model)], PRIORS, rng)
    return model.generate_ratings(*given(model), *drawn if type(drawn) is tuple else [drawn], rng)


@cache
def forward(model):
    rng = default_rng(0)
    return [statistics(*from_the_prior(model, rng)) for _ in range(N_DRAWS)]


def alternating(model, n_draws, priors=PRIORS, power=1):
    """The generative models redraw who rated what, too."""
    rng, found = default_rng(1), []
    data, state = from_the_prior(model, rng)
    for _ in range(n_draws):
        state = model.sweep(data, state, priors, rng, power)
        found.append(statistics(data, state))
        unsampled = []
        if model is fast.user_urp_gen:
            unsampled = [rng.dirichlet(np.bincount(data.d, minlength=2) + priors.alpha_D)]
        data, state = model.generate_ratings(*given(model), state.psi, *unsampled, rng)
    return found


@pytest.mark.parametrize("name", MODELS)
def test_a_sweep_keeps_the_joint_distribution(name):
    model = getattr(fast, name)
    assert largest_gap(alternating(model, N_DRAWS), forward(model)) < LIMIT


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    "fault", [{"power": 0.5}, {"priors": PRIORS._replace(alpha_R=0.8)}], ids=["labels", "prior"]
)
def test_a_wrong_sweep_is_caught(name, fault):
    model = getattr(fast, name)
    assert largest_gap(alternating(model, N_DRAWS, **fault), forward(model)) > LIMIT


def gap_in_alpha(hyperprior, update):
    """Many short chains, each started in the joint distribution, since α moves slowly."""
    rng = default_rng(0)
    scale, back = (np.log, np.exp) if hyperprior.logarithmic else (float, float)

    def run(n_rounds):
        alpha = back(rng.uniform(scale(hyperprior.low), scale(hyperprior.high)))
        for done in range(max(n_rounds, 1)):
            counts = rng.multinomial(30, rng.dirichlet([alpha] * 3, 4))
            for _ in range(3 * (done < n_rounds)):
                alpha = update(alpha, counts, rng)
        log_alpha, evenness = np.log(alpha), -np.log(counts.var())
        return log_alpha, log_alpha**2, evenness, log_alpha * evenness

    return largest_gap([run(4) for _ in range(600)], [run(0) for _ in range(4000)])


@pytest.mark.parametrize("hyperprior", [FLAT, LEARNED], ids=["flat", "learned"])
class TestPriorUpdates:
    def test_they_keep_the_joint_distribution(self, hyperprior):
        def update(alpha, counts, rng):
            return sample_alpha(alpha, counts, hyperprior, rng)

        assert gap_in_alpha(hyperprior, update) < LIMIT

    def test_the_wrong_hyperprior_is_caught(self, hyperprior):
        def update(alpha, counts, rng):
            wrong = hyperprior._replace(logarithmic=not hyperprior.logarithmic)
            return sample_alpha(alpha, counts, wrong, rng)

        assert gap_in_alpha(hyperprior, update) > LIMIT

    def test_the_wrong_counts_are_caught(self, hyperprior):
        def update(alpha, counts, rng):
            return sample_alpha(alpha, counts.T, hyperprior, rng)

        assert gap_in_alpha(hyperprior, update) > LIMIT
