"""One set of spectra, saved in each layout and format that people use, comes back the same."""

import datetime
import io
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from rotobl.files import read_table, text
from rotobl.files.exports import text_scan
from rotobl.files.grids import regridded

AXIS = 1100.5 + np.cumsum(np.resize([2, 3, 2, 4], 40))
GAINS = np.random.default_rng(0).uniform(1, 2, 12)
VALUES = (GAINS[:, None] * (1.5 + np.sin(AXIS / 12))).round(4)
NAMES = [f"oil{number}" for number in range(1, 13)]
SPECTRA = pd.DataFrame(VALUES, NAMES, [f"{wavelength:g}" for wavelength in AXIS])
FAT = (10 * GAINS).round(2)
TABLE = SPECTRA.assign(fat=FAT)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="table.csv"):
    with open(name, "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    return name


def with_second_row(*rows):
    header, body = TABLE.to_csv(index=False).split("\n", 1)
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), body])


LAYOUTS = {
    "units": (with_second_row(["AU"] * 40 + ["g/100 g"]), {}),
    "second axis": (with_second_row([*(1e7 / AXIS).round(1), ""]), {}),
    "orange": (with_second_row(["c"] * 41, [""] * 40 + ["class"]).replace(",", "\t"), {}),
    "headings": ("Spectrum" + "," * 40 + "fat\n" + TABLE.to_csv(index=False).replace("fat", ""), {}),
    "channel numbers": (TABLE.set_axis([*range(1, 41), "fat"], axis=1)[:0].to_csv(index=False)
                        + TABLE.to_csv(index=False).replace("fat", ""), {}),
    "r": (TABLE.to_csv(sep=" ", index_label=False), {}),
    "columns": (TABLE.iloc[:, ::-1].T.to_csv(index_label="Wavelength (nm)"), {"target": "fat"}),
    "r, padded": (TABLE.to_csv(sep=" ", index_label=False).replace("fat", "fat "), {}),
    "thousands": (TABLE.set_axis([*map("{:,}".format, AXIS), "fat"], axis=1).to_csv(), {}),
    "columns, told": ("Oils\n\n" + TABLE.T.to_csv(sep=";", decimal=","), {"transpose": True}),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_spectra_and_their_target(layout):
    content, options = LAYOUTS[layout]
    X, y = read_table(saved(content), **options)
    np.testing.assert_array_equal(X[SPECTRA.columns], VALUES)
    assert y.name == "fat" and y.tolist() == FAT.tolist()


@pytest.mark.parametrize(
    "content", [SPECTRA.to_csv(index=False), SPECTRA.T.to_csv(header=False), SPECTRA.T.reset_index(names="nm").to_csv()]
)
def test_spectra_alone_have_no_target(content):
    X, y = read_table(saved(content))
    assert y is None and X.to_dict("list") == SPECTRA.to_dict("list")


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("thousands", "separator", "decimal"), [(",", ",", "."), (".", ";", ","), ("\xa0", ";", ",")])
def test_an_axis_may_part_its_thousands(thousands, separator, decimal, transposed):
    axis = range(960, 1040, 2)
    table = SPECTRA.set_axis([f"{nm:,}".replace(",", thousands) for nm in axis], axis=1).rename_axis(columns="nm")
    X, _ = read_table(saved((table.T if transposed else table).to_csv(sep=separator, decimal=decimal)))
    np.testing.assert_allclose(X[[str(nm) for nm in axis]], VALUES)


def test_an_export_goes_on_past_a_thousand():
    lines = [f"{nm:,};0,5".replace(",", "\xa0", nm // 1000) for nm in range(960, 1040, 2)]
    assert text_scan("\n".join(lines)).axis.tolist() == list(range(960, 1040, 2))


def test_a_doubtful_table_stands_as_it_is_only_for_a_named_target():
    path = saved(SPECTRA.T.to_csv(index_label="x"))
    assert read_table(path, "oil3")[0].shape == (40, 12)
    with pytest.raises(ValueError, match="--transpose"):
        read_table(path)


def test_without_a_header_no_row_is_lost():
    path = saved(TABLE.to_csv(index=False, header=False))
    X, y = read_table(path, "41", header=False, drop=["1"])
    assert list(X) == [str(number) for number in range(2, 41)] and y.tolist() == FAT.tolist()
    with pytest.raises(ValueError, match="--no-header"):
        read_table(path)


def test_several_targets_may_have_gaps():
    X, y = read_table(saved("a,fat,salt\n1,2.5,\n2,3.5,0.5\n"), ["Fat", "salt"])
    assert list(X) == ["a"] and y.fillna(0).to_dict("list") == {"fat": [2.5, 3.5], "salt": [0, 0.5]}


def test_matlab_arrays_go_together_by_their_sizes():
    savemat("oils.mat", {"scans": {"data": VALUES.T}, "nm": AXIS, "Y": np.c_[GAINS, FAT]})
    X, y = read_table("oils.mat", "Y 2")
    assert X[SPECTRA.columns].equals(SPECTRA.reset_index(drop=True)) and y.tolist() == FAT.tolist()


def test_a_galactic_file_built_from_its_specification():
    pytest.importorskip("spc_io")
    header = struct.pack("<BBBBIddI", 0, 0x4B, 0, 0x80, 3, 1000, 1004, 1).ljust(512, b"\0")
    content = header + b"\0\x80".ljust(32, b"\0") + struct.pack("<3f", 0.5, 0.25, 2)
    assert read_table(saved(content, "oil.SPC"))[0].to_dict("list") == {"1000": [0.5], "1002": [0.25], "1004": [2]}


@pytest.mark.parametrize(
    ("name", "start"), [("a.spc", b""), ("a.spa", b""), ("a.0", b"\n\n\xfe\xfe"), ("a.wdf", b"WDF1"), ("a.mat", b"")]
)
def test_a_damaged_instrument_file_is_named(name, start):
    with pytest.raises(ValueError, match=name):
        read_table(saved(start + bytes(range(200)), name))


def test_a_workbook_with_a_merged_title_headings_and_batches():
    book = openpyxl.Workbook()
    rows = [["Drying trial"], ["batch", "Readings", None, "y"], [None, "after", "mass"]]
    rows += [["A", datetime.timedelta(hours=30), 1.5, "p"], [None, datetime.time(0, 1), 2.5, "q"]]
    for row in rows:
        book.active.append(row)
    for cells in ["A1:D1", "A2:A3", "B2:C2", "D2:D3", "A4:A5"]:
        book.active.merge_cells(cells)
    book.save("trial.xlsx")
    assert read_table("trial.xlsx")[0].to_dict("list") == {
        "batch": ["A", "A"],
        "after": [108000, 60],
        "mass": [1.5, 2.5],
    }


def zipped(names, shift=0.0):
    "A zip with a straight line for each name, whose slope is the name's position."
    with zipfile.ZipFile("scans.zip", "w") as archive:
        archive.writestr("__MACOSX/._scan.txt", b"\0")
        for slope, name in enumerate(names):
            axis = AXIS + shift * (slope % 2)
            np.savetxt(file := io.BytesIO(), np.c_[axis, slope * axis][::-1], header="Lamp: 3")
            archive.writestr(f"scans/{name}.txt", file.getvalue())
    return "scans.zip"


def test_replicates_on_drifting_grids_are_joined_and_the_rest_named():
    sheet = saved("fat;Sample\n1,5;S1\n10,5;S10\n7,5;S7\n", "lab.csv")
    with pytest.warns(UserWarning) as caught:
        X, y = read_table(zipped(["s10_a", "s01_1", "s1_2", "s2", "S10 (2)"], 0.3), "fat", references=sheet)
    slopes = (X.iloc[:, 0] / AXIS[0]).round().astype(int)
    assert sorted(zip(slopes, X.index, y, strict=True)) == [
        (0, "S10", 10.5),
        (1, "S1", 1.5),
        (2, "S1", 1.5),
        (4, "S10", 10.5),
    ]
    np.testing.assert_allclose(X, np.outer(slopes, AXIS), atol=1e-9)
    said = " ".join(str(warning.message) for warning in caught)
    assert "'S7'" in said and "'s2'" in said


@pytest.mark.parametrize(
    ("sheet", "cause"), [("fat\n1\n2\n", "to join"), ("id,fat\n1,5\n1,6\n2,7\n", "different rows for one sample: '1'")]
)
def test_references_that_cannot_be_paired_are_refused(sheet, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(zipped(["a1", "1", "b"] if "id" in sheet else ["a", "b"]), "fat", references=saved(sheet))


def test_a_zip_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="over the limit"):
        read_table(zipped(["a", "b"]))


@given(
    st.lists(st.floats(-1e4, 1e4), min_size=12, max_size=12),
    st.sampled_from([(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("  ", ",")]),
    st.sampled_from(["", "# Lamp 3\n", "Gain:,64\nWavelength,Absorbance\n"]),
)
@settings(max_examples=50, derandomize=True)
def test_exported_spectra_come_back(values, dialect, preamble):
    separator, mark = dialect
    pairs = zip(AXIS.tolist(), values, strict=False)
    lines = [separator.join(repr(number).replace(".", mark) for number in pair) for pair in pairs]
    scan = text_scan(preamble + "\n".join(lines))
    assert scan.axis.tolist() == AXIS[:12].tolist() and scan.spectra.tolist() == [values]


@given(st.lists(st.floats(AXIS[0], AXIS[-1]), min_size=1, max_size=5))
@settings(max_examples=25, derandomize=True)
def test_regridding_agrees_with_numpy(grid):
    np.testing.assert_allclose(regridded(AXIS, VALUES, np.array(grid))[3], np.interp(grid, AXIS, VALUES[3]))
