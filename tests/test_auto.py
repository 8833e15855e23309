"""The auto forest as a whole model: its conventions, its honesty, and the tables at the edges."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rotobl
from rotobl import AutoForestClassifier, AutoForestRegressor, generators
from rotobl.auto.fitting import AutoForest
from rotobl.spectra import Spectra
from rotobl.trust import Conformal

KINDS = [AutoForestClassifier, AutoForestRegressor]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:rotobl")


@pytest.fixture(params=KINDS)
def model(request):
    return request.param(10, random_state=0)


def table(n=200, seed=0):
    "Numbers with gaps and a category, and a target that no line can follow."
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd")).assign(farm=rng.choice(["hill", "vale", "fen"], n))
    y = X["a"] + np.sin(2 * X["b"]) + (X["farm"] == "fen") + 0.2 * rng.normal(size=n)
    return X.assign(d=X["d"].mask(X["d"] > 1)), y.to_numpy()


def spectra(n=100, seed=0):
    X, y = generators.spectra(n, 80, regression=True, random_state=seed)
    return X.reset_index(drop=True), y


def target(model, y):
    return y > 0.5 if is_classifier(model) else y


def fit(model, X, y, **options):
    return clone(model).fit(X, target(model, y), **options)


def values(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def held_out(model):
    return model.oob_decision_function_ if is_classifier(model) else model.oob_prediction_


def excused(estimator):
    reason = "a weight of two is not a repeated row to the folds and the random samples"
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}


@parametrize_with_checks([kind(5) for kind in KINDS], expected_failed_checks=excused)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("make", [table, spectra])
def test_threads_pickles_and_files_change_no_bit_and_batches_only_round_off(model, make, tmp_path):
    one, new = fit(model, *make()), make(2500, seed=1)[0]
    two = fit(model.set_params(n_jobs=2), *make())
    rotobl.save(one, tmp_path / "model")
    expected = values(one, new)
    for other in two, pickle.loads(pickle.dumps(one)), rotobl.load(tmp_path / "model"):
        np.testing.assert_array_equal(values(other, new), expected)
        np.testing.assert_array_equal(held_out(other), held_out(one))
        pd.testing.assert_frame_equal(other.mixture_, one.mixture_)
    for rows in [7], [2499, 0, 7], np.arange(0, 2500, 3):
        np.testing.assert_allclose(values(one, new.iloc[rows]), expected[rows], atol=1e-6)


@pytest.mark.parametrize("make", [table, spectra])
def test_no_training_row_is_kept_and_the_callers_are_untouched(model, make):
    X, y = make()
    state = np.random.get_state()[1:3]  # noqa: NPY002
    fitted = fit(model.set_params(random_state=None), X, y)
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002
    assert X.equals(make()[0]) and np.array_equal(y, make()[1])
    kept, codes = pickle.dumps(fitted), fitted.read(X)
    embedded = fitted.views_.embed(codes)
    assert not any(row[:3].tobytes() in kept for rows in (codes, embedded, embedded.astype(float)) for row in rows)
    for part in fitted.parts_:
        for surface in getattr(part.model, "members", []):
            points = surface.metric(embedded[:, fitted.views_.columns[part.view]])
            assert abs(points[:, None] - surface.centres).max(axis=2).min() > 1e-6


@pytest.mark.parametrize("make", [table, spectra])
def test_a_time_limit_leaves_a_smaller_blend_that_works(model, make):
    hurried, (X, y) = fit(model.set_params(n_estimators=10_000, time_limit=1e-9), *make()), make(seed=1)
    assert set(hurried.mixture_.index) == {"oblique forest", "ridge regression", "constant"}
    assert max(len(getattr(part.model, "trees", ())) for part in hurried.parts_) <= 5
    assert hurried.score(X, target(model, y)) > 0.6


def test_only_verbose_shows_progress(model, capsys):
    fit(model, *table(40))
    assert "auto forest" not in capsys.readouterr().err
    fit(model.set_params(verbose=1), *table(40))
    assert "auto forest" in capsys.readouterr().err


def test_the_mixture_gives_each_parts_weight_and_loss(model):
    fitted = fit(model, *table())
    mixture = fitted.mixture_
    assert mixture["weight"].sum() == pytest.approx(1) and mixture["weight"].is_monotonic_decreasing
    assert mixture["loss"].idxmax() == "constant" and mixture.index.is_unique
    assert [label.get_text() for label in mixture.plot().get_yticklabels()] == list(mixture.index)
    assert fitted.feature_importances_.sum() == pytest.approx(1) and fitted.feature_importances_.argmin() in (2, 3)


def test_the_out_of_bag_score_foretells_that_on_new_rows(model):
    X, y = table(2000, seed=9)
    fits = [fit(model, *table(seed=seed)) for seed in range(4)]
    assert -0.06 < np.mean([fitted.oob_score_ - fitted.score(X, target(model, y)) for fitted in fits]) < 0.02


@pytest.mark.parametrize("replicates", ["none", "declared", "copies", "near copies"])
def test_on_noise_it_does_as_well_as_a_constant_and_says_so(model, replicates):
    rows = np.arange(100).repeat(1 if replicates == "none" else 3)
    jitter = {"declared": 0.7, "near copies": 0.02}.get(replicates, 0)
    claims, ratios = [], []
    for rng in map(np.random.default_rng, range(100, 105)):
        X, new = rng.normal(size=(100, 20)), rng.normal(size=(500, 20))
        y, truth = (rng.permutation(100) + 0.5) / 100, rng.random(500)
        order = rng.permutation(rows)
        fitted = fit(model, rng.normal(X[order], jitter), y[order], groups=order if replicates == "declared" else None)
        claims.append(fitted.oob_score_ - 0.5 * is_classifier(model))
        if is_classifier(model):
            ratios.append(log_loss(truth > 0.5, fitted.predict_proba(new)) / np.log(2))
        else:
            ratios.append(np.sqrt(1 - fitted.score(new, truth)))
    assert np.mean(claims) < 0.06 and np.mean(ratios) < 1.04


def test_a_column_of_many_levels_does_not_flatter_the_score(model):
    rng = np.random.default_rng(0)
    shop = rng.integers(60, size=3600)
    X, y = pd.DataFrame({"shop": [f"s{k}" for k in shop], "x": rng.normal(size=3600)}), rng.normal(shop % 2)
    fitted = fit(model, X[:600], y[:600])
    assert fitted.oob_score_ == pytest.approx(fitted.score(X[600:], target(model, y[600:])), abs=0.06)


def test_probabilities_mean_what_they_say_for_a_rare_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5))
    chance = 1 / (1 + np.exp(3.5 - 1.5 * X[:, 0]))
    y = rng.random(3000) < chance
    stated = AutoForestClassifier(20, random_state=0).fit(X[:800], y[:800]).predict_proba(X[800:])[:, 1]
    assert log_loss(y[800:], stated) < 1.1 * log_loss(y[800:], chance[800:])


@pytest.mark.parametrize("width", [30, 300])
def test_a_few_telling_columns_among_many_unrelated_ones_are_found(width):
    X = np.random.default_rng(0).uniform(size=(1400, width))
    y = (X[:, 0] > 0.7) | (X[:, 1] > 0.4) & (X[:, 2] < 0.5)
    assert AutoForestClassifier(random_state=0).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.975


def test_rows_of_zero_weight_influence_nothing_and_get_an_answer(model):
    X, y = table()
    weights = np.r_[np.zeros(40), np.random.default_rng(0).uniform(0.5, 2, 160)]
    padded = fit(model, X, np.where(weights > 0, y, 9 - y), sample_weight=weights)
    clean = fit(model, X[40:], y[40:], sample_weight=weights[40:])
    np.testing.assert_array_equal(values(padded, X), values(clean, X))
    np.testing.assert_allclose(held_out(padded), np.r_[values(clean, X[:40]), held_out(clean)])
    assert padded.oob_score_ == clean.oob_score_


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_weights_tilt_the_answer_in_any_unit(model, unit):
    X, y = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 2.0
    fitted = fit(model, X, y, sample_weight=unit * (1 + 3 * y))
    assert values(fitted, X + 0.1).reshape(300, -1)[:, -1].mean() == pytest.approx(0.8, abs=0.05)


def test_several_targets_count_alike_whatever_their_units():
    X, y = table(500)
    Y = np.c_[1e9 + 1e-3 * y, 1e12 * abs(X["c"]), np.full(500, 7.0)]
    fitted = AutoForestRegressor(10, random_state=0).fit(X[:300], Y[:300])
    predicted = fitted.predict(X[300:])
    assert r2_score(Y[300:, :2], predicted[:, :2], multioutput="raw_values").min() > 0.75
    np.testing.assert_allclose(predicted[:, 2], 7)
    assert fitted.oob_prediction_.shape == (300, 3) and fitted.predict_quantiles(X[:5], [0.1, 0.9]).shape == (5, 3, 2)


NUMBERS = np.random.default_rng(0).normal(size=(30, 3))
STEP = 1.0 * (NUMBERS[:, 0] > 0)
CURVES = spectra(30)[0]
DEGENERATE = {
    "two rows": (NUMBERS[:2], [0, 1], {}),
    "three rows": (NUMBERS[:3], [0, 1, 1], {}),
    "two equal rows": (NUMBERS[[0, 0]], [0, 1], {}),
    "a class of one row": (NUMBERS, np.r_[2, STEP[1:]], {}),
    "every row a class": (NUMBERS[:12], np.arange(12), {}),
    "one column": (NUMBERS[:, :1], STEP, {}),
    "constant columns": (np.ones((30, 3)), STEP, {}),
    "a column of gaps": (np.c_[NUMBERS, np.full(30, np.nan)], STEP, {}),
    "only gaps": (np.full((30, 2), np.nan), STEP, {}),
    "only names": (pd.DataFrame({"name": [f"n{k}" for k in range(30)]}), STEP, {}),
    "one group": (NUMBERS, STEP, {"groups": np.zeros(30)}),
    "a group for each class": (NUMBERS, STEP, {"groups": STEP}),
    "a class without weight": (NUMBERS, np.arange(30) % 3, {"sample_weight": np.arange(30) % 3}),
    "one row with all the weight": (NUMBERS, STEP, {"sample_weight": np.r_[1e30, np.ones(29)]}),
    "two spectra": (CURVES[:2], [0, 1], {}),
    "equal spectra": (CURVES.iloc[[0] * 30], STEP, {}),
    "flat spectra": (0 * CURVES + NUMBERS[:, :1], STEP, {}),
    "a blank spectrum": (CURVES.mask(np.tile(np.arange(30)[:, None] == 4, 80)), STEP, {}),
    "spectra in two groups": (CURVES, STEP, {"groups": np.arange(30) % 2}),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_a_degenerate_table_gives_sane_answers_and_can_be_saved(model, name, tmp_path):
    X, y, options = DEGENERATE[name]
    rotobl.save(model.fit(X, y, **options), tmp_path / "model")
    for answers in values(rotobl.load(tmp_path / "model"), X), held_out(model):
        if is_classifier(model):
            np.testing.assert_allclose(answers.sum(axis=1), 1)
        else:
            assert (abs(answers - np.mean(y)) <= 2 * np.ptp(y)).all()
    assert np.isfinite([model.oob_score_, *model.feature_importances_, *model.mixture_["loss"]]).all()


@pytest.mark.parametrize("X", [NUMBERS, CURVES], ids=["numbers", "spectra"])
def test_one_class_or_a_constant_target_is_given_back(model, X):
    np.testing.assert_allclose(model.fit(X, np.full(30, 3)).predict(2 * X), 3)
    assert model.oob_score_ == 1


def test_constant_columns_give_the_mean(model):
    model.fit(np.ones((50, 3)), np.arange(50) % 5 > 0)
    assert values(model, [[1, 5, np.nan]]).ravel()[-1] == pytest.approx(0.8, abs=0.02)


def test_one_row_is_refused_and_leaves_the_old_model(model):
    before = values(model.fit(NUMBERS, STEP), NUMBERS)
    with pytest.raises(ValueError, match="more than 1 sample"):
        model.fit([[1.0]], [0])
    np.testing.assert_array_equal(values(model, NUMBERS), before)


CELLS = st.one_of(st.sampled_from([0.0, 1.0, np.nan, 5e-324, 1.7e308, -1.7e308]), st.floats(allow_infinity=False))


@settings(max_examples=30)
@given(arrays(float, st.tuples(st.integers(2, 30), st.integers(1, 4)), elements=CELLS), st.sampled_from(KINDS))
def test_any_finite_table_gives_finite_predictions(X, kind):
    model = kind(5, random_state=0).fit(X, np.arange(len(X)) % 3)
    assert np.isfinite(values(model, np.r_[X, X[::-1, ::-1], -X])).all()


def test_a_spectrum_among_other_columns_is_preprocessed_and_they_still_count():
    X, amount = spectra(300)
    rng = np.random.default_rng(0)
    X = X.assign(heat=rng.normal(20, 5, 300), farm=rng.choice(["hill", "vale"], 300))
    X.insert(0, "picked", pd.date_range("2020", periods=300)[rng.permutation(300)])
    y = amount + 0.05 * X["heat"] + 0.5 * (X["farm"] == "hill")
    fitted = AutoForestRegressor(10, random_state=0).fit(X[:150], y[:150])
    assert fitted.channels_.tolist() == list(range(1, 81)) and fitted.mixture_.index.str.contains("SNV").any()
    assert fitted.score(X[150:], y[150:]) > 0.95


@pytest.mark.parametrize("value", [np.nan, 999_999])
@pytest.mark.parametrize("first", [0, 100], ids=["in every row", "in new rows"])
def test_lost_channels_do_not_wreck_a_calibration(value, first):
    X, y = spectra(300)
    lost = (np.random.default_rng(0).random(X.shape) < 0.01) & (np.arange(300)[:, None] >= first)
    model = AutoForestRegressor(10, random_state=0)
    clean, damaged = (fit(model, A[:100], y[:100]).predict(A[100:]) - y[100:] for A in (X, X.mask(lost, value)))
    assert np.sqrt(np.mean(damaged**2)) < 1.5 * np.sqrt(np.mean(clean**2))


def test_compare_gives_scikit_learns_scores(model):
    X, y = table(90)
    metric = "accuracy" if is_classifier(model) else "r2"
    found = rotobl.compare({"auto": model}, {"t": (X, target(model, y))}, folds=KFold(2), progress=False)
    np.testing.assert_allclose(found.scores[metric], cross_val_score(model, X, target(model, y), cv=KFold(2)))


@pytest.mark.parametrize("make", [table, spectra])
def test_conformal_keeps_its_promise_from_one_fit(model, make, monkeypatch):
    fits, own_fit = [], AutoForest._pose
    monkeypatch.setattr(AutoForest, "_pose", lambda *arguments: fits.append(1) or own_fit(*arguments))
    inner = make_pipeline(Spectra(), model) if make is spectra else model
    conformal, (X, y) = fit(Conformal(inner), *make(300)), make(2000, seed=1)
    if is_classifier(model):
        covered = conformal.predict_set(X)[np.arange(2000), 1 * target(model, y)]
    else:
        low, high = conformal.predict_interval(X).T
        covered = (low <= y) & (y <= high)
    assert len(fits) == 1 and 0.85 < covered.mean() < 0.96


def test_quantiles_cover_and_never_cross():
    X, y = table(2000, seed=1)
    low, middle, high = AutoForestRegressor(10, random_state=0).fit(*table(400)).predict_quantiles(X).T
    assert (low <= middle).all() and (middle <= high).all()
    assert 0.86 < np.mean((low <= y) & (y <= high)) < 0.96


@pytest.mark.parametrize("kind", [AutoForestRegressor, rotobl.ObliqueForestRegressor, rotobl.RotationForestRegressor])
@pytest.mark.parametrize("n_levels", [5, 60])
def test_rows_that_are_alike_by_design_are_not_held_out_together(kind, n_levels):
    rng = np.random.default_rng(0)
    level = np.tile(np.arange(n_levels), 8)
    effect = rng.normal(size=n_levels)[level]
    X = pd.DataFrame({"variety": [f"v{k}" for k in level]})
    model = kind(10, random_state=0).fit(X, effect + 0.1 * rng.normal(size=len(level)))
    assert model.score(X, effect) > 0.95
