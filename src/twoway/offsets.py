"""Logistic user and item offsets, with Gaussian priors whose variances are learned."""

import numpy as np
from scipy.special import expit, logit

from twoway.ratings import Ratings
from twoway.reference.notation import Array

N_ROUNDS = 40


def fit_offsets(ratings: Ratings) -> tuple[Array, Array]:
    """Log-odds [user, r] and [item, r], each class against the rest. The last rows are for nobody.

    Each round takes a Newton step for the users, the items and the mean in turn, and re-estimates
    each side's variance from the Laplace approximation, by MacKay's rule.
    """
    sides = ratings.users.astype(np.intp), ratings.items.astype(np.intp)
    n_classes = len(ratings.classes)
    tables = np.zeros((ratings.n_users + 1, n_classes)), np.zeros((ratings.n_items + 1, n_classes))
    for r in range(n_classes == 2, n_classes):
        hit = ratings.values == r
        mean = logit((hit.sum() + 0.5) / (len(hit) + 1))
        offsets, variances = [table[:, r] for table in tables], [1.0, 1.0]
        log_odds = np.full(len(hit), mean)
        for _ in range(N_ROUNDS):
            for side, (ids, offset) in enumerate(zip(sides, offsets, strict=True)):
                p = expit(log_odds)
                information = np.bincount(ids, p * (1 - p), len(offset))
                precision = information + 1 / variances[side]
                step = (
                    np.bincount(ids, hit - p, len(offset)) - offset / variances[side]
                ) / precision
                step = step.clip(-1, 1)
                log_odds += step[ids]
                offset += step
                # The mean has no prior, so it takes over whatever all the offsets share.
                rated = information > 0
                mean += (shared := offset[rated].mean())
                offset[rated] -= shared
                variances[side] = (offset @ offset + 1) / ((information / precision).sum() + 1)
        offsets[0] += mean
    if n_classes == 2:
        for table in tables:
            table[:, 0] = -table[:, 1]
    return tables
