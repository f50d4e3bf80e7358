"""The reference's own fit is the estimators', sample for sample."""

import numpy as np
import pytest
from examples import groups, short_runs
from numpy.random import default_rng
from numpy.testing import assert_allclose

import twoway
from twoway import fast, reference
from twoway.reference import Priors, Triplets, fitting

pytestmark = short_runs

PAIRS = np.argwhere(np.ones((5, 4)))
DATA = Triplets(*PAIRS.T, default_rng(0).integers(3, size=len(PAIRS)), 5, 4, 3)
RUN = {"n_chains": 2, "n_burn_in": 5, "n_samples": 7}
ALPHAS = {"alpha_user": 0.6, "alpha_item": 0.6, "alpha_rating": 0.8, "alpha_group": 2.0}
PRIORS = Priors(0.6, 0.6, 0.8, 2.0, 2.0)


def by_the_estimator(estimator):
    settings = RUN | ALPHAS | {"tempering": 1, "hellinger_tol": None, "random_state": 3}
    model = estimator.as_published(**groups(estimator, 3, 2), **settings)
    return model.fit(PAIRS, DATA.r).predict_proba(PAIRS)


def by_the_reference(model, data, K, **changes):
    samples = fitting.fit(model, data, K, PRIORS, default_rng(3), **RUN | changes)
    return [fitting.predict(model, u, d, samples) for u, d, _ in data]


@pytest.mark.parametrize("backend", [reference, fast], ids=["reference", "fast"])
@pytest.mark.parametrize(
    ("estimator", "name", "K"),
    [
        (twoway.UserURP, "user_urp", (3,)),
        (twoway.UserURPGen, "user_urp_gen", (3,)),
        (twoway.TwoWayNoGen, "two_way_no_gen", (3, 2)),
        (twoway.TwoWay, "two_way", (3, 2)),
    ],
)
def test_it_predicts_what_the_estimator_does(backend, estimator, name, K):
    ours = by_the_reference(getattr(backend, name), DATA, K)
    assert_allclose(ours, by_the_estimator(estimator), atol=1e-6)  # samples are kept as float32


def test_document_urp_is_user_urp_on_the_exchanged_ratings():
    ours = by_the_reference(reference.user_urp, DATA.exchanged(), (2,))
    assert_allclose(ours, by_the_estimator(twoway.ItemURP), atol=1e-6)


@pytest.mark.parametrize("change", [{"n_burn_in": 4}, {"n_samples": 8}, {"n_chains": 1}])
def test_another_run_does_not(change):
    ours = by_the_reference(reference.two_way, DATA, (3, 2), **change)
    assert abs(ours - by_the_estimator(twoway.TwoWay)).max() > 1e-3
