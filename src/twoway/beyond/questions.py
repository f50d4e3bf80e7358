"""Which items to ask a user about: those whose answers tell most about whom she is like."""

import numpy as np
from scipy.special import entr

from twoway.beyond import population
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.samples import by_group, mean_table
from twoway.reference.notation import Array, Triplets

MAX_ITEMS = 2000  # only the most rated are considered: she is unlikeliest to know the others
MAX_BRANCHES = 64  # the likeliest ways in which she might answer the earlier questions


def choose(posterior: Posterior, data: Triplets, user: int, n: int) -> tuple[Array, Array]:
    """Up to n items that she has not rated, and the bits that each adds to those before it.

    A question's information is the entropy of its answer, less what that entropy would be if we
    knew her candidate, averaged over her answers to the earlier questions.
    """
    known, ids = posterior.users.population, np.array([user])
    hers = population.ratings_of(ids, data)
    evidence = population.log_evidence(known, posterior.samples, posterior.items.habits, ids, hers)
    branches = population.posterior_weights(known, evidence).astype(float)  # [answers, candidate]

    by_popularity = np.argsort(-posterior.items.habits.counts[:-1], kind="stable")
    items = by_popularity[~np.isin(by_popularity, hers.d)][: max(MAX_ITEMS, n)]
    if not len(items):
        return items, np.empty(0)
    candidates = posterior.users.samples[known.candidates]
    proba = mean_table(candidates, by_group(posterior.items.samples[items], posterior.table))
    noise = entr(proba).sum(axis=1)

    chosen: list[int] = []
    bits = []
    for _ in range(min(n, len(items))):
        chances = branches.sum(axis=1)
        answers = (proba.reshape(-1, len(candidates)) @ branches.T / chances).reshape(
            len(items), data.N_R, -1
        )
        information = entr(answers).sum(axis=1) @ chances - noise @ branches.sum(axis=0)
        information[chosen] = -np.inf
        chosen.append(information.argmax())
        bits.append(max(information[chosen[-1]], 0) / np.log(2))
        branches = (branches[:, None] * proba[chosen[-1]]).reshape(-1, len(candidates))
        branches = branches[np.argsort(-branches.sum(axis=1))[:MAX_BRANCHES]]
        branches /= branches.sum()
    return items[chosen], np.array(bits)
