"""A simulation of the experiment in section 6.3, whose own data is not public."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from twoway.checks import Seed, make_rng
from twoway.datasets.truth import with_truth
from twoway.ratings import Ratings

FIELDS = np.array(["vision", "artificial intelligence", "machine learning", "general science"])
N_RESEARCHERS, N_LISTS, LIST_LENGTH, N_CHOSEN = 25, 80, 6, 2

# How much a field's researchers (rows) are drawn to a field's titles (columns), in log odds.
INTEREST = np.array([[1.5, 0.0, 0.0, 0.5], [0.0, 1.5, 0.75, 0.5], [0.0, 0.75, 1.5, 0.5]])
APPEAL = 0.6  # the standard deviation of a title's appeal to all, and again to each field


def simulated_articles(random_state: Seed = None) -> Ratings:
    """Simulated researchers choose the two most interesting of each six simulated titles.

    The design is the paper's: 25 researchers from three fields see 80 lists, each with titles from
    all four fields. The tastes are made up, so results on this set say nothing of the paper's.
    `user_info` and `item_info` give the fields, and `TrueModel` knows the real chances.

    Parameters
    ----------
    random_state : int or Generator, optional

    Returns
    -------
    Ratings

    Examples
    --------
    >>> simulated_articles(random_state=0)
    12,000 ratings of 480 items by 25 users
      passed over: 66.7%, chosen: 33.3%
    """
    rng = make_rng(random_state)
    user_fields = np.arange(N_RESEARCHERS) % len(INTEREST)
    spare = rng.integers(len(FIELDS), size=(N_LISTS, LIST_LENGTH - len(FIELDS)))
    item_fields = rng.permuted(np.c_[np.tile(np.arange(len(FIELDS)), (N_LISTS, 1)), spare], axis=1)
    utility = INTEREST[:, item_fields] + rng.normal(0, APPEAL, item_fields.shape)
    utility += rng.normal(0, APPEAL, utility.shape)  # [field, list, place]

    # Gumbel noise makes the two best a draw without replacement from the softmax of the utilities.
    felt = rng.gumbel(utility[user_fields])
    chosen = felt >= np.sort(felt)[..., -N_CHOSEN, None]
    first = softmax(utility, axis=-1)
    odds = first / (1 - first)
    chances = first * (1 + odds.sum(axis=-1, keepdims=True) - odds)  # first, or after another

    ratings = Ratings.from_matrix(
        chosen.reshape(N_RESEARCHERS, -1).astype(int),
        [f"simulated researcher {n:02}" for n in range(N_RESEARCHERS)],
        [f"simulated title {n:03}" for n in range(item_fields.size)],
        missing=[],
    )
    by_field = pd.DataFrame(chances.reshape(len(INTEREST), -1).T, columns=FIELDS[: len(INTEREST)])
    ratings = with_truth(ratings, FIELDS[user_fields], FIELDS[item_fields.ravel()], by_field)
    return replace(ratings, labels=("passed over", "chosen"))
