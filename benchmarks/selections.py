"""The mixture on a log as large as the slides': `python benchmarks/selections.py`."""

import resource
import sys
import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import twoway


def full_size(n_users=1_070_000, n_items=368_000, n_clusters=20):
    """Fit a fully mixed log as large as the slides' news log. Peak memory includes making it."""
    log, truth = twoway.datasets.fully_mixed(n_users, n_items, n_clusters, random_state=0)
    start = time.process_time()
    model = twoway.IterativeMixture(n_clusters, random_state=0).fit(log)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    likeness = np.corrcoef(truth.w.T, model.item_weights_.T)[:n_clusters, n_clusters:]
    row = {
        "selections": len(log),
        "steps": len(model.convergence_),
        "seconds": seconds,
        "peak GB": peak * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "clusters found": np.sum(likeness.max(axis=1) > 0.7),  # by correlation with true weights
    }
    return pd.DataFrame([row], pd.Index(["IterativeMixture"], name="method"))


if __name__ == "__main__":
    with threadpool_limits(1):
        print(full_size().round(3).to_markdown())
