"""Models' scores on the same splits, and which differences the Wilcoxon test upholds."""

from dataclasses import dataclass

import pandas as pd
from scipy.stats import wilcoxon

from twoway.checks import check_choice, check_number

BEST, TIED = "*", "~"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` and `leave_one_user_out` return.

    `scores` has a row for each model, repeat and scenario, and the columns of `Split.evaluate`.
    The methods take the name of a measure, and give a row per model and a column per scenario.
    """

    scores: pd.DataFrame

    def mean(self, measure: str = "perplexity") -> pd.DataFrame:
        """The mean over the repeats."""
        return self._by_repeat(measure).groupby("model", sort=False).mean()

    def best(self, measure: str = "perplexity") -> pd.Series:
        """The model with the best mean in each scenario."""
        mean = self.mean(measure)
        return mean.idxmax() if measure == "accuracy" else mean.idxmin()

    def p_values(self, measure: str = "perplexity", against: str | None = None) -> pd.DataFrame:
        """The two-sided Wilcoxon signed-rank test of each model against the best, or a named one.

        The repeats are the pairs, so it takes eight to reach 0.01. Splits of one data set overlap,
        so they show what holds for that set, and not for others like it.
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
        """A "*" for the best, and "~" for each model that is not shown worse at this level."""
        is_tied = self.p_values(measure) > check_number("level", level, 0, 1)
        marks = is_tied.map({True: TIED, False: ""}.get)
        for scenario, model in self.best(measure).items():
            marks.loc[model, scenario] = BEST
        return marks

    def table(self, measure: str = "perplexity", level: float = 0.01) -> pd.DataFrame:
        """The means as text, each followed by its mark."""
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
