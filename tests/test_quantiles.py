"""Neighbourhoods, and the quantiles of every forest regressor."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsRegressor

import rotobl
from rotobl import ObliqueForestRegressor, RotationForestRegressor
from rotobl.forest.neighbourhoods import MOST_ROWS, local_quantiles

FORESTS = [ObliqueForestRegressor, RotationForestRegressor]
BAND = [0.05, 0.95]


def fan(n, seed=0):
    "A line in the first column, with noise that the second sets."
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 4))
    return X, 10 * X[:, 0] + (0.2 + 2 * X[:, 1]) * rng.normal(size=n)


def inside(model, X, y):
    low, high = model.predict_quantiles(X, BAND).T
    return (low <= y) & (y <= high)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 9)), min_size=1, max_size=20), st.floats(0, 1))
def test_a_local_quantile_is_numpys_at_the_widened_level(pairs, level):
    values, weights = np.array(pairs).T
    widened = level + (level - 0.5) * (weights**2).sum() / weights.sum() ** 2
    around = np.clip([widened - 1e-9, widened + 1e-9], 0, 1)
    low, high = np.quantile(values, around, weights=weights, method="inverted_cdf")
    assert low <= local_quantiles(sparse.csr_array(weights[None]), values, np.array([level]))[0, 0] <= high


@pytest.mark.parametrize("kind", FORESTS)
@pytest.mark.parametrize("bootstrap", [False, True])
def test_the_band_covers_quiet_and_noisy_rows_alike(kind, bootstrap):
    model = kind(50, bootstrap=bootstrap, random_state=0).fit(*fan(1500))
    X, y = fan(4000, seed=1)
    covered = inside(model, X, y)
    assert 0.87 < covered.mean() < 0.94
    assert min(covered[X[:, 1] < 0.3].mean(), covered[X[:, 1] > 0.7].mean()) > 0.82


@pytest.mark.parametrize("kind", FORESTS)
@pytest.mark.parametrize("declared", [True, False])
def test_replicates_do_not_narrow_the_band(kind, declared):
    X, y = fan(300)
    groups = np.repeat(np.arange(300), 4)
    model = kind(50, random_state=0).fit(X[groups], y[groups], groups=groups if declared else None)
    assert inside(model, *fan(2000, seed=1)).mean() > 0.85


@pytest.mark.parametrize("kind", FORESTS)
def test_quantiles_never_cross_or_pass_the_floor_and_ignore_their_company(kind):
    X, y = fan(400)
    model = kind(20, random_state=0).fit(X, np.maximum(y - 5, 0))
    new, levels = 3 * fan(700, seed=1)[0] - 1, np.linspace(0, 1, 21)
    quantiles = model.predict_quantiles(new, levels)
    assert quantiles.shape == (700, 21) and quantiles.min() == 0 and (np.diff(quantiles) >= 0).all()
    np.testing.assert_array_equal(model.predict_quantiles(new[600:601], levels[::-1]), quantiles[600:601, ::-1])


def test_quantiles_follow_the_prediction_beyond_the_training_range():
    model = ObliqueForestRegressor(20, scaling="none", random_state=0).fit(*fan(500))
    far = [[3, 0.5, 0.5, 0.5]]
    low, high = model.predict_quantiles(far, BAND)[0]
    assert 15 < low < model.predict(far)[0] < high


def test_weights_tilt_the_quantiles():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 2)), rng.uniform(size=1000)
    model = ObliqueForestRegressor(20, random_state=0).fit(X, y, sample_weight=np.where(y > 0.5, 9, 1))
    assert model.predict_quantiles(rng.normal(size=(300, 2)), 0.5).mean() == pytest.approx(0.72, abs=0.06)


def test_each_of_several_targets_has_its_own_quantiles():
    (X, y), (new, truth) = fan(800), fan(1000, seed=1)
    quantiles = ObliqueForestRegressor(30, random_state=0).fit(X, np.c_[y, 1e6 - 100 * y]).predict_quantiles(new, BAND)
    assert quantiles.shape == (1000, 2, 2)
    np.testing.assert_allclose((np.c_[truth, 1e6 - 100 * truth] < quantiles[:, :, 1]).mean(axis=0), 0.95, atol=0.03)


def test_other_learners_get_quantiles_too():
    model = RotationForestRegressor(10, estimator=KNeighborsRegressor(), random_state=0).fit(*fan(600))
    assert 0.86 < inside(model, *fan(1000, seed=1)).mean() < 0.96


@pytest.mark.parametrize("n", [2, 3, 7])
@pytest.mark.parametrize("groups", [None, 0])
def test_a_tiny_table_with_a_constant_target(n, groups):
    X = fan(n)[0]
    model = ObliqueForestRegressor(5, random_state=0).fit(
        X, np.full(n, 3.0), groups=groups if groups is None else np.zeros(n)
    )
    np.testing.assert_allclose(model.predict_quantiles(X), 3)


def test_a_saved_forest_gives_the_same_quantiles_from_a_bounded_number_of_rows(tmp_path):
    X, y = fan(12_000)
    model = ObliqueForestRegressor(4, random_state=0).fit(X, y)
    assert len(model.errors_.errors) == MOST_ROWS
    rotobl.save(model, tmp_path / "model")
    np.testing.assert_array_equal(rotobl.load(tmp_path / "model").predict_quantiles(X), model.predict_quantiles(X))
    kept = pickle.dumps(model)
    assert not any(row.tobytes() in kept for row in [*X[:20], *model.embed(X[:20])])


def test_threads_do_not_change_the_quantiles():
    X, y = fan(300)
    one, two = (ObliqueForestRegressor(20, n_jobs=n, random_state=0).fit(X, y).predict_quantiles(X) for n in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize("quantiles", [[5, 95], [-0.1], [np.nan], [], "median", [[0.5]], None])
def test_levels_must_be_probabilities(quantiles):
    X, y = fan(30)
    with pytest.raises(ValueError, match="from 0 to 1"):
        ObliqueForestRegressor(2).fit(X, y).predict_quantiles(X, quantiles)


def test_a_forest_without_errors_says_what_to_do():
    with pytest.raises(NotFittedError):
        ObliqueForestRegressor().predict_quantiles([[0]])
    old = rotobl.load(Path(__file__).parent / "stored/oblique-regressor-1.rotobl")
    with pytest.raises(ValueError, match="Fit it again"):
        old.predict_quantiles([[0]])
