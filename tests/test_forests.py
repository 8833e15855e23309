"""The four forests as scikit-learn estimators: checks, parameters, threads, weights and out-of-bag scores."""

import pickle
import time

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_diabetes, load_wine, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rotobl import C45Classifier, generators
from rotobl.forest.members import sampled_by_weight
from rotobl.inputs import Encoder
from rotobl.oblique_forest import ObliqueForestClassifier, ObliqueForestRegressor
from rotobl.projections import Rotator
from rotobl.rotation_forest import RotationForestClassifier, RotationForestRegressor

CLASSIFIERS = [RotationForestClassifier, ObliqueForestClassifier]
REGRESSORS = [RotationForestRegressor, ObliqueForestRegressor]
forests = pytest.mark.parametrize("kind", CLASSIFIERS + REGRESSORS)


def problem(kind, n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 7)) + rng.normal(size=(n, 1))
    y = X[:, 0] - X[:, 1] + 0.5 * X[:, 2] ** 2 + 0.2 * rng.normal(size=n)
    return X, np.digitize(y, [0, 1.5]) if kind in CLASSIFIERS else y


def values(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def excused(estimator):
    reason = "a weight of two is not a repeated row to a random sample, as in scikit-learn's forests"
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}


@parametrize_with_checks(
    [
        *(kind(10) for kind in CLASSIFIERS + REGRESSORS),
        RotationForestClassifier(5, estimator=C45Classifier()),
        Encoder(),
        Rotator(),
    ],
    expected_failed_checks=excused,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@forests
@pytest.mark.parametrize("bootstrap", [False, True])
def test_threads_blocks_and_pickling_change_no_bit(kind, bootstrap):
    X, y = problem(kind)
    new = problem(kind, 40_000, seed=1)[0]
    one, two = (kind(12, bootstrap=bootstrap, n_jobs=jobs, random_state=0).fit(X, y) for jobs in (1, 2))
    expected = values(one, new)
    np.testing.assert_array_equal(values(two, new), expected)
    np.testing.assert_array_equal(values(pickle.loads(pickle.dumps(one)), new[:7]), expected[:7])
    np.testing.assert_array_equal(values(one, new[-1:]), expected[-1:])


@forests
def test_training_rows_reach_the_leaves_they_were_trained_in(kind):
    X, y = problem(kind, 2000)
    options = {"linear": False} if "linear" in kind().get_params() else {}
    for tree in kind(6, min_samples_split=2, random_state=0, **options).fit(X, y).estimators_:
        np.testing.assert_allclose(tree.predict(X), y, atol=1e-9)


@forests
@pytest.mark.parametrize("bootstrap", [False, True])
def test_warm_start_gives_the_forest_of_one_fit(kind, bootstrap):
    X, y = problem(kind)
    cold = kind(30, bootstrap=bootstrap, oob_score=bootstrap, random_state=0).fit(X, y)
    warm = clone(cold).set_params(n_estimators=20, warm_start=True).fit(X, y).set_params(n_estimators=30).fit(X, y)
    np.testing.assert_array_equal(values(warm, X), values(cold, X))
    assert getattr(warm, "oob_score_", None) == getattr(cold, "oob_score_", None)
    with pytest.raises(ValueError, match="n_estimators=5"):
        warm.set_params(n_estimators=5).fit(X, y)
    np.testing.assert_array_equal(values(warm, X), values(cold, X))


@pytest.mark.parametrize("kind", [ObliqueForestClassifier, ObliqueForestRegressor])
def test_warm_start_forgives_round_off_but_not_other_targets(kind):
    X, y = problem(kind)
    model = kind(5, warm_start=True, random_state=0).fit(X, y)
    model.space_.shared.coefficients[:] *= 1 + 1e-9  # as if fitted with another machine's BLAS
    assert len(model.set_params(n_estimators=6).fit(X, y).estimators_) == 6
    with pytest.raises(ValueError, match="same targets"):
        model.set_params(n_estimators=7).fit(X, np.random.default_rng(0).permutation(y))


@forests
def test_warm_start_on_new_rows_keeps_the_old_trees(kind):
    X, y = problem(kind, 600)
    model = kind(10, min_samples_split=2, warm_start=True, random_state=0).fit(X[:200], y[:200])
    before = model.predict(X)
    model.set_params(n_estimators=20).fit(X[200:400], y[200:400])
    np.testing.assert_allclose(list(model.staged_predict(X))[9], before)
    np.testing.assert_allclose(model.estimators_[15].predict(X[200:400]), y[200:400], atol=1e-9)


@forests
def test_members_stages_and_leaves_agree_with_the_forest(kind):
    X, y = problem(kind)
    model = kind(8, random_state=0).fit(X, y)
    np.testing.assert_allclose(np.mean([values(tree, X) for tree in model.estimators_], axis=0), values(model, X))
    np.testing.assert_allclose(list(model.staged_predict(X))[2], kind(3, random_state=0).fit(X, y).predict(X))
    np.testing.assert_array_equal(model.apply(X)[:, 5:6], model.estimators_[5].apply(X))


@pytest.mark.parametrize("kind", [RotationForestClassifier, RotationForestRegressor, ObliqueForestClassifier])
def test_stopping_rules(kind):
    X, y = problem(kind)
    options = {"linear": False} if kind is ObliqueForestClassifier else {}
    assert kind(6, max_depth=3, **options).fit(X, y).members_.depths.tolist() == [3] * 6
    assert kind(6, min_samples_split=301, **options).fit(X, y).members_.n_leaves.tolist() == [1] * 6
    for size, least in ((7, 7), (0.1, 30), (150, 150)):
        leaves = kind(6, min_samples_leaf=size, random_state=0, **options).fit(X, y).apply(X)
        assert min(np.bincount(tree).min() for tree in leaves.T) >= least
        assert leaves.max() > 0
    weights = np.arange(300.0) + 1
    model = kind(6, min_weight_fraction_leaf=0.1, random_state=0, **options).fit(X, y, weights)
    samples = [sampled_by_weight(weights, None, seed) for seed in model.bags_.seeds]
    shares = [np.bincount(tree, own).min() / own.sum() for tree, own in zip(model.apply(X).T, samples, strict=True)]
    assert 0.1 <= min(shares) + 1e-6 < 0.15


@forests
def test_rows_of_zero_weight_influence_nothing(kind):
    X, y = problem(kind)
    X = pd.DataFrame(X).assign(site=np.resize(["a", "b", "c"], 300))
    junk = X[:50].assign(site="new")
    junk.iloc[:, :7] = junk.iloc[:, :7].mask(junk.iloc[:, :7] > 1) * 1e9
    weights = np.random.default_rng(0).uniform(0.5, 2, 300)
    model = kind(30, bootstrap=True, oob_score=True, random_state=0)
    clean = clone(model).fit(X, y, weights)
    padded = clone(model).fit(pd.concat([junk, X]), np.r_[y[::-1][:50], y], np.r_[np.zeros(50), weights])
    np.testing.assert_array_equal(values(padded, X), values(clean, X))
    assert padded.oob_score_ == clean.oob_score_


@forests
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_a_leaf_is_the_weighted_mean(kind, unit):
    "Each tree keeps a light row only by chance, so the mean holds over many trees."
    model = kind(30, random_state=0).fit(np.zeros((400, 1)), [0, 0, 1, 1] * 100, unit * np.tile([1, 2, 3, 4], 100))
    np.testing.assert_allclose(values(model, [[0]]).ravel()[-1], 0.7, atol=0.01)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_class_weights(kind):
    X, y = np.zeros((100, 1)), ["no"] * 80 + ["yes"] * 20
    for setting, bootstrap, share in (
        ({"yes": 2}, False, 1 / 3),
        ("balanced", False, 0.5),
        ("balanced_subsample", True, 0.5),
    ):
        model = kind(100, class_weight=setting, bootstrap=bootstrap, random_state=0).fit(X, y)
        np.testing.assert_allclose(model.predict_proba([[0]])[0, 1], share, atol=0.015)
    with pytest.raises(ValueError, match="class_weight names"):
        kind(class_weight={"Yes": 2}).fit(X, y)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_hard_votes_count_trees(kind):
    X, y = problem(kind)
    soft, hard = (kind(7, max_depth=2, voting=voting, random_state=0).fit(X, y) for voting in ("soft", "hard"))
    votes = np.mean([tree.predict(X)[:, None] == soft.classes_ for tree in soft.estimators_], axis=0)
    np.testing.assert_allclose(hard.predict_proba(X), votes)


@forests
def test_out_of_bag_score_is_free_and_needs_a_bootstrap(kind):
    X, y = problem(kind)
    scored, plain = (kind(30, bootstrap=True, oob_score=flag, random_state=0).fit(X, y) for flag in (True, False))
    np.testing.assert_array_equal(values(scored, X), values(plain, X))
    assert not hasattr(scored.set_params(oob_score=False).fit(X, y), "oob_score_")
    with pytest.raises(ValueError, match="bootstrap=True"):
        kind(oob_score=True).fit(X, y)


def tables_that_tempt_a_leak(seed=0):
    rng = np.random.default_rng(seed)
    wide, few = rng.normal(size=(150, 400)), rng.integers(2, size=(600, 4))
    codes = pd.DataFrame({"code": rng.integers(80, size=600).astype(str), "x": rng.normal(size=600)})
    return {
        "wide noise": (wide, rng.normal(size=150)),
        "wide signal": (wide, wide[:, :100].sum(axis=1) + 3 * rng.normal(size=150)),
        "few distinct rows": (few, few.sum(axis=1) + 2 * rng.normal(size=600)),
        "nearly few distinct rows": (
            few + 1e-3 * rng.normal(size=(600, 4)),
            few.sum(axis=1) + 2 * rng.normal(size=600),
        ),
        "many levels": (codes, codes.code.astype(int).to_numpy() % 2 + rng.normal(size=600)),
    }


@pytest.mark.parametrize("kind", [ObliqueForestClassifier, ObliqueForestRegressor])
@pytest.mark.parametrize("name", tables_that_tempt_a_leak())
def test_out_of_bag_score_agrees_with_cross_validation(kind, name):
    model, folds, gaps = kind(50, bootstrap=True, random_state=0), KFold(8, shuffle=True, random_state=0), []
    for seed in range(4):  # on one table of 150 rows, either score is only good to about 0.04
        X, y = tables_that_tempt_a_leak(seed)[name]
        y = y > np.median(y) if kind in CLASSIFIERS else y
        predicted = cross_val_predict(model, X, y, cv=folds)
        honest = np.mean(predicted == y) if kind in CLASSIFIERS else 1 - np.mean((predicted - y) ** 2) / y.var()
        gaps.append(clone(model).set_params(oob_score=True).fit(X, y).oob_score_ - honest)
    assert -0.1 < np.mean(gaps) < 0.04  # Fewer trees and rows make it a little gloomy, but it must not flatter.


@forests
def test_groups_keep_replicates_from_flattering_the_score(kind):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 3)
    X, y = rng.normal(size=(80, 100))[groups] + 0.01 * rng.normal(size=(240, 100)), (groups % 2).astype(float)
    model, chance = kind(50, bootstrap=True, oob_score=True, random_state=0), 0.5 * (kind in CLASSIFIERS)
    assert model.fit(X, y, groups=np.arange(240)).oob_score_ > 0.85
    assert model.fit(X, y).oob_score_ < chance + 0.15  # Copies are found without being declared.
    assert model.fit(X, y, groups=groups).oob_score_ < chance + 0.15
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(model, {"max_depth": [None]}, cv=GroupKFold(2)).fit(X, y, groups=groups)
    assert search.best_estimator_.oob_score_ == model.oob_score_


@pytest.mark.parametrize("width", [40, 1500])
def test_the_line_leaves_whole_groups_out(width):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(300), 5)
    X = rng.normal(size=(300, width)) + rng.normal(size=(300, 1))
    y = X.mean(axis=1) + rng.normal(size=300)
    model = ObliqueForestRegressor(1, bootstrap=True, random_state=0).fit(X[groups], y[groups], groups=groups)
    unseen = model.unseen_.term[:, 0]
    assert np.ptp(unseen.reshape(300, 5), axis=1).max() < 1e-3  # Replicates get one answer,
    assert 0.9 < np.std(unseen - y[groups]) < 1.2  # which knows the signal and not the noise.


@forests
def test_time_limit_stops_early_and_verbose_shows_progress(kind, capsys):
    X, y = problem(kind)
    model = kind(500, time_limit=1e-9, verbose=1, n_jobs=2).fit(X, y)
    assert len(model.estimators_) == len(model.bags_.seeds) == 1
    assert "/500" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_stops_the_fit_and_leaves_the_old_model(n_jobs, monkeypatch):
    X, y = problem(RotationForestClassifier)
    model = RotationForestClassifier(5, n_jobs=n_jobs).fit(X, y)
    before, calls, grow = model.predict_proba(X), [], RotationForestClassifier._grow

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        time.sleep(0.001)
        return grow(*arguments)

    monkeypatch.setattr(RotationForestClassifier, "_grow", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=1000).fit(X[:, :3], y)
    assert len(calls) < 12
    np.testing.assert_array_equal(model.predict_proba(X), before)


@forests
def test_the_callers_arrays_and_global_seed_are_untouched_and_no_row_is_kept(kind):
    X, y = problem(kind)
    X[::9, 1] = np.nan
    weights, state = np.arange(1.0, 301), np.random.get_state()[1:3]  # noqa: NPY002
    copies = X.copy(), y.copy(), weights.copy()
    model = kind(5, bootstrap=True).fit(X, y, weights)
    model.predict(X)
    np.testing.assert_equal((X, y, weights), copies)
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002
    stored = pickle.dumps(model)
    assert X[7, :3].tobytes() not in stored and model.embed(X)[7, :3].tobytes() not in stored


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_inside_scikit_learns_tools(kind):
    X, y = problem(kind)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), kind(20, random_state=0)), {f"{kind.__name__.lower()}__max_depth": [1, None]}
    )
    assert list(search.fit(X, y).best_params_.values()) == [None]
    assert CalibratedClassifierCV(kind(20, random_state=0)).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.7
    found = permutation_importance(kind(20, random_state=0).fit(X[:200], y[:200]), X[200:], y[200:], random_state=0)
    assert set(np.argsort(found.importances_mean)[-3:]) == {0, 1, 2}


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("table", [load_diabetes(return_X_y=True), make_friedman1(500, noise=1, random_state=0)])
def test_regressors_beat_the_random_forest(kind, table):
    ours, theirs = (
        cross_val_score(model(50, random_state=0), *table, cv=3).mean() for model in (kind, RandomForestRegressor)
    )
    assert ours > theirs


@pytest.mark.parametrize("kind", REGRESSORS)
def test_several_targets_count_alike_whatever_their_units(kind):
    X = problem(kind, 800)[0]
    Y = np.c_[1e9 + 1e-3 * np.abs(X[:, 0]), 1e12 * np.sin(X[:, 1]), np.full(800, 7.0)]
    predicted = kind(40, random_state=0).fit(X[:600], Y[:600]).predict(X[600:])
    assert (((predicted - Y[600:]) ** 2).mean(axis=0)[:2] < 0.3 * Y.var(axis=0)[:2]).all()
    np.testing.assert_array_equal(predicted[:, 2], 7)


def test_the_ridge_term_is_dropped_where_it_does_not_help():
    X = np.random.default_rng(0).normal(size=(300, 5))
    assert ObliqueForestRegressor(2).fit(X, X[:, 0] + X[:, 1]).space_.term is not None
    assert ObliqueForestRegressor(2).fit(np.r_[X, -X], np.tile(X[:, 0] ** 2, 2)).space_.term is None


@pytest.mark.parametrize("tuning", ["random", "oob"])
@pytest.mark.parametrize("node_model", ["ridge", "lda", "pls", "logistic", "svm", "random"])
def test_every_node_model_learns_several_classes_and_leaves_no_node_impure(node_model, tuning):
    X, y = load_wine(return_X_y=True)
    options = {"node_model": node_model, "tuning": tuning, "bootstrap": True, "min_samples_split": 2, "random_state": 0}
    options |= {"extra_candidates": False, "linear": False, "rotated": 0}
    model = ObliqueForestClassifier(30, **options).fit(np.c_[X, X, 0 * X][::2], y[::2])
    assert model.score(np.c_[X, X, 0 * X][1::2], y[1::2]) > 0.9
    assert set(model.members_.values.ravel()) == {0, 1}
    if node_model in ("ridge", "pls", "random"):
        X, y = problem(ObliqueForestRegressor, 600)
        assert ObliqueForestRegressor(30, **options).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.6


def test_out_of_bag_tuning_finds_the_small_penalty_that_offsets_call_for():
    X, y = generators.random_offset(*generators.twonorm(400, 2, random_state=0), sigma=0, random_state=0)
    X = X * [1, -1] + 50 * np.random.default_rng(0).normal(size=(400, 1))
    options = {"bootstrap": True, "extra_candidates": False, "linear": False, "rotated": 0, "max_depth": 1}
    stumps = ObliqueForestClassifier(20, tuning="oob", random_state=0, **options).fit(X, y).estimators_
    assert min(stump.score(X, y) for stump in stumps) > 0.93


@pytest.mark.parametrize("projection", ["pca", "nda", "sparse_random", "random"])
@pytest.mark.parametrize(
    "groups", [{"group_size": 1}, {"group_size": 99}, {"n_groups": 3}, {"n_groups": 99}, {"split_categories": False}]
)
def test_every_projection_keeps_all_the_information(projection, groups):
    X, y = load_wine(return_X_y=True, as_frame=True)
    X = X.assign(site=np.resize(list("abcdefghijklmn"), len(y)))
    model = RotationForestClassifier(10, projection=projection, keep_rotations=True, random_state=0, **groups).fit(X, y)
    R = model.estimators_[0].rotation_
    assert np.linalg.matrix_rank(R) == 27 and model.score(X, y) > 0.97
    if projection == "pca" and R.shape[1] == 27:
        np.testing.assert_allclose(R.T @ R, np.eye(27), atol=1e-9)


@pytest.mark.parametrize("learner", [LogisticRegression(), LinearSVC(), KNeighborsClassifier(), C45Classifier()])
def test_any_classifier_can_be_the_base_learner(learner):
    X, y = load_wine(return_X_y=True)
    model = RotationForestClassifier(25, estimator=learner, bootstrap=True, oob_score=True, random_state=0)
    assert model.fit(X, np.array(list("abc"))[y]).oob_score_ > 0.93


def test_a_linear_base_learner_sees_no_difference_in_a_rotation():
    X, y = load_diabetes(return_X_y=True)
    rotated = RotationForestRegressor(3, estimator=Ridge(), n_groups=3).fit(X, y).predict(X)
    np.testing.assert_allclose(rotated, make_pipeline(Encoder(), Ridge()).fit(X, y).predict(X), atol=1e-2)
