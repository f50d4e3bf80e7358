"""A whole fit, from coded ratings to a `Posterior`."""

from functools import partial

import numpy as np
from numpy.random import Generator

from twoway.beyond import logistic, population, spectra
from twoway.beyond.spectra import Habits
from twoway.gibbs.chain import Kept
from twoway.gibbs.driver import Ticker, in_threads, run_chains
from twoway.gibbs.plan import Plan, default_rank
from twoway.gibbs.posterior import Posterior, Side
from twoway.reference.notation import Array, Triplets

IDS_AT_ONCE = 50_000  # light ids whose weights for every candidate are held at one time


def fit(
    data: Triplets,
    levels: Array,
    plan: Plan,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    tick: Ticker,
) -> Posterior:
    """Fit the plan's model. `levels` gives each rating value's place from worst to best."""
    needs_factors = plan.spectral_start or plan.logistic_weight > 0
    rank = default_rank(data)
    opinions, habits = in_threads(
        n_jobs,
        partial(spectra.opinions, data, levels, rank if needs_factors else 0),
        partial(spectra.habits, data, rank if plan.use_selections else 0),
    )
    factors = None
    if needs_factors:
        factors = logistic.fit(data, levels, opinions, habits if plan.use_selections else None)
    order = -1 if plan.exchanged else 1
    chain_seed, *side_seeds = seed.spawn(3)
    chains, history = run_chains(
        data.exchanged() if plan.exchanged else data,
        plan,
        logistic.points(factors)[::order] if factors and plan.spectral_start else None,
        chain_seed,
        n_jobs,
        tick,
    )
    kept = [sample for chain in chains for sample in chain.kept]
    del chains
    table = np.stack([sample.sample.table for sample in kept])
    sides = [_gather(kept, side, habits[::order], plan) for side in (0, 1)]
    del kept
    raw = Posterior(sides[0], sides[1], table, None, np.array(plan.logistic_weight), history)
    raw = raw.exchanged() if plan.exchanged else raw

    rngs = map(np.random.default_rng, side_seeds)
    users, items = in_threads(
        n_jobs,
        partial(_with_population, raw, data, plan.population_prior, next(rngs)),
        partial(
            _with_population, raw.exchanged(), data.exchanged(), plan.population_prior, next(rngs)
        ),
    )
    return raw._replace(
        users=users, items=items, logistic=factors if plan.logistic_weight else None
    )


def _gather(kept: list[Kept], side: int, habits: tuple[Habits, Habits], plan: Plan) -> Side:
    """The chains' kept samples of the users (side 0) or the documents (side 1)."""
    n_ids, width = kept[0].sample[side].shape
    samples = np.zeros((n_ids + 1, len(kept), width), np.float32)
    np.stack([each.sample[side] for each in kept], axis=1, out=samples[:-1])
    samples[-1] = np.tensordot(np.full(n_ids, 1 / n_ids, np.float32), samples[:-1], 1)
    alpha_U, alpha_D, alpha_R, *alpha_groups = np.array([each.priors for each in kept]).T
    grouped = side == 0 or plan.K_D is not None
    alpha = (alpha_U, alpha_D)[side] if grouped else alpha_R
    scale = np.ones((len(kept), width))
    if grouped and plan.generative:
        # θ_U(k), over the sum that normalises β_U(k), to which one more id adds almost nothing.
        sizes = np.array([each.sizes[side] for each in kept])
        scale = (sizes + alpha_groups[side][:, None]) / (sizes + n_ids * alpha[:, None])
    doubles = np.repeat(np.arange(n_ids + 1, dtype=np.int32)[:, None], len(kept), axis=1)
    candidates = population.choose_candidates(habits[side], habits[1 - side])
    warmth = np.ones(n_ids + 1, np.float32)
    return Side(samples, doubles, warmth, habits[side], candidates, alpha, scale)


def _with_population(raw: Posterior, data: Triplets, for_all: bool, rng: Generator) -> Side:
    """The users, of whom the unknown one and, if `for_all`, the light ones lean on the rest."""
    habits = raw.users.habits, raw.items.habits
    fitted = population.refit_weights(raw.users.population, raw.samples, habits, data)
    users = raw.users._replace(samples=raw.users.samples.copy(), population=fitted)
    counts = users.habits.counts
    light = np.flatnonzero(counts < population.WELL_KNOWN) if for_all else np.array([data.N_U])
    n_batches = -(-len(light) // IDS_AT_ONCE)
    for batch in range(n_batches):
        ids = light[batch::n_batches]
        theirs = population.ratings_of(ids, data)
        evidence = population.log_evidence(
            users.population, raw.samples, raw.items.habits, ids, theirs
        )
        lean(users, ids, evidence, raw.users.samples, rng)
    return users


def lean(side: Side, ids: Array, evidence: Array, source: Array, rng: Generator) -> None:
    """Move these ids' samples, in place, towards those of the candidates that they are like."""
    candidates = side.population.candidates
    theirs = source[candidates]
    for first in range(0, len(ids), 2048):
        some, part = ids[first : first + 2048], evidence[first : first + 2048]
        weights = population.borrowed_weights(
            side.population, part, side.habits.counts[some], side.habits
        )
        side.samples[some] = population.blend(weights, side.samples[some], theirs)
        side.doubles[some] = population.draw_doubles(
            weights, some, candidates, theirs.shape[1], rng
        )
        side.warmth[some] = np.maximum(1 - weights.sum(axis=1), 0)
