"""Measure losses, robustness and speed on the arena's tables, and add them to arena_EXPERIMENT.csv.

    python arena_run.py losses|mess|speed SUITE METHOD [METHOD ...]

A table that the file already has for these methods is skipped, so an interrupted run resumes.
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arena_tables import Table, held_out, tables
from peers import Remote, encoder
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from timing import seconds

import rotobl

type Row = dict[str, Any]
OURS = ("auto", "oblique", "rotation")
LEAST_PROBABILITY = 1e-4
WIDE = 100  # columns
MESS_SIZE = 1000  # rows, and columns


def has_classes(y: Any) -> bool:
    return bool(y.dtype.kind == "i")


def fitted(method: str, X: pd.DataFrame, y: Any, groups: Any = None) -> Any:
    """One of our forests, scikit-learn's random forest or `aom_ridge`."""
    if method in OURS:
        kind = "Classifier" if has_classes(y) else "Regressor"
        return getattr(rotobl, f"{method.title()}Forest{kind}")(random_state=0).fit(X, y, groups=groups)
    if method == "aom_ridge":
        return make_pipeline(Remote("aom_nirs.ridge.AOMRidgeRegressor", {"selection": "global"})).fit(X, y)
    share = 1.0 if X.shape[1] <= WIDE else 0.1
    forest = RandomForestClassifier() if has_classes(y) else RandomForestRegressor(max_features=share)
    return make_pipeline(encoder(X), forest.set_params(random_state=0)).fit(X, y)


def scored(predicted: Any, y: Any, classes: Any = None) -> Row:
    """The losses of predicted targets, or of the probabilities of `classes`."""
    if classes is None:
        return {"rmse": np.sqrt(np.mean((np.ravel(predicted) - y) ** 2))}
    truth = y[:, None] == classes
    return {
        "error": np.mean(classes[predicted.argmax(axis=1)] != y),
        "log_loss": -np.log((predicted * truth).sum(axis=1).clip(LEAST_PROBABILITY)).mean(),
        "brier": ((predicted - truth) ** 2).sum(axis=1).mean(),
    }


def tested(model: Any, X: pd.DataFrame, y: Any) -> Row:
    return scored(model.predict_proba(X), y, model.classes_) if has_classes(y) else scored(model.predict(X), y)


def losses(table: Table, methods: list[str]) -> Iterator[Row]:
    """The losses on each fold and, for the auto forest, those that it expected from its out-of-bag answers."""
    _, X, y, groups = table
    for test in held_out(table):
        for method in methods:
            model = fitted(method, X[~test], y[~test], None if groups is None else groups[~test])
            row = {"method": method, **tested(model, X[test], y[test])}
            if method == "auto":
                answers = model.oob_decision_function_ if has_classes(y) else model.oob_prediction_
                own = scored(answers, y[~test], getattr(model, "classes_", None))
                row |= {f"expected_{name}": value for name, value in own.items()}
            yield row


def insults(X: pd.DataFrame, y: Any, new: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, Any, pd.DataFrame]]:
    """The training rows, their targets and the new rows, each time with one ordinary fault."""
    rng = partial(np.random.default_rng, 0)
    yield "rows twice", pd.concat([X, X]), np.tile(y, 2), new
    yield "gaps", X, y, new.mask(rng().random(new.shape) < 0.05)

    slipped = new.copy()
    telling = X.select_dtypes(float).corrwith(pd.Series(y, X.index)).abs().idxmax()
    slipped.loc[rng().random(len(new)) < 0.1, telling] *= 10
    yield "slipped decimal point", X, y, slipped

    wrong, rows = y.copy(), rng().permutation(len(y))
    if has_classes(y):
        wrong[rows[: len(y) // 50]] = np.flip(y[rows])[: len(y) // 50]
    else:
        wrong[rows[0]] += 10 * np.ptp(y)
    yield "wrong targets", X, wrong, new

    both = pd.concat([X, new])
    named = both.assign(name="sample " + both.index.astype(str), site="north")
    yield "names", named[: len(X)], y, named[len(X) :]

    noisy = both.join(pd.DataFrame(rng().normal(size=(len(both), 10)), both.index).add_prefix("noise "))
    yield "noise columns", noisy[: len(X)], y, noisy[len(X) :]


def mess(table: Table, methods: list[str]) -> Iterator[Row]:
    """The RMSE or Brier score under each insult, on the first fold. The random forest is spared the names."""
    X = table.X.iloc[:, :: table.X.shape[1] // MESS_SIZE + 1]
    test = next(held_out(table))
    train = np.random.default_rng(0).permutation(np.flatnonzero(~test))[:MESS_SIZE]
    for insult, rows, y, new in insults(X.iloc[train], table.y[train], X[test]):
        for method in methods:
            seen = X.columns if insult == "names" and method not in OURS else rows.columns
            found = tested(fitted(method, rows[seen], y), new[seen], table.y[test])
            yield {"method": method, "insult": insult, "loss": found.get("rmse", found.get("brier"))}


def catboost_seconds(X: pd.DataFrame, y: Any) -> float:
    """To fit CatBoost, with the settings that its losses were measured at."""
    text = list(X.select_dtypes("category"))
    X = X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "missing"))
    n_outputs = y.max() + 1 if has_classes(y) and y.max() > 1 else 1
    settings = {"cat_features": [X.columns.get_loc(name) for name in text], "max_ctr_complexity": 1}
    settings |= {"rsm": min(1, WIDE / (X.shape[1] * n_outputs)), "thread_count": 1}
    kind = "Classifier" if has_classes(y) else "Regressor"
    peer = Remote(f"catboost.CatBoost{kind}", {"verbose": 0, "allow_writing_files": False, **settings})
    return float(peer.fit(X.to_numpy(), y).seconds_)


def speed(table: Table, methods: list[str]) -> Iterator[Row]:
    """Seconds to fit the first fold and predict it; for CatBoost, only to fit."""
    test = next(held_out(table))
    X, y, new = table.X[~test], table.y[~test], table.X[test]

    def run(method: str) -> None:
        if method == "lightgbm":
            import lightgbm

            kind = lightgbm.LGBMClassifier if has_classes(y) else lightgbm.LGBMRegressor
            numbered, asked = (rows.set_axis(range(X.shape[1]), axis=1) for rows in (X, new))
            kind(n_jobs=1, verbose=-1).fit(numbered, y).predict(asked)
        else:
            fitted(method, X, y).predict(new)

    for method in methods:
        if method in OURS:
            fitted(method, X[::20], y[::20]).predict(new)  # This loads the compiled kernels.
        time = catboost_seconds(X, y) if method == "catboost" else seconds(partial(run, method), 0.3)
        yield {"method": method, "seconds": time}


def main(experiment: str, suite: str, *methods: str) -> None:
    path = Path(__file__).with_name(f"arena_{experiment}.csv")
    measure = {"losses": losses, "mess": mess, "speed": speed}[experiment]

    def stored() -> pd.DataFrame:
        return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["suite", "table", "method"])

    for table in tables(suite):
        done = stored()
        lacking = [method for method in methods if method not in set(done.method[done.table == table.name])]
        if lacking:
            found = pd.DataFrame(measure(table, lacking)).assign(suite=suite, table=table.name)
            found = found.groupby(list(found.select_dtypes(exclude="number")), as_index=False, sort=False).mean()
            pd.concat([stored(), found]).to_csv(path, index=False, float_format="%.5g")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
