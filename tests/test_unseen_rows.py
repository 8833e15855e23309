"""No tool mistakes a training row for a new one, or a new one for a training row."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import rotobl
from rotobl import ObliqueForestClassifier, baselines, diagnostics, importance, trust
from rotobl.diagnostics.unseen_rows import UnseenRows
from rotobl.inputs.marks import mark_rows, recognise_rows
from rotobl.spectra import Spectra

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
rng = np.random.default_rng(0)
X = rng.normal(size=(300, 12))
y = rng.integers(2, size=300)
SHUFFLED = rng.permutation(200)


def forest(**settings):
    return ObliqueForestClassifier(4, random_state=0, **settings)


MODELS = {
    "forest": forest(),
    "bagged": forest(bootstrap=True),
    "auto": rotobl.AutoForestClassifier(5, random_state=0),
    "PLS": baselines.PLSClassifier(2, folds=2),
    "AdaBoost": baselines.AdaBoostM1Classifier(2),
    "Spectra": make_pipeline(Spectra(scatter="msc", derivative=1, window=5), forest()),
    "PCA": make_pipeline(PCA(5), forest()),
    "Conformal": trust.Conformal(make_pipeline(Spectra(), forest()), folds=2),
    "search": GridSearchCV(forest(), {"max_depth": [3]}, cv=2),
    "vote": VotingClassifier([("ours", forest())], voting="soft"),
    "calibrated": CalibratedClassifierCV(forest(), cv=2),
}


@pytest.mark.parametrize("name", MODELS)
def test_training_rows_are_known_in_any_order_and_company(name):
    model = MODELS[name].fit(X[:200], y[:200])
    assert len(UnseenRows(model, X[200:], y[200:]).positions) == 100
    for rows in SHUFFLED, SHUFFLED[:20]:
        with pytest.raises(ValueError, match="held-out rows"):
            UnseenRows(model, X[rows], y[rows])
    with pytest.warns(UserWarning, match="match training rows"):
        used = UnseenRows(model, X[170:], y[170:]).positions
    assert used.min() >= 30 and len(used) >= 96


def test_a_saved_calibration_knows_its_rows(tmp_path):
    table = pd.DataFrame(X).add_prefix("c").assign(shop=np.arange(300).astype(str) + "a")
    table.iloc[::7, 0] = np.nan
    model = trust.Conformal(forest(), folds=2).fit(table[:200], y[:200])
    rotobl.save(trust.Calibration(model), tmp_path / "model")
    loaded = trust.Calibration.of(rotobl.load(tmp_path / "model"))
    with pytest.raises(ValueError, match="held-out rows"):
        diagnostics.error_curve(loaded, table.iloc[SHUFFLED], y[SHUFFLED])


def test_results_on_mixed_rows_are_those_of_the_new_ones():
    model = forest().fit(X[:200], y[:200])
    with pytest.warns(UserWarning, match="match training rows"):
        near = diagnostics.proximity(model, X, y)
        mixed = importance.permutation_importance(model, X, y, groups=np.arange(300), repeats=1)
    alone = importance.permutation_importance(model, X[near.index], y[near.index], repeats=1)
    assert near.index.min() >= 200
    pd.testing.assert_frame_equal(mixed.table, alone.table)


def test_every_warm_start_is_remembered():
    model = forest(warm_start=True).fit(X[:100], y[:100])
    model.set_params(n_estimators=6).fit(X[100:200], y[100:200])
    with pytest.raises(ValueError, match="held-out rows"):
        UnseenRows(model, X[50:150], y[50:150])


@pytest.mark.parametrize("rows", [SHUFFLED, np.arange(300)])
def test_scikit_learns_forest_is_known_by_its_full_leaves(rows):
    model = RandomForestClassifier(10, random_state=0).fit(X[:200], y[:200])
    with pytest.raises(ValueError, match="held-out rows"):
        UnseenRows(model, X[rows], y[rows])


@pytest.mark.parametrize("depth", [1, None])
def test_many_new_rows_fill_the_leaves_too_and_are_accepted(depth):
    model = RandomForestClassifier(10, max_depth=depth, random_state=0).fit(X[:30], y[:30])
    assert not UnseenRows(model, X[30:], y[30:]).out_of_bag


@settings(max_examples=40, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(2, 5), st.integers(20, 500), st.integers(1, 500))
def test_new_rows_that_repeat_old_ones_by_nature_are_accepted(seed, n_columns, n_levels, n_training, n_new):
    codes = np.random.default_rng(seed).integers(n_levels, size=(n_training + n_new, n_columns)).astype(float)
    assert not recognise_rows(codes[n_training:], mark_rows(codes[:n_training])).any()


def test_a_mark_does_not_give_away_a_cell():
    """Someone who knows all of a row but one number finds hundreds of values that fit."""
    kept = mark_rows(X)
    guesses = np.tile(X[0], (100_000, 1))
    guesses[:, 0] = np.linspace(-3, 3, len(guesses))
    assert recognise_rows(np.vstack([guesses, np.tile(X, (10, 1))]), kept)[: len(guesses)].sum() > 100
