"""The claims of lesson 1. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# A coin and its prior
assert abs(on_a_grid - 0.8) < 0.002 and abs(by_sampling - 0.8) < 0.01

# Perplexity
half, counting, with_prior, knowing = coins.perplexity
assert knowing < with_prior < half < counting and np.isclose(half, 2) and knowing > 1.6
assert coins.accuracy.iloc[1] == coins.accuracy.iloc[2]

# A mixture
assert np.isclose(group_chances(only_alien, nothing, true_theta_U, true_theta_R)[0], 0.54 / 0.58)

# Gibbs sampling
assert np.allclose(np.sort(alien[20:].mean(axis=0)), [0.1, 0.9], atol=0.2)
assert alien[20:].std(axis=0).min() > 0.02

# Label switching: every chain finds one of the two groups, and the names fall either way.
assert ((group_0.Alien - group_0.Emma).iloc[:6].abs() > 0.5).all()
first_names = [gibbs(liked, disliked, n_sweeps=30)[-1][1][0, 0] > 0.5 for _ in range(30)]
assert 0.15 < np.mean(first_names) < 0.85

assert np.ptp(by_chain, axis=0).max() < 0.06

# What the groups buy
none, one, _, three, ideal = gains.perplexity
assert none > 1.9 and ideal < three < one < none - 0.2
assert none - three > 0.55 * (none - ideal)

# The answers
assert min(by_alpha, key=by_alpha.get) == 1
assert by_K[1] > 1.9 and abs(by_K[5] - by_K[2]) < 0.08
assert np.abs(exact - sampled).max() < 0.05 < np.abs(exact[1:] - 0.5).max()
