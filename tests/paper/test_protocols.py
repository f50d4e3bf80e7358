from dataclasses import replace
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import twoway
from twoway import Comparison, Ratings, VariationalURP, choose_groups, compare, leave_one_user_out
from twoway.datasets import custom_biclusters

MODELS = {"urp": VariationalURP(2), "frequency": twoway.ItemFrequency()}


def three_groups(seed):
    table = [[0.9, 0.1, 0.1], [0.1, 0.9, 0.1], [0.1, 0.1, 0.9]]
    return custom_biclusters(table, [20] * 3, [20] * 3, n_clear=3000, n_random=0, random_state=seed)


@pytest.fixture(scope="module")
def ratings():
    return three_groups(0)


def comparison_of(**perplexities):
    table = pd.DataFrame(perplexities).rename_axis(index="repeat", columns="model")
    scores = table.unstack().to_frame("perplexity").assign(scenario="all", n_ratings=1)
    return Comparison(
        scores.assign(accuracy=1 / scores.perplexity).set_index("scenario", append=True)
    )


def test_marks_follow_the_signed_rank_test():
    base, gaps = np.linspace(1.2, 1.9, 10), np.arange(1, 11) / 1000
    result = comparison_of(
        worse=base + gaps, best=base, mixed=base + gaps * (-1) ** np.arange(1, 11), same=base
    )
    assert result.p_values().loc["worse", "all"] == pytest.approx(2 / 2**10)
    assert result.p_values(against="worse").loc["best", "all"] == pytest.approx(2 / 2**10)
    assert result.marks()["all"].tolist() == ["", "*", "~", "~"]
    assert result.table().loc["best", "all"] == "1.550*"
    assert result.marks("accuracy").loc["worse", "all"] == ""
    assert result.marks(level=0.001).loc["worse", "all"] == "~"


def test_every_model_meets_the_same_splits(ratings):
    twins = {"a": VariationalURP(2), "b": VariationalURP(2)}
    scores = compare(twins, ratings, n_repeats=3).scores
    assert scores.loc["a"].equals(scores.loc["b"])
    assert scores.perplexity.nunique() == 3 * 4
    assert twins["a"].random_state is None
    assert not hasattr(twins["a"], "ratings_")


def test_several_data_sets_and_another_split():
    sets = [three_groups(seed) for seed in range(8)]
    result = compare(MODELS, sets, split=twoway.random_split, test_share=0.5, random_state=0)
    assert result.scores.n_ratings.tolist() == [1500] * 16
    assert result.marks()["all"].to_dict() == {"urp": "*", "frequency": ""}


def test_an_empty_scenario_is_left_out(ratings):
    result = compare(MODELS, ratings, n_repeats=2, new_items=0, random_state=0)
    assert result.table().columns.tolist() == ["new_user", "either_new"]


def test_each_user_is_left_out_once(ratings):
    result = leave_one_user_out({"naive": twoway.Naive()}, ratings, new_items=0, known=5)
    hidden = result.scores.n_ratings.xs("new_user", level="scenario")
    assert hidden.tolist() == (np.bincount(ratings.users) - 5).tolist()


def test_validation_finds_the_true_number_of_groups(ratings):
    choice = choose_groups(
        VariationalURP(), ratings, [1, 2, 3], n_repeats=2, known=10, random_state=0
    )
    assert choice.best == {"n_user_groups": 3}
    assert choice.perplexity.is_monotonic_decreasing


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("estimator", "best"),
    [
        (twoway.TwoWay, {"n_user_groups": 3, "n_item_groups": 4}),
        (twoway.UserURP, {"n_user_groups": 3}),
        (twoway.ItemURP, {"n_item_groups": 4}),
    ],
)
def test_validation_tries_the_sides_that_a_model_groups(ratings, estimator, best):
    model = estimator.as_published(n_chains=1, n_samples=50, hellinger_tol=None, start="spectral")
    choice = choose_groups(model, ratings, [1, 3], [1, 4], known=10, random_state=0)
    assert choice.best == best
    assert model.set_params(**choice.best).fit(ratings)


class Counted(Ratings):
    arrivals: ClassVar[list] = []

    def __setstate__(self, state):
        self.arrivals.append(1)
        vars(self).update(state)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_processes_and_dask_give_the_local_result(ratings):
    models = MODELS | {"gibbs": twoway.TwoWay(n_burn_in=5, n_samples=5, hellinger_tol=None)}

    def run(data, **options):
        return compare(models, data, n_repeats=4, random_state=0, **options).scores

    local = run(ratings)
    assert run(ratings, n_jobs=2).equals(local)
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",  # so that everything is really sent
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        assert run(Counted(**vars(replace(ratings)))).equals(local)
    assert 1 <= len(Counted.arrivals) <= 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: compare([twoway.Naive()], r), "a name"),
        (lambda r: compare(MODELS, r, n_repeats=0), "n_repeats"),
        (lambda r: compare(MODELS, r, n_repeats=1).mean("speed"), "measure"),
        (lambda r: compare(MODELS, r, n_repeats=1).p_values(against="nobody"), "against"),
        (lambda r: leave_one_user_out(MODELS, r, known=99), "no user"),
        (lambda r: choose_groups(twoway.Naive(), r), "no group numbers"),
        (lambda r: choose_groups(VariationalURP(), r, [0]), "n_user_groups"),
    ],
)
def test_bad_arguments_are_named(ratings, call, message):
    with pytest.raises(ValueError, match=message):
        call(ratings)
