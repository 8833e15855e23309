"""The methods that rotobl is measured against. Some run in the environment that ROTOBL_PEERS names."""

import functools
import os
import pickle
import subprocess
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rotobl.engine.arrays import Array


def make(path: str, **parameters: Any) -> Any:
    """An estimator from its dotted name."""
    module, name = path.rsplit(".", 1)
    return getattr(import_module(module), name)(**parameters)


@functools.cache
def _server() -> Any:
    here = Path(__file__).parent
    python = Path(os.environ.get("ROTOBL_PEERS", here.parents[1] / ".peers"), "bin", "python")
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([python, here / "peer_server.py"], env=environment, **pipes)


def _ask(*request: Any) -> Any:
    pickle.dump(request, _server().stdin, protocol=4)
    _server().stdin.flush()
    return pickle.load(_server().stdout)


class Remote(BaseEstimator):
    """The estimator with this dotted name in the peers' environment, which keeps only the last one fitted."""

    def __init__(self, path: str, parameters: dict[str, Any]) -> None:
        self.path = path
        self.parameters = parameters

    def fit(self, X: Any, y: Any) -> Self:
        self.seconds_ = _ask("fit", self.path, self.parameters, np.asarray(X), np.asarray(y))
        return self

    def predict(self, X: Any) -> Any:
        return _ask("predict", np.asarray(X))


class RemoteClassifier(ClassifierMixin, Remote):
    def fit(self, X: Any, y: Any) -> Self:
        self.classes_ = np.unique(y)
        return super().fit(X, y)

    def predict_proba(self, X: Any) -> Any:
        return _ask("predict_proba", np.asarray(X))


def encoder(X: Any) -> Any:
    """What a peer needs in front of it: one-hot categories and mean-imputed, standardised numbers."""
    numbers = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
    if not isinstance(X, pd.DataFrame):
        return numbers
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((one_hot, make_column_selector(dtype_exclude="number")), remainder=numbers)


class _TunedPLS(BaseEstimator):
    """PLS regression with up to twenty components, chosen by five-fold cross-validation."""

    def fit(self, X: Array, y: Array) -> Self:
        Y, most = np.reshape(y, (len(y), -1)), min(20, X.shape[1], 4 * len(X) // 5 - 2)
        losses = np.zeros(most)
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            pls = PLSRegression(most, scale=False).fit(X[train], Y[train])
            stages = (pls.transform(X[test]).T[:, :, None] * pls.y_loadings_.T[:, None]).cumsum(axis=0)
            losses += self._losses(stages + Y[train].mean(axis=0), Y[test])
        self.pls_ = PLSRegression(losses.argmin() + 1, scale=False).fit(X, y)
        return self

    def _losses(self, stages: Array, Y: Array) -> Any:
        return ((stages - Y) ** 2).sum(axis=(1, 2))

    def predict(self, X: Array) -> Any:
        return self.pls_.predict(X)


class TunedPLS(RegressorMixin, _TunedPLS):
    """For a numeric target."""


class TunedPLSDA(ClassifierMixin, _TunedPLS):
    """The same on a 0/1 column for each class, with components chosen by their errors."""

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_ = np.unique(y)
        return super().fit(X, 1.0 * (np.asarray(y)[:, None] == self.classes_))

    def _losses(self, stages: Array, Y: Array) -> Any:
        return (stages.argmax(axis=2) != Y.argmax(axis=1)).sum(axis=1)

    def predict(self, X: Array) -> Any:
        return self.classes_[self.pls_.predict(X).argmax(axis=1)]
