from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st

from twoway.ratings.ids import code_ids, locate, split_pairs

INDEXES = [[7, 196], ["7", "196"], [7.0, 196.0], ["7", 196, "me"], [7, "196", 2.5]]


@pytest.mark.parametrize("ids", INDEXES)
@pytest.mark.parametrize("repeats", [1, 40])
@pytest.mark.parametrize("spelling", [196, "196", 196.0, np.uint8(196), np.float32(196)])
def test_every_spelling_of_a_number_is_one_id(ids, spelling, repeats):
    _, index = code_ids(ids, "user")
    assert locate(index, [spelling] * repeats).tolist() == [1] * repeats
    asked = [spelling, "007", None, np.nan, 7.5, 10**30, "7"] * repeats
    assert locate(index, asked).tolist() == [1, -1, -1, -1, -1, -1, 0] * repeats


@pytest.mark.parametrize("repeats", [1, 40])
def test_huge_ids_are_not_rounded_together(repeats):
    ids = [-(2**63), 2**53, 2**53 + 1, 2**63 + 1, 2**63 + 2, 10**30]
    for some in (ids, ids[:3], ids[1:5]):
        _, index = code_ids(some, "user")
        assert index.tolist() == some
        assert locate(index, some * repeats).tolist() == list(range(len(some))) * repeats


def test_both_spellings_of_an_accent_are_one_id():
    codes, index = code_ids(["Zoe\u0308", "Zo\u00eb"], "user")
    assert codes.tolist() == [0, 0]
    assert locate(index, ["Zo\u00eb", "Zoe\u0308"]).tolist() == [0, 0]


def test_dates_are_ids():
    days = pd.date_range("2001-05-01", periods=50)
    _, index = code_ids(days, "item")
    assert locate(index, days).tolist() == list(range(50))
    assert locate(index, [days[3], "2001"]).tolist() == [3, -1]


@given(st.lists(st.integers(-50, 50) | st.integers() | st.text("07aé-", min_size=1), min_size=1))
def test_codes_lead_back_to_the_ids_in_any_order(ids):
    codes, index = code_ids(ids, "user")
    assert list(map(str, index[codes])) == list(map(str, ids))
    assert locate(index, ids).tolist() == codes.tolist()
    assert code_ids(list(map(str, ids[::-1])), "user")[0].tolist() == codes[::-1].tolist()


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_small_integer_types_do_not_overflow(dtype):
    ids = np.tile(np.array([127, -128, 0, -1], dtype), 100)
    codes, index = code_ids(ids, "user")
    assert index.tolist() == [-128, -1, 0, 127]
    assert index[codes].tolist() == ids.tolist()


@pytest.mark.parametrize(
    "X",
    [
        [("007", 7), ("b", 2**60 + 1)],
        np.array([("007", 7), ("b", 2**60 + 1)], object),
        zip(["007", "b"], [7, 2**60 + 1], strict=True),
        pd.DataFrame({"item": [7, 2**60 + 1], "user": ["007", "b"], "rating": [0.5, 1]}),
        pl.DataFrame({"a": ["007", "b"], "b": [7, 2**60 + 1]}),
    ],
)
def test_pairs_keep_the_type_of_each_column(X):
    assert list(map(list, split_pairs(X))) == [["007", "b"], [7, 2**60 + 1]]


@pytest.mark.parametrize("X", [["ann", "x"], np.zeros((3, 3)), np.zeros(4), [(1, 2), (3,)], 5])
def test_what_is_not_pairs_is_refused(X):
    with pytest.raises((ValueError, TypeError), match=r"two columns|Expected|Row 2"):
        split_pairs(X)


@pytest.mark.parametrize("n_ids", [1, 100])
def test_threads_that_share_a_new_index_find_every_id(n_ids):
    known = np.random.default_rng(0).permutation(300_000) * 1000
    for _ in range(3):
        with ThreadPoolExecutor(4) as pool:
            for found in pool.map(locate, [pd.Index(known)] * 8, [known[-n_ids:]] * 8):
                assert found.tolist() == list(range(len(known) - n_ids, len(known)))
