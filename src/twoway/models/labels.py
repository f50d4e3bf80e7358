"""What is known of the ids, for tables and plots: labels such as the party, and names."""

from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from twoway.ratings import Ratings
from twoway.ratings.ids import locate

Labels: TypeAlias = Hashable | Mapping | pd.Series  # a column of the info, or a label for each id
OTHERS, UNLABELLED = "others", "unlabelled"


def labels_of(ratings: Ratings, side: str, by: Labels) -> pd.Series:
    """The label of each user or item, from a column of its info or from a mapping by id."""
    ids, info = getattr(ratings, f"{side}_ids"), getattr(ratings, f"{side}_info")
    if isinstance(by, Mapping):
        given = pd.Series(list(by.values()), pd.Index(list(by), tupleize_cols=False))
    elif isinstance(by, pd.Series):
        given = by
    else:
        columns = [] if info is None else list(info)
        if not isinstance(by, Hashable) or by not in columns:
            raise ValueError(
                f"by must map each {side} to a label, or name one of the columns of {side}_info,"
                f" which are {columns}."
            )
        given = info[by]
    given = given.dropna()
    found = locate(ids, given.index)
    if not (found >= 0).any():
        raise ValueError(f"by has a label for none of the model's {side}s.")
    labels = np.full(len(ids), UNLABELLED, object)
    labels[found[found >= 0]] = given[found >= 0].astype(str)
    return pd.Series(labels, name=given.name)


def commonest(labels: pd.Series, most: int) -> pd.Series:
    """The labels as categories, with the rarest pooled if there are too many.

    They go from the commonest, but the first two alphabetically, so that two large parties keep
    their places whichever has the majority.
    """
    order = labels.value_counts().index.tolist()
    order[:2] = sorted(order[:2])
    if len(order) > most:
        order = [*(label for label in order[: most - 1] if label != OTHERS), OTHERS]
    return labels.where(labels.isin(order), OTHERS).astype(pd.CategoricalDtype(order))


def names_of(ratings: Ratings, side: str) -> pd.Series:
    """Each user's name or item's title, in the order of the codes, or the id where it has none.

    A name that several share is followed by the id.
    """
    ids, info = getattr(ratings, f"{side}_ids"), getattr(ratings, f"{side}_info")
    column, fallback = "name" if side == "user" else "title", pd.Series(ids, dtype=object)
    if info is None or column not in info:
        return fallback
    names = info[column].reindex(ids).reset_index(drop=True).astype(object)
    told_apart = names.astype(str) + " (" + fallback.astype(str) + ")"
    return names.mask(names.duplicated(keep=False), told_apart).where(names.notna(), fallback)
