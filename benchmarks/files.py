"""Reading ratings, and saving and loading a model: `python benchmarks/files.py`."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import best_seconds, show

import twoway
from twoway.datasets.files import fetch


def reading(path, n_rows=10_000_000):
    """Distinct pairs in random order, with the proportions of MovieLens 10M."""
    rng = np.random.default_rng(0)
    n_users, n_items = n_rows // 140 + 1, 10_000
    pairs = rng.permutation(np.unique(rng.integers(n_users * n_items, size=n_rows * 11 // 10)))
    columns = *np.divmod(pairs[:n_rows], n_items), rng.integers(1, 11, n_rows) / 2
    for kind, line in ("numbers", "{},{},{}\n"), ("text", "u{},film-{},{}\n"):
        with path.open("w") as file:
            file.write("userId,movieId,rating\n")
            file.writelines(map(line.format, *(column.tolist() for column in columns)))
        jobs = partial(twoway.read_ratings, path), partial(pd.read_csv, path)
        ours, theirs = best_seconds(*jobs, repeats=3)
        yield f"Read {n_rows:,} rows, ids as {kind}", ours / theirs, "2 x `pandas.read_csv`"
    fetch("votematrix-1997.txt")
    (seconds,) = best_seconds(partial(twoway.read_ratings, fetch("votematrix-1997.dat")))
    yield "Read the Commons, with names", seconds, "0.3 s"


def saving(path):
    model = twoway.TwoWay(random_state=0).fit(twoway.datasets.commons())
    jobs = partial(model.save, path), partial(twoway.load, path)
    save, load = best_seconds(*jobs, clock=time.perf_counter)  # so that the disk counts
    yield "Save the Commons model", save, "0.5 s"
    yield "Load it", load, "0.5 s"
    yield "Its size", path.stat().st_size / 1e6, "25 MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        rows = [*reading(Path(folder, "ratings.csv")), *saving(Path(folder, "model.npz"))]
    show(rows, ["Job", "Measured", "At most"], floatfmt=".2f")
