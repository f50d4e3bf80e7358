"""Two cores against one, and large data: `python benchmarks/scale.py [cores] [sizes]`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from common import best_seconds, in_new_process, long_tailed, peak_gigabytes, show

import twoway
from twoway import fast
from twoway.models.rating_model import as_triplets


def cores():
    def fit(n_jobs):
        twoway.TwoWay(n_jobs=n_jobs, random_state=0).fit(commons)

    def sweep(n_threads):
        fast.two_way.sweep(prepared[n_threads], state, fast.Priors(0.02, 0.02), rng)

    def independent(n_jobs):
        with ThreadPoolExecutor(n_jobs) as pool:
            list(pool.map(np.sort, [numbers] * 8))

    commons, rng = twoway.datasets.commons(), np.random.default_rng(0)
    numbers = rng.random(20_000_000)
    data = as_triplets(long_tailed(10_000_000, 200_000, 20_000))
    prepared = {n_threads: fast.prepare(data, n_threads) for n_threads in (1, 2)}
    labels = rng.integers(16, size=(2, len(data)), dtype=np.uint8)
    state = fast.State(*labels, fast.two_way.count(data, *labels, 16, 16))
    jobs = {
        "Default fit, Commons": fit,
        "A single chain's sweep, 10 million ratings, 16 x 16": sweep,
        "For scale: eight independent sorts": independent,
    }
    rows = []
    for name, job in jobs.items():
        one, two = best_seconds(partial(job, 1), partial(job, 2), clock=time.perf_counter)
        rows.append((name, one, two, one / two))
    show(rows, ["Job", "One core, s", "Two cores, s", "Ratio"], floatfmt=".2f")


def fit_of_size(name, load, model):
    ratings, start = load(), time.perf_counter()
    model.fit(ratings)
    shape = (f"{n:,}" for n in (len(ratings), ratings.n_users, ratings.n_items))
    return name, *shape, time.perf_counter() - start, peak_gigabytes()


def sizes(largest=100_000_000):
    default = twoway.TwoWay(random_state=0)
    jobs = [
        (
            "Commons, as published",
            twoway.datasets.commons,
            twoway.TwoWay.as_published(4, 2, random_state=0),
        )
    ]
    for n in 1_000_000, 10_000_000, 100_000_000:
        if n <= largest:
            jobs.append(("Long-tailed", partial(long_tailed, n, n // 50, n // 500), default))
    jobs.append(
        ("A million light users", partial(long_tailed, 8_000_000, 1_100_000, 5000), default)
    )
    rows = [in_new_process(fit_of_size, *job) for job in jobs]
    show(rows, ["Data", "Ratings", "Users", "Items", "Fit, s", "Peak, GB"], floatfmt=".2f")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["cores", "sizes"]:
        {"cores": cores, "sizes": sizes}[name]()
