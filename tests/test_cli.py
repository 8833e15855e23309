"""The command line, as people type it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rotobl import datasets
from rotobl.__main__ import main
from rotobl.cli import compare as cli

QUICK = ["--folds", "2", "--repeats", "1"]
METHODS = cli.methods


@pytest.fixture(autouse=True)
def fruit(tmp_path, monkeypatch):
    """A folder with a table of categories, dates, gaps and replicates, and forests small enough to be quick."""

    def few_trees():
        methods = METHODS()
        for estimator in (each for by_task in methods.values() for each in by_task.values()):
            estimator.set_params(**{name: 5 for name in estimator.get_params() if name.endswith("n_estimators")})
        return methods

    rng, ripe = np.random.default_rng(0), np.arange(60) // 3 % 2
    columns = {
        "acid": np.where(np.arange(60) % 11 == 3, np.nan, ripe + rng.normal(0, 0.1, 60)),
        "farm": rng.choice(["north", "south", ""], 60),
        "picked": pd.date_range("2020-03-01", periods=60),
        "sugar": 10 * ripe + rng.normal(0, 0.1, 60),
        "ripe": ripe,
        "sample": [f"S{k // 3}" for k in range(60)],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "fruit.csv", sep=";", decimal=",", index=False)
    monkeypatch.setattr(cli, "methods", few_trees)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("words", "said", "unit"),
    [
        ("--groups sample", "60 rows in 20 groups, 4 columns; classification of 'ripe' (2 classes)", "%"),
        ("--groups SAMPLE --task regression", "regression of 'ripe'", "RMSE"),
        ("--target Sugar", "60 rows, 4 columns; regression of 'sugar'", "RMSE"),
    ],
)
def test_a_file_is_scored_by_every_method(words, said, unit, capsys):
    assert main(["fruit.csv", *words.split(), *QUICK]) == 0
    out, err = capsys.readouterr()
    assert said in out and "failed" not in err
    assert sum(unit in line and line.endswith(" s") for line in out.splitlines()) == 4


def test_report_and_resume(capsys):
    words = ["--groups", "sample", "fruit.csv", "--report", "out.html", "--results", "folds.sqlite", *QUICK]
    assert main(words) == 0
    first = capsys.readouterr().out
    assert main(["compare", *words]) == 0 and capsys.readouterr().out == first
    assert "oblique forest" in Path("out.html").read_text(encoding="utf-8")


def test_the_main_job(capsys):
    assert main(["--folds", "2"]) == 0
    out = capsys.readouterr().out
    errors = [float(line.split()[-3].rstrip("%")) for line in out.splitlines() if line.endswith(" s")]
    assert len(errors) == 4 * len(datasets.bundled()) and max(errors) < 25


def test_named_tables_of_both_kinds(data_folder, capsys):
    assert main(["labor", "gasoline", *QUICK]) == 0
    out, err = capsys.readouterr()
    assert "labor: 57 rows" in out and "RMSE" in out and "failed" not in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nothing.csv", "nothing.csv"),
        ("sonnar", "sonar"),
        ("fruit.csv --target suger", "sugar"),
        ("fruit.csv --target acid", "missing"),
        ("fruit.csv --target ripe --groups Ripe", "same column"),
        ("fruit.csv --task regression", "holds labels"),
        ("fruit.csv --results fruit.csv", "could overwrite"),
        ("fruit.csv --results out.html --report ./out.html", "could overwrite"),
        ("fruit.csv --export .", "could overwrite"),
        ("fruit.csv --target ripe --target sugar", "one --target"),
        ("fruit.csv --target ripe --also ripe", "same column"),
        ("fruit.csv --report fruit.csv", ".html"),
        ("fruit.csv --report nowhere/out.html", "no folder"),
        ("fruit.csv --folds 1", "at least 2"),
        ("fruit.csv --jobs 0", "jobs"),
        ("fruit.csv --jobs many", "--jobs"),
        ("fruit.csv --seed -1", "random_state"),
        ("--target ripe", "need a FILE"),
    ],
)
def test_errors_take_one_line(words, cause, capsys):
    before = Path("fruit.csv").read_bytes()
    with pytest.raises(SystemExit) as stop:
        sys.exit(main(words.split()))
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code in (1, 2) and line.startswith("rotobl: error: ") and cause in line
    assert Path("fruit.csv").read_bytes() == before


def test_python_m_passes_on_the_exit_status():
    command, root = [sys.executable, "-m", "rotobl", "nothing.csv"], Path(cli.__file__).parents[2]
    process = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert process.returncode == 1 and process.stderr.count("\n") == 1
