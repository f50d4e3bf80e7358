"""The claims of lesson 3. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

assert abs(best_possible.perplexity["either_new"] - 2 ** (1 / 3)) < 0.05

ranges = swings["max"] - swings["min"]
assert ranges.idxmax() == "Variational URP"

# Table 3
assert ((ours - paper.published("table3")).loc[four].abs() <= [0.06, 0.06, 0.06, 0.10]).all(
    axis=None
)
assert ours.new_item["Document URP"] < ours.new_item["User URP"] - 0.03
assert ours.new_user["User URP"] < ours.new_user["Document URP"] - 0.02
assert ours.new_user["User URP-GEN"] < ours.new_user["User URP"] - 0.05
assert (ours.loc[four, ["either_new", "both_new"]].idxmin() == "Two-Way").all()
assert (p_values.loc[["User URP", "Document URP"], ["either_new", "both_new"]] <= 0.01).all(
    axis=None
)
assert ours.either_new["Two-Way NO-GEN"] < paper.published("table3").either_new["Two-Way NO-GEN"]

# Table 14
assert result.mean("accuracy").new_item["Variational URP"] > 0.65
assert ours.new_item["Variational URP"] > 3
assert ours.new_user["Variational URP"] < 1.8

# Figs. 6 to 9
assert (either.loc[four, 20] < either.loc[four, 3] - 0.15).all()
assert (either.loc["Variational URP", [10, 20]] < 1.7).all()
assert lead[20] < lead[3] - 0.01
assert (abs(either.loc[counted[1:], 20] - 2) < 0.15).all()

# Tables 17 to 19
for known in 5, 10, 20:
    table = columns[f"{known} known", "perplexity"].loc[four]
    assert (abs(table.ours - table.paper) < 0.12).all()

# The answers
assert round(np.exp(losses.sum()), 1) == 6.1 and 0.64 < losses[0] / losses.sum() < 0.7
assert (
    abs(np.log(ours.new_item["Document Frequency"]) - losses.sum()) < 0.55
)  # three standard errors
assert by_prior.new_user["0.1"] < by_prior.new_user["as published"] - 0.13
assert cured.new_item < 1.85
assert smallest["URP-GEN"] < smallest["URP"] / 2
assert for_new_users["URP, two groups"] < min(
    for_new_users["URP-GEN"] + 0.04, for_new_users["URP"] - 0.08
)
