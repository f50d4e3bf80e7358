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
        BARE.replace("p01,Q1", "p\u200d01\ufe0f,Q1\u2063"),
        "% bip weighted\n% 150 30 5\n" + BARE.replace(",", " "),
        "  # a note\n" + BARE + "-- the end\n",
        "|user|item|rating|\n|-|-|-|\n|" + BARE.strip().replace(",", "|").replace("\n", "|\n|"),
        WIDE + "Mean,3,3,3,3,3\nSD,1.2,1,1,1,1\n",
        LONG.iloc[:, [1, 0, 2]].to_csv(index=False, header=["restaurant", "critic", "stars"]),
        LONG.iloc[:, [1, 0, 2]].to_csv(index=False, header=["tid", "pid", "vote"]),
    ],
    ids=range(29),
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
        (BARE + "#p99,Q1,3\n", [0]),
        ("user,item,rating\nWho,What,How good\n" + BARE, [0]),
        (HEAD + "\n,1,1,1,1,1\n" + BODY, [0]),
        (STARS.assign(**{"Your gender": STARS.Q1}).iloc[:, [0, 1, 5, 2, 3, 4]].to_csv(), [0]),
    ],
    ids=range(18),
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


FORM = pd.DataFrame({"StartDate": "2024-03-01 10:00", "ResponseId": STARS.index, "Email": ""})
THIRDS = RNG.integers(1, 4, N)


@pytest.mark.parametrize(
    "name", ["gender_code", "AgeBand", "Which year are you in?", "hand", "Sex (1=M)"]
)
def test_a_column_about_the_person_is_asked_about(name):
    assert rows(following(beside(**{name: STARS.Q1}), 0)) == RIGHT


def test_a_short_code_list_beside_titles_is_asked_about():
    films = STARS.set_axis(["Ice Age", "Up", "Jaws", "Heat", "Elf"], axis=1)
    assert read(films.to_csv()).n_items == 5
    assert following(beside(films.mask(films == 3, 6), Klasse=THIRDS), 0).n_items == 5


@pytest.mark.parametrize(
    ("header", "choices"),
    [
        (
            "StartDate,ResponseId,Email,Q1,Q2,Q3,Q4,Q5,Q6\nStartDate,Id,Mail,A,B,C,D,E,Your age?",
            [0],
        ),
        ("Start Date,Respondent ID,Email,Rate,,,,,Age\n,,,Q1,Q2,Q3,Q4,Q5,Response", [0]),
    ],
    ids=["Qualtrics", "SurveyMonkey"],
)
def test_a_form_has_empty_fields_and_questions_in_a_second_row(header, choices):
    body = FORM.join(STARS.reset_index(drop=True)).assign(age=STARS.Q1.to_numpy())
    assert (
        rows(following(header + "\n" + body.to_csv(header=False, index=False), *choices)) == RIGHT
    )


def test_polis_without_its_later_counts():
    assert len(read("participant,group-id,n-votes,0,1\n0,1,2,1,0\n1,0,2,-1,0\n")) == 4


@pytest.mark.parametrize("code", [9, -8, 98])
def test_a_code_for_no_answer_is_asked_about(code):
    assert rows(following(WIDE + "p99" + f",{code}" * 5, 0)) == RIGHT


def test_so_it_is_in_a_long_table():
    text = "user,item,rating\n" + "".join(f"u{n // 5},i{n % 5},{1 + n % 4}\n" for n in range(150))
    assert following(text + "u99,i0,-99\n", 0).classes.tolist() == [1, 2, 3, 4]


def test_a_rating_with_a_remark_is_not_called_missing():
    with pytest.raises(InputError, match="'4 stars' is not a number") as caught:
        read(BARE + "p99,Q1,4 stars\n")
    assert not caught.value.advice


def test_a_scale_with_words_at_its_ends():
    text = STARS.replace({1: "1 - bad", 5: "5 - good"}).to_csv()
    assert following(text, 0).values.tolist() == [stars - 1 for *_, stars in RIGHT]


def test_a_heading_spans_the_columns_of_its_question():
    text = "id,Taste,,Look,\n,A,B,A,B\nann,1,2,3,4\nbob,5,4,3,2\n"
    assert read(text).item_ids.tolist() == ["Look A", "Look B", "Taste A", "Taste B"]


def test_a_total_that_adds_up_the_ids_too():
    assert rows(read("user,item,rating\na,1,5\nb,2,3\nTotal,3,8")) == [("a", 1, 5), ("b", 2, 3)]


@pytest.mark.parametrize(
    "text", ["ann Up ok\nbob Up bad\ncy Elf ok", "aGk==,x,1\nYg==,x,0\nYw==,y,1"]
)
def test_a_table_of_words_is_not_taken_for_prose(text):
    assert len(read(text)) == 3


def test_a_joiner_stays_where_it_shapes_a_word():
    assert read("می\u200cرود,x,1\nمیرود,x,0\n").n_users == 2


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
        ("Dear Ann,\nthanks, that helps.\nBest, Bob\n", "not a table"),
        ("Roses are red\nViolets are blue\n", "not a table"),
        ("a = 1\nb = 2\n", "not a table"),
        ("(1, 2, 5)\n(1, 3, 4)\n", "not a table"),
        ("2024-01-02 10:00:01,120 INFO started\n" * 2, "log"),
        ("3 qid:1 1:1 2:1\n", "LIBSVM"),
        ("2\n1,Ann\n2,Bob\n5,5,2\n3,1,2\n2,2,1\n", "PrefLib"),
        ("timestamp,comment-id,author-id,agrees\n1,0,0,5\n", "Polis file has no votes"),
        ("movieId,title,genres\n1,Up,Comedy\n", "MovieLens file has no votes"),
    ],
    ids=range(20),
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
