"""The commands that need no data of yours: the demonstration and the published tables."""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import click

import twoway
from twoway.cli import options as shared
from twoway.cli.tables import aligned, say, show

N_NEW_SENATORS, N_KNOWN, N_SHOWN = 10, 3, 4
SCENARIOS = {
    "new_item": "new roll call",
    "new_user": "new senator",
    "either_new": "either new",
    "both_new": "both new",
}


@click.command(short_help="Predict the votes of new senators on new roll calls, offline.")
@shared.running
def demo(seed: int, backend: str) -> None:
    """Run the cold-start job on the bundled votes of the US Senate.

    Plain Python is far slower, so the reference backend takes a part of the votes and short runs.

    \b
    Examples:
      twoway demo
      twoway demo --seed 1 --backend reference
    """
    import pandas as pd
    from sklearn.exceptions import ConvergenceWarning

    votes = twoway.datasets.senate()
    running: dict[str, Any] = {"backend": backend, "random_state": seed}
    gibbs = dict[str, Any](running, n_user_groups=4, n_item_groups=4, hellinger_tol=None)
    if backend == "reference":
        votes = votes.take(votes.items % 12 == 0).filter()
        running["n_factors"] = 1
        gibbs |= {"n_chains": 1, "n_burn_in": 100, "n_samples": 100}
    models = {
        "TwoWayFactors": twoway.TwoWayFactors(**running),
        "  with their party": twoway.TwoWayFactors(user_features=["party"], **running),
        "TwoWay": twoway.TwoWay(**gibbs),
        "  as published": twoway.TwoWay.as_published(**gibbs),
        "Offsets": twoway.Offsets(),
        "ItemFrequency": twoway.ItemFrequency(),
        "UserFrequency": twoway.UserFrequency(),
    }
    split = twoway.cold_start_split(votes, N_NEW_SENATORS, 0.1, N_KNOWN, random_state=seed)
    say(
        f"The US Senate, 1999-2000: {len(votes):,} votes by {votes.n_users} senators on"
        f" {votes.n_items} roll calls.\n{len(split.new_users)} senators and"
        f" {len(split.new_items)} roll calls are made new: a model sees just {N_KNOWN} votes of"
        f" each,\nand predicts the other {len(split.test):,}.\n"
    )

    rows = []
    for name, model in models.items():
        start = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            model.fit(split.train)
        if any(each.category is ConvergenceWarning for each in caught):
            name += " *"
        seconds, scores = time.perf_counter() - start, split.evaluate(model)
        cells = {
            label: f"{scores.perplexity[key]:5.2f} {scores.accuracy[key]:4.0%}"
            for key, label in SCENARIOS.items()
        }
        rows.append({"": name, **cells, " fit": f"{seconds:.1f}s"})
    say("Perplexity (1 is perfect, 2 is a coin flip) and votes predicted right:\n")
    say(aligned(pd.DataFrame(rows)))
    if any(row[""].endswith("*") for row in rows):
        say("* Stopped before its chains had settled, to keep this short.")
    say("\nSome of the new senators: the first model's chance of a yea, and the vote.\n")
    say(aligned(pd.DataFrame(_senators(models["TwoWayFactors"], split, seed))))
    say("\nNext, with ratings of your own: twoway fit FILE -o model.npz (see twoway --help)")


def _senators(model: Any, split: Any, seed: int) -> list[dict[str, str]]:
    """Two newcomers of each party, on a random few of the roll calls hidden for all of them."""
    senators = split.test.user_info.loc[split.new_users].groupby("party").head(2)
    hidden = split.test.to_frame().assign(chance=model.predict_rating(split.test))
    hidden = hidden[hidden["user"].isin(senators.index)]
    n_votes = hidden.groupby("item").size()
    roll_calls = n_votes.sample(frac=1, random_state=seed % 2**32).nlargest(N_SHOWN).index
    rows = []
    for id_, senator in senators.iterrows():
        hers = hidden[hidden["user"] == id_].set_index("item")
        row = {"": f"{senator['name']} ({senator['party'][0]}, {senator['state']})"}
        for item, vote in hers[hers.index.isin(roll_calls)].iterrows():
            row[f"no. {item}"] = f"{vote['chance']:4.0%} {'yea' if vote['rating'] else 'nay'}"
        n_right = ((hers["chance"] > 0.5) == hers["rating"]).sum()
        rows.append(row | {"right in all": f"{n_right} of {len(hers)}"})
    return rows


@click.command(short_help="Recompute a published table, beside the published figures.")
@click.argument("name")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="Write a CSV file for each table into this folder.",
)
@shared.running
def reproduce(name: str, output: Path | None, seed: int, backend: str) -> None:
    """Run a published experiment again, at its full size. Some take many minutes.

    NAME is a table of the paper, such as table6, or slides, or all. Several tables that are piped
    become one, whose first column names them.

    \b
    Examples:
      twoway reproduce table6
      twoway reproduce all -o tables
    """
    import pandas as pd

    if name not in twoway.paper.NAMES:
        raise click.UsageError(f"NAME must be one of {', '.join(twoway.paper.NAMES)}.")
    if output:
        output = output.expanduser()
        output.mkdir(parents=True, exist_ok=True)
    found = twoway.paper.reproduce(name, backend=backend, random_state=seed, progress=None)
    tables = {key: _flat(table) for key, table in found.items()}
    if output:
        for key, table in tables.items():
            show(table, output / f"{key}.csv")
    elif sys.stdout.isatty():
        for key, table in tables.items():
            say(f"\n{key}")
            show(table)
    elif len(tables) == 1:
        show(*tables.values())
    else:
        show(pd.concat(tables, names=["table"]).reset_index("table"))


def _flat(table: Any) -> Any:
    """The table with one row of column names, and its index among the columns."""
    if table.columns.nlevels > 1:
        table = table.set_axis(["_".join(map(str, names)) for names in table.columns], axis=1)
    return table.reset_index(names=table.index.name or "row")
