"""The ARFF reader: round trips, an independent parser, fuzzing and limits."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import arff as scipy_arff

from rotobl.files import text
from rotobl.files.arff import read_arff


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("arff") / "table.arff"

    def read(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_arff(path, **options)

    return read


def quoted(word):
    return "'" + word.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


@given(st.lists(st.text("a1?%{},'\"\\ \né", max_size=4), min_size=1, max_size=4, unique=True), st.booleans(), st.data())
def test_any_levels_and_numbers_come_back(read, levels, sparse, data):
    cells = st.tuples(st.none() | st.floats(-1e30, 1e30, width=64), st.none() | st.sampled_from(levels))
    rows = data.draw(st.lists(cells, min_size=1, max_size=5))
    lines = ["@relation r", "@attribute x real", f"@attribute y {{{','.join(map(quoted, levels))}}}", "@data"]
    for x, y in rows:
        words = ["?" if x is None else repr(x), "?" if y is None else quoted(y)]
        listed = [f"{place} {word}" for place, word in enumerate(words) if word not in ["0.0", quoted(levels[0])]]
        lines.append("{" + ", ".join(listed) + "}" if sparse else ",".join(words))
    frame = read("\n".join(lines))
    np.testing.assert_allclose(frame["x"], np.array([x for x, _ in rows], float), rtol=1e-12, atol=1e-12)
    assert list(frame["y"].cat.categories) == levels
    assert list(frame["y"].cat.codes) == [-1 if y is None else levels.index(y) for _, y in rows]


PIECES = [
    "@attribute",
    "@data",
    "date",
    "string",
    "{",
    "}",
    "'",
    '"',
    "\\",
    ",",
    " ",
    "\n",
    "%",
    "?",
    "a",
    "0",
    "9" * 30,
]
PIECES += ["-1", "yyyy", "True", "1e999", "\t", "\xa0", "\x0c", "\ufeff", "²", "''"]
SOUND = "@relation r\n@attribute x real\n@attribute y {a,b}\n@attribute d date yyyy\n@data\n1,a,2020\n{0 2,1 b}\n"


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(SOUND)), st.integers(0, 5), st.sampled_from(PIECES)), max_size=3))
def test_damage_gives_a_table_or_a_value_error(read, edits):
    content = SOUND
    for start, length, piece in edits:
        content = content[:start] + piece + content[start + length :]
    try:
        frame = read(content)
    except ValueError as error:
        assert str(error)
    else:
        assert len(frame) and all(dtype.kind in "fOM" for dtype in frame.dtypes)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1", "Line 5: 1 values for 2"),
        ("1,a,{3}", "Line 5"),
        (",a", "Line 5"),
        ("1 2,a", "Line 5: 3 values"),
        ("True,a", "Line 5: 'True' does not fit"),
        ("1,a\nn.d.,a", "Line 6: 'n.d.' does not fit"),
        ("1,'a", "never closed"),
        ("{2 1}", "position from 0 to 1"),
        ("{0 1, 0 2}", "each position once"),
        ("", "no rows"),
    ],
)
def test_faults_are_named(read, rows, message):
    with pytest.raises(ValueError, match=message):
        read("@relation r\n@attribute x real\n@attribute y {a}\n@data\n" + rows)


def test_text_columns_keep_their_digits(read):
    assert read("@attribute x real\n@data\n01\n2.50", text_columns=["x"])["x"].tolist() == ["01", "2.50"]


def test_a_huge_sparse_table_is_refused(read):
    header = "".join(f"@attribute x{i} real\n" for i in range(2_000))
    with pytest.raises(ValueError, match="past the limit"):
        read(header + "@data\n" + "{}\n" * 101_000)


def test_a_gzip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_UNPACKED_BYTES", 10**6)
    (tmp_path / "bomb.arff.gz").write_bytes(gzip.compress(b"\n" * 10**6) * 3)
    with pytest.raises(ValueError, match="over the limit"):
        read_arff(tmp_path / "bomb.arff.gz")


@pytest.mark.parametrize("name", ["autos", "hypothyroid", "sonar"])
def test_agrees_with_scipy(data_folder, name):
    path = data_folder / "uci" / f"{name}.arff"
    theirs = pd.DataFrame(scipy_arff.loadarff(path)[0])
    for (_, ours), (_, expected) in zip(read_arff(path).items(), theirs.items(), strict=True):
        if ours.dtype == float:
            np.testing.assert_allclose(ours, expected, rtol=1e-14)
        else:
            assert ours.astype(object).fillna("?").tolist() == [word.decode().strip("'") for word in expected]
