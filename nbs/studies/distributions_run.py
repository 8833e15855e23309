"""Measure quantiles, intervals and survival curves on the tables in the folder that ROTOBL_ARENA names.

    python distributions_run.py EXPERIMENT METHOD [METHOD ...]

Each run replaces its methods' rows in distributions_EXPERIMENT.csv. Libraries are imported on demand, because the
peers run in an environment of their own.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arena_tables import FEW_ROWS, Table, censored, held_out, tables
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import seconds

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
OURS = {"oblique": "Oblique", "rotation": "Rotation", "auto": "Auto"}

type Row = dict[str, Any]
type Split = tuple[Any, Any, Any, Any]  # training rows and targets, then test rows and targets


def splits(table: Table) -> Iterator[Split]:
    for test in held_out(table):
        yield table.X[~test], table.y[~test], table.X[test], table.y[test]


def as_numbers(split: Split) -> Split:
    "A split as the peers need it: categories one-hot, gaps filled and numbers standardised."
    X, y, X_test, y_test = split
    one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = make_column_transformer((one_hot, make_column_selector(dtype_exclude="number")), remainder=numbers)
    return encoder.fit_transform(X), y, encoder.transform(X_test), y_test


def regressor(method: str) -> Any:
    if method in OURS:
        return getattr(import_module("rotobl"), f"{OURS[method]}ForestRegressor")(random_state=0)
    forest = import_module("quantile_forest").RandomForestQuantileRegressor
    return forest(min_samples_leaf=5, max_features=1 / 3, max_samples_leaf=None, random_state=0)


def survival_model(method: str, n_columns: int) -> Any:
    if method == "oblique":
        return import_module("rotobl").ObliqueSurvivalForest(random_state=0)
    if method == "cox":
        return import_module("sksurv.linear_model").CoxPHSurvivalAnalysis(alpha=n_columns)
    return import_module("sksurv.ensemble").RandomSurvivalForest(min_samples_leaf=15, random_state=0)


def predicted_quantiles(model: Any, X: Any) -> Any:
    return model.predict_quantiles(X, LEVELS) if hasattr(model, "predict_quantiles") else model.predict(X, [*LEVELS])


def quantiles(method: str) -> Iterator[Row]:
    "The pinball loss, and the coverage of the 5-95% band."
    for table in tables("regression"):
        for split in splits(table):
            X, y, X_test, y_test = split if method in OURS else as_numbers(split)
            gaps = y_test[:, None] - predicted_quantiles(regressor(method).fit(X, y), X_test)
            covered = (gaps[:, 0] >= 0) & (gaps[:, -1] <= 0)
            yield {"table": table.name, "pinball": np.mean(gaps * (LEVELS - (gaps < 0))), "coverage": covered.mean()}


def intervals(method: str) -> Iterator[Row]:
    "The coverage of 90% intervals in each fifth of the predictions, and their mean width, with and without adapting."
    trust = import_module("rotobl.trust")
    for table in tables("regression"):
        for X, y, X_test, y_test in splits(table) if len(table.y) >= FEW_ROWS else ():
            model = trust.Conformal(regressor(method))
            one_width = import_module("rotobl.trust.conformal").conformal_limit(abs(model.fit_held_out(X, y) - y), 0.9)
            predicted, (low, high) = model.predict(X_test), model.predict_interval(X_test).T
            fifth = pd.qcut(pd.Series(predicted).rank(method="first"), 5, labels=False).to_numpy()
            row = {"table": table.name, "width": np.mean(high - low) / (2 * one_width)}
            for k in range(5):
                row[f"adaptive {k + 1}"] = np.mean(((low <= y_test) & (y_test <= high))[fifth == k])
                row[f"even {k + 1}"] = np.mean((abs(predicted - y_test) <= one_width)[fifth == k])
            yield row


def survival(method: str) -> Iterator[Row]:
    "One less Harrell's C, and the integrated Brier score from the 10th to the 80th percentile of the times."
    for table in tables("survival"):
        target = table.y
        times = np.linspace(*np.quantile(target["time"], [0.1, 0.8]), 30)
        for split in splits(table):
            X, y, X_test, y_test = split if method in OURS else as_numbers(split)
            model = survival_model(method, X.shape[1]).fit(X, y)
            if method in OURS:
                curves = model.predict_survival(X_test, times)
                brier = import_module("rotobl.survival").integrated_brier_score(y_test, curves, times, target)
            else:
                curves = np.array([curve(times) for curve in model.predict_survival_function(X_test)])
                brier = import_module("sksurv.metrics").integrated_brier_score(target, y_test, curves, times)
            yield {"table": table.name, "discordance": 1 - model.score(X_test, y_test), "brier": brier}


def quantile_speed(method: str) -> Iterator[Row]:
    "The seconds that predicting five quantiles takes, on one thread."
    for table in tables("regression"):
        split = next(splits(table))
        X, y, X_test, _ = split if method in OURS else as_numbers(split)
        yield {
            "table": table.name,
            "seconds": seconds(partial(predicted_quantiles, regressor(method).fit(X, y), X_test), 0.2),
        }


def survival_speed(method: str) -> Iterator[Row]:
    "The seconds that a fit takes on one thread, on generated tables of ten columns."
    rng = np.random.default_rng(0)
    for n_rows in (250, 500, 1000, 2000, 4000):
        X, last_visit = rng.normal(size=(n_rows, 10)), rng.exponential(size=n_rows)
        lifetime = rng.exponential(np.exp(X[:, 0] + X[:, 1] * X[:, 2]))
        y = censored(lifetime < last_visit, np.minimum(lifetime, last_visit))
        model = survival_model(method, 10).fit(X[:100], y[:100])  # This loads the compiled kernels.
        yield {"table": f"{n_rows} rows", "seconds": seconds(partial(model.fit, X, y), 0.2)}


def main() -> None:
    experiments = {each.__name__: each for each in (quantiles, intervals, survival, quantile_speed, survival_speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("methods", nargs="+", choices=[*OURS, "quantile-forest", "survival-forest", "cox"])
    options = parser.parse_args()
    path = Path(__file__).with_name(f"distributions_{options.experiment}.csv")
    for method in options.methods:
        found = pd.DataFrame(experiments[options.experiment](method)).assign(method=method)
        found = found.groupby(["method", "table"], as_index=False, sort=False).mean()
        others = [pd.read_csv(path).query("method != @method")] if path.exists() else []
        pd.concat([*others, found]).to_csv(path, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
