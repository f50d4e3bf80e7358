"""The groups that are shown: only real ones, the same from seed to seed, and well described."""

import gc
import weakref
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from examples import GIBBS, groups
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import twoway
from twoway import Ratings
from twoway.models import blocs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ESTIMATORS = [*GIBBS, twoway.VariationalURP, twoway.TwoWayFactors]
FOUR_BY_THREE = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1]])
estimators = pytest.mark.parametrize("estimator", ESTIMATORS)


def planted(table, n_users, n_items, density=1.0):
    """An id's group is its remainder, and `table` has each block's chance of a 1."""
    rng, table = np.random.default_rng(10), np.asarray(table)
    chances = table[np.arange(n_users) % len(table)][:, np.arange(n_items) % table.shape[1]]
    matrix = (rng.random(chances.shape) < chances).astype(float)
    return Ratings.from_matrix(np.where(rng.random(chances.shape) < density, matrix, np.nan))


def fit(estimator, ratings, *n_groups, **settings):
    if n_groups and estimator is twoway.VariationalURP:
        settings["n_user_groups"] = n_groups[0]
    elif n_groups:
        settings |= (
            groups(estimator, *n_groups) if estimator in GIBBS else groups(GIBBS[0], *n_groups)
        )
    if estimator in GIBBS:
        settings |= {"n_burn_in": 40, "n_samples": 60, "n_jobs": 1}
    return estimator(**{"random_state": 10} | settings).fit(ratings)


def shown(model):
    return [
        getattr(model, f"{s}_groups_") for s in ("user", "item") if hasattr(model, f"{s}_groups_")
    ]


@pytest.fixture(scope="module")
def clear():
    return planted(0.1 + 0.8 * FOUR_BY_THREE, 80, 90)


@pytest.fixture(scope="module")
def model(clear):
    info = pd.DataFrame(
        {"party": ["a", "b", "c", "c"] * 20, "name": [f"no. {n}" for n in range(80)]}
    )
    return fit(twoway.TwoWay, replace(clear, user_info=info), 4, 3)


@estimators
@pytest.mark.parametrize("shape", [(20, 15, 1), (120, 90, 0.15)])
def test_coin_flips_give_no_groups(estimator, shape):
    model = fit(estimator, planted([[0.5]], *shape))
    assert abs(model.rating_table_ - 0.5).max(axis=None) < 0.2
    assert all(memberships.shape[1] == 1 for memberships in shown(model))


def test_the_chains_own_groups_do_divide_coin_flips():
    model = fit(twoway.UserURP, planted([[0.5]], 100, 80, 0.3), 4, None, alpha_rating=0.5)
    assert abs(model.latent_groups().rating_table - 0.5).max(axis=None) > 0.3
    assert abs(model.rating_table_ - 0.5).max(axis=None) < 0.1


@estimators
@pytest.mark.parametrize("n_groups", [(), (4, 3)], ids=str)
def test_planted_groups_are_recovered_and_no_others(estimator, n_groups, clear):
    model = fit(estimator, clear, *n_groups)
    if estimator is twoway.VariationalURP:  # its one start often ends in a poorer optimum
        others = [fit(estimator, clear, *n_groups, random_state=seed) for seed in range(11, 16)]
        model = max(model, *others, key=lambda each: each.bounds_.iloc[-1])
    for memberships in shown(model):
        truth = memberships.index % (4 if memberships.index.name == "user" else 3)
        assert adjusted_rand_score(truth, memberships.idxmax(axis=1)) == 1


@estimators
def test_no_more_groups_are_shown_than_were_asked_for(estimator, clear):
    model = fit(estimator, clear, 2, 2).set_params(n_user_groups=9)
    assert all(memberships.shape[1] <= 2 for memberships in shown(model))


def test_a_model_that_chose_its_own_numbers_of_groups_shows_them():
    model = twoway.TwoWay.as_published(n_samples=40, hellinger_tol=None, random_state=10)
    model.set_params(start="spectral").fit(planted(np.eye(2), 30, 20))
    assert model.rating_table_.shape == (2, 2)


def test_the_table_has_the_blocks_chances(model):
    users, items = (each.idxmax(axis=1) for each in shown(model))
    table = model.rating_table_.loc[users[:4], items[:3]]
    assert_allclose(table, 0.1 + 0.8 * FOUR_BY_THREE, atol=0.05)


def test_a_one_way_table_keeps_each_items_own_chances():
    chances = np.random.default_rng(0).uniform(0.05, 0.95, (2, 60))
    model = fit(twoway.UserURP, planted(chances, 300, 60), 2, None)
    table = model.rating_table_.loc[model.user_groups_.idxmax(axis=1)[:2]]
    assert abs(table - chances).mean(axis=None) < 0.04


def test_the_senates_groups_hold_from_seed_to_seed():
    votes = twoway.datasets.senate()
    models = [twoway.TwoWay(random_state=seed).fit(votes) for seed in (10, 11, 12)]

    def agreement(tables):
        main = [table.idxmax(axis=1) for table in tables]
        return np.mean([adjusted_rand_score(*pair) for pair in combinations(main, 2)])

    assert all(model.user_groups_.shape[1] >= 2 for model in models)
    assert agreement(model.user_groups_ for model in models) > 0.8
    assert agreement(model.item_groups_ for model in models) > 0.8
    assert agreement(model.latent_groups().user_groups for model in models) < 0.7


@pytest.mark.parametrize("estimator", [twoway.TwoWay, twoway.TwoWayFactors])
def test_memberships_are_right_at_least_as_often_as_they_claim(estimator):
    ratings = planted([[0.8, 0.2], [0.2, 0.8]], 600, 60, 0.1)
    memberships = fit(estimator, ratings).user_groups_
    agrees = (memberships.idxmax(axis=1) == memberships.index % 2).mean()
    right = max(agrees, 1 - agrees)
    assert 0.8 < right < 0.97
    assert right - 0.1 < memberships.max(axis=1).mean() < right + 0.02


def test_a_newcomer_is_placed_only_as_far_as_her_ratings_go(model):
    rows = [("sure", item, FOUR_BY_THREE[0, item % 3]) for item in range(30)] + [("unsure", 0, 1)]
    memberships = model.fold_in(rows).user_groups_
    assert memberships.loc["sure", memberships.loc[0].idxmax()] > 0.9
    assert memberships.loc["unsure"].max() < 0.75
    assert "sure" not in model.user_groups_.index


def test_a_newcomer_known_by_her_party_alone_joins_its_group(model):
    fitted = twoway.TwoWayFactors(user_features=["party"], random_state=10).fit(model.ratings_)
    memberships = fitted.fold_in([], user_info=pd.DataFrame({"party": {"new": "b"}})).user_groups_
    assert memberships.loc["new", memberships.loc[1].idxmax()] > 0.7


def test_a_sample_of_ids_finds_the_groups_of_all(clear, monkeypatch):
    monkeypatch.setattr(blocs, "N_SAMPLED", 40)
    monkeypatch.setattr(blocs, "MOST_PAIRS", 1)
    memberships = fit(twoway.TwoWay, clear).user_groups_
    assert adjusted_rand_score(memberships.index % 4, memberships.idxmax(axis=1)) == 1


def test_one_table_describes_the_groups(model):
    table, main = model.describe_groups(by="party"), model.user_groups_.idxmax(axis=1)
    assert list(table) == ["size", "a", "c", "b", "typical", "higher", "lower", "stability"]
    assert table.index.equals(model.user_groups_.columns)
    for remainder, party in enumerate("abcc"):
        row = table.loc[main[remainder]]
        assert row["size"] == row[party] == 20
        assert [int(name[4:]) % 4 for name in row.typical] == [remainder] * 3
        assert {FOUR_BY_THREE[remainder, item % 3] for item in row.higher} == {1}
        assert {FOUR_BY_THREE[remainder, item % 3] for item in row.lower} == {0}
        assert row.stability == pytest.approx(1)
    items = model.describe_groups(side="item", n=1)
    assert items["size"].tolist() == [30] * 3
    assert all(name.startswith("no. ") for (name,) in items.higher)


def test_slices_of_a_continuum_are_not_distinct_but_a_small_group_apart_is():
    def are_distinct(places, k):
        places = np.array(places)[:, None]
        return blocs.are_distinct(blocs.k_means(places, np.full(100, 0.01), k), places)

    assert are_distinct(np.linspace(0, 1, 100), 2)
    assert not are_distinct(np.linspace(0, 1, 100), 6)
    parties = [*np.linspace(0, 1, 50), *np.linspace(9, 10, 45)]
    assert are_distinct([*parties, *np.linspace(7, 7.5, 5)], 3)
    assert not are_distinct([*parties, *np.linspace(9, 10, 5)], 3)


def test_stability_falls_when_a_chain_disagrees():
    places = np.array([[0.0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 1, 1]])[..., None]
    weights = np.full(4, 0.25)
    partition = blocs.Partition.of(np.array([0, 0, 1, 1]), weights)
    assert_allclose(blocs.stability(partition, places, weights), [(2 + 1 / 2) / 3, (2 + 2 / 3) / 3])


@pytest.mark.parametrize("estimator", [*GIBBS, twoway.VariationalURP])
def test_values_with_no_order_get_a_table_each(estimator):
    words = np.array(["yea", "nay", "abstain"])
    rows = [(u, d, words[(u + d) % 3]) for u in range(30) for d in range(30)]
    model = fit(estimator, Ratings.from_frame(rows), 3, 3)
    table = model.rating_table_
    assert table.index.names[0] == "rating"
    assert_allclose(sum(table.loc[word] for word in words), 1, atol=1e-4)
    assert table.loc["abstain"].max(axis=None) > 0.7
    side = "user" if hasattr(model, "user_groups_") else "item"
    for _, row in model.describe_groups(side=side).iterrows():
        assert {(row.typical[0] + other) % 3 for other in row.more_abstain} == {2}


@estimators
def test_a_model_saved_without_its_ratings_shows_the_same(estimator, clear, tmp_path):
    model = fit(estimator, clear, 4, 3)
    model.save(tmp_path / "model.npz", ratings=False)
    loaded = twoway.load(tmp_path / "model.npz")
    assert_frame_equal(loaded.rating_table_, model.rating_table_)
    assert_frame_equal(shown(loaded)[0], shown(model)[0])


def test_the_tables_follow_a_refit_and_do_not_keep_a_model_alive(clear):
    model = fit(twoway.TwoWay, clear, 4, 3)
    changed = model.user_groups_
    changed.iloc[:] = 0
    assert_allclose(model.user_groups_.sum(axis=1), 1)
    assert model.fit(planted([[0.5]], 20, 15)).user_groups_.shape == (20, 1)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("estimator", GIBBS)
def test_the_latent_groups_give_the_chains_predictions(estimator, clear):
    model = fit(estimator, clear, 4, 3, n_chains=1, logistic_weight=0)
    users, items, table = model.latent_groups()
    table = table if users is None else users @ table
    table = table if items is None else table @ items.T
    assert abs(table.to_numpy().ravel() - model.predict_rating(clear)).mean() < 0.01


def test_bad_arguments_are_named(model, clear):
    for ask, cause in [
        (lambda: model.describe_groups("state"), "'party', 'name'"),
        (lambda: model.describe_groups(side="users"), "side must be"),
        (lambda: model.describe_groups(n=0), "n must be"),
        (lambda: model.latent_groups(4), "chain must be"),
        (lambda: fit(twoway.ItemURP, clear).describe_groups(), "does not group users"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ask()
