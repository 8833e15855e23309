"""The results file: what is reused, what survives, and what is refused."""

import importlib
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import ExtraTreeClassifier

from rotobl.study import compare
from rotobl.study.fingerprint import fingerprint
from rotobl.study.folds import Fold
from rotobl.study.results_file import Store
from rotobl.study.scoring import Outcome
from rotobl.study.trials import Trial

X, Y = load_iris(return_X_y=True)
STUDY = {"estimators": {"tree": ExtraTreeClassifier()}, "datasets": {"iris": (X, Y)}}
TIMES = ["fit_time", "predict_time"]
SCRIPT = """
import os, resource, sys
from sklearn.datasets import load_iris
from sklearn.tree import ExtraTreeClassifier
from rotobl.study import compare
from rotobl.study.trials import Trial
run = Trial.run
{}
compare(dict(tree=ExtraTreeClassifier()), dict(iris=load_iris(return_X_y=True)), results=sys.argv[1])
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


@pytest.fixture
def fits(monkeypatch):
    """The folds that were really run."""
    seen, run = [], Trial.run
    monkeypatch.setattr(Trial, "run", lambda self, fold: seen.append(fold) or run(self, fold))
    return seen


def interrupted(path, sabotage):
    return subprocess.run([sys.executable, "-c", SCRIPT.format(sabotage), path], capture_output=True, text=True)


def assert_uninterrupted(found):
    whole = compare(**STUDY)
    assert found.scores.drop(columns=TIMES).equals(whole.scores.drop(columns=TIMES))
    assert found.predictions.equals(whole.predictions)


@posix
def test_resumes_after_kill_9(tmp_path, fits):
    kill = "Trial.run = lambda self, fold: os.kill(os.getpid(), 9) if fold[:2] == (1, 7) else run(self, fold)"
    assert interrupted(tmp_path / "r", kill).returncode == -9
    found = compare(**STUDY, results=tmp_path / "r")
    assert len(fits) == 13 and [path.name for path in tmp_path.iterdir()] == ["r"]
    assert_uninterrupted(found)


@posix
def test_resumes_after_a_full_disk(tmp_path, fits):
    process = interrupted(tmp_path / "r", "resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))")
    assert "OSError: Cannot use the results file" in process.stderr
    found = compare(**STUDY, results=tmp_path / "r")
    assert 0 < len(fits) < 30
    assert_uninterrupted(found)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, 0),
        ({"estimators": {"renamed": ExtraTreeClassifier()}, "datasets": {"copy": (np.asfortranarray(X), Y)}}, 0),
        ({"scoring": "auc"}, 0),
        ({"repeats": 2}, 2),
        ({"estimators": {"tree": ExtraTreeClassifier(max_depth=2)}}, 2),
        ({"datasets": {"iris": (X + np.eye(150, 4, -70), Y)}}, 2),
        ({"datasets": {"iris": (X, Y + 1)}}, 2),
        ({"datasets": {"iris": (X, Y, np.arange(150))}}, 2),
        ({"random_state": 1}, 2),
        ({"folds": 3}, 3),
        ({"scoring": ["auc", "f1_macro"]}, 0),
        ({"scoring": lambda model, X, y: model.get_depth()}, 2),
        ({"rerun": "tree"}, 2),
        ({"sizes": [1]}, 2),
    ],
)
def test_only_what_changed_is_run_again(change, expected, tmp_path, fits):
    study = STUDY | {"folds": 2, "repeats": 1, "results": tmp_path / "r"}
    compare(**study)
    compare(**study | change)
    assert len(fits) - 2 == expected


def test_a_new_library_version_is_a_new_method(monkeypatch):
    before = fingerprint(GaussianNB())
    monkeypatch.setattr(sklearn, "__version__", "99")
    assert fingerprint(GaussianNB()) != before


def test_fingerprints_see_what_repr_hides():
    def defined(source):
        exec(source, scope := {"__name__": "__main__"})
        return scope["it"]

    def things():
        yield from (FunctionTransformer(lambda X, k=k: X * k) for k in (1, 2))
        yield from (defined(f"K = {k}\nit = lambda X: X * K") for k in (1, 2))
        yield from (defined(f"def f(): return {k}\nclass it:\n def fit(self): f()")() for k in (1, 2))
        yield from (make_pipeline(GaussianNB(priors=np.eye(5000, 1, -k))) for k in (2000, 2001))
        yield from (FrozenEstimator(ExtraTreeClassifier(random_state=0).fit(X[k:], Y[k:])) for k in (0, 60))
        yield from (ExtraTreeClassifier(random_state=np.random.RandomState(k)) for k in (0, 1))
        yield from (ExtraTreeClassifier(max_features=k) for k in (1, 1.0))
        yield from (pd.DataFrame({"a": v}) for v in ([1, "b"], ["1", "b"], pd.Categorical(["1", "b"])))

    prints = list(map(fingerprint, things()))
    assert len(set(prints)) == len(prints) and prints == list(map(fingerprint, things()))


nested = st.recursive(st.none() | st.integers(0, 2) | st.text("1,(", max_size=2) | st.binary(max_size=1), st.lists)


@given(nested, nested)
def test_fingerprints_agree_with_equality(a, b):
    assert (fingerprint(a) == fingerprint(b)) == (a == b)


def execute(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("a,b\n1,2\n"), "not a rotobl results file"),
        (lambda path: execute(path, "PRAGMA journal_mode = WAL; CREATE TABLE folds (a)"), "not a rotobl results file"),
        (lambda path: (Store(path).close(), execute(path, "PRAGMA user_version = 2")), "newer"),
        (lambda path: (Store(path).close(), path.write_bytes(path.read_bytes()[:200])), "damaged"),
    ],
)
def test_other_files_are_refused_and_left_alone(make, message, tmp_path):
    make(path := tmp_path / "r")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        compare(**STUDY, results=path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_format_1_opens(tmp_path):
    """The file holds naive Bayes on two folds of iris, scored by accuracy, AUC and macro F1."""
    path = shutil.copy(Path(__file__).parent / "stored" / "results-1.sqlite", tmp_path)
    with closing(sqlite3.connect(path)) as db:
        keys = [key for (key,) in db.execute("SELECT key FROM folds ORDER BY fold")]
    even = np.arange(150) % 2 == 0
    with closing(Store(path)) as store:
        for key, test in zip(keys, [even, ~even], strict=True):
            outcome, model = store.get(key), GaussianNB().fit(X[~test], Y[~test])
            assert np.array_equal(outcome.prediction, model.predict(X[test]))
            assert np.allclose(outcome.probability, model.predict_proba(X[test]))
            assert outcome.scores["f1_macro"] > 0.9


def n_rows(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("SELECT count(*) FROM folds").fetchone()[0]


@pytest.mark.parametrize("writable", [True, False])
def test_an_old_file_keeps_its_rows_and_vouches_for_none(writable, tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).parent / "stored" / "results-1.sqlite", tmp_path))
    execute(path, "PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    monkeypatch.setattr("rotobl.study.results_file._can_write", lambda path: writable)
    even = np.arange(150) % 2 == 0
    with nullcontext() if writable else pytest.warns(UserWarning, match="2 new folds will not be stored"):
        found = compare({"bayes": GaussianNB()}, {"iris": (X, Y)}, folds=[(~even, even), (even, ~even)], results=path)
    assert found.reused == 0 and list(tmp_path.iterdir()) == [path]
    assert (n_rows(path), path.read_bytes()[18]) == (4, 1) if writable else path.read_bytes() == before


def test_reuse_is_counted_and_said(tmp_path, capsys):
    compare(**STUDY, folds=2, repeats=1, results=tmp_path / "r")
    assert compare(**STUDY, folds=2, repeats=3, results=tmp_path / "r").reused == 2
    assert "Reused 2 of 6 folds" in capsys.readouterr().err


@pytest.mark.parametrize("old", [False, True])
def test_many_writers_may_start_at_once(old, tmp_path):
    path, together = tmp_path / "r", threading.Barrier(6)
    if old:
        Store(path).close()
        execute(path, "PRAGMA journal_mode = WAL")

    def write(number):
        together.wait()
        with closing(Store(path)) as store:
            outcome = Outcome(0, 0, np.zeros(1), None, None, {}, [])
            store.put(bytes([number]), "", "", Fold(0, number, Y, Y), outcome)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    assert n_rows(path) == 6 and list(tmp_path.iterdir()) == [path]


# In each, `VALUE` is what the user edits, and `helper` is a module of theirs that holds `K = VALUE`.
EDITS = {
    "constant": "K = VALUE\nclass It:\n def fit(self): return K",
    "dict": "K = {'a': [VALUE]}\nclass It:\n def fit(self): return K['a']",
    "class attribute": "class It:\n K = VALUE",
    "base class": "class Base:\n K = VALUE\nclass It(Base): pass",
    "property": "class It:\n @property\n def k(self): return VALUE",
    "static method": "class It:\n @staticmethod\n def k(*, k=VALUE): return k",
    "dataclass": "import dataclasses as d\n@d.dataclass\nclass C:\n k: int = VALUE\nclass It:\n def fit(self): C()",
    "enum": "import enum\nclass C(enum.Enum):\n K = VALUE\nclass It:\n def fit(self): return C.K",
    "cached": "import functools\n@functools.cache\ndef k(): return VALUE\nclass It:\n def fit(self): k()",
    "compiled": "import numba\n@numba.njit\ndef k(): return VALUE\nclass It:\n def fit(self): k()",
    "decorated": "import contextlib as c\n@c.contextmanager\ndef k(): yield VALUE\nclass It:\n def fit(self): k()",
    "versioned": "__version__ = '1'\nclass It:\n def fit(self): return VALUE",
    "module": "import helper\nclass It:\n def fit(self): return helper.K",
    "late import": "class It:\n def fit(self):\n  from helper import K",
    "named import": "import importlib\nclass It:\n def fit(self): importlib.import_module('helper').K",
    "indirect": "import helper\nclass It:\n def fit(self): return getattr(helper, 'K')",
}


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Run source code as a module or as a notebook's cell, and give the object that it defines."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in ("mine", "helper"):
            sys.modules.pop(name, None)

    def define(source, value, in_a_file):
        forget()
        source = source.replace("VALUE", str(value))
        (tmp_path / "helper.py").write_text(f"K = {value if 'helper' in source else 0}")
        (tmp_path / "mine.py").write_text(source)
        importlib.invalidate_caches()
        if in_a_file:
            return importlib.import_module("mine").It()
        exec(source, scope := {"__name__": "__main__"})
        return scope["It"]()

    yield define
    forget()


@pytest.mark.parametrize("in_a_file", [True, False])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_changes_the_fingerprint_and_nothing_else_does(define, edit, in_a_file):
    first, same, edited = (fingerprint(define(EDITS[edit], value, in_a_file)) for value in (1, 1, 2))
    assert first == same != edited


@pytest.mark.parametrize("edit", ["constant", "module", "late import"])
def test_code_that_was_edited_but_not_reloaded_does_not_pass_for_the_new(define, edit, tmp_path):
    stale = define(EDITS[edit], 1, in_a_file=True)
    fingerprint(stale)
    for path in tmp_path.glob("*.py"):
        path.write_text(path.read_text().replace("1", "2"))
    assert fingerprint(stale) != fingerprint(define(EDITS[edit], 2, in_a_file=True))
