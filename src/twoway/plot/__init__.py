"""Pictures of fitted models and their scores. Each takes `ax=` and returns the axes it drew on."""

from twoway.plot.fits import convergence, user_map
from twoway.plot.groups import memberships, rating_matrix, rating_table
from twoway.plot.scores import calibration, known_ratings, scenarios

__all__ = [
    "calibration",
    "convergence",
    "known_ratings",
    "memberships",
    "rating_matrix",
    "rating_table",
    "scenarios",
    "user_map",
]
