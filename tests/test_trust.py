"""Spectra, Conformal and Novelty."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import zscore
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from rotobl import generators
from rotobl.baselines import PLSClassifier, PLSRegressor
from rotobl.inputs.groups import fit_with_groups
from rotobl.spectra import Spectra
from rotobl.trust import Conformal, Novelty

X, Y = generators.spectra(20, 40, replicates=3, regression=True, random_state=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        Spectra(),
        PLSRegressor(),
        PLSClassifier(),
        Novelty(folds=2),
        Conformal(Ridge(), 0.5, folds=2),
        Conformal(LogisticRegression(), 0.5, folds=2),
    ],
    ids=str,
)
def test_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(each["check_name"], each["exception"]) for each in results if each["status"] == "failed"] == []


@given(st.floats(0.01, 100), st.floats(-100, 100))
def test_snv_ignores_gain_and_offset(gain, offset):
    np.testing.assert_allclose(Spectra().fit_transform(X * gain + offset), zscore(X, axis=1, ddof=1), atol=1e-8)


def test_the_derivative_is_that_of_a_local_parabola():
    slope = np.polyfit(np.arange(-3, 4), X.iloc[0, 7:14], 2)[1]
    assert Spectra(snv=False, derivative=1, window=7).fit_transform(X).iloc[0, 10] == pytest.approx(slope)


def test_numeric_column_labels_are_kept_and_checked():
    frame = X.rename(columns=float)
    step = Spectra().fit(frame)
    assert step.transform(frame).columns.equals(frame.columns)
    np.testing.assert_allclose(step.transform(frame.iloc[:, ::-1]), step.transform(frame))
    with pytest.raises(ValueError, match="lack part of the range"):
        step.transform(frame.iloc[:, 5:])


def test_the_interval_is_the_right_rank_of_the_errors():
    model = Conformal(DummyRegressor(strategy="constant", constant=0), 0.9).fit(np.zeros((19, 1)), np.arange(1, 20))
    assert model.predict_interval([[0]]).tolist() == [[-18, 18]]


def test_a_class_that_a_fold_lacks_counts_as_a_miss():
    labels = np.array(["a"] + ["b"] * 9 + ["c"] * 9)
    codes = pd.factorize(labels)[0][:, None]
    tree = DecisionTreeClassifier()
    assert Conformal(tree, 0.9).fit(codes, labels, range(19)).predict_set([[2]]).tolist() == [[False, False, True]]
    assert Conformal(tree, 0.95).fit(codes, labels, range(19)).predict_set([[2]]).all()


@pytest.mark.parametrize(("last", "limit"), [(Conformal(Ridge(1e-3)), "limit_"), (Novelty(), "limits_")])
def test_groups_arrive_through_a_pipeline(last, limit):
    direct = getattr(last.fit(Spectra().fit_transform(X), Y, groups=X.index), limit)
    piped = fit_with_groups(make_pipeline(Spectra(), last), X, Y, X.index)
    np.testing.assert_allclose(getattr(piped[-1], limit), direct)
    assert not np.allclose(getattr(last.fit(Spectra().fit_transform(X), Y, groups=range(60)), limit), direct)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: Conformal(Ridge(), 90).fit(X, Y), "between 0 and 1"),
        (lambda: Conformal(Ridge(), 0.99).fit(X, Y), "too few"),
        (lambda: Conformal(LinearSVC()).fit(X, Y > 0.5), "predict_proba"),
        (lambda: Novelty().fit(X, groups=np.zeros(60)), "one group"),
        (lambda: Novelty().fit(X, groups=[1, 2]), "inconsistent"),
        (lambda: Spectra(window=4).fit(X), "odd window"),
        (lambda: Spectra().fit(pd.DataFrame({"site": ["a"]})), "no numeric column"),
    ],
)
def test_misuse_is_named(fit, message):
    with pytest.raises(ValueError, match=message):
        fit()


def test_novelty_keeps_its_false_alarm_rate_in_any_units():
    rng = np.random.default_rng(0)
    rows = rng.standard_t(4, (6000, 8)) @ rng.normal(size=(8, 8))
    flags = Novelty().fit(rows[:2000]).predict(rows[2000:])
    assert 0.015 < np.mean(flags == -1) < 0.045
    rows *= 10.0 ** np.arange(-4, 4)
    assert np.array_equal(Novelty().fit(rows[:2000]).predict(rows[2000:]), flags)


def test_novelty_on_constant_and_empty_columns():
    model = Novelty().fit(np.tile([0.1, 7, np.nan], (30, 1)))
    assert model.predict([[0.1, 7, np.nan], [0.2, 7, np.nan]]).tolist() == [1, -1]
