"""The claims of lesson 2. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# Equation (35)
assert np.allclose(views["mean, by hand"].loc[0], np.array([3, 3, 1, 1]) / 8)
assert np.allclose(views["mean, by hand"], views["mean of 4,000 draws"], atol=0.015)

# Equation (37)
assert coins.loc[1, 0].tolist() == [3, 1]

# Equation (34)
assert np.allclose(stray["by (34)"], stray["by the joint"])
assert np.allclose(stray["by (34)"], stray["share of draws"], atol=0.035)

# Equation (1)
assert (answers["α = 1"] - 0.5).abs().max() < 0.06
assert answers["α = 0.1"]["Bob likes x"] > 0.7 and answers["α = 0.1"]["Dan likes w"] < 0.3

# The two backends
assert n_different == 0
assert np.abs(by_backend["reference"] - by_backend["fast"]).max() < 1e-9

# The answers
assert abs(np.mean(one_coin) - 1 / 2) < 0.012 and abs(np.std(one_coin) - 52**-0.5) < 0.01
assert abs(by_hand[1] / by_hand.sum() - by_code) < 0.035
assert n_weights == {K: len(data) * (K + K) for K in (2, 4, 8)}
assert np.allclose(two_way_no_gen.predict(1, 1, same), two_way.predict(1, 1, psi))
