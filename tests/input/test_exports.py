"""Real exports are read right, or refused with advice that leads to the right result."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.io import mmwrite

from twoway import Ratings, read_ratings
from twoway.ratings.errors import InputError

RNG = np.random.default_rng(0)
N = 30
STARS = pd.DataFrame(
    RNG.integers(1, 6, (N, 5)),
    pd.Index([f"p{n:02}" for n in range(N)], name="id"),
    [f"Q{n}" for n in range(1, 6)],
)
LONG = STARS.stack().rename_axis(["user", "item"]).reset_index(name="rating")
WIDE, BARE = STARS.to_csv(lineterminator="\n"), LONG.to_csv(index=False, header=False)
HEAD, _, BODY = WIDE.partition("\n")
WORDS = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]
LIKERT = STARS.map(lambda stars: WORDS[stars - 1])


def rows(ratings):
    return sorted(ratings.to_frame().itertuples(index=False, name=None))


RIGHT = rows(Ratings.from_frame(LONG))


def read(text, **options):
    return read_ratings(io.StringIO(text), **options)


def following(text, *choices, **options):
    """Read the text, taking the advice of each error in turn: its first, its second, and so on."""
    for choice in choices:
        with pytest.raises(InputError) as caught:
            read(text, **options)
        options |= list(caught.value.advice.values())[choice]
    return read(text, **options)


def beside(frame=STARS, **columns):
    return frame.assign(**columns).to_csv()


@pytest.mark.parametrize(
    "text",
    [
        beside(age=RNG.integers(18, 80, N), town=RNG.choice(["Ely", "Rye"], N)),
        beside(Total=STARS.sum(axis=1)) + "Mean,3,3,3,3,3,15\n",
        STARS.reset_index(names="name").assign(party="Red").iloc[:, [1, 2, 3, 4, 5, 6, 0]].to_csv(),
        "Who,Answers,,,,\n" + WIDE,
        HEAD + "\nYour id,Tea?,Rain?,Maps?,Cats?,Hats?\n" + BODY,
        f"```csv\n{WIDE}```\n",
        "# A survey\n" + WIDE.replace("p10", "# the second day\np10") + "% the end\n",
        "|" + f"{HEAD}\n{'---,' * 5}---\n{BODY}".strip().replace(",", "|").replace("\n", "|\n|"),
        WIDE + WIDE,
        WIDE + ",,,,,\nSource: our survey,,,,,\n",
        LONG.pivot_table(index="user", columns="item").to_csv(),
        LONG.pivot_table("rating", "user", "item", margins=True).to_csv(),
        STARS.reset_index().to_csv(index_label="#"),
        "id,How good?,,,,\n" + WIDE.removeprefix("id"),
        "# From,To,Weight\n" + BARE,
        LONG.set_axis(["id", "item", "resp"], axis=1).assign(wave=1).to_csv(index=False),
        HEAD + "\n,stars,stars,stars,stars,stars\n" + BODY,
        STARS.T.rename_axis("item").to_csv(),
        "# user,item,rating\n" + BARE,
        "user,item,rating\n" + BARE + "Total,,450\n",
        BARE.replace("p01,Q1", "p01\u200b,\ufeffQ1").replace("p02,Q2", "\u00a0p02,Q\u00ad2"),
        LONG.rename(columns={"user": "id"}).to_csv(index=False),
    ],
    ids=range(22),
)
def test_read_by_the_rules(text):
    assert rows(read(text)) == RIGHT


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        (beside(gender=RNG.integers(1, 3, N), education=RNG.integers(1, 6, N)), [0]),
        (beside(Geschlecht=RNG.integers(1, 3, N)), [0]),
        (beside(kids=RNG.integers(0, 10, N), pets=RNG.integers(0, 10, N)), [0]),
        (beside(overall=STARS.mean(axis=1)), [0]),
        (beside(agreed=RNG.choice(["yes", "no"], N)), [0]),
        (STARS.rename_axis(None).assign(who=STARS.index).to_csv(index=False), [0]),
        ("user,item,rating\n,,stars\n" + BARE, [0]),
        (LONG.rename(columns={"user": "id"}).assign(rater=1).to_csv(index=False), [0]),
        (BARE + "# p01,Q1,9\n", [0]),
        (WIDE + "p99,99,99,99,99,99\n", [0]),
        (WIDE + "p99,0,0,0,0,0\n", [0]),
        (BARE + "p01,Q6,skipped\np01,Q7,refused\n", [0, 0]),
        (LONG.rename(columns={"user": "case_id"}).assign(session=1).to_csv(index=False), [0]),
        (LONG.assign(date="2020-01-02").to_csv(index=False) + "p00,Q1,9,2020-01-01\n", [0]),
    ],
    ids=range(14),
)
def test_the_advice_leads_to_the_right_result(text, choices):
    assert rows(following(text, *choices)) == RIGHT


def test_the_other_advice_keeps_a_column_that_only_looks_odd():
    assert following(beside(education=STARS.Q1), 1).n_items == 6


def test_a_large_column_among_the_items_is_not_dropped_unasked():
    text = STARS.assign(Q3=STARS.Q3 * 20).to_csv()
    assert following(text, 0).item_ids.tolist() == ["Q1", "Q2", "Q4", "Q5"]


def test_advice_on_repeated_rows_holds_when_they_are_items():
    ratings = following("film,Ann,Bob,Cy\nHeat,1,2,3\nHeat,4,5,1\nUp,1,1,2\n", 1, 0)
    assert (ratings.user_ids.tolist(), ratings.n_items) == (["Ann", "Bob", "Cy"], 3)


def test_a_survey_in_words():
    text = beside(LIKERT, town=RNG.choice(["Ely", "Rye"], N), smokes=RNG.choice(["yes", "no"], N))
    ratings = following(text, 0, order=WORDS)
    assert ratings.values.tolist() == [stars - 1 for *_, stars in RIGHT]
    assert list(ratings.user_info) == ["town", "smokes"]


def test_a_count_beside_continuous_ratings():
    jokes = RNG.uniform(-10, 10, (9, 8)).round(2)
    text = pd.DataFrame(np.c_[RNG.integers(3, 9, 9), jokes]).to_csv(index=False, header=False)
    assert following(text, 0, threshold=0).values.tolist() == (jokes >= 0).ravel().tolist()


def test_plain_matrices_raise_no_doubts():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        shape = rng.choice([6, 20, 200]), rng.choice([3, 8, 60])
        stars = (3.5 + rng.normal(0, 0.6, shape[1]) + rng.normal(0, 1, shape)).round().clip(1, 5)
        frame = pd.DataFrame(stars).mask(rng.random(shape) < rng.choice([0, 0.5])).add_prefix("q")
        assert len(read(frame.to_csv(index_label="user"))) == frame.count().sum()


def test_a_panel_keeps_its_waves_apart_or_takes_the_later():
    text = pd.concat([STARS.assign(wave=2), (6 - STARS).assign(wave=1)]).to_csv()
    apart = following(text, 0)
    assert (apart.n_users, apart.n_items, apart.user_ids[1]) == (2 * N, 5, "p00/2")
    assert rows(following(text, 1)) == RIGHT


def test_polis_and_qualtrics_are_known_by_their_headers():
    polis = "participant,group-id,n-comments,n-votes,n-agree,n-disagree,0,1\n"
    polis += "0,1,0,2,1,0,1,0\n1,0,1,2,0,1,-1,0\n"
    right = [(0, 0, 1), (0, 1, 0), (1, 0, -1), (1, 1, 0)]
    frame = pd.read_csv(io.StringIO(polis)).rename(columns={"0": 0, "1": 1})
    assert rows(read(polis)) == rows(Ratings.from_matrix(frame)) == right
    tags = ["_recordId", *(f"QID{n}" for n in range(5)), "status"]
    marks = ",".join(f'"{{""ImportId"":""{tag}""}}"' for tag in tags)
    text = f"{HEAD},Kind\nId,A?,B?,C?,D?,E?,Type\n{marks}\n" + BODY.replace("\n", ",3\n")
    assert rows(read(text)) == RIGHT


@pytest.mark.parametrize("options", [{}, {"duplicates": "last"}, {"rows": "items"}])
def test_two_columns_of_one_name_are_never_merged(options):
    with pytest.raises(InputError, match="two columns are named 'Sam'") as caught:
        read(",Ann,Sam,Bea,Sam\nUp,4,5,,2\nJaws,,1,3,4\n", **options)
    assert not caught.value.advice


@pytest.mark.parametrize(
    ("new", "old"),
    [
        (10, 9),
        ("2020-01-02", "2019-12-31 23:00"),
        ("13/1/2020", "31/12/2019"),
        ("1/13/20", "9/3/19"),
    ],
)
def test_the_last_rating_is_the_latest(new, old):
    frame = pd.DataFrame({"user": "a", "item": "x", "rating": [5, 1], "timestamp": [new, old]})
    assert rows(read(frame.to_csv(), duplicates="last")) == [("a", "x", 5)]
    assert rows(Ratings.from_frame(frame, duplicates="last")) == [("a", "x", 5)]
    assert rows(read(frame.to_csv(), duplicates="last", time=False)) == [("a", "x", 1)]


def test_a_time_that_could_be_either_is_refused():
    with pytest.raises(InputError, match="line 2: the time '01/02/2020'"):
        read("user,item,rating,date\na,x,5,01/02/2020\na,x,1,02/01/2020\n", duplicates="last")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"user": "a", "item": "x", "stars": 5}\n' * 3, "JSON"),
        ("<html><table><tr><td>a,b,1</td></tr></table>", "HTML"),
        ("% votes\n@relation v\n@data\ny,n,y\n", "ARFF"),
        ("1 3:1 7:1\n0 2:1 7:1\n", "LIBSVM"),
        (
            "Dear all\nhere are the votes\nof last week\nas I promised you then\nbest wishes",
            "table",
        ),
        (HEAD, "no ratings"),
        ("1.23457E+11,x,1\n1.23457E+11,y,0\n", "rounded"),
        (LONG.to_csv(header=False), "first three columns"),
        ("id,visit,item,rating\n1,1,x,1\n2,2,y,0\n", "cannot tell .*user='id'"),
        ("A note, and no table.\nIt has commas, as prose does.\n", "not a table"),
        ("milk,bread,eggs\nmilk,jam\nbeer,chips,milk\n", "not a table"),
    ],
    ids=range(11),
)
def test_what_is_no_table_of_ratings_is_refused_as_what_it_is(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (BARE, {"sheet": 1}),
        (BARE, {"members": "names.txt"}),
        (BARE, {"layout": "long", "ignore": [0]}),
        (WIDE, {"layout": "wide", "rating": "Q1"}),
        ("a,x\nb,y\n", {"missing": 0}),
        ("congress,rollnumber,icpsr,cast_code\n1,1,1,1\n", {"user": "congress"}),
    ],
    ids=range(6),
)
def test_an_option_that_does_not_apply_is_an_error(text, options):
    with pytest.raises(InputError, match=f"{list(options)[-1]}= does not apply"):
        read(text, **options)


def test_what_numpy_and_scipy_write():
    table, right = np.array([[1, 1, 5], [1, 20, 3], [100000, 1, 4]]), io.BytesIO()
    np.savetxt(text := io.StringIO(), table, header="user item rating")
    mmwrite(right, sparse.coo_array((table[:, 2], (table[:, 0] - 1, table[:, 1] - 1))))
    for written in text.getvalue(), right.getvalue().decode():
        assert read(written).to_frame().to_numpy().tolist() == table.tolist()


def test_a_number_is_one_id_in_any_notation():
    assert read("11,1,1\n１１,2,0\n1.1E+01,3,1\n").user_ids.tolist() == [11]


def test_frames_and_their_files_agree(tmp_path):
    numbered = STARS.set_axis(range(10001, 10001 + 7 * N, 7))
    assert rows(read_ratings(io.BytesIO(numbered.to_parquet()))) == rows(read(numbered.to_csv()))
    assert rows(Ratings.from_matrix(pl.from_pandas(STARS.reset_index()))) == RIGHT
    LONG.to_parquet(tmp_path / "folder", partition_cols=["item"])
    LONG.set_index("user", drop=False).to_parquet(tmp_path / "twice.parquet")
    STARS.to_excel(tmp_path / "book.ods")
    for name in "folder", "twice.parquet", "book.ods":
        assert rows(read_ratings(tmp_path / name)) == RIGHT
