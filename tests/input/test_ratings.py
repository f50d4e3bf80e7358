import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st
from scipy import sparse

from twoway import Ratings
from twoway.ratings import as_ratings

T = [("a", "x", 1), ("a", "y", 0), ("b", "x", 1), ("b", "z", 0)]
TRIPLES = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(1, 3)), min_size=1)


def rows(ratings):
    return list(ratings.to_frame().itertuples(index=False, name=None))


def rate(values, **options):
    return Ratings.from_arrays(range(len(values)), [0] * len(values), values, **options)


@pytest.mark.parametrize(
    "frame",
    [
        T[::-1],
        np.array(T),
        [dict(zip(("user", "item", "rating"), row, strict=True)) for row in T],
        pd.DataFrame(T, index=[9, 9, 2, 1]),
        pd.DataFrame(T, columns=["who", "what", "how"]).astype("category"),
        pd.DataFrame(T, columns=["userId", "movieId", "Stars"]).assign(x=0).iloc[:, ::-1],
        pd.DataFrame(T).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame(T).to_records(index=False),
        pl.DataFrame(T, schema=["user", "item", "rating"], orient="row"),
    ],
)
def test_every_kind_of_table_gives_the_same_ratings(frame):
    ratings = Ratings.from_frame(frame)
    assert rows(ratings) == T
    assert [ratings.users.dtype, ratings.items.dtype, ratings.values.dtype] == ["i4", "i4", "u1"]


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", ">i4", "u8", "f2", "f4", ">f8", "O"])
def test_any_dtype_and_stride_gives_the_same_and_is_left_unchanged(dtype):
    table = np.array([[1, 0, 0], [9, 9, 9], [0, 1, 1], [9, 9, 9], [0, 0, 1]]).astype(dtype)[::2]
    table.flags.writeable = False
    assert rows(Ratings.from_arrays(*table.T)) == [(0, 0, 1), (0, 1, 1), (1, 0, 0)]


def test_ids_come_back_as_given():
    ratings = Ratings.from_arrays(
        [10, 0, -(10**18), 10**18], ["NA", "007", "7", "None"], [0, 1] * 2
    )
    assert ratings.user_ids.tolist() == [-(10**18), 0, 10, 10**18]
    assert ratings.item_ids.tolist() == ["7", "007", "NA", "None"]
    assert rows(pickle.loads(pickle.dumps(ratings))) == rows(ratings)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", " "])
def test_a_gap_is_unrated_but_never_an_id(gap):
    ratings = Ratings.from_frame([*T, ("c", "x", gap), ("a", "x", gap)])
    assert rows(ratings) == T
    assert "2 missing ratings" in repr(ratings)
    with pytest.raises(ValueError, match="Row 5: the item id is missing"):
        Ratings.from_frame([*T, ("c", gap, 1)])


def test_repeats_count_once_and_contradictions_need_a_choice():
    assert rows(Ratings.from_frame([*T, ("a", "x", 1)])) == T
    contradicted = [*T, ("a", "x", 0)]
    with pytest.raises(ValueError, match=r"Rows 1 and 5.*duplicates="):
        Ratings.from_frame(contradicted)
    assert rows(Ratings.from_frame(contradicted, duplicates="last")) == [("a", "x", 0), *T[1:]]
    assert rows(Ratings.from_frame(contradicted, duplicates="keep")) == sorted(contradicted)


@given(TRIPLES)
def test_the_last_rating_wins_as_in_a_dict(triples):
    last = {(user, item): value for user, item, value in triples}
    ratings = Ratings.from_frame(triples, duplicates="last", threshold=2)
    assert rows(ratings) == sorted((*pair, int(value >= 2)) for pair, value in last.items())


@pytest.mark.parametrize(
    "pair",
    [(1, 0), (1, -1), (1.0, "0"), (True, False), ("TRUE", "False"), ("Yes", "no"), ("y", "N"),
     ("Aye", "No"), ("YEA", "nay"), (" like", "Dislike ")],
)  # fmt: skip
def test_yes_and_no_in_any_spelling(pair):
    ratings = rate(pair)
    assert ratings.to_frame()["rating"].tolist() == [1, 0]
    assert ratings.worth.tolist() == [0, 1]
    assert ratings.take([]).encode([*pair, "yes", 0]).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("pair", [[1, 2], ["A", "B"]])
def test_an_unclear_direction_waits_for_positive(pair):
    assert rate(pair).classes.tolist() == pair
    assert rate(pair).worth is None
    assert rate(pair, positive=pair[0]).values.tolist() == [1, 0]
    assert rate(pair, positive=pair[0]).encode(pair).tolist() == [1, 0]


def test_stars_are_classes_worth_their_number():
    stars = rate([5, 0.5, "3.5", 4])
    assert stars.classes.tolist() == stars.worth.tolist() == [0.5, 3.5, 4, 5]
    assert rate([5, 0.5, "3.5", 4], threshold=4).values.tolist() == [1, 0, 0, 1]
    assert rate(np.arange(500) / 500, threshold=0.5).values.sum() == 250


def test_encode_tells_stars_from_classes_or_says_that_it_cannot():
    liked = rate([1, 2, 5], threshold=4)
    assert liked.encode([1, 4.5]).tolist() == [0, 1]
    assert liked.encode([1, 0]).tolist() == [1, 0]
    assert liked.encode([True]).tolist() == [1]
    with pytest.raises(ValueError, match="could be original values or the classes"):
        liked.encode([1, 1])
    with pytest.raises(ValueError, match=r"Row 2: the rating '6' is none.*1, 2, 5"):
        rate([1, 2, 5]).encode([5, 6])


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (range(300), {}, "another order.*threshold="),
        ([], {}, "no ratings"),
        ([None], {}, "no ratings"),
        ([1, 2, "oops"], {}, "Row 3.*'oops'"),
        ([1, 2, np.inf], {}, "Row 3.*'inf'"),
        (["A", "B"], {"threshold": 1}, "threshold="),
        ([1, 2], {"threshold": "high"}, "threshold"),
        ([1, 2], {"positive": 3}, "positive=3"),
        ([1, 2], {"positive": 1, "threshold": 2}, "not both"),
        ([1, 2], {"duplicates": "first"}, "duplicates"),
    ],
)
def test_bad_values_name_their_cause(values, options, message):
    with pytest.raises(ValueError, match=message):
        rate(values, **options)


def test_columns_must_match_in_length():
    with pytest.raises(ValueError, match="2 users, 1 items"):
        Ratings.from_arrays([1, 2], [1], [0, 1])


def test_too_many_ratings_or_ids_are_refused_before_any_work():
    huge = np.broadcast_to(1, 3 * 10**9)
    with pytest.raises(ValueError, match="120 GB"):
        Ratings.from_arrays(huge, huge, huge)
    with pytest.raises(ValueError, match="limit"):
        Ratings.from_matrix(sparse.coo_array(([1], ([0], [0])), shape=(10**12, 2)))


@pytest.mark.parametrize(
    "matrix",
    [
        pd.DataFrame({"z": [0, None], "x": [1, 1], "y": [None, 0]}, index=["b", "a"]),
        pd.DataFrame({"user": ["a", "b"], "x": ["y", "Y"], "y": ["n", "?"], "z": [None, "n"]}),
        pl.DataFrame({"user": ["a", "b"], "x": [1, 1], "y": [0, None], "z": [None, 0]}),
    ],
)
def test_wide_frames(matrix):
    assert rows(Ratings.from_matrix(matrix)) == T


def test_a_matrix_keeps_its_empty_rows():
    for matrix in (
        [[1, np.nan], [np.nan, np.nan], [0, 1]],
        np.ma.masked_equal([[1, 9], [9, 9], [0, 1]], 9),
    ):
        ratings = Ratings.from_matrix(matrix)
        assert (rows(ratings), ratings.n_users) == ([(0, 0, 1), (2, 0, 0), (2, 1, 1)], 3)


@pytest.mark.parametrize("kind", ["coo", "csr", "csc", "lil", "dok"])
def test_stored_zeros_are_ratings(kind):
    matrix = sparse.coo_array(([0, 1], ([0, 1], [1, 2])), shape=(2, 3)).asformat(kind)
    assert rows(Ratings.from_matrix(matrix)) == [(0, 1, 0), (1, 2, 1)]


@pytest.mark.parametrize("options", [{}, {"threshold": 4}])
def test_zeros_among_stars_are_never_a_silent_class(options):
    with pytest.raises(ValueError, match="missing=0"):
        Ratings.from_matrix([[5, 0, 3], [0, 1, 4]], **options)


def test_zeros_in_a_matrix_can_be_either():
    assert Ratings.from_matrix([[5, 0, 3]], missing=0).classes.tolist() == [3, 5]
    assert Ratings.from_matrix([[5, 0, 3]], missing=[]).classes.tolist() == [0, 3, 5]
    assert len(Ratings.from_matrix(np.eye(3))) == 9


def test_selections_keep_their_repeats():
    clicks = as_ratings([("a", "x"), ("b", "x"), ("a", "x")]).extend(["a"], ["x"])
    assert clicks.is_selections
    assert rows(clicks) == [("a", "x", 1)] * 3 + [("b", "x", 1)]


@pytest.mark.parametrize(
    ("y", "worth"),
    [(["no", "aye"], [1, 0]), ([1, -1], [0, 1]), ([True, False], [0, 1]), ([2, 1], None),
     (["B", "b"], None), ([5.0, 1.0, 2.5], [1, 2.5, 5]), (["10", "9", "8"], [10, 8, 9])],
)  # fmt: skip
def test_a_target_keeps_the_classes_of_scikit_learn(y, worth):
    ratings = as_ratings([(k, "x") for k in range(len(y) + 1)], [*y, None])
    assert ratings.classes.tolist() == np.unique(y).tolist()
    assert ratings.classes.dtype.kind == np.unique(y).dtype.kind
    assert ratings.to_frame()["rating"].tolist() == y
    assert ratings.encode(y).tolist() == ratings.values.tolist()
    assert (None if ratings.worth is None else ratings.worth.tolist()) == worth


@given(
    TRIPLES,
    st.dictionaries(
        st.tuples(*[st.integers(-2, 7) | st.just("new")] * 2), st.integers(1, 3), min_size=1
    ),
)
def test_extend_keeps_codes_and_order_and_replaces_pairs(triples, new):
    old = Ratings.from_frame([*triples, (9, 0, 1), (9, 1, 2), (9, 2, 3)], duplicates="last")
    before = rows(old)
    both = old.extend(*zip(*new, strict=True), list(new.values()))
    assert rows(old) == before
    assert len(both) == len({row[:2] for row in before} | new.keys())
    assert {row[:2]: row[2] for row in rows(both)} == {row[:2]: row[2] for row in before} | new
    assert both.user_ids[: old.n_users].tolist() == old.user_ids.tolist()
    assert np.lexsort((both.items, both.users)).tolist() == list(range(len(both)))


def test_take_keeps_the_id_spaces_and_the_order():
    ratings = Ratings.from_frame(T)
    assert rows(ratings.take([3, 2])) == rows(ratings.take(ratings.users == 1)) == T[2:]
    assert ratings.take([3]).n_items == 3


def test_filter_repeats_until_every_bound_holds():
    nan = np.nan
    votes = Ratings.from_matrix([[1, 0, 1, nan], [0, 1, 1, 1], [nan, nan, 1, 0]])
    kept = votes.filter(min_minority=0.025, min_user_ratings=2)
    assert rows(kept) == [(0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 1, 1)]
    assert "1 user by the filter; 2 items by the filter" in repr(kept)
    with pytest.raises(ValueError, match="leaves no ratings"):
        votes.filter(min_item_ratings=4)


def test_another_ratings_is_encoded_without_doubt():
    liked = rate([0, 1, 10], threshold=5)
    assert liked.encode(liked).tolist() == [0, 0, 1]
    assert liked.encode(liked.take([2])).tolist() == [1]
    assert liked.encode(rate([1])).tolist() == [0]
    with pytest.raises(ValueError, match="none of the known values"):
        rate([1, 2, 5]).encode(liked.take([2]))
