"""C4.5 against Weka's J48, against its own invariants, and on awkward tables."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from rotobl.c45 import C45Classifier
from rotobl.c45.growing import grow
from rotobl.c45.nodes import as_cases, as_columns
from rotobl.c45.pruning import as_caution, compact, feed, prune

WEKA = runpy.run_path(str(Path(__file__).parents[1] / "nbs" / "studies" / "weka_runner.py"))
needs_weka = pytest.mark.skipif(
    not WEKA["INSTALLED"], reason="Weka is not installed (apt-get install weka default-jdk)"
)
seeds = st.integers(0, 2**32 - 1)


def mixed(seed, n=120, gaps=0.15):
    """Three noisy classes, from numbers with and without ties and from categories."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    numbers = rng.normal(size=(n, 4)) + np.outer(y, [1, -0.7, 0.5, 0])
    X = pd.DataFrame({"fine": numbers[:, 0], "tenths": numbers[:, 1].round(1), "whole": numbers[:, 2].round()})
    for k in 2, 3, 5:
        X[f"of {k}"] = pd.Categorical(np.where(rng.random(n) < 0.3, y % k, rng.integers(k, size=n)))
    return X.mask(rng.random(X.shape) < gaps), y


@parametrize_with_checks([C45Classifier()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@needs_weka
@pytest.mark.parametrize(
    ("options", "settings", "gaps"),
    [
        ("", {}, 0),
        ("", {}, 0.15),
        ("-U -M 1", {"prune": False, "min_samples_leaf": 1}, 0.15),
        ("-S -C 0.1", {"subtree_raising": False, "confidence": 0.1}, 0),
    ],
)
def test_probabilities_are_those_of_j48(options, settings, gaps):
    X, y = mixed(0, 900, gaps)
    folds = [(np.arange(start, start + 150 + start), np.arange(900)) for start in range(0, 300, 50)]
    for (train, _), expected in zip(folds, WEKA["run_weka"](f"trees.J48 {options}", X, y, folds)[1], strict=True):
        assert_allclose(C45Classifier(**settings).fit(X.iloc[train], y[train]).predict_proba(X), expected, atol=1e-6)


@given(seeds, st.booleans())
def test_every_node_holds_the_weight_of_its_children(seed, pruned):
    X, y = mixed(seed)
    weights = np.random.default_rng(seed).uniform(0.5, 3, len(y))
    model = C45Classifier(prune=pruned).fit(X, y, weights)
    tree = model.tree_
    assert_allclose(tree.counts[0], np.bincount(y, weights))
    for node in np.flatnonzero(tree.n_children):
        assert_allclose(tree.counts[tree.first_child[node] :][: tree.n_children[node]].sum(axis=0), tree.counts[node])
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert not tree.n_children[model.apply(X)].any()


@given(seeds)
def test_weights_are_repetitions(seed):
    X, y = mixed(seed)
    weights = np.random.default_rng(seed).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted, repeated = C45Classifier().fit(X, y, weights), C45Classifier().fit(X.iloc[rows], y[rows])
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


@given(seeds)
def test_the_shortcut_for_complete_tables_prunes_alike(seed):
    X, y = mixed(seed, gaps=0)
    columns, cases, caution, trees = as_columns(X.to_numpy(float)), as_cases(y, np.ones(len(y))), as_caution(0.25), []
    for complete in True, False:
        tree = grow(columns, cases, np.array([0, 0, 0, 2, 3, 5]), 3, 1)
        feed(tree, 0, cases, columns, tree.counts, caution)
        prune(tree, cases, columns, caution, True, complete)
        trees.append(compact(tree))
    for short, long in zip(*trees, strict=True):
        assert_array_equal(short, long)


@pytest.mark.parametrize(("unit", "origin"), [(1e-300, 0), (1e-9, 0), (1, 2.0**52), (8e306, 0)])
def test_a_cut_is_found_in_any_unit(unit, origin):
    X, y = origin + unit * np.arange(-20.0, 20)[:, None], np.arange(40) > 13
    assert C45Classifier().fit(X, y).score(X, y) == 1


def test_a_tree_may_be_thousands_deep():
    X, y = np.arange(2500.0)[:, None], np.arange(2500) % 2
    model = C45Classifier().fit(X, y, np.full(2500, 100))
    assert model.get_depth() > 2000
    assert model.score(X, y) == 1
    assert model.to_text().count("(100)") == 2500


def test_columns_without_information_give_one_leaf():
    X = pd.DataFrame({"gaps": np.nan, "constant": 1.0, "names": list("abcdefgh"), "none": pd.Categorical([None] * 8)})
    assert C45Classifier().fit(X, list("xxxxxyyy")).to_text() == "x (8/3)"


def test_importance_goes_to_the_only_column_asked():
    X, y = [[0, 5], [1, 5], [2, 5], [3, 5]] * 3, [0, 0, 1, 1] * 3
    assert C45Classifier().fit(X, y).feature_importances_.tolist() == [1, 0]
