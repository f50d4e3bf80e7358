"""One Markov chain: it sweeps, updates its priors, and keeps evenly spaced samples."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from twoway.gibbs.plan import Plan
from twoway.gibbs.priors import hyperpriors, initial_priors, update_priors
from twoway.gibbs.samples import by_group, compact, mean_table
from twoway.gibbs.start import first_state
from twoway.reference.notation import Array, State, Triplets

PRIORS_EVERY = 2  # sweeps; the counts that they follow change slowly


class Kept(NamedTuple):
    sweep: int
    sample: tuple[Array, ...]  # the users' rows, the documents' rows and the table
    alphas: list[float]  # for each side, the prior of a row
    scales: list[Array | float]  # and the side's `scale`


@dataclass
class Chain:
    plan: Plan
    rng: Generator
    probe: tuple[Array, Array]  # the users and the documents whose predictions are watched
    points: tuple[Array | None, Array | None]  # for a spectral start
    state: State | None = None
    kept: list[Kept] = field(default_factory=list)
    trace: list[tuple] = field(default_factory=list)  # each sweep's log-likelihood and priors

    def __post_init__(self) -> None:
        self.priors = initial_priors(self.plan)
        self.stride = -(-self.plan.n_samples // self.plan.kept_per_chain)

    def advance(
        self, data: Triplets, stops: list[int], tick: Callable[[], None]
    ) -> tuple["Chain", Array]:
        """Sweep on to each stop. Returns the probe's predictions, summed from stop to stop."""
        plan, sweep = self.plan, self.plan.model.sweep
        spec, sampled = plan.specification, hyperpriors(plan)
        state = self.state or first_state(data, plan, self.points, self.rng)
        sums = np.zeros((len(stops), len(self.probe[0]), len(self.probe[1]), data.N_R))
        for total, stop in zip(sums, stops, strict=True):
            for done in range(len(self.trace), stop):
                if sampled and done % PRIORS_EVERY == PRIORS_EVERY - 1:
                    self.priors = update_priors(
                        self.priors, spec.governed(state.n), sampled, self.rng
                    )
                state = sweep(data, state, self.priors, self.rng, plan.power(done))
                users, items, table = spec.sample(state.psi, *self.probe)
                predicted = mean_table(users[:, None], by_group(items[:, None], table[None]))
                total += predicted.transpose(2, 0, 1)
                log_likelihood = np.vdot(state.n.r, np.log(state.psi.theta_R)) / len(data)
                self.trace.append((log_likelihood, *self.priors))
                self._keep(state)
                tick()
        self.state, self.points = state._replace(psi=None), (None, None)
        return self, sums

    def _keep(self, state: State) -> None:
        """Keep every stride-th sample, and double the stride whenever the store is full."""
        sampled = len(self.trace) - self.plan.n_burn_in
        if sampled <= 0 or sampled % self.stride:
            return
        spec = self.plan.specification
        sample, sides = tuple(map(compact, spec.sample(state.psi))), (spec.users, spec.documents)
        alphas = [getattr(self.priors, side.priors[0]) for side in sides]
        scales = [side.scale(state.n, self.priors) for side in sides]
        self.kept.append(Kept(len(self.trace), sample, alphas, scales))
        if len(self.kept) > self.plan.kept_per_chain:
            self.kept, self.stride = self.kept[1::2], 2 * self.stride
