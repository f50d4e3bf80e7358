from . import datasets as datasets, fast as fast, reference as reference
from .evaluation.metrics import (
    accuracy as accuracy,
    calibration_error as calibration_error,
    perplexity as perplexity,
)
from .evaluation.splits import (
    ColdStartSplit as ColdStartSplit,
    Split as Split,
    cold_start_split as cold_start_split,
    random_split as random_split,
)
from .models.base import UnknownIdWarning as UnknownIdWarning
from .models.baselines import (
    ItemFrequency as ItemFrequency,
    Naive as Naive,
    Offsets as Offsets,
    UserFrequency as UserFrequency,
)
from .ratings import Ratings as Ratings
from .readers import read_pairs as read_pairs
from .readers import read_ratings as read_ratings
from .readers import read_table as read_table
