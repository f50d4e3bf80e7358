"""The paper's experimental protocols, for any models and any ratings.

Every fit is one joblib task with a seed of its own. So the results do not depend on `n_jobs`, and
are the same on a cluster, under `joblib.parallel_config(backend="dask")`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import clone

from twoway.checks import check_count, seed_sequence
from twoway.evaluation.comparison import Comparison
from twoway.evaluation.splits import Split, cold_start_split
from twoway.progress import progress_bar
from twoway.ratings import Ratings, as_ratings

Splitter = Callable[..., Split]
GROUP_NUMBERS = 1, 2, 3, 4, 5, 10, 20


def compare(
    models: Mapping[str, Any],
    ratings: Any,
    *,
    n_repeats: int | None = None,
    split: Splitter = cold_start_split,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Fit and score each of the named models on the same splits (appendix B.2).

    One set of ratings is split ten times, and each of a list of `Ratings` once, unless `n_repeats`
    says otherwise. The `options` go to `split`, which is `cold_start_split` or `random_split`.

    >>> import twoway
    >>> models = {"offsets": twoway.Offsets(), "frequency": twoway.ItemFrequency()}
    >>> compare(models, twoway.datasets.senate(), random_state=0).marks()["either_new"].to_dict()
    {'offsets': '*', 'frequency': ''}
    """
    is_many = isinstance(ratings, list | tuple) and any(isinstance(r, Ratings) for r in ratings)
    data_sets = [_Shared(as_ratings(each)) for each in (ratings if is_many else [ratings])]
    if n_repeats is None:
        n_repeats = 1 if is_many else 10
    repeats = [(data, partial(split, **options)) for data in data_sets]
    repeats *= check_count("n_repeats", n_repeats)
    return _run(models, repeats, random_state, n_jobs, progress)


def leave_one_user_out(
    models: Mapping[str, Any],
    ratings: Any,
    *,
    users: Iterable | None = None,
    new_items: Any = 0.05,
    known: int = 3,
    random_state: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Section 6.3.1, for data with few users: each in turn is the one new user.

    `users` defaults to all who have more than `known` ratings. A share or a count of `new_items` is
    picked afresh in each turn.
    """
    data = _Shared(ratings := as_ratings(ratings))
    if users is None:
        counts = np.bincount(ratings.users, minlength=ratings.n_users)
        users = ratings.user_ids[counts > check_count("known", known, least=0)]
    split = partial(cold_start_split, new_items=new_items, known=known)
    repeats = [(data, partial(split, new_users=[user])) for user in users]
    if not repeats:
        raise ValueError(f"There is no user to leave out: each needs more than {known} ratings.")
    return _run(models, repeats, random_state, n_jobs, progress)


@dataclass(frozen=True, eq=False)
class GroupChoice:
    """What `choose_groups` found: `perplexity` has the validation score of every candidate."""

    perplexity: pd.Series

    @property
    def best(self) -> dict[str, int]:
        """The winning parameters, for `model.set_params(**choice.best)`."""
        candidates = self.perplexity.index.to_frame()
        return candidates.iloc[self.perplexity.argmin()].to_dict()


def choose_groups(
    model: Any,
    ratings: Any,
    n_user_groups: Iterable[int] = GROUP_NUMBERS,
    n_item_groups: Iterable[int] = GROUP_NUMBERS,
    *,
    n_repeats: int = 1,
    **options: Any,
) -> GroupChoice:
    """Section 6.1 and appendix B.3: the group numbers that do best on a validation split.

    Pass only training ratings. They are split again, and each candidate is scored on all that is
    hidden. A one-way model tries only its own side's numbers. The `options` are those of `compare`.

    >>> import twoway
    >>> model = twoway.VariationalURP()
    >>> choose_groups(model, twoway.datasets.senate(), [1, 2], new_items=0, random_state=0).best
    {'n_user_groups': 2}
    """
    sides = {"n_user_groups": n_user_groups, "n_item_groups": n_item_groups}
    grouped = getattr(model, "_grouped", (True, True))
    grid = {
        name: sorted({check_count(name, number) for number in numbers})
        for (name, numbers), is_grouped in zip(sides.items(), grouped, strict=True)
        if is_grouped and name in model.get_params()
    }
    if not grid or not all(grid.values()):
        raise ValueError(f"There are no group numbers to try for {type(model).__name__}.")
    index = pd.MultiIndex.from_product(grid.values(), names=list(grid))
    candidates = {
        str(numbers): clone(model).set_params(**dict(zip(grid, numbers, strict=True)))
        for numbers in index.tolist()
    }
    scores = compare(candidates, ratings, n_repeats=n_repeats, **options).scores
    # "either_new" repeats the ratings of two other scenarios.
    scores = scores.drop("either_new", level="scenario", errors="ignore")
    total = (np.log(scores.perplexity) * scores.n_ratings).groupby("model", sort=False).sum()
    mean = total / scores.n_ratings.groupby("model", sort=False).sum()
    return GroupChoice(pd.Series(np.exp(mean.to_numpy()), index, name="perplexity"))


@dataclass(frozen=True, eq=False)
class _Shared:
    """Ratings that tell their size, which makes joblib send them to each Dask worker only once."""

    ratings: Ratings

    def __sizeof__(self) -> int:
        return self.ratings.users.nbytes + self.ratings.items.nbytes + self.ratings.values.nbytes


def _run(
    models: Mapping[str, Any],
    repeats: Sequence[tuple[_Shared, Splitter]],
    random_state: Any,
    n_jobs: int | None,
    progress: bool | None,
) -> Comparison:
    if not isinstance(models, Mapping) or not models:
        raise ValueError('models must give each model a name, as in {"two-way": TwoWay()}.')
    seeds = [
        each.generate_state(2).tolist() for each in seed_sequence(random_state).spawn(len(repeats))
    ]
    is_parallel = effective_n_jobs(n_jobs) > 1
    tasks = {
        (name, repeat): delayed(_score)(
            _prepared(model, seeds[repeat][1], is_parallel), data, split, seeds[repeat][0]
        )
        for name, model in models.items()
        for repeat, (data, split) in enumerate(repeats)
    }
    scores = []
    with progress_bar(progress, len(tasks), "fit") as bar:
        for score in Parallel(n_jobs, return_as="generator", batch_size=1)(tasks.values()):
            scores.append(score)
            bar.update()
    return Comparison(pd.concat(scores, keys=list(tasks), names=["model", "repeat"]))


def _prepared(model: Any, seed: int, is_parallel: bool) -> Any:
    """A quiet copy, seeded unless it has a seed, and on one thread if the fits run side by side."""
    own = model.get_params(deep=False)
    settings: dict[str, Any] = {"progress": False}
    if own.get("random_state") is None:
        settings["random_state"] = seed
    if is_parallel:
        settings["n_jobs"] = 1
    return clone(model).set_params(**{name: settings[name] for name in settings.keys() & own})


def _score(model: Any, data: _Shared, split: Splitter, seed: int) -> pd.DataFrame:
    parts = split(data.ratings, random_state=seed)
    return parts.evaluate(clone(model).fit(parts.train))  # a copy, so that the fit can be freed
