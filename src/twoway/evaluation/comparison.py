"""Models' scores on the same splits, and which differences the Wilcoxon test upholds."""

from dataclasses import dataclass

import pandas as pd
from scipy.stats import wilcoxon

from twoway.checks import check_choice, check_number

BEST, TIED = "*", "~"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` and `leave_one_user_out` return.

    Parameters
    ----------
    scores : pandas.DataFrame
        A row for each model, repeat and scenario, and the columns of `Split.evaluate`.

    Examples
    --------
    >>> import twoway
    >>> results = twoway.compare({"Naive": twoway.Naive()}, twoway.datasets.senate(), n_repeats=2)
    >>> list(results.scores.index.names)
    ['model', 'repeat', 'scenario']
    """

    scores: pd.DataFrame

    def mean(self, measure: str = "perplexity") -> pd.DataFrame:
        """The mean over the repeats.

        Parameters
        ----------
        measure : str, default "perplexity"
            A column of `scores`.

        Returns
        -------
        pandas.DataFrame
            A row per model and a column per scenario.

        Examples
        --------
        >>> import twoway
        >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
        >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=8, random_state=0)
        >>> results.mean("accuracy").shape
        (2, 4)
        """
        return self._by_repeat(measure).groupby("model", sort=False).mean()

    def standard_error(self, measure: str = "perplexity") -> pd.DataFrame:
        """The standard error of `mean`, from the spread of the repeats. It is NaN for only one.

        The models share their splits, so `p_values` can uphold a gap that is smaller than this.

        Parameters
        ----------
        measure : str, default "perplexity"
            A column of `scores`.

        Returns
        -------
        pandas.DataFrame
            A row per model and a column per scenario.

        Examples
        --------
        >>> import twoway
        >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
        >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=8, random_state=0)
        >>> bool(results.standard_error().loc["Offsets", "new_user"] < 0.05)
        True
        """
        return self._by_repeat(measure).groupby("model", sort=False).sem()

    def best(self, measure: str = "perplexity") -> pd.Series:
        """The model with the best mean in each scenario.

        Parameters
        ----------
        measure : str, default "perplexity"
            A column of `scores`.

        Returns
        -------
        pandas.Series
            A model's name for each scenario.

        Examples
        --------
        >>> import twoway
        >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
        >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=8, random_state=0)
        >>> results.best()["new_user"]
        'Offsets'
        """
        mean = self.mean(measure)
        return mean.idxmax() if measure == "accuracy" else mean.idxmin()

    def p_values(self, measure: str = "perplexity", against: str | None = None) -> pd.DataFrame:
        """The two-sided Wilcoxon signed-rank test of each model against the best, or a named one.

        The repeats are the pairs, so it takes eight to reach 0.01. Splits of one data set overlap,
        so they show what holds for that set, and not for others like it.

        Parameters
        ----------
        measure : str, default "perplexity"
            A column of `scores`.
        against : str, optional
            The model to test against. If None, each scenario's best.

        Returns
        -------
        pandas.DataFrame
            A row per model and a column per scenario.

        Examples
        --------
        >>> import twoway
        >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
        >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=8, random_state=0)
        >>> float(results.p_values().loc["Naive", "new_user"])
        0.0078125
        """
        values, rivals = self._by_repeat(measure), self.best(measure)
        p_values = self.mean(measure)
        if against is not None:
            check_choice("against", against, p_values.index)
            rivals[:] = against
        for scenario, rival in rivals.items():
            for model in p_values.index:
                gaps = (values[scenario][model] - values[scenario][rival]).dropna()
                p_values.loc[model, scenario] = wilcoxon(gaps).pvalue if gaps.any() else 1.0
        return p_values

    def marks(self, measure: str = "perplexity", level: float = 0.01) -> pd.DataFrame:
        """A "*" for the best, and "~" for each model that is not shown worse at this level.

        Parameters
        ----------
        measure : str, default "perplexity"
            A column of `scores`.
        level : float, default 0.01
            The p-value below which a model is shown to be worse.

        Returns
        -------
        pandas.DataFrame
            A row per model and a column per scenario.

        Examples
        --------
        >>> import twoway
        >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
        >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=8, random_state=0)
        >>> results.marks()["new_user"].tolist()
        ['*', '']
        """
        is_tied = self.p_values(measure) > check_number("level", level, 0, 1)
        marks = is_tied.map({True: TIED, False: ""}.get)
        for scenario, model in self.best(measure).items():
            marks.loc[model, scenario] = BEST
        return marks

    def table(self, measure: str = "perplexity", level: float = 0.01) -> pd.DataFrame:
        """The means as text, each followed by its mark.

        Parameters
        ----------
        measure : str, default "perplexity"
            A column of `scores`.
        level : float, default 0.01
            The p-value below which a model is shown to be worse.

        Returns
        -------
        pandas.DataFrame
            A row per model and a column per scenario.

        Examples
        --------
        >>> import twoway
        >>> models = {"Offsets": twoway.Offsets(), "Naive": twoway.Naive()}
        >>> results = twoway.compare(models, twoway.datasets.senate(), n_repeats=8, random_state=0)
        >>> results.table().loc["Offsets", "new_user"]
        '1...*'
        """
        marks = self.marks(measure, level).replace("", " ")
        return self.mean(measure).map("{:.3f}".format) + marks

    def __repr__(self) -> str:
        n_repeats = len(self.scores.index.unique("repeat"))
        return (
            f"{self.table().to_string()}\nMean perplexity of {n_repeats} repeats."
            f" {BEST} best, {TIED} not shown worse (Wilcoxon, p > 0.01)."
        )

    def _by_repeat(self, measure: str) -> pd.DataFrame:
        """A row per model and repeat, and a column per scenario that has any ratings."""
        check_choice("measure", measure, self.scores.columns.drop("n_ratings"))
        by_scenario = self.scores[measure].groupby("scenario", sort=False)
        columns = {name: part.droplevel("scenario") for name, part in by_scenario}
        return pd.DataFrame(columns).dropna(axis=1, how="all").rename_axis(columns="scenario")
