"""Measure twoway's defaults beside the tuned peers, on the same splits and one core.

Figures are means over three test splits. `--tune` first chooses each peer's settings for each data
set and job, on a split with another seed, and stores them in peer_settings.json.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import splits
from peers import Mmsbm, MyFM, Smurff, SurpriseSVD
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

import twoway

SETTINGS = Path(__file__).with_name("peer_settings.json")
TEST_SEEDS = (0, 1, 2)
VALIDATION_SEED = 10

JOBS = {
    "cold": ["commons1997", "commons2001", "senate109", "movielens"],
    "holdout": ["commons1997", "movielens"],
    "stars": ["movielens"],
}
TITLES = {
    "cold": "Cold start: perplexity",
    "holdout": "Random 10% hold-out: perplexity",
    "stars": "Random 10% hold-out: error in stars",
}
OURS = {
    "TwoWayFactors": lambda seed: twoway.TwoWayFactors(random_state=seed, n_jobs=1),
    "TwoWay": lambda seed: twoway.TwoWay(random_state=seed, n_jobs=1),
    "Offsets": lambda seed: twoway.Offsets(),
}
PEERS = {
    "smurff": Smurff,
    "myfm-gibbs": MyFM,
    "myfm-variational": MyFM,
    "mmsbm": Mmsbm,
    "surprise-svd": SurpriseSVD,
}
METHODS = [*OURS, *PEERS]


def grids(name, job):
    """The settings that each peer tries. Hold-outs want larger models, small data affords more."""
    cold, large = job == "cold", name.startswith("commons")
    if large:
        ranks = [2, 4] if cold else [8]
        smurff = {"rank": [2, 4, 8] if cold else [8, 16]}
        mmsbm = {"groups": [3, 5, 8], "iterations": [60, 120]}
        if not cold:
            mmsbm = {"groups": [5, 8], "iterations": [120]}
        svd = {"rank": [20], "rate": [0.02, 0.05], "penalty": [0.002, 0.02]}
    else:
        ranks = [1, 2, 4, 8] if cold else [8, 16]
        smurff = [{"rank": [*ranks, 2 * ranks[-1]]}, {"rank": ranks[-2:], "samples": [300]}]
        iterations = [8, 15, 30, 60, 120] if cold else [120, 240]
        mmsbm = {"groups": [2, 3, 5] if cold else [5, 10], "iterations": iterations}
        svd = {"rank": [2, 20, 100], "rate": [0.005, 0.02], "penalty": [0.02, 0.1], "epochs": [40]}
    any_ratings = {"mmsbm": mmsbm, "surprise-svd": svd}
    binary_only = {
        "smurff": smurff,
        "myfm-gibbs": {"rank": ranks},
        "myfm-variational": {"rank": ranks, "burn_in": [300], "samples": [0]},
    }
    return any_ratings if job == "stars" else binary_only | any_ratings


def readouts(method, job):
    """The settings that change a peer's predictions without a refit."""
    floors = {} if job == "stars" else {"floor": [1e-6, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.15, 0.2]}
    return floors | ({"average": ["scores", "probabilities"]} if method == "smurff" else {})


def score(predictions, test, job):
    """The job's figures by name. The first covers the whole test set, and guides the tuning."""
    y, scenario = test["rating"].to_numpy(), test["scenario"]
    if job == "stars":
        return {"RMSE": np.sqrt(np.mean((predictions - y) ** 2))}
    losses = -np.log(predictions[np.arange(len(y)), y])
    parts = {"all": slice(None)}
    if job == "cold":
        parts |= {part: scenario == part for part in ("new item", "new user")}
        parts |= {"either": scenario != "both", "both": scenario == "both"}
    return {part: np.exp(losses[rows].mean()) for part, rows in parts.items()}


def trials(method, name, job):
    """Yield each of a peer's candidate settings with its figures on the validation split."""
    train, test = splits.split(name, job, VALIDATION_SEED)
    for settings in ParameterGrid(grids(name, job)[method]):
        model = PEERS[method](**settings, random_state=VALIDATION_SEED)
        start = time.process_time()
        model.fit(train[splits.SIDES], train["rating"])
        seconds = time.process_time() - start
        for readout in ParameterGrid(readouts(method, job)):
            vars(model).update(readout)
            figures = score(splits.predict(model, test, job), test, job)
            yield settings | readout, figures | {"fit CPU s": seconds}


def store(case, settings):
    stored = json.loads(SETTINGS.read_text()) | {case: settings}
    lines = [f'  "{each}": {json.dumps(stored[each])}' for each in sorted(stored)]
    SETTINGS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def tune(job, sets=None, methods=PEERS):
    """Store each peer's best settings for a job, and return their validation figures."""
    rows = {}
    for name, method in cases(job, sets, [method for method in methods if method in PEERS]):
        settings, rows[name, method] = min(
            trials(method, name, job), key=lambda trial: next(iter(trial[1].values()))
        )
        store(f"{job} {name} {method}", settings)
    return table(rows)


def measure(job, sets=None, methods=METHODS, cache=None):
    """A row for each data set and method: its mean figures over the test splits.

    `cache` is a folder that keeps the peers' runs.
    """
    stored, rows = json.loads(SETTINGS.read_text()), {}
    run_peer = joblib.Memory(cache, verbose=0).cache(splits.run)
    for name, method in cases(job, sets, methods):
        runs = []
        for seed in TEST_SEEDS:
            if method in OURS:
                predictions, _ = splits.run(OURS[method](seed), name, job, seed)
            else:
                peer = PEERS[method](**stored[f"{job} {name} {method}"], random_state=seed)
                predictions, _ = run_peer(peer, name, job, seed)
            _, test = splits.split(name, job, seed)
            runs.append(score(predictions, test, job))
        rows[name, method] = pd.DataFrame(runs).mean()
    return table(rows)


def cases(job, sets, methods):
    """Yield the chosen (data set, method) pairs that a job has, on one thread, with progress."""
    for name in JOBS[job]:
        for method in methods:
            if name in (sets or JOBS[job]) and method in OURS | grids(name, job):
                print(job, name, method, file=sys.stderr)
                with threadpool_limits(1):
                    yield name, method


def table(rows):
    return pd.DataFrame([{"data": n, "method": m, **figures} for (n, m), figures in rows.items()])


def show(title, frame):
    if not frame.empty:
        formats = [".2f" if "CPU" in column else ".4f" for column in frame]
        print(f"### {title}\n\n{frame.to_markdown(index=False, floatfmt=formats)}\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sets", nargs="+", choices=JOBS["cold"])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--cache", metavar="DIR", help="keep the peers' runs here, and reuse them")
    parser.add_argument("--tune", action="store_true", help="choose the peers' settings again")
    options = parser.parse_args()
    warnings.simplefilter("ignore", twoway.UnknownIdWarning)  # rare ids can miss the training set
    for job in options.jobs:
        if options.tune:
            show(f"{TITLES[job]} (validation)", tune(job, options.sets, options.methods))
        show(TITLES[job], measure(job, options.sets, options.methods, options.cache))


if __name__ == "__main__":
    main()
