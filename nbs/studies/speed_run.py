"""Time the forests beside their peers, and write one CSV for each part. Run it on a quiet machine.

python nbs/studies/speed_run.py [forests treeple ydf threads growth scale auto start]
"""

import os
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers import Remote, encoder
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer
from threadpoolctl import threadpool_limits
from timing import seconds

from rotobl import datasets
from rotobl.auto import AutoForestClassifier
from rotobl.oblique_forest import ObliqueForestClassifier
from rotobl.rotation_forest import RotationForestClassifier

type Row = dict[str, Any]
BUDGET = 0.4
PEER_SECONDS = 1.0
OURS = {"rotation": RotationForestClassifier, "oblique": ObliqueForestClassifier}


def synthetic(n: int, p: int, classes: int = 2) -> tuple[Any, Any]:
    informative = min(20, 3 * p // 4)
    options = {"n_informative": informative, "n_redundant": min(15, p - informative), "n_classes": classes}
    return make_classification(n, p, random_state=0, **options)  # type: ignore[no-any-return]


def named(name: str) -> tuple[Any, Any]:
    X, y, _ = datasets.load(name)
    return np.ascontiguousarray(encoder(X).fit_transform(X)), pd.factorize(y, sort=True)[0]


def frame(name: str) -> tuple[Any, Any]:
    X, y, _ = datasets.load(name)
    return X.astype(dict.fromkeys(X.select_dtypes("category"), object)), pd.factorize(y, sort=True)[0]


def binned(n: int, p: int, levels: int, encode: str) -> tuple[Any, Any]:
    X, y = synthetic(n, p)
    return np.ascontiguousarray(KBinsDiscretizer(levels, encode=encode, strategy="uniform").fit_transform(X)), y


def long_frame() -> tuple[Any, Any]:
    X, y = synthetic(20_000, 16, 3)
    words = {j: pd.qcut(X[:, j], 5, labels=["least", "less", "some", "more", "most"]).astype(object) for j in range(8)}
    table = pd.DataFrame(dict(enumerate(X.T)) | words).add_prefix("column ")
    return table.mask(np.random.default_rng(0).random(X.shape) < 0.05), y


# The first eight are the reference cases.
CASES: dict[str, Callable[[], tuple[Any, Any]]] = {
    **{name: partial(named, name) for name in ["sonar", "vehicle", "waveform", "pendigits", "splice", "strawberry"]},
    "tablets-raman": partial(named, "tablets-raman"),
    "100,000 × 50": partial(synthetic, 100_000, 50),
    **{name: partial(named, name) for name in ["optdigits", "audiology", "chess", "wine-nmr"]},
    "60 classes": partial(synthetic, 3000, 30, 60),
    "200 × 20,000": partial(synthetic, 200, 20_000),
    "50,000 × 8": partial(synthetic, 50_000, 8),
    "hypothyroid frame": partial(frame, "hypothyroid"),
    **{name: partial(named, name) for name in ["soybean", "musk", "ham"]},
    "500 × 5,000": partial(synthetic, 500, 5000),
    "80,000 × 15": partial(synthetic, 80_000, 15, 5),
    "three-valued, 10,000 × 40": partial(binned, 10_000, 40, 3, "ordinal"),
    "one-hot, 5,000 × 240": partial(binned, 5000, 30, 8, "onehot-dense"),
    "one-hot, 3,000 × 1,000": partial(binned, 3000, 100, 10, "onehot-dense"),
    "frame of 20,000 rows": long_frame,
    **{name: partial(named, name) for name in ["vowel-context", "brachypodium-ms", "tic-tac-toe"]},
    "1,000 × 2,000": partial(synthetic, 1000, 2000),
    "150,000 × 10": partial(synthetic, 150_000, 10),
    "five-valued, 4,000 × 60": partial(binned, 4000, 60, 5, "ordinal"),
    "one-hot, 8,000 × 150": partial(binned, 8000, 25, 6, "onehot-dense"),
    "horse-colic frame": partial(frame, "horse-colic"),
}


def peer(kind: Any, X: Any, trees: int = 100) -> Any:
    model = kind(n_estimators=trees, random_state=0)
    return make_pipeline(encoder(X), model) if isinstance(X, pd.DataFrame) else model


def per_tree(kind: Any, X: Any, y: Any) -> float:
    """A slow peer's milliseconds a tree, from as many trees as it grows in about a second."""
    one = seconds(lambda: peer(kind, X, 1).fit(X, y))
    trees = min(100, int(PEER_SECONDS / one))
    return 1000 * (one if trees < 2 else seconds(lambda: peer(kind, X, trees).fit(X, y)) / trees)


def remote_per_tree(path: str, X: Any, y: Any, count: str = "n_estimators", **settings: Any) -> float:
    """The same for a peer in the peers' environment, which is given the table already encoded."""
    X = encoder(X).fit_transform(X) if isinstance(X, pd.DataFrame) else X
    Remote(path, {count: 1, **settings}).fit(*synthetic(200, 10))  # This loads or compiles its code.
    one = Remote(path, {count: 1, **settings}).fit(X, y).seconds_
    trees = min(100, int(PEER_SECONDS / one))
    return 1000 * (one if trees < 2 else Remote(path, {count: trees, **settings}).fit(X, y).seconds_ / trees)


def forests() -> Iterator[Row]:
    """Milliseconds to fit one tree, and to predict 10,000 rows and one row with 100; megabytes pickled."""
    for case, table in CASES.items():
        X, y = table()
        rows = np.random.default_rng(0).integers(len(y), size=10_000)
        many = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
        models = {name: kind(random_state=0) for name, kind in OURS.items()}
        for name, model in {**models, "random forest": peer(RandomForestClassifier, X)}.items():
            yield {
                "case": case,
                "method": name,
                "fit": 10 * seconds(partial(model.fit, X, y), BUDGET),
                "many": 1000 * seconds(partial(model.predict_proba, many), 0.3),
                "one": 1000 * seconds(partial(model.predict_proba, many[:1]), 0.05),
                "size": len(pickle.dumps(model)) / 1e6,
                "columns": X.shape[1],
            }
        yield {
            "case": case,
            "method": "aeon",
            "fit": remote_per_tree("aeon.classification.sklearn.RotationForestClassifier", X, y),
        }


def _beside_oblique(method: str, path: str, **settings: Any) -> Iterator[Row]:
    for case in ["sonar", "vehicle", "waveform", "strawberry"]:
        X, y = CASES[case]()
        ours = 10 * seconds(partial(ObliqueForestClassifier(random_state=0).fit, X, y), BUDGET)
        yield {
            "case": case,
            "method": method,
            "fit": remote_per_tree(path, np.float32(X), y, **settings),
            "oblique": ours,
        }


def treeple() -> Iterator[Row]:
    """treeple's oblique forest, which needs an environment with scikit-learn 1.6."""
    return _beside_oblique("treeple", "treeple.ObliqueRandomForestClassifier")


def ydf() -> Iterator[Row]:
    """YDF's sparse oblique random forest."""
    settings = {"split_axis": "SPARSE_OBLIQUE", "num_threads": 1, "compute_oob_performances": False}
    return _beside_oblique("YDF", "ydf.RandomForestLearner", count="num_trees", label="y", **settings)


def threads() -> Iterator[Row]:
    """Seconds on one thread and on two, the best of two turns."""
    for n, p in [(60_000, 20), (8000, 400), (4000, 2000), (400, 50_000)]:
        X, y = synthetic(n, p)
        for name, kind in OURS.items():
            trees = 10 if name == "rotation" and p > 10_000 else 100
            fits = [partial(kind(trees, n_jobs=jobs, random_state=0).fit, X, y) for jobs in (1, 2)]
            one, two = np.min([[seconds(fit) for fit in fits] for _ in range(2)], axis=0)
            yield {"case": f"{n:,} × {p:,}", "method": name, "one": one, "two": two}


def growth() -> Iterator[Row]:
    """Milliseconds a tree as the rows grow, and as the columns do."""
    shapes = [(n, 50) for n in (100, 1000, 10_000, 100_000)] + [(200, p) for p in (10, 100, 1000, 10_000, 50_000)]
    for n, p in shapes:
        X, y = synthetic(n, p)
        for name, kind in OURS.items():
            yield {"rows": n, "columns": p, "method": name, "fit": 10 * seconds(partial(kind().fit, X, y), 0.2)}
        yield {"rows": n, "columns": p, "method": "random forest", "fit": per_tree(RandomForestClassifier, X, y)}


def scale() -> Iterator[Row]:
    """Milliseconds a tree for ten trees, and the peak memory beyond the model as a multiple of the input."""
    for n, p in [(100_000, 50), (1_000_000, 50), (200, 50_000)]:
        X, y = synthetic(n, p)
        for name, kind in OURS.items():
            model = kind(10, random_state=0)
            tracemalloc.start()
            fit = 100 * seconds(partial(model.fit, X, y))
            held, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            yield {"rows": n, "columns": p, "method": name, "fit": fit, "memory": (peak - held) / X.nbytes}


def auto() -> Iterator[Row]:
    """Seconds to fit the auto forest and the oblique forest, as the rows, the columns and the classes grow tenfold."""
    for n, p, classes in [
        (50_000, 20, 2),
        (500_000, 20, 2),
        (300, 5000, 2),
        (300, 50_000, 2),
        (5000, 30, 10),
        (5000, 30, 100),
    ]:
        X, y = synthetic(n, p, classes)
        for name, kind in {"auto": AutoForestClassifier, "oblique": ObliqueForestClassifier}.items():
            kind(5).fit(X[:300, :20], y[:300] % 2)
            fit = seconds(partial(kind(random_state=0).fit, X, y))
            yield {"rows": n, "columns": p, "classes": classes, "method": name, "seconds": fit}


def start() -> Iterator[Row]:
    """Seconds for a new process to import, fit iris and predict: with no compiled kernels, then with them."""
    script = "from {} import {} as F; from sklearn.datasets import load_iris as L; X, y = L(return_X_y=True); F().fit(X, y).predict(X)"  # noqa: E501
    kinds = {**OURS, "random forest": RandomForestClassifier}
    with tempfile.TemporaryDirectory() as cache:

        def launch(name: str) -> float:
            command = [sys.executable, "-c", script.format(kinds[name].__module__, kinds[name].__name__)]
            environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(cache, name))}
            return seconds(partial(subprocess.run, command, env=environment, check=True))

        turns = pd.DataFrame([{name: launch(name) for name in kinds} for _ in range(6)])
    for name in kinds:
        yield {"method": name, "first": turns[name][0], "later": turns[name][1:].median()}


PARTS = {part.__name__: part for part in (forests, treeple, ydf, threads, growth, scale, auto, start)}


def run(name: str, folder: Path) -> None:
    """Run one part, and write its rows as they come."""
    X, y = synthetic(300, 10)
    for kind in OURS.values():  # compile, or load what was compiled
        kind(10).fit(X, y).predict(X)
    rows = []
    with threadpool_limits(1):
        for row in PARTS[name]():
            rows.append(row)
            pd.DataFrame(rows).to_csv(folder / f"speed_{name}.csv", index=False, float_format="%.4g")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:] or PARTS:
        run(name, Path(__file__).parent)
        print(name, flush=True)
