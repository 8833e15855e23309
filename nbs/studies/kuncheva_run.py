"""The experiments of Kuncheva and Rodríguez (2007): `python nbs/studies/kuncheva_run.py`, or add `--help`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import permutations
from typing import Any

import pandas as pd
from experiments import Run, errors, main
from sklearn.base import clone

from rotobl import datasets
from rotobl.baselines import kuncheva_methods
from rotobl.diagnostics import kappa_error
from rotobl.statistics import average_ranks, dominance, friedman, nemenyi, win_draw_loss
from rotobl.study import Comparison
from rotobl.study.folds import make_folds, make_problem

PROJECTIONS = {"tree": "original", "rotation_random": "dense", "rotation_sparse_random": "sparse"}


@cache
def tables(run: Run) -> dict[str, datasets.Dataset]:
    "The 32 sets."
    if run.tiny:
        return {name: datasets.bundled()[name] for name in ["iris", "wine"]}
    return {name: datasets.load(name) for name in datasets.UCI}


def methods(run: Run, names: Iterable[str] = (), size: int = 10, prune: bool = True) -> dict[str, Any]:
    "The named methods, or all ten. They are left unseeded, so that `compare` gives each fold its own seed."
    ten = kuncheva_methods(min(size, 3) if run.tiny else size, prune=prune, random_state=None)
    return {name: ten[name] for name in names or ten}


def projections(run: Run, prune: bool) -> Comparison:
    "The tree and both random projections. An ensemble's first member serves as the single tree on projected data."
    return run.compare(methods(run, PROJECTIONS, prune=prune), tables(run), repeats=run.repeats, sizes=[1])


def ten_methods(run: Run) -> None:
    "Tables 3 and 4: wins, dominance and ranks."
    names = list(methods(run))
    others = methods(run, [name for name in names if name not in PROJECTIONS])
    found = projections(run, prune=True), run.compare(others, tables(run), repeats=run.repeats)
    scores = pd.concat([part.scores for part in found], ignore_index=True)
    error, wins = errors(scores)[names], win_draw_loss(scores, "accuracy", higher_is_better=True).wins
    standing = dominance(wins)[["dominance"]].assign(average_rank=average_ranks(error, higher_is_better=False))
    run.write("errors", error.assign(repeats=run.repeats))
    run.write("wins", wins.loc[names, names].rename_axis("winner"))
    run.write("dominance", standing.rename_axis("method"))


def sparsity(run: Run) -> None:
    "Section 3 and Table 2: sparse against dense projections, pruned and unpruned."
    rows = []
    for trees in ["pruned", "unpruned"]:
        found = projections(run, prune=trees == "pruned")
        single = pd.concat([found.scores.query("method == 'tree'"), found.by_size], ignore_index=True)
        for model, scores in {"ensemble": found.scores, "single": single}.items():
            error = errors(scores).round(9)
            wins = win_draw_loss(scores, "accuracy", higher_is_better=True, test_train_ratio=1 / (run.folds - 1)).wins
            rows += [
                (trees, model, PROJECTIONS[a], PROJECTIONS[b], (error[a] < error[b]).sum(), wins.loc[a, b])
                for a, b in permutations(PROJECTIONS, 2)
            ]
    table = pd.DataFrame(rows, columns=["trees", "model", "winner", "loser", "better", "significant"])
    run.write("sparsity", table.assign(repeats=run.repeats).set_index("trees"))


def diversity(run: Run) -> None:
    "Figure 1: kappa-error diagrams."
    pairs, summaries = {}, {}
    for name in tables(run) if run.tiny else ["audiology", "vowel-context"]:
        X, y, _ = tables(run)[name]
        for _, fold, train, test in make_folds(make_problem((X, y)), run.folds, repeats=1, seed=0):
            models = {
                PROJECTIONS[method]: model.set_params(random_state=fold).fit(X.iloc[train], y.iloc[train])
                for method, model in methods(run, ["rotation_random", "rotation_sparse_random"]).items()
            }
            diagram = kappa_error(models, X.iloc[test], y.iloc[test])
            pairs[name, fold] = diagram.pairs.set_index("model")[["kappa", "error"]].round(3)
            summaries[name, fold] = diagram.summary
    levels = ["dataset", "fold", "model"]
    run.write("kappa_pairs", pd.concat(pairs, names=levels).droplevel("fold"))
    run.write("kappa", pd.concat(summaries, names=levels).groupby(["dataset", "model"]).mean())


def sweep(run: Run, parameter: str, values: Callable[[int], Iterable[int]], method: str) -> pd.DataFrame:
    "A rotation forest's error on each set, for the `values` of `parameter` that suit its number of columns."
    forest, curves = methods(run)[method], {}
    for name, table in tables(run).items():
        n = table.X.shape[1]
        variants = {str(value): clone(forest).set_params(**{parameter: value}) for value in values(n) if value <= n}
        curves[name] = errors(run.compare(variants, {name: table}).scores).iloc[0]
    return pd.concat(curves, names=["dataset", parameter]).to_frame("error")


def group_size(run: Run) -> None:
    "Section 4: M from 1 to 10."
    run.write("group_size", sweep(run, "group_size", lambda n: range(1, 5 if run.tiny else 11), "rotation_pca"))


def group_count(run: Run) -> None:
    "Section 4: K from 1 to n, with PCA and with random projections."
    for name, method in {"group_count": "rotation_pca", "group_count_random": "rotation_sparse_random"}.items():
        run.write(name, sweep(run, "n_groups", lambda n: sorted({1, 2, 3, 5, 8, 12, 20, n}), method))


def ensemble_size(run: Run) -> None:
    "Figure 2: average ranks for L from 1 to 100, each from the first L members of one fit."
    four = methods(run, ["bagging", "adaboost", "random_forest", "rotation_pca"], size=100, prune=False)
    found, rows = run.compare(four, tables(run), sizes=range(1, four["bagging"].n_estimators + 1)), {}
    for size, scores in found.by_size.groupby("size"):
        error = errors(scores)
        overall, pairwise = friedman(error, higher_is_better=False), nemenyi(error, higher_is_better=False)
        against = pairwise.pvalues["rotation_pca"].drop("rotation_pca").add_prefix("p_")
        rows[size] = {**overall.ranks[list(four)], "p_friedman": overall.pvalue, **against}
    run.write("ensemble_size", pd.DataFrame(rows).T.rename_axis("size"))


def command(argv: Sequence[str] | None = None) -> None:
    "The command line."
    main("kuncheva", 15, [ten_methods, sparsity, diversity, ensemble_size, group_size, group_count], argv=argv)


if __name__ == "__main__":
    command()
