"""Real and simulated data sets, each as `Ratings`."""

from twoway.datasets.mixtures import (
    disjoint as disjoint,
    fully_mixed as fully_mixed,
    partially_mixed as partially_mixed,
)
from twoway.datasets.real import (
    commons as commons,
    house as house,
    movielens as movielens,
    msweb as msweb,
    reviewer_bids as reviewer_bids,
    senate as senate,
)
