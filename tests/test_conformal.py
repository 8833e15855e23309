"""Intervals whose width follows the row, and label sets that cover each class."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import rotobl
from rotobl import ObliqueForestClassifier, ObliqueForestRegressor, generators
from rotobl.baselines import PLSRegressor
from rotobl.spectra import Spectra
from rotobl.trust import Conformal, transfer


def prices(n, seed=0):
    "Positive targets whose noise grows with them."
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.lognormal(0, 0.7, n), "grade": rng.choice(["fair", "fine"], n)})
    return X, (X["size"] ** 1.5 * (1 + (X.grade == "fine")) * rng.lognormal(0, 0.25, n)).to_numpy()


def two_noises(n, seed=0, ratio=5):
    "A line in one column, with noise that another sets."
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, 3 * X[:, 0] + rng.normal(0, np.where(X[:, 1] > 0, ratio, 1))


def covered(model, X, y):
    low, high = model.predict_interval(X).T
    return (low <= y) & (y <= high)


@pytest.fixture(scope="module")
def priced():
    return Conformal(ObliqueForestRegressor(10, random_state=0), folds=5).fit(*prices(2000))


def test_every_fifth_of_the_prices_is_covered_by_narrower_intervals(priced):
    X, y = prices(5000, seed=1)
    fifths = pd.qcut(priced.predict(X), 5)
    np.testing.assert_allclose(pd.Series(covered(priced, X, y)).groupby(fifths).mean(), 0.9, atol=0.07)
    even = Conformal(priced.estimator, folds=5, adaptive=False).fit(*prices(2000))
    assert pd.Series(covered(even, X, y)).groupby(fifths).mean().iloc[-1] < 0.7
    widths = np.diff(priced.predict_interval(X))
    assert priced.predict_interval(X).min() >= 0 and widths.mean() < 2 * even.limit_
    assert np.median(widths) == pytest.approx(2 * priced.limit_, rel=0.1)


def test_the_training_rows_intervals_are_honest(priced):
    low, high = priced.held_out_intervals_.T
    assert np.mean((low <= prices(2000)[1]) & (prices(2000)[1] <= high)) == pytest.approx(0.9, abs=0.005)


def test_saved_intervals_and_sets_are_the_same(priced, tmp_path):
    X, y = prices(300, seed=1)
    sets = Conformal(ObliqueForestClassifier(5, random_state=0), folds=3).fit(X, y > 3)
    rotobl.save({"intervals": priced, "sets": sets}, tmp_path / "model")
    loaded = rotobl.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded["intervals"].predict_interval(X), priced.predict_interval(X))
    np.testing.assert_array_equal(loaded["sets"].predict_set(X), sets.predict_set(X))


@pytest.mark.parametrize("n", [1000, 6000])
def test_the_width_follows_a_column_that_the_prediction_ignores(n):
    model = Conformal(LinearRegression()).fit(*two_noises(n))
    X, y = two_noises(3000, seed=1)
    np.testing.assert_allclose(pd.Series(covered(model, X, y)).groupby(X[:, 1] > 0).mean(), 0.9, atol=0.04)


def test_replicates_do_not_narrow_the_widths():
    X, y = two_noises(300)
    samples = np.repeat(np.arange(300), 5)
    model = Conformal(KNeighborsRegressor(3)).fit(X[samples], y[samples], groups=samples)
    assert covered(model, *two_noises(2000, seed=1)).mean() > 0.86


@pytest.mark.parametrize(("n", "ratio"), [(40, 5), (400, 1)])
def test_few_rows_or_even_noise_keep_one_width(n, ratio):
    X, y = two_noises(n, ratio=ratio)
    model = Conformal(LinearRegression()).fit(X, y)
    np.testing.assert_allclose(np.diff(model.predict_interval(X)), 2 * model.limit_)


def test_documents_get_widths_from_their_predictions():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 20, 600)
    texts, y = ["word " * count for count in counts], counts * rng.lognormal(0, 0.2, 600)
    model = Conformal(make_pipeline(CountVectorizer(), LinearRegression())).fit(texts, y)
    short, long = np.diff(model.predict_interval(["word", "word " * 19])).ravel()
    assert long > 4 * short


def test_widths_survive_another_grid_and_another_instrument():
    X, amount = generators.spectra(400, regression=True, random_state=0)
    y = amount * np.random.default_rng(0).lognormal(0, 0.3, 400)
    model = Conformal(make_pipeline(Spectra(), PLSRegressor()), folds=3).fit(X, y)
    assert model.widths_ is not None
    other = X.iloc[:, ::-1]
    np.testing.assert_allclose(model.predict_interval(other), model.predict_interval(X), atol=1e-6)
    for moved in (transfer(model, other[:40], y[:40]), transfer(model, other[:40], master=X[:40])):
        assert covered(moved.model, other[40:], y[40:]).mean() > 0.85


def test_label_sets_cover_a_rare_class():
    def table(n, seed):
        rng = np.random.default_rng(seed)
        y = rng.random(n) < 0.04
        return rng.normal(size=(n, 2)) + 0.7 * y[:, None], y

    X, y = table(20_000, seed=1)
    each, pooled = (Conformal(LogisticRegression(), adaptive=own).fit(*table(3000, 0)) for own in (True, False))
    assert pooled.predict_set(X)[y, 1].mean() < 0.1
    np.testing.assert_allclose([each.predict_set(X)[y, 1].mean(), each.predict_set(X)[~y, 0].mean()], 0.9, atol=0.05)
