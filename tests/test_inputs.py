"""Tables as people really have them: every container, type, gap, unit and degenerate shape."""

import datetime
import decimal
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from rotobl import generators, inputs
from rotobl.oblique_forest import ObliqueForestClassifier, ObliqueForestRegressor
from rotobl.rotation_forest import RotationForestClassifier, RotationForestRegressor
from rotobl.spectra import Spectra

KINDS = [RotationForestClassifier, ObliqueForestClassifier, RotationForestRegressor, ObliqueForestRegressor]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(params=KINDS)
def forest(request):
    return request.param(20, random_state=0)


def blobs(n=400, p=6, gap=3.0, signal=2):
    X, y = np.random.default_rng(1).normal(size=(n, p)), np.arange(n) % 2
    X[:, :signal] += gap * y[:, None]
    return X, y


def values(model, X):
    return model.predict_proba(X)[:, -1] if is_classifier(model) else model.predict(X)


def unseen(model, X, y):
    """Values for the second half of the rows, from a fit to the first."""
    half = len(y) // 2
    return values(model.fit(X[:half], y[:half]), X[half:])


def accuracy(model, X, y):
    return np.mean((unseen(model, X, y) > 0.5) == y[len(y) // 2 :])


def read_only(A):
    A = A.copy()
    A.flags.writeable = False
    return A


@pytest.mark.parametrize(
    "form",
    [
        *(lambda A, t=t: A.astype(t) for t in ("u1", "i8", "f2", "f4", ">f8", "g", "O")),
        np.asfortranarray, read_only, np.ndarray.tolist, lambda A: A.repeat(2, axis=1)[:, ::2], np.ma.masked_invalid,
        sparse.csr_array, sparse.csc_matrix, sparse.lil_array, pd.DataFrame, lambda A: pl.DataFrame(A, orient="row"),
        lambda A: pd.DataFrame(A).astype("Int64"), lambda A: pd.DataFrame(A).astype(pd.SparseDtype(float, 0)),
        lambda A: pd.DataFrame(A).map(decimal.Decimal),
    ],
)  # fmt: skip
def test_every_container_gives_the_same_forest(forest, form):
    X, y = blobs(120, gap=1)
    X = (X * 20 + 30).round().clip(0, 255)
    np.testing.assert_array_equal(unseen(forest, form(X), y), unseen(forest, X, y))


def mixed(n=400):
    rng = np.random.default_rng(0)
    return {
        "city": [None if i % 11 == 0 else ["Oslo", "Lima", "Bern"][i % 3] for i in range(n)],
        "flag": [None if i % 13 == 0 else bool(i % 5) for i in range(n)],
        "count": [None if i % 7 == 0 else int(k) for i, k in enumerate(rng.integers(9, size=n))],
        "day": [
            None if i % 17 == 0 else datetime.date(2024, 1, 1) + datetime.timedelta(int(k))
            for i, k in enumerate(rng.integers(99, size=n))
        ],
    }


def test_pandas_and_polars_types_mean_the_same(forest):
    columns, y = mixed(), blobs()[1]
    plain = pd.DataFrame(columns)
    typed = plain.astype({"city": "category", "flag": "boolean", "count": "Int64", "day": "datetime64[ms]"})
    zoned = typed.assign(
        day=typed.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), city=plain.city.astype("string")
    )
    polar = pl.DataFrame(columns)
    expected = values(forest.fit(plain, y), plain)
    for X in (
        typed,
        zoned,
        polar,
        polar.cast({"city": pl.Categorical}),
        plain.assign(day=typed.day.dt.strftime("%Y-%m-%d")),
    ):
        np.testing.assert_array_equal(values(forest, X), expected)
    for X in (typed, zoned, polar):
        np.testing.assert_array_equal(values(forest.fit(X, y), plain), expected)
    for i in range(0, 400, 7 * 11):  # alone, a row's gaps leave pandas guessing at the types
        assert (
            values(forest, pd.DataFrame({name: column[i : i + 1] for name, column in columns.items()})) == expected[i]
        )


@pytest.mark.parametrize("column", ["city", "flag", "count", "day"])
def test_each_type_and_its_gaps_can_carry_the_signal(forest, column):
    X = pd.DataFrame(mixed(800))
    known = X[column].dropna()
    assert accuracy(forest, X, X[column].isna().to_numpy()) > 0.98
    assert (
        accuracy(
            forest, X, (known > sorted(set(known))[len(set(known)) // 3]).reindex(X.index, fill_value=False).to_numpy()
        )
        > 0.95
    )


def test_a_text_column_that_was_empty_in_training_is_ignored(forest):
    X, y = blobs()
    X = pd.DataFrame(X).assign(note=None)
    np.testing.assert_array_equal(values(forest.fit(X, y), X.assign(note="seen")), values(forest, X))


def test_categories_are_matched_by_name(forest):
    X, y = pd.DataFrame({"code": np.arange(400) % 5, "noise": blobs()[0][:, 5]}), np.arange(400) % 5 == 2
    expected = values(forest.set_params(categorical_features=["code"]).fit(X, y), X)
    for code in (X.code.astype(float), X.code.astype(str), pd.Categorical(X.code, categories=[9, 4, 3, 2, 1, 0])):
        np.testing.assert_array_equal(values(forest, X.assign(code=code)), expected)
    for setting in ([0], [True, False]):
        np.testing.assert_array_equal(
            values(forest.set_params(categorical_features=setting).fit(X.to_numpy(), y), X.to_numpy()), expected
        )
    np.testing.assert_array_equal(values(forest, [[7, 0.0]]), values(forest, [[np.nan, 0.0]]))


@pytest.mark.parametrize("rows_per_level", [1, 3])
def test_an_identifier_changes_nothing(forest, rows_per_level):
    X, y = blobs(6000, gap=1)
    X = pd.DataFrame(X)
    tagged = X.assign(id=[f"s{i // rows_per_level}" for i in np.random.default_rng(0).permutation(6000)])
    np.testing.assert_array_equal(unseen(forest, tagged, y), unseen(forest, X, y))


def test_a_column_of_many_levels_is_used_when_it_matters(forest):
    levels = np.random.default_rng(0).integers(500, size=8000)
    assert accuracy(forest, pd.DataFrame(blobs(8000, gap=0)[0]).assign(shop=levels.astype(str)), levels % 2) > 0.97


def with_cells(X, share, value):
    return np.where(np.random.default_rng(2).random(X.shape) < share, value, X)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X: X * np.logspace(-12, 12, 6), lambda X: X * np.logspace(300, -300, 6), lambda X: 1e9 + 1e-3 * X,
        lambda X: with_cells(X, 0.005, 1e30), lambda X: with_cells(X, 0.1, 999_999), lambda X: with_cells(X, 0.6, -999),
        lambda X: np.exp(3 * X), lambda X: with_cells(X, 0.2, np.nan),
        lambda X: np.r_[X[:600], with_cells(X[600:], 0.1, np.nan)],
        lambda X: np.r_[X[:600], with_cells(X[600:], 0.05, 999_999)],
    ],
)  # fmt: skip
def test_awkward_values_cost_no_more_than_they_cost_a_random_forest(forest, spoil):
    X, y = blobs(1200)
    ranks = pd.DataFrame(spoil(X)).rank().to_numpy()  # the same to a random forest, and safe in its single precision
    peer = (RandomForestClassifier if is_classifier(forest) else RandomForestRegressor)(20, random_state=0)
    assert accuracy(forest, spoil(X), y) > accuracy(peer, ranks, y) - 0.025


def test_a_sentinel_costs_the_ridge_term_no_more_than_a_gap_does():
    X, y = make_friedman1(1000, noise=1, random_state=0)
    model = ObliqueForestRegressor(random_state=0)
    gap, sentinel = (np.std(unseen(model, with_cells(X, 0.05, value), y) - y[500:]) for value in (np.nan, 999_999))
    assert sentinel < 1.08 * gap


@pytest.mark.parametrize("value", [np.nan, 999_999])
@pytest.mark.parametrize("rows", [slice(None), slice(100, None)])
def test_lost_channels_do_not_wreck_a_calibration(value, rows):
    X, y = (np.array(part) for part in generators.spectra(200, regression=True, random_state=0))
    spoiled, model = X.copy(), ObliqueForestRegressor(20, random_state=0)
    spoiled[rows] = with_cells(X[rows], 0.01, value)
    clean, damaged = (np.std(unseen(model, table, y) - y[100:]) for table in (X, spoiled))
    assert damaged < 1.25 * clean


def test_degenerate_columns(forest):
    X, y = blobs()
    assert accuracy(forest, np.c_[X, X, X @ np.ones(6), np.ones(400), np.full(400, np.nan)], y) > 0.93
    assert accuracy(forest, X[:, :1], y) > 0.85
    assert accuracy(forest, *blobs(80, 20_000, signal=4000)) > 0.9
    np.testing.assert_allclose(unseen(forest, np.ones((10, 3)), np.arange(10) % 5 > 0), 0.8)


def test_degenerate_rows_and_classes(forest):
    assert forest.fit([[0.0, 5], [1, 3]], [0, 1]).predict([[0.0, 5], [1, 3]]).round(9).tolist() == [0, 1]
    assert forest.fit([[2.0]], [4]).predict([[9.0]]).tolist() == [4]
    assert forest.fit(blobs()[0], np.full(400, 3)).predict(blobs()[0][:2]).tolist() == [3, 3]


@pytest.mark.parametrize("kind", KINDS[:2])
def test_hundreds_of_classes(kind):
    rng, y = np.random.default_rng(0), np.arange(4000) % 400
    X = rng.normal(size=(400, 8))[y] + 0.05 * rng.normal(size=(4000, 8))
    assert kind(20, random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.97


def test_a_tree_thousands_deep():
    X, y = np.eye(2200)[:, :2100], np.arange(2200) < 2100
    model = ObliqueForestClassifier(1, max_features=1, rotated=0, linear=False, min_samples_split=2).fit(X, y)
    assert model.members_.depths[0] > 2000 and model.score(X, y) == 1


CELLS = st.one_of(st.sampled_from([0.0, 1.0, np.nan, 5e-324, 1.7e308, -1.7e308]), st.floats(allow_infinity=False))


@given(
    arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 5)), elements=CELLS),
    st.sampled_from(KINDS),
    st.sampled_from(["robust", "range", "none"]),
)
def test_any_finite_table_gives_finite_predictions(X, kind, scaling):
    model = kind(4, scaling=scaling, random_state=0).fit(X, np.arange(len(X)) % 3)
    new = np.r_[X, X[::-1, ::-1], -X]
    assert np.isfinite(model.embed(new)).all() and np.isfinite(values(model, new)).all()
    if is_classifier(model):
        np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)


FRAME, LABELS = pd.DataFrame(blobs(40, 3)[0], columns=["fat", "water", "salt"]), blobs(40)[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": FRAME.assign(water=np.inf)}, "'water' contains infinity"),
        ({"X": FRAME.assign(water=1j)}, "'water' is complex"),
        ({"X": FRAME.assign(salt=[*FRAME.salt[1:], "n.d."])}, "'salt' should hold a number"),
        ({"X": np.zeros((40, 2, 2))}, "2-D"),
        ({"X": sparse.csr_array((10**6, 10**5))}, "too large"),
        ({"y": [None, *LABELS[1:]]}, "y contains NaN or another missing value"),
        ({"y": pd.array([None, *LABELS[1:]], "Int64")}, "y contains NaN or another missing value"),
        ({"y": LABELS[1:]}, "y has shape"),
        ({"y": np.zeros((40, 2, 2))}, "y"),
        ({"sample_weight": -np.ones(40)}, "sample_weight"),
        ({"sample_weight": np.full(40, np.inf)}, "sample_weight"),
        ({"sample_weight": np.zeros(40)}, "sample_weight"),
        ({"groups": np.arange(39)}, "groups"),
    ],
)
def test_bad_input_is_refused_by_name(forest, arguments, message):
    with pytest.raises(ValueError, match=message):
        forest.fit(**{"X": FRAME, "y": LABELS, **arguments})
    assert not hasattr(forest, "schema_")


@pytest.mark.parametrize(
    "setting",
    [
        {"n_estimators": 0}, {"max_depth": 0}, {"min_samples_leaf": 1.5}, {"criterion": "best"}, {"n_jobs": 0},
        {"max_samples": 0.5}, {"max_samples": 41, "bootstrap": True}, {"categorical_features": ["sugar"]},
        {"categorical_features": [3]}, {"time_limit": -1}, {"scaling": None},
    ],
)  # fmt: skip
def test_a_bad_parameter_is_refused_by_name(forest, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        forest.set_params(**setting).fit(FRAME, LABELS)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME[["water", "fat", "salt"]], "order"),
        (FRAME[["fat", "water"]], "salt"),
        (FRAME.rename(columns={"fat": "Fat"}), "Fat"),
        (FRAME.assign(fat="lean"), "'fat' should hold a number"),
        (FRAME.assign(fat=pd.Timestamp("2024-01-01")), "'fat' held a number"),
        (FRAME.assign(salt=-np.inf), "'salt' contains infinity"),
    ],
)
def test_a_different_table_is_refused_at_predict(forest, X, message):
    with pytest.raises(ValueError, match=message):
        forest.fit(FRAME, LABELS).predict(X)


@pytest.mark.parametrize("labels", [[0, 1, 2], [1100.0, 1102.0, 1104.0], ["x0", 1, 2]])
def test_reordered_columns_are_noticed_whatever_their_labels(forest, labels):
    X = FRAME.set_axis(labels, axis=1)
    forest.fit(X, LABELS).predict(X)
    with pytest.raises(ValueError, match="order"):
        forest.predict(X.iloc[:, ::-1])


def test_prediction_memory_does_not_grow_with_the_rows():
    model, peaks = ObliqueForestClassifier(4, max_depth=3).fit(*blobs(p=100)), []
    for n in (100_000, 400_000):
        X = sparse.eye_array(n, 100, format="csr")
        tracemalloc.start()
        model.predict(X)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.7 * peaks[0]


def test_a_repaired_spectrum_from_another_instrument_keeps_its_size():
    X, y = generators.spectra(120, 100, bands=[1730], drift=0.05, noise=0.002, regression=True, random_state=0)
    slopes = Spectra(snv=True, derivative=1).fit(X)
    forest = ObliqueForestRegressor(1, random_state=0).fit(slopes.transform(X), y)
    shifted = np.asarray(slopes.transform(X.shift(1, axis=1).bfill(axis=1) * np.linspace(1.1, 0.9, 100)))
    repaired = forest.space_.embedding.repaired(shifted)
    assert abs(repaired).max() < 2 * abs(shifted).max()
    sound = np.asarray(slopes.transform(X))
    spiked = sound.copy()
    spiked[0, 40] += 50 * sound.std()
    assert abs(forest.space_.embedding.repaired(spiked) - sound).max() < sound.std()


@pytest.mark.parametrize("large", np.geomspace(1e13, 1e17, 9))
def test_a_warp_never_merges_the_ordinary_values(large):
    column = np.array([large, 4, 1, -5e102, 0, 2, 3, -1.7e308, 5])[:, None]
    embedded = inputs.Encoder().fit_transform(column)
    assert np.isfinite(embedded).all()
    assert len(np.unique(embedded[abs(column) < 10])) > 1
