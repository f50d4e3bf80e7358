"""Who works through the blocks of ids: this machine's threads, or a cluster's processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from twoway.arrays import even_cuts
from twoway.reference.moments import Rated
from twoway.reference.notation import Array
from twoway.threads import local_threads, threads

BLOCK = 1 << 19  # work in one task, counted in ratings; more would take much memory at once
MOST_BLOCKS = 32  # for each thread, beyond which they grow; on a cluster a task is dear, so 1
CHUNK = 1 << 13  # rows that one term of a sum covers


class Block(NamedTuple):
    ids: slice
    rated: Any  # their `Rated`, or on a cluster a handle to it


class Workers(NamedTuple):
    here: Callable  # a `map` over this machine's threads
    anywhere: Callable  # the same, but over the cluster if there is one
    send: Callable[[list], list]  # hands the cluster's nth thread the nth part, ahead of its task
    share: Callable[[Any], Any]  # hands all of them one thing
    n_threads: int  # here or in the cluster
    most_blocks: int  # for each thread

    def in_chunks(self, task: Callable[[slice], Any], n_rows: int) -> list:
        """A task for each run of rows. The runs are fixed, so that sums over them round alike."""
        chunks = [slice(first, first + CHUNK) for first in range(0, n_rows, CHUNK)]
        return list((self.here if len(chunks) > 1 else map)(task, chunks))

    def blocks(self, rated: Rated, costs: Array) -> list[Block]:
        """Runs of ids of about equal cost, equally many for each worker.

        An id's result must not depend on its block.
        """
        work = np.append(0, costs.cumsum())
        n_blocks = self.n_threads * min(-(-work[-1] // (self.n_threads * BLOCK)), self.most_blocks)
        bounds = even_cuts(work, n_blocks)
        parts = []
        for first, last in pairwise(bounds):
            starts = rated.starts[first : last + 1]
            rows = slice(starts[0], starts[-1])
            parts.append(Rated(starts - starts[0], rated.others[rows], rated.levels[rows]))
        return list(map(Block, map(slice, bounds, bounds[1:]), self.send(parts)))


def _on_this_machine(here: Callable, n_threads: int) -> Workers:
    return Workers(here, here, list, lambda shared: shared, n_threads, MOST_BLOCKS)


ONE_THREAD = _on_this_machine(map, 1)


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Workers]:
    """Threads, and under joblib's Dask backend its cluster too."""
    cluster = n_jobs != 1 and getattr(get_active_backend()[0], "client", None)
    with threads(n_jobs) as here:
        if not cluster:
            yield _on_this_machine(here, local_threads(n_jobs))
            return
        with Parallel(n_jobs, batch_size=1) as parallel:
            yield Workers(
                here,
                lambda task, *columns: parallel(map(delayed(task), *columns)),
                partial(cluster.scatter, hash=False),
                partial(cluster.scatter, hash=False, broadcast=True),
                effective_n_jobs(n_jobs),
                most_blocks=1,
            )
