"""How a fit uses the cores. No choice made here can change a result."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

_libraries = cache(ThreadpoolController)


def local_threads(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, but for -1 on a cluster only this machine's cores."""
    n_threads = effective_n_jobs(n_jobs)
    return n_threads if n_jobs and n_jobs > 0 else min(n_threads, cpu_count())


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Callable]:
    """A `map` over threads. BLAS keeps to one, so that its sums round alike on any machine."""
    n_threads = local_threads(n_jobs)
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(n_threads) as pool:
        yield pool.map if n_threads > 1 else map
