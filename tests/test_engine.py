"""The engine against naive twins, and without its compiler."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import entropy

from rotobl.engine.panels import single_columns
from rotobl.engine.splits import Rules, count_classes, most_bits, new_nodes
from rotobl.engine.streams import stream
from rotobl.engine.training import training_data
from rotobl.inputs import Encoder
from rotobl.inputs.numbers import FENCE, FEWEST_DISTINCT, ISOLATION
from rotobl.oblique_forest import ObliqueForestClassifier
from rotobl.tree import grow_fixed

seeds = st.integers(0, 2**31 - 1)


def impurity(y, weights, criterion):
    if criterion == "squared_error":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    shares = np.bincount(y, weights) / weights.sum()
    return weights.sum() * (entropy(shares, base=2) if criterion == "entropy" else 1 - shares @ shares)


@given(
    seeds,
    st.sampled_from([(2, 1), (7, 150), (8, 3), (63, 1)]),
    st.sampled_from(["gini", "entropy", "squared_error"]),
    st.integers(1, 3),
)
def test_a_small_node_takes_the_best_of_all_cuts(seed, shape, criterion, min_leaf):
    rng = np.random.default_rng(seed)
    X, y, weights = (
        np.float32(rng.normal(size=shape).round(1)),
        rng.integers(3, size=shape[0]),
        rng.uniform(0.1, 2, shape[0]),
    )
    weights /= weights.mean()
    sides = [column <= cut for column in X.T for cut in column]
    losses = [
        sum(impurity(y[s], weights[s], criterion) for s in (left, ~left))
        for left in sides
        if min_leaf <= left.sum() <= len(y) - min_leaf
    ]
    data = training_data(X, 1.0 * y[:, None] if criterion == "squared_error" else y, weights)
    rules = Rules(criterion == "entropy", max_depth=1, min_leaf=min_leaf)
    tree = grow_fixed(single_columns(np.arange(shape[1])), data, data.targets.shape[1] or 3, rules, stream(seed))
    whole, leaves = impurity(y, weights, criterion), tree.leaves(X)[:, 0]
    left = sum(impurity(y[leaves == k], weights[leaves == k], criterion) for k in set(leaves))
    np.testing.assert_allclose([left, whole - tree.gains.sum()], min(losses, default=whole), atol=1e-3)


@pytest.mark.parametrize("n", [100, 3000, 100_000])
def test_a_large_node_finds_a_clean_cut_exactly(n):
    X = np.float32(np.random.default_rng(n).normal(size=(n, 5)))
    for cut in np.quantile(X[:, 3], [0.02, 0.37]):
        tree = grow_fixed(
            single_columns(np.arange(5)), training_data(X, 1 * (X[:, 3] > cut), np.ones(n)), 2, Rules(), stream(0)
        )
        assert tree.columns.tolist() == [3]


@pytest.mark.parametrize("rules", [Rules(min_leaf=2500), Rules(min_weight=2499.5)])
def test_the_only_allowed_cut_is_found(rules):
    X, y = np.random.default_rng(0).normal(size=(5000, 1)), np.arange(5000) % 2
    tree = grow_fixed(single_columns(np.arange(1)), training_data(X, y, np.ones(5000)), 2, rules, stream(0))
    assert np.bincount(tree.leaves(X)[:, 0]).tolist() == [2500, 2500]


def test_a_large_node_is_divided_even_if_its_sample_cannot_be():
    X, y = np.zeros((5000, 1)), np.arange(5000) % 2
    X[1234] = 1
    assert (
        grow_fixed(single_columns(np.arange(1)), training_data(X, y, np.ones(5000)), 2, Rules(), stream(0)).n_leaves
        == 2
    )


def test_a_faint_signal_among_many_columns_is_not_lost_to_sampling():
    X = np.random.default_rng(0).normal(size=(20_000, 200))
    y = 1 * (X[:, :8].sum(axis=1) > np.random.default_rng(1).normal(0, 4, len(X)))
    data, rules = training_data(X, y, np.ones(len(X))), Rules(max_depth=4)
    columns = [grow_fixed(single_columns(np.arange(200)), data, 2, rules, stream(seed)).columns for seed in range(5)]
    assert np.mean(np.concatenate(columns) < 8) > 0.85


@given(st.lists(st.floats(0.1, 50), min_size=2, max_size=6))
def test_no_cut_gains_more_than_the_bound_on_entropy(weights):
    y = np.arange(len(weights))
    data = training_data(np.zeros((len(y), 1)), y, np.array(weights))
    node, weights = new_nodes(len(y), 0, len(y))[0], data.weights.astype(float)
    count_classes(data, data.order, node)
    sides = [(mask >> y) % 2 == 1 for mask in range(1, 2 ** len(y) - 1)]
    left = min(sum(impurity(y[s], weights[s], "entropy") for s in (side, ~side)) for side in sides)
    gain, bound = impurity(y, weights, "entropy") - left, most_bits(node, len(y), weights.sum())
    assert gain < bound + 1e-4 and (weights.max() < weights.sum() / 2 or gain > bound - 1e-4)


def median_and_spread(x):
    "Of distinct values, but for an extreme that lies far from all the rest."
    x = np.sort(x)
    if len(x) >= FEWEST_DISTINCT:
        reach = ISOLATION * (x[-2] - x[1])
        x = x[(x >= x[1] - reach) & (x <= x[-2] + reach)]
    median = np.quantile(x, 0.5, method="lower")
    return median, np.quantile(abs(x - median), 0.5, method="higher")


@given(seeds, st.integers(2, 40))
def test_fences_lie_at_median_absolute_deviations(seed, n):
    distinct = np.sort(np.random.default_rng(seed).standard_cauchy(n))
    feature = Encoder().fit(np.r_[distinct, distinct[:3], np.nan][:, None]).embedding_.features[0]
    assume(np.isinf(feature["knee"]))  # The fences of a skewed column lie among its logarithms.
    spread = median_and_spread(distinct)[1]
    np.testing.assert_allclose((feature["high"] - feature["low"]) * feature["scale"], 2 * FENCE * spread)


@given(seeds, st.integers(1, 70))
def test_routing_agrees_with_walking_one_row_at_a_time(seed, n):
    rng = np.random.default_rng(seed)
    forest = ObliqueForestClassifier(4, random_state=seed).fit(rng.normal(size=(60, 9)), rng.integers(3, size=60))
    Z = forest.embed(rng.normal(size=(n, 9)))
    for tree, leaves in zip(forest.members_, forest.members_.leaves(Z).T, strict=True):
        scores = Z @ tree.directions(Z.shape[1]).T
        for score, leaf in zip(scores, leaves, strict=True):
            at = 0
            while at >= 0:
                at = tree.children[at, int(score[at] > tree.thresholds[at])]
            assert ~at == leaf


@given(seeds, st.integers(1, 50))
def test_robust_scaling_agrees_with_numpy(seed, width):
    rng = np.random.default_rng(seed)
    X = 100 + rng.standard_t(1.5, size=(101, width))
    expected = []
    for x in X.T:
        median, spread = median_and_spread(x)
        fenced = x.clip(median - FENCE * spread, median + FENCE * spread)
        tame = x[x == fenced]
        beyond = (x - fenced) / tame.std()
        expected.append((fenced - tame.mean()) / tame.std() + np.sign(beyond) * np.log1p(np.log1p(np.abs(beyond))))
    embedded = Encoder().fit_transform(np.insert(X, width // 2, 7, axis=1))  # a constant column is dropped
    np.testing.assert_allclose(embedded, np.transpose(expected), atol=1e-5)


SMALL_FITS = """
import numpy as np, rotobl
np.seterr(all="ignore")
rng = np.random.default_rng(0)
X, y = rng.normal(size=(400, 18)), np.arange(400) % 3
X[:, 0] += 3 * y
X[::7, 1] = np.nan
oblique = {"rotated": 0, "max_depth": 4, "max_features": 17}
for model in (
    rotobl.RotationForestClassifier(1, max_depth=4, group_size=2),
    rotobl.RotationForestRegressor(1, max_depth=3, group_size=2, min_samples_leaf=3),
    rotobl.ObliqueForestClassifier(1, **oblique),
    rotobl.ObliqueForestRegressor(1, node_model="pls", bootstrap=True, tuning="oob", rotated=0, max_depth=2),
):
    print(model.set_params(random_state=0).fit(X, y).score(X, y))
"""


def test_the_kernels_stay_in_bounds_as_plain_python():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    scores = subprocess.check_output([sys.executable, "-c", SMALL_FITS], env=environment).split()
    assert len(scores) == 4 and min(map(float, scores)) > 0.6
