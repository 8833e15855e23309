"""One small model of each kind that can be saved.

Run as a script, it stores them and their answers in the present format. Do so only before that format is released.
"""

import copy
import functools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import rotobl
from rotobl.baselines import PLSClassifier, PLSRegressor
from rotobl.inputs import Encoder
from rotobl.spectra import Spectra, Transfer
from rotobl.storage.archive import FORMAT_VERSION
from rotobl.survival import outcomes
from rotobl.trust import Analytes, Conformal, Membership, Novelty, SlopeBias

STORED = Path(__file__).with_name("stored")
METHODS = {  # with any arguments that follow the table
    "predict": (), "predict_proba": (), "predict_interval": (), "predict_set": (), "score_samples": (), "apply": (),
    "decision_function": (), "transform": (), "predict_quantiles": ([0.1, 0.5, 0.9],), "predict_survival": ([1, 2, 4],),
}  # fmt: skip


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
UNEVEN = Y + (X["mass"].to_numpy() > 14) * (np.arange(160) * 61 % 47 / 6 - 4)  # Half of the rows are noisy.
LIFETIME = np.where(X["mass"] > 14, 2 + np.arange(160) % 7 / 9, np.arange(160) * 61 % 47 / 8)  # Their curves cross.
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
    "auto-classifier": (rotobl.AutoForestClassifier(5, random_state=0), X, LABELS),
    "auto-regressor": (rotobl.AutoForestRegressor(5, random_state=0), X, np.c_[Y, UNEVEN]),
    "auto-of-spectra": (rotobl.AutoForestRegressor(5, random_state=0), CURVES, Y),
    "survival": (rotobl.ObliqueSurvivalForest(**OOB), X, outcomes(LIFETIME < 5, LIFETIME.clip(0, 5))),
    "row-widths": (Conformal(rotobl.ObliqueForestRegressor(**SMALL), folds=3), X, UNEVEN),
    "pls-classifier": (make_pipeline(Spectra(scatter="emsc", regions=[[900, 950]]), PLSClassifier(4)), CURVES, LABELS),
    "analytes": (Analytes(PLSRegressor(4)), CURVES, pd.DataFrame({"fat": Y, "water": UNEVEN})),
    "correction": (SlopeBias(PLSRegressor(4).fit(CURVES, Y)), CURVES, 2 * Y + 1),
    "membership": (Membership(preprocessing=Spectra()), CURVES, LABELS),
    "transfer": (Transfer(), CURVES, 1.1 * CURVES + _CHANNEL / 99),
    "encoder": (Encoder(), X, None),
}


@functools.cache
def fitted(name):
    model, table, y = CASES[name]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*never out of the bag")
        return copy.deepcopy(model).fit(table, y)


def strange(table):
    """Rows unlike those of training: with far values, sentinels, gaps and new categories."""
    rows = table[:24].copy()
    k = np.arange(24)
    gap = np.nan if table is X else 0  # Format 1 refused a spectrum with a gap.
    for j, name in enumerate(rows.select_dtypes("number")):
        faults = [(k + 5 * j) % 37 == fault for fault in range(4)]
        rows[name] = np.select(faults, [40 * rows[name], -3, 999_999, gap], rows[name] * (1 + k % 3))
    for name in rows.select_dtypes("str"):
        rows[name] = rows[name].where(k % 5 > 0, "new")
    return rows


def answers(model, table, methods=None):
    """What `methods`, or all that the model has, say about every fifth row and about strange ones."""
    said = {}
    for method in methods or [method for method in METHODS if hasattr(model, method)]:
        for key, rows in {method: table[::5], f"{method} strange": strange(table)}.items():
            said[key] = np.asarray(getattr(model, method)(rows, *METHODS[method]))
    return said


def stored_models():
    """The name, format and file of each stored model."""
    return [(*path.stem.rsplit("-", 1), path) for path in sorted(STORED.glob("*.rotobl"))]


def stored_answers(name, version):
    """The `answers` that a stored model gave in the release that wrote it."""
    said = {}
    for path in STORED.glob(f"answers-{version}*.npz"):
        with np.load(path) as file:
            said |= {key.removeprefix(f"{name} "): file[key] for key in file if key.startswith(f"{name} ")}
    return said


if __name__ == "__main__":
    said = {}
    for name, (_, table, _) in CASES.items():
        rotobl.save(fitted(name), STORED / f"{name}-{FORMAT_VERSION}.rotobl")
        for key, values in answers(fitted(name), table).items():
            said[f"{name} {key}"] = values.astype(str) if values.dtype == object else values
    np.savez_compressed(STORED / f"answers-{FORMAT_VERSION}.npz", **said)
