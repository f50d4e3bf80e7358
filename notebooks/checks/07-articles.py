"""The claims of lesson 7. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

assert (shares.idxmax(axis=1) == shares.index).all()

assert np.ptp(choice.perplexity) < 0.06

# The simulated researchers
gain = titles.loc["Constant"] - titles
assert (abs(titles.loc["Constant"] - 1.89) < 0.03).all()
assert 0.01 < gain.either_new["Two-Way"] < 0.1
assert gain.new_user["User URP"] > 0.02 and gain.new_item["User URP"] < 0
assert gain.new_item["Document URP"] > 0 and gain.new_user["Document URP"] < -0.02
assert np.exp(-truth.score(simulated)) > 1.6
assert accuracy.max() < accuracy["Constant"] + 0.04

# The reviewers
assert papers.new_item["Two-Way"] < papers.new_item["User URP"] - 0.03
assert papers.new_user["Two-Way"] < papers.new_user["Document URP"] - 0.03
assert papers.new_user[grouping].max() < papers.new_user["User Frequency"] - 0.5
assert papers.new_item[grouping].max() < papers.new_item["Document Frequency"] - 0.5
assert -0.01 < papers.either_new["Constant"] - papers.either_new["Two-Way"] < 0.03
assert papers.new_item["User URP"] > papers.new_item["Constant"] + 0.04
assert papers.new_user["Document URP"] > papers.new_user["Constant"] + 0.04
assert n_ratings["both_new"] < 50
assert (on_bids.p_values(against="Constant").both_new[grouping] > 0.01).all()
assert (on_bids.p_values(against="Constant").loc[grouping] <= 0.01).to_numpy().sum() <= 5

# The answers
assert np.ptp([*again.loc["Constant"], papers.both_new["Constant"]]) > abs(
    again.diff().iloc[1].mean()
)
assert np.allclose(removed[["both_new", "new_user"]], [0.03, 0.18], atol=0.006)
assert mean_chance["User URP"] > 0.4 and abs(mean_chance["Two-Way"] - 1 / 3) < 0.06
