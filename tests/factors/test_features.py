"""What is known of an id before its first rating. Users from 160 on have no ratings."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from worlds import draw_world, some_pairs

import twoway
from twoway import TwoWayFactors
from twoway.factors.encoding import Encoding

pytestmark = pytest.mark.filterwarnings("error::twoway.UnknownIdWarning")

WORLD = draw_world(200, 60)
IS_NEW = np.broadcast_to(np.arange(200)[:, None] >= 160, (200, 60))
ROWS = WORLD.rows(some_pairs(WORLD, 0.6) & ~IS_NEW)
rng, bloc = np.random.default_rng(0), WORLD.blocs
DAYS = pd.Timestamp("2001-01-01") + pd.to_timedelta(rng.integers(300, size=200) + 300 * bloc, "D")
TELLING = {
    "category": np.array(["left", "right"])[bloc],
    "categorical": pd.Categorical(100 + 100 * bloc),
    "truth value": bloc == 1,
    "number": (2 * bloc + rng.random(200)) * rng.choice([-1, 1], 200),  # not a straight line
    "date": DAYS,
    "duration": DAYS - DAYS.min(),
    "date as text": DAYS.strftime("%Y-%m-%d"),
    "text": [f"Member {n}, of the {['Red', 'Blue'][b]} party" for n, b in enumerate(bloc)],
    "tags": [["member", f"club {2 * (n % 3) + b}"][n % 5 == 0 :] for n, b in enumerate(bloc)],
    "row vector": list(rng.normal(size=(200, 1, 9)) + bloc[:, None, None]),
    "vector": list(rng.normal(size=(200, 20)) + bloc[:, None]),
}
INFO = pd.DataFrame(TELLING).assign(name=[f"no{n}" for n in range(200)], dice=rng.random(200))


def fit(features, info=INFO, rows=ROWS):
    return TwoWayFactors(2, user_features=features, random_state=0).fit(rows, user_info=info)


@cache
def fitted(*features):
    return fit(list(features))


def regret(model):
    return WORLD.regret(model, IS_NEW)


@pytest.mark.parametrize("column", TELLING)
def test_each_kind_of_column_tells_of_a_user_with_no_ratings(column, tmp_path):
    assert regret(fitted(column)) < 0.6 * regret(fitted())
    assert fitted(column).feature_importances_["user", column] > 0.3
    fit(column, INFO[:160]).save(tmp_path / "model.npz")
    later = twoway.load(tmp_path / "model.npz").fold_in([], user_info=INFO[160:])
    assert_allclose(regret(later), regret(fitted(column)), rtol=1e-4)


def test_a_column_is_used_only_if_it_is_named():
    bare = TwoWayFactors(2, random_state=0).fit(ROWS)
    assert_array_equal(fitted().predict_proba(bare.ratings_), bare.predict_proba(bare.ratings_))
    assert fitted().feature_importances_.empty


def test_noise_and_unique_columns_do_no_harm():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 40))).add_prefix("noise ")
    model = fit([*noise, "name", "category"], INFO.join(noise))
    assert regret(model) < regret(fitted("category")) + 0.003
    assert model.feature_importances_["user"].drop("category").sum() < 0.01
    assert regret(fitted("name", "dice")) < regret(fitted()) + 0.003


@pytest.mark.parametrize("column", ["category", "number", "date", "tags", "vector"])
def test_gaps_and_absent_ids_get_the_populations_prediction(column):
    info = INFO.drop(range(0, 160, 7)).astype({column: object})
    info.loc[[*range(1, 160, 7), 199], column] = None
    model = fit(column, info)
    assert regret(model) < 0.6 * regret(fitted())
    with pytest.warns(twoway.UnknownIdWarning):
        assert_allclose(*model.predict_proba([(199, 0), ("stranger", 0)]))


def test_a_category_that_is_first_seen_later_says_nothing():
    info = pd.DataFrame({"category": ["centre", None, "RIGHT "]}, ["ann", "bob", "cy"])
    model = fitted("category").fold_in(user_info=info)
    ann, bob, cy, known = model.predict_rating([(user, 0) for user in (*info.index, 161)])
    assert ann == bob != cy == pytest.approx(known)


def test_a_truth_value_is_the_same_however_it_is_typed():
    info = pd.DataFrame({"truth value": [True, 1, 1.0, "TRUE", 0]}, list("abcde"), dtype=object)
    *same, other = (
        fitted("truth value").fold_in(user_info=info).predict_rating([(u, 0) for u in "abcde"])
    )
    assert len(set(same)) == 1
    assert abs(other - same[0]) > 0.1


def test_arrow_columns_and_an_index_of_names_can_be_saved(tmp_path):
    tags = pd.Series(TELLING["tags"], dtype=pd.ArrowDtype(pa.list_(pa.string())))
    info = pd.DataFrame({"tags": tags, "notes": [{"seen": 1}] * 200})
    fit(info.columns[:1], info).save(tmp_path / "model.npz")
    assert regret(twoway.load(tmp_path / "model.npz")) == regret(fitted("tags"))


def test_features_can_come_before_or_after_ratings_and_can_change():
    rows, (left, right) = (
        [("ann", 0, 1), ("ann", 1, 0)],
        (INFO[n : n + 1].set_axis(["ann"]) for n in (0, 1)),
    )
    model, pairs = fitted("category"), [("ann", item) for item in range(60)]
    expected = model.fold_in(rows, user_info=right).predict_rating(pairs)
    for other in (
        model.fold_in(rows).fold_in(user_info=right),
        model.fold_in(user_info=right).fold_in(rows),
        model.fold_in(rows, user_info=left).fold_in(user_info=right),
    ):
        assert abs(other.predict_rating(pairs) - expected).mean() < 0.005
    assert abs(model.fold_in(rows, user_info=left).predict_rating(pairs) - expected).mean() > 0.1


def test_features_that_are_given_again_change_nothing():
    model = fitted("category")
    again = model.fold_in(user_info=INFO[::-3])
    assert_array_equal(again.predict_proba(model.ratings_), model.predict_proba(model.ratings_))


def test_an_id_with_features_alone_is_known():
    model = fitted("category")
    assert (bloc[model.similar_users(161).user] == 1).all()
    assert len(model.next_questions(161)) == 3
    with_features, without = (
        np.diff(m.predict_interval(np.argwhere(IS_NEW))) for m in (model, fitted())
    )
    assert with_features.mean() < 0.8 * without.mean()


def test_an_item_with_features_alone_is_recommended_to_those_who_like_its_kind():
    exchanged = ROWS.set_axis(["item", "user", "rating"], axis=1)
    model = TwoWayFactors(2, item_features="category", random_state=0).fit(
        exchanged, item_info=INFO
    )
    best = model.recommend(WORLD.items[:, 1].argmax(), 10, items=range(160, 200))
    assert bloc[best.item].tolist() == [1] * 10


def test_features_work_in_cross_validation_and_comparisons():
    models = {"bare": TwoWayFactors(2), "features": TwoWayFactors(2, user_features="category")}
    split = {"new_users": 30, "new_items": 0, "known": 0, "random_state": 0}
    ratings = twoway.Ratings.from_frame(ROWS).with_info(INFO)
    assert twoway.compare(models, ratings, n_repeats=2, **split).best()["new_user"] == "features"
    X, cv, given = ROWS[["user", "item"]], twoway.ColdStartSplit(2, **split), {"user_info": INFO}
    bare, told = (cross_val_score(m, X, ROWS.rating, cv=cv, params=given) for m in models.values())
    assert told.mean() > bare.mean() + 0.05


@pytest.mark.parametrize(
    ("features", "info", "cause"),
    [
        ("catgory", INFO, "'catgory'.*not a column.*'category'"),
        ("category", None, "no user_info"),
        (["dice", "dice"], INFO, "twice"),
        ("category", pd.concat([INFO, INFO[:1]]), "more than once|repeat"),
        ("category", INFO.set_index("name"), "none of"),
        ("v", pd.DataFrame({"v": [20.5, 31, "?"]}), r"holds numbers.*id 2 it has '\?'"),
        ("v", pd.DataFrame({"v": ["2001-01-01", "1999-05-05", "0000-00-00"]}), "holds dates.*id 2"),
        ("v", pd.DataFrame({"v": [[0.5], [0.5, 1.5]]}), "'v' must have 1 number"),
    ],
)
def test_a_mistake_is_named(features, info, cause):
    with pytest.raises(ValueError, match=cause):
        fit(features, info)


def test_a_mistake_in_a_fold_in_is_named():
    with pytest.raises(ValueError, match=r"none of the model's features, \['category'\]"):
        fitted("category").fold_in(user_info=pd.DataFrame({"Category": ["left"]}, ["ann"]))
    with pytest.raises(ValueError, match="'number' holds numbers"):
        fitted("number").fold_in(user_info=pd.DataFrame({"number": ["many"]}, ["ann"]))


def test_text_stays_sparse_and_a_file_holds_no_pickle(tmp_path):
    words = np.random.default_rng(0).integers(5000, size=(5000, 8))
    _, rows = Encoding.learn(pd.Series([" ".join(map(str, row)) for row in words]))
    assert rows.shape[1] > 4000
    assert rows.nnz <= words.size
    fitted("text").save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz", allow_pickle=False) as file:
        assert json.loads(dict(file)["header"].tobytes())["parameters"]["user_features"]
