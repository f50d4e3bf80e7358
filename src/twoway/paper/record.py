"""The published figures. They are for display and checks only: no computation reads them."""

from importlib import resources

import pandas as pd

from twoway.checks import check_choice


def published(table: str) -> pd.DataFrame:
    """Look up a table as it was printed.

    Parameters
    ----------
    table : str
        "table3" to "table8" or "table13" to "table22" of the paper, or "slides-disjoint",
        "slides-partially-mixed" or "slides-fully-mixed".

    Returns
    -------
    pandas.DataFrame
        Its figures, with accuracies in percent. Scenarios have the library's names.

    Examples
    --------
    >>> published("table6").loc["Two-Way"].tolist()
    [1.37, 1.4, 1.38, 1.62]
    """
    with (resources.files("twoway.paper") / "published.csv").open("rb") as file:
        cells = pd.read_csv(file, dtype={"row": str, "column": str})
    check_choice("table", table, cells.table.unique())
    cells = cells[cells.table == table]
    wide = cells.pivot(index="row", columns="column", values="value")
    return wide.loc[cells.row.unique(), cells.column.unique()].rename_axis(index=None, columns=None)


def beside(table: str, ours: pd.DataFrame, marks: pd.DataFrame | None = None) -> pd.DataFrame:
    """Set your own figures beside a published table.

    Parameters
    ----------
    table : str
        The table's name, as for `published`.
    ours : pandas.DataFrame
        Figures with the same row and column names, such as `Comparison.mean` gives.
    marks : pandas.DataFrame, optional
        The result of `Comparison.marks`, to show after each column of `ours`.

    Returns
    -------
    pandas.DataFrame
        The cells that both tables have, with each column split into "ours" and "paper".

    Examples
    --------
    >>> ours = pd.DataFrame({"new_user": {"Two-Way": 1.41}})
    >>> beside("table6", ours).loc["Two-Way", "new_user"].to_dict()
    {'ours': 1.41, 'paper': 1.4}
    """
    paper = published(table)
    rows, columns = paper.index.intersection(ours.index), paper.columns.intersection(ours.columns)
    if (paper.stack().dropna() % 1 == 0).all():
        paper = paper.astype("Int64")
    parts = {"ours": ours, "mark": marks, "paper": paper}
    cells = {
        (column, name): part.loc[rows, column]
        for column in columns
        for name, part in parts.items()
        if part is not None
    }
    return pd.DataFrame(cells).rename_axis(ours.index.name)
