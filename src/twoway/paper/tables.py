"""`reproduce`: from a table's name to its experiment, and from the experiment to the table."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

import twoway
from twoway.checks import check_choice, check_count, load_backend
from twoway.paper.experiments import Experiments, Groups, balanced_split, by_likelihood, chosen
from twoway.paper.record import beside, published

Tables = Iterator[tuple[str, pd.DataFrame]]

# Demonstration 1: the number of known ratings -> its tables of perplexity and of accuracy.
DEMONSTRATION_1 = {
    3: ("table3", "table14"),
    5: ("table17", "table20"),
    10: ("table18", "table21"),
    20: ("table19", "table22"),
}
NAMES = (*(f"table{n}" for n in (*range(3, 9), *range(13, 23))), "slides", "all")


def reproduce(
    name: str,
    *,
    backend: str = "fast",
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> dict[str, pd.DataFrame]:
    """Recompute a published table by the paper's full protocol. Most take minutes.

    Parameters
    ----------
    name : str
        One of `NAMES`: a table such as "table3", "slides" or "all".
    backend : {"fast", "reference"}, default "fast"
        Which implementation runs. Both give the same figures.
    random_state : int, default 0
        The seed of the data, the splits and the chains.
    n_jobs : int or None, default -1
        How many fits run at once, as in joblib. It never changes a result.
    progress : bool, optional
        Whether to show a bar. If None, one is shown on a terminal.

    Returns
    -------
    dict of str to pandas.DataFrame
        Each table by name, with our figures beside the published ones. In a "mark" column, * is
        the best and ~ is not shown worse (Wilcoxon, p > 0.01). The data of Tables 7, 8 and 16 is
        not public, so their protocol runs on two other sets, which the keys name.

    Examples
    --------
    >>> table = reproduce("table3")["table3"]  # doctest: +SKIP
    >>> table.loc["Two-Way", "either_new"].index.tolist()  # doctest: +SKIP
    ['ours', 'mark', 'paper']
    """
    check_choice("name", name, NAMES)
    load_backend(backend)
    check_count("random_state", random_state, least=0)
    wanted = set(NAMES) if name == "all" else {name}
    run = Experiments({"backend": backend}, random_state, n_jobs, progress)

    # Files are fetched first, so that a missing one does not end a long run.
    votes = (
        twoway.datasets.commons() if wanted & {"table5", "table6", "table13", "table15"} else None
    )
    bids = twoway.datasets.reviewer_bids() if wanted & {"table7", "table8", "table16"} else None

    tables = dict(_demonstrations(run, wanted))
    if votes is not None:
        tables.update(_parliament(run, wanted, votes))
    if bids is not None:
        simulated = twoway.datasets.simulated_articles(random_state)
        for label, ratings in ("simulated_articles", simulated), ("reviewer_bids", bids):
            tables |= {f"{key}_on_{label}": table for key, table in _articles(run, wanted, ratings)}
    tables = {
        key: table.round(3)
        for each in NAMES
        for key, table in tables.items()
        if each in wanted and key.partition("_")[0] == each
    }
    if "slides" in wanted:
        from twoway.paper import slides

        ours = slides.tables(n_jobs, progress, backend=backend, random_state=random_state)
        for key, table in ours.items():
            unpublished = table.drop(published(key).index).round(1)  # EM and two benchmarks
            unpublished.columns = pd.MultiIndex.from_product([table.columns, ["ours"]])
            tables[key] = pd.concat([beside(key, table.round(1)), unpublished])
    return tables


def perplexities(table: str, comparison: twoway.Comparison) -> pd.DataFrame:
    """A comparison's mean perplexities, beside a published table."""
    return beside(table, comparison.mean(), _marks(comparison, "perplexity"))


def accuracies(table: str, comparison: twoway.Comparison) -> pd.DataFrame:
    """A comparison's mean accuracies in percent, beside a published table."""
    return beside(
        table, (100 * comparison.mean("accuracy")).round(1), _marks(comparison, "accuracy")
    )


def table4(comparison: twoway.Comparison) -> pd.DataFrame:
    """Demonstration 2's two measures, beside the published ones."""
    ours = pd.DataFrame(
        {
            "perplexity": comparison.mean()["all"].mask(lambda column: column.index == "Naive"),
            "accuracy": (100 * comparison.mean("accuracy")["all"]).round(1),
        }
    )
    marks = pd.DataFrame({measure: comparison.marks(measure)["all"] for measure in ours})
    return beside("table4", ours, marks)


def table13(votes: twoway.Ratings, random_state: int = 0) -> pd.DataFrame:
    """The numbers of users and documents in the splits, beside the published ones."""
    artificial = twoway.datasets.focused_biclusters(random_state)
    sizes = {
        name: {
            "new_items": len(split.new_items),
            "old_items": split.train.n_items - len(split.new_items),
            "new_users": len(split.new_users),
            "old_users": split.train.n_users - len(split.new_users),
            "items": split.train.n_items,
            "users": split.train.n_users,
        }
        for name, split in (
            ("artificial", balanced_split(artificial, random_state)),
            ("parliament", twoway.cold_start_split(votes, 35, 65, random_state=random_state)),
        )
    }
    return beside("table13", pd.DataFrame(sizes).T.rename_axis("data"))


def numbers(table: str, groups: Groups) -> pd.DataFrame:
    """Validated group numbers, beside Table 5 or 7."""
    return beside(table, pd.DataFrame(groups).T.astype("Int64").rename_axis("model"))


def _marks(comparison: twoway.Comparison, measure: str) -> pd.DataFrame | None:
    """None for fewer than eight repeats, with which the test cannot tell any two models apart."""
    return comparison.marks(measure) if len(comparison.scores.index.unique("repeat")) >= 8 else None


def _demonstrations(run: Experiments, wanted: set[str]) -> Tables:
    for known, (of_perplexity, of_accuracy) in DEMONSTRATION_1.items():
        if wanted & {of_perplexity, of_accuracy}:
            # Section 5.1.2 varies the known ratings in just one of the ten sets.
            comparison = run.demonstration_1(known, n_sets=10 if known == 3 else 1)
            yield of_perplexity, perplexities(of_perplexity, comparison)
            yield of_accuracy, accuracies(of_accuracy, comparison)
    if "table4" in wanted:
        yield "table4", table4(run.demonstration_2())


def _parliament(run: Experiments, wanted: set[str], votes: twoway.Ratings) -> Tables:
    if "table5" in wanted:
        yield "table5", numbers("table5", chosen(run.parliament_groups(votes)))
    if wanted & {"table6", "table15"}:
        comparison = run.parliament(votes)
        yield "table6", perplexities("table6", comparison)
        yield "table15", accuracies("table15", comparison)
    if "table13" in wanted:
        yield "table13", table13(votes, run.random_state)


def _articles(run: Experiments, wanted: set[str], ratings: twoway.Ratings) -> Tables:
    groups = chosen(run.articles_groups(ratings))
    yield "table7", numbers("table7", groups)
    if wanted & {"table8", "table16"}:
        comparison = run.articles(ratings, groups)
        yield "table8", beside("table8", *by_likelihood(comparison))
        yield "table16", accuracies("table16", comparison)
