"""The arena's tables, from the folder that ROTOBL_ARENA names, and their folds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MOST_ROWS = 4500
FEW_ROWS = 1000
SMALLEST_CLASS = 6
N_FOLDS = 3


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: Any  # class positions, floats, or records of event and time
    groups: Any  # None if every row is a sample of its own


def censored(event: Any, times: Any) -> Any:
    return np.array(list(zip(event, times, strict=True)), [("event", bool), ("time", float)])


def tables(suite: str) -> Iterator[Table]:
    """Each table in the folder `suite`. Its file has a column `target`, and may have `group` or `event`."""
    if "ROTOBL_ARENA" not in os.environ:
        raise SystemExit(f"Set ROTOBL_ARENA to the folder that holds {suite}/*.csv.gz.")
    for path in sorted(Path(os.environ["ROTOBL_ARENA"], suite).glob("*.csv.gz")):
        X = pd.read_csv(path, keep_default_na=False, na_values="", low_memory=False)
        X = X.iloc[np.sort(np.random.default_rng(0).permutation(len(X))[:MOST_ROWS])]
        if suite.endswith("classification"):
            X = X[X["target"].map(X["target"].value_counts()) >= SMALLEST_CLASS]
            y = np.unique(X.pop("target"), return_inverse=True)[1]
        else:
            y = X.pop("target").to_numpy(float)
        groups = pd.factorize(X.pop("group"))[0] if "group" in X else None
        y = censored(X.pop("event"), y) if suite == "survival" else y
        text = X.select_dtypes(exclude=["number", "bool"]).columns
        X = X.astype({column: "category" if column in text else float for column in X})
        yield Table(path.name.split(".")[0], X, y, groups)


def held_out(table: Table) -> Iterator[Any]:
    """Masks of the test rows: three folds that keep groups whole and classes even, thrice for a small table."""
    groups = np.arange(len(table.y)) if table.groups is None else table.groups
    first_rows = np.unique(groups, return_index=True)[1]
    classes = table.y[first_rows] if table.y.dtype.kind == "i" else np.zeros(len(first_rows))
    for seed in range(3 if len(table.y) < FEW_ROWS else 1):
        luck = np.random.default_rng(seed).permutation(len(first_rows)).argsort()
        fold = np.lexsort([luck, classes]).argsort()[groups] % N_FOLDS
        yield from (fold == k for k in range(N_FOLDS))
