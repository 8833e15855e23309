"""The experiments of Menze et al. (2011): `python nbs/studies/menze_run.py`, or add `--help`."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from experiments import Run, errors, main
from menze_tasks import as_table, by_kind
from sklearn.base import clone
from timing import seconds

from rotobl import diagnostics, generators, importance
from rotobl.baselines import menze_methods
from rotobl.datasets import Dataset
from rotobl.statistics import comparable_to_best, fold_table
from rotobl.statistics.wins import fold_ratio

EXAMPLES = ["sonar", "ionosphere", "coffee", "tecator"]  # for the sweeps and the offsets

kinds = cache(by_kind)


def tasks(run: Run, names: Sequence[str] = ()) -> dict[str, Dataset]:
    "The named tasks, or all of them."
    every = {name: table for tables in kinds(run.tiny).values() for name, table in tables.items()}
    return {name: every[name] for name in names} if names and not run.tiny else every


def methods(run: Run, seed: int | None = None) -> dict[str, Any]:
    "The nine methods. Without a seed, `compare` gives each fold its own."
    return menze_methods(10 if run.tiny else 300, random_state=seed)


def forests(run: Run, seed: int | None = None) -> dict[str, Any]:
    "The random forest, untuned, and the three oblique ones. All draw √P columns at a node."
    nine = methods(run, seed)
    oblique = {name: nine[name] for name in ["orf_rnd", "orf_lda", "orf_ridge"]}
    return {"rf": nine["rf"].estimator.set_params(max_features="sqrt"), **oblique}


def fitted(run: Run, table: Dataset, names: Sequence[str] = ("rf", "orf_ridge")) -> dict[str, Any]:
    "The named forests, fitted to a whole task."
    return {name: forests(run, 0)[name].fit(table.X, table.y, groups=table.groups) for name in names}


def nine_methods(run: Run) -> None:
    "Error and AUC, and which methods are best or comparable to the best."
    found = run.compare(methods(run), tasks(run), repeats=run.repeats, scoring=["accuracy", "auc"])
    kind_of, blocks = {name: kind for kind, tables in kinds(run.tiny).items() for name in tables}, {}
    for name, scores in found.scores.groupby("dataset", sort=False):
        block = {"error": errors(scores).iloc[0], "one_minus_auc": errors(scores, "auc").iloc[0]}
        for metric in ["accuracy", "auc"]:
            if (name, metric) not in found.pooled:  # Only the folds' own scores are tested.
                folds, ratio = fold_table(scores, metric), fold_ratio(scores)
                standing = comparable_to_best(folds, test_train_ratio=ratio, higher_is_better=True)
                block[f"comparable_{metric}"] = standing.table.comparable.astype(int)
        blocks[kind_of[name], name] = pd.DataFrame(block).loc[list(methods(run))]
    run.write("scores", pd.concat(blocks, names=["kind", "dataset", "method"]).assign(repeats=run.repeats))


def offsets(run: Run) -> None:
    "Error when each row is shifted by a random offset, in units of the columns' mean deviation."
    curves = {}
    for sigma in [0, 100] if run.tiny else [0, 0.3, 1, 3, 10, 30, 100]:
        shifted = {
            name: (*generators.random_offset(X, y, sigma * X.std().mean(), random_state=0), groups)
            for name, (X, y, groups) in tasks(run, EXAMPLES).items()
        }
        chance = {name: 100 * y.value_counts(normalize=True).min() for name, (_, y, _) in shifted.items()}
        curves[sigma] = errors(run.compare(forests(run), shifted).scores).assign(chance=pd.Series(chance))
    run.write("offsets", pd.concat(curves, names=["sigma"]))


def sweeps(run: Run) -> None:
    "Error against the number of trees, and against the size of the subspace."
    examples, sizes = tasks(run, EXAMPLES), [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300]
    by_size = run.compare(forests(run), examples, sizes=sizes).by_size
    run.write("trees", pd.concat({size: errors(rows) for size, rows in by_size.groupby("size")}, names=["trees"]))
    curves = {}
    for size in [2, 4] if run.tiny else [1, 2, 4, 8, 16, 32]:
        variants = {name: forest.set_params(max_features=size) for name, forest in forests(run).items()}
        curves[size] = errors(run.compare(variants, examples).scores)
    run.write("subspace", pd.concat(curves, names=["subspace"]))


def boundaries(run: Run) -> None:
    "Six decision boundaries on the Gaussian mixture, and their errors on new rows."
    X, y = generators.mixture(random_state=0)
    new = generators.mixture(200 if run.tiny else 20_000, random_state=1)
    six = {name: methods(run, 0)[name].fit(X, y) for name in ["cart", "rf", "adaboost", "orf_ridge", "svm"]}
    six["orf_tree"], rows = six["orf_ridge"].estimators_[0], {}
    for name, model in six.items():
        grid = diagnostics.decision_boundary(model, X, resolution=10 if run.tiny else 160).grid
        changes = np.flatnonzero(np.diff(grid.to_numpy().ravel(), prepend=0))  # Where the class flips, row by row
        frame = {"left": grid.columns[0], "right": grid.columns[-1], "bottom": grid.index[0], "top": grid.index[-1]}
        error = 100 * (1 - model.score(*new))
        rows[name] = {"error": error, **frame, "side": len(grid), "changes": " ".join(map(str, changes))}
    run.write("boundaries", pd.DataFrame.from_dict(rows, orient="index").rename_axis("method"))


def tree_sizes(run: Run) -> None:
    "The mean depth and number of leaves of each forest's trees."
    sizes = {
        name: diagnostics.tree_sizes(fitted(run, table, list(forests(run)))).table.groupby("model", sort=False).mean()
        for name, table in tasks(run).items()
    }
    run.write("tree_sizes", pd.concat(sizes, names=["dataset", "method"]))


def bias_variance(run: Run) -> None:
    "Each forest's error as squared bias plus variance, over ten halvings of each task."
    three = {name: forest for name, forest in forests(run, 0).items() if name != "orf_lda"}
    parts = {
        name: 100 * diagnostics.bias_variance(three, X, y, groups=groups, repeats=2 if run.tiny else 10).table
        for name, (X, y, groups) in tasks(run).items()
    }
    run.write("bias_variance", pd.concat(parts, names=["dataset", "method"]))


def importances(run: Run) -> None:
    "Gini, permutation and ANOVA importance, on spectra with planted bands and on real ones."
    spectra = {"planted": as_table(*generators.spectra(200, 10 if run.tiny else 100, random_state=0))}
    curves = {}
    for name, table in (spectra if run.tiny else spectra | tasks(run, ["tecator"])).items():
        X, y, groups = table
        rf = forests(run, 0)["rf"].set_params(scaling="none")  # The default would repair a shuffled channel.
        rf.fit(X, y, groups=groups)
        orf = fitted(run, table, ["orf_ridge"])["orf_ridge"]
        three = {
            "gini": importance.impurity_importance(rf),
            "permutation": importance.permutation_importance(rf, X, y, repeats=3),
            "anova": importance.anova_importance(orf, X, y),
        }
        curves[name] = pd.DataFrame({measure: found.values for measure, found in three.items()})
    run.write("importances", pd.concat(curves, names=["dataset", "channel"]))


def proximities(run: Run) -> None:
    "The variance that MDS of out-of-bag proximities explains on every spectral task, and the maps of one."
    explained, maps = {}, {}
    for name, table in kinds(run.tiny)["spectral"].items():
        for method, forest in fitted(run, table).items():
            found = diagnostics.proximity(forest, table.X, table.y).mds(6)
            explained[name, method] = 100 * found.explained
            if name == "tecator" or run.tiny:
                maps[name, method] = found.coordinates.round(3).set_axis(found.y)
    run.write("explained", pd.DataFrame(explained, range(1, 7)).T.rename_axis(["dataset", "method"]))
    run.write("maps", pd.concat(maps, names=["dataset", "method", "label"]))


def scaling(run: Run) -> None:
    "Seconds to fit and to predict against rows, subspace size and trees. Only on request: it needs a quiet machine."
    base, rows = {"rows": 50 if run.tiny else 2000, "subspace": 8, "trees": 2 if run.tiny else 40}, []
    new, _ = generators.threenorm(base["rows"], 64, random_state=1)
    for varied in base:
        for factor in [1, 2] if run.tiny else [0.5, 1, 2, 4, 8]:
            size = base | {varied: int(factor * base[varied])}
            X, y = generators.threenorm(size["rows"], 64, random_state=0)
            for name in ["rf", "orf_ridge"]:
                forest = clone(forests(run, 0)[name]).set_params(
                    n_estimators=size["trees"], max_features=size["subspace"]
                )
                calls = partial(forest.fit, X, y), partial(forest.predict, new)
                rows.append((varied, size[varied], name, *(seconds(call, budget=0.3) for call in calls)))
    run.write(
        "scaling", pd.DataFrame(rows, columns=["varied", "value", "method", "fit", "predict"]).set_index("varied")
    )


def command(argv: Sequence[str] | None = None) -> None:
    "The command line."
    usual = [nine_methods, offsets, boundaries, tree_sizes, importances, proximities, sweeps, bias_variance]
    main("menze", 10, usual, [scaling], argv)


if __name__ == "__main__":
    command()
