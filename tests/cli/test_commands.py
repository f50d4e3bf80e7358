import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import twoway
from twoway.cli import main, options

pytestmark = pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")
SHORT = "--chains 1 --burn-in 3 --samples 3"


def test_predictions_are_the_librarys_in_the_files_order(model, run):
    result = run("predict model.npz - --interval 0.9", "u1,i0\nu0,i0\nnobody,i0\nu1,i0\n")
    table = result.table()
    assert list(table) == ["user", "item", "prediction", "probability", "lower", "upper"]
    assert table.user.tolist() == ["u1", "u0", "nobody", "u1"]
    assert table.prediction[:2].tolist() == ["no", "yes"]
    with pytest.warns(twoway.UnknownIdWarning):
        expected = twoway.load("model.npz").predict_rating(table[["user", "item"]])
    np.testing.assert_allclose(table.probability, expected)
    assert re.fullmatch(r"Warning: 1 unknown user \('nobody'\).* fold-in .*\n", result.stderr)


def test_recommend_gives_as_many_as_are_unrated(model, run):
    assert run("recommend model.npz u3").table().item.tolist() == ["i3"]
    assert len(run("recommend model.npz u3 --include-seen").table()) == 10
    assert run("recommend model.npz u3 u4").table().user.tolist() == ["u3", "u4"]
    assert len(run("recommend model.npz --all").table()) == 20


def test_a_newcomer_is_asked_folded_in_and_served(model, run):
    before = Path("model.npz").read_bytes()
    asked = run("questions model.npz me -n 4").table().item
    assert asked[0] not in set(run(f"questions model.npz me --skip {asked[0]}").table().item)
    answers = "".join(f"me,{item},{'YES' if int(item[1:]) % 2 else 'n'}\n" for item in asked)
    assert "new users: 1; new items: 0" in run("fold-in model.npz - -o new.npz", answers).stderr
    best = run("recommend new.npz me -n 5").table().item
    assert all(int(item[1:]) % 2 and item not in set(asked) for item in best)
    assert Path("model.npz").read_bytes() == before


def test_fold_in_reads_stars_as_the_fit_did(run, refuse):
    run("fit - -o m.npz --model item-frequency --threshold 4", "a,x,5\na,y,2\nb,x,1\n")
    run("fold-in m.npz - -o m.npz --missing 9", "c,z,4\nc,x,9\nd,z,5\n")
    assert run("predict m.npz -", "a,z\na,x\n").table().probability.tolist() == [1, 0.5]
    assert "line 2: the rating 'so-so'" in refuse(
        "fold-in m.npz - -o n", "user,item,rating\nc,y,so-so\n"
    )


def test_groups_by_user_item_and_table(model, run):
    users = run("groups model.npz --shares").table()
    assert list(users) == ["user", "group", "membership", "group_0", "group_1"]
    assert (users.user.str[1:].astype(int) % 2).groupby(users.group).nunique().tolist() == [1, 1]
    assert len(run("groups model.npz --items").table().item) == 20
    table = run("groups model.npz --table").table(index_col="user_group")
    np.testing.assert_allclose(table, twoway.load("model.npz").rating_table_)


def test_groups_and_lists_carry_names_parties_and_titles(run):
    votes = twoway.datasets.senate()
    titles = pd.DataFrame({"title": [f"Bill {n}" for n in votes.item_ids]}, votes.item_ids)
    twoway.VariationalURP(2, random_state=0).fit(replace(votes, item_info=titles)).save("m.npz")
    assert list(run("groups m.npz").table())[:4] == ["user", "name", "party", "state"]
    counts = run("groups m.npz --by party").table(index_col="party")
    assert counts.sum(axis=1).to_dict() == {"Republican": 56, "Democrat": 46}
    best = run("recommend m.npz Akaka").table()
    assert best.title.tolist() == [f"Bill {n}" for n in best.item]
    assert len(run("groups m.npz --table").table()) == votes.n_items


def test_evaluate_sets_the_scenarios_beside_the_baselines(run):
    line = "evaluate votes.csv --new-users 3 --new-items 0.2 --repeats 1 --burn-in 9 --samples 9"
    scores = run(line).table(index_col=["scenario", "model"]).perplexity.unstack()
    assert set(scores.index) == {"new_item", "new_user", "either_new", "both_new"}
    assert set(scores) == {"two-way", "offsets", "item-frequency", "user-frequency", "naive"}
    assert set(scores.idxmin(axis=1)) == {"two-way"}


def test_a_log_of_two_columns_goes_to_the_mixture(run):
    run("fit clicks.csv -o m.npz")
    assert type(twoway.load("m.npz")) is twoway.IterativeMixture
    run("fold-in m.npz - -o m.npz", "me,i1\nme,i3\n")
    assert all(int(item[1:]) % 2 for item in run("recommend m.npz me -n 5").table().item)
    assert np.diff(run("predict m.npz -", "me,i0\nme,i5\n").table().probability) > 0
    scores = run("evaluate clicks.csv -n 2 --repeats 1").table(index_col="model")
    assert scores.recall["mixture"] > scores.recall["popularity"]


@pytest.mark.parametrize("name", options.MODELS)
def test_every_model_can_be_chosen(name, run):
    file = "clicks.csv" if name in ("mixture", "popularity") else "votes.csv"
    is_gibbs = "n_burn_in" in getattr(twoway, options.MODELS[name])().get_params()
    run(f"fit {file} -o m.npz --model {name} {SHORT * is_gibbs}")
    assert type(twoway.load("m.npz")).__name__ == options.MODELS[name]
    assert len(run("recommend m.npz u0 -n 1").table()) == 1


def test_the_seed_decides_and_the_backend_does_not(run):
    def predictions(more):
        run(f"fit votes.csv -o m.npz --published --set hellinger_tol=None {SHORT} {more}")
        return run("predict m.npz votes.csv").table().probability

    np.testing.assert_allclose(predictions(""), predictions("--backend reference"), atol=1e-6)
    assert twoway.load("m.npz").get_params()["backend"] == "reference"
    assert not np.allclose(predictions(""), predictions("--seed 1"))


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("p,q,r\n1,x,a\n0,y,a\n1,x,b\n", "--user r --item 1 --rating p"),
        ("a\tx\t1\na\ty\t0\nb\tx\t1\n", r"--no-header --layout long --separator '\t'"),
        ("1,x,a\n0,y,a\n1,x,b\n", "--user 2 --item 1 --rating 0"),
        ("x,y,7\n1,0,a\n1,,b\n", "--layout wide --header --user 7"),
        ("a,x,5\na,y,2\nb,x,4\nb,y,0\n", "--threshold 4 --missing 0"),
        ("a,x,A\na,y,B\nb,x,C\n", "--positive A --positive C"),
        ("a,x,0\na,x,1\na,y,0\nb,x,1\n", "--duplicates last"),
        ("a,x,1,9\na,x,0,8\na,y,0,8\nb,x,1,8\n", "--duplicates last --time 3"),
        (",a,b,n\nx,1,1,2\ny,0,,1\n", "--rows items --ignore n"),
        ("who,x,y,z\n,X,Y,Z\na,1,0,1\nb,1,,0\n", "--header-rows 2 --columns x:y"),
        ("a,x,1\na,y,0\n# a,z,1\nb,x,1\n", "--comments"),
        ("a,x,7\na,y,8\nb,x,7\nb,y,9\n", "--codes 7=yes,8=no --codes 9="),
        ("user,x,y\na,1,0\nb,1,\n", "--layout wide --header"),
        ("user,item,rating,é\na,x,1,\na,y,0,\nb,x,1,\n", "--encoding cp1252"),
    ],
)
def test_reader_options_give_the_clean_ratings(text, flags, run):
    run(f"fit - -o m.npz --model naive {flags}", text.encode("cp1252"))
    rows = twoway.load("m.npz").ratings_.to_frame().to_numpy().tolist()
    assert rows == [["a", "x", 1], ["a", "y", 0], ["b", "x", 1]]


def test_what_was_read_is_shown(run):
    text = "a,x,1\na,y,0\nb,x,0\nb,y,\nc,x,1\nc,y,1\n"
    result = run("fit - -o m.npz --model naive --min-user-ratings 2", text)
    assert result.stderr.splitlines()[:5] == [
        "Read 4 ratings of 2 items by 2 users",
        "  0: 25.0%, 1: 75.0%",
        "  left out: 1 missing rating; 1 user by the filter",
        "  users: 'a', 'c'",
        "  items: 'x', 'y'",
    ]


def test_a_workbook_asks_for_its_sheet(run, refuse):
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet in "2019", "2020":
            pd.read_csv("votes.csv", nrows=int(sheet[2:])).to_excel(
                book, sheet_name=sheet, index=False
            )
    assert "--sheet 2020 for number 2" in refuse("fit book.xlsx -o m.npz")
    run("fit book.xlsx -o m.npz --model naive --sheet 2020")
    assert len(twoway.load("m.npz").ratings_) == 20


def test_stars_get_an_expected_rating_and_unclear_values_a_probability_each(run, refuse):
    run("fit - -o m.npz --model item-frequency", "196;x;3,5\n7;x;5\n7;y;1\n")
    result = run("predict m.npz -", "196.0,x\n")
    assert (
        result.stdout
        == "user,item,prediction,expected_rating,p_1,p_3.5,p_5\n196,x,3.5,4.25,0.0,0.5,0.5\n"
    )
    assert run("recommend m.npz 196").table().item.tolist() == ["y"]
    assert "unknown user ('007')" in run("recommend m.npz 007").stderr
    run("fit - -o m.npz --model item-frequency", "a,x,A\nb,x,B\n")
    assert list(run("predict m.npz -", "a,x\n").table())[2:] == ["prediction", "p_A", "p_B"]
    assert "--positive when you fit" in refuse("recommend m.npz a")


def test_a_model_without_its_ratings(run, refuse):
    run("fit votes.csv -o m.npz --model offsets --without-ratings")
    assert len(twoway.load("m.npz").ratings_) == 0
    assert "Pass --include-seen" in refuse("recommend m.npz u0")


def test_the_demo_beats_its_baselines_and_names_senators(run):
    result = run("demo")
    scores = {
        name: float(re.search(rf"^{name}  +(\S+)", result.stdout, re.M)[1])
        for name in ("TwoWayFactors", "TwoWay", "Offsets", "ItemFrequency", "UserFrequency")
    }
    assert max(scores["TwoWayFactors"], scores["TwoWay"]) < scores["Offsets"]
    assert len(re.findall(r"^\w+ \([DR], \w\w\) .* \d+ of \d+$", result.stdout, re.M)) == 4
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert not result.stderr


def test_reproduce_passes_its_options_on_and_keeps_tables_apart(run, refuse, monkeypatch):
    table, calls = pd.DataFrame({("all", "ours"): {"Two-Way": 1.5}}), []

    def reproduce(name, **given):
        calls.append((name, given["backend"], given["random_state"]))
        return {"one": table} | ({"two": table} if name == "all" else {})

    monkeypatch.setattr(twoway.paper, "reproduce", reproduce)
    assert (
        run("reproduce table3 --seed 2 --backend reference").stdout == "row,all_ours\nTwo-Way,1.5\n"
    )
    assert calls == [("table3", "reference", 2)]
    assert run("reproduce all").table().table.tolist() == ["one", "two"]
    run("reproduce all -o tables")
    assert sorted(path.name for path in Path("tables").iterdir()) == ["one.csv", "two.csv"]
    assert "table6" in refuse("reproduce table99")


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_has_examples(command, run):
    assert re.search(rf"Examples?:\n +twoway {command}", run(f"{command} --help").stdout)


def test_folding_in_keeps_the_seed_that_the_model_was_fitted_with(run):
    run("fit votes.csv -o m.npz --model variational-urp --seed 7")
    run("fold-in m.npz - -o m.npz", "me,i1,yes\n")
    assert twoway.load("m.npz").random_state == 7


def test_a_stated_scale_takes_a_value_that_nobody_had_used(run, refuse):
    rows = "a,x,none\na,y,all\nb,x,all\n"
    run("fit - -o m.npz --model item-frequency", rows)
    assert "--order" in refuse("fold-in m.npz - -o m.npz", "c,z,some\n")
    run("fit - -o m.npz --model item-frequency --order none,some,all", rows)
    said = run("fold-in m.npz - -o m.npz", "c,z,some\nd,z,none\n").stderr
    assert "Read 2 rows\n  ratings: 'some', 'none'\n  users: 'c', 'd'\n  items: 'z'" in said
    assert run("predict m.npz -", "a,z\n").table().expected_rating[0] == 1.5


def test_recommend_ranks_a_given_set(model, run, refuse):
    def listed(flags):
        return run(f"recommend model.npz u0 --include-seen {flags}").table()

    Path("stock.csv").write_text("item,price\ni1,3\ni2,4\ni5,1\n")
    assert listed("--items stock.csv --exclude i5").item.tolist() == ["i2", "i1"]
    assert set(listed("--items i1,i2 --items i3").item) == {"i1", "i2", "i3"}
    assert listed("--by rating").probability.is_monotonic_decreasing
    assert "neither an item nor a file" in refuse("recommend model.npz u0 --exclude sold.txt")


def test_the_lists_of_a_rating_model_are_scored(run, refuse):
    scores = run(f"evaluate votes.csv --ranking --repeats 1 -n 2 {SHORT}").table()
    ndcg = scores.pivot(index="scenario", columns="model", values="ndcg")
    assert set(ndcg.index) == {"known_user", "new_user"}
    assert ndcg.loc["known_user", "two-way"] > ndcg.loc["known_user", "popularity"]
    assert "--held-out does not apply" in refuse("evaluate votes.csv --held-out 2")


def test_blocs_are_described_by_a_file_of_info(run):
    sides = "".join(f"{'odd' if n % 2 else 'even'};u{n}\n" for n in range(22))
    Path("people.csv").write_text("side;user_id\n" + sides)
    run("fit votes.csv -o m.npz --user-info people.csv --burn-in 15 --samples 15")
    blocs = run("groups m.npz --describe --by side").table()
    assert sorted(blocs[["even", "odd"]].to_numpy().tolist()) == [[0, 10], [10, 0]]
    assert list(run("questions m.npz new-bill --item").table()) == ["user", "information"]


def test_the_table_of_unordered_values_has_a_block_for_each(run):
    rows = Path("votes.csv").read_text().replace("u0,i1,no", "u0,i1,abstain")
    run("fit - -o m.npz --burn-in 15 --samples 15", rows)
    assert set(run("groups m.npz --table").table().rating) == {"abstain", "no", "yes"}


@pytest.mark.parametrize(
    ("last", "flags", "name", "reason"),
    [
        ("no", "", "TwoWayFactors", "default for ordered"),
        ("no", "--user-groups 2", "TwoWayFactors", "default for ordered"),
        ("maybe", "--order no,maybe,yes", "TwoWayFactors", "default for ordered"),
        ("maybe", "", "TwoWay", "no order"),
        ("no", "--set tempering=1", "TwoWay", "those settings"),
    ],
)
def test_the_default_model_suits_the_ratings_and_is_named(last, flags, name, reason, run):
    said = run(f"fit - -o m.npz {flags}", f"a,x,yes\na,y,no\nb,x,{last}\n").stderr
    assert type(twoway.load("m.npz")).__name__ == name
    assert re.search(rf"\({name}\), .*{reason}", said)


def test_features_serve_newcomers_with_no_ratings(model, run, refuse):
    Path("items.csv").write_text(
        "item,tags\n" + "".join(f"i{n},all|{'odd' if n % 2 else 'even'}\n" for n in range(20))
    )
    Path("users.csv").write_text(
        "id,age\n" + "".join(f"u{n},{20 + n % 2 * 40}\n" for n in range(20))
    )
    flags = "--item-info items.csv --item-features tags --user-info users.csv --user-features age"
    run(f"fit votes.csv -o m.npz {flags}")
    Path("new.csv").write_text("item,tags\nsequel,odd\n")
    assert "new items: 1" in run("fold-in m.npz --item-info new.csv -o m.npz").stderr
    run("fold-in m.npz - -o m.npz", "user,age,i0,i1,i2\nme,60,no,,no\n")
    assert twoway.load("m.npz").ratings_.user_info.loc["me", "age"] == 60
    chances = run("predict m.npz -", "u1,sequel\nu2,sequel\n").table().probability
    assert chances[0] > 0.6 > 0.4 > chances[1]
    scores = run(f"evaluate votes.csv --known 0 --repeats 1 {flags}").table()
    assert scores.query("model == 'factors' and scenario == 'either_new'").perplexity.item() < 1.7
    assert "has no features" in refuse("fold-in model.npz --item-info new.csv -o n.npz")
    assert "match none" in refuse("fit votes.csv -o n.npz --user-info items.csv")


def test_positions_run_from_left_to_right(model, run, refuse):
    run("fit votes.csv -o m.npz --factors 1")
    table = run("positions m.npz --right u1").table()
    assert (table.user.str[1:].astype(int) % 2).tolist() == [0] * 10 + [1] * 10
    assert (table.lower < table.position).all()
    assert len(run("positions m.npz --items").table().item) == 20
    assert "--model factors" in refuse("positions model.npz")
