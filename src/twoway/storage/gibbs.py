"""How the Gibbs estimators are stored."""

from typing import Any

import numpy as np

from twoway.gibbs.convergence import History
from twoway.gibbs.population import trust
from twoway.gibbs.posterior import Posterior
from twoway.gibbs.samples import compact
from twoway.gibbs.side import Population, Rows, Side
from twoway.storage.layout import Entries, Layout

ROWS = Layout(
    Rows,
    {
        "means": ("means", "row sample group"),
        "draws": ("draws", "row sample group"),
        "counts": ("counts", "row"),
    },
)
POPULATION = Layout(
    Population,
    {
        "candidates": ("candidates", "candidate"),
        "weights": ("weights", "candidate"),
        "trust": ("trust", "candidate"),
        "samples": ("samples", "candidate sample group"),
        "choices": ("choices", "candidate k"),
    },
)
SIDE = Layout(
    Side,
    {
        "rows": ("fitted", ROWS),
        "folded_rows": ("folded", ROWS),
        "row": ("fitted_row", "id"),
        "folded_row": ("folded_row", "id"),
        "counts": ("counts", "id"),
        "own_weight": ("own_weight", "id"),
        "pending": ("pending", "id"),
        "audience": ("audience", "row k"),
        "population": ("population", POPULATION),
        "alpha": ("alpha", "sample"),
        "scale": ("scale", "sample group"),
    },
)
HISTORY = Layout(
    History,
    {
        "checked": ("checked", "check"),
        "distances": ("distances", "check"),
        "traces": ("traces", "chain sweep quantity"),
        "kept": ("kept", "sample"),
        "phases": ("phases", "phase"),
        "drift": ("drift", ""),
        "converged": ("converged", ""),
    },
)


def _from_version1(entries: Entries, parameters: dict[str, Any]) -> None:
    """Format 1 had a row for every id, folded in or not, and for each draw the id that gave it."""
    for side in "fitted.users", "fitted.items":
        old = "samples", "doubles", "warmth", "habits.counts", "habits.factors"
        samples, donor_ids, own_weight, counts, factors = (
            entries[f"{side}.{name}"] for name in old
        )
        candidates, ids = entries[f"{side}.population.candidates"], np.arange(len(samples))
        draws = samples[donor_ids, np.arange(samples.shape[1])]
        new = {
            "row": ids,
            "folded_row": np.full(len(ids), -1),
            "counts": counts,
            "own_weight": own_weight,
            "pending": np.zeros(len(ids), np.float32),
            "audience": (factors * counts.sum() / (counts[:, None] + 0.5)).astype(np.float32),
            "population.trust": trust(counts[candidates]),
            "population.samples": samples[candidates],
        }
        for name, part in ("means", samples), ("draws", draws), ("counts", counts):
            new |= {f"rows.{name}": part, f"folded_rows.{name}": part[:0]}
        entries.update({f"{side}.{name}": array for name, array in new.items()})


def with_identity_table(one_way: Posterior) -> Posterior:
    """Older files of the one-way models have a larger table, which picks (k, r) out of a row."""
    S, K = len(one_way.table), min(one_way.table.shape[1:3])
    return one_way._replace(table=compact(np.eye(K))[None, ..., None].repeat(S, axis=0))


POSTERIOR = Layout(
    Posterior,
    {
        "users": ("users", SIDE),
        "items": ("items", SIDE),
        "table": ("table", "sample user_group item_group class"),
        "history": ("history", HISTORY),
    },
    from_version1=_from_version1,
)
