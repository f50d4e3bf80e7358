"""`Ratings`, and how columns of ids and values are coded into it."""

from twoway.ratings.ratings import SELECTED, Ratings, as_ratings

__all__ = ["SELECTED", "Ratings", "as_ratings"]
