"""The published figures. They are for display and checks only: no computation reads them."""

from importlib import resources

import pandas as pd

from twoway.checks import check_choice


def published(table: str) -> pd.DataFrame:
    """A table as it was printed, with accuracies in percent.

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
    """The published table's cells that `ours` has too, each column split into ours and the paper's.

    `marks`, from `Comparison.marks`, adds a column after each of ours.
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
