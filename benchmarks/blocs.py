"""How well the shown groups hold from seed to seed: `python benchmarks/blocs.py`."""

from itertools import combinations

import numpy as np
from common import show
from sklearn.metrics import adjusted_rand_score

import twoway

SEEDS = range(5)
DATA = {
    "106th Senate": twoway.datasets.senate,
    "1984 House": twoway.datasets.house,
    "Commons 1997": twoway.datasets.commons,
    "MovieLens": twoway.datasets.movielens,
}


def summary(tables):
    """The range of the number of groups, and the mean adjusted Rand index between two seeds."""
    sizes, main = [table.shape[1] for table in tables], [table.idxmax(axis=1) for table in tables]
    agreement = np.mean([adjusted_rand_score(*pair) for pair in combinations(main, 2)])
    return " to ".join(map(str, sorted({min(sizes), max(sizes)}))), agreement


def rows():
    for name, load in DATA.items():
        ratings = load()
        for estimator in twoway.TwoWayFactors, twoway.TwoWay:
            models = [estimator(random_state=seed).fit(ratings) for seed in SEEDS]
            users = summary([model.user_groups_ for model in models])
            items = summary([model.item_groups_ for model in models])
            yield name, f"`{estimator.__name__}`", *users, *items


if __name__ == "__main__":
    columns = "Data", "Model", "User groups", "Adjusted Rand", "Item groups", "Adjusted Rand"
    show(rows(), columns, floatfmt=".2f")
