import numpy as np
import pytest

import twoway
from twoway.datasets import (
    TrueModel,
    custom_biclusters,
    focused_biclusters,
    misleading_biclusters,
    simulated_articles,
)

GENERATORS = focused_biclusters, misleading_biclusters, simulated_articles


def true_chances(ratings):
    pairs = [(user, item) for user in ratings.user_ids for item in ratings.item_ids]
    return TrueModel().fit(ratings).predict_rating(pairs).reshape(ratings.n_users, -1)


@pytest.mark.parametrize(
    ("generator", "area"), [(focused_biclusters, 3 / 4), (misleading_biclusters, 1 / 6)]
)
def test_biclusters_fit_their_captions(generator, area):
    ratings = generator(random_state=0)
    is_coin = true_chances(ratings) == 0.5
    assert (ratings.n_users, ratings.n_items, len(ratings)) == (200, 300, 18_000)
    assert is_coin.mean() == pytest.approx(area)
    assert is_coin[ratings.users, ratings.items].sum() == 6_000
    assert np.exp(-TrueModel().fit(ratings).score(ratings)) == pytest.approx(2 ** (1 / 3))


def test_articles_follow_the_design():
    ratings = simulated_articles(random_state=0)
    assert (ratings.values.reshape(25, 80, 6).sum(axis=2) == 2).all()
    assert np.allclose(true_chances(ratings).reshape(25, 80, 6).sum(axis=2), 2)
    assert all(
        len(set(fields)) == 4 for fields in ratings.item_info.group.to_numpy().reshape(80, 6)
    )
    assert ratings.user_ids.str.contains("simulated").all()


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_true_model_is_calibrated(generator):
    ratings = generator(random_state=1)
    proba = TrueModel().fit(ratings).predict_proba(ratings.pairs)
    assert twoway.calibration_error(ratings.values, proba) < 0.015
    assert twoway.calibration_error(ratings.values, 0.8 * proba + 0.1) > 0.015


@pytest.mark.parametrize("generator", GENERATORS)
def test_the_seed_decides_the_data(generator):
    first, again, other = (generator(random_state=seed).to_frame() for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="table must hold probabilities"):
        custom_biclusters([[2]], [5], [5])
    with pytest.raises(ValueError, match="n_clear"):
        custom_biclusters([[1]], [5], [5])
    with pytest.raises(ValueError, match="Only the simulated sets"):
        TrueModel().fit(twoway.datasets.senate())
