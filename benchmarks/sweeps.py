"""The cost of a Gibbs sweep on one core, as a fit runs it: `python benchmarks/sweeps.py`.

Our kernels and tomotopy's are both held to AVX2, which is what most processors have.
"""

import os
import time
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import tomotopy
from common import best_seconds, in_new_process, long_tailed, show
from peers import Mmsbm
from sklearn.exceptions import ConvergenceWarning

import twoway
from twoway import fast, reference
from twoway.fast.builds import runnable

SWEEPS = 10  # in a row, so that the steps that only some sweeps take are counted too
TURNS = 3  # we and a peer take turns, so that a busy spell slows both


def ours(ratings, *K, backend=fast, n_burn_in=50, n_samples=60, in_a_row=SWEEPS):
    """Nanoseconds a rating from one sweep of a default fit to the next, at the fastest stretch.

    That is the labels, the Dirichlets, the priors, the check of convergence and the kept samples.
    """
    estimator, name = (twoway.TwoWay, "two_way") if len(K) == 2 else (twoway.UserURP, "user_urp")
    model, starts = getattr(backend, name), []

    def clocked(*arguments, sweep=model.sweep):
        starts.append(time.process_time())
        return sweep(*arguments)

    run = {"n_chains": 1, "n_burn_in": n_burn_in, "n_samples": n_samples, "n_jobs": 1}
    with (
        patch.object(model, "sweep", clocked),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        backend_name = backend.__name__.removeprefix("twoway.")
        estimator(*K, backend=backend_name, random_state=0, **run).fit(ratings)
    starts = np.array(starts[n_burn_in:])
    return (starts[in_a_row:] - starts[:-in_a_row]).min() * 1e9 / in_a_row / len(ratings)


def tomotopys(ratings, K):
    """The same for tomotopy, with a document per user and a word per (item, rating)."""
    model = tomotopy.LDAModel(k=K, seed=0)
    model.optim_interval = 0
    words = pd.Series(2 * ratings.items + ratings.values).astype(str)
    for _, document in words.groupby(ratings.users):
        model.add_doc(document.tolist())
    model.train(50, workers=1)
    return best_seconds(partial(model.train, SWEEPS, workers=1))[0] * 1e9 / SWEEPS / len(ratings)


def mmsbms(ratings, *K):
    """One EM iteration, as the difference of two runs."""
    rows = np.c_[ratings.users, ratings.items, ratings.values]
    runs = (partial(Mmsbm(K, n, runs=1)._run, rows) for n in (5, 5 + 2 * SWEEPS))
    short, long = best_seconds(*runs, repeats=2)
    return (long - short) * 1e9 / (2 * SWEEPS) / len(ratings)


def beside_peers():
    commons = twoway.datasets.commons()

    def row(K, peer, theirs, turns=TURNS):
        we, they = np.min([(ours(commons, *K), theirs()) for _ in range(turns)], axis=0)
        return f"{K[0]} x {K[1]}", we, peer, they, they / we

    plain = partial(ours, commons, 4, 4, backend=reference, n_burn_in=0, n_samples=2, in_a_row=1)
    return [
        row((4, 4), f"tomotopy ({tomotopy.isa}), K=4", partial(tomotopys, commons, 4)),
        row((20, 20), f"tomotopy ({tomotopy.isa}), K=20", partial(tomotopys, commons, 20)),
        row((4, 2), "mmsbm, EM iteration", partial(mmsbms, commons, 4, 2)),
        row((4, 4), "the reference", plain, turns=1),
    ]


def shapes():
    """Long runs and short, few groups and many."""
    commons, stars = twoway.datasets.commons(), twoway.datasets.movielens()
    sparse, small = (
        long_tailed(400_000, 50_000, 5000),
        twoway.datasets.focused_biclusters(random_state=0),
    )
    short = {"n_burn_in": 10, "n_samples": 30}
    return {
        "Commons, 4 x 4": ours(commons, 4, 4),
        "Commons, 16 x 16": ours(commons, 16, 16),
        "Commons, User URP, 4": ours(commons, 4),
        "MovieLens stars, 13 x 13": ours(stars, 13, 13),
        "MovieLens stars, User URP, 13": ours(stars, 13),
        "8 ratings a user, 8 x 8": ours(sparse, 8, 8, **short),
        "18,000 ratings, 3 x 3": ours(small, 3, 3),
    }


def with_build(build, function):
    """A build is chosen at import, so each needs a process of its own."""
    one_core = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with patch.dict(os.environ, one_core, TWOWAY_BUILD=build, TOMOTOPY_ISA="avx2"):
        return in_new_process(function)


def main():
    columns = ["Commons", "Ours (avx2), ns a rating", "Beside", "Theirs", "Theirs / ours"]
    show(with_build("avx2", beside_peers), columns, floatfmt=".1f")
    table = pd.DataFrame({build: with_build(build, shapes) for build in runnable()})
    show(table.reset_index().to_numpy(), ["Sweep, ns a rating", *table], floatfmt=".1f")


if __name__ == "__main__":
    main()
