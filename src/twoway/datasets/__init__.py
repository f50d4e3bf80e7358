"""Real and simulated data sets, each as `Ratings`."""

from twoway.datasets.articles import simulated_articles as simulated_articles
from twoway.datasets.biclusters import (
    custom_biclusters as custom_biclusters,
    focused_biclusters as focused_biclusters,
    misleading_biclusters as misleading_biclusters,
)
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
from twoway.datasets.truth import TrueModel as TrueModel
