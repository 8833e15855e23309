"""The ensembles that Rotation Forest is compared with."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from test_c45 import WEKA, mixed, needs_weka, seeds

from rotobl.baselines import kuncheva_methods, menze_methods
from rotobl.baselines.bagging import BaggedC45Classifier, RandomForestClassifier
from rotobl.baselines.boosting import AdaBoostM1Classifier, LogitBoostClassifier
from rotobl.baselines.decorate import DecorateClassifier
from rotobl.c45 import C45Classifier

OF_C45 = [
    BaggedC45Classifier(3, random_state=0),
    AdaBoostM1Classifier(3),
    DecorateClassifier(3, max_trials=3, random_state=0),
]
RIVALS = [*OF_C45, LogitBoostClassifier(3, random_state=0), RandomForestClassifier(5, random_state=0)]
FOREST_FAILURES = {  # Only the forest takes weights, and so gets these checks.
    "check_sample_weight_equivalence_on_dense_data": "a bootstrap draws rows, as in scikit-learn's forest",
    "check_sample_weight_equivalence_on_sparse_data": "a bootstrap draws rows, as in scikit-learn's forest",
}


@parametrize_with_checks(RIVALS, expected_failed_checks=lambda rival: FOREST_FAILURES)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@needs_weka
def test_adaboost_gives_wekas_probabilities():
    X, y = mixed(1, 600, gaps=0.05)
    folds = [(np.arange(start, start + 200), np.arange(600)) for start in range(0, 400, 100)]
    expected = WEKA["run_weka"]("meta.AdaBoostM1 -W weka.classifiers.trees.J48", X, y, folds)[1]
    for (train, _), theirs in zip(folds, expected, strict=True):
        assert_allclose(AdaBoostM1Classifier().fit(X.iloc[train], y[train]).predict_proba(X), theirs, atol=1e-6)


@pytest.mark.parametrize("rival", RIVALS, ids=lambda rival: type(rival).__name__)
@settings(max_examples=5)
@given(seed=seeds)
def test_each_stage_is_the_smaller_ensemble(rival, seed):
    X, y = mixed(seed)
    model = clone(rival).fit(X, y)
    stages = list(model.staged_predict(X))
    assert len(stages) == len(model.estimators_)
    for size, stage in enumerate(stages, 1):
        assert_array_equal(stage, clone(rival).set_params(n_estimators=size).fit(X, y).predict(X))


@pytest.mark.parametrize("rival", OF_C45, ids=lambda rival: type(rival).__name__)
def test_members_read_the_users_table(rival):
    X, y = mixed(0)
    model = clone(rival).set_params(categorical_features=["whole"]).fit(X, y)
    assert_allclose(model.estimators_[0].predict_proba(X), next(model.staged_predict_proba(X)))
    assert "whole <=" not in model.estimators_[0].to_text()
    with pytest.raises(ValueError, match="not to its estimator"):
        model.set_params(estimator=C45Classifier(categorical_features=["whole"])).fit(X, y)


@pytest.mark.parametrize("y", [[0] * 10 + [1] * 10, [0, 1, 2, 3] * 5], ids=["perfect", "hopeless"])
def test_adaboost_keeps_a_first_tree_that_ends_boosting(y):
    X = np.arange(20)[:, None] // 10
    model = AdaBoostM1Classifier().fit(X, y)
    assert len(model.estimators_) == 1
    assert_allclose(model.predict_proba(X), C45Classifier().fit(X, y).predict_proba(X))


@needs_weka
@pytest.mark.parametrize("n_classes", [2, 3])
def test_logitboost_over_stumps_gives_wekas_probabilities(n_classes):
    rng = np.random.default_rng(0)
    y, rows = rng.integers(n_classes, size=200), np.arange(200)
    X = pd.DataFrame(rng.normal(size=(200, 3)) + np.outer(y, [1, -0.5, 0.3]))
    expected = WEKA["run_weka"]("meta.LogitBoost", X, y, [(rows, rows)])[1][0]
    model = LogitBoostClassifier(estimator=DecisionTreeRegressor(max_depth=1)).fit(X, y)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("size", [1, 7, 16, 40])
def test_a_random_forest_node_tries_as_many_columns_as_asked(size):
    y = np.arange(60) % 2
    X = np.c_[y, np.random.default_rng(0).normal(size=(60, 49))]  # A root that is offered column 0 takes it.
    forest = RandomForestClassifier(1000, max_features=size, max_depth=1, random_state=0).fit(X, y)
    assert np.mean(forest.members_.columns == 0) == pytest.approx(size / 50, abs=0.04)


def test_a_random_forest_draws_on_until_a_column_divides():
    X, y = np.eye(40), np.arange(40) % 2
    assert RandomForestClassifier(1, max_features=2, bootstrap=False, random_state=0).fit(X, y).score(X, y) == 1


METHODS = kuncheva_methods() | menze_methods(10)


@pytest.mark.parametrize("name", METHODS)
def test_every_published_method_learns_from_a_raw_table(name):
    X, y = mixed(0, 400, gaps=0.05)
    assert clone(METHODS[name]).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.45  # Chance is a third.
