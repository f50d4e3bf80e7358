"""What every estimator promises. Even users like even items, and odd users like odd ones."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from estimators import (
    EVERY,
    GROUPING,
    MIXTURE,
    PAIRS,
    RATING,
    X,
    every,
    fit,
    fitted,
    given_to,
    grouping,
    rating,
    scores,
    y,
)
from examples import all_pairs, short_runs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import twoway
from twoway import ColdStartSplit, Ratings, UnknownIdWarning

pytestmark = [short_runs, pytest.mark.filterwarnings("error::twoway.UnknownIdWarning")]

# scikit-learn


@every
def test_a_clone_is_unfitted_and_fits_alike(name):
    model = fitted(name)
    twin = clone(model)
    assert twin.get_params() == model.get_params() == EVERY[name].get_params()
    for ask in scores, lambda m: m.recommend(0), lambda m: m.similar_users(0):
        with pytest.raises(NotFittedError, match="fit"):
            ask(twin)
    with pytest.raises(NotFittedError):
        twin.fold_in(*given_to(name, X, y))
    assert twin.fit(*given_to(name, X[::-1], y[::-1])) is twin
    assert_array_equal(scores(twin), scores(model))


@every
def test_a_pickled_model_predicts_alike(name):
    assert_array_equal(scores(pickle.loads(pickle.dumps(fitted(name)))), scores(fitted(name)))


@rating
def test_probabilities_predictions_and_the_score_are_consistent(name):
    model = fitted(name)
    proba = model.predict_proba(X)
    assert proba.shape == (len(X), 2)
    assert proba.min() >= 0
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(model.predict(X), proba.argmax(axis=1))
    assert_allclose(model.predict_rating(X), proba[:, 1])
    assert_allclose(model.score(X, y), np.log(proba[range(len(y)), y].clip(np.exp(-10))).mean())
    observed, stated = calibration_curve(y, proba[:, 1], n_bins=2)
    assert name == "Naive" or abs(observed - stated).max() < 0.3
    assert name not in GROUPING or (model.predict(X) == y).mean() > 0.9


@rating
def test_cross_validation_takes_the_cold_start_split(name):
    cv = ColdStartSplit(2, new_users=3, new_items=2, random_state=0)
    words = np.array(["no", "aye"])[y]  # which sort the other way round
    losses = cross_val_score(RATING[name], X, words, cv=cv, scoring="neg_log_loss")
    assert np.isfinite(losses).all()
    assert name not in GROUPING or losses.mean() > -np.log(2)


@pytest.mark.parametrize("name", ["TwoWay", "UserURP.as_published", "VariationalURP"])
def test_a_grid_search_finds_that_one_group_is_too_few(name):
    cv = ColdStartSplit(2, new_users=4, new_items=0, random_state=0)
    search = GridSearchCV(
        clone(RATING[name]), {"n_user_groups": [1, 2]}, cv=cv, error_score="raise"
    )
    search.set_params(**{"estimator__logistic_weight": 0} if name == "TwoWay" else {})
    assert search.fit(pd.DataFrame(X), y).best_params_ == {"n_user_groups": 2}


@every
def test_threads_can_share_a_model(name):
    def ask(user):
        return *scores(model, all_pairs([user], range(20))), *model.recommend(user).item

    model = fitted(name)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(8))) == list(map(ask, range(8)))


# Ids


@every
def test_an_id_is_the_same_however_it_is_typed(name):
    for pairs in [("12", "7")], [(12.0, np.int8(7))], pd.DataFrame({"item": [7], "user": [12]}):
        assert scores(fitted(name), pairs) == scores(fitted(name), [(12, 7)])


@every
def test_unknown_ids_get_an_answer_and_one_warning(name):
    model = fitted(name)
    with pytest.warns(UnknownIdWarning, match=r"2 unknown users.*'007'.*1 unknown item") as caught:
        answers = scores(model, [("007", 1), (99, 1), (99, "new"), (0, "new"), (0, 1)])
    assert len(caught) == 1
    assert_allclose(answers[[0, 4]], [answers[1], *scores(model, [(0, 1)])])
    assert name not in GROUPING or abs(answers[:4] - 0.5).max() < 0.25
    with pytest.warns(UnknownIdWarning):
        assert len(model.recommend(99, n=50)) == 20
    with pytest.raises(ValueError, match="missing"):
        scores(model, [(0, 1), (None, 1)])


# Folding in

NEW_USER = [("ann", item, 1 - item % 2) for item in range(10)]
NEW_ITEM = [(user, "tea", 1 - user % 2) for user in range(10)]


def fold_in(name, model, rows):
    return model.fold_in(*given_to(name, [row[:2] for row in rows], [row[2] for row in rows]))


@every
@pytest.mark.parametrize(
    ("rows", "liked", "disliked"),
    [
        (NEW_USER, ("ann", 12), ("ann", 13)),
        (NEW_ITEM, (12, "tea"), (13, "tea")),
        ([*NEW_USER, *NEW_ITEM, ("ann", "jam", 1)], ("ann", "tea"), (13, "tea")),
    ],
    ids=["user", "item", "both"],
)
def test_newcomers_are_folded_into_a_copy(name, rows, liked, disliked):
    model = fitted(name)
    before = joblib.hash(model)
    newer = fold_in(name, model, rows)
    assert joblib.hash(model) == before
    high, low = scores(newer, [liked, disliked])
    assert name not in GROUPING | MIXTURE or high > 1.5 * low
    assert abs(scores(newer) - scores(model)).mean() < 0.02
    assert_array_equal(scores(fold_in(name, model, rows), [liked, disliked]), [high, low])
    user, item, _ = rows[0]
    assert item not in newer.recommend(user, 30).item.tolist()
    assert len(newer.similar_users(user)) == len(newer.similar_items(item)) == 10


@every
def test_ratings_can_be_folded_in_one_at_a_time(name):
    model = fitted(name)
    for row in NEW_USER[:8:2]:  # all the same, which `fit` would refuse
        model = fold_in(name, model, [row])
    assert len(model.ratings_) == len(fitted(name).ratings_) + 4
    high, low = scores(model, [("ann", 12), ("ann", 13)])
    assert name not in GROUPING | MIXTURE or high > low


@grouping
def test_a_known_user_can_change_her_mind(name):
    newer = fold_in(name, fitted(name), [(0, item, item % 2) for item in range(20)])
    assert len(newer.ratings_) == len(y) + 20 - (X[:, 0] == 0).sum()
    assert_array_equal(newer.predict(all_pairs([0], range(20))), np.arange(20) % 2)


@rating
def test_folding_in_takes_every_form_that_fit_takes(name):
    model = fitted(name)
    expected = scores(fold_in(name, model, NEW_USER), [("ann", 12)])
    frame = pd.DataFrame(NEW_USER, columns=["user", "item", "rating"])
    for rows in NEW_USER[::-1], frame, Ratings.from_frame(frame):
        assert scores(model.fold_in(rows), [("ann", 12)]) == expected
    with pytest.raises(ValueError, match="7"):
        model.fold_in([("ann", 0)], [7])


@rating
def test_folding_in_no_ratings_changes_nothing(name):
    assert_array_equal(scores(fitted(name).fold_in([])), scores(fitted(name)))
    for rows in ([], []), ([(0, 1)], [np.nan]):
        assert_array_equal(scores(fitted(name).fold_in(*rows)), scores(fitted(name)))


@every
def test_a_fitted_model_keeps_the_settings_of_its_fit(name, tmp_path):
    changes = {"population_prior": False, "smoothing": 50.0, "alpha": 90.0, "n_user_groups": 1}
    changed = copy(fitted(name))
    changed.set_params(**{key: changes[key] for key in changes.keys() & changed.get_params()})
    changed.save(tmp_path / "model.npz")
    rows, pairs = [NEW_USER[0], NEW_ITEM[0]], [("ann", 12), (12, "tea")]
    expected = scores(fold_in(name, fitted(name), rows), pairs)
    for model in changed, twoway.load(tmp_path / "model.npz"):
        assert model.get_params() == changed.get_params()
        assert_allclose(scores(fold_in(name, model, rows), pairs), expected, rtol=1e-6)


@rating
def test_a_row_without_a_rating_adds_no_id(name):
    model = fitted(name).fold_in([(0, "ghost", None), ("ann", 1, 1)])
    assert "ghost" not in model.ratings_.item_ids
    assert "ghost" not in model.recommend(1, 100).item.tolist()


# Ratings of other kinds


@rating
def test_a_third_column_is_refused_by_name(name):
    frame = pd.DataFrame(X, columns=["user", "item"]).assign(weather=0.5)
    for use in lambda: clone(RATING[name]).fit(frame, y), lambda: fitted(name).predict(frame):
        with pytest.raises(ValueError, match="weather"):
            use()


@rating
def test_ordered_words_give_what_their_numbers_give(name):
    levels, words = 2 * y + X[:, 1] % 3 // 2, ["never", "seldom", "often", "always"]
    ratings = Ratings.from_arrays(*X.T, np.array(words)[levels], order=words)
    found = clone(RATING[name]).fit(ratings).predict_proba(PAIRS)
    assert_allclose(found, fit(name, X, levels).predict_proba(PAIRS), atol=1e-6)


@rating
def test_any_dtype_and_stride_gives_the_same_result_and_is_left_alone(name):
    for id_type, rating_type in (np.uint8, bool), (np.float32, np.float64):
        ids, ratings = X.repeat(2, 0).astype(id_type)[::2], y.repeat(2).astype(rating_type)[::2]
        ids.flags.writeable = ratings.flags.writeable = False
        assert_array_equal(scores(fit(name, ids, ratings), ids), scores(fitted(name), X))


@every
@pytest.mark.parametrize(
    "pairs", [all_pairs("a", "xyz"), all_pairs("abc", "x")], ids=["user", "item"]
)
def test_a_single_user_or_item_is_enough(name, pairs):
    model = fit(name, pairs, [1, 0, 1])
    with warnings.catch_warnings(action="ignore", category=UnknownIdWarning):
        assert np.isfinite(scores(model, all_pairs("abq", "xyq"))).all()
    assert len(model.similar_users("a")) == model.ratings_.n_users - 1
    assert np.isfinite(scores(model.fold_in(*given_to(name, [("q", "q")], [1])), [("q", "q")]))


@every
def test_no_pairs_get_no_predictions(name):
    for nothing in [], X[:0], pd.DataFrame(X[:0]):
        assert scores(fitted(name), nothing).shape == (0,)


@every
def test_a_failed_fit_leaves_the_model_as_it_was(name):
    model = pickle.loads(pickle.dumps(fitted(name)))
    with pytest.raises(ValueError, match=r"no (ratings|selections)"):
        model.fit(*given_to(name, X[:0], y[:0]))
    if name in RATING:
        with pytest.raises(ValueError, match="IterativeMixture"):
            model.fit(X, np.ones_like(y))
        with pytest.raises(ValueError, match="lengths differ"):
            model.fit(X, y[1:])
    assert_array_equal(scores(model), scores(fitted(name)))


@pytest.mark.parametrize("given", [[("ann", 3, 1)], [{3: 1, 4: 0}], ["ann", {3: 1}], ["ann.csv"]])
def test_answers_that_are_not_rows_are_shown_the_form(given):
    with pytest.raises((TypeError, ValueError), match=r"\(user, item, rating\)"):
        fitted("Offsets").fold_in(*given)
