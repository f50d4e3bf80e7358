"""Draws the README's picture: `python docs/senate.py`."""

from pathlib import Path

from matplotlib import pyplot as plt

import twoway

model = twoway.TwoWayFactors(random_state=0).fit(twoway.datasets.senate())
named = ["Kennedy", "Breaux", "Jeffords", "McCain", "Helms"]
figure, axes = plt.subplots(1, 2, figsize=(11, 3.6), width_ratios=[5, 4], layout="constrained")
twoway.plot.rating_matrix(model, ax=axes[0])
twoway.plot.positions(model, by="party", right="Helms", annotate=named, ax=axes[1])
axes[0].set_title("The 106th US Senate's votes, sorted by group")
axes[1].set_title("The senators, from left to right")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
