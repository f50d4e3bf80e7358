"""The slides: Windhager, Tansini, Biro and Dubhashi's iterative algorithms for selections.

User u picks a cluster c with probability p(u, c), and then an item a from it with probability
w(a, c). Only the picks are seen: s(u, a) says how often u selected a. From a first guess w_0, each
method works out the preferences from the weights, and the weights from the preferences.

The slides give each method for p, and "similarly" for w. So here each is one function, which
gives p̄ from (S, w, OVER_CLUSTERS), and w̄ from (S.T, p, OVER_ITEMS). Formulas are written for p.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .notation import Array

OVER_CLUSTERS, OVER_ITEMS = 1, 0  # the axes along which p and w sum to 1
ROUNDING = 1e-13  # a contrast smaller than this is 0


@dataclass(frozen=True, eq=False)
class Selections:
    """The filled cells of the n × m selection matrix S: user u[i] selected item a[i], s[i] times.

    The slides' s is 0 or 1. Counting repeats is an item of their future work.
    """

    u: Array
    a: Array
    s: Array
    n: int
    m: int

    def __post_init__(self) -> None:
        if not self.u.shape == self.a.shape == self.s.shape == (self.s.size,):
            raise ValueError("u, a and s must be arrays of one length.")
        for name, codes, size in ("u", self.u, self.n), ("a", self.a, self.m):
            if codes.size and not 0 <= codes.min() <= codes.max() < size:
                raise ValueError(f"{name} must lie between 0 and {size - 1}.")

    def __iter__(self) -> Iterator[tuple[int, int, float]]:
        return zip(self.u.tolist(), self.a.tolist(), self.s.tolist(), strict=True)

    @property
    def T(self) -> "Selections":
        """The same cells, with the users and the items exchanged."""
        return Selections(self.a, self.u, self.s, self.m, self.n)


def prepare(S: Selections) -> Selections:
    """Arrange the selections for iterating. Plain loops need no arrangement."""
    return S


class Mixture(NamedTuple):
    """The model. User u selects item a with probability Σ_c p(u, c) w(a, c)."""

    p: Array  # [u, c]: the preference of user u for cluster c
    w: Array  # [a, c]: the weight of item a in cluster c


def normalize(x: Array, axis: int) -> Array:
    """Divide by the sum along an axis. Where that sum is 0, share equally."""
    total = x.sum(axis, keepdims=True)
    return np.divide(x, total, out=np.full(x.shape, 1 / x.shape[axis]), where=total > 0)


# The four methods


def selected(S: Selections, w: Array) -> Array:
    """Σ_a w(a, c) s(u, a): how much of each cluster a user has selected."""
    total = np.zeros((S.n, w.shape[1]))
    for u, a, s in S:
        total[u] += w[a] * s
    return total


def first_method(S: Selections, w: Array, axis: int) -> Array:
    """Sum the weights of the selected items, and normalize, as HITS does.

        p̄(u, c) = Σ_a w(a, c) s(u, a) / Σ_c' Σ_a w(a, c') s(u, a)

    For w̄ the slides divide by a sum over a' ∈ c. We read that as every item, so an item can join
    a cluster in which it did not start.
    """
    return normalize(selected(S, w), axis)


def contrast(S: Selections, w: Array) -> Array:
    """The p̂ of methods 2 to 4: an item counts for less in c if it also lies in other clusters.

        p̂(u, c) = 1/S_u (Σ_a w(a, c) s(u, a) − 1/(C − 1) Σ_{a ∈ c} Σ_{c_r ≠ c} w(a, c_r) s(u, a))

    S_u is the user's number of selections. We read a ∈ c as w(a, c) ≠ 0, as the slides do u ∈ c.
    """
    C = w.shape[1]
    p_hat, S_u = np.zeros((S.n, C)), np.zeros((S.n, 1))
    for u, a, s in S:
        S_u[u] += s
        for c in range(C):
            if w[a, c] != 0:
                elsewhere = w[a].sum() - w[a, c]
                p_hat[u, c] += (w[a, c] - elsewhere / max(C - 1, 1)) * s
    return p_hat / np.where(S_u > 0, S_u, 1)


def rescale(p_prime: Array, axis: int) -> Array:
    """Spread values that lie close together, by taking away half of the least.

    p̄(u, c) = 1/N_u (p'(u, c) − m_u / 2),   m_u = min_c p'(u, c)
    """
    return normalize(p_prime - p_prime.min(axis, keepdims=True) / 2, axis)


def second_method(S: Selections, w: Array, axis: int) -> Array:
    """Move p̂ from [−1, 1] to [0, 1] along the line p' = (p̂ + 1) / 2, and rescale."""
    return rescale((contrast(S, w) + 1) / 2, axis)


def stretch(S: Selections, w: Array) -> Array:
    """Move p̂ to [0, 1] along a curve that is steep near 0, where most of its values lie.

        0                        if the user selected no item of cluster c
        (1 − 1/C) p̂^0.3 + 1/C    if p̂ ≥ 0
        −1/C (−p̂)^0.2 + 1/C      if p̂ < 0

    We keep 1/C for w too. The curve would magnify rounding errors, so they are set to 0 first.
    """
    C = w.shape[1]
    p_hat, amount = contrast(S, w), selected(S, w)
    p_hat[abs(p_hat) < ROUNDING] = 0
    stretched = np.zeros((S.n, C))
    for u, c in zip(*np.nonzero(amount), strict=True):
        if p_hat[u, c] >= 0:
            stretched[u, c] = (1 - 1 / C) * p_hat[u, c] ** 0.3 + 1 / C
        else:
            stretched[u, c] = -1 / C * (-p_hat[u, c]) ** 0.2 + 1 / C
    return stretched


def third_method(S: Selections, w: Array, axis: int) -> Array:
    """Stretch p̂, and normalize."""
    return normalize(stretch(S, w), axis)


def fourth_method(S: Selections, w: Array, axis: int) -> Array:
    """Stretch p̂ as the third method does, and rescale it as the second does."""
    return rescale(stretch(S, w), axis)


Method = Callable[[Selections, Array, int], Array]
METHODS: dict[int, Method] = {1: first_method, 2: second_method, 3: third_method, 4: fourth_method}


# The iteration. Step 1, the start w_0, is `twoway.mixture.start`.


def first_preferences(S: Selections, w: Array, method: Method) -> Array:
    """Step 2: p_0 from w_0. The slides give no formula, so we take the method's own."""
    return method(S, w, OVER_CLUSTERS)


def propose(S: Selections, model: Mixture, method: Method) -> Mixture:
    """Step 3: the intermediate values p̄_{i+1} from w_i, and w̄_{i+1} from p_i."""
    return Mixture(method(S, model.w, OVER_CLUSTERS), method(S.T, model.p, OVER_ITEMS))


def average(old: Array, proposed: Array, theta: float) -> Array:
    """Step 4, for p and likewise for w: p_{i+1} = (1 − θ) p_i + θ p̄_{i+1}."""
    return (1 - theta) * old + theta * proposed


def change(old: Array, proposed: Array, axis: int) -> float:
    """Step 5 stops when the updates are "less than ε", and does not say how they are measured.

    We take the mean over users of Σ_c |p̄(u, c) − p(u, c)|, and the mean over clusters for w. This
    is the update before step 4, so ε means the same for every θ.
    """
    return float(abs(proposed - old).sum(axis).mean())


# Not in the slides: the same model, fitted by EM (Hofmann and Puzicha, 1999)


def log_likelihood(S: Selections, model: Mixture) -> float:
    """Σ_u Σ_a s(u, a) log Σ_c p(u, c) w(a, c)."""
    return sum(s * np.log(model.p[u] @ model.w[a]) for u, a, s in S)


def responsibilities(S: Selections, model: Mixture) -> Array:
    """The E step: the chance that each selection came from each cluster.

    q(c | u, a) ∝ p(u, c) w(a, c)
    """
    q = np.empty((len(S.s), model.p.shape[1]))
    for i, (u, a, _) in enumerate(S):
        q[i] = normalize(model.p[u] * model.w[a], axis=0)
    return q


def count(S: Selections, q: Array) -> Array:
    """n(u, c) = Σ_a s(u, a) q(c | u, a): how many of a user's selections each cluster gave."""
    n = np.zeros((S.n, q.shape[1]))
    for i, (u, _, s) in enumerate(S):
        n[u] += s * q[i]
    return n


def leave_out(S: Selections, q: Array, w: Array, alpha: Array) -> Array:
    """The E step again, with each selection judged by the user's other selections alone.

        q'(c | u, a) ∝ (α_c + n(u, c) − s(u, a) q(c | u, a)) w(a, c)

    Otherwise a selection votes for its own cluster through p, and users with two or three
    selections are overfitted. Collapsed variational inference makes the same correction.
    """
    n = count(S, q) + alpha
    judged = np.empty_like(q)
    for i, (u, a, s) in enumerate(S):
        judged[i] = normalize((n[u] - s * q[i]) * w[a], axis=0)
    return judged


def em_step(
    S: Selections, model: Mixture, alpha: Array, beta: float, leave_one_out: bool
) -> Mixture:
    """Step 3 for EM. The M step normalizes the counts, smoothed by the pseudo-counts α and β.

        p̄(u, c) ∝ α_c + n(u, c),   w̄(a, c) ∝ β + n(a, c)

    Every p and α must be above 0, and so must some weight of each selected item.
    """
    q = responsibilities(S, model)
    if leave_one_out:
        q = leave_out(S, q, model.w, alpha)
    return Mixture(
        p=normalize(alpha + count(S, q), OVER_CLUSTERS),
        w=normalize(beta + count(S.T, q), OVER_ITEMS),
    )
