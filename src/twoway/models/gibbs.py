"""What the five Gibbs estimators do once they are fitted."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.random import Generator, SeedSequence
from sklearn.exceptions import ConvergenceWarning

from twoway.arrays import without_unrated
from twoway.checks import seed_sequence
from twoway.gibbs import fitting, newcomers, validation
from twoway.gibbs.convergence import Convergence
from twoway.gibbs.driver import Ticker
from twoway.gibbs.plan import AS_PUBLISHED, Plan, make_plan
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
from twoway.ratings.ratings import Table
from twoway.reference.notation import Array, Triplets
from twoway.storage.gibbs import POSTERIOR, with_identity_table
from twoway.threads import threads

Groups = int | Literal["validate"] | None
Prior = float | Literal["learned", "flat"]

PARAMETERS = """Parameters
    ----------
    n_user_groups, n_item_groups : int, "validate" or None, default None
        K_U and K_D, up to 256. If None, they are chosen from the size of the data, and if
        "validate", by a small validation. A side that the model does not group takes only None.
    backend : {"fast", "reference"}, default "fast"
        Cython or plain Python. A seed gives the same result in both.
    n_chains : int, default 4
        How many chains to run and average.
    n_burn_in, n_samples : int, optional
        Each chain's sweeps before and after burn-in. If None, they are chosen from the size of the
        data, and sampling goes on while the predictions still drift.
    hellinger_tol : float, optional
        Go on sampling until equation (2) between the chains is below this, they are stuck apart,
        or they have run 20,000 sweeps.
    start : {"spectral", "random"}, default "spectral"
        The first labels: clusters in a low-rank fit of the ratings, or random as in the paper.
    tempering : float, default 1.0
        The power on the label weights at the first sweep. It rises to 1 over the first two thirds
        of burn-in.
    alpha_user, alpha_item, alpha_rating : float, "learned" or "flat", default "learned"
        The priors α_U, α_D and α_R: fixed, sampled under a log-uniform hyperprior, or sampled
        under a flat one on [1, 10] as in section 4.2.
    alpha_group : float, "learned" or "flat", default 1.0
        Likewise α_u* and α_d*, in the generative models.
    initial_alpha : float, optional
        Where the sampled priors start, within their bounds. If None, flat ones start at 1, a
        learned α_R at 0.5 and other learned ones at 0.1.
    population_prior : bool, default True
        Whether an id with few ratings is shrunk towards better-known ones that are like it.
    use_selections : bool, default True
        Whether what an id chose to rate is evidence of whom it is like.
    logistic_weight : float, default 0.0
        The share that a `TwoWayFactors` has in the predictions for well-known ids. At 0 they are
        equation (1) alone.
    max_kept : int, optional
        How many samples are kept for equation (1), over all chains. If None, it is chosen from the
        size of the data.
    n_jobs : int, default -1
        Threads, as in joblib. It never changes a result.
    random_state : int or numpy.random.Generator, optional
        Seeds the fit.
    progress : bool, optional
        Whether to show a bar. If None, it shows on a terminal when a fit takes a while."""


class GibbsModel(ShowsLatentGroups, BayesianModel, AsksQuestions):
    """The base of the paper's models. A subclass gives its `_specification`."""

    _layouts: ClassVar = {"fitted": POSTERIOR}
    _specification: ClassVar[Specification]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_specification" in vars(cls):
            cls.__doc__ = cls.__doc__ and cls.__doc__.replace("{parameters}", PARAMETERS)
            cls._grouped = cls._specification.grouped

    def __init__(
        self,
        n_user_groups: Groups = None,
        n_item_groups: Groups = None,
        *,
        backend: Literal["fast", "reference"] = "fast",
        n_chains: int = 4,
        n_burn_in: int | None = None,
        n_samples: int | None = None,
        hellinger_tol: float | None = None,
        start: Literal["spectral", "random"] = "spectral",
        tempering: float = 1.0,
        alpha_user: Prior = "learned",
        alpha_item: Prior = "learned",
        alpha_rating: Prior = "learned",
        alpha_group: Prior = 1.0,
        initial_alpha: float | None = None,
        population_prior: bool = True,
        use_selections: bool = True,
        logistic_weight: float = 0.0,
        max_kept: int | None = None,
        n_jobs: int | None = -1,
        random_state: int | Generator | None = None,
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
        cls, n_user_groups: Groups = None, n_item_groups: Groups = None, **overrides: object
    ) -> Self:
        """The estimator as sections 4.1 to 4.3 run it.

        Parameters
        ----------
        n_user_groups, n_item_groups : int, optional
            K_U and K_D. A number that is left out is chosen by a small validation, as in appendix
            B.3, which takes several times as long as the fit. See `n_groups_` for the choice.
        **overrides
            Any other parameters of the estimator.

        Returns
        -------
        estimator
            Not yet fitted.

        Examples
        --------
        >>> import twoway
        >>> twoway.TwoWay.as_published(4, 2, alpha_user=0.1).n_burn_in
        150
        """
        n_groups: list[Groups] = [
            "validate" if K is None and is_grouped else K
            for K, is_grouped in zip((n_user_groups, n_item_groups), cls._grouped, strict=True)
        ]
        flat = dict.fromkeys(cls._specification.flat, "flat")
        return cls(*n_groups).set_params(**AS_PUBLISHED | flat | overrides)

    def _fit(self, ratings: Ratings) -> Posterior:
        data, seed = as_triplets(ratings), seed_sequence(self.random_state)
        failed = []
        # A choice of groups at which the chains do not converge gives way to the next best.
        for plan in self._plans(without_unrated(data)[0], seed):
            n_sweeps = plan.n_chains * (plan.n_burn_in + plan.n_samples)
            with progress_bar(self.progress, n_sweeps, "sweep") as bar, Ticker(bar) as tick:
                posterior = fitting.fit(data, ratings.worth, plan, seed, self.n_jobs, tick)
            if posterior.history.converged:
                return posterior
            failed.append((plan, posterior))
        plan, posterior = failed[0]
        warnings.warn(advice(plan, posterior.history, data.N_R), ConvergenceWarning, stacklevel=7)
        return posterior

    def _plans(self, data: Triplets, seed: SeedSequence) -> list[Plan]:
        settings = self.get_params(deep=False)
        plan = make_plan(settings, data, self._specification)
        if not plan.to_validate:
            return [plan]
        with (
            progress_bar(self.progress, None, "sweep") as bar,
            threads(self.n_jobs) as each,
            Ticker(bar) as tick,
        ):
            choices = validation.validated(data, plan, seed, each, tick)
        chosen = (dict(zip(self._group_parameters(), K, strict=True)) for K in choices)
        plans = [make_plan(settings | groups, data, self._specification) for groups in chosen]
        return plans if plan.hellinger_tol is not None else plans[:1]

    @classmethod
    def _group_parameters(cls) -> list[str]:
        return list(compress(("n_user_groups", "n_item_groups"), cls._grouped))

    def _restore(self, ratings: Ratings, settings: dict[str, Any], parts: dict[str, Any]) -> None:
        if not all(self._grouped):
            parts = parts | {"fitted": with_identity_table(parts["fitted"])}
        super()._restore(ratings, settings, parts)

    def _fold_in(self, ratings: Ratings, users: Array, items: Array) -> Posterior:
        fold_in = newcomers.FoldIn(
            partial(_ratings_of, ratings), self._grouped, bool(self.population_prior), self.backend
        )
        return fold_in(self._fitted, (ratings.n_users, ratings.n_items), (users, items))

    def _counts(self, side: str) -> Array:
        return self._fitted[side == "item"].counts[:-1]

    def _proba(self, users: Array, items: Array) -> Array:
        return self._fitted.proba(users, items)

    def _scores(self, users: Array) -> Array:
        return self._fitted.expectations(users, self._worth)

    def _distances(self, side: str, code: int) -> Array:
        posterior = self._fitted if side == "user" else self._fitted.exchanged()
        return posterior.distances(code)

    def _intervals(self, users: Array, items: Array, values: Array, tail: float) -> Array:
        return self._fitted.intervals(users, items, values, tail)

    def _draws(self, users: Array, items: Array, n_draws: int, rng: Generator) -> Iterator[Array]:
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

    def sample_proba(self, X: Table) -> Array:
        """Posterior draws of P(r | u, d, ψ), the terms of equation (1).

        Their mean is `predict_proba`: exactly for well-known ids, and within sampling noise for an
        id with few ratings, which in each draw is like one better-known id.

        Parameters
        ----------
        X : table of (user, item) pairs
            As for `predict_proba`.

        Returns
        -------
        ndarray of shape (n_chains, n_kept, n_pairs, n_classes)
            Within a draw, an id has the same parameters in all its pairs.

        Examples
        --------
        >>> import twoway
        >>> model = twoway.TwoWay(max_kept=40, random_state=0).fit(twoway.datasets.senate())
        >>> model.sample_proba([("Snowe", 17)]).shape[::2]
        (4, 1)
        """
        draws = np.concatenate([*self._fitted.draws(*self._codes(*split_pairs(X)))], axis=1)
        return np.stack(np.split(draws, len(draws) // len(self.kept_sweeps_)))

    @property
    def n_groups_(self) -> dict[str, int]:
        """The numbers of groups that were fitted, by parameter name."""
        sizes = compress(self._fitted.table.shape[1:3], self._grouped)
        return dict(zip(self._group_parameters(), sizes, strict=True))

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
