"""The README's figures are those of the studies, and a quick seeded run still gives the studies' losses."""

import importlib
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from rotobl import datasets

ROOT = Path(__file__).parents[1]
STUDIES = ROOT / "nbs" / "studies"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(STUDIES)
    return importlib.import_module


def readme_row(label):
    "The numbers in the row of a README table that starts with `label`."
    line = next(line for line in (ROOT / "README.md").read_text("utf-8").splitlines() if line.startswith(f"| {label}"))
    return [float(cell.strip(" %")) for cell in line.split("|")[2:5]]


@pytest.mark.parametrize(
    ("label", "suite", "loss", "peer"),
    [
        ("Error, 20 tables", "classification", "error", "catboost"),
        ("Log loss, the same", "classification", "log_loss", "catboost"),
        ("RMSE, 12 tables", "regression", "rmse", "catboost"),
        ("Error, 6 sets of spectra", "spectra-classification", "error", "pls_searched"),
        ("RMSE, 10 calibrations", "spectra-calibration", "rmse", "pls_searched"),
    ],
)
def test_the_readme_has_the_arenas_ratios(label, suite, loss, peer):
    results = pd.concat(pd.read_csv(STUDIES / f"arena_{part}.csv") for part in ("losses", "peers"))
    losses = results[results.suite == suite].pivot_table(loss, "table", "method") + (0 if loss == "rmse" else 0.01)
    expected = [gmean(losses[method] / losses[peer]) for method in ("auto", "oblique", "rotation")]
    np.testing.assert_allclose(readme_row(label), expected, atol=0.0051)


@pytest.mark.parametrize(
    ("suite", "name", "loss"),
    [
        ("classification", "vertebral-column", "log_loss"),
        ("regression", "space-ga", "rmse"),
        ("spectra-calibration", "peach-brix-nir", "rmse"),
    ],
)
def test_the_arenas_losses_can_be_repeated(script, suite, name, loss):
    if "ROTOBL_ARENA" not in os.environ:
        pytest.skip("ROTOBL_ARENA does not name the folder of the arena's tables")
    arena = script("arena_run")
    table = next(table for table in arena.tables(suite) if table.name == name)
    found = pd.DataFrame(arena.losses(table, ["auto", "oblique"])).groupby("method")[loss].mean()
    stored = pd.read_csv(STUDIES / "arena_losses.csv").set_index(["table", "method"]).loc[name, loss]
    np.testing.assert_allclose(found, stored[found.index], rtol=0.05)


@pytest.mark.parametrize("method", ["oblique", "rotation"])
def test_the_accuracy_studys_errors_can_be_repeated(script, data_folder, method):
    accuracy, names = script("accuracy_run"), ["glass", "sonar", "vehicle", "vote", "meat", "tecator"]
    found = [accuracy.measure(accuracy.METHODS[method], datasets.load(name), 0, None)["error"] for name in names]
    stored = pd.read_csv(STUDIES / "accuracy.csv").set_index(["method", "seed", "dataset"]).sort_index()
    assert np.mean(found) == pytest.approx(stored.loc[method, 0].error[names].mean(), abs=0.8)
