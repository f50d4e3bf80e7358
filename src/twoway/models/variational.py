"""Marlin's (2004) User Rating Profile model, fitted as he fitted it: by variational EM.

The model is that of appendix A.1. In place of samples, each user's β_U gets a Dirichlet with
parameters γ, and each rating's u* gets probabilities φ. θ_R and α_U are point estimates.
"""

import warnings
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln, polygamma
from sklearn.exceptions import ConvergenceWarning

from twoway.checks import check_count, check_memory, check_number, make_rng
from twoway.models.groups import ShowsGroups
from twoway.models.latent_groups import LatentGroups
from twoway.progress import progress_bar
from twoway.ratings import Ratings
from twoway.reference.notation import MAX_GROUPS, Array
from twoway.storage.layout import Layout

TINY = 1e-12  # the least smoothing, which keeps every logarithm finite
FOLD_IN_STEPS = 50


class Estimates(NamedTuple):
    """The last user and the last item stand for unknown ids, so that `gamma[-1]` is α_U."""

    gamma: Array  # [user, u*]
    theta_R: Array  # [item, r, u*]
    bounds: Array  # [iteration]


ESTIMATES = Layout(
    Estimates,
    {
        "gamma": ("gamma", "user group"),
        "theta_R": ("theta_R", "item class group"),
        "bounds": ("bounds", "iteration"),
    },
)


class VariationalURP(ShowsGroups):
    """The Variational URP of section 2.1: P(r | u, d) = Σ_u* γ(u)_u* θ_R(u*, d)_r / Σ γ(u).

    An unknown user gets the prior's mix of groups, and an unknown item each group's usual ratings.

    `smoothing` is added to every count of θ_R. With none, as published, an item with three
    ratings gets probabilities near 0 and 1. The fit ends when an iteration raises the bound by
    less than `tol` per rating, and warns if `max_iter` comes first.

    >>> import twoway
    >>> model = VariationalURP(n_user_groups=2, random_state=0).fit(twoway.datasets.senate())
    >>> model.user_groups_.shape, bool(model.bounds_.is_monotonic_increasing)
    ((102, 2), True)
    """

    _layouts: ClassVar = {"fitted": ESTIMATES}
    _grouped = True, False

    def __init__(
        self,
        n_user_groups: int = 4,
        *,
        smoothing: float = 0.5,
        max_iter: int = 2000,
        tol: float = 1e-5,
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.n_user_groups = n_user_groups
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def as_published(cls, n_user_groups: int = 4, **overrides: Any) -> Self:
        """With θ_R at its maximum likelihood, which is the cause of its row in Table 3."""
        return cls(n_user_groups, smoothing=0.0).set_params(**overrides)

    def latent_groups(self) -> LatentGroups:
        """The parameters: each user's expected β_U, and θ_R. Their product is the predictions.

        To describe data, use `user_groups_`: these would divide the users even if they were noise.

        Returns
        -------
        LatentGroups
            The frames `user_groups` and `rating_table`, laid out as `user_groups_` and
            `rating_table_` are, with all K_U groups. `item_groups` is None.

        Examples
        --------
        >>> import twoway
        >>> model = VariationalURP(2, random_state=0).fit(twoway.datasets.senate())
        >>> model.latent_groups().rating_table.shape
        (2, 672)
        """
        gamma, theta_R, _ = self._fitted
        table = (self._shown_values @ theta_R[:-1]).transpose(2, 0, 1)
        users = self._membership_table("user", _shares(gamma[:-1]))
        return LatentGroups(users, None, self._rating_table(table))

    @property
    def bounds_(self) -> pd.Series:
        """The lower bound on the log evidence at each iteration, per rating. It never falls."""
        return pd.Series(self._fitted.bounds, name="bound").rename_axis("iteration")

    def _fit(self, ratings: Ratings) -> Estimates:
        K_U = check_count("n_user_groups", self.n_user_groups, most=MAX_GROUPS)
        max_iter = check_count("max_iter", self.max_iter)
        tol, smoothing = check_number("tol", self.tol, 0, 1), self._smoothing
        N_R = len(ratings.classes)
        n_rows = ratings.n_users + ratings.n_items * N_R
        check_memory(6 * 8 * K_U * n_rows, "This fit", "Lower n_user_groups.")

        rng = make_rng(self.random_state)
        theta_R = rng.dirichlet(np.ones(N_R), (ratings.n_items, K_U)).swapaxes(1, 2)
        alpha, gamma = np.ones(K_U), np.ones((ratings.n_users, K_U))
        given, bounds = _by_user(ratings), [-np.inf]
        with progress_bar(self.progress, None, "iteration") as bar:
            for _ in range(max_iter):
                n_u, n_r, log_evidence = expected_counts(given, gamma, theta_R)
                bound = log_evidence - divergence(gamma, alpha) + smoothing * np.log(theta_R).sum()
                bounds.append(bound / len(ratings))
                gamma, theta_R = alpha + n_u, _shares(n_r + smoothing)
                alpha = improve_alpha(alpha, gamma)
                bar.update()
                if bounds[-1] - bounds[-2] < tol:
                    break
            else:
                message = f"The bound was still rising after {max_iter} iterations. Raise max_iter."
                warnings.warn(message, ConvergenceWarning, stacklevel=4)

        usual = _shares(n_r.sum(axis=0, keepdims=True) + smoothing)
        theta_R[~n_r.any(axis=(1, 2))] = usual
        order = np.argsort(-_shares(gamma).sum(axis=0), kind="stable")
        gamma, theta_R = np.vstack([gamma, alpha]), np.vstack([theta_R, usual])
        return Estimates(gamma[:, order], theta_R[..., order], np.array(bounds[1:]))

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Estimates:
        gamma, theta_R, bounds = self._fitted
        gamma, theta_R = _grown(gamma, ratings.n_users), _grown(theta_R, ratings.n_items)
        gamma[users] = 1  # from her old mix, a group that she had left could never win her back
        theirs = np.isin(ratings.users, users) | np.isin(ratings.items, items)
        given = _by_user(ratings.take(theirs))
        for _ in range(FOLD_IN_STEPS):
            n_u, n_r, _ = expected_counts(given, gamma[:-1], theta_R[:-1])
            gamma[users] = gamma[-1] + n_u[users]
            theta_R[items] = _shares(n_r[items] + self._smoothing)
        return Estimates(gamma, theta_R, bounds)

    def _proba(self, users: Array, items: Array) -> Array:
        gamma, theta_R, _ = self._fitted
        proba = np.zeros((len(users), theta_R.shape[1]))
        for k in range(gamma.shape[1]):
            proba += gamma[users, k, None] * theta_R[items, :, k]
        return _shares(proba)

    def _scores(self, users: Array) -> Array:
        return _shares(self._fitted.gamma[users]) @ (self._worth @ self._fitted.theta_R[:-1]).T

    def _draw_expectations(self, users: Array, items: Array, values: Array, n_draws: int) -> Array:
        gamma, theta_R, _ = self._fitted
        beta_U = np.random.default_rng(0).gamma(gamma[users], size=(n_draws, *gamma[users].shape))
        return (beta_U + TINY) / (beta_U + TINY).sum(2, keepdims=True) @ (values @ theta_R[items]).T

    def _rating_counts(self) -> tuple[Array, Array]:
        gamma, theta_R, _ = self._fitted
        users = (gamma[:-1] - gamma[-1]).sum(axis=1).round().clip(0)
        is_rated = (theta_R[:-1] != theta_R[-1]).any(axis=(1, 2)) | (len(theta_R) == 2)
        return users, is_rated * users.sum() / is_rated.sum()  # θ_R does not say by how many

    def _profiles(self, side: str) -> Array:
        users, items = _shares(self._fitted.gamma[:-1]), self._fitted.theta_R[:-1]
        own, other = (users, items) if side == "user" else (items, users)
        other = other.reshape(-1, users.shape[1])
        # The predictions are own @ other.T, and the small factor of a QR keeps their distances.
        profiles = own @ np.transpose(np.linalg.qr(other, mode="r"))
        return profiles.reshape(len(own), -1) / np.sqrt(len(other) * own[0].size / users.shape[1])

    @property
    def _smoothing(self) -> float:
        return max(check_number("smoothing", self.smoothing, 0, 1e6), TINY)


def expected_counts(given: csr_array, gamma: Array, theta_R: Array) -> tuple[Array, Array, float]:
    """The counts of (12) and (13) under φ_n(u*) ∝ exp E[log β_U(u_n)_u*] θ_R(u*, d_n)_{r_n}.

    φ is a user's row times a rating's row, so only its normaliser is formed for each rating. The
    sum of their logs, which is the ratings' part of the bound, is returned too.
    """
    by_user, by_rating = np.exp(_expected_log(gamma)), theta_R.reshape(-1, gamma.shape[1])
    normaliser, lengths = np.zeros(given.nnz), np.diff(given.indptr)
    for of_user, of_rating in zip(by_user.T, by_rating.T, strict=True):
        normaliser += of_user.repeat(lengths) * of_rating.take(given.indices)
    weights = csr_array((1 / normaliser, given.indices, given.indptr), given.shape)
    n_u, n_r = by_user * (weights @ by_rating), by_rating * (weights.T @ by_user)
    return n_u, n_r.reshape(theta_R.shape), np.log(normaliser).sum()


def divergence(gamma: Array, alpha: Array) -> float:
    """Σ_u KL(Dir(γ(u)) ‖ Dir(α_U)): what the bound charges for leaving the prior."""
    normalisers = gammaln(gamma.sum(axis=1)) - gammaln(alpha.sum())
    terms = gammaln(alpha) - gammaln(gamma) + (gamma - alpha) * _expected_log(gamma)
    return normalisers.sum() + terms.sum()


def improve_alpha(alpha: Array, gamma: Array) -> Array:
    """Minka's fixed-point step for a Dirichlet: Ψ(new α_k) = Ψ(Σ α) + mean_u E[log β_U(u)_k]."""
    target = digamma(alpha.sum()) + _expected_log(gamma).mean(axis=0)
    new = 1 / np.logaddexp(0, -target)  # close to the inverse of Ψ, which Newton's method finds
    for _ in range(6):
        new -= (digamma(new) - target) / polygamma(1, new)
    return new


def _by_user(ratings: Ratings) -> csr_array:
    """An entry for each rating, in its user's row and the column of its item and value."""
    N_R = len(ratings.classes)
    columns = ratings.items.astype(np.intp) * N_R + ratings.values
    starts = np.searchsorted(ratings.users, np.arange(ratings.n_users + 1))
    shape = ratings.n_users, ratings.n_items * N_R
    return csr_array((np.ones(len(ratings), bool), columns, starts), shape)


def _expected_log(gamma: Array) -> Array:
    return digamma(gamma) - digamma(gamma.sum(axis=1, keepdims=True))


def _shares(counts: Array) -> Array:
    return counts / counts.sum(axis=1, keepdims=True)


def _grown(rows: Array, n_ids: int) -> Array:
    """A copy in which each new id starts from the row for unknown ids."""
    return rows[np.minimum(np.arange(n_ids + 1), len(rows) - 1)]
