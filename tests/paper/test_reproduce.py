"""The way from a name to its tables, on tiny runs. The notebooks check the figures themselves."""

import pandas as pd
import pytest

import twoway
from twoway.paper import NAMES, beside, published, reproduce, slides, tables
from twoway.paper.experiments import Experiments, balanced_split

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Tiny(Experiments):
    def model(self, name, **parameters):
        tiny = {"n_chains": 1, "n_burn_in": 0, "n_samples": 2, "hellinger_tol": None}
        return super().model(name, **parameters | tiny)

    def draw(self, generator, n_sets):
        return super().draw(generator, 1)

    def articles(self, ratings, groups):
        return super().articles(ratings, groups, ratings.user_ids[:8])

    def _validate(self, ratings, grid, test, validation):
        return super()._validate(ratings, ([2], [3]), test, validation)


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr(tables, "Experiments", Tiny)
    monkeypatch.setattr(twoway.datasets, "commons", twoway.datasets.senate)
    monkeypatch.setattr(twoway.datasets, "reviewer_bids", twoway.datasets.house)
    monkeypatch.setattr(
        slides, "tables", lambda *_, **__: {"slides-disjoint": published("slides-disjoint")}
    )


def test_all_gives_every_table_in_order(tiny):
    found = reproduce("all", n_jobs=1)
    stems = [key.replace("-", "_").partition("_")[0] for key in found]
    assert [*dict.fromkeys(stems), "all"] == list(NAMES)
    assert {"table8_on_simulated_articles", "table8_on_reviewer_bids"} < set(found)
    assert "table8" not in found
    for key, table in found.items():
        ours, paper = (table.xs(part, axis=1, level=1) for part in ("ours", "paper"))
        assert (ours.notna() == paper.notna()).all(axis=None), key
        assert len(table) == len(published(key.partition("_")[0])) - (key == "table13"), key


def test_a_name_gives_its_own_table_in_either_backend(tiny):
    fast, reference = (
        reproduce("table4", backend=name, n_jobs=1) for name in ("fast", "reference")
    )
    assert list(fast) == ["table4"]
    assert fast["table4"].equals(reference["table4"])
    assert not fast["table4"].equals(reproduce("table4", random_state=1, n_jobs=1)["table4"])


def test_cells_are_matched_by_name():
    ours = pd.DataFrame({"both_new": [1.0, 2.0], "other": 0}, ["User URP", "Two-Way"])
    assert beside("table6", ours).T.to_dict("list") == {
        "Two-Way": [2.0, 1.62],
        "User URP": [1.0, 1.73],
    }


@pytest.mark.parametrize("seed", range(3))
def test_each_true_group_has_its_share_of_newcomers(seed):
    ratings = twoway.datasets.focused_biclusters(seed)
    split = balanced_split(ratings, seed)
    assert (len(split.new_users), len(split.new_items)) == (10, 15)
    assert (ratings.user_info.group[split.new_users] == 1).sum() == 5


@pytest.mark.parametrize("bad", [{"name": "table1"}, {"backend": "gpu"}, {"random_state": -1}])
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        reproduce(**{"name": "table3"} | bad)
