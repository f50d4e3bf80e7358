"""Draws the README's picture: `python docs/senate.py`."""

from pathlib import Path

from matplotlib import pyplot as plt

import twoway

model = twoway.TwoWay(6, 8, random_state=0).fit(twoway.datasets.senate())
figure, axes = plt.subplots(1, 2, figsize=(11, 3.4), width_ratios=[3, 2], layout="constrained")
twoway.plot.rating_matrix(model, ax=axes[0])
twoway.plot.user_map(model, by="party", annotate=["Jeffords", "Feingold", "Helms"], ax=axes[1])
axes[0].set_title("The 106th US Senate's votes, sorted by group")
axes[1].set_title("The senators, placed by their predicted votes")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
