"""Positions beside R's `pscl::ideal`, their coverage, and that of tallies. It needs R with pscl."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import splits
from common import best_seconds, show
from scipy.special import expit

import twoway

IDEAL = """
votes <- as.matrix(read.csv("votes.csv"))
set.seed(0)
took <- system.time(fit <- pscl::ideal(pscl::rollcall(votes, missing = NA), normalize = TRUE))
write.csv(data.frame(x = fit$xbar[, 1], seconds = took[1]), "ideal.csv")
"""
CHAMBERS = (100, 300), (100, 650), (435, 200), (50, 60)


def ideal(votes):
    """pscl's positions with its default run, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        table = votes.to_frame().pivot(index="user", columns="item", values="rating")
        table.to_csv(Path(folder, "votes.csv"), index=False)
        subprocess.run(["Rscript", "-e", IDEAL], cwd=folder, check=True, capture_output=True)
        found = pd.read_csv(Path(folder, "ideal.csv"))
    return pd.Series(found.x.to_numpy(), table.index), found.seconds[0]


def agreement(votes, theirs, their_seconds):
    party = votes.user_info.party
    for n_factors in 1, 10:
        model = twoway.TwoWayFactors(n_factors, random_state=0, n_jobs=1)
        (seconds,) = best_seconds(lambda model=model: model.fit(votes).positions())
        ours = model.positions().position
        parts = party.notna(), party == "Democrat", party == "Republican"
        yield n_factors, *(abs(ours[p].corr(theirs[p])) for p in parts), their_seconds / seconds


def coverage(n_members, n_votes, n_factors, seed):
    """The share of 90% intervals that hold the true position, in a chamber of two parties."""
    rng = np.random.default_rng(seed)
    places = rng.normal(0, 0.45, n_members) + np.where(np.arange(n_members) % 2, -0.9, 0.9)
    places = (places - places.mean()) / places.std()
    chances = expit(np.outer(places, rng.normal(0, 2.5, n_votes)) + rng.normal(0, 1.5, n_votes))
    votes = np.where(rng.random(chances.shape) < 0.9, rng.random(chances.shape) < chances, np.nan)
    model = twoway.TwoWayFactors(n_factors, random_state=0).fit(twoway.Ratings.from_matrix(votes))
    found = model.positions(right=places.argmax())
    return np.mean((found.lower <= places) & (places <= found.upper))


def tallies(model, votes, seed):
    """The share of new roll calls, with three known votes, whose 90% interval holds the tally."""
    split = twoway.cold_start_split(votes, 0, 100, random_state=seed)
    drawn = model.fit(split.train).simulate(split.test, 500, random_state=0)
    of_roll_call = np.equal.outer(split.test.items, np.unique(split.test.items)).astype(np.float32)
    lower, upper = np.quantile(np.float32(drawn) @ of_roll_call, [0.05, 0.95], axis=0)
    truth = split.test.values @ of_roll_call
    return np.mean((lower <= truth) & (truth <= upper))


if __name__ == "__main__":
    senate = twoway.read_ratings(splits.senate_file())
    columns = ["Factors", "Correlation", "Among Democrats", "Among Republicans", "Times as fast"]
    show(agreement(senate, *ideal(senate)), columns, floatfmt=["g", ".3f", ".3f", ".3f", ".0f"])
    rows = [
        [f"{n} x {m}", *(np.mean([coverage(n, m, k, seed) for seed in range(8)]) for k in (1, 10))]
        for n, m in CHAMBERS
    ]
    show(rows, ["Members x votes", "Coverage, 1 factor", "10 factors"], floatfmt=".3f")
    models = twoway.TwoWayFactors(random_state=0), twoway.TwoWay(random_state=0)
    rows = [
        [name, *(np.mean([tallies(model, votes, seed) for seed in range(3)]) for model in models)]
        for name, votes in {"109th Senate": senate, "Commons": twoway.datasets.commons()}.items()
    ]
    show(rows, ["Tallies covered", "TwoWayFactors", "TwoWay"], floatfmt=".3f")
