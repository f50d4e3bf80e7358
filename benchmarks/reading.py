"""How long reading takes, beside `pandas.read_csv` on the same file. All times are CPU times.

Run `python benchmarks/reading.py [ROWS]`.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import twoway
from twoway.datasets.files import fetch


def seconds(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def ratings_frame(n_rows):
    """Distinct pairs in random order, with the proportions of MovieLens 10M."""
    rng = np.random.default_rng(0)
    n_users, n_items = n_rows // 140 + 1, 10_000
    pairs = rng.permutation(np.unique(rng.integers(n_users * n_items, size=n_rows * 11 // 10)))
    users, items = np.divmod(pairs[:n_rows], n_items)
    stars = rng.integers(1, 11, len(users)) / 2
    return pd.DataFrame({"userId": users, "movieId": items, "rating": stars})


def main(n_rows=10_000_000):
    frame = ratings_frame(n_rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        for kind, line in (("numbers", "{},{},{}\n"), ("text", "u{},film-{},{}\n")):
            with path.open("w") as file:
                file.write(",".join(frame) + "\n")
                file.writelines(map(line.format, *(frame[name].tolist() for name in frame)))
            ours = seconds(partial(twoway.read_ratings, path), 2)
            theirs = seconds(partial(pd.read_csv, path), 2)
            print(
                f"{len(frame):,} rows, ids as {kind}: read_ratings {ours:.2f} s, "
                f"pandas.read_csv {theirs:.2f} s, ratio {ours / theirs:.2f} (target: 2)"
            )
    fetch("votematrix-1997.txt")
    commons = seconds(partial(twoway.read_ratings, fetch("votematrix-1997.dat")), 5)
    print(f"Commons 1997-2001, with names: {commons:.2f} s (target: 0.3 s)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
