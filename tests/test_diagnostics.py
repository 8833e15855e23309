"""The diagnostics against brute force, on our ensembles and scikit-learn's."""

import tracemalloc
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist, squareform
from scipy.stats import binomtest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.metrics import brier_score_loss, cohen_kappa_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from rotobl import (
    ObliqueForestClassifier,
    ObliqueForestRegressor,
    RotationForestClassifier,
    RotationForestRegressor,
    diagnostics,
    generators,
)
from rotobl.baselines.boosting import AdaBoostM1Classifier, LogitBoostClassifier
from rotobl.diagnostics.error_analysis import _decompose
from rotobl.diagnostics.unseen_rows import UnseenRows
from rotobl.spectra import Spectra

X, y = generators.waveform(120, n_noise=0, random_state=0)
NEW, y_new = generators.waveform(120, n_noise=0, random_state=1)
X, NEW = (pd.DataFrame(table).add_prefix("c") for table in (X, NEW))
y, y_new = np.array(["u", "v", "w"])[[y, y_new]]
BAGGED = [
    ObliqueForestClassifier(20, bootstrap=True),
    RotationForestClassifier(20, bootstrap=True, estimator=DecisionTreeClassifier()),
    ensemble.RandomForestClassifier(20),
    ensemble.BaggingClassifier(n_estimators=20, max_features=0.5),
]
UNBAGGED = [
    ObliqueForestClassifier(5),
    RotationForestClassifier(5),
    ensemble.ExtraTreesClassifier(5),
    ensemble.AdaBoostClassifier(n_estimators=5),
]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("model", BAGGED)
def test_out_of_bag_error_is_the_models_own(model):
    model = clone(model).set_params(oob_score=True, random_state=0).fit(X, y)
    assert diagnostics.error_curve(model, X, y).table.iloc[-1, 0] == pytest.approx(1 - model.oob_score_)
    assert diagnostics.kappa_error(model, X, y).summary.iloc[0, 2] == pytest.approx(1 - model.oob_score_)


@pytest.mark.filterwarnings("ignore:.*but AdaBoostClassifier was fitted")  # its own staged_predict drops the names
@pytest.mark.parametrize("model", [*BAGGED, *UNBAGGED, AdaBoostM1Classifier(5)])
def test_every_tool_serves_held_out_rows(model):
    model = clone(model).fit(X, y)
    results = [tool(model, NEW, y_new) for tool in (diagnostics.error_curve, diagnostics.kappa_error)]
    assert results[0].table.iloc[-1, 0] == pytest.approx(1 - model.score(NEW, y_new))
    assert results[1].summary["member error"].item() < 0.6
    assert len(diagnostics.tree_sizes(model).table) == len(model.estimators_)
    assert np.isfinite(diagnostics.proximity(model, NEW, y_new).outliers).all()


@pytest.mark.parametrize("model", [*UNBAGGED, ensemble.GradientBoostingClassifier(n_estimators=3)])
def test_an_unbagged_models_training_table_is_refused(model):
    with pytest.raises(ValueError, match="held-out rows"):
        diagnostics.error_curve(clone(model).fit(X, y), X, y)


def test_out_of_bag_uses_left_out_values_and_skips_no_weightless_row():
    rng = np.random.default_rng(0)
    table, weights = X.assign(shop=rng.integers(35, size=120).astype(str)), np.arange(120) % 7
    target = X.c6 + X.c10 + table.shop.astype(int)
    forest = ObliqueForestRegressor(30, bootstrap=True, oob_score=True, random_state=0).fit(table, target, weights)
    unseen = UnseenRows(forest, table, target)
    assert forest.space_.term is not None
    assert np.allclose(unseen.answers()[:, 0], forest.oob_prediction_)
    with pytest.raises(ValueError, match="held-out rows"):
        UnseenRows(ObliqueForestRegressor(2).fit(table, target, weights), table, target)


def test_warm_starts_on_other_tables_have_no_out_of_bag_rows():
    forest = RotationForestClassifier(2, bootstrap=True, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="warm-started"):
        UnseenRows(forest.set_params(n_estimators=4).fit(NEW, y_new), X, y)


@pytest.mark.parametrize("model", [LogitBoostClassifier(3), ensemble.GradientBoostingClassifier(n_estimators=3)])
def test_boosted_regressors_have_a_curve_but_no_kappa(model):
    model = clone(model).fit(X, y)
    assert diagnostics.error_curve(model, NEW, y_new).table.iloc[-1, 0] == pytest.approx(1 - model.score(NEW, y_new))
    with pytest.raises(TypeError, match="do not predict classes"):
        diagnostics.kappa_error(model, NEW, y_new)


def test_bad_input_names_its_cause():
    forest = ensemble.RandomForestClassifier(2).fit(X, y)
    for table, labels, cause in [
        (NEW, y_new[1:], "each of the 120 rows"),
        (NEW, np.zeros(120), "none of the model's classes"),
        (NEW.iloc[:, ::-1], y_new, "same order"),
        (np.zeros((20_001, 21)), np.zeros(20_001), "20,000 at most"),
    ]:
        with pytest.raises(ValueError, match=cause):
            diagnostics.proximity(forest, table, labels)


def test_out_of_bag_pairs_against_brute_force():
    forest = RotationForestClassifier(4, bootstrap=True, random_state=0).fit(X, y)
    out, leaves = np.array([forest.bags_.counts(t) == 0 for t in range(4)]), forest.apply(X).T
    said = [member.predict(X) for member in forest.estimators_]
    kappas = [cohen_kappa_score(*np.array(said)[[a, b]][:, out[a] & out[b]]) for a, b in combinations(range(4), 2)]
    assert np.allclose(diagnostics.kappa_error(forest, X, y).pairs.kappa, kappas)

    near, expected = diagnostics.proximity(forest, X, y), np.eye(120)
    for i, j in combinations(range(120), 2):
        same = (leaves[:, i] == leaves[:, j])[out[:, i] & out[:, j]]
        expected[i, j] = expected[j, i] = same.mean() if len(same) else 0
    assert np.allclose(near.matrix, expected)
    raw = 1 / (expected[np.ix_(y == "u", y == "u")] ** 2).sum(axis=1)
    assert np.allclose(near.outliers[y == "u"], (raw - np.median(raw)) / abs(raw - np.median(raw)).mean(), atol=1e-5)


def test_proximity_holds_one_matrix():
    forest, (table, labels) = RotationForestClassifier(3).fit(X.values, y), (np.tile(NEW, (25, 1)), np.tile(y_new, 25))
    diagnostics.proximity(forest, table[:5], labels[:5])
    tracemalloc.start()
    assert len(diagnostics.proximity(forest, table, labels).outliers) == 3000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * 4 * 3000**2


def test_landmarks_place_the_other_rows_exactly(monkeypatch):
    monkeypatch.setattr("rotobl.diagnostics.proximities.LANDMARKS", 10)
    distances = pdist(np.random.default_rng(0).uniform(0, 0.5, (50, 2)))
    near = diagnostics.Proximity(1 - squareform(distances), pd.RangeIndex(50), np.zeros(50), True)
    assert np.allclose(pdist(near.mds(2).coordinates), distances)


@given(arrays(int, (6, 5), elements=st.integers(0, 3)), st.booleans())
def test_bias_and_variance_add_up_to_the_error(draws, classifies):
    predictions, truth = draws[1:], draws[0]
    bias, variance, error = _decompose(predictions, truth, classifies)
    assert bias + variance == pytest.approx(error)
    if classifies:
        q = np.eye(4)[predictions].mean(axis=0)
        assert bias == pytest.approx(((np.eye(4)[truth] - q) ** 2).sum(axis=1).mean() / 2)


def test_bias_and_variance_keep_replicates_together():
    table, noise = np.repeat(X.values[:40], 4, axis=0), np.repeat(np.random.default_rng(0).normal(size=40), 4)
    forest = RotationForestRegressor(3, min_samples_split=2, random_state=0)
    apart, together = (
        diagnostics.bias_variance(forest, table, noise, repeats=3, groups=groups).table.error.item()
        for groups in (None, np.arange(160) // 4)
    )
    assert together > 3 * apart


def awkward_table():
    """Units of all sizes, a category, a date, a gap and a skewed column; and the terms that formulas may use."""
    rng = np.random.default_rng(0)
    day = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(120), "D"))
    table = X.iloc[:, 5:9] * [1, 100, 0.01, 5] + [0, 5000, 1, -40]
    table = table.assign(kind=y, day=day, debt=-np.exp(3 * rng.normal(size=120)))
    known = table.join(pd.get_dummies(y).add_prefix("kind is "))
    known["day"] = (day - pd.Timestamp(0)).dt.total_seconds()
    known["weekday of day"] = day.dt.day_of_week
    return table, known, X.c6 + (y == "u") + X.c7**2 + day.dt.day_of_week + np.log(-table.debt)


@pytest.mark.parametrize("kind", [ObliqueForestRegressor, RotationForestRegressor])
def test_a_trees_formulas_give_its_predictions(kind):
    table, known, target = awkward_table()
    forest = kind(2, max_depth=4, random_state=0).fit(table, target)
    embedding = forest.space_.embedding
    (warped,) = np.flatnonzero(np.isfinite(embedding.features["knee"]))
    distance = (table.debt - embedding.features["origin"][warped]) / embedding.features["knee"][warped]
    known["signed " + embedding.names(forest.schema_)[warped]] = np.sign(distance) * np.log1p(abs(distance))
    for index, member in enumerate(forest.estimators_):
        tree = diagnostics.describe_tree(forest, index)

        def value(formula):
            return known[list(formula.terms)].astype(float) @ list(formula.terms.values()) + formula.constant

        for name, formula in tree.definitions.items():
            known[name] = value(formula)
        sides, nodes = np.array([value(split) > 0 for split in tree.splits], int), np.zeros(120, int)
        while (live := nodes >= 0).any():
            nodes[live] = tree.children[nodes[live], sides[nodes[live], live.nonzero()[0]]]
        assert np.allclose(
            member.members_.values[~nodes, 0] + known.get("linear 1", 0), member.predict(table), atol=1e-4
        )
        assert tree.text().count("yes: ") == len(tree.splits)
    assert len(tree.plot().texts) > 3


def test_a_tree_of_one_leaf():
    tree = diagnostics.describe_tree(ObliqueForestClassifier(1).fit(X, ["$same"] * 120))
    assert str(tree) == "$same (100%)"
    assert tree.plot().texts[0].get_text() == r"\$same (100%)"


def test_a_boundary_is_a_slice_through_typical_values():
    table = X.iloc[:119, 5:8].assign(kind=pd.Categorical(["a"] * 19 + ["b"] * 100))
    forest = ObliqueForestRegressor(3, random_state=0).fit(table, X.c6[:119] + X.c7[:119])
    boundary = diagnostics.decision_boundary(forest, table, X.c6[:119], columns=["c7", "c5"], resolution=5)
    row = {"c5": boundary.grid.index[1], "c6": table.c6.median(), "c7": boundary.grid.columns[3], "kind": "b"}
    assert boundary.grid.iloc[1, 3] == forest.predict(pd.DataFrame([row]))[0]
    assert boundary.plot().get_xlabel() == "c7"
    with pytest.raises(ValueError, match="two numeric columns"):
        diagnostics.decision_boundary(forest, table, columns=["c5", "kind"])


def test_a_pipeline_gives_the_results_of_its_forest():
    raw, labels = generators.spectra(80, 40, random_state=0)
    model = make_pipeline(Spectra(derivative=1), ObliqueForestClassifier(5, bootstrap=True)).fit(raw, labels)
    whole, part = (
        diagnostics.proximity(model, raw, labels),
        diagnostics.proximity(model[1], model[0].transform(raw), labels),
    )
    assert UnseenRows(model, raw, labels).out_of_bag and np.array_equal(whole.matrix, part.matrix)
    assert diagnostics.describe_tree(model).text() == diagnostics.describe_tree(model[1]).text()
    assert diagnostics.decision_boundary(model, raw, columns=["1250", "1650"], resolution=3).grid.size == 9


def test_reliability_against_scikit_learn_and_scipy():
    model = ObliqueForestClassifier(20, random_state=0).fit(X, y == "u")
    stated = model.predict_proba(NEW)[:, 1]
    found = diagnostics.reliability(model, NEW, y_new == "u", bins=5)
    observed, means = calibration_curve(y_new == "u", stated, n_bins=5, strategy="quantile")
    assert np.allclose(found.table[["observed", "stated"]].T, [observed, means])
    assert found.summary["Brier score"].item() == pytest.approx(brier_score_loss(y_new == "u", stated))
    for row in found.table.itertuples():
        assert np.allclose(binomtest(round(row.observed * row.rows), row.rows).proportion_ci(), [row.low, row.high])
    assert found.plot().get_xlabel() == "stated probability of class True"


def test_reliability_of_several_classes_out_of_bag():
    model = ObliqueForestClassifier(30, bootstrap=True, oob_score=True, random_state=0).fit(X, y)
    top = diagnostics.reliability(model, X, y, bins=1).table.iloc[0]
    assert top.observed == pytest.approx(model.oob_score_)
    assert top.stated == pytest.approx(model.oob_decision_function_.max(axis=1).mean())
    assert diagnostics.reliability(model, X, y, label="v", bins=1).table.observed[0] == pytest.approx(np.mean(y == "v"))
    with pytest.raises(ValueError, match="one of the classes"):
        diagnostics.reliability(model, X, y, label="x")
    with pytest.raises(TypeError, match="predict_proba"):
        diagnostics.reliability(ObliqueForestRegressor(2).fit(X, X.c0), NEW, NEW.c0)
