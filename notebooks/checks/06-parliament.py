"""The claims of lesson 6. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

assert abs(len(votes) / 514_983 - 1) < 0.001
assert (votes.n_users, votes.n_items) == (679 - 1, 1272 + 1)

# Table 5
assert min(grid.loc[1].min(), grid[1].min()) > 1.7
assert grid.loc[12, 2] > grid.loc[2, 2] + 0.04
assert abs(grid.loc[2, 2] - grid.loc[4, 2]) < 0.08
assert max(choice.best.values()) <= 4

# Table 6
ours, four = result.mean(), ["Two-Way", "User URP", "User URP-GEN", "Document URP"]
assert ((ours - paper.published("table6")).loc[four].abs() <= [0.06, 0.06, 0.05, 0.10]).all(
    axis=None
)
assert ours.new_item["Document URP"] < ours.new_item["User URP"] - 0.05
assert ours.new_user["User URP"] < ours.new_user["Document URP"] - 0.05
assert (ours.loc[four, ["either_new", "both_new"]].idxmin() == "Two-Way").all()
assert abs(ours.either_new["Two-Way NO-GEN"] - ours.either_new["Two-Way"]) < 0.06

# Table 15
assert accuracy.new_user["User URP"] > accuracy.new_user["Two-Way"] + 1
assert accuracy.either_new["Two-Way"] > 85

# Inside the model
assert labour_groups(model) == 3
assert (by_party.Lab > 95).all() and (by_party.LDem.iloc[:-1] < 62).all()
assert by_party.LDem["User URP"] > by_party.LDem.iloc[:-1].max() and by_party.Con["User URP"] > 90
assert accuracy_by_party(model)["Con"] < 85
assert (abs(model.latent_groups().rating_table - 0.5) > 0.4).all(axis=None)
same_split = (
    model.latent_groups().item_groups.idxmax(axis=1)[labour_line.index] == labour_line
).mean()
assert max(same_split, 1 - same_split) > 0.95
assert loyalty["with own party"].min() > 0.97 and 0.35 < loyalty["with Labour"]["LDem"] < 0.65

# Spare groups
assert (abs(predicted - (a + 3) / 7) < 0.05).mean() > 0.8
assert (predicted[(a == 1) & (party[a.index] == "Con")] > 0.5).mean() > 0.6

# Frozen labels
assert always.mean() < 0.4 and len(misplaced) > 5

assert (cured.Con.iloc[1:] > cured.Con["as published"] + 5).all()
assert (cured["all"].iloc[1:] > cured["all"].iloc[0] + 1.5).all() and (cured.LDem < 62).all()

# The answers
assert bounds[1] == 1.25 < real["no spare groups"] and round(bounds[0.1], 2) == 1.03
assert real["α_U = 0.1"] < real["as published"] - 0.1
assert with_room["LDem"] > 75
