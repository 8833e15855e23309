"""Files as people save them give the clean table, or a message that names the cause."""

import csv
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotobl.files import read_frame, read_table, text

CLEAN = "1100,1102,site,class\n0.5,1200.25,Évora,NA\n-1.25,,Jaén,None\n2.125,3,Évora,NA\n"
TABLE = pd.DataFrame({"1100": [0.5, -1.25, 2.125], "1102": [1200.25, np.nan, 3]})
TABLE = TABLE.assign(site=pd.Categorical(["Évora", "Jaén", "Évora"]), **{"class": pd.Categorical(["NA", "None", "NA"])})
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def saved(content, name="table.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder / name

    return saved


def assert_clean(frame):
    pd.testing.assert_frame_equal(frame, TABLE, check_categorical=False, check_index_type=False)
    assert frame["class"].tolist() == ["NA", "None", "NA"] and frame["site"].tolist() == ["Évora", "Jaén", "Évora"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("1200", "1.200"),
        "sep=;\n" + GERMAN,
        'Oils, "run 2\n\n' + GERMAN,
        GERMAN.replace(";", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",,", ",NA,").replace(",", "   "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n  \n"),
        CLEAN.replace("1200.25", '"1,200.25"').replace("-", "−"),
        "Oils,,,\nOperator,Ann,,\n,,,\n" + CLEAN,
        TABLE.to_csv(),
    ],
)
def test_variants_give_the_clean_table(saved, content):
    assert_clean(read_frame(saved(content)))


def test_other_formats(saved, tmp_path):
    assert_clean(read_frame(saved(gzip.compress(CLEAN.encode()), "TABLE.CSV.GZ")))
    pytest.importorskip("pyarrow")
    TABLE.astype({"site": str}).to_parquet(tmp_path / "table.parquet")
    assert_clean(read_frame(tmp_path / "table.parquet"))


def test_a_workbook_with_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "none"])
    sheet = book.create_sheet("oils")
    for row in [["Oils"], [], [1100, 1102, "site", "class"], *TABLE.astype(object).replace(np.nan, None).values]:
        sheet.append(list(row))
    book.save(tmp_path / "table.xlsx")
    with pytest.warns(UserWarning, match="fullest sheet, 'oils'"):
        assert_clean(read_frame(tmp_path / "table.xlsx"))


def test_a_far_cell_in_a_workbook_meets_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_CELLS", 10**6)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(ValueError, match="past the limit"):
        read_frame(tmp_path / "far.xlsx")


MANY = "".join(f"{i}.5,{i},u\n" for i in range(150))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        pytest.param("a,b" + "," * 3000 + "\n1,2" + "\n" * 10**5 + "3,4", "past the limit", id="padding"),
        ("a\n1\n2\n", "only one column"),
        ("a,a,y\n1,2,u\n", "Two columns are called 'a'"),
        ("5.1,3.5,1.4,0.2,0\n4.9,3.0,1.4,0.2,1\n", "Row 1 looks like data"),
        ("a,y\n7,5,u\n3,5,v\n", "Row 2 .* has 3 cells, but the header has 2"),
        ("a,b,y\n" + MANY + "1,u\n", "Row 152 .* has 2 cells"),
        ("a,b,y\n" + MANY + "1,5,2,u\n", "Row 152 has 4 cells, not 3"),
        ("a,b,y\n" + MANY + "<0.1,2,u\n", "row 152 holds '<0.1'"),
        ("a,b,y\n" + MANY + "a,b,y\n" + MANY, "row 152 holds 'a'"),
        ('a,y\n"1,234",u\n"2,500",v\n', "may be 1234 or 1.234"),
        ("a,y\n01/02/2024,u\n03/04/2024,v\n", "day or the month first"),
        ("a;y\n8.000;u\n7.500;v\n", "may be 8 or 8000"),
        ('a,b,y\n1,x,u\n2,",v\n3,",u\n', "Row 3 opens a quote that swallows"),
        ('a,b,y\n1,"x,u\n2,"z,v\n3,x,u\n', "Row 2 opens a quote that swallows"),
        ("id,s1,s2\nkind,old,new\nfat,3,4\nsalt,1,2\n", "--transpose"),
        ("a,y\n1,u\n2,\n", "missing in 1 of 2"),
        ("y,a\nu,1\nv,2\nTotal,3\n", "summary"),
        ('a,y\n1,"u\n2,v\n', "Row 2 opens a quote"),
    ],
)
def test_faults_are_named(saved, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize("name", ["bad.xlsx", "bad.parquet", "bad.arff", "bad.csv.gz", "bad.xls"])
def test_a_damaged_file_is_a_value_error(saved, name):
    with pytest.raises(ValueError, match=name):
        read_table(saved(b"PK\3\4 nothing here", name))


def test_a_typed_gap_keeps_the_column_numeric(saved):
    with pytest.warns(UserWarning, match="n.d."):
        X, _ = read_table(saved("a,b,y\n" + MANY + "n.d.,2,u\n"))
    assert X["a"].sum() == 150**2 / 2 and X["a"].isna().sum() == 1


def test_labels_that_differ_by_case_are_reported(saved):
    with pytest.warns(UserWarning, match="'pork', 'Pork'"):
        assert read_table(saved("a,y\n1,pork\n2,Pork\n"))[1].nunique() == 2


def test_text_columns_keep_what_the_file_holds(saved):
    frame = read_frame(saved("code,ok,x\n01,TRUE,1\n 1.50 ,FALSE,2\nNA,TRUE,3\n"), text_columns=["code", "absent"])
    assert frame.to_dict("list") == {"code": ["01", "1.50", "NA"], "ok": ["TRUE", "FALSE", "TRUE"], "x": [1, 2, 3]}


@given(st.text("aeoö °µéÉñß€“", min_size=1, max_size=6), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
def test_excels_encodings_come_back(saved, word, encoding):
    content = f"x,y\n1,a{word}b\n"
    assert text.read_text(saved(content.encode(encoding))) == content


@given(st.text(st.characters(categories=["L", "S", "P"]), min_size=1, max_size=6))
def test_utf8_is_never_taken_for_another_encoding(saved, word):
    assert text.read_text(saved(f"x,y\n1,{word}\n")) == f"x,y\n1,{word}\n"


@given(
    st.lists(st.tuples(st.floats(-1e6, 1e6), st.text('xy ,;\t"\n', max_size=4)), min_size=1, max_size=5),
    st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]),
)
def test_written_tables_come_back(saved, rows, dialect):
    rows = [(0.5, "x"), *rows]
    file = io.StringIO()
    cells = [[repr(x).replace(".", dialect[1]), f"x{label}y"] for x, label in rows]
    csv.writer(file, delimiter=dialect[0]).writerows([["value", "label"], *cells])
    X, y = read_table(saved(file.getvalue()))
    np.testing.assert_allclose(X["value"], [x for x, _ in rows], atol=1e-9)
    assert y.tolist() == [label for _, label in cells]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*',,;\t\n\n" ', "a", "b", "1", "2.5", "NA", "True", "9" * 25, "1/2/2024"]), max_size=20)
)
def test_any_text_gives_a_table_or_a_value_error(saved, pieces):
    try:
        assert len(read_frame(saved("".join(pieces))))
    except ValueError as error:
        assert str(error).startswith("table.csv: ")
