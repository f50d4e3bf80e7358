import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from twoway import read_ratings
from twoway.readers import read_pairs, read_table, source

ROWS = [("NA", "007", 3.5), ("NA", "7", 1.0), ("Zoë", "007", 5.0), ("Zoë", "Up", 1.0)]
FRAME = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
BARE = CLEAN.partition("\n")[2]
WIDE = "user,007,7,Up\nNA,3.5,1,\nZoë,5,,1\n"


@pytest.fixture
def save(tmp_path):
    def write(contents, name="votes.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


def rows(ratings):
    return sorted(ratings.to_frame().itertuples(index=False, name=None))


def read(text, **options):
    return read_ratings(io.StringIO(text), **options)


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("folder/votes.csv", data)
    return packed.getvalue()


SAVED = {
    "as it is": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.strip,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n  \n"),
    "rows of separators": lambda text: text.replace("\n", "\n,,\n"),
    "title": lambda text: "Film club\nSpring, 2024\n\n" + text if text != WIDE else "Club\n" + text,
    "padded title": lambda text: "Film club,,\n,,\n" + text,
    "remark": lambda text: "# exported today\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "colons": lambda text: text.replace(",", "::"),
    "bars": lambda text: text.replace(",", "|"),
    "padding": lambda text: text.replace(",", " , "),
    "trailing separators": lambda text: text.replace("\n", ",\n"),
    "quotes": lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode(), 1),
    "xz": lambda text: lzma.compress(text.encode()),
    "zip": zipped,
}


@pytest.mark.parametrize("text", [CLEAN, BARE, WIDE], ids=["header", "bare", "wide"])
@pytest.mark.parametrize("way", SAVED)
def test_however_it_is_saved(save, text, way):
    assert rows(read_ratings(save(SAVED[way](text)))) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.assign(timestamp=1, remark='a, "b"\nc').iloc[:, ::-1].to_csv(index=False),
        "User ID,movieId,Stars\n" + BARE,
        "user_id:token,item_id:token,rating:float\n" + BARE,
        "wer,was,note\n" + BARE,
        pd.DataFrame(ROWS).to_csv(index=False),
        BARE.replace("\n", ",881250949\n"),
        CLEAN.replace(",", "   "),
        CLEAN + CLEAN,
        '"user","item","rating"\n'
        + "".join(f'"{k + 1}",{line}\n' for k, line in enumerate(BARE.split())),
        "user\titem\trating\ttitle\n" + BARE.replace(",", "\t").replace("\n", '\t"Lone quote\n'),
        "item,NA,Zoë\n007,3.5,5\n7,1,\nUp,,1\n",
        ",007,7,Up\nNA,3.5,1,?\nZoë,5,NA,1\nTotal,8.5,1,1\n",
        "name,party,007,7,Up,Total\nNA,Lab,3.5,1,,4.5\nZoë,Con,5,,1,6\n",
    ],
)
def test_however_it_is_laid_out(text):
    assert rows(read(text)) == ROWS


def test_parquet_and_excel(tmp_path):
    matrix = FRAME.pivot(index="user", columns="item", values="rating")
    for frame in (FRAME.set_index("user"), matrix):
        frame.to_parquet(tmp_path / "votes.parquet")
        frame.to_excel(tmp_path / "votes.xlsx", startrow=2, startcol=1)
        assert rows(read_ratings(tmp_path / "votes.parquet")) == ROWS
        assert rows(read_ratings(tmp_path / "votes.xlsx")) == ROWS


def test_a_workbook_of_several_tables_needs_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="old")
        FRAME.to_excel(book, sheet_name="new")
    with pytest.raises(ValueError, match=r"sheet='old'.*sheet='new'"):
        read_ratings(tmp_path / "book.xlsx")
    assert rows(read_ratings(tmp_path / "book.xlsx", sheet="new")) == ROWS


def test_options_settle_what_the_file_cannot(save):
    text = FRAME.set_axis(["a", "b", "c"], axis=1).assign(d=0).iloc[:, ::-1].to_csv(index=False)
    assert rows(read(text, user="a", item="b", rating="c")) == ROWS
    assert rows(read(text.partition("\n")[2], user=3, item=2, rating=1)) == ROWS
    assert rows(read(CLEAN.replace(",", "~"), separator="~")) == ROWS
    assert rows(read_ratings(save(CLEAN.encode("cp1252")), encoding="cp1252")) == ROWS
    assert rows(read("a,x,good\na,y,bad", codes={"good": 1, "bad": 0})) == [
        ("a", "x", 1),
        ("a", "y", 0),
    ]
    assert rows(read("5,0,3\n0,1,4", layout="wide", missing=0)) == [
        (1, 1, 5),
        (1, 3, 3),
        (2, 2, 1),
        (2, 3, 4),
    ]


@pytest.mark.parametrize(
    "odd", ["007", "+7", " 07", "-07", "7e0", "7.5", "NA", "null", "None", "True", "9" * 30]
)
@pytest.mark.parametrize("n_before", [0, 300])
def test_an_id_is_never_parsed_into_another(odd, n_before):
    text = "user,item,rating\n" + "7,1,1\n" * n_before + f"{odd},1,0\n7,1,1\n"
    assert set(read(text).user_ids) == {"7", odd.strip()}


def test_an_odd_id_deep_in_a_large_file():
    text = "".join(f"{k},1,1\n" for k in range(300_000)) + "x,1,0\n007,1,0\n"
    assert read(text).user_ids[-2:].tolist() == ["007", "x"]


@pytest.mark.parametrize("last", ["", "NA", "no", "0.0"])
def test_an_odd_rating_deep_in_a_large_file(last):
    ratings = read("".join(f"{k},1,1\n" for k in range(300_000)) + f"0,2,{last}\n")
    assert (len(ratings), ratings.classes[ratings.values].sum()) == (
        300_000 + (last in ("no", "0.0")),
        300_000,
    )


def test_whole_number_ids_are_numbers():
    assert read("user,item,rating\n10,-1.0,1\n,,\n2,0.0,0").pairs.to_numpy().tolist() == [
        [2, 0],
        [10, -1],
    ]


@pytest.mark.parametrize("header", ["", "user,page\n", "visitor,url,timestamp\n"])
def test_a_log_of_selections(header):
    clicks = read(header + "a,x\na,x\nb,y\n".replace("\n", ",5\n" if "time" in header else "\n"))
    assert clicks.is_selections
    assert rows(clicks) == [("a", "x", 1), ("a", "x", 1), ("b", "y", 1)]


@pytest.mark.parametrize("moment", ["881250949", "2020-01-31 09:00"])
def test_times_are_not_ratings(moment):
    assert read(f"a,x,{moment}\nb,x,{moment}\n").is_selections


def test_a_matrix_without_ids_keeps_its_labels_and_empty_rows():
    votes = read("red,y,n,y\nred,?,?,?\nblue,n,n,y\nblue,y,y,?\n")
    assert (len(votes), votes.n_users, votes.n_items) == (8, 4, 3)
    assert votes.user_info.iloc[:, 0].tolist() == ["red", "red", "blue", "blue"]


def test_the_summary_says_what_was_left_out():
    summary = repr(read("Film club\n" + CLEAN + "NA,7,1\nbob,7,\nbob,Up,n/a\n"))
    assert "the text above line 2; 2 missing ratings; 1 repeated rating" in summary


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "empty"),
        ("user,item,rating\n", "no ratings"),
        ("Title\n\n" + CLEAN + "\n,,\nNA,7,2\n", "lines 5 and 10: .*duplicates="),
        (CLEAN + ",Up,1\n", "line 6: the user id is missing"),
        (CLEAN + "bob,Up,good\n", "line 6: the rating 'good'"),
        (CLEAN + "bob,Up,3,5\n", "line 6: it has 4 fields"),
        (CLEAN + "a,b,1\n" * 200 + "bob,Up,3,5\n", "line 206: it has 4 fields"),
        ("a,x,3,5\na,y,4\nb,x,2,5\n", "lines 2 and 1"),
        (CLEAN + '"bob,Up,1\nann,Up,2\n', "line 6: a quote is not closed"),
        ('user,item,rating,title\na,x,1,"Up\na,y,0,"Jaws\nb,x,1,Heat\n', "line 2: a quote"),
        (CLEAN.encode("cp1252"), "line 4: .*encoding="),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cannot be unpacked"),
        (b"PAR1\0\0", "Parquet"),
        (b"\x89PNG\0\0\0", "text"),
        ("a,b,c,d\nw,x,1,2\n", "layout="),
        ("item,rating,date\nx,1,2024-01-01\n", "cannot tell .*user="),
        ("user,item,rating,rating\na,x,1,2\n", "two columns"),
        ("user,item,device\na,x,phone\n", "rating=False"),
        ("wer,was,wie\na,x,A\na,y,B\nb,x,A\n", "line 1: .*header="),
        ("0,1,2\n5,5,1\n5,6,0\n", "line 1: .*header="),
        (",0,1,2\n0,1,2,5\n1,1,3,4\n", "layout="),
        ("judge,Q1,Q2\na,1,0\nb,0,1\n", "layout="),
        ("student,question,ok,try\n1,1,1,1\n2,2,0,1\n", "layout="),
        ("1,1,5,2\n1,2,3,2\n1,3,4,1\n2,1,1,1\n", "layout="),
        ("user,x,y,z\na,5,0,3\nb,0,1,4\n", "missing=0"),
        ("user,x,y,z\na,5,1,3\nb,2,oops,4\nc,1,1,1\n", "line 3: the rating 'oops'"),
        ("".join(f"a,1,{k}\n" for k in range(300)), "threshold="),
        ("a," * 100_001 + "a\n", "100,000 columns"),
        ("user,item,rating" + ",x" * 9000 + "\n" + "a,b,1\n" * 9000, "far more fields"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_doubtful_file_names_itself_its_line_and_the_cause(save, contents, message):
    with pytest.raises(ValueError, match=rf"votes\.csv: .*{message}"):
        read_ratings(save(contents))


@pytest.mark.parametrize("way", ["as it is", "gzip", "zip"])
def test_a_file_past_the_limit_is_refused(save, monkeypatch, way):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="limit is 1,000"):
        read_ratings(save(SAVED[way](CLEAN * 100)))


@pytest.mark.parametrize("header", ["", "user,item\n", "Title\nUser ID;Movie\n"])
def test_pairs_stay_in_the_order_of_the_file(header):
    text = header + "new,thing\n2,007\n1,7\n2,007\n".replace(",", ";" if ";" in header else ",")
    expected = [["new", "thing"], ["2", "007"], ["1", "7"], ["2", "007"]]
    assert read_pairs(io.StringIO(text)).to_numpy().tolist() == expected


@pytest.mark.parametrize("text", [CLEAN, BARE])
def test_pairs_from_a_file_of_ratings(text):
    pd.testing.assert_frame_equal(read_pairs(io.StringIO(text)), FRAME[["user", "item"]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("me,Up,5", [5]),
        ("me;Up;3,5\nme;7;3,5\nme;x;\n", [3.5, 3.5]),
        ("user,item,rating\nme,Up,1\nme,7,5\nme,x,NA", [1, 5]),
        ("user,Up,7,x\nme,5,1,", [5, 1]),
    ],
)
def test_a_newcomer_is_read_as_written(text, expected):
    table = read_table(io.StringIO(text))
    assert table["rating"].tolist() == expected
    both = read(CLEAN).extend(table["user"], table["item"], table["rating"]).to_frame()
    assert np.sort(both.query("user == 'me'")["rating"]).tolist() == sorted(expected)


@pytest.mark.parametrize(("codes", "expected"), [(None, [1, 2]), ({1: "y", 2: "n"}, ["y", "n"])])
@pytest.mark.parametrize("gap", [9, "skipped"])
def test_a_newcomer_may_have_missing_values(gap, codes, expected):
    text = f"user,item,rating\nme,x,1\nme,y,{gap}\nme,z,2"
    table = read_table(io.StringIO(text), codes=codes, missing=gap)
    assert table["item"].tolist() == ["x", "z"]
    assert table["rating"].tolist() == expected
