"""Ratings that gain rows or info, and lose ids."""

import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import twoway
from twoway import Ratings
from twoway.ratings import growing
from twoway.readers.info import read_info

T = [("ann", "x", 1), ("ann", "diary", 0), ("bob", "x", 1), ("bob", "z", 0)]


def test_an_unrated_row_adds_no_ids():
    model = twoway.ItemFrequency().fit(T).fold_in([("ann", "ghost", None), ("cy", "z", 1)])
    assert "ghost" not in set(model.recommend("bob").item) | set(model.ratings_.item_ids)
    with pytest.raises(ValueError, match="Row 2: the item id is missing"):
        model.ratings_.extend(["a", "b"], ["x", None], [None, 1])


@pytest.mark.parametrize("are_rated", [True, False])
def test_many_small_extensions_are_one_large_one(monkeypatch, are_rated):
    monkeypatch.setattr(growing, "MAX_RECENT", 15)
    rng, width = np.random.default_rng(0), 2 + are_rated
    rows = [(0, 0, 0), (1, 1, 1)]
    ratings = Ratings.from_frame([row[:width] for row in rows])
    for user, item, value in rng.integers([9, 9, 2], size=(80, 3)).tolist():
        rows.append((f"u{user}" if user > 5 else user, item, value))
        ratings = ratings.extend(*([part] for part in rows[-1][:width]))
        whole = Ratings.from_frame([row[:width] for row in rows], duplicates="last")
        assert (len(ratings), ratings.n_users) == (len(whole), whole.n_users)
        for side, id_ in ("user", rows[-1][0]), ("item", item):
            (code,) = ratings.locate(side, [id_])
            expected = ratings.take(getattr(ratings, f"{side}s") == code)
            assert np.array_equal(ratings.rows_of(side, [code, -1, code]), expected._rows)
    ratings = pickle.loads(pickle.dumps(ratings))
    assert sorted(map(str, ratings.to_frame().values)) == sorted(map(str, whole.to_frame().values))


def test_a_newcomer_copies_neither_the_rows_nor_the_ids():
    rows = np.arange(400_000)
    ratings = Ratings.from_arrays(rows // 2, rows % 1000, rows % 2).extend(["first"], [1], [1])
    tracemalloc.start()
    newer = ratings.extend(["me", "me"], [3, 4], [1, 0])
    hers = newer.rows_of("user", newer.locate("user", ["me"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (hers.items.tolist(), len(newer)) == ([3, 4], 400_003)
    assert peak < 100_000


def test_new_info_does_not_copy_the_rows():
    ratings = Ratings.from_frame(T)
    described = ratings.with_info(pd.DataFrame({"age": [1]}, ["cy"]))
    assert described.users is ratings.users
    assert "rows" not in vars(
        described.extend(["cy"], ["x"], [1]).with_info(described.user_info)._growing
    )


def test_a_dropped_user_leaves_no_trace(tmp_path):
    info = pd.DataFrame({"town": ["Annecy", "Bath"]}, ["ann", "bob"], dtype="category")
    ratings = Ratings.from_frame([*T, ("ann", "z", None)]).with_info(info).drop(users=["ann"])
    assert ratings.to_frame().equals(Ratings.from_frame(T[2:]).to_frame())
    assert not ratings.notes
    twoway.ItemFrequency().fit(ratings).save(tmp_path / "m.npz")
    for saved in (tmp_path / "m.npz").read_bytes(), pickle.dumps(ratings):
        assert b"Bath" in saved
        assert not any(trace in saved for trace in (b'"ann', b"\x03ann", b"Annecy", b"diary"))
    with pytest.raises(ValueError, match="no item 'y'"):
        ratings.drop(items="y")


def test_an_item_with_info_outlives_its_only_rater():
    ratings = Ratings.from_frame(T).with_info(item_info=pd.DataFrame({"year": [1]}, ["diary"]))
    assert ratings.drop("ann").item_ids.tolist() == ["diary", "x", "z"]


def test_new_info_overrides_cell_by_cell_and_adds_ids():
    ratings = Ratings.from_arrays([7, 9], [1, 1], [0, 1])
    first = ratings.with_info(pd.DataFrame({"age": [30, 40], "tags": [["a"], []]}, ["9", 7.0]))
    both = first.with_info(pd.DataFrame({"age": [31, 5], "town": ["Ely", None]}, [9, "new"]))
    assert both.user_ids.tolist() == both.user_info.index.tolist() == [7, 9, "new"]
    assert both.user_info["age"].tolist() == [40, 31, 5]
    assert both.user_info.loc[9].tolist() == [31, ["a"], "Ely"]
    assert first.user_info["age"].tolist() == [40, 30]
    assert both.to_frame().values.tolist() == ratings.to_frame().values.tolist()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_ids_is_not_mistaken_for_a_feature(kind):
    ratings = Ratings.from_arrays([0, 1], [1, 1], [0, 1])
    info = ratings.with_info(kind({"user_id": [1, 0], "age": [30, 40]})).user_info
    assert info.to_dict() == {"age": {0: 40, 1: 30}}


@pytest.mark.parametrize(
    ("ids", "message"),
    [([7, "7"], "repeated ids: '7'"), (["cy", "di"], "match none"), (["ann", None], "no id")],
)
def test_bad_info_names_its_cause(ids, message):
    with pytest.raises(ValueError, match=message):
        Ratings.from_frame(T).with_info(pd.DataFrame({"age": 1}, ids), must_match=True)


def test_a_split_keeps_the_info_of_ids_with_no_known_rating():
    split = twoway.cold_start_split(twoway.datasets.senate(), 5, 5, known=0, random_state=0)
    assert not split.train.to_frame().user.isin(split.new_users).any()
    assert split.train.user_info.loc[split.new_users, "party"].notna().all()
    assert split.evaluate(twoway.Offsets().fit(split.train)).notna().all(axis=None)


def test_a_file_of_info_gives_numbers_tags_and_vectors():
    text = 'zip;movieId;year;tags;vector\n01234;7;1999;a|b;"[0.5, 1]"\n99;8;NA;c;\n'
    info = read_info(io.StringIO(text), "item")
    assert info.loc[7].tolist() == ["01234", 1999, ["a", "b"], [0.5, 1]]
    assert info.loc[8].isna().tolist() == [False, True, False, True]
