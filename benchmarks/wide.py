"""Everything that users call, on four shapes of data: `python benchmarks/wide.py`."""

import io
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

ESTIMATORS = "TwoWay TwoWayNoGen UserURP UserURPGen ItemURP VariationalURP Offsets ItemFrequency"


def data_sets():
    rng = np.random.default_rng(0)
    odds = rng.normal(size=(20, 2)) @ rng.normal(size=(2, 20_000)) + 3
    return {
        "House, 6,568": twoway.datasets.house(),
        "Commons, 515,454": twoway.datasets.commons(),
        "Sparse, 200,000": long_tailed(200_000, 30_000, 10_000),
        "20 users x 20,000 items": twoway.Ratings.from_matrix(rng.logistic(size=odds.shape) < odds),
    }


def drawn(plot, *arguments):
    plot(*arguments).figure.savefig(io.BytesIO())
    plt.close("all")


def calls(ratings):
    """Each job's milliseconds."""
    split = twoway.cold_start_split(ratings, random_state=0)
    model = twoway.TwoWay(random_state=0).fit(split.train)
    user, item = ratings.user_ids[0], ratings.item_ids[0]
    pairs = ratings.pairs.sample(10_000, replace=True, random_state=0)
    answers = [("new", asked, ratings.classes[0]) for asked in ratings.item_ids[:3]]
    slow = {
        f"`{name}().fit`": partial(getattr(twoway, name)().fit, ratings)
        for name in ESTIMATORS.split()
    }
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
        "`next_questions`": partial(model.next_questions, "new"),
        "`similar_users`": partial(model.similar_users, user),
        "`similar_items`": partial(model.similar_items, item),
        "`user_groups_`": lambda: model.user_groups_,
    }
    clock = partial(best_seconds, clock=time.perf_counter)
    seconds = *clock(*slow.values(), repeats=1), *clock(*quick.values())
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
        "reproduce table3",
    ):
        yield f"twoway {command}", ["-m", "twoway", *command.split()]


def main():
    warnings.simplefilter("error", ConvergenceWarning)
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
