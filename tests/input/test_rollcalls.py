import io

import pandas as pd
import pytest

from twoway import Ratings, read_ratings

WHIP = (
    "rowid\tdate\tvoteno\tBill\tmpid1\tmpid30\tmpid4\t\n"
    '2\t1998-01-05\t1\t"Cats &amp; Dogs Bill\t1\t 5\t 3\t \n'
    "1\t1997-06-01\t1\tHats Bill\t4\t -9\t 2\t \n\n"
)
MPS = (
    "2 divisions\n\nmpid\tfirstname\tsurname\tparty\tURL\n"
    "30\tZo&euml;\tAsh\tLab\t-\n1\tAl\tOak\tCon\t-\n"
)
VOTEVIEW = "congress,chamber,rollnumber,icpsr,cast_code,prob\n" + "".join(
    [f"9,House,1,{100 + code},{code},\n" for code in range(10)]
    + ["9,Senate,1,101,6,\n", "10,House,1,101,6,\n", "9,House,1,99910,1,\n"]
)
ORD = (
    " 999990199 0USA     20000PRESIDENT  1111111111\n"
    " 99  12341 1ALABAMA 10001OAK        0123456789\n"
)


def rows(ratings):
    return list(ratings.to_frame().itertuples(index=False, name=None))


def read(text, **options):
    return read_ratings(io.StringIO(text), **options)


def test_public_whip_with_its_names(tmp_path):
    (tmp_path / "votematrix-1.dat").write_text(WHIP)
    (tmp_path / "votematrix-1.txt").write_text(MPS)
    votes = read_ratings(tmp_path / "votematrix-1.dat")
    hats, cats = "1997-06-01#001", "1998-01-05#001"
    assert rows(votes) == [(1, hats, 0), (1, cats, 1), (4, hats, 1), (30, cats, 0)]
    assert votes.user_info.loc[30].tolist() == ["Zoë Ash", "Lab"]
    assert votes.item_info.loc[cats, "title"] == '"Cats & Dogs Bill'


def test_public_whip_saved_again_as_csv():
    frame = pd.read_csv(io.StringIO(WHIP), sep="\t", quoting=3).iloc[:, -2::-1]
    assert rows(read(frame.to_csv(index=False))) == rows(read(WHIP))


def test_voteview_absences_are_not_votes():
    votes = read(VOTEVIEW)
    first = votes.to_frame().query("item == 'H9-0001'")
    assert dict(zip(first["user"], first["rating"], strict=True)) == {
        101: 1,
        102: 1,
        103: 1,
        104: 0,
        105: 0,
        106: 0,
    }
    assert votes.item_ids.tolist() == ["H10-0001", "H9-0001", "S9-0001"]
    assert "President" in repr(votes)
    assert rows(Ratings.from_frame(pd.read_csv(io.StringIO(VOTEVIEW)))) == rows(votes)


def test_voteview_ids_with_grouped_thousands():
    text = "congress;rollnumber;icpsr;cast_code\n9;1;14.230;6\n9;1;99.910;1\n"
    assert rows(read(text)) == [(14230, "9-0001", 0)]


def test_ord():
    votes = read(ORD)
    assert rows(votes) == [(123, f"99-000{roll}", int(roll < 5)) for roll in range(2, 8)]
    assert votes.user_info.loc[123].tolist() == ["OAK", "Democrat", "ALABAMA"]


def test_code_lists_can_be_amended():
    assert read(ORD, codes={9: "nay", 2: None}).values.tolist() == [1, 1, 0, 0, 0, 0]
    assert read(ORD, codes={7: "present"}).classes.tolist() == ["nay", "present", "yea"]
    assert len(read(WHIP, missing=[1, 5])) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WHIP.replace(" -9", " 7"), "line 3: the code '7'"),
        (WHIP[:-8], "line 3: the division is incomplete"),
        (VOTEVIEW + "9,House,2,101,11,\n", "line 15: the code '11'"),
        (VOTEVIEW + "9,House,1,101,6,\n", "lines 3 and 15"),
        (VOTEVIEW + "9,House,,101,6,\n", "line 15: the item id is missing"),
        (ORD[:-3], "line 2: it has 8 votes, not 10"),
        (ORD + "the end\n", "line 3"),
    ],
    ids=range(7),
)
def test_damage_is_reported(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_real_voteview_files(data_file):
    senate = read_ratings(data_file("S109_votes.csv"))
    assert (len(senate), senate.n_users, senate.n_items) == (62_742, 101, 645)
    assert senate.user_info.loc[49700, "party"] == "Republican"
    assert senate.item_info.loc["S109-0002", "date"] == "2005-01-26"
    house = read_ratings(data_file("hou111kh-first30.ord"))
    assert (house.n_users, house.n_items) == (29, 1647)
    assert house.user_info.loc[20300, "name"] == "BONNER"


@pytest.mark.parametrize("names", ["icpsr,bioname,nominate_dim1", "congress,rollnumber,yea_count"])
def test_voteviews_other_files_point_to_the_votes(names):
    with pytest.raises(ValueError, match=r"Voteview file has no votes"):
        read(f"{names}\n1,2,3\n")


def test_absence_is_a_class_only_while_a_member_sat():
    days = [f"{n}\t1998-01-0{n}\t{n}\tBill" for n in range(1, 6)]
    cells = ["2\t-9\t-9", "-9\t4\t-9", "4\t-9\t-9", "-9\t2\t-9", "-9\t-9\t-9"]
    text = "rowid\tdate\tvoteno\tBill\tmpid1\tmpid2\tmpid3\n"
    text += "\n".join(map("\t".join, zip(days[::-1], cells[::-1], strict=True)))
    votes = read(text, codes={-9: "absent"})
    absent = [(user, item[-1]) for user, item, vote in rows(votes) if vote == "absent"]
    assert (absent, votes.worth) == ([(1, "2"), (2, "3")], None)
    votes = read(ORD.replace("0123456789", "0010699900"), codes={0: "absent", 9: "absent"})
    assert [vote for *_, vote in rows(votes)] == ["yea", "absent", "nay", *["absent"] * 3]


def test_a_party_code_has_four_digits():
    votes = read("  1  90111 0DELAWAR1275  ASH        1616\n")
    assert votes.user_info.loc[901].tolist() == ["ASH", "1275", "DELAWAR"]


def test_the_encoding_reaches_the_members(tmp_path):
    (tmp_path / "votes.csv").write_text(VOTEVIEW)
    (tmp_path / "members.csv").write_text("icpsr,bioname,party_code\n101,Zoë,1\n", "latin-1")
    with pytest.raises(ValueError, match=r"members\.csv: line 2.*encoding="):
        read_ratings(tmp_path / "votes.csv")
    assert read_ratings(tmp_path / "votes.csv", encoding="latin-1").user_info.name[101] == "Zoë"


@pytest.mark.parametrize(("indent", "state"), [("  ", "DELAWAR"), ("", "DELAWAR"), ("  ", " " * 7)])
def test_the_first_senate(indent, state):
    text = "".join(f"{indent}1{id_:5}11 0{state}500001READ       169\n" for id_ in (507, 7762))
    votes = read(text)
    assert (votes.user_ids.tolist(), votes.values.tolist()) == ([507, 7762], [1, 0, 1, 0])
