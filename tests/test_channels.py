"""Which columns are channels, and what their headers say."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotobl import generators
from rotobl.inputs.channels import find_channels, wavelength

SPELLINGS = ["{}", "X{}", "nm{}", "{} nm", "{}nm", "wn{}", "{} cm-1", "{} (nm)", "Wavelength_{}", "m/z {}"]
SPECTRA = generators.spectra(30, random_state=0)[0]
AXIS = SPECTRA.columns.astype(float).to_numpy()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(SPELLINGS), st.integers(1, 400_000), st.sampled_from(".,"))
def test_a_wavelength_is_read_in_any_spelling(spelling, hundredths, point):
    number = f"{hundredths / 100}".replace(".", point)
    assert wavelength(spelling.format(number)) == hundredths / 100


@pytest.mark.parametrize("spelling", [*SPELLINGS, "spc.{}"])
def test_shuffled_channels_are_found_among_other_columns(spelling):
    rng = np.random.default_rng(0)
    names = np.array([*(spelling.format(name) for name in SPECTRA), "name", "protein", "lot 2"])
    values = np.c_[SPECTRA, np.full(30, np.nan), rng.normal(12, 1, (30, 2))]
    values[rng.random(values.shape) < 0.01] = np.nan
    order = rng.permutation(len(names))
    found = find_channels(values[:, order], list(names[order]))
    assert list(order[found.positions]) == list(range(len(AXIS)))
    assert list(found.wavelengths) == list(AXIS)


def test_counted_channels_have_an_order_but_no_wavelengths():
    found = find_channels(SPECTRA.to_numpy(), [f"V{j + 1}" for j in range(len(AXIS))])
    assert len(found.positions) == len(AXIS) and found.wavelengths is None


@pytest.mark.parametrize("spelling", ["x{}", "V{}", "{}", "10{}", "item {}"])
def test_numbered_columns_are_no_spectrum_by_their_names(spelling):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 100)) + 2 * rng.normal(size=(200, 1))
    assert not len(find_channels(values, [spelling.format(j) for j in range(100)]).positions)


def test_years_are_no_spectrum():
    growth = np.random.default_rng(0).normal(1, 0.2, (50, 60)).cumsum(axis=1)
    assert not len(find_channels(growth, [str(year) for year in range(1960, 2020)]).positions)


@pytest.mark.parametrize("values", [np.empty((0, 40)), np.empty((5, 0)), np.ones((9, 40)), np.full((9, 40), np.nan)])
def test_a_table_without_variation_holds_no_spectrum(values):
    assert not len(find_channels(values, None).positions)
