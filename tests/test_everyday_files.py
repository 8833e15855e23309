"""Habits of spreadsheets and other programs, followed from the file to the predictions or the report."""

import io
import os
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import rotobl
from rotobl.inputs.estimator import MAX_CLASSES

MASS = np.arange(40) * 150 + 200
PARCELS = pd.DataFrame({"mass": MASS, "lane": np.arange(40) * 7 % 5, "fee": np.where(MASS > 3000, "high", "low")})
FIT = "fit parcels.csv --method oblique --trees 10 --folds 2 --out model"
QUICK = {"folds": 2, "repeats": 1, "progress": False}


@pytest.fixture(autouse=True)
def run(command):
    PARCELS.to_csv("parcels.csv", index=False)
    return command


def predictions(printed):
    assert printed.startswith("prediction,")  # with no byte order mark, which would trip the next program in a pipe
    return pd.read_csv(io.StringIO(printed))["prediction"].tolist()


@pytest.mark.parametrize(
    ("content", "reading", "target"),
    [
        (PARCELS.to_csv(index=False, header=False).encode(), "--no-header", "3"),
        (PARCELS.rename(index="p{}".format).T.to_csv(index_label="parcel").encode(), "--transpose", "fee"),
        (PARCELS.rename(columns={"fee": "τέλος"}).to_csv(index=False).encode("cp1253"), "--encoding cp1253", "τέλος"),
    ],
    ids=["no header", "transposed", "Greek"],
)
def test_an_option_for_reading_serves_both_fit_and_predict(run, content, reading, target):
    Path("parcels.csv").write_bytes(content)
    run(f"{FIT} --target {target} {reading}")
    assert predictions(run(f"predict model parcels.csv {reading}")) == PARCELS["fee"].tolist()


def test_new_rows_need_no_column_that_was_dropped(run):
    run(f"{FIT} --drop lane")
    Path("new.csv").write_text("mass,sender\n300,Ann\n5000,Bo\n")
    assert predictions(run("predict model new.csv")) == ["low", "high"]


def test_a_point_that_may_mark_thousands_is_not_guessed_at(run):
    run(FIT)
    Path("new.csv").write_text("mass;lane\n4.500;1\n5.250;2\n")
    assert re.search("thousand|decimal", run("predict model new.csv", 1))


def test_a_gap_in_a_parquet_column_of_codes_leaves_the_other_codes_known(run):
    pytest.importorskip("pyarrow")
    forest = rotobl.ObliqueForestClassifier(10, categorical_features=["lane"], random_state=0)
    rotobl.save(forest.fit(PARCELS[["lane"]], np.where(PARCELS["lane"] == 3, "air", "road")), "model")
    pd.DataFrame({"lane": [3, 1, np.nan], "note": "x"}).to_parquet("new.parquet")
    assert predictions(run("predict model new.parquet"))[:2] == ["air", "road"]


def test_formulas_that_were_never_calculated_are_not_taken_for_gaps():
    book = openpyxl.Workbook()
    for row in [["net", "gross", "fee"], *([k, f"=A{k}+1", "high"] for k in range(2, 8))]:
        book.active.append(row)
    book.save("parcels.xlsx")
    with pytest.raises(ValueError, match="formula"):
        rotobl.read_table("parcels.xlsx")


def test_ditto_marks_do_not_swallow_the_rows_between_them():
    Path("ditto.csv").write_text('mass,town,fee\n1,Ely,low\n2,",low\n3,Rye,high\n4,",high\n')
    with pytest.raises(ValueError, match=r"ditto|quot"):
        rotobl.read_table("ditto.csv")


def test_a_ucr_file_has_its_label_first_and_no_header():
    series = np.random.default_rng(0).normal(size=(6, 30)).round(4)
    pd.DataFrame(series, [1, 2] * 3).to_csv("Waves_TRAIN.tsv", sep="\t", header=False)
    X, y = rotobl.read_table("Waves_TRAIN.tsv", "1", header=False)
    assert X.to_numpy().tolist() == series.tolist() and y.tolist() == [1, 2] * 3


def test_a_target_that_names_the_rows_is_refused_before_any_fit(run):
    k = np.arange(MAX_CLASSES + 9)
    pd.DataFrame({"mass": k % 7 / 2, "code": [f"p{each}" for each in k]}).to_csv("parcels.csv", index=False)
    assert "classes; the limit is" in run("parcels.csv --target code", 1)


def test_a_report_is_the_same_wherever_a_users_function_lies_in_memory():
    method = make_pipeline(FunctionTransformer(lambda X: X / 1000), LogisticRegression())
    comparison = rotobl.compare({"line": method}, {"parcels": (PARCELS[["mass"]], PARCELS["fee"])}, **QUICK)
    page = comparison.report("report.html").read_text("utf-8")
    assert "lambda" in page and " at 0x" not in page


def test_finished_results_are_read_where_nothing_can_be_written(monkeypatch):
    study = {"line": LogisticRegression()}, {"parcels": (PARCELS[["lane"]], PARCELS["fee"])}
    first = rotobl.compare(*study, results="folds", **QUICK)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # An administrator ignores real permissions.
    pd.testing.assert_frame_equal(rotobl.compare(*study, results="folds", **QUICK).scores, first.scores)
    with pytest.warns(UserWarning, match="read-only"):
        rotobl.compare(*study, results="folds", random_state=1, **QUICK)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_prediction_beyond_the_references_is_flagged(run):
    PARCELS.assign(fee=MASS / 100 + np.arange(40) % 3 / 9).to_csv("parcels.csv", index=False)
    run(FIT)
    Path("new.csv").write_text("mass,lane\n3000,2\n7000,2\n")
    assert ["outside the calibrated range" in row for row in run("predict model new.csv").splitlines()[1:]] == [0, 1]
