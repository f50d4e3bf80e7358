"""An id's traits: what its features and its choices predict of its vector, and its log count.

A trait is a prediction that was made without the id's own vector, so a useless one does no harm,
and the groups learn how far to trust it.
"""

import numpy as np

from twoway.factors.choices import Ridge, sum_marks
from twoway.factors.posterior import Traits, rows_for
from twoway.reference.moments import Rated
from twoway.reference.notation import Array

N_AXES = 6  # of each kind of prediction
FLOOR = 0.01  # no trait is seen more sharply than this share of the vectors' variance


def main_directions(points: Array, weights: Array, most: int) -> Array:
    """The leading principal axes of weighted points, as columns."""
    centred = points - weights @ points / weights.sum()
    axes = np.linalg.eigh((centred.T * weights) @ centred)[1][:, ::-1][:, :most]
    return axes * np.sign(axes[abs(axes).argmax(axis=0), np.arange(axes.shape[1])])


def learn_choices(
    places: Array, counts: Array, mean_marks: Array, marks: Array, other_counts: Array
) -> tuple[Array, Array, Array]:
    """Regress the ids' places in log-odds on the mean marks of what they rated.

    Returns what each id of the other side adds to the choice traits, the variance of that, and the
    traits of these ids themselves, each left out.
    """
    ridge = Ridge.on(mean_marks, counts)
    _, slopes, left_out = ridge.fit(places)
    axes = main_directions(ridge.centred @ slopes, counts, N_AXES)
    axes = axes @ main_directions(marks @ (slopes @ axes), other_counts, N_AXES)  # uncorrelated
    added = marks @ (slopes @ axes).astype(np.float32)
    variances = other_counts @ added**2 / other_counts.sum()
    return added, variances, left_out @ axes


def observe(traits: Traits, ids: Array, rated: Rated) -> tuple[Array, Array]:
    """The traits of ids with these ratings, and the variance with which each is seen."""
    counts = np.diff(rated.starts)[:, None]
    known = rated._replace(others=rows_for(rated.others, traits.marks).astype(np.int32))
    choices = sum_marks(known, traits.marks) / np.maximum(counts, 1)
    return assemble(traits, ids, choices, counts)


def assemble(traits: Traits, ids: Array, choices: Array, counts: Array) -> tuple[Array, Array]:
    """Put the three kinds side by side: features, choices and the count."""
    described = traits.described[rows_for(ids, traits.described)]
    by_features = (described[:, 1] + FLOOR) * traits.variance
    by_choices = traits.mark_variances / np.maximum(counts, 1) + FLOOR * traits.variance
    by_count = 1 / (1 + counts)  # about that of the log of a Poisson count
    return (
        np.column_stack([described[:, 0], choices, np.log1p(counts)]),
        np.column_stack([by_features, np.where(counts, by_choices, np.inf), by_count]),
    )
