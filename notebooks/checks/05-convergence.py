"""The claims of lesson 5. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# Fig. 11
distance = model.convergence_.hellinger
assert model.convergence_.converged
assert distance.loc[:40].max() < 1e-3 < distance[550] and distance.iloc[-1] < 1e-3

assert distances[["User URP", "User URP-GEN"]].max() < distances["Two-Way"]
assert distances["User URP-GEN"] < distances["Two-Way NO-GEN"]

# Figs. 12 and 13
assert (single.loc[100] < 1.99).mean() > 0.4
assert (single.loc[1] > 1.95).all() and spread.loc["mean", 10] < 1.6
assert abs(spread.loc["mean", 3] - spread.loc["mean", 10]) < 0.02
assert spread.loc["worst", 3] < spread.loc["worst", 1]

# NO-GEN's prior
alpha = long.convergence_.traces.alpha_U.unstack("chain")
assert alpha.loc[20:100].mean(axis=None) > 7 and alpha.loc[2000:].mean(axis=None) < 1.5
assert long.convergence_.hellinger[100] < 1e-3

early, _, waited, held_at_1, converged, in_print = table.either_new
assert early > in_print - 0.15
assert max(waited, held_at_1) < min(early - 0.08, in_print - 0.2)
assert converged < min(waited, held_at_1) < converged + 0.15

# The answers
assert np.allclose(deltas, [0.045, 0.007], atol=0.0006)
assert even[2] > even[:2].max() + 50 and lopsided[0] > lopsided[1:].max() + 50
assert good_start.either_new < waited + 0.04
