"""Cold start on other shapes of data, beside the peers: `python benchmarks/shapes.py`.

Each peer gets the best of a few settings on the test ratings themselves, which favours it.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import show
from peers import Mmsbm, MyFM, Smurff
from threadpoolctl import threadpool_limits

import twoway

MODELS = {
    "TwoWayFactors": [twoway.TwoWayFactors(random_state=0, n_jobs=1)],
    "TwoWay": [twoway.TwoWay(random_state=0, n_jobs=1)],
    "Offsets": [twoway.Offsets()],
    "SMURFF": [Smurff(rank=rank, average="probabilities", floor=0.003) for rank in (2, 6)],
    "myFM": [MyFM(rank=2, floor=0.003), MyFM(rank=2, samples=0, floor=0.003)],
    "mmsbm": [Mmsbm(groups=groups, runs=4, floor=0.01) for groups in (2, 4)],
}


def observed(log_odds, shares, rng):
    votes = (rng.logistic(size=log_odds.shape) < log_odds).astype(float)
    return twoway.Ratings.from_matrix(np.where(rng.random(votes.shape) < shares, votes, np.nan))


def chamber(n_users, n_items, consensus, rng):
    """Two blocs in two dimensions, voting on items that lean towards aye by `consensus`."""
    places = rng.normal(size=(n_users, 2)) * [1, 0.4]
    places[:, 0] += np.where(rng.random(n_users) < 0.3, 2, -0.5)
    cuts = places @ rng.normal(size=(2, n_items)) + rng.normal(size=n_items)
    return observed(2 * cuts + consensus, 0.7, rng)


def tastes(rng, n_users=1500, n_items=100):
    factors = rng.normal(size=(n_users, 5)) * [0.7, 0.5, 0.4, 0.3, 0.3]
    offsets = rng.normal(0.4, 1.1, (n_users, 1)) + rng.normal(0, 0.6, n_items)
    log_odds = offsets + factors @ rng.normal(size=(5, n_items))
    return observed(log_odds, rng.uniform(0.3, 1, (n_users, 1)), rng)


def polis(rng):
    """A conversation on Brexit, without the passes, since the peers take only two values."""
    path = Path(os.environ["TWOWAY_DATA"], "polis-brexit-participants-votes.csv")
    rows = twoway.read_ratings(path).to_frame()
    return twoway.Ratings.from_frame(rows[rows.rating != 0])


SHAPES = {
    "1984 House, 435 x 16": lambda rng: twoway.datasets.house(),
    "Polis, 201 x 50": polis,
    "Lopsided, 190 x 800": lambda rng: chamber(190, 800, 6, rng),
    "Few users, 20 x 3,000": lambda rng: chamber(20, 3000, 2, rng),
    "Dense tastes, 1,500 x 100": tastes,
}


def perplexities(model, splits):
    """The means over the splits, for either and for both new."""
    scores = []
    for split in splits:
        proba = model.fit(split.train.pairs, np.int64(split.train.values)).predict_proba(
            split.test.pairs
        )
        rows = split.scenarios["either_new"], split.scenarios["both_new"]
        scores.append([twoway.perplexity(split.test.values[some], proba[some]) for some in rows])
    return pd.DataFrame(scores).mean()


def rows():
    for name, make in SHAPES.items():
        sets = map(make, map(np.random.default_rng, range(3)))
        splits = [
            twoway.cold_start_split(r, 0.15, 0.15, random_state=n) for n, r in enumerate(sets)
        ]
        best = (np.min([perplexities(m, splits) for m in some], axis=0) for some in MODELS.values())
        yield name, *(f"{either:.3f} / {both:.3f}" for either, both in best)


if __name__ == "__main__":
    warnings.simplefilter("ignore", twoway.UnknownIdWarning)
    with threadpool_limits(1):
        show(rows(), ["Either / both new", *MODELS])
