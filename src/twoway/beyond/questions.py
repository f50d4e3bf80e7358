"""Which items to ask a user about: those whose answers tell most about her other ratings."""

import numpy as np
from scipy.special import entr

from twoway.beyond import population
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.samples import by_group, mean_table
from twoway.reference.notation import Array, Triplets

MAX_ITEMS = 1500  # only the most rated are considered: she is unlikeliest to know the others
N_TARGETS = 64  # the items, a sample of those that get rated, on which information is measured
MAX_BRANCHES = 12  # the likeliest ways in which she might answer the earlier questions
ANSWERED = 0.75  # the chance that she can answer about the most rated item; others in proportion


def choose(
    posterior: Posterior, data: Triplets, user: int, n: int, skipped: Array
) -> tuple[Array, Array]:
    """Up to n items that she has not rated or skipped, and the bits that each adds to the rest.

    She is taken to be like one of the population's candidates. A question's information is the
    mutual information between her answer and her rating of a typical item, times the chance that
    she can answer at all.
    """
    known, ids = posterior.users.population, np.array([user])
    hers = population.ratings_of(ids, data)
    evidence = population.log_evidence(known, posterior.samples, posterior.items.habits, ids, hers)
    branches = population.posterior_weights(known, evidence)  # [earlier answers, candidate]

    by_popularity = np.argsort(-posterior.items.habits.counts[:-1], kind="stable")
    items = by_popularity[~np.isin(by_popularity, np.r_[hers.d, skipped])][: max(MAX_ITEMS, n)]
    if not len(items):
        return items, np.empty(0)
    typical = posterior.items.population.candidates
    candidates = posterior.users.samples[known.candidates]
    answers, targets = (
        mean_table(candidates, by_group(posterior.items.samples[some], posterior.table))
        for some in (items, typical[:: -(-len(typical) // N_TARGETS)])
    )

    counts = posterior.items.habits.counts[items] + 1
    answered = (ANSWERED * counts / counts.max()).astype(np.float32)
    chosen: list[int] = []
    bits = []
    for _ in range(min(n, len(items))):
        information = answered * sum(_information(branch, answers, targets) for branch in branches)
        information[chosen] = -np.inf
        chosen.append(information.argmax())
        bits.append(max(information[chosen[-1]], 0) / np.log(2))
        chance = answered[chosen[-1]]
        outcomes = np.r_[chance * answers[chosen[-1]], np.full_like(branches[:1], 1 - chance)]
        branches = (branches[:, None] * outcomes).reshape(-1, len(candidates))
        branches = branches[np.argsort(-branches.sum(axis=1))[:MAX_BRANCHES]]
        branches = np.maximum(branches / branches.sum(), 1e-12)
    return items[chosen], np.array(bits, float)


def _information(weights: Array, answers: Array, targets: Array) -> Array:
    """H(answer) + H(target) - H(answer, target) for each question, times the branch's chance.

    `answers` and `targets` are [item, r, candidate], and `weights` sums to that chance.
    """
    chance, n_candidates = weights.sum(), len(weights)
    weights = weights / chance
    joint = answers.reshape(-1, n_candidates) @ (targets * weights).reshape(-1, n_candidates).T
    together = -(joint * np.log(joint + 1e-30)).reshape(len(answers), -1).sum(axis=1, dtype=float)
    apart = entr(answers @ weights).sum(axis=1) + entr(targets @ weights).sum() / len(targets)
    return chance * (apart - together / len(targets))
