"""Two cores against one, and large data: `python benchmarks/scale.py [cores] [sizes] [cluster]`."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain

import joblib
import numpy as np
from common import best_seconds, in_new_process, long_tailed, peak_gigabytes, show
from distributed import Client

import twoway

SIZES = (10**6, 20_000, 2000), (10**7, 200_000, 20_000), (8_000_000, 1_100_000, 5000)


def cores():
    def fit(estimator, ratings):
        return lambda n_jobs: estimator(n_jobs=n_jobs, random_state=0).fit(ratings)

    def independent(n_jobs):
        with ThreadPoolExecutor(n_jobs) as pool:
            list(pool.map(np.sort, [numbers] * 8))

    commons, numbers = twoway.datasets.commons(), np.random.default_rng(0).random(5_000_000)
    million = long_tailed(*SIZES[0])
    jobs = {
        "`TwoWayFactors`, MovieLens": fit(twoway.TwoWayFactors, twoway.datasets.movielens()),
        "`TwoWayFactors`, Commons": fit(twoway.TwoWayFactors, commons),
        "`TwoWayFactors`, a million ratings": fit(twoway.TwoWayFactors, million),
        "`TwoWay`, Commons": fit(twoway.TwoWay, commons),
        "`TwoWay`, a million ratings": fit(twoway.TwoWay, million),
        "For scale: eight independent sorts": independent,
    }
    rows = []
    for name, job in jobs.items():
        one, two = best_seconds(
            partial(job, 1), partial(job, 2), repeats=7, clock=time.perf_counter
        )
        rows.append((name, one, two, one / two))
    show(rows, ["Job", "One core, s", "Two cores, s", "Ratio"], floatfmt=".2f")


def fit_of_size(estimator, *size):
    """The fit's seconds and peak memory, and then a newcomer's milliseconds."""
    getattr(twoway, estimator)().fit(twoway.datasets.house())  # so that no import is timed
    ratings, start = long_tailed(*size), time.perf_counter()
    model = getattr(twoway, estimator)(random_state=0).fit(ratings)
    seconds, peak = time.perf_counter() - start, peak_gigabytes()
    answers = [(-1, item, 1) for item in ratings.item_ids[:3]]
    (fold_in,) = best_seconds(partial(model.fold_in, answers), clock=time.perf_counter)
    shape = (f"{n:,}" for n in (len(ratings), ratings.n_users, ratings.n_items))
    return estimator, *shape, seconds, peak, 1000 * fold_in


def sizes():
    jobs = [("TwoWayFactors", *size) for size in SIZES] + [("TwoWay", *SIZES[1])]
    rows = [in_new_process(fit_of_size, *job) for job in jobs]
    columns = ["Model", "Ratings", "Users", "Items", "Fit, s", "Peak, GB", "Fold-in, ms"]
    show(rows, columns, floatfmt=".2f")


def cluster():
    """A fit on two worker processes of this machine, beside the same on one thread and on two."""

    def seconds(ratings, n_jobs=-1):
        fit = partial(twoway.TwoWayFactors(n_jobs=n_jobs, random_state=0).fit, ratings)
        return best_seconds(fit, repeats=1, clock=time.perf_counter)[0]

    def full(n_ids):
        rng = np.random.default_rng(0)
        log_odds = rng.normal(size=(n_ids, 4)) @ rng.normal(size=(4, n_ids))
        return twoway.Ratings.from_matrix(rng.logistic(size=log_odds.shape) < log_odds)

    rows = []
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        # The first lets the workers import twoway.
        for ratings in chain(map(full, (50, 1000, 3000, 6000)), [long_tailed(*SIZES[1])]):
            local = seconds(ratings, 1), seconds(ratings, 2)
            with joblib.parallel_config(backend="dask"):
                shape = f"{len(ratings):,}", f"{ratings.n_users + ratings.n_items:,}"
                rows.append((*shape, *local, seconds(ratings)))
    columns = ["Ratings", "Ids", "One thread, s", "Two threads, s", "Two Dask workers, s"]
    show(rows[1:], columns, floatfmt=".1f")


if __name__ == "__main__":
    os.environ.setdefault("TWOWAY_BUILD", "avx2")
    for job in cores, sizes, cluster:
        if job.__name__ in sys.argv or len(sys.argv) == 1:
            job()
