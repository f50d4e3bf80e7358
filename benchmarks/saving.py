"""How long saving and loading the default Commons model takes, and the size of its file.

Run `python benchmarks/saving.py`. Times are the best of five by the clock, so the disk counts.
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import pandas as pd

import twoway


def saving(model=None):
    model = model or twoway.TwoWay(random_state=0).fit(twoway.datasets.commons())
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        for name, ratings in ("with ratings", True), ("without ratings", False):
            save = min(timeit.repeat(partial(model.save, path, ratings=ratings), number=1))
            load = min(timeit.repeat(partial(twoway.load, path), number=1))
            rows[name] = save, load, path.stat().st_size / 1e6
    rows["target"] = 0.5, 0.5, 25
    return pd.DataFrame.from_dict(rows, "index", columns=["Save (s)", "Load (s)", "Size (MB)"])


def main():
    table = saving()
    print(f"| Commons model | {' | '.join(table)} |\n|---|---:|---:|---:|")
    for name, (save, load, size) in table.iterrows():
        print(f"| {name} | {save:.3f} | {load:.3f} | {size:.1f} |")


if __name__ == "__main__":
    main()
