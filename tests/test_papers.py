"""The scripts that rerun both papers, on their tiny setting."""

import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from rotobl.baselines import Tuned, kuncheva_methods, menze_methods
from rotobl.datasets import Dataset, bundled
from rotobl.study.folds import make_folds, make_problem
from rotobl.study.trials import Trial

STUDIES = Path(__file__).parents[1] / "nbs/studies"


@pytest.fixture(autouse=True)
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(STUDIES)


def run(paper, folder, *experiments):
    "Run the tiny setting, and return a reader of its summaries."
    options = ["--tiny", "--out", str(folder), "--results", str(folder)]
    importlib.import_module(f"{paper}_run").command([*experiments, *options])
    return lambda name, index=0: pd.read_csv(folder / f"{paper}_{name}.csv", index_col=index)


def test_kuncheva(tmp_path, monkeypatch):
    read = run("kuncheva", tmp_path)
    errors, wins, standing = read("errors"), read("wins"), read("dominance")
    X, y, _ = bundled()["wine"]
    folds = [fold[2:] for fold in make_folds(make_problem((X, y)), 2, 2, 0)]
    accuracy = cross_val_score(kuncheva_methods()["tree"], X, y, cv=folds).mean()
    assert_allclose(errors.loc["wine", "tree"], 100 * (1 - accuracy), rtol=1e-4)
    assert list(wins) == list(pd.read_csv(STUDIES / "published_wins.csv", index_col=0))
    assert standing.dominance.to_dict() == (wins.sum(axis=1) - wins.sum()).to_dict()
    assert_allclose(standing.average_rank.mean(), 5.5)
    better = read("sparsity", [0, 1, 2, 3]).better["pruned", "ensemble", "sparse", "dense"]
    assert better == (errors.rotation_sparse_random < errors.rotation_random).sum()
    assert_allclose(read("ensemble_size").iloc[:, :4].sum(axis=1), [10, 10, 10])
    for name in ["group_count", "group_count_random"]:
        assert list(read(name).loc["iris"].n_groups) == [1, 2, 3, 4]
    assert len(read("kappa_pairs")) == 2 * 2 * 2 * 3  # sets, folds, projections, pairs of three trees

    monkeypatch.setattr(Trial, "run", lambda *_: pytest.fail("A stored fold was run again."))
    assert run("kuncheva", tmp_path, "ten_methods")("errors").equals(errors)


def test_menze(tmp_path):
    read = run("menze", tmp_path)
    scores = read("scores", [0, 1, 2])
    assert list(scores.loc["numerical", "ringnorm"].index) == list(menze_methods())
    assert scores.error["numerical", "ringnorm", "svm"] < 20
    assert scores.comparable_accuracy[scores.error.groupby("dataset").idxmin()].all()
    assert read("offsets", [0, 1]).rf[100, "ringnorm"] > read("offsets", [0, 1]).rf[0, "ringnorm"]
    assert_allclose(read("trees", [0, 1]).loc[10], read("offsets", [0, 1]).loc[0].drop(columns="chance"))
    parts = read("bias_variance")
    assert_allclose(parts["bias²"] + parts.variance, parts.error, rtol=1e-3)
    assert_allclose(read("importances").gini.sum(), 1, rtol=1e-3)
    assert (read("boundaries").error < 45).all()
    assert not (tmp_path / "menze_scaling.csv").exists()
    assert len(run("menze", tmp_path, "scaling")("scaling")) == 3 * 2 * 2


@pytest.mark.parametrize(("argv", "message"), [(["--tiny"], "needs --out"), (["tabel"], "called 'tabel'")])
def test_the_command_line_refuses(argv, message, capsys):
    with pytest.raises(SystemExit):
        importlib.import_module("kuncheva_run").command(argv)
    assert message in capsys.readouterr().err


def test_a_task_keeps_the_two_largest_classes_with_their_groups():
    table = Dataset(pd.DataFrame({"x": range(7)}), pd.Series(list("ccbbaaa")), np.arange(7) * 10)
    X, y, groups = importlib.import_module("menze_tasks").two_largest(table)
    assert (list(X.x), "".join(y), list(groups)) == ([2, 3, 4, 5, 6], "bbaaa", [20, 30, 40, 50, 60])


def test_tuning_keeps_replicates_together():
    rng = np.random.default_rng(0)
    X, groups = rng.normal(size=(200, 1)), np.repeat(np.arange(200), 3)
    y = (X[:, 0] > 0) ^ (rng.random(200) < 0.2)
    model = Tuned(KNeighborsClassifier(), {"n_neighbors": [1, 45]})
    assert model.fit(X[groups], y[groups]).best_params_ == {"n_neighbors": 1}  # A twin gives the answer away.
    assert model.fit(X[groups], y[groups], groups).best_params_ == {"n_neighbors": 45}
