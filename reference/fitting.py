"""Section 4.1: the whole algorithm, from first labels to a prediction.

`model` is one of the four files of Appendix A, and K its numbers of groups: (K_U,) or (K_U, K_D).
Here two users like documents 0 and 1, two like 2 and 3, and user 0 has yet to see 1 and 3:

>>> import numpy as np
>>> from twoway.reference import Priors, Triplets, fitting, two_way
>>> u = [0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]
>>> d = [0, 2, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3]
>>> r = [1, 0, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 1, 1]
>>> data, priors = Triplets(u, d, r, N_U=4, N_D=4), Priors(0.1, 0.1, 0.1)
>>> samples = fitting.fit(two_way, data, (2, 2), priors, np.random.default_rng(0))
>>> [int(fitting.predict(two_way, 0, unseen, samples).argmax()) for unseen in (1, 3)]
[1, 0]

The estimators run these same steps. To them `as_published` adds the sampled priors of section 4.2,
and the tempering and the check of convergence of section 4.3.
"""

from types import ModuleType

import numpy as np
from numpy.random import Generator

from .notation import Array, Priors, State, Triplets


def first_state(model: ModuleType, data: Triplets, K: tuple[int, ...], rng: Generator) -> State:
    """Give each rating a random u* and, where documents are grouped, a random d*."""
    labels = [rng.integers(n_groups, size=len(data), dtype=np.uint8) for n_groups in K]
    u_star, d_star = labels if len(K) == 2 else (labels[0], data.d)
    return State(u_star, d_star, model.count(data, *labels, *K))


def fit(
    model: ModuleType,
    data: Triplets,
    K: tuple[int, ...],
    priors: Priors,
    rng: Generator,
    n_chains: int = 3,
    n_burn_in: int = 150,
    n_samples: int = 400,
) -> list[tuple]:
    """Draw samples ψ(1), ..., ψ(M) from the posterior P(ψ | D), n_samples from each chain."""
    samples = []
    for chain_rng in rng.spawn(n_chains):
        state = first_state(model, data, K, chain_rng)
        for _ in range(n_burn_in):  # these sweeps still remember the start, so none is kept
            state = model.sweep(data, state, priors, chain_rng)
        for _ in range(n_samples):
            state = model.sweep(data, state, priors, chain_rng)
            samples.append(state.psi)
    return samples


def predict(model: ModuleType, u: int, d: int, samples: list[tuple]) -> Array:
    """Equation (1): the chance of each rating r, as the mean of the samples' predictions.

        P(r | u, d, D) ≈ 1/M Σ_m P(r | u, d, ψ(m))

    Chains number their groups differently, so predictions can be averaged and parameters cannot.
    """
    return np.mean([model.predict(u, d, psi) for psi in samples], axis=0)
