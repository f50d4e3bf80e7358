"""What the five Gibbs estimators do once they are fitted."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from twoway.checks import seed_sequence
from twoway.gibbs import fitting, newcomers
from twoway.gibbs.convergence import Convergence
from twoway.gibbs.driver import Ticker
from twoway.gibbs.plan import AS_PUBLISHED, make_plan
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.specification import Specification
from twoway.gibbs.stopping import advice
from twoway.models.bayesian import BayesianModel
from twoway.models.latent_groups import ShowsLatentGroups
from twoway.models.questions import AsksQuestions
from twoway.models.rating_model import as_triplets
from twoway.progress import progress_bar
from twoway.ratings import Ratings
from twoway.ratings.ids import split_pairs
from twoway.reference.notation import Array, Triplets
from twoway.storage.gibbs import POSTERIOR


class GibbsModel(ShowsLatentGroups, BayesianModel, AsksQuestions):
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

    _layouts: ClassVar = {"fitted": POSTERIOR}
    _specification: ClassVar[Specification]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if hasattr(cls, "_specification"):
            cls._grouped = cls._specification.grouped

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
        logistic_weight: float = 0.0,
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
        K_U, K_D = {(True, True): (4, 2), (True, False): (3, None), (False, True): (None, 2)}[
            cls._grouped
        ]
        settings: dict[str, Any] = (
            AS_PUBLISHED | dict.fromkeys(cls._specification.flat, "flat") | overrides
        )
        return cls(
            K_U if n_user_groups is None else n_user_groups,
            K_D if n_item_groups is None else n_item_groups,
            **settings,
        )

    def _fit(self, ratings: Ratings) -> Posterior:
        data, rated = fitting.without_unrated(as_triplets(ratings))
        plan = make_plan(self, data, self._specification)
        seed = seed_sequence(self.random_state)
        n_sweeps = plan.n_chains * (plan.n_burn_in + plan.n_samples)
        with (
            progress_bar(self.progress, n_sweeps, "sweep") as bar,
            Ticker(bar) as tick,
        ):
            posterior = fitting.fit(data, ratings.worth, plan, seed, self.n_jobs, tick)
        if not posterior.history.converged:
            warnings.warn(advice(plan, posterior.history), ConvergenceWarning, stacklevel=4)
        sizes = ratings.n_users, ratings.n_items
        users, items = map(fitting.with_unrated, posterior[:2], rated, sizes)
        return posterior._replace(users=users, items=items)

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Posterior:
        fold_in = newcomers.FoldIn(
            partial(_ratings_of, ratings), self._grouped, bool(self.population_prior), self.backend
        )
        return fold_in(self._fitted, (ratings.n_users, ratings.n_items), (users, items))

    def _proba(self, users: Array, items: Array) -> Array:
        return self._fitted.proba(users, items)

    def _scores(self, users: Array) -> Array:
        return self._fitted.expectations(users, self._worth)

    def _distances(self, side: str, code: int) -> Array:
        posterior = self._fitted if side == "user" else self._fitted.exchanged()
        return posterior.distances(code)

    def _intervals(self, users: Array, items: Array, values: Array, tail: float) -> Array:
        return self._fitted.intervals(users, items, values, tail)

    def _draws(
        self, users: Array, items: Array, n_draws: int, rng: np.random.Generator
    ) -> Iterator[Array]:
        # Each kept sample serves as often as any other.
        samples = rng.permutation(np.resize(rng.permutation(len(self._fitted.table)), n_draws))
        return (draws[samples] for draws in self._fitted.draws(users, items))

    def _hypotheses(self, side: str, code: int, others: Array) -> tuple[Array, Array]:
        posterior = self._fitted if side == "user" else self._fitted.exchanged()
        ids = np.array([code])
        (weights,) = posterior.candidate_weights(
            ids, _ratings_of(self.ratings_, side == "item", ids)
        )
        return weights, posterior.candidate_proba(others)

    def sample_proba(self, X: Any) -> Array:
        """Posterior draws of P(r | u, d, ψ), the terms of equation (1): [chain, sample, pair, r].

        As published, their mean is `predict_proba`. They leave out the logistic model's share.
        """
        draws = np.concatenate([*self._fitted.draws(*self._codes(*split_pairs(X)))], axis=1)
        return np.stack(np.split(draws, len(draws) // len(self.kept_sweeps_)))

    @property
    def convergence_(self) -> Convergence:
        """The chains' Hellinger history and traces."""
        return Convergence.from_history(self._fitted.history)

    @property
    def kept_sweeps_(self) -> Array:
        """The sweeps after which each chain kept a sample."""
        return self._fitted.history.kept


def _ratings_of(ratings: Ratings, side: int, ids: Array) -> Triplets:
    """The ratings of some users (side 0) or items, sorted by and numbered as those sorted ids."""
    rows = ratings.rows_of(("user", "item")[side], ids)
    order, n_others = (
        np.argsort(rows[side], kind="stable"),
        (ratings.n_items, ratings.n_users)[side],
    )
    codes = np.searchsorted(ids, rows[side][order]), rows[1 - side][order], rows.values[order]
    return Triplets(*codes, len(ids), n_others, len(ratings.classes))
