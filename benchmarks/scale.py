"""Two cores against one, and large data: `python benchmarks/scale.py [cores] [sizes] [cluster]`."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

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
    jobs = {
        "`TwoWayFactors`, Commons": fit(twoway.TwoWayFactors, commons),
        "`TwoWayFactors`, a million ratings": fit(
            twoway.TwoWayFactors, long_tailed(10**6, 20_000, 2000)
        ),
        "`TwoWay`, Commons": fit(twoway.TwoWay, commons),
        "For scale: eight independent sorts": independent,
    }
    rows = []
    for name, job in jobs.items():
        one, two = best_seconds(
            partial(job, 1), partial(job, 2), repeats=3, clock=time.perf_counter
        )
        rows.append((name, one, two, one / two))
    show(rows, ["Job", "One core, s", "Two cores, s", "Ratio"], floatfmt=".2f")


def fit_of_size(estimator, *size):
    """The fit's seconds and peak memory, and then a newcomer's milliseconds."""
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
    """A fit on two worker processes of this machine, beside the same on two threads."""
    rows = []
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None):
        for size in (10_000, 200, 100), *SIZES[:2]:  # the first lets the workers import twoway
            fit = partial(twoway.TwoWayFactors(random_state=0).fit, long_tailed(*size))
            (threads,) = best_seconds(fit, repeats=1, clock=time.perf_counter)
            with joblib.parallel_config(backend="dask"):
                rows.append(
                    (
                        f"{size[0]:,}",
                        threads,
                        *best_seconds(fit, repeats=1, clock=time.perf_counter),
                    )
                )
    show(rows[1:], ["Ratings", "Two threads, s", "Two Dask workers, s"], floatfmt=".1f")


if __name__ == "__main__":
    os.environ.setdefault("TWOWAY_BUILD", "avx2")
    for job in cores, sizes, cluster:
        if job.__name__ in sys.argv or len(sys.argv) == 1:
            job()
