from . import (
    datasets as datasets,
    fast as fast,
    paper as paper,
    plot as plot,
    reference as reference,
)
from .evaluation.comparison import Comparison as Comparison
from .evaluation.protocols import (
    choose_groups as choose_groups,
    compare as compare,
    leave_one_user_out as leave_one_user_out,
)
from .evaluation.ranking import (
    SelectionSplit as SelectionSplit,
    evaluate_ranking as evaluate_ranking,
    selection_split as selection_split,
    semi_omniscient as semi_omniscient,
    top_overlap as top_overlap,
)
from .evaluation.splits import (
    ColdStartSplit as ColdStartSplit,
    Split as Split,
    cold_start_split as cold_start_split,
    random_split as random_split,
)
from .metrics import (
    accuracy as accuracy,
    calibration_error as calibration_error,
    perplexity as perplexity,
)
from .models.base import UnknownIdWarning as UnknownIdWarning
from .models.baselines import (
    ItemFrequency as ItemFrequency,
    Naive as Naive,
    Offsets as Offsets,
    UserFrequency as UserFrequency,
)
from .models.factors import TwoWayFactors as TwoWayFactors
from .models.grouping import (
    ItemURP as ItemURP,
    TwoWay as TwoWay,
    TwoWayNoGen as TwoWayNoGen,
    UserURP as UserURP,
    UserURPGen as UserURPGen,
)
from .models.mixture import IterativeMixture as IterativeMixture, Popularity as Popularity
from .models.variational import VariationalURP as VariationalURP
from .ratings import Ratings as Ratings
from .readers import (
    read_pairs as read_pairs,
    read_ratings as read_ratings,
    read_table as read_table,
)
from .storage.archive import ModelFileError as ModelFileError, load as load

__version__: str
