"""The claims of lesson 4. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# Table 4
gaps = (ours - paper.published("table4")).loc[["User URP", *baselines]].abs()
assert (gaps < [0.03, 1.5]).all(axis=None)
assert abs(ours.perplexity["User URP-GEN"] - ours.perplexity["User URP"]) < 0.02

# Other layouts
assert others["URP-GEN is behind by"].max() < 0.035
assert others["URP-GEN is behind by"]["one big group"] < -0.02

# Single chains
share_stuck = is_stuck.groupby("model").mean()
stuck, merged = camps.loc["User URP-GEN", True], camps.loc["URP-GEN with 3 groups", True]
assert share_stuck["User URP"] < 0.11 and 0 < share_stuck["User URP-GEN"] < 0.5
assert abs(stuck.perplexity - merged.perplexity) < 0.02
assert abs(stuck.accuracy - 0.78) < 0.015

# The answers
assert (
    abs(by_prior["as published"] - by_prior[["α_U", "α_R", "both"]] - [0.1, 0.1, 0.2]) < 0.05
).all()
assert (well_started.accuracy < 0.8).sum() <= 1
