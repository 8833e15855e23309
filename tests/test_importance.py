"""Importances and attributions against brute force, and on tables whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from rotobl import (
    ObliqueForestClassifier,
    ObliqueForestRegressor,
    RotationForestClassifier,
    RotationForestRegressor,
    generators,
)
from rotobl.engine.streams import draw_seeds
from rotobl.importance import (
    anova_importance,
    attributions,
    band_importance,
    impurity_importance,
    permutation_importance,
)
from rotobl.spectra import Spectra

FORESTS = [ObliqueForestClassifier, RotationForestClassifier, ObliqueForestRegressor, RotationForestRegressor]


def fitted(kind, X, target, n_trees=5, **settings):
    """A forest for `target`, cut into three classes for a classifier; and its y."""
    forest = kind(n_trees, random_state=0, **settings)
    y = np.digitize(target, np.quantile(target, [1 / 3, 2 / 3])) if is_classifier(forest) else np.asarray(target)
    return forest.fit(X, y), y


def predictions(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def numbers(n, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, 4))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + X[:, 1]


def mixed(n, seed):
    rng, (X, target) = np.random.default_rng(seed), numbers(n, seed)
    table = pd.DataFrame(np.where(rng.random(X.shape) < 0.1, np.nan, X), columns=list("abcd"))
    colour, shop = rng.choice(["red", "green", "blue", None], n), rng.integers(40, size=n)
    return table.assign(colour=colour, shop=shop.astype(str), fixed=1.0), target + (colour == "red") + shop % 2 * 2


def paths(tree, node=0, above=()):
    """For each leaf of a tree, the (split, side) pairs that lead to it."""
    if node < 0:
        return {~node: above}
    return {k: v for side in (0, 1) for k, v in paths(tree, tree.children[node, side], (*above, (node, side))).items()}


def in_own_columns(forest, per_column):
    """A matrix over the columns that splits use, with each ridge score spread over the embedded columns."""
    width = len(forest.space_.embedding.source)
    shared = np.zeros((width, 0)) if forest.space_.shared is None else forest.space_.shared.coefficients
    return per_column[:, :width] + per_column[:, width:] @ shared.T


@pytest.mark.parametrize(
    ("kind", "criterion"),
    [(FORESTS[0], "gini"), (FORESTS[1], "entropy"), (FORESTS[2], "squared_error"), (FORESTS[3], "squared_error")],
)
def test_gains_and_impurity_importance_against_brute_force(kind, criterion):
    X, target = numbers(150)
    forest, y = fitted(kind, X, target, 4, criterion=criterion, bootstrap=True)
    Z, total = forest.embed(X), 0
    Z[:, forest.unseen_.columns] = forest.unseen_.values
    if not is_classifier(forest):
        y = (y - forest.unseen_.term.sum(axis=1)) / forest.target_spread_

    def impurity(weights):
        if criterion == "squared_error":
            return weights @ (y - np.average(y, weights=weights)) ** 2
        shares = np.bincount(y, weights) / weights.sum()
        return weights.sum() * (1 - shares @ shares if criterion == "gini" else stats.entropy(shares, base=2))

    for t, tree in enumerate(forest.members_):
        counts, routes, gains = forest.bags_.counts(t), paths(tree), []
        weights, leaves = counts / counts[counts > 0].mean(), tree.leaves(Z)[:, 0]
        for split in range(len(tree.gains)):
            left, right = (weights * [(split, side) in routes[leaf] for leaf in leaves] for side in (0, 1))
            gains.append(impurity(left + right) - impurity(left) - impurity(right))
        assert np.allclose(tree.gains, gains, rtol=1e-3, atol=1e-3)
        sizes = abs(tree.directions(Z.shape[1]).toarray()) * forest.space_.spread
        total += gains @ (sizes / sizes.sum(axis=1, keepdims=True)) / 4
    own = total[:4]
    for linear, gain in (forest.space_.shared, total[4:]), (forest.space_.term, forest.space_.term_gains):
        if linear is not None:
            sizes = abs(linear.coefficients) * forest.space_.spread[:4, None]
            own = own + sizes / sizes.sum(axis=0) @ gain
    assert np.allclose(impurity_importance(forest).values, own / own.sum(), atol=1e-4)


@pytest.mark.parametrize("kind", [*FORESTS, RandomForestClassifier])
def test_permutation_importance_against_brute_force(kind):
    (X, target), (new, other) = numbers(100), numbers(100, 1)
    forest, y = fitted(kind, X, target)[0], fitted(kind, new, other, 1)[1]
    order = np.random.default_rng(draw_seeds(0, 1)[0]).permutation(100)

    def loss(table):
        if is_classifier(forest):
            return ((forest.predict_proba(table) - np.eye(3)[y]) ** 2).sum(axis=1).mean() / 2
        return -forest.score(table, y)

    expected = [loss(np.where(np.arange(4) == j, new[order], new)) - loss(new) for j in range(4)]
    assert np.allclose(permutation_importance(forest, new, y, repeats=1).values, expected)


def test_anova_against_a_test_at_every_split():
    X, target = numbers(300)
    forest = RotationForestRegressor(2, group_size=1, random_state=0).fit(X, target)
    (new, y), votes = numbers(300, 1), np.zeros(4)
    for tree, leaves in zip(forest.members_, forest.apply(new).T, strict=True):
        routes = paths(tree)
        for split, j in enumerate(tree.columns):
            rows = np.array([split in dict(routes[leaf]) for leaf in leaves])
            if rows.sum() >= 5:
                votes[j] += 1 if stats.linregress(new[rows, j], y[rows]).pvalue < 0.05 else -1
    assert anova_importance(forest, new, y).table.votes.tolist() == votes.tolist()


@pytest.mark.parametrize("bagged", [False, True])
@pytest.mark.parametrize("kind", FORESTS)
def test_every_importance_ranks_the_informative_bands_first(kind, bagged):
    X, y = generators.spectra(600, 60, regression=not is_classifier(kind()), random_state=0)
    forest = kind(30, bootstrap=bagged, random_state=0).fit(X[:300], y[:300])
    unseen = (X[:300], y[:300]) if bagged else (X[300:], y[300:])
    columns = impurity_importance(forest), permutation_importance(forest, *unseen, repeats=1)
    for scores in *columns, anova_importance(forest, *unseen):
        best = scores.values.nlargest(2).index.astype(float)
        assert all(min(abs(nm - band) for band in generators.BANDS) < 20 for nm in best), scores.measure
    bands = band_importance(forest, *unseen, repeats=2).table.set_index("first").importance
    own = [["1200", "1250"], ["1600", "1650"]]  # each band lies across two windows
    assert min(bands[windows].max() for windows in own) > bands.drop(np.ravel(own)).max()


@pytest.mark.parametrize("kind", FORESTS)
def test_band_importance_through_a_pipeline(kind):
    X, y = generators.spectra(400, 60, bands=[1270], regression=not is_classifier(kind()), random_state=0)
    model = make_pipeline(Spectra(snv=False, window=3), kind(20, random_state=0)).fit(X[:200], y[:200])
    scores = band_importance(model, X[200:], y[200:], repeats=2).table.set_index("first").importance
    assert scores["1250"] > 5 * scores.drop(["1200", "1250", "1300"]).max()
    shares = attributions(model, X[:3], X[3:9])
    assert np.allclose(shares.sum(axis=1), predictions(model, X[:3]) - predictions(model, X[3:9]).mean(axis=0))
    assert shares.columns == impurity_importance(model).values.index.tolist() == X.columns.tolist()


@pytest.mark.parametrize("kind", FORESTS)
def test_on_pure_noise_nothing_stands_out(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    forest, y = fitted(kind, X, rng.normal(size=300), 30, bootstrap=True)
    for table in permutation_importance(forest, X, y, repeats=2).table, band_importance(forest, X, y, repeats=2).table:
        assert (table.importance < 4 * table["standard error"]).all()
    tests = anova_importance(forest, X, y).table
    assert ((tests.votes + tests.tests) / 2 < 0.2 * tests.tests).all()
    assert impurity_importance(forest).values.max() < 2 / 20


@pytest.mark.parametrize("kind", [*FORESTS, RandomForestClassifier])
def test_results_are_in_the_users_columns(kind):
    X, target = mixed(400, 0)
    X = X.assign(colour=X.colour == "red", shop=X.shop.astype(int) % 2) if kind is RandomForestClassifier else X
    forest, y = fitted(kind, X, target, 20, bootstrap=True)
    scores = permutation_importance(forest, X, y, repeats=1).values
    assert scores.index.tolist() == X.columns.tolist()
    assert scores["fixed"] == 0 and min(scores["a"], scores["shop"]) > scores["d"]
    with pytest.raises(ValueError, match="must be a channel"):
        band_importance(forest, X, y)


@settings(max_examples=12)
@given(st.sampled_from(FORESTS), st.integers(0, 1000), st.sampled_from([None, 1, 3]))
def test_attributions_add_up_with_categories_and_gaps(kind, seed, depth):
    forest, (new, _) = fitted(kind, *mixed(200, seed), max_depth=depth)[0], mixed(160, seed + 1)
    rows, background = new[:70].assign(d=0.3), new[20:].assign(d=0.3)
    shares = attributions(forest, rows, background)
    expected = predictions(forest, rows) - predictions(forest, background).mean(axis=0)
    assert shares.shape[:2] == rows.shape and np.abs(shares.sum(axis=1) - expected).max() < 1e-9
    assert not shares[:, [3, 6]].any()  # d equals the background's, and the model ignores `fixed`


@pytest.mark.parametrize("kind", FORESTS)
def test_attributions_agree_with_a_finely_stepped_walk(kind):
    X, target = numbers(100)
    forest = fitted(kind, X, target, 4)[0]
    X = X[[target.argmax(), target.argmin()]]
    end, start = forest.embed(X).astype(float)
    walk, move = np.linspace(start, end, 50_001), (end - start)[:4]
    expected = np.zeros((4, forest.members_.values.shape[1]))
    for tree in forest.members_:
        leaves, routes = tree.leaves(walk)[:, 0], paths(tree)
        pushes = in_own_columns(forest, tree.directions(len(end)).toarray()) * move
        for k in np.flatnonzero(np.diff(leaves)):
            before, after = leaves[k : k + 2]
            split = next(a[0] for a, b in zip(routes[before], routes[after], strict=False) if a != b)
            expected += np.outer(pushes[split] / pushes[split].sum(), tree.values[after] - tree.values[before]) / 4
    assert expected.any()
    expected += 0 if forest.space_.term is None else forest.space_.term.coefficients * move[:, None]
    assert np.allclose(attributions(forest, X[:1], X[1:2]).reshape(4, -1), expected)


def test_three_binary_columns_share_a_jump_equally():
    X = np.array(list(np.ndindex(2, 2, 2)) * 5)
    forest = RotationForestClassifier(3, group_size=1, random_state=0).fit(X, X.all(axis=1))
    assert np.allclose(attributions(forest, X[7:8], X[:1])[0, :, 1], 1 / 3)
    assert np.allclose(attributions(forest, X[:1], X[7:8])[0, :, 1], -1 / 3)


def test_attributions_for_several_targets_and_threads():
    X, target = numbers(150)
    forest = ObliqueForestRegressor(5, random_state=0).fit(X, np.c_[target, X[:, 3]])
    shares = attributions(forest, X, X[:5])
    assert np.allclose(shares.sum(axis=1) + shares.baseline, forest.predict(X))
    assert np.array_equal(shares, attributions(forest.set_params(n_jobs=2), X, X[:5]))


def test_what_cannot_be_explained_is_refused_by_name():
    X, target = numbers(50)
    for model, name in [
        (RotationForestClassifier(2, estimator=KNeighborsClassifier()), "KNeighborsClassifier"),
        (RandomForestClassifier(2), "RandomForestClassifier"),
        (make_pipeline(PCA(), RotationForestClassifier(2)), "PCA"),
    ]:
        with pytest.raises((TypeError, ValueError), match=name):
            attributions(model.fit(X, target > 0), X, X)
