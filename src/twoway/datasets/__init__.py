"""Real and simulated data sets, each as `Ratings`."""

from twoway.datasets.real import (
    commons as commons,
    house as house,
    movielens as movielens,
    msweb as msweb,
    reviewer_bids as reviewer_bids,
    senate as senate,
)
