import numpy as np

import twoway


def test_without_selections_an_uninformative_rating_says_nothing_of_who_she_is_like():
    """Active users approve and others do not, but all approve of item 0."""
    rng = np.random.default_rng(0)
    votes = np.where(np.arange(200)[:, None] < 30, 1.0, 0.0) * np.ones(100)
    votes[30:][rng.random((170, 100)) < 0.8] = np.nan
    votes[:, 0] = 1
    model = twoway.TwoWay(2, 2, use_selections=False, random_state=0, n_jobs=1)
    model.fit(twoway.Ratings.from_matrix(votes))
    newer = model.fold_in([("new", 0, 1), ("other", 1, 1)])
    unmoved, moved = newer.predict_rating([("new", 50), ("other", 50)])
    assert abs(unmoved - 3000 / np.isfinite(votes).sum()) < 0.06
    assert moved > 0.9


def test_a_newcomer_is_not_forced_to_resemble_one_of_very_few_users():
    """Six users always or never approve. She approves of half, as none of them does."""
    votes = np.repeat([1.0, 0.0], 3)[:, None] * np.ones(300)
    model = twoway.TwoWay(2, 2, random_state=0, n_jobs=1).fit(twoway.Ratings.from_matrix(votes))
    newer = model.fold_in([("new", item, item < 4) for item in range(7)])
    assert 0.3 < newer.predict_rating([("new", 50)])[0] < 0.8
