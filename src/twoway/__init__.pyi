from . import datasets as datasets
from . import fast as fast
from . import reference as reference
from .ratings import Ratings as Ratings
from .readers import read_ratings as read_ratings

__version__: str
