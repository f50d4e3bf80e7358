"""How a fit uses the cores. No choice made here can change a result."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from threading import Lock

from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController


class _OneBlasThread:
    """BLAS's limit is the whole process's, so of overlapping fits the last to end lifts it."""

    def __init__(self) -> None:
        self.lock, self.n_fits = Lock(), 0

    @cached_property
    def libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self.lock:
            if not self.n_fits:
                self.limit = self.libraries.limit(limits=1, user_api="blas")
            self.n_fits += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_fits -= 1
            if not self.n_fits:
                self.limit.restore_original_limits()


_one_blas_thread = _OneBlasThread()


def local_threads(n_jobs: int | None) -> int:
    """`n_jobs` as joblib reads it, but for -1 on a cluster only this machine's cores."""
    n_threads = effective_n_jobs(n_jobs)
    return n_threads if n_jobs and n_jobs > 0 else min(n_threads, cpu_count())


@contextmanager
def threads(n_jobs: int | None) -> Iterator[Callable]:
    """A `map` over threads. BLAS keeps to one, so that its sums round alike on any machine."""
    n_threads = local_threads(n_jobs)
    with _one_blas_thread, ThreadPoolExecutor(n_threads) as pool:
        try:
            yield pool.map if n_threads > 1 else map
        finally:
            pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for every queued task
