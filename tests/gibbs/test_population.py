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


def test_an_ids_own_weight_rises_with_no_step():
    ratings = np.where(np.add.outer(range(300), range(300)) % 2, 1.0, 0.0)
    ratings[np.triu_indices(300, 1)] = np.nan  # user n has n + 1 ratings
    model = twoway.TwoWay(2, 2, use_selections=False, random_state=0, n_jobs=1)
    model.fit(twoway.Ratings.from_matrix(ratings))
    steps = np.diff(model._fitted.users.own_weight[2:-1])
    assert -0.01 < steps.min() < steps.max() < 0.05
    assert model._fitted.users.own_weight[[2, 299]].round(1).tolist() == [0, 1]


def test_folding_in_copies_no_samples_and_survives_saving(tmp_path):
    model = twoway.TwoWay(random_state=0, n_jobs=1).fit(twoway.datasets.house())
    item, other = model.ratings_.item_ids[:2]
    newer = model.fold_in([("ann", item, 1), ("ann", "new", 0)])
    assert newer._fitted.users.fitted is model._fitted.users.fitted
    assert len(newer._fitted.users.folded.means) == 1
    newer.save(tmp_path / "model.npz")
    kept, loaded = (
        one.fold_in([("ann", other, 0)]).sample_proba([("ann", "new")])
        for one in (newer, twoway.load(tmp_path / "model.npz"))
    )
    assert (kept == loaded).all()
