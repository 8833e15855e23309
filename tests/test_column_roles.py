"""The commands predict from the right columns, and read new rows as they read the training rows."""

import argparse
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rotobl import generators
from rotobl.__main__ import main
from rotobl.cli import training
from rotobl.cli.options import add_table_options
from rotobl.study import folds

RNG = np.random.default_rng(0)
COUNT = np.arange(60)
PLAIN = pd.DataFrame({"mass": RNG.uniform(1, 90, 60).round(1), "noise": RNG.normal(size=60).round(2)})
SIZES = np.where(PLAIN["mass"] > 45, "big", "small")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def understood(table, words=""):
    table.to_csv("table.csv", index=False)
    add_table_options(parser := argparse.ArgumentParser())
    return training.read_training("table.csv", parser.parse_args(words.split()))


def fit(table, *words):
    table.to_csv("table.csv", index=False)
    assert main(["fit", "table.csv", "--trees", "10", "--out", "model", *words]) == 0


@pytest.fixture
def predict(capsys):
    "The predictions as text, or else the error."

    def predict(content, *words):
        capsys.readouterr()
        if content:
            Path("new.csv").write_text(content)
        status = main(["predict", "model", *(words or ["new.csv"])])
        out, err = capsys.readouterr()
        assert not out.startswith("\N{BYTE ORDER MARK}")
        return err if status else list(pd.read_csv(io.StringIO(out), dtype=str, keep_default_na=False)["prediction"])

    return predict


@pytest.mark.parametrize(
    ("name", "column", "predicts"),
    [
        ("n", COUNT + 1, False),
        ("tube", RNG.permutation(60) + 500, False),
        ("within class", COUNT % 30, False),
        ("PatientID", 7 * COUNT**2, False),
        ("label", [f"T-{number}" for number in COUNT], False),
        ("Sample", [f"S{number // 3}" for number in COUNT], False),
        ("year", COUNT + 1960, True),
        ("price", 7 * COUNT**2, True),
        ("site_id", COUNT % 3, True),
    ],
)
def test_identifiers_are_left_out_unless_asked_for(name, column, predicts):
    table = PLAIN.assign(**{name: column}, size=SIZES)
    found = understood(table)
    assert (name in found.X) == predicts
    assert (repr(name) in training.describe("table", found)) != predicts
    assert " " in name or name in understood(table, f"--also {name}").X


def test_only_channels_predict_in_a_table_of_spectra():
    X, y = generators.spectra(30, regression=True, random_state=0)
    table = pd.concat([pd.DataFrame({"fat": y, "water": ["<0.1", *y[1:]], "heat": y + 1}).set_axis(X.index), X], axis=1)
    assert list(understood(table, "--target fat").X) == list(X)
    assert list(understood(table, "--target fat --also heat").X) == ["heat", *X]
    assert list(understood(table, "--target fat --target heat").targets) == ["fat", "heat"]
    with pytest.raises(ValueError, match=r"--target.*'fat', 'water', 'heat'"):
        understood(table)


@pytest.mark.parametrize(("small", "big"), [("2.5", "2.50"), ("01", "02"), ("-", "+")])
def test_labels_keep_their_spelling(small, big, predict):
    fit(PLAIN.assign(size=np.where(SIZES == "big", big, small)), "--task", "classification")
    assert predict("mass,noise\n5,0\n85,0\n") == [small, big]


def test_units_must_agree_and_empty_rows_keep_their_places(predict):
    fit(PLAIN.assign(mass=PLAIN["mass"].map("{} kg".format), size=SIZES))
    assert predict("mass,noise\n\n85 kg,0\n,\n5 kg,0\n,\n\n") == ["", "big", "", "small", ""]
    assert predict("mass,noise\n85,0\n") == ["big"]
    assert "is in g, but the model learned it in kg" in predict("mass,noise\n85 g,0\n")


def test_truth_values_match_in_any_spelling(predict):
    fit(pd.DataFrame({"heavy": SIZES == "big", "noise": PLAIN["noise"], "size": SIZES}))
    assert predict("heavy,noise\nTRUE,0\nfalse,0\n1,0\n") == ["big", "small", "big"]


def test_a_folder_is_fitted_in_groups_and_predicted_on_another_grid(predict, capsys):
    def scan(path, height, shift):
        axis = np.arange(900, 960, 2) + shift
        path.parent.mkdir(exist_ok=True)
        np.savetxt(path, np.c_[axis, height * np.sin(axis / 20) + RNG.normal(0, 0.01, 30)])

    for number in range(24):
        scan(Path(f"scans/s{number // 2}_{number % 2}.txt"), 1 + number // 12, 0)
    Path("scans/lab.csv").write_text("sample,kind\n" + "".join(f"s{n},{'ab'[n // 6]}\n" for n in range(12)))
    assert main(["fit", "scans", "--references", "scans/lab.csv", "--trees", "10", "--out", "model"]) == 0
    assert "24 rows in 12 groups, 30 columns" in capsys.readouterr().out
    scan(Path("new/x.txt"), 2, 0.4)
    scan(Path("new/y.txt"), 1, -0.4)
    assert predict("", "new") == ["b", "a"]


def test_predictions_never_replace_their_input(predict):
    fit(PLAIN.assign(size=SIZES))
    assert "could overwrite" in predict("", "table.csv", "--out", "./table.csv")
    assert main(["predict", "model", "table.csv", "--out", "answers.csv"]) == 0
    assert list(pd.read_csv("answers.csv")["prediction"]) == list(SIZES)


def test_a_comparison_keeps_the_forests_limits(monkeypatch, capsys):
    monkeypatch.setattr(folds, "MAX_CLASSES", 5)
    PLAIN.assign(name=COUNT.astype(str)).to_csv("table.csv", index=False)
    assert main(["table.csv", "--task", "classification"]) == 1
    assert "60 classes; the limit is 5" in capsys.readouterr().err
