"""The claims of lesson 8. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# Part 1
steps = pd.DataFrame(scores).T
gain = -steps.diff()
assert gain.either_new["more groups"] < -0.1 and gain.either_new.idxmax() == "learned priors"
assert 12 * with_priors.convergence_.traces.alpha_U.iloc[-1] < 1
assert gain.warm["good start"] > 0.003  # far more, unless the random start was lucky
assert gain.either_new["population prior"] > 0.03 and abs(gain.warm["population prior"]) < 0.003

# Part 2
picked, one_gaussian, five_groups = by_hand.values()
assert picked > one_gaussian + 0.03 and one_gaussian > five_groups + 0.03
centres = pd.DataFrame(x).groupby(party.to_numpy()).mean().drop("others")
nearest = centres.index[np.linalg.norm(x[:, None] - centres.to_numpy(), axis=2).argmin(axis=1)]
assert (nearest == party)[party != "others"].mean() > 0.95

# Part 3
gibbs, one_group, grouped, featured = (steps.iloc[row] for row in range(4, 8))
assert one_group.warm < gibbs.warm and one_group.either_new > gibbs.either_new + 0.005
assert grouped.either_new < min(one_group.either_new - 0.01, gibbs.either_new + 0.01)
assert grouped.warm < gibbs.warm and featured.either_new < grouped.either_new - 0.005
assert (
    with_features.feature_importances_.iloc[0]
    > 2 * with_features.feature_importances_.iloc[1:].max()
)
assert (
    no_votes.new_user["features"] < featured.warm + 0.04 and no_votes.new_user["no features"] > 1.5
)
assert no_votes.new_item["features"] > 1.8

# The answers
assert np.abs(by_draws - by_formula).max() < 0.012 and np.allclose(
    by_draws[[0, 3]], [0.88, 0.58], atol=0.01
)
assert averaged_only > picked - 0.01
assert abs(like_someone - five_groups) < 0.015
