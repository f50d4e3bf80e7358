"""Table 2: what sets the five models apart. Each says how it treats its users and its documents.

Every model's P(r | u, d, ψ) is  Σ_k Σ_c users[u, k] items[d, c] table[k, c, r].  A treatment
turns one side's parameters into those rows, and knows the priors that govern them. Where documents
are not grouped, r moves from the table to their rows: see `samples`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from twoway.reference.notation import Array, Counts, Priors
from twoway.reference.user_urp_gen import bayes_rule


@dataclass(frozen=True)
class Grouped:
    """Each id has its own distribution β(u) over the groups, as in A.1 and A.3."""

    side: int  # 0 for the users and 1 for the documents

    @property
    def priors(self) -> tuple[str, ...]:
        """Their names in `Priors`. The first governs an id's row, and the last the group."""
        return (("alpha_U", "alpha_D")[self.side],)

    def governed(self, n: Counts) -> tuple[Array, ...]:
        """For each prior, the counts of its multinomials, one along each last axis."""
        return (n[self.side],)

    def rows(self, psi: Any, ids: Array | slice) -> Array:
        return (psi.beta_D if self.side else psi.beta_U)[ids]

    def table(self, psi: Any) -> Array:
        return psi.theta_R

    def scale(self, n: Counts, priors: Priors) -> Array | float:
        """A newcomer's row is proportional to this, times a draw from her own Dirichlet."""
        return 1.0


class Generated(Grouped):
    """A group is drawn from θ, and then one of its members from β(u*), as in A.2 and A.4."""

    @property
    def priors(self) -> tuple[str, ...]:
        return (("alpha_U", "alpha_u_star"), ("alpha_D", "alpha_d_star"))[self.side]

    def governed(self, n: Counts) -> tuple[Array, ...]:
        return n[self.side].T, n.r.sum(axis=(1 - self.side, 2))

    def rows(self, psi: Any, ids: Array | slice) -> Array:
        beta, theta = (psi.beta_D, psi.theta_D) if self.side else (psi.beta_U, psi.theta_U)
        return bayes_rule(beta[:, ids], theta)

    def scale(self, n: Counts, priors: Priors) -> Array | float:
        """θ(k), over the sum that normalises β(k), to which one more id adds almost nothing."""
        of_members, of_groups = (getattr(priors, name) for name in self.priors)
        _, sizes = self.governed(n)
        return (sizes + of_groups) / (sizes + len(n[self.side]) * of_members)


class Ungrouped(Grouped):
    """Each document has its own θ_R(u*, d), as in A.1 and A.2. Its row is that, over (u*, r)."""

    @property
    def priors(self) -> tuple[str, ...]:
        return ("alpha_R",)

    def governed(self, n: Counts) -> tuple[Array, ...]:
        return (n.r,)

    def rows(self, psi: Any, ids: Array | slice) -> Array:
        K, _, R = psi.theta_R.shape
        return psi.theta_R[:, ids].swapaxes(0, 1).reshape(-1, K * R)

    def table(self, psi: Any) -> Array:
        return np.eye(len(psi.theta_R))[..., None]


@dataclass(frozen=True)
class Specification:
    appendix: str  # the backends' module
    users: Grouped
    documents: Grouped
    flat: tuple[str, ...]  # the estimator's priors that section 4.2 samples
    exchanged: bool = False  # whether the chains see u ↔ d

    @property
    def grouped(self) -> tuple[bool, bool]:
        """Whether the estimator's users, and its items, fall into groups."""
        return self.turned(True, not isinstance(self.documents, Ungrouped))

    def turned(self, users: Any, items: Any) -> tuple[Any, Any]:
        """A pair in the chains' order if it was in the estimator's, and the other way round."""
        return (items, users) if self.exchanged else (users, items)

    @property
    def priors(self) -> set[str]:
        return {*self.users.priors, *self.documents.priors, "alpha_R"}

    def governed(self, n: Counts) -> dict[str, Array]:
        """By prior, the counts of the multinomials that it governs, one along each last axis."""
        counts = {"alpha_R": n.r}
        for side in self.users, self.documents:
            counts.update(zip(side.priors, side.governed(n), strict=True))
        return counts

    def sample(
        self, psi: Any, u: Array | slice = slice(None), d: Array | slice = slice(None)
    ) -> tuple[Array, Array, Array]:
        """ψ as users[u, k], items[d, c] and table[k, c, r], for these users and documents."""
        return self.users.rows(psi, u), self.documents.rows(psi, d), self.documents.table(psi)


OF_IDS, OF_GROUPS = ("alpha_user", "alpha_item"), ("alpha_group",)

USER_URP = Specification("user_urp", Grouped(0), Ungrouped(1), OF_IDS)
ITEM_URP = Specification("user_urp", Grouped(0), Ungrouped(1), OF_IDS, exchanged=True)
USER_URP_GEN = Specification("user_urp_gen", Generated(0), Ungrouped(1), OF_GROUPS)
TWO_WAY_NO_GEN = Specification("two_way_no_gen", Grouped(0), Grouped(1), OF_IDS)
TWO_WAY = Specification("two_way", Generated(0), Generated(1), OF_GROUPS)
