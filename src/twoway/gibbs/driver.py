"""Sections 4.1 and 4.3: run the chains side by side until their predictions have settled."""

from threading import Event
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from tqdm import tqdm

from twoway.checks import load_backend
from twoway.gibbs.chain import Chain
from twoway.gibbs.convergence import History, between_chains, hellinger
from twoway.gibbs.plan import MAX_SWEEPS, Plan
from twoway.reference.notation import Array, Triplets
from twoway.threads import local_threads

PROBE_SIZE = 48  # users, and as many documents, whose every pair is watched at every sweep
MAX_DRIFT = 0.005  # about what the run's noise may add to the log-loss of a rating
RATINGS_PER_THREAD = 500_000  # a sweep of fewer is not worth sharing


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
    points: tuple[Array, Array] | None,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    tick: Ticker,
) -> tuple[list[Chain], History]:
    own, *streams = map(np.random.default_rng, seed.spawn(plan.n_chains + 1))
    rows = own.integers(len(data), size=(2, PROBE_SIZE))
    probe = np.unique(data.u[rows[0]]), np.unique(data.d[rows[1]])
    chains = [Chain(plan, rng, probe, points) for rng in streams]
    # Cores that the chains leave idle share each chain's sweeps.
    n_threads = min(-(-local_threads(n_jobs) // plan.n_chains), len(data) // RATINGS_PER_THREAD)
    data = load_backend(plan.backend).prepare(data, max(n_threads, 1))

    watch = _Watch(plan)
    stops = _spaced(0, plan.n_burn_in, 15) + _spaced(plan.n_burn_in, plan.n_samples, 20)
    n_workers = min(effective_n_jobs(n_jobs), plan.n_chains)
    if n_workers > 1 and (cluster := getattr(get_active_backend()[0], "client", None)):
        (data,) = cluster.scatter([data], broadcast=True, hash=False)  # once, not with every task
    with Parallel(n_workers, prefer="threads") as parallel:
        while stops:
            advanced = parallel(
                delayed(Chain.advance)(chain, data, stops, tick) for chain in chains
            )
            chains = [chain for chain, _ in advanced]
            watch.record(stops, np.stack([sums for _, sums in advanced], axis=1))
            more = min(max(stops[-1] // 4, 50), MAX_SWEEPS - stops[-1])
            done = plan.hellinger_tol is None or watch.converged
            stops = [] if done else _spaced(stops[-1], more, 2)
            if stops and tick.bar is not None:
                tick.bar.total = stops[-1] * plan.n_chains
    columns = [0, 2, 1, 3, 5, 4] if plan.exchanged else slice(None)  # α_U is the users' again
    return chains, History(
        np.array(watch.checked),
        np.array(watch.distances),
        np.array([chain.trace for chain in chains], np.float32)[..., columns],
        np.array([kept.sweep for kept in chains[0].kept]),
        np.array([plan.n_tempered, plan.n_burn_in]),
        np.array(watch.drift),
        np.array(watch.converged),
    )


def advice(plan: Plan, history: History) -> str:
    """What went wrong in a run that did not converge, and what to change."""
    if plan.hellinger_tol is not None:
        return (
            f"After {history.checked[-1]:,} sweeps the chains' squared Hellinger distance is"
            f" {history.distances[-1]:.2g}, above hellinger_tol={plan.hellinger_tol:g}. They have"
            " settled in different modes: use fewer groups, or raise hellinger_tol."
        )
    return (
        f"The run is too short: more sweeps would change its predictions. Raise n_burn_in (now"
        f" {plan.n_burn_in}) and n_samples (now {plan.n_samples}); see convergence_ for the traces."
    )


class _Watch:
    """Compares the chains with each other, and the first half of the run with the second."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.checked: list[int] = []
        self.distances: list[float] = []
        self.running: Any = 0  # [chain, u, d, r]: summed since the start, or since burn-in
        self.pooled: dict[int, Array] = {}  # that sum over the chains, by the sweeps sampled

    def record(self, stops: list[int], sums: Array) -> None:
        for stop, more in zip(stops, sums, strict=True):
            self.running = self.running + more
            self.checked.append(stop)
            self.distances.append(between_chains(_normalised(self.running)))
            if stop > self.plan.n_burn_in:
                self.pooled[stop - self.plan.n_burn_in] = self.running.sum(axis=0)
            elif stop == self.plan.n_burn_in:
                self.running = 0

    @property
    def drift(self) -> float:
        *earlier, last = self.pooled
        if not earlier:
            return np.nan
        first_half = self.pooled[min(earlier, key=lambda n: abs(2 * n - last))]
        return hellinger(_normalised(first_half), _normalised(self.pooled[last] - first_half))

    @property
    def converged(self) -> bool:
        if self.plan.hellinger_tol is None:
            return self.drift < MAX_DRIFT
        alone = self.plan.n_chains == 1
        return (self.drift if alone else self.distances[-1]) < self.plan.hellinger_tol


def _spaced(done: int, more: int, n_stops: int) -> list[int]:
    """Up to `n_stops` sweep numbers, evenly spread over the next `more` sweeps."""
    n_stops = min(n_stops, more)
    return [done + more * stop // n_stops for stop in range(1, n_stops + 1)]


def _normalised(sums: Array) -> Array:
    return sums / sums.sum(axis=-1, keepdims=True)
