"""What should not matter to a forest moves its held-out loss by no more than noise."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_classifier

from rotobl import ObliqueForestClassifier, ObliqueForestRegressor, RotationForestClassifier, RotationForestRegressor

KINDS = [RotationForestClassifier, ObliqueForestClassifier, RotationForestRegressor, ObliqueForestRegressor]
N_NEW = 1000
NOISE = 0.1  # The most that the logarithm of the loss may move. Another seed moves it by up to 0.02.

# The sizes end just short of round numbers, where a rule that depends on the table's shape would most likely switch.
shapes = st.tuples(
    st.integers(0, 2**16), st.sampled_from([99, 128, 199, 256]), st.sampled_from([3, 14, 30, 62, 97]),
    st.sampled_from([2, 8, 16, 32]),
)  # fmt: skip


def problem(seed, n_rows, n_numbers, n_levels):
    "Correlated numbers and a category, a noisy target, and which rows are for training."
    rng = np.random.default_rng(seed)
    n = n_rows + N_NEW
    hidden = rng.normal(size=(n, 3))
    numbers = hidden[:, np.arange(n_numbers) % 3] + 0.5 * rng.normal(size=(n, n_numbers))
    level = rng.permutation(n) % n_levels
    X = pd.DataFrame(numbers).add_prefix("c").assign(site=[f"s{k}" for k in level])
    y = hidden[:, 0] - hidden[:, 1] + abs(hidden[:, 2]) + level % 2 + 0.5 * rng.normal(size=n)
    return X, y - np.median(y), np.arange(n_rows)


def loss(kind, X, y, rows):
    "The root of the mean squared error of the predictions or the probabilities, on the last rows."
    model = kind(40, random_state=0)
    if is_classifier(model):
        y = y > 0
    model.fit(X.iloc[rows], y[rows])
    predicted = model.predict_proba(X[-N_NEW:])[:, 1] if is_classifier(model) else model.predict(X[-N_NEW:])
    return np.sqrt(np.mean((predicted - y[-N_NEW:]) ** 2))


def reorder_columns(X, rows, rng):
    return X[rng.permutation(X.columns)], rows


def rescale_columns(X, rows, rng):
    numbers = X.drop(columns="site")
    width = numbers.shape[1]
    units = rng.choice([-1, 1], width) * 10 ** rng.uniform(-8, 8, width)
    return ((numbers + rng.normal(0, 100, width)) * units).assign(site=X["site"]), rows


def add_unused_columns(X, rows, rng):
    return X.assign(name=[f"n{k}" for k in range(len(X))], country="Peru", version=3, remarks=np.nan), rows


def repeat_rows(X, rows, rng):
    return X, rng.permutation(np.tile(rows, rng.integers(2, 4)))


def add_a_row(X, rows, rng):
    return X, np.r_[rows, len(rows)]


def add_a_column(X, rows, rng):
    return X.assign(extra=X["c0"] + rng.normal(size=len(X))), rows


def add_a_level(X, rows, rng):
    return X.assign(site=X["site"].mask((X["site"] == "s0") & (rng.random(len(X)) < 0.5), "new")), rows


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "change", [reorder_columns, rescale_columns, add_unused_columns, repeat_rows, add_a_row, add_a_column, add_a_level]
)
@settings(max_examples=6)
@given(shapes)
def test_the_loss_hardly_moves(kind, change, shape):
    X, y, rows = problem(*shape)
    changed, changed_rows = change(X, rows, np.random.default_rng(shape[0] + 1))
    assert abs(np.log(loss(kind, changed, y, changed_rows) / loss(kind, X, y, rows))) < NOISE
