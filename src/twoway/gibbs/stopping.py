"""When a run may stop, and what to tell the user if it stopped too soon."""

from bisect import bisect_left
from typing import Any

import numpy as np

from twoway.gibbs.chain import Chain
from twoway.gibbs.convergence import History, between_chains, hellinger
from twoway.gibbs.plan import MANY_VALUES, Plan
from twoway.reference.notation import Array

MAX_DRIFT = 0.005  # about what the run's noise may add to the log-loss of a rating
# From a random start all groups are alike at first, and the predictions only seem to have settled.
LEAST_SWEEPS_FROM_SPECTRAL, LEAST_SWEEPS_FROM_RANDOM = 8, 40
MAX_RISE = 0.015  # in the log-likelihood per rating, from the first half to the second
PATIENCE = 5000  # sweeps, for chains whose distance has stopped falling


def advice(plan: Plan, history: History, n_values: int) -> str:
    """What went wrong in a run that did not converge, and what to change."""
    if n_values > MANY_VALUES:
        return (
            f"The predictions have not settled, because the ratings take {n_values} values and this"
            " model learns the probability of each separately. If they have an order, use"
            " TwoWayFactors, or round them to about ten values."
        )
    if plan.hellinger_tol is not None:
        return (
            f"The chains are stuck in different modes: after {history.checked[-1]:,} sweeps their"
            f" squared Hellinger distance is {history.distances[-1]:.2g}, above"
            f" hellinger_tol={plan.hellinger_tol:g}. Use other numbers of groups (spare ones help a"
            ' chain to escape) or start="spectral", or pass hellinger_tol=None to average the'
            " chains as they are."
        )
    return (
        f"The run is too short: more sweeps would change its predictions. Raise n_burn_in (now"
        f" {plan.n_burn_in}) and n_samples (now {plan.n_samples}); see convergence_ for the traces."
    )


class Watch:
    """Compares the chains with each other, and the first half of the run with the second."""

    def __init__(self, plan: Plan, n_ratings: int) -> None:
        self.plan = plan
        self.most_rise = MAX_RISE + 5 / np.sqrt(n_ratings)  # few ratings make a noisy trace
        self.still_rising = False
        self.checked: list[int] = []
        self.distances: list[float] = []
        self.running: Any = 0  # [chain, u, d, r]: summed since the start, or since burn-in
        self.pooled: dict[int, Array] = {}  # that sum over the chains, by the sweeps sampled

    def record(self, stops: list[int], sums: Array, chains: list[Chain]) -> None:
        """Take in the probe's predictions, summed up to each stop: [stop, chain, u, d, r]."""
        fits = np.array(
            [[step[0] for step in chain.trace[self.plan.n_burn_in :]] for chain in chains]
        )
        half = (fits.shape[1] + 1) // 2
        self.still_rising = fits[:, -half:].mean() - fits[:, :half].mean() > self.most_rise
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
        """Equation (2) between the two halves of the run after burn-in, over all chains."""
        *earlier, last = self.pooled
        if not earlier:
            return np.nan
        first_half = self.pooled[min(earlier, key=lambda n: abs(2 * n - last))]
        return hellinger(_normalised(first_half), _normalised(self.pooled[last] - first_half))

    @property
    def stuck(self) -> bool:
        """Whether the chains are too far apart to wait for, and no nearer than half a run ago.

        The squared distance between chains that mix falls as 1 / sweeps.
        """
        if self.plan.hellinger_tol is None:
            return False
        sampled, distance = self.checked[-1] - self.plan.n_burn_in, self.distances[-1]
        halfway = self.distances[bisect_left(self.checked, self.checked[-1] - sampled // 2)]
        is_far = distance * sampled > self.plan.hellinger_tol * PATIENCE
        return is_far and distance > 0.9 * halfway

    @property
    def converged(self) -> bool:
        if self.plan.hellinger_tol is None:
            is_settled = self.drift < MAX_DRIFT
            if self.plan.spectral_start:
                return is_settled and self.checked[-1] >= LEAST_SWEEPS_FROM_SPECTRAL
            long_enough = self.checked[-1] >= LEAST_SWEEPS_FROM_RANDOM
            return is_settled and long_enough and not self.still_rising
        alone = self.plan.n_chains == 1
        return (self.drift if alone else self.distances[-1]) < self.plan.hellinger_tol


def _normalised(sums: Array) -> Array:
    return sums / np.einsum("...r->...", sums)[..., None]  # `sum` is slow along a short axis
