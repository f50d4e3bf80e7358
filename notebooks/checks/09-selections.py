"""The claims of lesson 9. `course.verify` runs this on the lesson's variables."""
# ruff: noqa: F821

# The slides' tables
assert (ours - slides).loc["method 1 theta 0.4"].abs().max() <= 0.7
assert (ours - slides).loc["method 1 theta 0"].min() > 1

# The collapse
assert quality.loc[1, "method 1"] > 7 and quality.loc[256, "method 1"] < 1.5
assert variety.loc[256, "method 1"] < 0.005 and quality["EM"].min() > 8

assert likeness["method 1"].iloc[0] > 0.9 and likeness["EM"].iloc[0] < 0.4
assert likeness["method 4"]["F10"] < 4 and likeness["method 4"]["F30"] > 22

# EM
assert (against_slides.EM > [8.2, 8, 5.5]).all()
assert (against_slides.EM - against_slides["our start"] > [-0.2, -0.2, 1]).all()
assert (against_slides["told the true w"] > against_slides.EM).all()

# The real log
recall = results.recall
assert recall["EM, leaving one out"] > recall["textbook EM"] + 0.02 > recall["popularity"] + 0.04
assert abs(recall["method 1"] - recall["popularity"]) < 0.005 and recall["method 4"] < 0.3
assert recall["the default"] > recall["EM, leaving one out"] - 0.005

assert offer.title.str.contains("Word|Office|Excel").any()

# The answers
assert by_step.loc[1024].max() < 1.5 and by_step.loc[64, 0.1] > by_step.loc[64, 0.4] + 1
assert abs(by_step.loc[64, 0.1] - by_step.loc[16, 0.4]) < 0.5
assert (np.diff(history) > -1e-6).all() and history[-1] > history[0] + 100
