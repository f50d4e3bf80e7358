"""What the five Gibbs estimators do once they are fitted."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from twoway.beyond import questions
from twoway.checks import check_count, check_number, seed_sequence
from twoway.gibbs import fitting, groups, newcomers
from twoway.gibbs.convergence import Convergence
from twoway.gibbs.driver import Ticker
from twoway.gibbs.plan import AS_PUBLISHED, TABLE_5, make_plan
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.stopping import advice
from twoway.models.rating_model import RatingModel, as_triplets, levels_of
from twoway.progress import progress_bar
from twoway.ratings import Ratings
from twoway.ratings.ids import locate, split_pairs
from twoway.ratings.scales import listed
from twoway.reference.notation import Array


class GibbsModel(RatingModel):
    """The base of the paper's models. Its parameters, all but the groups by keyword only:

    n_user_groups, n_item_groups : K_U and K_D, up to 256. None follows the data. A model that
        does not group a side takes only None for it.
    backend : "fast" (Cython) or "reference" (plain Python). A seed gives the same result in both.
    n_chains, n_burn_in, n_samples : the chains, and each one's sweeps before and after burn-in.
        None follows the data, and lets sampling go on while the predictions still drift.
    hellinger_tol : go on sampling, up to 20,000 sweeps, until equation (2) between the chains is
        below this. None runs exactly the sweeps asked for.
    start : "spectral" (clusters of the ratings' singular vectors) or "random".
    tempering : the power on the label weights at the first sweep. It rises to 1 over the first two
        thirds of burn-in.
    alpha_user, alpha_item, alpha_rating, alpha_group : the priors α_U, α_D, α_R, and α_u* with
        α_d*. Each is a number, "learned" (sampled, log-uniform) or "flat" (sampled, flat on [1, 10]
        as in section 4.2).
    initial_alpha : where the sampled priors start, within their bounds. None is 1 if flat, and
        if learned 0.5 for α_R and 0.1 for the others.
    population_prior : whether an id with few ratings leans on better-known ones that are like it.
    use_selections : whether what an id chose to rate is evidence too.
    logistic_weight : the share that a logistic factor model has in predictions for well-known ids.
        0 leaves the groups alone.
    max_kept : how many samples are kept for equation (1), over all chains. None follows the data.
    n_jobs : threads, as in joblib. It never changes a result.
    random_state : None, a whole number or a NumPy generator.
    progress : whether to show a bar. None shows one on a terminal, when a fit takes a while.
    """

    Fitted = Posterior
    _generative: ClassVar[bool]
    _grouped: ClassVar[tuple[bool, bool]]  # users, items

    def __init__(
        self,
        n_user_groups: int | None = None,
        n_item_groups: int | None = None,
        *,
        backend: str = "fast",
        n_chains: int = 4,
        n_burn_in: int | None = None,
        n_samples: int | None = None,
        hellinger_tol: float | None = None,
        start: str = "spectral",
        tempering: float = 1.0,
        alpha_user: float | str = "learned",
        alpha_item: float | str = "learned",
        alpha_rating: float | str = "learned",
        alpha_group: float | str = 1.0,
        initial_alpha: float | None = None,
        population_prior: bool = True,
        use_selections: bool = True,
        logistic_weight: float = 0.85,
        max_kept: int | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.n_user_groups = n_user_groups
        self.n_item_groups = n_item_groups
        self.backend = backend
        self.n_chains = n_chains
        self.n_burn_in = n_burn_in
        self.n_samples = n_samples
        self.hellinger_tol = hellinger_tol
        self.start = start
        self.tempering = tempering
        self.alpha_user = alpha_user
        self.alpha_item = alpha_item
        self.alpha_rating = alpha_rating
        self.alpha_group = alpha_group
        self.initial_alpha = initial_alpha
        self.population_prior = population_prior
        self.use_selections = use_selections
        self.logistic_weight = logistic_weight
        self.max_kept = max_kept
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    @classmethod
    def as_published(
        cls, n_user_groups: int | None = None, n_item_groups: int | None = None, **overrides: Any
    ) -> Self:
        """The estimator as sections 4.1 to 4.3 run it. Any parameter may be overridden.

        The numbers of groups default to those that Table 5 chose for the parliament.
        """
        K_U, K_D = TABLE_5[cls._grouped]
        # Section 4.2 samples the prior of the multinomial that generates the group.
        sampled = ["alpha_group"] if cls._generative else ["alpha_user", "alpha_item"]
        settings: dict[str, Any] = AS_PUBLISHED | dict.fromkeys(sampled, "flat") | overrides
        return cls(
            K_U if n_user_groups is None else n_user_groups,
            K_D if n_item_groups is None else n_item_groups,
            **settings,
        )

    def _fit(self, ratings: Ratings) -> Posterior:
        data = as_triplets(ratings)
        plan = make_plan(self, data, self._generative, self._grouped)
        seed = seed_sequence(self.random_state)
        n_sweeps = plan.n_chains * (plan.n_burn_in + plan.n_samples)
        with (
            progress_bar(self.progress, n_sweeps, "sweep") as bar,
            Ticker(bar) as tick,
        ):
            posterior = fitting.fit(data, levels_of(ratings), plan, seed, self.n_jobs, tick)
        if not posterior.history.converged:
            warnings.warn(advice(plan, posterior.history), ConvergenceWarning, stacklevel=4)
        return posterior

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Posterior:
        rng = np.random.default_rng(len(ratings))  # so a model always folds the same rows in alike
        settings = self._grouped, bool(self.population_prior), self.backend, rng
        return newcomers.fold_in(self._fitted, as_triplets(ratings), (users, items), *settings)

    def _proba(self, users: Array, items: Array) -> Array:
        return self._fitted.proba(users, items)

    def _scores(self, users: Array) -> Array:
        return self._fitted.expectations(users, self._worth)

    def _distances(self, side: str, code: int) -> Array:
        posterior = self._fitted if side == "user" else self._fitted.exchanged()
        return posterior.distances(code)

    def sample_proba(self, X: Any) -> Array:
        """Posterior draws of P(r | u, d, ψ), the terms of equation (1): [chain, sample, pair, r].

        As published, their mean is `predict_proba`. They leave out the logistic model's share.
        """
        draws = self._fitted.draws(*self._codes(*split_pairs(X)))
        return np.stack(np.split(draws, len(draws) // len(self.kept_sweeps_)))

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """A central credible interval for each `predict_rating`, as rows of (lower, upper).

        With two rating values, it is the interval for the probability of the better one.
        """
        tail = (1 - check_number("level", level, 0, 1)) / 2
        users, items = self._codes(*split_pairs(X))
        return self._fitted.intervals(users, items, self._worth, tail)

    def next_questions(self, user: Any, n: int = 3, *, skip: Any = None) -> pd.DataFrame:
        """The `n` items whose ratings would tell most about a user, who may be unknown.

        They are chosen as a set: `information` is what each adds to those above it, in bits about
        her rating of a typical item. `skip` lists items not to ask, such as those she has not seen.
        """
        check_count("n", n)
        if pd.api.types.is_list_like(user):
            raise ValueError(f"user must be one id, not {user!r}.")
        (code,) = locate(self.ratings_.user_ids, [user])
        if code >= 0 and not len(self.ratings_):
            raise ValueError("This model was saved without its ratings, so hers are not known.")
        skipped = locate(self.ratings_.item_ids, listed(skip))
        items, bits = questions.choose(self._fitted, as_triplets(self.ratings_), code, n, skipped)
        return pd.DataFrame({"item": self.ratings_.item_ids[items], "information": bits})

    @property
    def user_groups_(self) -> pd.DataFrame:
        """P(u* | u): a row per user and a column per group in use, the largest first."""
        return self._memberships(0, self.ratings_.user_ids.rename("user"))

    @property
    def item_groups_(self) -> pd.DataFrame:
        """P(d* | d): a row per item and a column per group in use, the largest first."""
        return self._memberships(1, self.ratings_.item_ids.rename("item"))

    def _memberships(self, side: int, ids: pd.Index) -> pd.DataFrame:
        if not self._grouped[side]:
            raise AttributeError(f"{type(self).__name__} does not group {ids.name}s.")
        found = groups.groups_of(self._fitted[side], groups.best_chain(self._fitted))
        return pd.DataFrame(found.memberships, ids).rename_axis(columns=f"{ids.name}_group")

    @property
    def rating_table_(self) -> pd.DataFrame:
        """θ_R as an expected rating: user groups by item groups, or by ids where not grouped.

        With two values of no clear direction, it is the probability of the second.
        """
        ratings = self.ratings_
        worth = np.arange(2.0) if ratings.worth is None and len(self.classes_) == 2 else self._worth
        table = groups.rating_table(self._fitted, worth, self._grouped)
        axes = [
            pd.RangeIndex(size, name=f"{side}_group") if grouped else ids.rename(side)
            for side, ids, size, grouped in zip(
                ("user", "item"),
                (ratings.user_ids, ratings.item_ids),
                table.shape,
                self._grouped,
                strict=True,
            )
        ]
        return pd.DataFrame(table, *axes)

    @property
    def convergence_(self) -> Convergence:
        """The chains' Hellinger history and traces."""
        return Convergence.from_history(self._fitted.history)

    @property
    def kept_sweeps_(self) -> Array:
        """The sweeps after which each chain kept a sample."""
        return self._fitted.history.kept
