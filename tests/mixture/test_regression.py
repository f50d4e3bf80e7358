import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from tastes import by_genre

import twoway
from twoway.evaluation.ranking import evaluate_ranking
from twoway.mixture import regression

TABLE = by_genre()
PICKS = regression.as_picks(TABLE.user, TABLE.item, (240, 120))
UNEVEN = regression.as_picks(TABLE.user**2 // 240, TABLE.item, (239, 120))


def test_at_full_rank_the_fits_are_those_of_the_ridge_regression():
    picks = UNEVEN[UNEVEN.sum(axis=1) > 0]
    model, X = regression.decompose(picks), picks.toarray().astype(float)
    n_u = X.sum(axis=1)
    gram = X.T * np.sqrt(n_u.mean() / n_u) @ X
    coefficients = model.coefficients(model.user_vectors(picks), n_u)
    ridge = model.penalty * np.diag(X.sum(axis=0) + regression.BASE_PENALTY)
    for user in 0, 100:
        shrunk = X[user] @ np.linalg.solve(
            gram + ridge * (0.5 + 4 * n_u.mean() / n_u[user] ** 2), gram
        )
        fits = model.item_vectors(np.arange(120)) @ coefficients[user]
        assert_allclose(fits, shrunk @ np.linalg.solve(gram + ridge, gram), atol=1e-5)


def test_folding_in_moves_picks_from_one_item_vector_to_another():
    model, X = regression.decompose(UNEVEN), UNEVEN.toarray()
    theirs = X[X[:, 7] > 0]
    # Item 7's picks move to a new item, and their users' vectors lose item 7's part.
    moved = np.c_[theirs * (np.arange(120) != 7), theirs[:, 7]]
    folded = model.fold_in(csr_array(theirs), csr_array(moved))
    (before,), (old, new) = (
        model.item_vectors(np.array([7])),
        folded.item_vectors(np.array([7, 120])),
    )
    assert_allclose(old, 0, atol=1e-4)
    assert np.corrcoef(new[:4], before[:4])[0, 1] > 0.99
    assert_allclose(folded.counts[[7, 120]], [0, model.counts[7]], atol=1e-5)


def test_picks_made_at_random_are_found_to_say_nothing():
    rng, popularity = np.random.default_rng(0), 1 / np.arange(5, 125)
    items = [
        rng.choice(120, 14, replace=False, p=popularity / popularity.sum()) for _ in range(240)
    ]
    at_random = regression.fit(regression.as_picks(TABLE.user, np.ravel(items), (240, 120)))
    assert at_random.lift < 1.03
    assert regression.fit(PICKS).lift > 2


def test_the_default_blends_but_a_particular_mixture_does_not(monkeypatch):
    log, _ = twoway.datasets.disjoint(600, 240, 60, 4, random_state=0)  # more than 20 clusters
    split = twoway.selection_split(log, random_state=0)
    default, twenty = (
        twoway.IterativeMixture(C, random_state=0).fit(split.train) for C in (None, 20)
    )
    assert default.regression_weight_ > twenty.regression_weight_ == 0
    assert split.evaluate(default).ndcg > 1.1 * split.evaluate(twenty).ndcg

    monkeypatch.setattr("twoway.models.mixture.BLOCK", 2 * 240)
    whole = default.recommend([5, 1, 9], 240, exclude_seen=False).sample(frac=1, random_state=0)
    assert_allclose(
        default.predict_selection(whole[["user", "item"]]), whole.probability, atol=1e-6
    )
    assert_allclose(whole.groupby("user").probability.sum(), 1)


def test_ranking_measures_count_only_likes():
    train = [("ann", "x", 5), ("ann", "y", 4), ("ann", "z", 1), ("bob", "w", 3), ("cy", "w", 3)]
    model = twoway.ItemFrequency().fit(train)  # it lists x, y, z
    test = twoway.Ratings.from_frame([("bob", "x", 3), ("bob", "y", 4), ("cy", "x", 1)])
    assert_allclose(evaluate_ranking(model, test), [1, 1 / np.log2(3)])
    assert_allclose(evaluate_ranking(model, test, n=1, threshold=3), [0.5, 1])
    assert evaluate_ranking(model, test.take([0])).isna().all()
    with pytest.raises(ValueError, match="already seen"):
        evaluate_ranking(model, model.ratings_)
    with pytest.raises(ValueError, match="threshold"):
        evaluate_ranking(model, test, threshold=9)
