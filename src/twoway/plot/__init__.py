"""Pictures of fitted models and their scores. Each takes `ax=` and returns the axes it drew on."""

from twoway.plot.fits import convergence
from twoway.plot.groups import memberships, rating_table
from twoway.plot.maps import positions, user_map
from twoway.plot.matrix import rating_matrix
from twoway.plot.scores import calibration, known_ratings, scenarios

__all__ = [
    "calibration",
    "convergence",
    "known_ratings",
    "memberships",
    "positions",
    "rating_matrix",
    "rating_table",
    "scenarios",
    "user_map",
]
