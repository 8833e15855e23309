"""Calibrating, answering a batch, validating, transferring and saving."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from rotobl import calibrate, generators, load, save, validate
from rotobl.baselines import PLSClassifier, PLSRegressor, Tuned
from rotobl.inputs import Encoder
from rotobl.spectra import Spectra
from rotobl.trust import Calibration, Conformal, Membership, Novelty, transfer

X, AMOUNT = generators.spectra(200, 80, drift=0.05, noise=0.002, regression=True, random_state=0)
FAT = pd.Series(5 + 20 * AMOUNT, name="fat")
GRADE = pd.Series(np.where(AMOUNT > 0.5, "rich", "lean"), name="grade")
BOTH = pd.DataFrame({"fat": FAT.mask(FAT.index % 3 == 0), "water": (80 - FAT).mask(FAT.index % 3 == 1)})
SECOND = X * np.linspace(1.1, 0.9, 80) + 0.05 * np.sin(np.arange(80) / 3)
TARGETS = {"one": FAT, "several": BOTH, "classes": GRADE}


def fit(y, table=X, **options):
    pls = (PLSClassifier if y is GRADE or y.to_numpy().dtype == object else PLSRegressor)(8, folds=3)
    return calibrate(make_pipeline(Spectra(scatter="msc"), pls), table[:80], y[:80], folds=3, **options)


@pytest.fixture(scope="module")
def results():
    return {kind: fit(y) for kind, y in TARGETS.items()}


def through_a_file(model, folder):
    save(model, folder / "model.rotobl")
    return load(folder / "model.rotobl")


def test_pls_is_that_of_scikit_learn():
    model = PLSRegressor().fit(X[:60], FAT[:60])
    twin = PLSRegression(model.n_components_, scale=False).fit(X[:60], FAT[:60])
    np.testing.assert_allclose(model.predict(X[60:]), twin.predict(X[60:]))


def test_pls_is_not_lured_into_more_components_by_replicates():
    rng = np.random.default_rng(0)
    sample = np.repeat(range(30), 3)
    scans, noise = rng.normal(size=(30, 60))[sample] + rng.normal(0, 0.01, (90, 60)), rng.normal(size=30)[sample]
    assert PLSRegressor().fit(scans, noise).errors_.min() > 0.8 * noise.std()
    assert PLSRegressor().fit(scans, noise, groups=range(90)).errors_.min() < 0.3 * noise.std()


@given(st.integers(1, 5))
def test_scanning_a_sample_again_does_not_change_the_interval(scans):
    sample = np.r_[np.arange(19), np.zeros(scans * 10, int)]
    model = Conformal(DummyRegressor(strategy="constant", constant=0), folds=2)
    assert model.fit(np.zeros((len(sample), 1)), sample + 1, sample).limit_ == 18
    with pytest.raises(ValueError, match="19 groups of replicates are too few"):
        model.set_params(coverage=0.96).fit(np.zeros((len(sample), 1)), sample + 1, sample)


@pytest.mark.parametrize(("code", "count", "rows"), [(9999, 1, 300), (-999, 1, 25), (1e30, 12, 100)])
def test_a_code_for_missing_does_not_blind_the_check(code, count, rows):
    rng = np.random.default_rng(1)
    table, new = rng.normal(size=(rows, 5)), rng.normal(size=(300, 5))
    table[:count, 2] = code
    model = Novelty().fit(table)
    assert np.mean(model.predict(new) == -1) < 0.15
    new[:, 2] += 10
    assert np.mean(model.predict(new) == -1) > 0.95


def test_a_gap_is_novel_only_in_a_column_that_had_none():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 3)), columns=["ash", "pH", "salt"])
    model = Novelty().fit(table.assign(salt=table.salt.mask(table.index < 10)))
    new = pd.DataFrame([[0, np.nan, 0], [0, 0, np.nan]], columns=table.columns)
    assert list(model.predict(new)) == [-1, 1]
    assert "pH" in model.reasons(new)[0] and model.reasons(new)[1] == ""


def test_membership_accepts_members_at_its_coverage_and_rejects_what_lies_between():
    rng = np.random.default_rng(0)
    labels = np.arange(3000) % 2
    rows = rng.normal(size=(3000, 6)) + 14 * np.outer(labels, np.eye(6)[0])
    model = Membership(0.9).fit(rows[:400], labels[:400])
    assert 0.86 < model.predict_set(rows[400:])[np.arange(2600), labels[400:]].mean() < 0.95
    assert list(model.predict([[7, 0, 0, 0, 0, 0], [14, 0, 0, 0, 0, 0]])) == [None, 1]


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("fault", [np.nan, np.inf, "#N/A", 0.0])
def test_one_broken_spectrum_is_flagged_and_the_rest_are_answered(results, kind, fault):
    calibration = results[kind].calibration
    batch = X[100:110].astype(object if isinstance(fault, str) else float)
    batch.iloc[4] = fault
    found, whole = calibration.answers(batch), calibration.answers(X[100:110])
    assert found.novel.iloc[4] and found.reason.iloc[4]
    pd.testing.assert_frame_equal(found.drop(104), whole.drop(104), check_dtype=False)


def test_a_blank_row_alone_keeps_its_place(results):
    found = results["one"].calibration.answers(X[:1] * np.nan)
    assert found.prediction.isna().all() and found.novel.all()


def test_a_mistyped_reference_is_named_and_does_not_stretch_the_range():
    result = fit(FAT.mask(FAT.index == 7, 10 * FAT), names=[f"S{k}" for k in range(80)])
    assert result.suspects.index[0] == "S7" and "decimal point" in result.summary()
    assert result.calibration.model.range_[1] <= 25


def test_a_novel_row_does_not_blame_its_reference(results):
    spiked = X[80:120].copy()
    spiked.iloc[5, 30:50] += 3
    line = validate(results["one"].calibration, spiked, FAT[80:120]).summary().splitlines()[-1]
    assert "the row is novel" in line


def test_a_wrong_label_is_named():
    row = AMOUNT[:80].argmax()
    assert fit(GRADE.mask(GRADE.index == row, "lean")).suspects.index[0] == row


def test_undeclared_replicates_are_kept_together_and_mentioned():
    scans, amount = generators.spectra(26, 80, replicates=3, regression=True, random_state=0)
    found = fit(pd.Series(amount), scans)
    assert "count as 26 samples" in found.summary()
    pd.testing.assert_frame_equal(found.figures, fit(pd.Series(amount), scans, groups=scans.index).figures)


@pytest.mark.parametrize("kind", TARGETS)
def test_scans_are_averaged_by_sample(results, kind):
    calibration = results[kind].calibration
    each = calibration.answers(X[100:106]).select_dtypes(float)
    averaged = calibration.answers(X[100:106], groups=[*"bbabaa"])
    assert list(averaged.index) == ["b", "a"]
    np.testing.assert_allclose(averaged.loc["a", each.columns].astype(float), each.iloc[[2, 4, 5]].mean())


def test_the_figures_are_the_textbook_ones():
    model = LinearRegression().fit(X.iloc[:50, ::10], FAT[:50])
    truth, predicted = FAT[50:].to_numpy(), model.predict(X.iloc[50:, ::10])
    error = predicted - truth
    figures = validate(model, X[50:], FAT[50:]).figures.loc["fat"]
    expected = {
        "rmse": np.sqrt(np.mean(error**2)),
        "bias": error.mean(),
        "sep": error.std(ddof=1),
        "slope": np.polyfit(predicted, truth, 1)[0],
        "rpd": truth.std(ddof=1) / error.std(ddof=1),
        "r2": r2_score(truth, predicted),
    }
    assert dict(figures[list(expected)]) == pytest.approx(expected)


def test_analytes_are_validated_by_name(results):
    figures = validate(results["several"].calibration, X[80:], BOTH[80:][["water", "fat"]]).figures
    assert list(figures.index) == ["fat", "water"] and list(figures.rows) == [80, 80]
    assert (figures.r2 > 0.9).all() and (figures.coverage > 0.8).all()
    assert list(validate(results["several"].calibration, X[80:], BOTH.water[80:]).figures.index) == ["water"]


def test_the_confusion_is_that_of_scikit_learn(results):
    calibration = results["classes"].calibration
    expected = confusion_matrix(GRADE[80:], calibration.model.predict(X[80:]))
    np.testing.assert_array_equal(validate(calibration, X[80:], GRADE[80:]).confusion, expected)


@pytest.mark.parametrize("kind", TARGETS)
def test_the_page_keeps_names_as_text(results, kind, tmp_path):
    names = [f"<script>$x_{k}$" for k in range(120)]
    y = TARGETS[kind][80:].iloc[np.r_[119, 1:120]]
    page = validate(results[kind].calibration, X[80:], y, names=names).report(tmp_path / "page.html").read_text("utf-8")
    pictures = "".join(base64.b64decode(code).decode() for code in re.findall('base64,([^"]+)', page))
    assert "<script" not in page + pictures and "&lt;script&gt;$x_" in page + pictures
    assert "MSC" in page and "80 channels from 1000" in page


@pytest.mark.parametrize(
    ("kind", "way"),
    [(kind, way) for kind in TARGETS for way in ["references", "master"] if (kind, way) != ("classes", "references")],
)
def test_a_transferred_calibration_holds_and_is_saved_whole(results, kind, way, tmp_path):
    first, y = results[kind].calibration, TARGETS[kind]
    given = {"y": y[80:100]} if way == "references" else {"master": X[80:100]}
    moved = transfer(through_a_file(first, tmp_path), SECOND[80:100], **given)
    back = Calibration.of(through_a_file(moved, tmp_path))
    pd.testing.assert_frame_equal(back.answers(SECOND[100:]), moved.answers(SECOND[100:]))
    assert back.targets == first.targets == list(pd.DataFrame(y))
    assert first.answers(SECOND[100:]).novel.all() and back.answers(SECOND[100:]).novel.mean() < 0.15
    figures = validate(back, SECOND[100:], y[100:]).figures
    assert (figures["accuracy" if kind == "classes" else "coverage"] > 0.8).all()


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(make_pipeline(Spectra(), PLSClassifier(3)), {"spectra__regions": [None, [(1200, 1700)]]}, cv=2),
        make_pipeline(Spectra(baseline="poly", despike=True), GridSearchCV(PLSClassifier(), {"max_components": [2]})),
        make_pipeline(Encoder(), PLSClassifier(3)),
        Conformal(GridSearchCV(PLSClassifier(folds=2), {"max_components": [2, 3]}, cv=2), folds=2),
        Tuned(PLSClassifier(), {"max_components": [2, 3]}),
    ],
)
def test_searches_and_encoders_are_saved(model, tmp_path):
    model.fit(X[:40], GRADE[:40])
    np.testing.assert_array_equal(through_a_file(model, tmp_path).predict_proba(X), model.predict_proba(X))
