"""The benchmark's data sets and splits, as plain frames that every library can be given."""

import os
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import twoway
from twoway.datasets.files import fetch

SIDES = ["user", "item"]
SCENARIOS = np.array(["neither", "new item", "new user", "both"])
KNOWN = 3  # training ratings of each newcomer
ENOUGH = 10  # ratings that an id needs to be drawn as a newcomer
FEATURES = {
    "commons1997": (["party"], ["date", "title"]),
    "senate109": (["party", "state"], ["date", "question", "title"]),
    "movielens": (["age", "gender", "occupation"], ["genres", "year"]),
}


@cache
def load(name):
    """Ratings with ids coded from 0, in the file's row order, which the splits depend on."""
    if name == "movielens":
        stars = load("stars")
        return stars.assign(rating=(stars["rating"] >= 4).astype(int))
    if name == "stars":  # read directly, since `Ratings` would sort the rows
        frame = pd.read_table(fetch("u.data"), names=[*SIDES, "rating", "time"])
        return frame[SIDES].sub(1).assign(rating=frame["rating"])
    if name == "senate109":
        votes = twoway.read_ratings(senate_file())
        items = votes.items
    else:
        votes = twoway.datasets.commons(int(name.removeprefix("commons")))
        items = votes.n_items - 1 - votes.items  # the file has the newest division first
    frame = pd.DataFrame({"user": votes.users, "item": items, "rating": votes.values}, dtype=int)
    return frame.sort_values(["item", "user"], ignore_index=True)


@cache
def infos(name):
    """The users' and the items' features, indexed by the codes of `load`."""
    if name == "movielens":
        ratings = twoway.datasets.movielens()
    elif name == "senate109":
        ratings = twoway.read_ratings(senate_file())
    else:
        ratings = twoway.datasets.commons(int(name.removeprefix("commons")))
    order = -1 if name.startswith("commons") else 1
    frames = ratings.user_info, ratings.item_info[::order]
    return [
        frame[columns].reset_index(drop=True)
        for frame, columns in zip(frames, FEATURES[name], strict=True)
    ]


def senate_file():
    path = Path(os.environ.get("TWOWAY_DATA", "."), "S109_votes.csv").expanduser()
    if not path.is_file():
        raise SystemExit(
            f"There is no {path}. Get the 109th Senate's votes from voteview.com/data and put them "
            "in the folder TWOWAY_DATA, or leave senate109 out with --sets."
        )
    return path


def cold_start(ratings, seed, counts=None, known=KNOWN):
    """Make some users and items new: `counts` of each, or 5%. Each keeps `known` ratings."""
    rng = np.random.default_rng(seed)
    sides = ratings[SIDES].to_numpy().T
    counts = counts or [round(0.05 * (ids.max() + 1)) for ids in sides]
    newcomers = [
        np.sort(rng.choice(np.flatnonzero(np.bincount(ids) >= ENOUGH), count, replace=False))
        for ids, count in zip(sides, counts, strict=True)
    ]
    new_user, new_item = map(np.isin, sides, newcomers)
    held = new_user | new_item
    for ids, new, other_is_old in zip(sides, newcomers, (~new_item, ~new_user), strict=True):
        for newcomer in new:
            rows = np.flatnonzero((ids == newcomer) & other_is_old)
            held[rng.choice(rows, known, replace=False)] = False
    return ratings[~held], ratings.assign(scenario=SCENARIOS[2 * new_user + new_item])[held]


def hold_out(ratings, seed):
    """Hold each rating out with probability 0.1."""
    held = np.random.default_rng(seed).random(len(ratings)) < 0.1
    return ratings[~held], ratings[held].assign(scenario="neither")


def split(name, job, seed, known=KNOWN):
    """The training and test frames of a job: "cold", "holdout" or "stars"."""
    if job == "cold":
        counts = (35, 65) if name.startswith("commons") else None
        return cold_start(load(name), seed, counts, known)
    return hold_out(load("stars" if job == "stars" else name), seed)


def predict(model, test, job):
    """Expected stars, or else the probability of each of the two ratings."""
    return (model.predict_rating if job == "stars" else model.predict_proba)(test[SIDES])


def run(model, name, job, seed):
    """A model's predictions on a split, and the CPU seconds that it took to fit and predict."""
    train, test = split(name, job, seed)
    start = time.process_time()
    predictions = predict(model.fit(train[SIDES], train["rating"]), test, job)
    return predictions, time.process_time() - start
