"""Fits and predictions beside the peers', on one core and with AVX2 alone: `python speed.py`."""

import json
import os
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import splits
from common import best_seconds, show
from peers import LogisticLightFM, MyFM, Smurff
from threadpoolctl import threadpool_limits

import twoway

TUNED = json.loads(Path(__file__).with_name("peer_settings.json").read_text())


def fit_and_predict(model, name, **infos):
    train, test = splits.split(name, "cold", 0)
    X, y, pairs = train[splits.SIDES], train["rating"], test[splits.SIDES]
    return lambda: model.fit(X, y, **infos).predict_proba(pairs)


def fits():
    """Rows of (job, our seconds, the other, its seconds, the target for theirs / ours)."""
    for name, title, targets in (
        ("commons1997", "Commons", (25, 20, 4)),
        ("movielens", "MovieLens", (2, 2, 2)),
    ):
        users, items = splits.infos(name)
        infos = {"user_info": users, "item_info": items}
        plain = twoway.TwoWayFactors(n_jobs=1, random_state=0)
        told = twoway.TwoWayFactors(user_features=list(users), item_features=list(items), n_jobs=1)
        ours = best_seconds(fit_and_predict(plain, name), fit_and_predict(told, name, **infos))
        smurff, macau, lightfm = best_seconds(
            fit_and_predict(Smurff(**TUNED[f"cold {name} smurff"]), name),
            fit_and_predict(Smurff(**TUNED[f"features {name} 3 Macau"]), name, **infos),
            fit_and_predict(LogisticLightFM(**TUNED[f"features {name} 3 LightFM"]), name, **infos),
            repeats=1,
        )
        yield f"Fit and predict, {title}", ours[0], "SMURFF", smurff, targets[0]
        yield "The same with features", ours[1], "Macau", macau, targets[1]
        yield "The same with features", ours[1], "LightFM", lightfm, targets[2]
        yield "The same with features", ours[1], "ours without", ours[0], 1 / 1.5


def predictions():
    ratings = twoway.datasets.movielens(threshold=4)
    X, y, rng = ratings.pairs, ratings.values.astype(int), np.random.default_rng(0)
    pairs = pd.DataFrame({side: rng.choice(X[side].unique(), 1_000_000) for side in X})
    models = twoway.TwoWayFactors(random_state=0), MyFM(**TUNED["cold movielens myfm-variational"])
    ours, theirs = best_seconds(*(partial(m.fit(X, y).predict_proba, pairs) for m in models))
    yield "A million pairs, MovieLens", ours, "myFM, variational", theirs, 1


if __name__ == "__main__":
    os.environ.setdefault("TWOWAY_BUILD", "avx2")
    warnings.simplefilter("ignore", twoway.UnknownIdWarning)
    with threadpool_limits(1):
        rows = [
            (*row, row[3] / row[1], target, "yes" if row[3] / row[1] >= target else "**no**")
            for *row, target in (*fits(), *predictions())
        ]
    columns = ["Job", "Ours, s", "Beside", "Theirs, s", "Theirs / ours", "Target", "Met"]
    show(rows, columns, floatfmt=".3g")
