"""Importances and attributions against brute force, and on tables whose answer is known."""

import pickle
import sys
from itertools import combinations
from math import comb
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse, stats
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from rotobl import (
    AutoForestClassifier,
    AutoForestRegressor,
    ObliqueForestClassifier,
    ObliqueForestRegressor,
    ObliqueSurvivalForest,
    RotationForestClassifier,
    RotationForestRegressor,
    generators,
    trust,
)
from rotobl.engine.streams import draw_seeds
from rotobl.importance import (
    Importance,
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
    with pytest.raises(ValueError, match="does not hold a spectrum"):
        band_importance(forest, X, y)


@settings(max_examples=12)
@given(st.sampled_from(FORESTS), st.integers(0, 1000), st.sampled_from([None, 1, 3]), st.sampled_from([1, 900, 6000]))
def test_attributions_add_up_with_categories_and_gaps(kind, seed, depth, evaluations):
    forest, (new, _) = fitted(kind, *mixed(200, seed), max_depth=depth)[0], mixed(160, seed + 1)
    rows, background = new[:10].assign(d=0.3), new[120:].assign(d=0.3)
    shares = attributions(forest, rows, background, evaluations=evaluations)
    expected = predictions(forest, rows) - predictions(forest, background).mean(axis=0)
    assert shares.shape[:2] == rows.shape and np.abs(shares.sum(axis=1) - expected).max() < 1e-9
    assert abs(shares[:, [3, 6]]).max() < 1e-12  # d equals the background's, and the model ignores `fixed`


def brute_force_shapley(model, row, background):
    """By the sum over subsets: columns (× classes)."""
    p = len(row)

    def worth(subset):
        return predictions(model, np.where(np.isin(np.arange(p), subset), row, background)).mean(axis=0)

    worths = {subset: worth(subset) for size in range(p + 1) for subset in combinations(range(p), size)}
    return np.array(
        [
            sum((worths[tuple(sorted([*s, j]))] - worths[s]) / (p * comb(p - 1, len(s))) for s in worths if j not in s)
            for j in range(p)
        ]
    )


@pytest.mark.parametrize("kind", [*FORESTS, RandomForestClassifier])
def test_attributions_are_shapley_values(kind):
    X, target = numbers(200)
    X = np.c_[X, X[:, :2] + 0.01 * numbers(200, 1)[0][:, :2]]
    forest = fitted(kind, X, target, 10)[0]
    expected = brute_force_shapley(forest, X[0], X[100:])
    assert np.allclose(attributions(forest, X[:1], X[100:], evaluations=6400)[0], expected)
    sampled = attributions(forest, X[:1], X[100:])[0]
    assert abs(sampled - expected).max() < 0.03 * np.ptp(predictions(forest, X))


def test_a_wide_linear_model_gets_its_exact_shares_through_hubs():
    X = np.random.default_rng(0).normal(size=(400, 300))
    line = LinearRegression().fit(X, X[:, :50].sum(axis=1))
    shares = attributions(line, sparse.csr_array(X[:2]), X[100:150])
    assert np.allclose(shares, line.coef_ * (X[:2] - X[100:150].mean(axis=0)))


@pytest.mark.parametrize("kind", FORESTS[:2])
def test_twin_columns_get_modest_shares_that_agree_between_seeds(kind):
    X, target = numbers(500)
    X = np.c_[X, X[:, 0] + 1e-3 * numbers(500, 1)[0][:, 0], numbers(500, 2)[0]]
    first, second = (
        attributions(kind(30, random_state=seed).fit(X, target > 0), X[:15], X[400:], random_state=seed)[:, :, 1]
        for seed in (0, 1)
    )
    assert abs(first).max() < 1
    assert np.corrcoef(first.ravel(), second.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("kind", FORESTS[1:3])
def test_an_offset_does_not_swamp_the_bands(kind):
    X, y = generators.spectra(200, 100, regression=not is_classifier(kind()), random_state=0)
    forest = kind(15, random_state=0).fit(X, y)
    row = X[y > 0.8][:1]
    shares = np.atleast_3d(attributions(forest, pd.concat([row, row + 1]), X[y < 0.5][:30])[:])[:, :, -1]
    assert abs(shares[1]).sum() < 1.5 * abs(shares[0]).sum()
    assert all(min(abs(float(nm) - band) for band in generators.BANDS) <= 20 for nm in X.columns[shares.argmax(axis=1)])


def test_the_plot_of_a_row_and_what_shap_is_given(monkeypatch):
    X, target = mixed(200, 0)
    X = X.assign(colour=X.colour.fillna("red"))
    forest = ObliqueForestClassifier(5, random_state=0).fit(X, np.where(target > 1, "ill", "well"))
    shares = pickle.loads(pickle.dumps(attributions(forest, X[:2], X[100:120])))
    ax = shares.plot(Figure().subplots(), row=1, output="ill")
    probability, baseline = forest.predict_proba(X[1:2])[0, 0], forest.predict_proba(X[100:120])[:, 0].mean()
    assert ax.get_title() == f"probability of ill: {probability:.4g}, from a baseline of {baseline:.4g}"
    assert f"colour = {X.colour[1]}" in [label.get_text() for label in ax.get_yticklabels()]
    assert ax.patches[-1].get_x() + ax.patches[-1].get_width() == pytest.approx(probability)

    monkeypatch.setitem(sys.modules, "shap", SimpleNamespace(Explanation=lambda *arrays, feature_names: arrays))
    values, baselines, cells = shares.to_shap("ill")
    assert values[1].sum() + baselines[1] == pytest.approx(probability) and cells[1, 4] == X.colour[1]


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


def test_what_has_no_splits_to_read_is_refused_by_name():
    X, target = numbers(50)
    for model, name in [
        (RotationForestClassifier(2, estimator=KNeighborsClassifier()), "KNeighborsClassifier"),
        (RandomForestClassifier(2), "RandomForestClassifier"),
        (make_pipeline(PCA(), RotationForestClassifier(2)), "PCA"),
    ]:
        with pytest.raises((TypeError, ValueError), match=name):
            anova_importance(model.fit(X, target > 0), X, target > 0)


def test_anova_passes_one_test_in_twenty_on_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 30)), rng.integers(3, size=3000)
    totals = anova_importance(RotationForestClassifier(8, random_state=0).fit(X[:999], y[:999]), X[999:], y[999:])
    totals = totals.table.sum()
    assert (totals.votes + totals.tests) / 2 / totals.tests == pytest.approx(0.05, abs=0.008)


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [(FORESTS[0], "roc_auc_ovr"), (FORESTS[1], "f1_macro"), (FORESTS[2], "neg_mean_absolute_error")],
)
def test_permutation_importance_with_a_scorer(kind, scoring):
    (X, target), (new, other) = numbers(100), numbers(100, 1)
    forest, y = fitted(kind, X, target)[0], fitted(kind, new, other, 1)[1]
    order, scorer = np.random.default_rng(draw_seeds(0, 1)[0]).permutation(100), get_scorer(scoring)
    shuffled = [scorer(forest, np.where(np.arange(4) == j, new[order], new), y) for j in range(4)]
    table = permutation_importance(forest, new, y, scoring=scoring, repeats=1).table
    assert np.allclose(table.importance, scorer(forest, new, y) - np.array(shuffled))
    assert table.importance[0:2].min() > 2 * table["standard error"][0:2].max()


def test_a_scorer_gets_out_of_bag_answers():
    X, target = numbers(150)
    forest = ObliqueForestClassifier(30, bootstrap=True, oob_score=True, random_state=0).fit(X, target > 0)
    scores = []

    def scorer(*arguments):
        scores.append(get_scorer("roc_auc")(*arguments))
        return scores[-1]

    found = permutation_importance(forest, X, target > 0, scoring=scorer, repeats=1).values
    assert scores[0] == pytest.approx(roc_auc_score(target > 0, forest.oob_decision_function_[:, 1]))
    assert found["x0"] > 0.1 > 3 * abs(found["x3"])


def test_replicates_do_not_shrink_a_standard_error():
    (X, target), (new, other) = numbers(100), numbers(50, 1)
    arguments = LinearRegression().fit(X, target), new.repeat(9, axis=0), other.repeat(9)
    apart, together = (
        permutation_importance(*arguments, groups=groups, repeats=10).table["standard error"]["x0"]
        for groups in (None, np.arange(450) // 9)
    )
    assert together > 2 * apart


def test_bars_are_ranked_by_value():
    scores = Importance(pd.DataFrame({"importance": [-5, 1, 2]}, ["harmful", "b", "a"]), "drop")
    assert [label.get_text() for label in scores.plot(Figure().subplots(), top=2).get_yticklabels()] == ["b", "a"]


def test_bands_that_say_the_same_all_stand_out():
    X, y = generators.spectra(300, 100, bands=(1225, 1325, 1725), drift=0.02, regression=True, random_state=1)
    forest = ObliqueForestRegressor(20, random_state=0).fit(X[:200], y[:200])
    scores = band_importance(forest, X[200:], y[200:], repeats=2).table.set_index("first").importance
    assert scores[["1200", "1300", "1700"]].min() > 5 * scores[["1000", "1050", "1450", "1500", "1850", "1950"]].max()


def test_a_calibration_of_a_mixed_table_with_falling_wavelengths():
    X, y = generators.spectra(160, 60, bands=[1270], regression=True, random_state=0)
    X = X.iloc[:, ::-1].add_suffix(" nm").assign(farm=["north", "south"] * 80)
    X.iloc[130, 7] = np.nan
    pipeline = make_pipeline(Spectra(regions=[(1100, 1800)]), ObliqueForestRegressor(10, random_state=0))
    model = trust.Calibration(trust.Conformal(pipeline, folds=2).fit(X[:120], y[:120]))
    bands = band_importance(model, X[120:], y[120:], repeats=2)
    assert bands.table["first"][bands.table.importance.idxmax()] == "1250 nm"
    assert bands.plot(Figure().subplots()).get_xlim() == pytest.approx([1000, 2000], abs=80)
    shares = attributions(model, X[128:132], X[:10], evaluations=400)
    assert np.allclose(shares.sum(axis=1) + shares.baseline, model.model.predict(X[128:132]))
    assert shares.columns[abs(shares).mean(axis=0).argmax()] == "1266.67 nm"
    for scores in impurity_importance(model), anova_importance(model, X[120:], y[120:]):
        assert scores.values.index.tolist() == model.model.estimator_[0].transform(X).columns.tolist()


def test_a_survival_forest_is_explained_by_its_risk():
    X, risk = generators.spectra(300, 40, bands=[1275], regression=True, random_state=0)
    times, visits = np.random.default_rng(0).exponential([np.exp(-4 * risk), np.ones(300)])
    y = pd.DataFrame({"died": times < visits, "days": np.minimum(times, visits)})
    forest = ObliqueSurvivalForest(20, oob_score=True, random_state=0).fit(X[:200], y[:200])
    for rows, concordance in (slice(200), forest.oob_score_), (slice(200, 300), forest.score(X[200:], y[200:])):
        bands = band_importance(forest, X[rows], y[rows], repeats=2)
        assert bands.measure == "drop in Harrell's C"
        assert bands.table["first"][bands.table.importance.idxmax()] == "1250"
        assert 0.05 < bands.table.importance.max() < concordance - 0.4
    assert permutation_importance(forest, X[200:], y[200:], repeats=1).values.idxmax() == "1275"
    assert anova_importance(forest, X[:200], y[:200]).values.idxmax() == "1275"
    shares = attributions(forest, X[:2], X[100:110], evaluations=400)
    assert np.allclose(shares.sum(axis=1) + shares.baseline, forest.predict(X[:2]))


WRAPPERS = {
    "bare": lambda model: model,
    "Spectra": lambda model: make_pipeline(Spectra(snv=False, window=3), model),
    "Conformal": lambda model: trust.Conformal(model, folds=2),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("kind", [AutoForestClassifier, AutoForestRegressor])
def test_an_auto_forest_is_explained_inside_any_wrapper(kind, wrapper):
    X, y = generators.spectra(200, 40, bands=[1275], regression=not is_classifier(kind()), random_state=0)
    fit = WRAPPERS[wrapper](kind(5, random_state=0)).fit(X[:120], y[:120])
    model = trust.Calibration(fit) if wrapper == "Conformal" else fit
    bands = band_importance(model, X[120:], y[120:], repeats=1).table
    assert bands["first"][bands.importance.idxmax()] == "1250"
    shares = attributions(model, X[120:124], X[:10], evaluations=400)
    assert np.allclose(shares.sum(axis=1) + shares.baseline, predictions(fit, X[120:124]))
    by_shuffling = permutation_importance(model, X[120:], y[120:], repeats=1).values
    by_shares = pd.Series(np.atleast_3d(abs(shares)).mean(axis=(0, 2)), shares.columns)
    for scores in by_shuffling, by_shares:
        assert abs(float(scores.idxmax()) - 1275) <= 25
    assert impurity_importance(model).values.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", [AutoForestClassifier, AutoForestRegressor])
def test_an_auto_forest_on_text_and_gaps(kind):
    (X, target), (new, other) = mixed(300, 0), mixed(200, 1)
    model, y = fitted(kind, X, target)
    truth = fitted(FORESTS[0 if is_classifier(model) else 2], new, other, 1)[1]
    scores = permutation_importance(model, new, truth, repeats=1).values
    assert scores["fixed"] == 0 and min(scores["a"], scores["shop"]) > 5 * abs(scores["d"])
    with pytest.raises(ValueError, match="held-out rows"):
        permutation_importance(model, X, y)
