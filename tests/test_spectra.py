"""Preprocessing, resampling and transfer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline
from scipy.signal import savgol_filter

from rotobl import generators
from rotobl.spectra import Spectra, Transfer, align
from rotobl.spectra.filters import BASELINE_METHODS

X, _ = generators.spectra(24, 100, noise=0.001, random_state=0)
NM = X.columns.astype(float).to_numpy()
STEPS = [
    Spectra(derivative=1),
    Spectra(snv=False, scatter="msc"),
    Spectra(scatter="emsc", regions=[(1100, 1300), (1800, 1500)], derivative=2),
    Spectra(despike=True, baseline="poly"),
]


@given(st.permutations(range(102)), st.sampled_from(STEPS))
def test_the_order_of_the_columns_does_not_matter_and_other_columns_pass_through(order, step):
    mixed = X.assign(moisture=np.linspace(9, 12, 24), site=pd.Categorical(["a", "b"] * 12))
    expected = step.fit_transform(X)
    found = step.fit_transform(mixed.iloc[:, order])
    np.testing.assert_allclose(found[expected.columns], expected, atol=1e-10)
    pd.testing.assert_frame_equal(found[["moisture", "site"]], mixed[["moisture", "site"]])
    assert list(step.get_feature_names_out()) == list(found.columns)


@given(st.integers(15, 85), st.sampled_from(["gap", "join", "declared"]))
def test_each_side_of_a_cut_is_filtered_by_itself(at, kind):
    table = X + (kind == "join") * np.outer(np.linspace(1, 2, 24), np.arange(100) >= at)
    if kind == "gap":
        table.columns = [f"{nm:g}" for nm in NM + 40 * (np.arange(100) >= at)]
    found = Spectra(snv=False, derivative=1, joins=[NM[at]] if kind == "declared" else None).fit_transform(table)
    sides = np.split(table.to_numpy(), [at], axis=1)
    np.testing.assert_allclose(found, np.hstack([savgol_filter(side, 11, 2, 1) for side in sides]), atol=1e-10)


@pytest.mark.parametrize(("scatter", "degree"), [("msc", 0), ("emsc", 2)])
def test_scatter_correction_is_a_regression_on_the_training_mean(scatter, degree):
    design = np.c_[X[:20].mean(), np.vander(NM / 1000, degree + 1)]
    gain, *polynomial = np.linalg.lstsq(design, X.iloc[22])[0]
    found = Spectra(snv=False, scatter=scatter).fit(X[:20]).transform(X[22:23])
    np.testing.assert_allclose(found.iloc[0], (X.iloc[22] - design[:, 1:] @ polynomial) / gain, atol=1e-8)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", sorted(BASELINE_METHODS))
def test_baselines_are_those_of_pybaselines(method):
    row = X.iloc[0].to_numpy()
    found = Spectra(snv=False, baseline=method).fit(X).transform(X[:1]).iloc[0]
    np.testing.assert_allclose(found, row - getattr(Baseline(np.arange(100)), method)(row)[0], atol=1e-9)


@given(st.integers(0, 23), st.integers(3, 96), st.integers(1, 2))
def test_a_spike_is_removed(row, channel, width):
    spiked = X.copy()
    spiked.iloc[row, channel : channel + width] += 5
    np.testing.assert_allclose(Spectra(snv=False, despike=True).fit(X).transform(spiked), X, atol=0.07)


@pytest.mark.parametrize("step", STEPS)
def test_a_blank_or_flat_spectrum_leaves_the_others_as_they_were(step):
    batch = X.copy()
    batch.iloc[0] = np.nan
    batch.iloc[1] = 0
    batch.iloc[2, 15] = np.nan
    found = step.fit(X).transform(batch)
    assert found.iloc[0].isna().all() and np.isfinite(found[1:]).all(axis=None)
    np.testing.assert_allclose(found[3:], step.transform(X)[3:], atol=1e-12)


@given(st.floats(-9, 9), st.sampled_from([5, 10, 12.5]), st.sampled_from(["{:.3f}", "X{:.3f}", "{:.3f} nm"]))
def test_a_nearby_grid_gives_the_same_curve(offset, step, spelling):
    grid = np.arange(1000, 2000.1, step) + offset
    batch = pd.DataFrame([np.sin(grid / 90), np.cos(grid / 70)], columns=[spelling.format(nm) for nm in grid])
    np.testing.assert_allclose(align(batch, X.columns), [np.sin(NM / 90), np.cos(NM / 70)], atol=1e-3)


@pytest.mark.parametrize("lost", [slice(0, 3), slice(40, 50), slice(90, None)])
def test_a_batch_that_lacks_part_of_the_range_is_refused(lost):
    with pytest.raises(ValueError, match="lack part of the range"):
        align(X.drop(columns=X.columns[lost]), X.columns)


def test_a_missing_column_that_is_no_channel_is_named():
    with pytest.raises(ValueError, match="no column 'moisture'"):
        align(X, [*X.columns, "moisture"])


def test_transfer_undoes_a_blur_and_a_gain_and_takes_other_headers():
    second = (X.T.rolling(3, center=True, min_periods=1).mean().T * 1.2 + 0.1).add_suffix(" nm")
    mapped = Transfer().fit(second[:14], X[:14]).transform(second[14:])
    assert list(mapped.columns) == list(X.columns)
    assert np.abs(mapped - X[14:]).to_numpy().mean() < 0.003


@pytest.mark.parametrize(("new", "master", "message"), [(X[:5], X[:6], "same samples"), (X[:2], X[:2], "too few")])
def test_transfer_names_unfit_standards(new, master, message):
    with pytest.raises(ValueError, match=message):
        Transfer().fit(new, master)
