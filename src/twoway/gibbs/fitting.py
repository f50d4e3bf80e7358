"""A whole fit, from coded ratings to a `Posterior`."""

from collections.abc import Callable
from functools import partial
from operator import call

import numpy as np
from numpy.random import Generator

from twoway.beyond import logistic, logistic_fit, population, spectra
from twoway.beyond.logistic import Logistic
from twoway.beyond.spectra import Habits
from twoway.gibbs.chain import Kept
from twoway.gibbs.driver import Ticker, run_chains
from twoway.gibbs.plan import Plan, default_rank
from twoway.gibbs.posterior import Posterior, Side
from twoway.reference.notation import Array, Triplets
from twoway.threads import threads

IDS_AT_ONCE = 25_000  # light ids whose weights for every candidate are held at one time
IDS_PER_BLEND = 2048  # of those, how many have their samples blended in one product


def fit(
    data: Triplets,
    levels: Array,
    plan: Plan,
    seed: np.random.SeedSequence,
    n_jobs: int | None,
    tick: Ticker,
) -> Posterior:
    """Fit the plan's model. `levels` gives each rating value's place from worst to best."""
    order = -1 if plan.exchanged else 1  # [::order] puts (users, items) as the chains see them
    chain_seed, population_seed = seed.spawn(2)
    with threads(n_jobs) as each:
        habits, factors = _first_look(data, levels, plan, each)
        points = None
        if factors and plan.spectral_start:
            sides = factors.users, factors.items
            points = tuple(each(logistic.points, sides, sides[::-1]))[::order]

        as_sampled = data.exchanged() if plan.exchanged else data
        chains, history = run_chains(as_sampled, plan, points, chain_seed, n_jobs, tick)
        kept = [one for chain in chains for one in chain.kept]
        users, items = each(partial(_gather, kept, habits[::order], plan), (0, 1))
        table = np.stack([one.sample.table for one in kept])
        del chains, kept  # the samples are the bulk of a large fit's memory
        raw = Posterior(users, items, table, None, np.array(plan.logistic_weight), history)
        raw = raw.exchanged() if plan.exchanged else raw

        rng = np.random.default_rng(population_seed)
        users = _with_population(raw, data, plan.population_prior, rng, each)
        items = _with_population(
            raw.exchanged(), data.exchanged(), plan.population_prior, rng, each
        )
    return raw._replace(
        users=users, items=items, logistic=factors if plan.logistic_weight else None
    )


def _first_look(
    data: Triplets, levels: Array, plan: Plan, each: Callable
) -> tuple[tuple[Habits, Habits], Logistic | None]:
    """Who rates what, and the logistic model if the start or the predictions need it."""
    rank = default_rank(data)
    find_habits = partial(spectra.habits, data, rank if plan.use_selections else 0)
    if not (plan.spectral_start or plan.logistic_weight):
        return find_habits(), None
    habits, opinions = each(call, [find_habits, partial(spectra.opinions, data, levels, rank)])
    traits = habits if plan.use_selections else None
    return habits, logistic_fit.fit(data, levels, opinions, traits, each)


def _gather(kept: list[Kept], habits: tuple[Habits, ...], plan: Plan, side: int) -> Side:
    """The chains' kept samples of the users (side 0) or the documents (side 1)."""
    n_ids, width = kept[0].sample[side].shape
    samples = np.zeros((n_ids + 1, len(kept), width), np.float32)
    np.stack([one.sample[side] for one in kept], axis=1, out=samples[:-1])
    # An unknown id starts as the mean of all.
    samples[-1] = np.tensordot(np.full(n_ids, 1 / n_ids, np.float32), samples[:-1], 1)
    alpha_U, alpha_D, alpha_R, *alpha_groups = np.array([one.priors for one in kept]).T
    grouped = side == 0 or plan.K_D is not None
    alpha = (alpha_U, alpha_D)[side] if grouped else alpha_R
    scale = np.ones((len(kept), width))
    if grouped and plan.generative:
        # θ_U(k), over the sum that normalises β_U(k), to which one more id adds almost nothing.
        sizes = np.array([one.sizes[side] for one in kept])
        scale = (sizes + alpha_groups[side][:, None]) / (sizes + n_ids * alpha[:, None])
    doubles = np.repeat(np.arange(n_ids + 1, dtype=np.int32)[:, None], len(kept), axis=1)
    candidates = population.choose_candidates(habits[side], habits[1 - side])
    warmth = np.ones(n_ids + 1, np.float32)
    return Side(samples, doubles, warmth, habits[side], candidates, alpha, scale)


def _with_population(
    raw: Posterior, data: Triplets, for_all: bool, rng: Generator, each: Callable
) -> Side:
    """The users, of whom the unknown one and, if `for_all`, the light ones lean on the rest."""
    habits = raw.users.habits, raw.items.habits
    fitted = population.refit_weights(raw.users.population, raw.samples, habits, data)
    users = raw.users._replace(samples=raw.users.samples.copy(), population=fitted)
    counts = users.habits.counts
    light = np.flatnonzero(counts < population.WELL_KNOWN) if for_all else np.array([data.N_U])

    def help_batch(ids: Array, rng: Generator) -> None:
        theirs = population.ratings_of(ids, data)
        evidence = population.log_evidence(fitted, raw.samples, raw.items.habits, ids, theirs)
        lean(users, ids, evidence, raw.users.samples, rng)

    batches = np.array_split(light, -(-len(light) // IDS_AT_ONCE))
    list(each(help_batch, batches, rng.spawn(len(batches))))
    return users


def lean(side: Side, ids: Array, evidence: Array, source: Array, rng: Generator) -> None:
    """Move these ids' samples, in place, towards those of the candidates that they are like."""
    candidates = side.population.candidates
    theirs = source[candidates]
    for first in range(0, len(ids), IDS_PER_BLEND):
        batch = slice(first, first + IDS_PER_BLEND)
        some, part = ids[batch], evidence[batch]
        weights = population.borrowed_weights(
            side.population, part, side.habits.counts[some], side.habits
        )
        side.samples[some] = population.blend(weights, side.samples[some], theirs)
        side.doubles[some] = population.draw_doubles(
            weights, some, candidates, theirs.shape[1], rng
        )
        side.warmth[some] = np.maximum(1 - weights.sum(axis=1), 0)
