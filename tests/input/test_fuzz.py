"""Any bytes give ratings, or an error that one of our own checks raised."""

import csv
import io
import os

import numpy as np
from hypothesis import given, settings, strategies as st

from twoway.ratings.errors import InputError
from twoway.readers import read_pairs, read_ratings, read_table

N_EXAMPLES = int(os.environ.get("TWOWAY_FUZZ", 400))
SEEDS = [
    b"Title\nuser,item,rating\na,x,1\na,y,0\nb,x,1\n",
    b"1::2::3.5::99999\n1::3::1::99999\n",
    b",x,y,z\na,1,,5\nb,2,3,\n",
    b"red;y;n;?\nred;n;y;y\nblue;y;y;n\n",
    b"rowid\tdate\tvoteno\tBill\tmpid1\tmpid2\t\n1\t2001-01-01\t1\tB\t2\t 4\t \n",
    b"congress,chamber,rollnumber,icpsr,cast_code\n9,House,1,5,1\n9,House,1,6,6\n",
    b"1112030041 1ALABAMA 20001OAK        1690\n1112030141 2ALABAMA 10001ASH        6119\n",
]
PIECES = st.binary(max_size=2) | st.sampled_from(
    [*(bytes([byte]) for byte in b',,;\t\n\n\r" 0159-.ay?#'), b"::", b"user", b"item", b"rating",
     b"inf", b"9" * 25, b"\xc3\xa9", b"\xc2\xb2", b"\xc2\xa0", b"\x1f\x8b", b"PK\x03\x04", b"Total"]
)  # fmt: skip
NOISE = st.lists(PIECES, max_size=40).map(b"".join)


@st.composite
def damaged(draw):
    data = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(PIECES) + data[start + draw(st.sampled_from([0, 1, 2, 5, 99])) :]
    return data


@settings(max_examples=N_EXAMPLES)
@given(damaged() | NOISE, st.sampled_from([None, None, "long", "wide"]))
def test_any_bytes(data, layout):
    for reader in (read_ratings, read_table, read_pairs):
        try:
            result = reader(io.BytesIO(data), layout=layout)
        except ValueError as error:
            assert isinstance(error, InputError)
            continue
        if reader is read_ratings:
            assert result.to_frame().notna().all(axis=None)
            assert np.all(np.diff(result.users) >= 0)
            assert result.user_ids.is_unique and result.item_ids.is_unique


IDS = st.text("ab07é,;|:\t\"' =<#", min_size=1, max_size=5).filter(
    lambda text: text == text.strip()
)


@settings(max_examples=N_EXAMPLES // 2)
@given(
    st.dictionaries(st.tuples(IDS, IDS), st.integers(2, 5), min_size=1), st.sampled_from(",;\t|")
)
def test_what_a_csv_writer_wrote_is_read_back(ratings, separator):
    text = io.StringIO()
    rows = [(*pair, value) for pair, value in ratings.items()]
    csv.writer(text, delimiter=separator).writerows([("user", "item", "rating"), *rows])
    frame = read_ratings(io.StringIO(text.getvalue()), comments=False).to_frame()
    assert {(str(user), str(item)): value for user, item, value in frame.to_numpy()} == ratings
