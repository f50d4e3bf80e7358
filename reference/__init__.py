"""The paper's equations in plain Python, to be read beside it.

| File                   | Paper                                      | Equations    |
|------------------------|--------------------------------------------|--------------|
| `notation.py`          | Table 1                                    |              |
| `draws.py`             | the random draws that every model makes    |              |
| `user_urp.py`          | A.1, User URP                              | (7) to (13)  |
| `user_urp_gen.py`      | A.2, URP-GEN                               | (14) to (21) |
| `two_way_no_gen.py`    | A.3, Two-Way NO-GEN                        | (22) to (28) |
| `two_way.py`           | A.4, the Two-Way Model                     | (29) to (37) |
| `fitting.py`           | 4.1, from first labels to a prediction     | (1)          |
| `iterative_mixture.py` | the slides: methods 1 to 4, and EM         |              |
| `two_way_factors.py`   | not in the paper: `TwoWayFactors`          | (F1) to (F8) |
| `moments.py`           | how that file keeps its Gaussians          |              |

Search for "Equation (34)" to find equation (34). The paper counts from 1 and we count from 0.
Its Bernoulli ratings are multinomial here, over N_R values, as its footnote 1 allows.
`plumbing.py` only keeps this backend in step with the fast one, so you can skip it.
"""

from . import (
    draws,
    fitting,
    iterative_mixture,
    two_way,
    two_way_factors,
    two_way_no_gen,
    user_urp,
    user_urp_gen,
)
from .notation import Counts, Priors, State, Triplets
from .plumbing import prepare

__all__ = [
    "Counts",
    "Priors",
    "State",
    "Triplets",
    "draws",
    "fitting",
    "iterative_mixture",
    "prepare",
    "two_way",
    "two_way_factors",
    "two_way_no_gen",
    "user_urp",
    "user_urp_gen",
]
