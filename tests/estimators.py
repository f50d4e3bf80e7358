"""Every estimator, fitted to data in which even users like even items and odd users odd ones."""

from functools import cache

import numpy as np
import pytest
from examples import GIBBS, all_pairs, groups, quick, two_blocs
from sklearn.base import clone, is_classifier

import twoway

SETTLED = {"start": "spectral", "n_chains": 1, "n_samples": 20}  # a random start needs a long run
GROUPING = {
    **{cls.__name__: quick(cls) for cls in GIBBS},
    **{
        f"{cls.__name__}.as_published": quick(cls, True, **SETTLED, **groups(cls, 2, 2))
        for cls in GIBBS
    },
    "TwoWayFactors": twoway.TwoWayFactors(3, n_jobs=1, random_state=0),
    "TwoWay.blended": quick(twoway.TwoWay, logistic_weight=0.5),
    "VariationalURP": twoway.VariationalURP(2, tol=1e-4, random_state=0),
}
BASELINES = twoway.Naive, twoway.ItemFrequency, twoway.UserFrequency, twoway.Offsets
RATING = GROUPING | {cls.__name__: cls() for cls in BASELINES}
MIXTURE = {"IterativeMixture": twoway.IterativeMixture(2, random_state=0)}
EVERY = RATING | MIXTURE | {"Popularity": twoway.Popularity()}
every, rating, grouping = (pytest.mark.parametrize("name", m) for m in (EVERY, RATING, GROUPING))

X, y = two_blocs()
PAIRS = all_pairs(range(30), range(20))


def given_to(name, X, y):
    """The ratings or, for a model of selections, the pairs that were liked."""
    return (X, y) if name in RATING else (np.asarray(X, object)[np.asarray(y) == 1].tolist(),)


def fit(name, X, y):
    return clone(EVERY[name]).fit(*given_to(name, X, y))


@cache
def fitted(name):
    return fit(name, X, y)


def scores(model, pairs=PAIRS):
    return (model.predict_rating if is_classifier(model) else model.predict_selection)(pairs)
