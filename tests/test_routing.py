"""Groups reach every inner fit and split, however estimators are nested."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, RidgeClassifier, RidgeClassifierCV, RidgeCV
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder

from rotobl.inputs.groups import fit_with_groups, grouped_folds
from rotobl.oblique_forest import ObliqueForestClassifier

GROUPS = np.random.default_rng(0).permutation(np.repeat(np.arange(20), 3))
X, Y = np.c_[GROUPS, GROUPS % 3].astype(float), GROUPS % 2
FITS, TESTS = [], []


class Spy(ClassifierMixin, BaseEstimator):
    """Reads each row's group from the first column, and notes what it is given."""

    def __init__(self, a=0):
        self.a = a

    def fit(self, X, y, groups=None):
        FITS.append(groups is not None and np.array_equal(groups, X[:, 0]))
        self.classes_, self.seen_ = np.unique(y), set(X[:, 0])
        return self

    def predict_proba(self, X):
        TESTS.append(not self.seen_ & set(X[:, 0]))
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def piped(estimator):
    return Pipeline([("same", FunctionTransformer()), ("model", estimator)])


def searched(estimator, grid=None, **options):
    return GridSearchCV(estimator, grid or {}, error_score="raise", **options)


@pytest.mark.parametrize(
    "estimator",
    [
        Spy(),
        piped(piped(Spy())),
        searched(Spy(), {"a": [0, 1]}),
        searched(Spy(), cv=50),
        piped(searched(piped(Spy()), {"model__a": [0, 1]}, cv=3)),
        searched(piped(searched(Spy(), cv=2)), cv=2),
        searched(piped(Spy()), {"model": [Spy(), RidgeClassifier()]}, cv=2),
        searched(piped(RidgeClassifier()), {"model": [Spy(), searched(Spy(), cv=2)]}, cv=2),
        HalvingGridSearchCV(Spy(), {"a": [0, 1]}, cv=2, error_score="raise", return_train_score=False),
        CalibratedClassifierCV(searched(Spy(), cv=2), cv=2),
        VotingClassifier([("a", Spy()), ("b", searched(Spy(), cv=2))]),
        searched(StackingClassifier([("a", Spy()), ("b", RidgeClassifier())], cv=2), cv=2),
    ],
)
def test_groups_reach_every_fit_and_no_split_leaks(estimator):
    FITS.clear(), TESTS.clear()
    config, before = get_config(), repr(estimator)
    assert fit_with_groups(estimator, X, Y, GROUPS) is estimator
    assert FITS and all(FITS) and all(TESTS)
    assert get_config() == config and repr(estimator) == before
    assert estimator.predict(X).shape == Y.shape


@pytest.mark.parametrize(
    "estimator", [RidgeClassifier(), piped(AdaBoostClassifier(n_estimators=2)), BaggingClassifier(random_state=0)]
)
def test_estimators_that_take_no_groups_fit_as_usual(estimator):
    expected = clone(estimator).fit(X, Y).predict(X)
    assert np.array_equal(fit_with_groups(estimator, X, Y, GROUPS).predict(X), expected)


@pytest.mark.parametrize(
    "estimator",
    [
        searched(piped(AdaBoostClassifier(n_estimators=2)), cv=2),
        RidgeCV(),
        piped(RidgeClassifierCV()),
        piped(LassoCV()),
        RFECV(RidgeClassifier(), cv=2),
        make_pipeline(TargetEncoder(), RidgeClassifier()),
        searched(RidgeClassifier(), cv=KFold(2)),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_other_inner_cross_validations_fit(estimator):
    assert fit_with_groups(estimator, X, Y, GROUPS.astype(str)).predict(X).shape == Y.shape


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(2, 10))
def test_dealt_folds_are_a_partition_of_whole_groups(rows, n_folds):
    strata, groups = np.array([*rows, (0, 13)]).T
    folds = grouped_folds(strata, groups, n_folds, np.random.default_rng(0))
    assert len(folds) == min(n_folds, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    assert all(len(test) and not set(groups[train]) & set(groups[test]) for train, test in folds)


def test_groups_reach_a_real_forest_in_a_search():
    forest = ObliqueForestClassifier(n_estimators=5, bootstrap=True, random_state=0)
    search = fit_with_groups(searched(piped(forest), cv=2), X, Y, GROUPS)
    assert np.array_equal(search.predict_proba(X), clone(forest).fit(X, Y, groups=GROUPS).predict_proba(X))
    assert not np.array_equal(search.predict_proba(X), clone(forest).fit(X, Y).predict_proba(X))
