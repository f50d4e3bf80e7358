"""The claims of lesson 10. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# Folding in
assert (
    share_right.after > 0.85
).all() and share_right.after.mean() > share_right.before.mean() + 0.1

# Intervals
assert widths["no votes"] > widths["3 votes"] > widths["100 votes"]

# Scores and calibration
offsets, published, factors = scores.values()
assert (factors.perplexity < published.perplexity - 0.05).all()
assert (factors.perplexity < offsets.perplexity - 0.1).all()
assert factors.calibration_error.either_new < min(0.05, published.calibration_error.either_new / 2)

# Groups and neighbours
seats = pd.crosstab(whole.user_groups_.idxmax(axis=1), votes.user_info.party)
assert seats.max(axis=1).sum() > 0.93 * votes.n_users
assert "Collins" in whole.similar_users("Snowe", n=3).user.tolist()

# Tallies
assert (
    summary["jointly"]["holds the tally"] > 0.8
    and summary["each on its own"]["holds the tally"] < 0.6
)

# The answers
assert curve[0] - curve[10] > 0.7 * (curve[0] - curve[30]) > 0
assert when_chosen < np.mean(at_random)
