"""Sections 4.1 and 4.3: run the chains side by side until their predictions have settled."""

from threading import Event

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from twoway.checks import load_backend
from twoway.gibbs.chain import Chain
from twoway.gibbs.convergence import History
from twoway.gibbs.plan import Plan
from twoway.gibbs.stopping import Watch
from twoway.reference.notation import Array, Triplets
from twoway.threads import local_threads

PROBE_SIZE = 48  # users, and as many documents, whose every pair is watched at every sweep
RATINGS_PER_THREAD = 500_000  # a sweep of fewer is not worth sharing
N_BURN_IN_CHECKS, N_SAMPLING_CHECKS = 15, 20  # the points of the Hellinger history
EXCHANGED_TRACE = [0, 2, 1, 3, 5, 4]  # a trace's columns with α_U ↔ α_D and α_u* ↔ α_d*


class Ticker:
    """Called after each sweep: it moves the bar, and ends a thread whose fit was interrupted."""

    def __init__(self, bar: tqdm | None = None) -> None:
        self.bar, self.stop = bar, Event()

    def __call__(self) -> None:
        if self.stop.is_set():
            raise KeyboardInterrupt
        if self.bar is not None:
            self.bar.update()

    def __enter__(self) -> "Ticker":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop.set()  # joblib's threads would otherwise sweep on

    def __reduce__(self) -> tuple:
        return Ticker, ()  # a worker elsewhere has no bar, and joblib cancels its tasks


def run_chains(
    data: Triplets,
    plan: Plan,
    points: tuple[Array | None, Array | None],
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    tick: Ticker,
) -> tuple[list[Chain], History]:
    """Run the planned sweeps, and then more until the chains settle or the plan's limit."""
    *streams, own = map(np.random.default_rng, seed.spawn(plan.n_chains + 1))
    rows = own.integers(len(data), size=(2, PROBE_SIZE))
    probe = np.unique(data.u[rows[0]]), np.unique(data.d[rows[1]])
    chains = [Chain(plan, rng, probe, points) for rng in streams]
    # Cores that the chains leave idle share each chain's sweeps.
    n_threads = min(-(-local_threads(n_jobs) // plan.n_chains), len(data) // RATINGS_PER_THREAD)
    data = load_backend(plan.backend).prepare(data, max(n_threads, 1))

    watch = Watch(plan, len(data))
    stops = _spaced(0, plan.n_burn_in, N_BURN_IN_CHECKS)
    stops += _spaced(plan.n_burn_in, plan.n_samples, N_SAMPLING_CHECKS)
    n_workers = min(effective_n_jobs(n_jobs), plan.n_chains)
    if n_workers > 1 and (cluster := getattr(get_active_backend()[0], "client", None)):
        (data,) = cluster.scatter([data], broadcast=True, hash=False)  # once, not with every task
    with Parallel(n_workers, prefer="threads") as parallel:
        while stops:
            advanced = parallel(
                delayed(Chain.advance)(chain, data, stops, tick) for chain in chains
            )
            chains = [chain for chain, _ in advanced]
            watch.record(stops, np.stack([sums for _, sums in advanced], axis=1), chains)
            # An unsettled run grows by a quarter at a time.
            more = min(max(stops[-1] // 4, 20), plan.most_sweeps - stops[-1])
            stops = [] if watch.converged or watch.stuck else _spaced(stops[-1], more, 2)
            if stops and tick.bar is not None:
                tick.bar.total = stops[-1] * plan.n_chains
    columns = EXCHANGED_TRACE if plan.specification.exchanged else slice(None)
    return chains, History(
        checked=np.array(watch.checked),
        distances=np.array(watch.distances),
        traces=np.array([chain.trace for chain in chains], np.float32)[..., columns],
        kept=np.array([kept.sweep for kept in chains[0].kept]),
        phases=np.array([plan.n_tempered, plan.n_burn_in]),
        drift=np.array(watch.drift),
        converged=np.array(watch.converged),
    )


def _spaced(done: int, more: int, n_stops: int) -> list[int]:
    """Up to `n_stops` sweep numbers, evenly spread over the next `more` sweeps."""
    n_stops = min(n_stops, more)
    return [done + more * stop // n_stops for stop in range(1, n_stops + 1)]
