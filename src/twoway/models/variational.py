"""Marlin's (2004) User Rating Profile model, fitted by variational EM."""

import warnings
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning

from twoway.arrays import grown, without_unrated
from twoway.checks import check_count, check_memory, check_number, make_rng
from twoway.gibbs import variational_em
from twoway.gibbs.variational_em import TINY, shares
from twoway.models.groups import ShowsGroups
from twoway.models.latent_groups import LatentGroups
from twoway.models.lists import RanksByPicks
from twoway.models.rating_model import as_triplets
from twoway.progress import progress_bar
from twoway.ratings import Ratings
from twoway.ratings.rows import merge
from twoway.reference.notation import MAX_GROUPS, Array, Triplets
from twoway.storage.layout import Layout

STALE = 0.02  # the share of an item's ratings that may be news to it, so that hits cost little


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


class VariationalURP(ShowsGroups, RanksByPicks):
    """The Variational URP of section 2.1: P(r | u, d) = Σ_u* γ(u)_u* θ_R(u*, d)_r / Σ γ(u).

    An unknown user gets the prior's mix of groups, and an unknown item each group's usual ratings.

    Parameters
    ----------
    n_user_groups : int, default 4
        K_U, up to 256.
    smoothing : float, default 0.5
        Added to every count of θ_R. With none, as published, an item with three ratings gets
        probabilities near 0 and 1.
    max_iter : int, default 2000
        The fit warns if it takes this many iterations.
    tol : float, default 1e-5
        The fit ends when an iteration raises the bound by less than this, per rating.
    random_state : int or numpy.random.Generator, optional
        Seeds the start.
    progress : bool, optional
        Whether to show a bar. If None, it shows on a terminal when a fit takes a while.

    Examples
    --------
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
        random_state: int | Generator | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_user_groups = n_user_groups
        self.smoothing = smoothing
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def as_published(cls, n_user_groups: int = 4, **overrides: object) -> Self:
        """With θ_R at its maximum likelihood, which is the cause of its row in Table 3.

        Parameters
        ----------
        n_user_groups : int, default 4
            K_U.
        **overrides
            Any other parameters of the estimator.

        Returns
        -------
        VariationalURP
            Not yet fitted.

        Examples
        --------
        >>> VariationalURP.as_published(3)
        VariationalURP(n_user_groups=3, smoothing=0.0)
        """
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
        users = self._membership_table("user", shares(gamma[:-1]))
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

        data, (users, items) = without_unrated(as_triplets(ratings))
        start = make_rng(self.random_state).dirichlet(np.ones(N_R), (data.N_D, K_U)).swapaxes(1, 2)
        with progress_bar(self.progress, None, "iteration") as bar:
            found, bounds, converged = variational_em.fit(
                data, start, smoothing, max_iter, tol, bar.update
            )
        if not converged:
            message = f"The bound was still rising after {max_iter} iterations. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=6)

        given, log_beta = variational_em.by_user(data), variational_em.expected_log(found.gamma)
        _, n_r, _ = variational_em.expected_counts(given, log_beta, found.theta_R)
        gamma = np.tile(found.alpha, (ratings.n_users + 1, 1))
        theta_R = shares(n_r.sum(axis=0, keepdims=True) + smoothing).repeat(ratings.n_items + 1, 0)
        gamma[users], theta_R[items] = found[:2]
        order = np.argsort(-shares(found.gamma).sum(axis=0), kind="stable")
        return Estimates(gamma[:, order], theta_R[..., order], bounds)

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Estimates:
        gamma, theta_R, bounds = self._fitted
        gamma, theta_R = grown(gamma, ratings.n_users + 1), grown(theta_R, ratings.n_items + 1)
        users = np.unique(users)
        # Their items are fitted again, since each took these users for what they seemed then.
        theirs = ratings.rows_of("user", users)
        items, n_theirs = np.unique(theirs.items, return_counts=True)
        counts = ratings._growing.item_counts(items)
        items = items[_tier(counts) > _tier(counts - n_theirs)]
        others = theirs.take(~np.isin(theirs.items, items))
        rows = merge(ratings.rows_of("item", items), others, replace=False)
        (raters, u), (rated, d) = (np.unique(ids, return_inverse=True) for ids in rows[:2])
        gamma[raters], theta_R[rated] = variational_em.fold_in(
            Triplets(u, d, rows.values, len(raters), len(rated), theta_R.shape[1]),
            variational_em.Point(gamma[raters], theta_R[rated], gamma[-1]),
            np.searchsorted(raters, users),
            np.searchsorted(rated, items),
            self._smoothing,
        )
        return Estimates(gamma, theta_R, bounds)

    def _proba(self, users: Array, items: Array) -> Array:
        gamma, theta_R, _ = self._fitted
        proba = np.zeros((len(users), theta_R.shape[1]))
        for k in range(gamma.shape[1]):
            proba += gamma[users, k, None] * theta_R[items, :, k]
        return shares(proba)

    def _scores(self, users: Array) -> Array:
        return shares(self._fitted.gamma[users]) @ (self._worth @ self._fitted.theta_R[:-1]).T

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
        users, items = shares(self._fitted.gamma[:-1]), self._fitted.theta_R[:-1]
        own, other = (users, items) if side == "user" else (items, users)
        other = other.reshape(-1, users.shape[1])
        # The predictions are own @ other.T, and the small factor of a QR keeps their distances.
        profiles = own @ np.transpose(np.linalg.qr(other, mode="r"))
        return profiles.reshape(len(own), -1) / np.sqrt(len(other) * own[0].size / users.shape[1])

    @property
    def _smoothing(self) -> float:
        return max(check_number("smoothing", self.smoothing, 0, 1e6), TINY)


def _tier(counts: Array) -> Array:
    """A number that goes up as a count grows by `STALE`. An item is fitted again only then."""
    return np.log1p(counts) // STALE
