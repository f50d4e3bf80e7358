"""Lists and neighbours that heed who picks what."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from examples import all_pairs, quick, short_runs
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from tastes import by_genre, camp

import twoway
from twoway import Ratings
from twoway.evaluation.ranking import evaluate_ranking
from twoway.mixture import regression

pytestmark = [short_runs, pytest.mark.filterwarnings("error::twoway.UnknownIdWarning")]

TABLE = by_genre()
MODELS = {
    "TwoWayFactors": twoway.TwoWayFactors(random_state=0, n_jobs=1),
    "TwoWay": quick(twoway.TwoWay, n_burn_in=60),
    "VariationalURP": twoway.VariationalURP(2, tol=1e-4, random_state=0),
}
tasteful = pytest.mark.parametrize("name", MODELS)
main_two = pytest.mark.parametrize("name", ["TwoWayFactors", "TwoWay"])
ANN = [("ann", item, 1 - camp(item)) for item in range(1, 25, 4)]  # of genre 1 and camp 0


@cache
def fitted(name):
    return clone(MODELS[name]).fit(TABLE)


@tasteful
def test_a_list_has_what_she_would_pick_and_the_rating_alone_does_not(name):
    def in_her_genre(by):
        lists = fitted(name).recommend(range(240), 5, by=by)
        return np.mean(lists.user % 4 == lists.item % 4)

    assert in_her_genre("score") > 0.9
    assert in_her_genre("rating") < 0.5


@main_two
def test_a_newcomer_gets_what_she_would_pick_and_like(name):
    best = fitted(name).fold_in(ANN).recommend("ann", 5)
    assert best.columns.tolist() == ["item", "probability", "score"]
    assert (best.item % 4 == 1).all()
    assert (camp(best.item) == 0).all()


@tasteful
def test_the_score_is_a_chance_of_a_pick_times_that_of_a_like(name):
    model = fitted(name)
    whole = model.recommend(7, 120, exclude_seen=False)
    assert_allclose(whole.probability, model.predict_rating(all_pairs([7], whole.item)), atol=1e-5)
    assert (whole.score / whole.probability).sum() == pytest.approx(1)
    assert whole.score.is_monotonic_decreasing
    for n in 1, 3, 20:  # for which only some items are scored
        assert_frame_equal(model.recommend(7, n, exclude_seen=False), whole[:n])


def test_a_like_of_stars_is_a_rating_above_the_mean():
    stars = TABLE.assign(rating=np.where(TABLE.rating, 4, 2) + TABLE.item % 3 // 2)
    model = clone(MODELS["TwoWay"]).fit(stars)
    whole = model.recommend(7, 120, exclude_seen=False)
    likes = model.predict_proba(all_pairs([7], whole.item))[:, model.classes_ > 3].sum(axis=1)
    assert (whole.score / likes).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("model", [*MODELS, "Offsets", "IterativeMixture"])
def test_items_and_exclude_only_filter_the_list(model):
    if model not in MODELS:
        model = getattr(twoway, model)().fit(TABLE if model == "Offsets" else TABLE.iloc[:, :2])
    else:
        model = fitted(model)
    whole = model.recommend(3, 120)
    stock, sold = set(range(0, 120, 3)), np.arange(0, 120, 2)
    expected = whole[whole.item.isin(stock) & ~whole.item.isin(sold)][:5]
    assert_frame_equal(
        model.recommend(3, 5, items=stock, exclude=sold), expected.reset_index(drop=True)
    )
    first, second = whole.item[:2]
    assert model.recommend(3, 1, exclude=[str(first), "ghost"]).item.tolist() == [second]
    assert model.recommend(3, items=second).item.tolist() == [second]
    assert model.recommend(3, items=[]).empty
    with pytest.warns(twoway.UnknownIdWarning, match="1 unknown item .'ghost'. cannot be ranked"):
        assert model.recommend(3, items=["ghost", first, first]).item.tolist() == [first]
    with pytest.raises(ValueError, match="by must be"):
        model.recommend(3, by="stars")


@main_two
def test_ids_without_ratings_come_last_and_change_nothing(name):
    ratings = Ratings.from_frame(TABLE)
    emptied = ratings.take((ratings.items != 5) & (ratings.users != 9))
    model, without = (clone(MODELS[name]).fit(r) for r in (emptied, ratings.drop(9, 5)))
    whole = model.recommend(1, 120)
    assert (whole.item.iloc[-1], whole.score.iloc[-1]) == (5, 0)
    assert_frame_equal(whole[:10], without.recommend(1))
    assert model.similar_items(1, 120).item.iloc[-1] == 5
    assert model.similar_users(1, 240).user.iloc[-1] == 9


@main_two
def test_the_chance_of_a_pick_does_not_depend_on_how_ratings_were_folded_in(name):
    def chances(model):
        whole = model.recommend(["ann", 1, 2], 121, exclude_seen=False).set_index(["user", "item"])
        return (whole.score / whole.probability).sort_index(key=lambda ids: ids.astype(str))

    rows = [*ANN, ("ann", "new", 1), (1, "new", 1), (1, 2, 0), (5, "new", 0)]
    slowly = fitted(name)
    for turn, row in enumerate(rows[::-1]):
        slowly = slowly.fold_in([row])
        if turn % 3 == 0:
            slowly.recommend(1)
    assert_allclose(chances(slowly), chances(fitted(name).fold_in(rows)), atol=1e-6)


@main_two
def test_a_new_item_rises_in_the_lists_of_those_who_would_pick_it(name):
    model = fitted(name).fold_in([(user, "new", 1 - camp(user)) for user in range(1, 160, 4)])
    assert "new" in model.recommend(161, 5).item.tolist()
    assert "new" not in model.recommend(162, 10).item.tolist()
    assert (model.similar_items("new", 5).item % 4 == 1).all()


def test_ids_that_are_known_only_by_features_get_lists_and_neighbours(tmp_path):
    def info(ids):
        noise = np.random.default_rng(0).random(len(ids))
        columns = {"genre": (ids % 4).astype(str), "camp": camp(ids).astype(str), "noise": noise}
        return pd.DataFrame(columns, ids)

    model = twoway.TwoWayFactors(
        user_features=["genre", "camp"], item_features=["genre", "camp", "noise"], random_state=0
    ).fit(TABLE, user_info=info(np.arange(240)), item_info=info(np.arange(120)))
    new = np.arange(400, 408)  # one of each genre and camp
    model = model.fold_in([], user_info=info(new), item_info=info(new))
    assert model.recommend(range(8), 1, items=new).item.tolist() == new.tolist()
    assert 401 in model.recommend(1).item.tolist()
    assert (model.similar_items(401, 5).item % 8 == 1).all()
    assert (camp(model.similar_users(401, 5).user) == 0).all()
    assert (camp(model.recommend(401, 5).item) == 0).all()

    model = model.fold_in([(9, 401, 1), (9, "plain", 1)])
    assert 401 in model.recommend(1).item.tolist()  # its first rating does not sink it
    model.save(tmp_path / "model.npz")
    assert_frame_equal(twoway.load(tmp_path / "model.npz").recommend(1), model.recommend(1))


@tasteful
def test_a_saved_model_gives_the_same_lists(name, tmp_path):
    model = fitted(name).fold_in([*ANN, (1, "new", 1)])
    model.save(tmp_path / "model.npz")
    copies = pickle.loads(pickle.dumps(model)), twoway.load(tmp_path / "model.npz")
    for ask in (
        lambda m: m.recommend([0, "ann"], exclude_seen=False),
        lambda m: m.similar_users("ann"),
        lambda m: m.similar_items("new"),
    ):
        for each in copies:
            assert_frame_equal(ask(each), ask(model), check_exact=True)


def test_a_file_without_ratings_knows_a_users_genre_but_not_her_picks(tmp_path):
    def share_read_back(model):
        picks = model._picks
        fits = picks.users(np.arange(240)).vectors @ picks.learned.regression.directions.T
        guesses = pd.DataFrame(fits).stack().groupby(level=0, group_keys=False).nlargest(14)
        return guesses.index.isin(list(zip(TABLE.user, TABLE.item, strict=True))).mean()

    fitted("TwoWay").save(tmp_path / "bare.npz", ratings=False)
    twoway.load(tmp_path / "bare.npz").save(tmp_path / "bare.npz", ratings=False)
    bare = twoway.load(tmp_path / "bare.npz")
    lists = bare.recommend(range(240), 5, exclude_seen=False)
    assert np.mean(lists.user % 4 == lists.item % 4) > 0.95
    assert len(bare.similar_users(0)) == 10
    assert share_read_back(bare) < 0.6  # knowing her genre alone gives 0.42
    assert share_read_back(fitted("TwoWay")) > 0.99


@pytest.mark.parametrize("name", ["TwoWay", "UserURP", "VariationalURP"])
def test_a_format_1_file_recommends_by_picks(name):
    model = twoway.load(Path(__file__).parents[1] / "storage" / "version1" / f"{name}.npz")
    ratings = model.ratings_
    best = model.recommend(ratings.user_ids[0], 3, exclude_seen=False)
    assert best.score.is_monotonic_decreasing
    assert len(best) == len(model.similar_items(ratings.item_ids[0], 3)) == 3


def test_picks_are_learned_once_and_only_for_a_list(monkeypatch):
    fits, fit = [], regression.fit
    monkeypatch.setattr(regression, "fit", lambda picks: fits.append(1) or fit(picks))
    model = clone(MODELS["TwoWay"]).fit(TABLE)
    newer = model.fold_in(ANN)
    newer.predict_proba([("ann", 2)])
    assert not fits
    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(lambda each: each.recommend(0), [model, newer] * 4))
    assert len(fits) == 1
    assert_frame_equal(lists[0], fitted("TwoWay").recommend(0))


@main_two
def test_neighbours_share_a_genre_and_a_camp_whatever_the_seed(name):
    models = fitted(name), clone(MODELS[name]).set_params(random_state=1).fit(TABLE)
    first, second = (np.array([m.similar_items(i, 5).item for i in range(120)]) for m in models)
    items = np.arange(120)[:, None]
    assert np.mean(first % 4 == items % 4) > 0.98
    assert np.mean(camp(first) == camp(items)) > 0.9
    assert np.mean([np.isin(a, b) for a, b in zip(first, second, strict=True)]) > 0.8


@main_two
def test_an_item_with_two_ratings_leads_no_neighbours(name):
    twins = TABLE.query("item == 1")[:2].assign(item="rare")
    model = clone(MODELS[name]).fit(pd.concat([TABLE, twins]))
    assert all("rare" not in model.similar_items(item).item.tolist() for item in range(1, 120, 4))


@main_two
def test_on_roll_calls_neighbours_vote_alike_and_lists_hold_yeas(name):
    votes = twoway.datasets.senate()
    model = clone(MODELS[name]).fit(votes)
    table = votes.to_frame().pivot(index="user", columns="item", values="rating")
    agreement = table.T.corr()
    nearest = [agreement[user][model.similar_users(user, 3).user].mean() for user in table.index]
    best = [agreement[user].nlargest(4)[1:].mean() for user in table.index]
    assert np.mean(nearest) > np.mean(best) - 0.05
    assert model.recommend(votes.user_ids, exclude_seen=False).probability.mean() > 0.9


def test_an_erased_user_leaves_no_trace_in_a_saved_model(tmp_path):
    def saved(ratings):
        clone(MODELS["TwoWay"]).fit(ratings).save(tmp_path / "model.npz")
        with np.load(tmp_path / "model.npz") as entries:
            return {name: entries[name].tobytes() for name in entries if name.startswith("picks")}

    erased = Ratings.from_frame(TABLE).drop(users=[3])
    assert saved(erased) == saved(TABLE.query("user != 3")) != saved(TABLE)


def test_a_large_catalogue_needs_no_items_by_items_table(monkeypatch):
    monkeypatch.setattr(regression, "MAX_CELLS", 1)
    rng = np.random.default_rng(0)
    users, items = rng.integers(300, size=30_000), np.arange(30_000)
    model = twoway.VariationalURP(1).fit(np.c_[users, items], users % 2)
    tracemalloc.start()
    try:
        assert len(model.recommend(0)) == len(model.similar_items(0)) == 10
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 100e6  # items × items would take 900e6 even as bytes


def test_on_held_out_likes_the_score_beats_the_rating_alone():
    split = twoway.random_split(Ratings.from_frame(TABLE), 0.2, random_state=0)
    model = clone(MODELS["TwoWay"]).fit(split.train)
    by_score, by_rating = (evaluate_ranking(model, split.test, by=by) for by in ("score", "rating"))
    assert by_score.ndcg > 2 * by_rating.ndcg
