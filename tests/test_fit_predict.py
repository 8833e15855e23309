"""`rotobl fit` and `rotobl predict`, as people type them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from kept_models import CURVES, LABELS, X, Y, fitted

from rotobl import load, save
from rotobl.__main__ import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(words, status=0):
        assert main(words.split()) == status
        out, err = capsys.readouterr()
        return err if status else pd.read_csv(io.StringIO(out)) if words.startswith("predict") else out

    monkeypatch.chdir(tmp_path)
    X.assign(grade=LABELS).to_csv("fruit.csv", index=False)
    CURVES.assign(fat=Y, sample=np.arange(160) // 2).to_csv("meat.csv", index=False)
    return run


def test_columns_are_matched_by_name_and_labels_stay_text(run):
    run("fit fruit.csv --trees 5 --out m")
    new = X.iloc[:, ::-1].rename(columns=str.upper).assign(note="01/02/2024", id="=1+1")
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    found, model = run("predict m new.csv --keep id"), load("m")["model"]
    assert list(found) == ["id", "prediction", *(f"probability of {c}" for c in model.classes_), "novel", "reason"]
    assert list(found["prediction"]) == [label.replace("=", "'=") for label in model.predict(X)]
    assert set(found["id"]) == {"'=1+1"} and np.allclose(found.iloc[:, 2:5], model.predict_proba(X))
    X.drop(columns="mass").to_csv("new.csv", index=False)
    assert "no column 'mass'" in run("predict m new.csv", 1)


def test_a_category_that_looks_like_a_number(run):
    Path("codes.csv").write_text("code,y\n" + "007,a\n7,b\nx,c\nz,c\nw,c\n" * 8)
    run("fit codes.csv --trees 5 --out m")
    Path("new.csv").write_text("Code\n007\n7\n")
    assert list(run("predict m new.csv")["prediction"]) == ["a", "b"]


def test_accents_match_however_they_are_composed(run):
    run("fit fruit.csv --trees 5 --out m")
    Path("mac.csv").write_bytes(Path("fruit.csv").read_bytes().replace("ü".encode(), "u\u0308".encode()))
    pd.testing.assert_frame_equal(run("predict m mac.csv"), run("predict m fruit.csv"))


def test_spectra_get_intervals_and_a_flag(run):
    said = run("fit meat.csv --target fat --groups sample --snv --derivative 1 --method oblique --trees 5 --out m")
    assert "80 groups" in said and load("m")["model"].estimator_[0].get_params()["derivative"] == 1
    pd.concat([CURVES[:40], CURVES[:1] + 50]).to_csv("new.csv", index=False)
    found = run("predict m new.csv")
    assert ((found["low"][:40] <= Y[:40]) & (Y[:40] <= found["high"][:40])).mean() > 0.85
    assert found["novel"].iloc[-1] and found["novel"].sum() < 5


def test_models_saved_from_python(run):
    for name, last in {"oblique-regressor": "prediction 2", "sets": "could be 1"}.items():
        save(fitted(name), "m")
        assert run("predict m fruit.csv").columns[-1] == last
    save(fitted("novelty"), "m")
    assert "no classifier or regressor" in run("predict m fruit.csv", 1)
    assert "not a rotobl model" in run("predict fruit.csv m", 1)


def test_data_is_never_overwritten(run):
    before = Path("fruit.csv").read_bytes()
    with pytest.raises(SystemExit):
        run("fit fruit.csv --out fruit.csv")
    assert Path("fruit.csv").read_bytes() == before


def test_the_comparison_preprocesses(run):
    words = "meat.csv --target fat --groups sample --folds 2 --repeats 1 --derivative 1"
    assert "PLS   " in run(words)
    assert "odd window" in run(f"{words} --window 4", 1)
