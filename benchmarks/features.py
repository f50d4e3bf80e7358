"""Cold start with features, beside Macau and LightFM. `--tune` chooses their settings again."""

import json
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import splits
from accuracy import SETTINGS, TEST_SEEDS, VALIDATION_SEED, readouts, score, store
from common import show
from peers import LogisticLightFM, Smurff
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

import twoway

PEERS = {
    "Macau": (Smurff, {"rank": [4, 8]}, readouts("smurff", "cold")),
    "LightFM": (LogisticLightFM, {"epochs": [5, 20], "penalty": [0, 1e-5]}, readouts("", "cold")),
}
N_NOISY = 200


def fitted(model, name, known, seed, infos):
    train, test = splits.split(name, "cold", seed, known)
    return model.fit(
        train[splits.SIDES], train["rating"], user_info=infos[0], item_info=infos[1]
    ), test


def figures(model, test):
    return score(splits.predict(model, test, "cold"), test, "cold")


def tune(method, name, known):
    peer, grid, readout_grid = PEERS[method]
    trials = []
    for settings in ParameterGrid(grid):
        model, test = fitted(peer(**settings), name, known, VALIDATION_SEED, splits.infos(name))
        for readout in ParameterGrid(readout_grid):
            vars(model).update(readout)
            trials.append((figures(model, test)["all"], settings | readout))
    store(f"features {name} {known} {method}", min(trials, key=lambda trial: trial[0])[1])


def measure(make, name, known, infos):
    runs = (fitted(make(random_state=seed), name, known, seed, infos) for seed in TEST_SEEDS)
    return pd.DataFrame([figures(*run) for run in runs]).mean()[1:]


def ours(infos):
    columns = {"user_features": list(infos[0]), "item_features": list(infos[1])}
    return lambda random_state: twoway.TwoWayFactors(**columns, n_jobs=1, random_state=random_state)


def with_noise(info):
    noise = np.random.default_rng(0).normal(size=(len(info), N_NOISY))
    return info.join(pd.DataFrame(noise).add_prefix("noise")).assign(
        unique=info.index.map("no{}".format)
    )


def rows():
    for name in splits.FEATURES:
        infos = splits.infos(name)
        for known in 3, 0:
            yield name, known, "TwoWayFactors", *measure(ours(infos), name, known, infos)
            if known:
                noisy = list(map(with_noise, infos))
                yield name, known, "with useless columns", *measure(ours(noisy), name, known, noisy)
            for method, (peer, *_) in PEERS.items():
                if "--tune" in sys.argv:
                    tune(method, name, known)
                settings = json.loads(SETTINGS.read_text())[f"features {name} {known} {method}"]
                yield name, known, method, *measure(partial(peer, **settings), name, known, infos)


if __name__ == "__main__":
    warnings.simplefilter("ignore", twoway.UnknownIdWarning)
    with threadpool_limits(1):
        columns = ["data", "known", "method", "new item", "new user", "either", "both"]
        show(list(rows()), columns, floatfmt=".4f")
