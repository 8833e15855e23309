"""The binary tasks of Menze et al. (2011) that are public or can be generated, and stand-ins for their spectra."""

from typing import Any

import numpy as np
import pandas as pd

from rotobl import datasets, generators
from rotobl.datasets import Dataset

ROWS = 300  # of each generated task and each digit task

FACTORIAL = ["chess", "credit", "heart", "hepatitis", "monks3", "promotergene", "tic-tac-toe", "titanic", "votes"]
NUMERICAL = ["cancer", "ionosphere", "sonar", "musk", "liver", "diabetes"]
FILES = {
    "credit": "credit-rating",
    "heart": "cleveland-14-heart",
    "votes": "vote",
    "cancer": "wisc-breast-cancer",
    "diabetes": "pima-diabetes",
}
DIGITS = {"2-4": ("2", "4"), "3-8": ("3", "8"), "even-odd": ("02468", "13579")}


def as_table(X: Any, y: Any) -> Dataset:
    "Generated rows, in the form of the loaded ones."
    return Dataset(pd.DataFrame(X).rename(columns=str), pd.Series(y))


def two_largest(table: Dataset) -> Dataset:
    "The rows of the two largest classes; of equal ones, the first by name."
    X, y, groups = table
    kept = y.isin(y.value_counts().sort_index().nlargest(2).index).to_numpy()
    return Dataset(X[kept], y[kept], None if groups is None else groups[kept])


def digits(table: Dataset, sides: tuple[str, str]) -> Dataset:
    "An even sample of the digits on each of two `sides`."
    X, y, _ = table
    rng = np.random.default_rng(0)
    rows = [rng.choice(np.flatnonzero(y.isin(list(side))), ROWS // 2, replace=False) for side in sides]
    return Dataset(X.iloc[np.concatenate(rows)], pd.Series(np.repeat(sides, ROWS // 2)))


def generated(rows: int) -> dict[str, Dataset]:
    "The five tasks that come from formulas."
    return {
        "ringnorm": as_table(*generators.ringnorm(rows, random_state=0)),
        "spirals": as_table(*generators.spirals(rows, cycles=1.5, noise=0.05, random_state=0)),
        "threenorm": as_table(*generators.threenorm(rows, random_state=0)),
        "twonorm": as_table(*generators.twonorm(rows, random_state=0)),
        "circles": as_table(*generators.circle(rows, random_state=0)),
    }


def by_kind(tiny: bool) -> dict[str, dict[str, Dataset]]:
    "The tasks of each kind of data. The talk's digits, which it lists with the spectra, are a kind of their own."
    if tiny:
        X, y = generators.spectra(24, 16, replicates=2, random_state=0)
        return {
            "numerical": {"ringnorm": generated(40)["ringnorm"]},
            "spectral": {"made": Dataset(X, pd.Series(y), X.index.to_numpy())},
        }

    def loaded(names: Any) -> dict[str, Dataset]:
        return {name: two_largest(datasets.load(FILES.get(name, name))) for name in names}

    optdigits = datasets.load("optdigits")
    return {
        "factorial": loaded(FACTORIAL),
        "numerical": loaded(NUMERICAL) | generated(ROWS),
        "digits": {f"digits {name}": digits(optdigits, sides) for name, sides in DIGITS.items()},
        "spectral": loaded(datasets.SPECTRA),
    }
