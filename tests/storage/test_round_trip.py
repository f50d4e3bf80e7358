import datetime as dt
import enum
import json
import uuid
from dataclasses import fields, replace
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal
from sklearn.exceptions import NotFittedError

import twoway
from twoway import Ratings
from twoway.models.base import Recommender

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::twoway.UnknownIdWarning"
)

ESTIMATORS = [
    found
    for found in (getattr(twoway, name) for name in twoway.__all__ if name[0].isupper())
    if issubclass(found, Recommender)
]
HOUSE = twoway.datasets.house()
USER, ITEM = HOUSE.user_ids[0], HOUSE.item_ids[0]
PAIRS = [(USER, ITEM), (HOUSE.user_ids[-1], HOUSE.item_ids[-1]), ("new", ITEM), (USER, "new")]


@pytest.fixture
def again(tmp_path):
    def save_and_load(model, **options):
        model.save(tmp_path / "model.npz", **options)
        return twoway.load(tmp_path / "model.npz")

    return save_and_load


def fitted(model):
    short = {"n_chains": 2, "n_burn_in": 4, "n_samples": np.int64(4), "hellinger_tol": None}
    short |= {"random_state": 0}
    model.set_params(**{name: short[name] for name in short.keys() & model.get_params()})
    return model.fit(HOUSE if hasattr(model, "predict") else HOUSE.take(HOUSE.values == 1).pairs)


def predictions(model, pairs=PAIRS):
    return (
        model.predict_rating(pairs) if hasattr(model, "predict") else model.predict_selection(pairs)
    )


def assert_same_ratings(ours, theirs):
    for field in fields(Ratings):
        one, other = getattr(ours, field.name), getattr(theirs, field.name)
        if isinstance(one, pd.Index):
            assert_index_equal(one, other)
            assert list(map(type, one)) == list(map(type, other))
        elif isinstance(one, pd.DataFrame):
            assert_frame_equal(one, other)
        elif isinstance(one, np.ndarray):
            np.testing.assert_array_equal(one, other, strict=True)
        else:
            assert one == other


@pytest.mark.parametrize(
    "model",
    [*(estimator() for estimator in ESTIMATORS), twoway.TwoWay.as_published(2, 2)],
    ids=lambda model: type(model).__name__,
)
def test_a_loaded_model_answers_as_the_saved_one(model, again):
    loaded = again(fitted(model))
    assert type(loaded) is type(model)
    assert loaded.get_params() == model.get_params()
    assert_same_ratings(loaded.ratings_, model.ratings_)
    np.testing.assert_allclose(predictions(loaded), predictions(model), rtol=1e-12)
    for method, argument in ("recommend", [USER, "new"]), ("similar_items", ITEM):
        assert_frame_equal(getattr(loaded, method)(argument), getattr(model, method)(argument))
    for table in "user_groups_", "item_groups_", "rating_table_":
        if hasattr(model, table):
            assert_frame_equal(getattr(loaded, table), getattr(model, table))

    rows = [("new", ITEM, 1), (USER, "new", 0)] if hasattr(model, "predict") else PAIRS[2:]
    newer = predictions(model.fold_in(rows))
    np.testing.assert_allclose(predictions(loaded.fold_in(rows)), newer, rtol=1e-6)
    np.testing.assert_allclose(predictions(again(model.fold_in(rows))), newer, rtol=1e-6)

    bare = again(model, ratings=False)
    assert len(bare.ratings_) == 0 < len(model.ratings_)
    if not getattr(model, "regression_weight_", 0):  # which needs each user's own selections
        np.testing.assert_allclose(predictions(bare), predictions(model), rtol=1e-12)
    assert len(bare.recommend(USER, 3, exclude_seen=False)) == 3
    with pytest.raises(ValueError, match="saved without"):
        bare.fold_in(rows)


@pytest.mark.parametrize(
    "ids",
    [
        [10, 0, -1],
        [2**63 + 1, 1, 2],
        [10**30, -(10**30), 0],
        [0.1, 2.5, np.inf],
        ["007", "7", "NA"],
        ["=1+1", "a\0", "Zoë\n😀"],
        ["007", 7, 1.5],
        [True, False],
        [b"\xff\0", b"b"],
        [(1, "a"), (1, ("b", None))],
        [uuid.UUID(int=1), uuid.UUID(int=2)],
        [Decimal("1.10"), Fraction(1, 3)],
        [dt.date(1997, 5, 1), dt.time(9), dt.timedelta(1, 2, 3), dt.datetime(2001, 1, 1, 1)],
        pd.date_range("2001-01-01", periods=2),
        pd.date_range("2001-03-01", periods=2, freq="MS", tz="Europe/London"),
        pd.period_range("2001", periods=2, freq="Q"),
        pd.to_timedelta([1, 2], "ns"),
        pd.cut([1, 5], 2),
    ],
    ids=lambda ids: type(ids[0]).__name__,
)
def test_ids_come_back_as_given(ids, again):
    ids = pd.Series(ids)
    model = twoway.UserFrequency().fit(Ratings.from_arrays(ids, ids, np.arange(len(ids)) % 2))
    loaded = again(model)
    assert_same_ratings(loaded.ratings_, model.ratings_)
    pairs = pd.DataFrame({"user": ids, "item": ids})
    assert loaded.predict(pairs).tolist() == [n % 2 for n in range(len(ids))]


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([1, 4.5, 5], {}),
        (["A", "B", "A"], {}),
        ([0, 2, 5], {"threshold": 4, "missing": 0}),
        (["maybe", "no", "yes"], {"positive": ["yes", "maybe"]}),
        ([True, False, True], None),
        (["aye", "no", "no"], None),
    ],
)
def test_the_rating_scale_is_kept(values, options, again):
    pairs = [("a", "x"), ("a", "y"), ("b", "x")]
    if options is None:
        model = twoway.ItemFrequency().fit(pairs, values)
    else:
        model = twoway.ItemFrequency().fit(
            Ratings.from_arrays(*np.transpose(pairs), values, **options)
        )
    assert_same_ratings(again(model).ratings_, model.ratings_)


def test_info_keeps_its_types_and_gaps(again):
    ratings = Ratings.from_frame([("a", "x", 1), ("b", "x", 0)])
    columns = {
        "name": ["Zoë", None],
        "party": pd.Categorical(["Lab", None], ["Lab", "Con"], ordered=True),
        "born": pd.to_datetime(["1950-01-01", None]),
        "terms": pd.array([3, None], "Int64"),
        "genres": [["war"], []],
        "clubs": [{"chess"}, None],
        "embedding": [np.float32([0.5, 2]), np.array(["a", "b"], object)],
        7: [0.5, np.nan],
    }
    ratings = replace(ratings, user_info=pd.DataFrame(columns, ratings.user_ids))
    assert_same_ratings(again(twoway.Naive().fit(ratings)).ratings_, ratings)


def test_a_generator_is_not_saved(again):
    model = twoway.VariationalURP(2, random_state=np.random.default_rng(0)).fit(HOUSE)
    assert again(model).random_state is None


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    class Mine(twoway.Naive):
        pass

    colours = enum.Enum("Colour", "RED BLUE")
    with pytest.raises(TypeError, match="Colour, which a model file cannot hold"):
        twoway.Naive().fit([(c, "x", c.value) for c in colours]).save(tmp_path / "m")
    with pytest.raises(TypeError, match="Mine is not one"):
        Mine().fit(HOUSE).save(tmp_path / "m")
    with pytest.raises(NotFittedError):
        twoway.TwoWay().save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "path",
    sorted(Path(__file__).parent.glob("version*/*.npz")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_released_file_predicts_the_same_folds_in_and_saves_again(path, again):
    expected = json.loads(path.with_name("expected.json").read_text())
    model, pairs = twoway.load(path), expected["pairs"]
    for each in model, again(model):
        np.testing.assert_allclose(predictions(each, pairs), expected[path.stem], atol=1e-6)
    rows = [("nobody", 1, "yes"), ("user 1", 99, "yes")]
    newer = model.fold_in(rows if hasattr(model, "predict") else [row[:2] for row in rows])
    assert (predictions(newer, pairs)[3:] != predictions(model, pairs)[3:]).all()
    np.testing.assert_allclose(predictions(again(newer), pairs), predictions(newer, pairs), 1e-6)
    assert len(newer.recommend("nobody", 2)) == 2
