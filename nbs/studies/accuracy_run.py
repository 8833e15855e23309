"""Measure the error of the named methods, or of all, on the benchmark tables, and update accuracy.csv.

    python nbs/studies/accuracy_run.py ["oblique" "random forest" ...]

Folds are stored as they finish, so an interrupted run resumes.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from peers import RemoteClassifier, TunedPLS, TunedPLSDA, encoder, make
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from rotobl import baselines, datasets
from rotobl.auto import AutoForestClassifier, AutoForestRegressor
from rotobl.oblique_forest import ObliqueForestClassifier, ObliqueForestRegressor
from rotobl.rotation_forest import RotationForestClassifier, RotationForestRegressor
from rotobl.spectra import Spectra
from rotobl.study import compare

SUITES = {
    "UCI": datasets.UCI,
    "spectra": datasets.SPECTRA,
    "other": datasets.MENZE,
    "calibration": datasets.CALIBRATION,
}
FIRST, REFERENCE = (0,), (0, 1, 2)


class Method(NamedTuple):
    build: Callable[[], Any]
    suites: tuple[str, ...] = ("UCI", "spectra")
    seeds: tuple[int, ...] = FIRST  # of the folds
    encode: bool = True
    preprocess: bool = False


def ours(estimator: Any, seeds: tuple[int, ...] = FIRST, suites: tuple[str, ...] = ("UCI", "spectra")) -> Method:
    return Method(lambda: clone(estimator).set_params(random_state=0), suites, seeds, encode=False)


def peer(path: str, **parameters: Any) -> Method:
    return Method(lambda: make(path, random_state=0, **parameters))


def remote(path: str, **parameters: Any) -> Method:
    return Method(lambda: RemoteClassifier(path, {"random_state": 0, **parameters}))


ALL, PENALTIES = ("UCI", "spectra", "other"), np.geomspace(1e-6, 1e4, 21)
METHODS = {
    "auto": ours(AutoForestClassifier()),
    "oblique": ours(ObliqueForestClassifier(), REFERENCE, ALL),
    "rotation": ours(RotationForestClassifier(), REFERENCE, ALL),
    "random forest": peer("sklearn.ensemble.RandomForestClassifier")._replace(suites=ALL, seeds=REFERENCE),
    "extra trees": peer("sklearn.ensemble.ExtraTreesClassifier"),
    "LightGBM": remote("lightgbm.LGBMClassifier", verbose=-1, n_jobs=1),
    "SVM": peer("sklearn.svm.SVC", C=10),
    "ridge": Method(lambda: make("sklearn.linear_model.RidgeClassifierCV", alphas=PENALTIES)),
    "PLS-DA": Method(TunedPLSDA, ("spectra",)),
    "treeple": remote("treeple.ObliqueRandomForestClassifier"),
    "aeon": remote("aeon.classification.sklearn.RotationForestClassifier", n_estimators=100),
    # From the published oblique forest to the defaults, one change at a time.
    "as published": ours(ObliqueForestClassifier(**baselines.PUBLISHED_OBLIQUE)),
    "all rows, random λ": ours(
        ObliqueForestClassifier(max_features="sqrt", extra_candidates=False, linear=False, rotated=0, single=0)
    ),
    "+ single columns": ours(ObliqueForestClassifier(max_features="sqrt", linear=False, rotated=0, single=0)),
    "+ whole-table ridge": ours(ObliqueForestClassifier(max_features="sqrt", rotated=0, single=0)),
    "+ local components": ours(ObliqueForestClassifier(max_features="sqrt")),
    "auto regressor": ours(AutoForestRegressor(), suites=("calibration",)),
    "oblique regressor": ours(ObliqueForestRegressor(), suites=("calibration",)),
    "rotation regressor": ours(RotationForestRegressor(), suites=("calibration",)),
    "random forest regressor": peer("sklearn.ensemble.RandomForestRegressor")._replace(suites=("calibration",)),
    "PLS": Method(TunedPLS, ("calibration",)),
}
for name in ("oblique", "rotation", "random forest", "extra trees", "LightGBM", "SVM", "ridge", "PLS-DA"):
    METHODS[f"{name}, preprocessed"] = METHODS[name]._replace(suites=("spectra",), seeds=FIRST, preprocess=True)


def measure(method: Method, table: datasets.Dataset, seed: int, results: Path | None) -> dict[str, float]:
    """One cross-validation's error in percent and Brier score, or its RMSE. No method is told the groups."""
    X, y, _ = table
    X = X.to_numpy() if X.select_dtypes(exclude="number").empty else X
    steps = [Spectra(derivative=2, window=11)] * method.preprocess + [encoder(X)] * method.encode
    model = make_pipeline(*steps, method.build()) if steps else method.build()
    scoring = ["rmse"] if y.dtype.kind == "f" else ["accuracy", *["log_loss"] * hasattr(model, "predict_proba")]
    folds = datasets.reference_folds(table, [seed])
    options = {"folds": folds, "rebalance": False, "scoring": scoring, "results": results, "progress": False}
    found = compare({"": model}, {"": (X, y)}, **options)
    if len(found.failures):
        raise RuntimeError(found.failures.error[0])
    if "rmse" in scoring:
        squares = (found.predictions.truth - found.predictions.prediction).astype(float) ** 2
        return {"error": np.sqrt(squares.groupby(found.predictions.fold).mean()).mean()}
    figures = {"error": 100 * (1 - found.scores.accuracy.mean())}
    for P in found.probabilities.values():
        truth = found.predictions.truth.to_numpy()[:, None] == P.columns.to_numpy()
        figures["brier"] = ((P - truth) ** 2).sum(axis=1).mean()
    return figures


def run(name: str, folder: Path) -> None:
    """Measure one method on all its tables, and replace its rows in the summary."""
    method, rows, summary = METHODS[name], [], folder / "accuracy.csv"
    for suite in method.suites:
        for dataset in SUITES[suite]:
            table = datasets.load(dataset)
            for seed in method.seeds[:: 3 if len(table.y) >= 1500 else 1]:  # a large table gets one seed in three
                figures = measure(method, table, seed, folder / "accuracy.sqlite")
                rows.append({"method": name, "suite": suite, "dataset": dataset, "seed": seed, **figures})
    others = [pd.read_csv(summary).query("method != @name")] if summary.exists() else []
    pd.concat([*others, pd.DataFrame(rows)]).round(4).to_csv(summary, index=False)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or METHODS:
        run(name, Path(__file__).parent)
        print(name, flush=True)
