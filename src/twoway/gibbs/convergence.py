"""Section 4.3: whether the chains' predictions have settled."""

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from twoway.reference.notation import Array, Priors

if TYPE_CHECKING:
    import arviz


def hellinger(p: Array, q: Array) -> float:
    """Equation (2), averaged over the distributions along the last axis.

    H²(p, q) = ½ Σ_i (√p_i - √q_i)²
    """
    return float(np.mean((np.sqrt(p) - np.sqrt(q)) ** 2) * p.shape[-1] / 2)


def between_chains(means: Array) -> float:
    """The mean of equation (2) over all pairs of chains; NaN for a single chain."""
    distances = [hellinger(p, q) for p, q in combinations(means, 2)]
    return float(np.mean(distances)) if distances else np.nan


class History(NamedTuple):
    """What a run recorded, as arrays that can be saved."""

    checked: Array  # [check]: the sweeps after which the chains were compared
    distances: Array  # [check]
    traces: Array  # [chain, sweep, the log-likelihood and then the priors]
    kept: Array  # [kept sample of a chain]: its sweep
    phases: Array  # the sweeps after which tempering and burn-in ended
    drift: Array  # one number
    converged: Array  # one truth value


@dataclass(frozen=True, eq=False)
class Convergence:
    """How a fit's chains behaved: its `convergence_`.

    Parameters
    ----------
    hellinger : pandas.Series
        Equation (2) between the chains' running means, by sweep. The means start again after
        burn-in.
    drift : float
        Equation (2) between the two halves of the pooled run.
    traces : pandas.DataFrame
        By chain and sweep, the priors and the log-likelihood per rating, given the labels.
    n_tempered, n_burn_in, n_sweeps : int
        The sweeps after which tempering, burn-in and the whole run ended.
    converged : bool
        Whether the run met its criterion.

    Examples
    --------
    >>> import twoway
    >>> twoway.TwoWay(random_state=0).fit(twoway.datasets.senate()).convergence_.converged
    True
    """

    hellinger: pd.Series
    drift: float
    traces: pd.DataFrame
    n_tempered: int
    n_burn_in: int
    n_sweeps: int
    converged: bool

    @classmethod
    def from_history(cls, history: History) -> "Convergence":
        n_chains, n_sweeps, _ = history.traces.shape
        index = pd.MultiIndex.from_product(
            [range(n_chains), range(1, n_sweeps + 1)], names=["chain", "sweep"]
        )
        columns = ["log_likelihood", *Priors._fields]
        return cls(
            pd.Series(history.distances, pd.Index(history.checked, name="sweep"), name="hellinger"),
            float(history.drift),
            pd.DataFrame(history.traces.reshape(len(index), -1), index, columns),
            int(history.phases[0]),
            int(history.phases[1]),
            n_sweeps,
            bool(history.converged),
        )

    def to_arviz(self) -> "arviz.InferenceData":
        """The traces after burn-in, less the fixed priors, for ArviZ: `pip install arviz`.

        Returns
        -------
        arviz.InferenceData
            Or the tree that newer versions of ArviZ use in its place.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(random_state=0).fit(twoway.datasets.house())
        >>> traces = model.convergence_.to_arviz()  # doctest: +SKIP
        """
        import arviz

        moving = self.traces.loc[:, self.traces.nunique() > 1]
        # ArviZ keeps that name for the likelihood of each observation.
        moving = moving.rename(columns={"log_likelihood": "mean_log_likelihood"})
        by_chain = {name: moving[name].unstack().to_numpy()[:, self.n_burn_in :] for name in moving}
        if arviz.__version__.startswith("0."):  # the last that Python 3.11 can install
            return arviz.from_dict(posterior=by_chain)
        return arviz.from_dict({"posterior": by_chain})

    def __repr__(self) -> str:
        return (
            f"{'Converged' if self.converged else 'Not converged'} after {self.n_sweeps:,} sweeps"
            f" ({self.n_burn_in:,} of burn-in). Squared Hellinger distance:"
            f" {self.hellinger.iloc[-1]:.2g} between chains, {self.drift:.2g} between halves."
        )
