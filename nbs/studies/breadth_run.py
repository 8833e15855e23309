"""Time every public function but the default forests on a small and a large input, and write speed_breadth.csv."""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from timing import seconds

import rotobl
from rotobl import baselines, diagnostics, generators, importance, statistics
from rotobl.__main__ import main
from rotobl.inputs import Encoder
from rotobl.node_models.candidates import SETTINGS
from rotobl.projections import PROJECTIONS
from rotobl.spectra import Spectra
from rotobl.trust import Conformal, Novelty

Tasks = dict[str, Callable[[], Any]]


def files(X: Any, y: Any, folder: Path) -> Tasks:
    frame = pd.DataFrame(X).add_prefix("x").round(4).assign(kind=y.astype(str))
    frame.to_csv(folder / "table.csv", index=False)
    frame.to_parquet(folder / "table.parquet")
    frame.to_excel(folder / "table.xlsx", index=False)
    header = ["@relation table", *(f"@attribute {name} numeric" for name in frame), "@data"]
    (folder / "table.arff").write_text("\n".join([*header, frame.to_csv(index=False, header=False)]))
    table, model = str(folder / "table.csv"), str(folder / "table.rotobl")
    return {
        **{f"read_table, {path.suffix[1:]}": partial(rotobl.read_table, path) for path in sorted(folder.iterdir())},
        "rotobl FILE, 2 folds": partial(main, [table, "--folds", "2", "--repeats", "1"]),
        "rotobl fit": partial(main, ["fit", table, "--target", "kind", "--out", model]),
        "rotobl predict": partial(main, ["predict", model, table]),
    }


def fits(X: Any, y: Any) -> Tasks:
    published = {**baselines.PUBLISHED_OBLIQUE, "n_estimators": 10}
    estimators = {
        "Encoder": Encoder(),
        "Spectra": Spectra(derivative=2),
        "Novelty": Novelty(),
        "Conformal, 10 trees": Conformal(rotobl.ObliqueForestClassifier(10)),
        **{
            f"10 {name} rotations": rotobl.RotationForestClassifier(10, projection=name) for name in sorted(PROJECTIONS)
        },
        **{
            f"10 trees, {name} nodes": rotobl.ObliqueForestClassifier(node_model=name, **published) for name in SETTINGS
        },
        **{f"2007: {name}": method for name, method in baselines.kuncheva_methods().items()},
        **{f"2011: {name}": method for name, method in baselines.menze_methods().items()},
    }
    transform = {name: getattr(each, "fit_transform", each.fit) for name, each in estimators.items()}
    return {name: partial(method, X, y) for name, method in transform.items()}


def tools(X: Any, y: Any, folder: Path) -> Tasks:
    forest = rotobl.ObliqueForestClassifier(bootstrap=True, random_state=0).fit(X, y)
    on_rows = [diagnostics.kappa_error, diagnostics.error_curve, diagnostics.proximity, diagnostics.decision_boundary]
    on_rows += [importance.permutation_importance, importance.band_importance, importance.anova_importance]
    on_model = [diagnostics.tree_sizes, diagnostics.describe_tree, importance.impurity_importance]
    return {
        **{tool.__name__: partial(tool, forest, X, y) for tool in on_rows},
        **{tool.__name__: partial(tool, forest) for tool in on_model},
        "mds": diagnostics.proximity(forest, X, y).mds,
        "bias_variance, 10 trees": partial(diagnostics.bias_variance, rotobl.ObliqueForestClassifier(10), X, y),
        "attributions, 1% of the rows": partial(importance.attributions, forest, X[::100], X[:100]),
        "save": partial(rotobl.save, forest, folder / "forest.rotobl"),
        "load": partial(rotobl.load, folder / "forest.rotobl"),
    }


def comparisons(n_tables: int, folder: Path) -> Tasks:
    methods = {"bayes": GaussianNB(), **{f"depth {depth}": DecisionTreeClassifier(max_depth=depth) for depth in (1, 3)}}
    tables = {str(seed): generators.twonorm(60, 4, random_state=seed) for seed in range(n_tables)}
    run = partial(rotobl.compare, methods, tables, folds=5, repeats=1, progress=False)
    found = run()
    means = found.scores.pivot_table("accuracy", "dataset", "method")
    tests = [statistics.friedman, statistics.nemenyi, statistics.wilcoxon_holm]
    return {
        "compare": run,
        **{test.__name__: partial(test, means, higher_is_better=True) for test in tests},
        "win_draw_loss": partial(statistics.win_draw_loss, found.scores, "accuracy", higher_is_better=True),
        "report": partial(found.report, folder / "report.html"),
        "export": partial(found.export, folder / "paper"),
    }


def measure(n: int) -> dict[str, float]:
    X, y = generators.waveform(n, random_state=0)
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        folder = Path(name)
        tasks = files(X, np.array(y), folder) | fits(X, y) | tools(X, y, folder) | comparisons(n // 125, folder)
        return {task: seconds(call, 0.05) for task, call in tasks.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        measure(250)  # compiles
        table = pd.DataFrame({"small": measure(500), "large": measure(5000)})
    table.to_csv(Path(__file__).with_name("speed_breadth.csv"), index_label="task", float_format="%.4g")
