"""`compare` against scikit-learn's own cross-validation, and on awkward tables."""

import random
import time
import warnings

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import effective_n_jobs, parallel_config
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.tree import ExtraTreeClassifier
from threadpoolctl import threadpool_info

from rotobl.inputs import Encoder
from rotobl.study import compare, scoring

X, Y = load_iris(return_X_y=True)
IRIS = {"iris": (X, np.array(["b", "NA", "a"])[Y])}
DIABETES = {"diabetes": load_diabetes(return_X_y=True)}
BAYES = {"bayes": GaussianNB()}
QUICK = {"folds": 3, "repeats": 1, "progress": False}


@pytest.mark.parametrize(
    ("estimator", "data", "splitter", "names"),
    [
        (GaussianNB(), IRIS, RepeatedStratifiedKFold, {"accuracy": 0, "auc": "roc_auc_ovr", "f1_macro": 0}),
        (GaussianNB(), IRIS, RepeatedStratifiedKFold, {"log_loss": "neg_log_loss", "neg_log_loss": 0}),
        (RidgeClassifier(), {"two": (X[50:], Y[50:])}, RepeatedStratifiedKFold, {"auc": "roc_auc", "roc_auc": 0}),
        (Ridge(), DIABETES, RepeatedKFold, {"rmse": "neg_root_mean_squared_error", "r2": 0}),
    ],
)
def test_scores_match_cross_validate(estimator, data, splitter, names):
    found = compare({"m": estimator}, data, folds=4, repeats=2, scoring=list(names), random_state=3)
    cv, theirs = splitter(n_splits=4, n_repeats=2, random_state=3), {k: v or k for k, v in names.items()}
    expected = cross_validate(estimator, *next(iter(data.values())), cv=cv, scoring=theirs)
    for name, higher_is_better in found.metrics.items():
        assert np.allclose(found.scores[name] * (1 if higher_is_better else -1), expected[f"test_{name}"])
    assert list(found.scores["repeat"]) == [0] * 4 + [1] * 4 and not found.pooled


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), max_size=30))
def test_auc_with_ties(rows):
    truth, risk = np.array([*rows, (0, 2), (1, 2)]).T
    assert scoring.auc(truth, np.c_[-risk, risk]) == pytest.approx(metrics.roc_auc_score(truth, risk))


def test_a_rare_class_pools_and_leaves_the_splits_alone():
    y = np.r_[Y[:-1], 3]
    found = compare(BAYES, {"rare": (X, y), **IRIS}, folds=5, repeats=2, scoring=["accuracy", "auc", "f1_macro"])
    assert found.pooled == {("rare", "auc"), ("rare", "f1_macro")} and found.summary().notna().all().all()
    rows = found.predictions.query("dataset == 'rare' and repeat == 1")
    assert list(rows["truth"]) == list(y[rows["row"]]) and sorted(rows["row"]) == list(range(150))
    scores = found.scores.query("dataset == 'rare' and repeat == 1")
    expected = metrics.f1_score(list(rows["truth"]), list(rows["prediction"]), average="macro")
    assert np.allclose(scores["pooled_f1_macro"], expected)
    assert (scores["n_train"] == 120).all() and scores["auc"].count() == 1


def test_a_pooled_r2_is_set_against_the_training_mean():
    y = X[:12, 0]
    found = compare({"ridge": Ridge(), "mean": DummyRegressor()}, {"d": (X[:12, 1:], y)}, folds=LeaveOneOut())
    errors = found.predictions.query("method == 'ridge'")["prediction"] - y
    baseline_errors = (y.sum() - y) / 11 - y
    assert list(found.summary()["r2"]) == pytest.approx([1 - (errors**2).sum() / (baseline_errors**2).sum(), 0])


@pytest.mark.parametrize("folds", [LeaveOneOut(), 7])
def test_small_folds_give_the_true_rmse_and_can_be_tested(folds):
    data = {"d": tuple(part[:30] for part in next(iter(DIABETES.values())))}
    methods = {"ridge": Ridge(), "boost": GradientBoostingRegressor(n_estimators=2)}
    found = compare(methods, data, folds=folds, repeats=1, sizes=[2])
    for method, rows in found.predictions.groupby("method"):
        expected = metrics.root_mean_squared_error(rows["truth"], rows["prediction"])
        assert found.summary().loc[("d", method), "rmse"] == pytest.approx(expected)
        own = ((rows["truth"] - rows["prediction"]) ** 2).groupby(rows["fold"]).mean() ** 0.5
        assert list(found.scores["rmse"][found.scores["method"] == method]) == pytest.approx(list(own))
    curve = found.plot_sizes().lines[0].get_ydata()
    assert curve[0] == pytest.approx(found.summary().loc[("d", "boost"), "rmse"])
    assert "t-test decides" in found.verdict()


def separated(counts, replicates):
    """Samples of well separated classes, each measured `replicates` times."""
    y = np.repeat(np.arange(len(counts)), np.multiply(counts, replicates))
    features = np.random.default_rng(0).normal(size=(len(y), 3)) + 20 * np.eye(3)[y]
    return features, y, np.arange(len(y)) // replicates


@pytest.mark.parametrize(
    ("counts", "replicates", "folds"),
    [((4, 4), 3, 8), ((3, 3, 3), 2, 9), ((7, 5), 1, LeaveOneOut()), ((30, 3), 1, 5), ((20, 4, 3), 1, 5)],
)
def test_chance_scores_chance_and_perfect_scores_one_under_any_folds(counts, replicates, folds):
    def own_kappa(model, X, y):
        return metrics.cohen_kappa_score(y, model.predict(X))

    chance = {"auc": 0.5, "roc_auc_ovo": 0.5, "balanced_accuracy": 1 / len(counts), "matthews_corrcoef": 0, "own": 0}
    scorers = {name: name for name in chance} | {"own": own_kappa}
    chance["own auc"] = 0.5
    scorers["own auc"] = metrics.get_scorer("roc_auc" if len(counts) == 2 else "roc_auc_ovr")
    scorers["made"] = metrics.make_scorer(metrics.f1_score, average="macro")
    methods = {name: DummyClassifier(strategy=name) for name in ("prior", "most_frequent")}
    methods["perfect"] = KNeighborsClassifier(1)
    data = separated(counts, replicates)[: 3 if replicates > 1 else 2]
    with warnings.catch_warnings(action="ignore"):
        means = compare(methods, {"d": data}, folds=folds, repeats=1, scoring=scorers).summary().loc["d"]
    assert list(means.loc["perfect", list(scorers)]) == pytest.approx([1] * len(scorers))
    for name in ("prior", "most_frequent"):
        assert dict(means.loc[name, list(chance)]) == pytest.approx(chance)


def test_rebalancing_is_said_and_can_be_turned_off():
    data, options = {"d": (X[::5], Y[::5])}, {"folds": LeaveOneOut(), "scoring": "accuracy"}
    assert compare(BAYES, data, **options).settings["tables with rebalanced training sets"] == "d"
    exact = compare(BAYES, data, rebalance=False, **options).scores
    assert list(exact["accuracy"]) == list(cross_validate(GaussianNB(), *data["d"], cv=LeaveOneOut())["test_score"])


@pytest.mark.parametrize("name", ["roc_auc_ovo_weighted", "roc_auc_ovr_weighted", "neg_brier_score", "f1_weighted"])
def test_named_scorers_need_no_model(name):
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0)
    data = X[20:, :2], Y[20:]
    expected = cross_validate(GaussianNB(), *data, cv=cv, scoring=name)["test_score"]
    assert np.allclose(compare(BAYES, {"d": data}, scoring=name, **QUICK).scores[name], expected)


def test_every_source_of_chance_is_seeded_and_the_callers_is_kept():
    rng = np.random.default_rng(0)
    data = {"d": (pd.DataFrame({"town": rng.choice(list("abcdefghij"), 90)}), rng.integers(2, size=90))}
    encoded = {"encoded": make_pipeline(TargetEncoder(), GaussianNB())}
    jitter = FunctionTransformer(lambda X: X + np.random.normal(size=X.shape) * random.random())  # noqa: NPY002
    methods = encoded | {"jittered": make_pipeline(TargetEncoder(), jitter, GaussianNB())}
    state = random.getstate()
    first, second = (list(compare(methods, data, **QUICK).scores["log_loss"]) for _ in range(2))
    assert first == second and random.getstate() == state
    with parallel_config("threading"):
        assert list(compare(encoded, data, n_jobs=3, **QUICK).scores["log_loss"]) == first[:3]


def test_a_failure_on_text_names_the_encoder():
    data = {"d": (pd.DataFrame(X).add_prefix("x").assign(colour="red"), Y)}
    methods = {"bare": GaussianNB(), "broken": RidgeClassifier(-1), "encoded": make_pipeline(Encoder(), GaussianNB())}
    errors = compare(methods, data, **QUICK).failures.set_index("method")["error"]
    assert errors.str.contains("Encoder").to_dict() == {"bare": True, "broken": False}


def test_replicates_do_not_leak():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    data = rng.normal(size=(60, 4))[groups], rng.integers(2, size=60)[groups], groups.astype(str)
    search = {"knn": GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=2)}
    scorers = {"outer": "accuracy", "inner": lambda model, X, y: model.best_score_}
    means = compare(search, {"d": data}, scoring=scorers, **QUICK).scores[list(scorers)].mean()
    assert (means < 0.7).all()


def test_mixed_tasks_and_failures():
    methods = {"linear": {"classification": RidgeClassifier(), "regression": Ridge()}, "broken": Ridge(-1), **BAYES}
    found = compare(methods, IRIS | DIABETES, **QUICK)
    assert found.tasks == {"iris": "classification", "diabetes": "regression"}
    assert list(found.failures["method"]) == ["broken", "broken", "bayes"] and "alpha" in found.failures["error"][1]
    assert found.scores.groupby("dataset")[["accuracy", "rmse"]].count().to_numpy().tolist() == [[0, 3], [6, 0]]


def test_when_everything_fails_the_tables_are_empty(capsys):
    found = compare({"broken": RidgeClassifier(-1)}, IRIS)
    assert found.scores.empty and found.predictions.empty and "broken failed on iris" in capsys.readouterr().err


def test_own_splits():
    data, mask = {"a": (X, Y), "b": (X, Y)}, np.arange(150) % 2 == 0
    found = compare(BAYES, data, folds={"a": [(mask, ~mask), (~mask, mask)], "b": ShuffleSplit(2, test_size=90)})
    assert found.scores[["repeat", "fold", "n_test"]].to_numpy().tolist() == [
        [0, 0, 75],
        [0, 1, 75],
        [0, 0, 90],
        [1, 0, 90],
    ]
    assert len(compare(BAYES, data, folds=ShuffleSplit(2).split(X)).scores) == 4


@pytest.mark.parametrize(
    "data",
    [
        (X.tolist(), Y.tolist()),
        (sparse.coo_matrix(X), Y[:, None].astype(float)),
        (pd.DataFrame(X, index=np.arange(150)[::-1]), pd.Series(Y, dtype="category"), None),
        (X, pd.Series(Y, dtype="Int64")),
        (X, Y.astype(object)),
    ],
)
def test_any_container_gives_the_same_scores(data, tmp_path):
    found = compare({"tree": ExtraTreeClassifier()}, {"a": (X, Y), "b": data}, results=tmp_path / "r", **QUICK)
    assert list(found.scores["accuracy"][:3]) == list(found.scores["accuracy"][3:])


def test_scores_by_size_are_those_of_smaller_ensembles():
    def boosted(n):
        return make_pipeline(StandardScaler(), GradientBoostingRegressor(n_estimators=n, random_state=0))

    found = compare({"5": boosted(5), "2": boosted(2), "ridge": Ridge()}, DIABETES, sizes=[2, 5, 9], **QUICK)
    assert set(zip(found.by_size["method"], found.by_size["size"], strict=True)) == {("5", 2), ("5", 5), ("2", 2)}
    assert list(found.by_size.query("method == '5' and size == 2")["rmse"]) == list(found.scores["rmse"][3:6])
    stops = compare({"ada": AdaBoostClassifier()}, {"easy": (X[:100], Y[:100])}, sizes=[1, 50], **QUICK)
    assert list(stops.by_size["size"]) == [1, 50] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"estimators": [GaussianNB()]}, "dict by name"),
        ({"estimators": {"m": GaussianNB}}, "must be an estimator"),
        ({"datasets": {"d": X}}, r"'d': A data set is \(X, y\)"),
        ({"datasets": {"d": (X, np.r_[Y[1:], np.nan])}}, "target is missing in 1 of 150"),
        ({"datasets": {"d": (X, Y * 0)}}, "nothing to learn"),
        ({"datasets": {"d": (X, Y, Y * 0)}}, "one group"),
        ({"folds": 1}, "at least 2 folds"),
        ({"folds": 0.2}, "must be a count"),
        ({"folds": {"other": 3}}, "no entry"),
        ({"folds": [([0], [150])]}, "from 0 to 149"),
        ({"folds": LeaveOneOut(), "repeats": 2}, "repeats applies"),
        ({"rerun": "nobody"}, "rerun names 'nobody'"),
        ({"datasets": {"d": (np.zeros((10_001, 1)), np.arange(10_001))}}, "10,001 classes"),
        ({"repeats": 0}, "repeats == 0"),
        ({"scoring": "rmse"}, "calls for classification"),
        ({"scoring": {"fold": "accuracy"}}, "cannot be called"),
    ],
)
def test_bad_calls_name_the_cause(change, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"estimators": BAYES, "datasets": IRIS} | change)


def test_the_timed_fit_is_not_the_one_that_compiles(monkeypatch):
    kernel, clock = numba.njit(lambda: 1), [0.0]

    class Compiling(DummyClassifier):
        def fit(self, X, y):
            clock[0] += 1 if kernel.signatures else 100
            kernel()
            return super().fit(X, y)

    monkeypatch.setattr("rotobl.study.trials.perf_counter", lambda: clock[0])
    assert list(compare({"m": Compiling()}, IRIS, **QUICK).scores["fit_time"]) == [1, 1, 1]


def threads(model, X, y):
    return max([getattr(model, "n_jobs", 1)] + [p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"])


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_workers_get_one_thread_and_the_same_scores(backend):
    methods = {"tree": ExtraTreeClassifier(), "knn": KNeighborsClassifier(n_jobs=2), "broken": RidgeClassifier(-1)}
    before = threadpool_info()
    with parallel_config(backend):
        found = compare(methods, IRIS, scoring=["accuracy", threads], n_jobs=2, **QUICK)
    assert (found.scores["threads"] == 1).all() and len(found.failures) == 1
    assert found.predictions.equals(compare(methods, IRIS, **QUICK).predictions)
    assert methods["knn"].n_jobs == 2 and methods["tree"].random_state is None and threadpool_info() == before


def test_a_dask_study_survives_the_death_of_a_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    died, data = tmp_path / "died", {"wide": (np.tile(X, 40), Y)}

    class Fragile(ExtraTreeClassifier):
        def fit(self, X, y):
            import os

            with open(tmp_path / "fits", "a") as log:
                log.write(".")
            if (tmp_path / "fits").stat().st_size > 8 and not died.exists():
                died.touch()
                os.kill(os.getpid(), 9)
            time.sleep(0.05)
            return super().fit(X, y)

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, local_directory=tmp_path) as cluster,
        distributed.Client(cluster),
        parallel_config("dask"),
    ):
        found = compare({"tree": Fragile()}, data, results=tmp_path / "results")
    assert died.exists() and found.predictions.equals(compare({"tree": ExtraTreeClassifier()}, data).predictions)


@pytest.mark.parametrize("n_jobs", [1, -1])
def test_a_fit_on_dask_sends_nothing_back_to_the_cluster(n_jobs, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 3, "processes": False, "host": "127.0.0.1"}
    options |= {"protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**options, local_directory=tmp_path) as cluster,
        distributed.Client(cluster),
        parallel_config("dask"),
    ):
        found = compare(BAYES, IRIS, scoring={"jobs": lambda *_: effective_n_jobs(None)}, n_jobs=n_jobs, **QUICK)
    assert list(found.scores["jobs"]) == [1, 1, 1]


def test_an_awkward_study_still_gives_a_report(tmp_path):
    linear = {"classification": RidgeClassifier(), "regression": Ridge()}
    found = compare({"linear": linear, **BAYES}, {"rare": (X, np.r_[Y[:-1], 3]), **DIABETES}, **QUICK)
    page = found.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "calls for regression" in page and ">nan<" not in page.lower() and "linear" in found.verdict()
