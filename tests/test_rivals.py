"""The ensembles that Rotation Forest is compared with."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from test_c45 import WEKA, mixed, needs_weka, seeds

from rotobl.bagging import BaggedC45Classifier
from rotobl.boosting import AdaBoostM1Classifier
from rotobl.c45 import C45Classifier
from rotobl.decorate import DecorateClassifier

OF_C45 = [
    BaggedC45Classifier(3, random_state=0),
    AdaBoostM1Classifier(3),
    DecorateClassifier(3, max_trials=3, random_state=0),
]
RIVALS = [*OF_C45]


@parametrize_with_checks(RIVALS)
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
