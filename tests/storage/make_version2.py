"""Write the version-2 model files and their predictions: `python tests/storage/make_version2.py`.

They stand for files that users have saved, so after a release they must never be written again.
"""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import twoway

FOLDER = Path(__file__).with_name("version2")
PAIRS = [["user 0", 0], ["user 3", 5], ["user 7", 2], ["nobody", 1], ["user 1", 99]]


def main():
    rng = np.random.default_rng(0)
    stars = np.where(np.add.outer(range(16), range(6)) % 2, 4.0, 1.0) + rng.integers(
        2, size=(16, 6)
    )
    stars[rng.random(stars.shape) < 0.2] = np.nan
    ratings = twoway.Ratings.from_matrix(stars, [f"user {n}" for n in range(16)], threshold=4)
    ratings = replace(ratings, user_info=pd.DataFrame({"party": ["A", "B"] * 8}, ratings.user_ids))
    short = {"n_chains": 1, "n_burn_in": 20, "n_samples": 20, "max_kept": 4, "random_state": 0}
    models = [
        twoway.TwoWayFactors(2, user_features="party", random_state=0),
        twoway.TwoWay(2, 2, logistic_weight=0.5, **short),
        twoway.UserURP.as_published(2, hellinger_tol=None, **short),
        twoway.VariationalURP(2, random_state=0),
        twoway.Offsets(),
        twoway.ItemFrequency(),
        twoway.IterativeMixture(2, random_state=0),
    ]
    expected = {}
    warnings.simplefilter("ignore")
    for model in models:
        if isinstance(model, twoway.IterativeMixture):
            model = model.fit(ratings.take(ratings.values == 1).pairs).fold_in([("user 7", 6)])
        else:
            model = model.fit(ratings).fold_in([("user 7", 6, "yes")])
        predict = getattr(model, "predict_rating", None) or model.predict_selection
        model.save(FOLDER / f"{type(model).__name__}.npz")
        expected[type(model).__name__] = predict(PAIRS).round(8).tolist()
    lines = [
        f' "{key}": {json.dumps(value)}' for key, value in ({"pairs": PAIRS} | expected).items()
    ]
    (FOLDER / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
