"""The cold-start split of section 4.5 and appendix B.1, and a plain random one."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

from twoway.arrays import pair_keys, pick_from_each
from twoway.checks import Seed, check_count, check_number, make_rng
from twoway.metrics import accuracy, calibration_error, perplexity
from twoway.ratings import Ratings, as_ratings
from twoway.ratings.ids import code_ids, locate, split_pairs
from twoway.ratings.ratings import Column, Table
from twoway.reference.notation import Array

MEASURES = perplexity, accuracy, calibration_error
SPARE = 7  # an id can be made new if it has this many ratings beyond the known ones


@dataclass(frozen=True, eq=False)
class Split:
    """Ratings to fit and ratings to predict.

    Attributes
    ----------
    train, test : Ratings
        Both have all the ids and all the info of the whole set.
    new_users, new_items : Index
        The ids that were made new.

    Examples
    --------
    >>> import twoway
    >>> split = twoway.cold_start_split(twoway.datasets.senate(), 5, 30, random_state=0)
    >>> len(split.new_users), list(split.scenarios)
    (5, ['new_item', 'new_user', 'either_new', 'both_new'])
    """

    train: Ratings
    test: Ratings
    new_users: pd.Index
    new_items: pd.Index

    @property
    def scenarios(self) -> dict[str, Array]:
        """Appendix B.1: which test ratings each scenario scores. A random split has only "all"."""
        if not len(self.new_users) + len(self.new_items):
            return {"all": np.ones(len(self.test), bool)}
        new_user = self.test.user_ids.isin(self.new_users)[self.test.users]
        new_item = self.test.item_ids.isin(self.new_items)[self.test.items]
        return {
            "new_item": new_item & ~new_user,
            "new_user": new_user & ~new_item,
            "either_new": new_user ^ new_item,
            "both_new": new_user & new_item,
        }

    def evaluate(self, model: BaseEstimator) -> pd.DataFrame:
        """Score a model on the test ratings.

        Parameters
        ----------
        model : estimator
            Fitted to `train`.

        Returns
        -------
        DataFrame
            A row for each scenario, with NaN where it has no ratings.

        Examples
        --------
        >>> import twoway
        >>> split = twoway.random_split(twoway.datasets.house(), random_state=0)
        >>> list(split.evaluate(twoway.Offsets().fit(split.train)))
        ['perplexity', 'accuracy', 'calibration_error', 'n_ratings']
        """
        check_unseen(model.ratings_, self.train, self.test)
        proba = model.predict_proba(self.test.pairs)
        truth = model.ratings_.encode(self.test)
        scores = {}
        for name, rows in self.scenarios.items():
            values = [
                measure(truth[rows], proba[rows]) if rows.any() else np.nan for measure in MEASURES
            ]
            scores[name] = [*values, rows.sum()]
        columns = [*(measure.__name__ for measure in MEASURES), "n_ratings"]
        return pd.DataFrame.from_dict(scores, "index", columns=columns).rename_axis("scenario")


def check_unseen(seen: Ratings, train: Ratings, test: Ratings) -> None:
    """Refuse a model that has learned from the test rows, since its score would flatter it."""
    if seen is train:
        return
    users, items = locate(test.user_ids, seen.user_ids), locate(test.item_ids, seen.item_ids)
    learned = pair_keys(users[seen.users], items[seen.items])  # negative where the test lacks an id
    if n_seen := np.isin(pair_keys(test.users, test.items), learned).sum():
        raise ValueError(
            f"The model has already seen {n_seen:,} of the {len(test):,} hidden rows, so its score"
            " would be too good. Fit it to this split's train."
        )


def cold_start_split(
    ratings: Ratings | Table,
    new_users: float | Column = 0.05,
    new_items: float | Column = 0.05,
    known: int = 3,
    random_state: Seed = None,
) -> Split:
    """Make some users and items new, by hiding all but `known` ratings of each (appendix B.1).

    A new user's known ratings are of old items, and a new item's are by old users.

    Parameters
    ----------
    ratings : Ratings or table
    new_users, new_items : float, int or list
        A share, a count or the ids. Shares and counts are picked among the ids that have at least
        `known` + 7 ratings, or if none has, one to hide.
    known : int
        The ratings that stay known of each newcomer. With 0, only its features are.
    random_state : int or Generator, optional

    Returns
    -------
    Split

    Examples
    --------
    >>> import twoway
    >>> split = cold_start_split(twoway.datasets.senate(), 5, 30, random_state=0)
    >>> int(split.train.to_frame().user.isin(split.new_users).sum())
    15
    """
    ratings = as_ratings(ratings)
    rng = make_rng(random_state)
    ids = ratings.user_ids, ratings.item_ids
    test, is_new = _hide(ratings.users, ratings.items, ids, (new_users, new_items), known, rng)
    return Split(ratings.take(~test), ratings.take(test), ids[0][is_new[0]], ids[1][is_new[1]])


def random_split(
    ratings: Ratings | Table, test_share: float = 0.1, random_state: Seed = None
) -> Split:
    """Hide a random share of the ratings: an ordinary hold-out, in which nobody is new.

    Parameters
    ----------
    ratings : Ratings or table
    test_share : float
    random_state : int or Generator, optional

    Returns
    -------
    Split

    Examples
    --------
    >>> import twoway
    >>> len(random_split(twoway.datasets.house(), 0.25).test)
    1642
    """
    ratings = as_ratings(ratings)
    rng = make_rng(random_state)
    pair = _number_pairs(ratings.users, ratings.items)
    n_pairs = pair.max() + 1
    n_test = round(check_number("test_share", test_share, 0, 1) * n_pairs)
    if not 0 < n_test < n_pairs:
        raise ValueError(f"test_share={test_share} leaves one side of the split empty.")
    test = (rng.permutation(n_pairs) < n_test)[pair]
    nobody = ratings.user_ids[:0], ratings.item_ids[:0]
    return Split(ratings.take(~test), ratings.take(test), *nobody)


class ColdStartSplit(BaseCrossValidator):
    """`cold_start_split`, repeated, as the `cv` of `cross_val_score` or `GridSearchCV`.

    Parameters
    ----------
    n_splits : int
    new_users, new_items : float, int or list
        A share, a count or the ids. Shares and counts are picked among the ids that have at least
        `known` + 7 ratings, or if none has, one to hide.
    known : int
        The ratings that stay known of each newcomer. With 0, only its features are.
    random_state : int or Generator, optional

    Examples
    --------
    >>> import twoway
    >>> len(list(ColdStartSplit(2).split(twoway.datasets.senate().pairs)))
    2
    """

    def __init__(
        self,
        n_splits: int = 3,
        *,
        new_users: float | Column = 0.05,
        new_items: float | Column = 0.05,
        known: int = 3,
        random_state: Seed = None,
    ) -> None:
        self.n_splits = n_splits
        self.new_users = new_users
        self.new_items = new_items
        self.known = known
        self.random_state = random_state

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """The number of splits.

        Parameters
        ----------
        X, y, groups : object
            Unused, but scikit-learn passes them.

        Returns
        -------
        int

        Examples
        --------
        >>> ColdStartSplit(5).get_n_splits()
        5
        """
        return check_count("n_splits", self.n_splits)

    def split(
        self, X: Table | Ratings, y: object = None, groups: object = None
    ) -> Iterator[tuple[Array, Array]]:
        """Make some users and items new, afresh for each split.

        Parameters
        ----------
        X : table of (user, item), or Ratings
        y, groups : object
            Unused, but scikit-learn passes them.

        Yields
        ------
        train, test : ndarray
            The positions of the rows in X.

        Examples
        --------
        >>> import twoway
        >>> pairs = twoway.datasets.senate().pairs
        >>> train, test = next(ColdStartSplit(random_state=0).split(pairs))
        >>> len(train) + len(test) == len(pairs)
        True
        """
        (users, user_ids), (items, item_ids) = map(code_ids, split_pairs(X), ("user", "item"))
        rng = make_rng(self.random_state)
        wanted = self.new_users, self.new_items
        for _ in range(self.get_n_splits()):
            test, _ = _hide(users, items, (user_ids, item_ids), wanted, self.known, rng)
            yield np.flatnonzero(~test), np.flatnonzero(test)


def _hide(
    users: Array, items: Array, ids: tuple, wanted: tuple, known: int, rng: np.random.Generator
) -> tuple[Array, tuple[Array, Array]]:
    """Which rows are for testing, and which users and which items are new."""
    check_count("known", known, least=0)
    is_new = (
        _pick("new_users", wanted[0], users, ids[0], known, rng),
        _pick("new_items", wanted[1], items, ids[1], known, rng),
    )
    new_user, new_item = is_new[0][users], is_new[1][items]
    test = new_user | new_item
    for own, other, is_mine in (users, items, new_user), (items, users, new_item):
        rows = np.flatnonzero(is_mine & (new_user ^ new_item))
        # Whole pairs are chosen, so that a repeated pair never lands on both sides.
        pair = _number_pairs(own[rows], other[rows])
        owner = np.empty(pair.max(initial=-1) + 1, int)
        owner[pair] = own[rows]
        is_known = pick_from_each(owner, known, rng)
        test[rows[is_known[pair]]] = False
    if test.all() or not test.any():
        raise ValueError("new_users, new_items and known leave one side of the split empty.")
    return test, is_new


def _pick(
    name: str, wanted: Any, codes: Array, ids: pd.Index, known: int, rng: np.random.Generator
) -> Array:
    is_new = np.zeros(len(ids), bool)
    if pd.api.types.is_list_like(wanted):
        chosen = locate(ids, list(wanted))
        if (chosen < 0).any():
            raise ValueError(f"{name} lists {list(wanted)[chosen.argmin()]!r}, which is unknown.")
    else:
        counts = np.bincount(codes)
        enough = known + (SPARE if counts.max() >= known + SPARE else 1)  # as on a court of nine
        eligible = np.flatnonzero(counts >= enough)
        if isinstance(wanted, Integral):
            n = check_count(name, wanted, least=0)
        else:
            share = check_number(name, wanted, 0, 1)
            # Where most ids are too light to be made new, the rest must not all be.
            n = max(
                min(round(share * len(ids)), int(max(share, 0.5) * len(eligible))), int(share > 0)
            )
        if n > len(eligible):
            raise ValueError(
                f"{name}={wanted} asks for {n:,}, but only {len(eligible):,} have the {enough}"
                f" ratings that it takes. Lower {name} or known."
            )
        chosen = rng.choice(eligible, n, replace=False)
    is_new[chosen] = True
    return is_new


def _number_pairs(first: Array, second: Array) -> Array:
    """A number for each row, which rises with (first, second) and is shared by equal pairs."""
    return np.unique(pair_keys(first, second), return_inverse=True)[1]
