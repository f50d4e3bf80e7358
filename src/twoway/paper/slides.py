"""The slides' three tables of generated logs, recomputed. Their news log was never released."""

from itertools import product

import pandas as pd
from joblib import Parallel, delayed

from twoway.checks import check_count
from twoway.datasets.mixtures import disjoint, fully_mixed, partially_mixed
from twoway.evaluation.ranking import semi_omniscient, top_overlap
from twoway.models.base import Recommender
from twoway.models.mixture import IterativeMixture, Popularity
from twoway.progress import progress_bar
from twoway.reference.iterative_mixture import Mixture

GENERATORS = {
    "slides-disjoint": disjoint,
    "slides-partially-mixed": partially_mixed,
    "slides-fully-mixed": fully_mixed,
}
THETAS = 0, 0.2, 0.4, 1
SAMPLES = 10, 20
N_CLUSTERS = 10


def tables(
    n_jobs: int | None = None,
    progress: bool | None = None,
    *,
    n_logs: int = 3,
    backend: str = "fast",
    random_state: int = 0,
) -> dict[str, pd.DataFrame]:
    """F10 and F20 of each method and θ, at 10 and 20 samples a user: means over `n_logs` logs.

    The last three rows are not in the slides: EM, popularity and the semi-omniscient benchmark.
    """
    seeds = range(random_state, random_state + check_count("n_logs", n_logs))
    jobs = list(product(GENERATORS, SAMPLES, seeds))
    results = Parallel(n_jobs, prefer="threads", return_as="generator")(
        delayed(_scores)(*job, backend) for job in jobs
    )
    parts: dict[str, list[pd.DataFrame]] = {name: [] for name in GENERATORS}
    with progress_bar(progress, len(jobs), "log") as bar:
        for (name, _, _), scores in zip(jobs, results, strict=True):
            parts[name].append(scores)
            bar.update()
    return {name: pd.concat(parts[name]).groupby(level=0, sort=False).mean() for name in parts}


def _scores(name: str, n_samples: int, seed: int, backend: str) -> pd.DataFrame:
    log, truth = GENERATORS[name](n_clusters=N_CLUSTERS, n_samples=n_samples, random_state=seed)

    def fitted(method: int | str, theta: float) -> IterativeMixture:
        return IterativeMixture(
            N_CLUSTERS, method, theta, backend=backend, random_state=seed, progress=False
        ).fit(log)

    models: dict[str, Recommender | Mixture] = {
        **{f"method {m} theta {theta}": fitted(m, theta) for theta in THETAS for m in (1, 2, 3, 4)},
        "em": fitted("em", 1),
        "popularity": Popularity().fit(log),
        "semi-omniscient": semi_omniscient(log, truth, backend),
    }
    scores = {row: top_overlap(model, truth, (10, 20)) for row, model in models.items()}
    return pd.DataFrame(scores).T.add_suffix(f"_{n_samples}_samples")
