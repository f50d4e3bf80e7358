"""Sweeps, fits and predictions beside the peers', on one core: `python benchmarks/speed.py`."""

import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import splits
import tomotopy
from common import best_seconds, show
from peers import Mmsbm, MyFM, Smurff
from threadpoolctl import threadpool_limits

import twoway
from twoway import fast, reference
from twoway.fast import builds, labels
from twoway.models.rating_model import as_triplets

TUNED = json.loads(Path(__file__).with_name("peer_settings.json").read_text())


def sweeper(ratings, K_U, K_D, backend=fast):
    """One whole Two-Way sweep of a chain that has burnt in."""
    data, rng = fast.prepare(as_triplets(ratings)), np.random.default_rng(0)
    u_star, d_star = (rng.integers(K, size=len(data), dtype=np.uint8) for K in (K_U, K_D))
    state = fast.State(u_star, d_star, fast.two_way.count(data, u_star, d_star, K_U, K_D))
    for _ in range(100):
        state = fast.two_way.sweep(data, state, fast.Priors(), rng)
    return partial(backend.two_way.sweep, data, state, fast.Priors(), rng)


def lda_sweeps(ratings, K, n):
    """tomotopy's sweeps, with a document per user and a word per (item, rating)."""
    model = tomotopy.LDAModel(k=K, seed=0)
    model.optim_interval = 0
    words = pd.Series(2 * ratings.items + ratings.values).astype(str)
    for _, document in words.groupby(ratings.users):
        model.add_doc(document.tolist())
    model.train(50, workers=1)
    return partial(model.train, n, workers=1)


def times(job, n):
    return lambda: [job() for _ in range(n)]


def sweeps(commons):
    """Rows of (job, unit, ours, the other, theirs, target for theirs / ours)."""
    unit, per_rating = "ns a rating", 1e9 / len(commons)
    for K, target in (4, 5), (20, 2.5):
        jobs = times(sweeper(commons, K, K), 10), lda_sweeps(commons, K, 10)
        ours, theirs = best_seconds(*jobs, repeats=10) * per_rating / 10
        yield f"Sweep, Commons, {K} x {K}", unit, ours, f"tomotopy, K={K}", theirs, target

    rows = np.c_[commons.users, commons.items, commons.values]
    short, long = (partial(Mmsbm((4, 2), n, runs=1)._run, rows) for n in (5, 25))
    ours, *theirs = best_seconds(times(sweeper(commons, 4, 2), 20), short, long) * per_rating / 20
    yield "Sweep, Commons, 4 x 2", unit, ours, "mmsbm, EM iteration", theirs[1] - theirs[0], 10

    (ours,) = best_seconds(sweeper(commons, 4, 4), repeats=20) * per_rating
    (theirs,) = best_seconds(sweeper(commons, 4, 4, reference), repeats=1) * per_rating
    yield "Sweep, Commons, 4 x 4", unit, ours, "the reference", theirs, 300

    small = twoway.datasets.focused_biclusters(random_state=0)
    ours, theirs = best_seconds(times(sweeper(small, 3, 3), 200), times(sweeper(commons, 3, 3), 10))
    ours, theirs = ours * 1e9 / len(small) / 200, theirs * per_rating / 10
    yield "Sweep, 18,000 ratings, 3 x 3", unit, ours, "ours on the Commons", theirs, 1 / 2.5


def fits():
    for name, title, target in ("commons1997", "Commons", 10), ("movielens", "MovieLens", 2):
        models = twoway.TwoWay(n_jobs=1, random_state=0), Smurff(**TUNED[f"cold {name} smurff"])
        seconds = [[splits.run(m, name, "cold", seed)[1] for m in models] for seed in range(3)]
        ours, theirs = np.median(seconds, axis=0)
        yield f"Default fit and predict, {title}", "s", ours, "SMURFF", theirs, target


def predictions():
    ratings = twoway.datasets.movielens(threshold=4)
    X, y, rng = ratings.pairs, ratings.values.astype(int), np.random.default_rng(0)
    model = twoway.TwoWay(random_state=0).fit(X, y)
    pairs = pd.DataFrame({side: rng.choice(X[side].unique(), 1_000_000) for side in X})
    for kind in "gibbs", "variational":
        peer = MyFM(**TUNED[f"cold movielens myfm-{kind}"]).fit(X, y)
        jobs = (partial(m.predict_proba, pairs) for m in (model, peer))
        ours, theirs = best_seconds(*jobs, repeats=3)
        yield "A million pairs, MovieLens", "s", ours, f"myFM, {kind}", theirs, 5

    users, items = (side.samples.reshape(len(side.samples), -1) for side in model._fitted[:2])
    jobs = partial(model.recommend, ratings.user_ids), partial(np.matmul, users, items.T)
    ours, theirs = best_seconds(*jobs)
    yield "Top 10 for every MovieLens user", "s", ours, "one BLAS product", theirs, 1 / 3


def instruction_sets(commons):
    for name, build in builds.runnable().items():
        labels.kernels = build
        jobs = [sweeper(commons, K, K) for K in (4, 16)]
        yield name, *best_seconds(*jobs, repeats=50) * 1e9 / len(commons)
    labels.kernels = builds.widest()


def main():
    warnings.simplefilter("ignore", twoway.UnknownIdWarning)
    commons = twoway.datasets.commons()
    rows = [
        (*row, row[4] / row[2], target, "yes" if row[4] / row[2] >= target else "**no**")
        for *row, target in (*sweeps(commons), *fits(), *predictions())
    ]
    columns = ["Job", "Unit", "Ours", "Beside", "Theirs", "Theirs / ours", "Target", "Met"]
    show(rows, columns, floatfmt=".3g")
    columns = ["Kernel build", "4 x 4, ns a rating", "16 x 16, ns a rating"]
    show(instruction_sets(commons), columns, floatfmt=".1f")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
