"""What the speed benchmarks share: clocks, tables and generated ratings."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import twoway


def best_seconds(*jobs, repeats=5, clock=time.process_time):
    """Each job's least time. The jobs take turns, so that a busy spell slows all of them."""
    best = np.full(len(jobs), np.inf)
    for _ in range(repeats):
        for at, job in enumerate(jobs):
            start = clock()
            job()
            best[at] = min(best[at], clock() - start)
    return best


def in_new_process(function, *arguments):
    """Call a function where no earlier job has raised the peak of memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes():
    """This process's peak resident memory, on Linux."""
    status = pd.read_csv("/proc/self/status", sep=":\t", engine="python", index_col=0).iloc[:, 0]
    return int(status["VmHWM"].split()[0]) * 1024 / 1e9


def show(rows, columns, **options):
    print(pd.DataFrame(rows, columns=columns).to_markdown(index=False, **options), "\n", flush=True)


def long_tailed(n_ratings, n_users, n_items, seed=0):
    """Likes and dislikes from four tastes, with log-normal activity and Zipf popularity."""
    rng = np.random.default_rng(seed)
    activity, popularity = rng.lognormal(0, 1.1, n_users), (np.arange(n_items) + 30.0) ** -0.9
    counts = rng.multinomial(int(1.2 * n_ratings), activity / activity.sum())
    tastes, traits = rng.standard_normal((n_users, 4)), rng.standard_normal((n_items, 4))
    parts = []
    for block in np.array_split(np.arange(n_users), n_ratings // 500_000 + 1):
        picks = rng.choice(n_items, counts[block].sum(), p=popularity / popularity.sum())
        pairs = np.unique(np.repeat(block, counts[block]) * n_items + picks)
        pairs = pairs[rng.random(len(pairs)) * len(pairs) < len(picks) / 1.2]  # repeats are gone
        users, items = np.divmod(pairs, n_items)
        offsets = tastes[users, 0] + traits[items, 1]
        log_odds = 0.6 * (np.einsum("nk,nk->n", tastes[users], traits[items]) + offsets)
        parts.append((np.int32(users), np.int32(items), rng.logistic(size=len(pairs)) < log_odds))
    return twoway.Ratings.from_arrays(*map(np.concatenate, zip(*parts, strict=True)))
