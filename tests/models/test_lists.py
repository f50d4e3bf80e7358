"""Recommendations and neighbours."""

import numpy as np
import pandas as pd
import pytest
from estimators import GROUPING, MIXTURE, RATING, X, every, fit, fitted, rating, scores, y
from examples import T, all_pairs, short_runs
from numpy.testing import assert_allclose

pytestmark = [short_runs, pytest.mark.filterwarnings("error::twoway.UnknownIdWarning")]


def by_value(name):
    return {"by": "rating"} if name in RATING else {}


@every
def test_by_rating_the_list_has_the_best_predictions(name):
    model = fitted(name)
    seen = model.ratings_.pairs.query("user == 3").item
    expected = pd.Series(scores(model, all_pairs([3], range(20))))
    for exclude_seen, allowed in (True, expected.drop(seen)), (False, expected):
        for n in 2, 100:
            best = model.recommend(3, n, exclude_seen=exclude_seen, **by_value(name))
            assert best.columns.tolist() == ["item", "probability"]
            assert best.item.is_unique
            assert_allclose(best.probability, allowed[best.item], atol=1e-5)
            assert_allclose(best.probability, allowed.nlargest(n), atol=1e-5)


@every
def test_many_users_are_recommended_to_as_each_would_be(name):
    model, users = fitted(name), list(range(29, -1, -1))
    together = model.recommend(users, n=3)
    assert together.user.is_monotonic_decreasing
    assert_allclose(together.probability, scores(model, together[["user", "item"]]), atol=1e-5)
    for user in users[::6]:
        hers = together.probability[together.user == user]
        assert_allclose(hers, model.recommend(user, n=3).probability, atol=1e-5)
    assert model.recommend([]).columns.equals(together.columns)
    assert together.columns[:3].tolist() == ["user", "item", "probability"]


@every
def test_a_user_who_has_seen_everything_gets_nothing(name):
    model = fit(name, [("a", "x"), ("a", "y"), ("b", "x"), ("b", "y")], [1, 1, 0, 1])
    assert model.recommend("a").empty


@every
@pytest.mark.parametrize("side", ["user", "item"])
def test_neighbours_are_others_nearest_first(name, side):
    similar = getattr(fitted(name), f"similar_{side}s")
    nearest = similar(4, n=100)
    assert sorted(nearest[side]) == [i for i in range(30 if side == "user" else 20) if i != 4]
    assert nearest.distance.is_monotonic_increasing
    assert_allclose(similar(4, n=3).distance, nearest.distance[:3])
    assert name not in GROUPING | MIXTURE or (nearest[side][:5] % 2 == 0).all()
    with pytest.raises(ValueError, match="99 is unknown"):
        similar(99)


@every
@pytest.mark.parametrize("n", [0, 2.5, None])
def test_a_bad_n_is_named(name, n):
    for ask in fitted(name).recommend, fitted(name).similar_items:
        with pytest.raises(ValueError, match="n must be"):
            ask(0, n)


@rating
def test_stars_are_ranked_by_their_expected_value(name):
    stars = np.where(y, 4, 1) + X[:, 1] % 3 / 2
    model = fit(name, X, stars)
    assert model.classes_.tolist() == [1, 1.5, 2, 4, 4.5, 5]
    assert_allclose(model.predict_rating(X), model.predict_proba(X) @ model.classes_)
    best = model.recommend(0, 5, exclude_seen=False, by="rating")
    expected = np.sort(model.predict_rating(all_pairs([0], range(20))))[:-6:-1]
    assert_allclose(best.expected_rating, expected, atol=1e-4)
    assert name not in GROUPING or (best.item % 2 == 0).all()


@rating
def test_words_keep_their_direction(name):
    model = fit(name, X, np.array(["no", "aye"])[y])
    assert model.classes_.tolist() == ["aye", "no"]
    assert_allclose(model.predict_rating(X), model.predict_proba(X)[:, 0])
    best = model.recommend(0, 5, exclude_seen=False)
    assert_allclose(best.probability, scores(model, all_pairs([0], best.item)), atol=1e-5)
    assert name not in GROUPING or (best.item % 2 == 0).all()


@rating
def test_an_unclear_direction_gives_probabilities_but_no_ranking(name):
    model = fit(name, [row[:2] for row in T], list("ABAB"))
    assert_allclose(model.predict_proba([("a", "z")]).sum(), 1)
    assert model.predict([("a", "z")])[0] in "AB"
    with pytest.raises(ValueError, match="positive="):
        model.recommend("a")
