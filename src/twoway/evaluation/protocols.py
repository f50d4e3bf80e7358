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
from numpy.random import Generator
from sklearn.base import BaseEstimator, clone

from twoway.checks import check_count, seed_sequence
from twoway.evaluation.comparison import Comparison
from twoway.evaluation.splits import Split, cold_start_split
from twoway.gibbs.validation import GROUP_NUMBERS
from twoway.progress import progress_bar
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.ratings import Table

Splitter = Callable[..., Split]


def compare(
    models: Mapping[str, BaseEstimator],
    ratings: Ratings | Table | Sequence[Ratings],
    *,
    n_repeats: int | None = None,
    split: Splitter = cold_start_split,
    random_state: int | Generator | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Comparison:
    """Fit and score each of the named models on the same splits (appendix B.2).

    Parameters
    ----------
    models : mapping of str to estimator
        The models by name. Copies of them are fitted.
    ratings : Ratings, table or list of Ratings
        One data set, or several.
    n_repeats : int, optional
        How many times each set is split. If None, one set is split ten times and each of a list
        once.
    split : callable, default `cold_start_split`
        Or `random_split`.
    random_state : int or numpy.random.Generator, optional
        Seeds the splits, and every model that has no seed of its own.
    n_jobs : int, optional
        How many fits run side by side, as in joblib. It never changes a result.
    progress : bool, optional
        Whether to show a bar. If None, it shows on a terminal when the fits take a while.
    **options
        Passed to `split`.

    Returns
    -------
    Comparison
        Every model's scores on every split.

    Examples
    --------
    >>> import twoway
    >>> models = {"offsets": twoway.Offsets(), "frequency": twoway.ItemFrequency()}
    >>> compare(models, twoway.datasets.senate(), random_state=0).marks()["either_new"].to_dict()
    {'offsets': '*', 'frequency': ''}
    """
    listed = ratings if isinstance(ratings, list | tuple) else []
    is_many = any(isinstance(each, Ratings) for each in listed)
    data_sets = [_Shared(as_ratings(each)) for each in (listed if is_many else [ratings])]
    if n_repeats is None:
        n_repeats = 1 if is_many else 10
    repeats = [(data, partial(split, **options)) for data in data_sets]
    repeats *= check_count("n_repeats", n_repeats)
    return _run(models, repeats, random_state, n_jobs, progress)


def leave_one_user_out(
    models: Mapping[str, BaseEstimator],
    ratings: Ratings | Table,
    *,
    users: Iterable | None = None,
    new_items: float | Sequence = 0.05,
    known: int = 3,
    random_state: int | Generator | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Section 6.3.1, for data with few users: each in turn is the one new user.

    Parameters
    ----------
    models : mapping of str to estimator
        The models by name. Copies of them are fitted.
    ratings : Ratings or table
        The data set.
    users : iterable of ids, optional
        Whom to leave out. If None, all who have more than `known` ratings.
    new_items : float, int or list of ids, default 0.05
        The new items, as in `cold_start_split`. A share or a count is picked afresh in each turn.
    known : int, default 3
        How many ratings a newcomer keeps for training.
    random_state : int or numpy.random.Generator, optional
        Seeds the splits, and every model that has no seed of its own.
    n_jobs : int, optional
        How many fits run side by side, as in joblib. It never changes a result.
    progress : bool, optional
        Whether to show a bar. If None, it shows on a terminal when the fits take a while.

    Returns
    -------
    Comparison
        With one repeat for each user.

    Examples
    --------
    >>> import twoway
    >>> models, votes = {"offsets": twoway.Offsets()}, twoway.datasets.senate()
    >>> scores = leave_one_user_out(models, votes, users=["Snowe", "Feingold"]).scores
    >>> scores.index.unique("repeat").tolist()
    [0, 1]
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
    """What `choose_groups` found.

    Parameters
    ----------
    perplexity : pandas.Series
        The validation score of every candidate, indexed by its numbers of groups.

    Examples
    --------
    >>> GroupChoice(pd.Series([1.6, 1.4], pd.Index([1, 2], name="n_user_groups"))).best
    {'n_user_groups': 2}
    """

    perplexity: pd.Series

    @property
    def best(self) -> dict[str, int]:
        """The winning parameters, for `model.set_params(**choice.best)`."""
        candidates = self.perplexity.index.to_frame()
        return candidates.iloc[self.perplexity.argmin()].to_dict()


def choose_groups(
    model: BaseEstimator,
    ratings: Ratings | Table,
    n_user_groups: Iterable[int] = GROUP_NUMBERS,
    n_item_groups: Iterable[int] = GROUP_NUMBERS,
    *,
    n_repeats: int = 1,
    **options: Any,
) -> GroupChoice:
    """Section 6.1 and appendix B.3: the group numbers that do best on a validation split.

    Parameters
    ----------
    model : estimator
        Its other parameters are kept.
    ratings : Ratings or table
        Only training ratings. They are split again, and each candidate is scored on all that is
        hidden.
    n_user_groups, n_item_groups : iterable of int, default (1, 2, 3, 4, 5, 10, 20)
        Every pair of these is tried. A one-way model tries only its own side's numbers.
    n_repeats : int, default 1
        How many validation splits to average over.
    **options
        Passed to `compare`.

    Returns
    -------
    GroupChoice
        Every candidate's perplexity, and the `best`.

    Examples
    --------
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
    models: Mapping[str, BaseEstimator],
    repeats: Sequence[tuple[_Shared, Splitter]],
    random_state: int | Generator | None,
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


def _prepared(model: BaseEstimator, seed: int, is_parallel: bool) -> Any:
    """A quiet copy, seeded unless it has a seed, and on one thread if the fits run side by side."""
    own = model.get_params(deep=False)
    settings: dict[str, Any] = {"progress": False}
    if own.get("random_state") is None:
        settings["random_state"] = seed
    if is_parallel:
        settings["n_jobs"] = 1
    return clone(model).set_params(**{name: settings[name] for name in settings.keys() & own})


def _score(model: BaseEstimator, data: _Shared, split: Splitter, seed: int) -> pd.DataFrame:
    parts = split(data.ratings, random_state=seed)
    return parts.evaluate(clone(model).fit(parts.train))  # a copy, so that the fit can be freed
