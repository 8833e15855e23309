"""One small model of each kind. Run as a script, it stores them: do so only for a new format version."""

import functools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import rotobl
from rotobl.spectra import Spectra
from rotobl.storage.archive import FORMAT_VERSION
from rotobl.trust import Conformal, Novelty

STORED = Path(__file__).with_name("stored")
ANSWERS = STORED / "answers-1.npz"
METHODS = ["predict", "predict_proba", "predict_interval", "predict_set", "score_samples", "apply"]


def mixed(n=160):
    """Numbers with gaps, few and many categories and dates, from arithmetic that no release will change."""
    k = np.arange(n)
    columns = {
        "acid": np.where(k % 13 == 5, np.nan, k * 37 % 101 / 50 - 1),
        "farm": [["north", "süd", "east", None][i] for i in k * k // 3 % 4],
        "batch": [f"b{i}" for i in k % 32],
        "picked": pd.Timestamp("2020-03-01") + pd.to_timedelta(k * 7 % 50, "D"),
        "mass": k * 11 % 29,
    }
    return pd.DataFrame(columns), k * 37 % 101 / 50 + k % 32 % 3 + 2 * (k * k // 3 % 4 == 1) - 2.5


X, Y = mixed()
LABELS = np.array(["low", "mid", "=high"], object)[np.digitize(Y, [-0.5, 0.5])]
_CHANNEL, _ROW = np.arange(32), np.arange(160)[:, None]
CURVES = pd.DataFrame(
    (3 + Y[:, None]) / (1 + (_CHANNEL - 12) ** 2 / 40) + _ROW % 7 / 9 + (_ROW + 3) * (_CHANNEL + 1) ** 2 % 53 / 999,
    columns=[str(900 + 2 * channel) for channel in _CHANNEL],
)
SMALL = {"n_estimators": 3, "max_depth": 4, "random_state": 0}
OOB = {**SMALL, "bootstrap": True, "oob_score": True}
CASES = {
    "rotation-classifier": (rotobl.RotationForestClassifier(keep_rotations=True, **OOB), X, LABELS),
    "rotation-regressor": (rotobl.RotationForestRegressor(**OOB), X, Y),
    "rotation-of-c45": (rotobl.RotationForestClassifier(estimator=rotobl.C45Classifier(), **SMALL), X, Y > 0),
    "oblique-classifier": (rotobl.ObliqueForestClassifier(**SMALL), X, LABELS.astype("U8")),
    "oblique-regressor": (rotobl.ObliqueForestRegressor(**OOB), X, np.c_[Y, X["mass"]]),
    "c45": (rotobl.C45Classifier(), X, LABELS),
    "intervals": (Conformal(make_pipeline(Spectra(derivative=1), rotobl.ObliqueForestRegressor(**SMALL))), CURVES, Y),
    "sets": (Conformal(rotobl.C45Classifier(), folds=2), X, (Y > 0).astype("i2")),
    "novelty": (Novelty(max_components=3), X, None),
    "novelty-of-spectra": (Novelty(max_components=3), CURVES, None),
}


@functools.cache
def fitted(name):
    model, table, y = CASES[name]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*never out of the bag")
        return clone(model).fit(table, y)


def answers(model, table):
    """All that the model says about every fifth row."""
    return {method: getattr(model, method)(table[::5]) for method in METHODS if hasattr(model, method)}


if __name__ == "__main__":
    said = {}
    for name, (_, table, _) in CASES.items():
        rotobl.save(fitted(name), STORED / f"{name}-{FORMAT_VERSION}.rotobl")
        for method, values in answers(fitted(name), table).items():
            said[f"{name} {method}"] = values.astype(str) if values.dtype == object else values
    np.savez_compressed(STORED / f"answers-{FORMAT_VERSION}.npz", **said)
