"""The schemas of the slides' mixture and of the selection model."""

from typing import Any

from twoway.mixture.iteration import Clusters
from twoway.mixture.picks import Learned, Vectors
from twoway.mixture.regression import Regression
from twoway.storage.layout import Entries, Layout


def _add_totals(entries: Entries, parameters: dict[str, Any]) -> None:
    names = "fitted.p", "fitted.w", "fitted.changes", "ratings.users", "ratings.items"
    entries.update(CLUSTERS.write(Clusters.of(*(entries[name] for name in names)), "fitted"))


CLUSTERS = Layout(
    Clusters,
    {
        "p": ("p", "start user cluster"),
        "w": ("w", "start item cluster"),
        "changes": ("changes", "step"),
        "sizes": ("sizes", "start cluster"),
        "is_selected": ("is_selected", "item"),
        "regression_weight": ("regression_weight", ""),
    },
    from_version1=_add_totals,
)

REGRESSION = Layout(
    Regression,
    {
        "directions": ("directions", "fitted_item component"),
        "variances": ("variances", "component"),
        "scales": ("scales", "fitted_item"),
        "mean_count": ("mean_count", ""),
        "total": ("total", ""),
        "penalty": ("penalty", ""),
        "gains": ("gains", "fitted_item"),
        "lift": ("lift", ""),
        "counts": ("counts", "item"),
        "changed_items": ("changed_items", "changed_item"),
        "changes": ("changes", "changed_item component"),
    },
)

USERS = Layout(
    Vectors,
    {"vectors": ("vectors", "user component"), "counts": ("counts", "user")},
    optional=True,
)

PICKS = Layout(
    Learned,
    {
        "regression": ("regression", REGRESSION),
        "mean_worth": ("mean_worth", ""),
        "users": ("users", USERS),
    },
    optional=True,
)
