"""The survival forest, its curves and its metrics."""

import io
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import rotobl
from rotobl import ObliqueSurvivalForest, generators
from rotobl.inputs import Encoder
from rotobl.survival import CoxModel, concordance, integrated_brier_score, kaplan_meier, outcomes

X, Y = generators.survival(600, random_state=0)
X_NEW, Y_NEW = generators.survival(2000, random_state=1)
TIMES = np.linspace(0.5, 8, 16)
ROWS = st.lists(st.tuples(st.booleans(), *[st.integers(1, 6)] * 3), min_size=2, max_size=25)


@pytest.fixture(scope="module")
def forest():
    return ObliqueSurvivalForest(oob_score=True, random_state=0).fit(X, Y)


def crossing(n, seed):
    "Two arms with the same median, one of which has its events at both extremes."
    rng = np.random.default_rng(seed)
    table = np.c_[rng.integers(2, size=n), rng.normal(size=(n, 3))]
    lifetime = (rng.exponential(size=n) / np.log(2)) ** np.where(table[:, 0], 0.4, 2)
    return table, outcomes(lifetime < 3, np.minimum(lifetime, 3))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(ROWS)
def test_concordance_counts_every_comparable_pair(rows):
    event, time, risk, weights = map(np.array, zip(*rows, strict=True))
    first = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pairs = first * np.outer(weights, weights)
    expected = np.average(np.sign(risk[:, None] - risk) + 1, weights=pairs) / 2 if first.any() else np.nan
    np.testing.assert_allclose(concordance(outcomes(event, time), risk, weights), expected)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(ROWS)
def test_kaplan_meier_is_scipys_and_weights_are_repeats(rows):
    event, time, _, weights = map(np.array, zip(*rows, strict=True))
    repeated = stats.CensoredData.right_censored(time.repeat(weights), ~event.repeat(weights))
    grid = np.arange(0, 7, 0.5)
    np.testing.assert_allclose(
        kaplan_meier(outcomes(event, time), weights)(grid), stats.ecdf(repeated).sf.evaluate(grid)
    )


def test_the_metrics_are_scikit_survivals():
    "The three figures are those that scikit-survival 0.28 gives for these rows."
    k = np.arange(90)
    y, risk, times = outcomes(k % 3 > 0, k * 7 % 20 + 1), (k * 7 % 20 // 4 + k % 4) / -4, np.arange(2, 17, 2)
    curves = np.exp(-np.outer(np.exp(risk), times / 5))
    figures = concordance(y, risk), kaplan_meier(y)(12), integrated_brier_score(y[:40], curves[:40], times, y)
    np.testing.assert_allclose(figures, [0.77350427, 0.5656915, 0.15717529], rtol=1e-6)


def test_risks_are_ordered_as_the_out_of_bag_score_foretells(forest):
    assert forest.score(X_NEW, Y_NEW) > 0.72
    assert forest.oob_score_ == concordance(Y, forest.oob_prediction_)
    assert forest.oob_score_ == pytest.approx(forest.score(X_NEW, Y_NEW), abs=0.035)
    assert cross_val_score(ObliqueSurvivalForest(10, random_state=0), X, Y, cv=3).mean() > 0.68


def test_curves_fall_from_one_and_beat_the_pooled_curve(forest):
    curves = forest.predict_survival(X_NEW, np.r_[0, TIMES, 99])
    assert (curves[:, 0] == 1).all() and (np.diff(curves) <= 0).all() and curves.min() >= 0
    np.testing.assert_allclose(curves[:, 1:-1].mean(axis=0), kaplan_meier(Y_NEW)(TIMES), atol=0.05)
    pooled = np.tile(kaplan_meier(Y)(TIMES), (len(X_NEW), 1))
    assert integrated_brier_score(Y_NEW, curves[:, 1:-1], TIMES) < 0.8 * integrated_brier_score(Y_NEW, pooled, TIMES)
    np.testing.assert_array_equal(forest.predict_survival(X_NEW[5:6], TIMES[::-1]), curves[5:6, -2:0:-1])


def test_crossing_curves_are_followed_and_saved(tmp_path):
    model = ObliqueSurvivalForest(30, random_state=0).fit(*crossing(1500, 0))
    new = crossing(500, 1)[0]
    curves, times = model.predict_survival(new, [0.4, 2]), np.array([0.4, 2])
    np.testing.assert_allclose(curves[new[:, 0] == 1].mean(axis=0), 0.5 ** (times**2.5), atol=0.1)
    np.testing.assert_allclose(curves[new[:, 0] == 0].mean(axis=0), 0.5 ** (times**0.5), atol=0.1)
    rotobl.save(model, tmp_path / "model")
    np.testing.assert_array_equal(rotobl.load(tmp_path / "model").predict_survival(new, times), curves)


def test_a_saved_forest_answers_alike_and_holds_no_row(forest, tmp_path):
    rotobl.save(forest, tmp_path / "model")
    loaded = rotobl.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X_NEW), forest.predict(X_NEW))
    np.testing.assert_array_equal(loaded.predict_survival(X_NEW, TIMES), forest.predict_survival(X_NEW, TIMES))
    kept = pickle.dumps(forest)
    assert not any(row[: forest.space_.width].tobytes() in kept for row in forest.embed(X[:30]))


@pytest.mark.parametrize("declared", [True, False])
def test_replicates_of_noise_give_no_skill_and_the_pooled_curve(declared):
    rng = np.random.default_rng(0)
    noise, groups = rng.normal(size=(200, 6)), np.repeat(np.arange(200), 6)
    model = ObliqueSurvivalForest(50, oob_score=True, random_state=0)
    model.fit(noise[groups], Y[groups], groups=groups if declared else None)
    assert model.oob_score_ < 0.56
    assert abs(model.predict_survival(rng.normal(size=(200, 6)), TIMES) - kaplan_meier(Y[:200])(TIMES)).mean() < 0.04


def test_times_in_whole_years_are_calibrated():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(3000, 2))
    years = np.ceil(rng.exponential(1.5 * np.exp(-table[:, 0])))
    model = ObliqueSurvivalForest(20, random_state=0).fit(table, outcomes(years <= 4, np.minimum(years, 4)))
    truth = np.exp(-np.outer(np.exp(table[:, 0]), [1, 2, 3, 4]) / 1.5)
    assert abs(model.predict_survival(table, [1, 2, 3, 4]) - truth).mean() < 0.06


def test_weights_count_and_zero_leaves_a_row_out():
    weights = np.arange(600) % 3 > 0
    model = ObliqueSurvivalForest(20, random_state=0)
    np.testing.assert_array_equal(
        clone(model).fit(X, Y, sample_weight=weights).predict_survival(X, TIMES),
        clone(model).fit(X[weights], Y[weights]).predict_survival(X, TIMES),
    )
    heavy = np.where(Y["event"], 4.0, 1.0)
    curves = model.fit(X, Y, sample_weight=heavy).predict_survival(X, TIMES)
    np.testing.assert_allclose(np.average(curves, axis=0, weights=heavy), kaplan_meier(Y, heavy)(TIMES), atol=0.04)


def test_neither_threads_nor_units_nor_the_form_of_y_matter(forest):
    frame = pd.DataFrame({"relapsed": np.where(Y["event"], "Yes", "No"), "hours": Y["time"] * 8192})
    other = clone(forest).set_params(n_jobs=2).fit(X, frame)
    np.testing.assert_array_equal(other.predict_survival(X, TIMES * 8192), forest.predict_survival(X, TIMES))


@pytest.mark.parametrize(("event", "time"), [([1, 0], [1, 2]), ([1, 1, 1], [0, 0, 0]), ([0, 0, 0, 1], [1, 2, 3, 4])])
def test_tiny_tables_give_curves(event, time):
    model = ObliqueSurvivalForest(3, random_state=0).fit(X[: len(time)], outcomes(event, time))
    curves = model.predict_survival(X, [0, 1, 5])
    assert ((curves >= 0) & (curves <= 1)).all() and (curves[:, -1] < 1).all()


def test_memory_does_not_grow_with_rows_times_distinct_times(forest):
    table, y = generators.survival(20_000, random_state=0)
    tracemalloc.start()
    ObliqueSurvivalForest(5, random_state=0).fit(table, y).score(table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 8  # one bit for each row and time


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.DataFrame({"event": Y["event"], "time": Y["time"] - 1}), "negative"),
        (pd.DataFrame({"event": Y["event"], "time": np.nan}), "finite"),
        (pd.DataFrame({"event": Y["event"], "time": pd.Timestamp("2020")}), "days since"),
        (pd.DataFrame({"event": False, "time": Y["time"]}), "no events"),
        (pd.DataFrame({"status": Y["event"] + 1, "time": Y["time"]}), "'status' must say yes or no"),
        (pd.DataFrame({"event": np.where(Y["event"], 1, np.nan), "time": Y["time"]}), "yes or no"),
        (pd.DataFrame({"time": Y["time"], "event": Y["event"]}), "event comes first"),
        (Y["time"], "two fields"),
        (Y[:5], "inconsistent"),
    ],
)
def test_a_faulty_target_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        ObliqueSurvivalForest(2).fit(X, y)


def test_other_misuse_is_named(forest):
    with pytest.raises(ValueError, match="negative"):
        forest.predict_survival(X, [-1])
    with pytest.raises(NotFittedError):
        ObliqueSurvivalForest().predict_survival(X, [1])
    with pytest.raises(ValueError, match="bootstrap must be True"):
        ObliqueSurvivalForest(bootstrap=False).fit(X, Y)


def test_coxs_coefficients_maximise_the_partial_likelihood():
    model = CoxModel(alpha=2).fit(X[:60], Y[:60])
    Z, time = model.encoder_.transform(X[:60]), Y["time"][:60]

    def cost(coefficients):
        risk = Z @ coefficients
        surprises = [special.logsumexp(risk[time >= time[i]]) - risk[i] for i in np.flatnonzero(Y["event"][:60])]
        return sum(surprises) + coefficients @ coefficients

    np.testing.assert_allclose(model.coef_, optimize.minimize(cost, np.zeros(Z.shape[1])).x, atol=1e-3)


METHODS = {"forest": ObliqueSurvivalForest(20, random_state=0), "Cox": CoxModel()}


@pytest.mark.parametrize("y", [Y, pd.DataFrame({"relapsed": Y["event"], "years": Y["time"]})], ids=["array", "frame"])
def test_compare_gives_the_concordance_of_each_fold(y, tmp_path):
    options = {"folds": KFold(3), "results": tmp_path / "results", "progress": False}
    found = rotobl.compare(METHODS, {"patients": (X, y)}, **options)
    expected = np.concatenate([cross_val_score(model, X, Y, cv=KFold(3)) for model in METHODS.values()])
    np.testing.assert_allclose(found.scores["concordance"], expected)
    assert found.verdict().startswith("forest has the best concordance")
    assert found.predictions["event"].sum() == 2 * Y["event"].sum()
    assert "concordance" in found.report(tmp_path / "report.html").read_text()
    assert rotobl.compare(METHODS, {"patients": (X, y)}, **options).reused == 6


def test_compare_takes_survival_beside_other_tasks_groups_and_searches():
    search = GridSearchCV(make_pipeline(Encoder(), CoxModel()), {"coxmodel__alpha": [1, 10]}, cv=2)
    methods = {"search": search, "mean": DummyRegressor()}
    tables = {"patients": (X, Y, np.arange(600) // 2), "ages": (X, X["age"] + 0.5)}
    found = rotobl.compare(methods, tables, folds=2, repeats=1, progress=False)
    assert found.tasks == {"patients": "survival", "ages": "regression"}
    assert found.failures[["dataset", "method"]].to_numpy().tolist() == [["patients", "mean"], ["ages", "search"]]
    assert found.summary()["concordance"]["patients", "search"] > 0.6


def test_folds_without_an_event_do_not_spoil_the_concordance():
    k = np.arange(60.0)
    found = rotobl.compare({"Cox": CoxModel()}, {"rare": (k[:, None], outcomes(k < 4, k))}, progress=False)
    assert found.scores["concordance"].isna().any()
    assert found.summary()["concordance"].item() == 1


@pytest.fixture
def run(command):
    X.assign(years=Y["time"], relapsed=np.where(Y["event"], "Yes", "No")).to_csv("patients.csv", index=False)
    return command


def test_the_command_sets_the_forest_against_coxs_model(run):
    printed = run("patients.csv --event relapsed --folds 3 --repeats 1 --jobs 1")
    assert f"5 columns; survival of 'years' ({Y['event'].sum()} events)" in printed
    assert "oblique forest has the best concordance" in printed and "Cox model" in printed


def test_the_commands_fit_and_predict_risks_and_curves(run):
    printed = run("fit patients.csv --target years --event relapsed --trees 10 --folds 2 --out m --report r.html")
    assert "concordance" in printed and "Cox model" in Path("r.html").read_text()
    found = pd.read_csv(io.StringIO(run("predict m patients.csv --time 5 --time 0.5 --event relapsed")))
    assert list(found) == ["relapsed", "prediction", "survival at 0.5", "survival at 5", "novel", "reason"]
    model = rotobl.load("m")["model"]
    np.testing.assert_allclose(found.iloc[:, 1:4], np.c_[model.predict(X), model.predict_survival(X, [0.5, 5])])
    assert run("predict m patients.csv").count("survival at") == 3
    assert "negative" in run("predict m patients.csv --time -1", 1)
    assert "Harrell's C" in run("validate m patients.csv --target years", 1)
    with pytest.raises(ValueError, match="predicts risks"):
        rotobl.validate(model, X, Y["time"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("patients.csv --target years --event stage", "'stage' must say yes or no"),
        ("patients.csv --target marker --event relapsed", "negative"),
        ("patients.csv --target arm --event relapsed", "finite numbers"),
        ("patients.csv --target years --event years", "same column"),
        ("patients.csv --event relapsed --task regression", "leave out --task"),
        ("fit patients.csv --event relapsed --method pls --out m", "leave out --method"),
        ("fit patients.csv --event relapsed --target years --target age --out m", "one --target"),
        ("iris --event relapsed", "--event"),
    ],
)
def test_a_faulty_command_is_named(run, words, message):
    assert message in run(words, 1)
