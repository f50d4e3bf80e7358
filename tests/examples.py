"""Small data sets and quick estimators, shared by the tests of the backends and the models."""

import numpy as np
import pytest

import twoway
from twoway.reference import State, Triplets

MODELS = "user_urp", "user_urp_gen", "two_way_no_gen", "two_way"
GIBBS = twoway.TwoWay, twoway.TwoWayNoGen, twoway.UserURP, twoway.UserURPGen, twoway.ItemURP
T = [("a", "x", 1), ("a", "y", 0), ("b", "x", 1), ("b", "z", 0)]

short_runs = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def groups(estimator, n_user_groups, n_item_groups):
    """The numbers of groups, for the sides that this Gibbs estimator groups."""
    return {
        "n_user_groups": None if estimator is twoway.ItemURP else n_user_groups,
        "n_item_groups": None if "User" in estimator.__name__ else n_item_groups,
    }


def quick(estimator, published=False, **overrides):
    """A Gibbs estimator that runs for only a few sweeps."""
    short = {"n_chains": 2, "n_burn_in": 12, "n_samples": 8, "hellinger_tol": None}
    make = estimator.as_published if published else estimator
    return make(**short | {"n_jobs": 1, "random_state": 0} | overrides)


def two_blocs(n_users=30, n_items=20, density=0.8, noise=0.05, seed=0):
    """X and y, in which even users like even items and odd users like odd ones."""
    rng = np.random.default_rng(seed)
    X = np.argwhere(rng.random((n_users, n_items)) < density)
    return X, ((X.sum(axis=1) % 2 == 0) ^ (rng.random(len(X)) < noise)).astype(int)


def all_pairs(users, items):
    return [(user, item) for user in users for item in items]


def random_triplets(N, N_U, N_D, N_R, rng):
    """Ratings with very uneven counts, so that some ids have long runs and some have none."""
    u, d, r = (rng.choice(size, N, p=rng.dirichlet(np.full(size, 0.5))) for size in (N_U, N_D, N_R))
    return Triplets(u, d, r, N_U, N_D, N_R)


def is_two_way(model):
    return hasattr(model, "sample_d_star")


def random_state(model, data, K_U, K_D, rng):
    """Random labels and their counts, for a backend's module."""
    u_star, d_star = (rng.integers(K, size=len(data), dtype=np.uint8) for K in (K_U, K_D))
    if is_two_way(model):
        return State(u_star, d_star, model.count(data, u_star, d_star, K_U, K_D))
    return State(u_star, data.d, model.count(data, u_star, K_U))


def record_sweeps(patch, backend):
    """A list that gets the state after every sweep that this backend makes."""
    states = []
    for name in MODELS:
        model = getattr(backend, name)

        def sweep(*arguments, original=model.sweep, **options):
            states.append(original(*arguments, **options))
            return states[-1]

        patch.setattr(model, "sweep", sweep)
    return states
