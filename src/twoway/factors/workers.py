"""Who works through the blocks of ids: this machine's threads, or a cluster's processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from twoway.reference.moments import Rated
from twoway.threads import threads

BLOCK = 1 << 16  # about this many ratings make one task for a thread
MOST_BLOCKS = 64  # beyond which the blocks grow, so that a cluster's tasks are worth sending
ID_COST = 16  # an id takes as long as about this many ratings


class Block(NamedTuple):
    ids: slice
    rated: Any  # their `Rated`, or on a cluster a handle to it


class Workers(NamedTuple):
    here: Callable  # a `map` over this machine's threads
    anywhere: Callable  # the same, but over the cluster if there is one
    send: Callable[[list], list]  # hands data to the cluster once, and not with every task

    def blocks(self, rated: Rated) -> list[Block]:
        """Runs of ids with about equal work. They depend on the data alone, as results must."""
        work = rated.starts + ID_COST * np.arange(len(rated.starts))
        n_blocks = min(2 * -(-work[-1] // (2 * BLOCK)), MOST_BLOCKS)
        bounds = np.unique(work.searchsorted(np.linspace(0, work[-1], n_blocks + 1)))
        parts = []
        for first, last in pairwise(bounds):
            starts = rated.starts[first : last + 1]
            rows = slice(starts[0], starts[-1])
            parts.append(Rated(starts - starts[0], rated.others[rows], rated.levels[rows]))
        return list(map(Block, map(slice, bounds, bounds[1:]), self.send(parts)))


ONE_THREAD = Workers(map, map, list)


@contextmanager
def workers(n_jobs: int | None) -> Iterator[Workers]:
    """Threads, and under joblib's Dask backend its cluster too."""
    cluster = n_jobs != 1 and getattr(get_active_backend()[0], "client", None)
    with threads(n_jobs) as here:
        if not cluster:
            yield Workers(here, here, list)
            return
        with Parallel(n_jobs, batch_size=1) as parallel:
            yield Workers(
                here,
                lambda task, *columns: parallel(map(delayed(task), *columns)),
                lambda parts: [cluster.scatter([part], hash=False)[0] for part in parts],
            )
