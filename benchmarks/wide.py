"""Everything that users call, on six shapes of data: `python benchmarks/wide.py`."""

import io
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import best_seconds, long_tailed, show
from sklearn.exceptions import ConvergenceWarning

import twoway

ESTIMATORS = "TwoWayFactors TwoWay UserURP ItemURP VariationalURP Offsets"


def data_sets():
    rng = np.random.default_rng(0)
    odds = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 20_000)) + 3
    scores = rng.normal(size=(500, 3)) @ rng.normal(0, 10, (3, 200)) + rng.normal(50, 8, (500, 200))
    scores = np.where(rng.random(scores.shape) < 0.3, scores.clip(0, 100).round(), np.nan)
    return {
        "House, 6,568": twoway.datasets.house(),
        "Commons, 515,454": twoway.datasets.commons(),
        "Stars, 100,000": twoway.datasets.movielens(),
        "0 to 100, 30,000": twoway.Ratings.from_matrix(scores, missing=[]),
        "Sparse, 200,000": long_tailed(200_000, 30_000, 10_000),
        "20 users x 20,000 items": twoway.Ratings.from_matrix(rng.logistic(size=odds.shape) < odds),
    }


def drawn(plot, *arguments):
    plot(*arguments).figure.savefig(io.BytesIO())
    plt.close("all")


def calls(ratings):
    """Each job's milliseconds."""
    split = twoway.cold_start_split(ratings, random_state=0)
    model = twoway.TwoWayFactors(random_state=0).fit(split.train)
    # A feature that tells something: each item's mean rating, with noise.
    means = ratings.to_frame().groupby("item").rating.mean()
    hints = means.to_frame("hint") + np.random.default_rng(0).normal(
        0, means.std(), (len(means), 1)
    )
    told = twoway.TwoWayFactors(item_features="hint").fit(ratings, item_info=hints)
    user, item = ratings.user_ids[0], ratings.item_ids[0]
    pairs = ratings.pairs.sample(10_000, replace=True, random_state=0)
    answers = [("new", asked, ratings.classes[0]) for asked in ratings.item_ids[:3]]
    slow = {
        f"`{name}().fit`": partial(getattr(twoway, name)().fit, ratings)
        for name in ESTIMATORS.split()
    }
    slow["`IterativeMixture().fit`"] = partial(twoway.IterativeMixture().fit, ratings.pairs)
    slow["`TwoWayFactors().fit`, a feature"] = partial(told.fit, ratings, item_info=hints)
    slow["`recommend`, the first"] = partial(model.recommend, user)
    slow["`describe_groups`, the first"] = model.describe_groups
    slow["`positions`"] = model.positions
    for name in "rating_matrix", "memberships", "user_map":
        slow[f"`plot.{name}`"] = partial(drawn, getattr(twoway.plot, name), model)
    quick = {
        "`cold_start_split`": partial(twoway.cold_start_split, ratings),
        "`evaluate`": partial(split.evaluate, model),
        "`predict_proba`, one pair": partial(model.predict_proba, [(user, item)]),
        "`predict_proba`, 10,000 pairs": partial(model.predict_proba, pairs),
        "`predict_interval`, 10,000 pairs": partial(model.predict_interval, pairs),
        "`recommend`, one user": partial(model.recommend, user),
        "`fold_in`, one user's 3 ratings": partial(model.fold_in, answers),
        "The same, then her top ten": lambda: model.fold_in(answers).recommend("new"),
        "`fold_in`, one item's features": partial(told.fold_in, item_info=hints[:1].set_axis([-1])),
        "`simulate`, 500 pairs": partial(model.simulate, pairs[:500]),
        "`next_respondents`": partial(model.next_respondents, "new"),
        "`next_questions`": partial(model.next_questions, "new"),
        "`similar_users`": partial(model.similar_users, user),
        "`similar_items`": partial(model.similar_items, item),
    }
    clock = partial(best_seconds, clock=time.perf_counter)
    seconds = *clock(*slow.values(), repeats=1), *clock(*quick.values(), repeats=3)
    return dict(zip(slow | quick, 1000 * np.array(seconds), strict=True))


def commands(folder):
    votes = twoway.datasets.commons().to_frame()
    votes.to_csv(folder / "votes.csv", index=False)
    votes[["user", "item"]][:10_000].to_csv(folder / "pairs.csv", index=False)
    votes[:3].assign(user="new").to_csv(folder / "new.csv", index=False)
    yield "import twoway", ["-c", "import twoway"]
    for command in (
        "--help",
        "demo",
        "fit votes.csv -o model.npz",
        "predict model.npz pairs.csv",
        f"recommend model.npz {votes.user[0]}",
        "groups model.npz",
        "questions model.npz new",
        "fold-in model.npz new.csv -o newer.npz",
        "evaluate votes.csv",
        "reproduce table6",
    ):
        yield f"twoway {command}", ["-m", "twoway", *command.split()]


def main():
    os.environ.setdefault("TWOWAY_BUILD", "avx2")
    warnings.simplefilter("ignore", ConvergenceWarning)  # the Gibbs models' advice on 0 to 100
    measured = {name: calls(ratings) for name, ratings in data_sets().items()}
    jobs = next(iter(measured.values()))
    rows = [(job, *(column[job] for column in measured.values())) for job in jobs]
    show(rows, ["Milliseconds", *measured], floatfmt=",.1f")
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        rows = [
            (
                f"`{name}`",
                *best_seconds(
                    partial(run, [sys.executable, *arguments]), repeats=1, clock=time.perf_counter
                ),
            )
            for name, arguments in commands(Path(folder))
        ]
    show(rows, ["Command, on the Commons", "Seconds"], floatfmt=".2f")


if __name__ == "__main__":
    main()
