"""Recommending from selections: the portal log beside `implicit`'s ALS, and a full-size log.

Run `python benchmarks/selections.py [portal] [full-size]`. Times are CPU times on one core.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from rankers import ALS
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

import twoway

TEST_SEEDS = (0, 1, 2)
VALIDATION_SEED = 10


ALS_GRID = {
    "factors": [16, 32, 64, 128],
    "alpha": [15, 50, 200, 800],
    "penalty_per_alpha": [3, 5, 10],
}
MIXTURE_GRID = {"n_clusters": [20, 40], "n_starts": [3, 6], "regression_weight": [0, 0.5]}


def measure(model, split):
    start = time.process_time()
    fitted = clone(model).fit(split.train)
    seconds = time.process_time() - start
    return {**split.evaluate(fitted, n=10), "seconds": seconds}


def tuned(model, grid, train):
    """The model with the grid's best recall on a further split of the training selections."""
    split = twoway.selection_split(train, random_state=VALIDATION_SEED)
    models = [clone(model).set_params(**settings) for settings in ParameterGrid(grid)]
    return max(models, key=lambda model: measure(model, split)["recall"])


def portal(log=None):
    """Recall@10 and NDCG@10 of one held-out visit per user: means over the test splits."""
    log = twoway.datasets.msweb() if log is None else log
    mixture, rows = twoway.IterativeMixture(random_state=0, progress=False), []
    for seed in TEST_SEEDS:
        split = twoway.selection_split(log, random_state=seed)
        models = {
            "IterativeMixture, default": mixture,
            "IterativeMixture, tuned": tuned(mixture, MIXTURE_GRID, split.train),
            "implicit ALS, tuned": tuned(ALS(), ALS_GRID, split.train),
            "Popularity": twoway.Popularity(),
        }
        rows += [
            {"method": name, **measure(model, split), "settings": repr(model)}
            for name, model in models.items()
        ]
    means = dict.fromkeys(("recall", "ndcg", "seconds"), "mean")
    by_method = pd.DataFrame(rows).groupby("method", sort=False)
    return by_method.agg(means | {"settings": lambda chosen: "; ".join(chosen.unique())})


def full_size(n_users=1_070_000, n_items=368_000, n_clusters=20):
    """Fit a fully mixed log as large as the slides' news log. Peak memory includes making it."""
    log, truth = twoway.datasets.fully_mixed(n_users, n_items, n_clusters, random_state=0)
    start = time.process_time()
    model = twoway.IterativeMixture(n_clusters, random_state=0).fit(log)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    likeness = np.corrcoef(truth.w.T, model.item_weights_.T)[:n_clusters, n_clusters:]
    row = {
        "selections": len(log),
        "steps": len(model.convergence_),
        "seconds": seconds,
        "peak GB": peak * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "clusters found": np.sum(likeness.max(axis=1) > 0.7),  # by correlation with true weights
    }
    return pd.DataFrame([row], pd.Index(["IterativeMixture"], name="method"))


def main(*names):
    jobs = {"full-size": full_size, "portal": portal}
    with threadpool_limits(1):
        for name in names or jobs:
            print(jobs[name]().round(3).to_markdown(), "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
