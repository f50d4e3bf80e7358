"""The generators and the measures, and the slides' results as those measure them."""

from importlib import resources

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chisquare

import twoway
from twoway import IterativeMixture, Popularity, Ratings, datasets, top_overlap
from twoway.paper import slides
from twoway.reference.iterative_mixture import Mixture


@pytest.fixture(scope="module")
def ours():
    return slides.tables(progress=False, n_logs=2)


@pytest.fixture(scope="module")
def published():
    with (resources.files("twoway.paper") / "published.csv").open() as file:
        figures = pd.read_csv(file, index_col=["table", "row", "column"])["value"]
    return {name: figures[name].astype(float).unstack() for name in slides.GENERATORS}


@pytest.mark.parametrize("name", slides.GENERATORS)
def test_method_1_is_within_0_7_of_the_slides(ours, published, name):
    gaps = (ours[name] - published[name]).abs()
    assert gaps.count().sum() == published[name].size == 64
    assert gaps.loc["method 1 theta 0.4"].max() <= 0.7


def test_em_does_not_collapse(ours):
    for table in ours.values():
        best_of_the_slides = table.filter(like="method", axis=0).max()
        assert all(table.loc["em"] > best_of_the_slides - 0.2)
        assert all(table.loc["semi-omniscient"] > table.loc["em"])
    mixed = ours["slides-fully-mixed"]
    assert_allclose(mixed.loc["method 1 theta 1"], mixed.loc["popularity"], atol=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_the_default_on_fully_mixed_logs(seed):
    log, truth = datasets.fully_mixed(random_state=seed)
    default, control = (
        top_overlap(IterativeMixture(method=method, random_state=0).fit(log), truth, (10, 20))
        for method in ("em", 4)
    )
    assert all(default >= [5.5, 14.5])
    assert all(control < [5.5, 14.5])


def test_the_default_on_the_portal_log(msweb):
    split = twoway.selection_split(msweb, random_state=0)
    default, textbook, popularity = (
        split.evaluate(model.fit(split.train))["recall"]
        for model in (
            IterativeMixture(random_state=0),
            IterativeMixture(leave_one_out=False, random_state=0),
            Popularity(),
        )
    )
    assert default > max(textbook, popularity) + 0.03


@pytest.mark.parametrize("generator", slides.GENERATORS.values())
def test_selections_are_drawn_from_the_truth(generator):
    log, (p, w) = generator(6, 9, 3, n_samples=4000, random_state=0)
    counts = np.zeros((6, 9))
    np.add.at(counts, (log.users, log.items), 1)
    expected = 4000 * p @ w.T
    possible = expected > 0
    assert chisquare(counts[possible], expected[possible]).pvalue > 0.001
    assert chisquare(counts[possible], expected[possible][::-1]).pvalue < 1e-9


def test_the_generators_have_the_slides_structure():
    p, w = datasets.partially_mixed(random_state=0).truth
    assert_allclose(np.sort(p), np.tile([0.1 / 9] * 9 + [0.9], (1000, 1)))
    assert set(np.count_nonzero(w, axis=1)) == {1}
    assert set(datasets.disjoint(random_state=0).truth.p.flat) == {0, 1}
    for table in datasets.fully_mixed(20_000, 20_000, n_samples=1, random_state=0).truth:
        shares = np.bincount(np.count_nonzero(table, axis=1)) / len(table)
        assert_allclose(shares[:5], [0, 0.5, 0.3, 0.15, 0.04], atol=0.01)


def test_top_overlap_on_a_worked_example():
    truth, guess = (
        Mixture(np.ones((1, 1)), np.array(w)[:, None] / 10) for w in ([5, 3, 2, 0], [2, 4, 1, 3])
    )
    assert top_overlap(guess, truth, (1, 2, 3, 9)).tolist() == [0, 1, 2, 3]


def test_recall_and_ndcg_on_a_worked_example():
    # Popularity lists y, z for ann and for bob, who have seen x.
    train = [("ann", "x"), ("bob", "x"), ("cy", "y"), ("di", "y"), ("di", "z")]
    test = [("ann", "z"), ("ann", "z"), ("bob", "y"), ("bob", "unseen")]
    split = twoway.SelectionSplit(Ratings.from_frame(train), Ratings.from_frame(test))
    model, second = Popularity().fit(split.train), 1 / np.log2(3)
    assert_allclose(split.evaluate(model, n=1), [0.25, 0.5])
    assert_allclose(split.evaluate(model, n=2), [0.75, (second + 1 / (1 + second)) / 2])


@pytest.mark.parametrize("held_out", [1, 3])
def test_a_split_hides_whole_pairs_and_leaves_everyone_something(held_out):
    log, _ = datasets.disjoint(100, 20, 4, 6, random_state=0)
    split = twoway.selection_split(log, held_out, random_state=0)
    sizes = log.pairs.groupby("user").item.nunique()
    hidden = split.test.pairs.groupby("user").item.nunique()
    assert hidden.to_dict() == dict.fromkeys(sizes.index[sizes > held_out], held_out)
    assert split.train.pairs.merge(split.test.pairs).empty
    assert len(split.train) + len(split.test) == len(log)
    with pytest.raises(ValueError, match="No user has selected more"):
        twoway.selection_split(log, 6)
