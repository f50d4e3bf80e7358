"""Real and simulated data sets, each as `Ratings`."""

from twoway.datasets.real import commons as commons
from twoway.datasets.real import house as house
from twoway.datasets.real import movielens as movielens
from twoway.datasets.real import msweb as msweb
from twoway.datasets.real import reviewer_bids as reviewer_bids
from twoway.datasets.real import senate as senate
