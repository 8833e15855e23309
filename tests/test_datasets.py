"""The named tables, from a folder and from OpenML."""

import gzip
import threading
from http.client import IncompleteRead
from importlib import resources
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rotobl import datasets


@pytest.fixture
def serve(monkeypatch):
    """Make `fetch_openml` answer with the given table."""

    def serve(data, target):
        monkeypatch.delenv("ROTOBL_DATA", raising=False)
        answer = SimpleNamespace(data=data, target=target)
        monkeypatch.setattr(sklearn.datasets, "fetch_openml", lambda **_: answer)

    return serve


@pytest.mark.parametrize("name", datasets.UCI + datasets.MENZE)
def test_tables_have_their_published_width(data_folder, name):
    X, y, groups = datasets.load(name)
    assert X.shape == (len(y), datasets._OPENML[name][1]) and groups is None
    assert {str(dtype) for dtype in X.dtypes} <= {"float64", "category"} and {type(label) for label in y} == {str}


def test_anneal_has_no_gaps(data_folder):
    X = datasets.load("anneal").X
    assert not X.isna().any(axis=None) and (X == "?").sum().sum() == 22_175


@pytest.mark.parametrize(("name", "error"), [("sonar", 12.31), ("wine", 31.2)])
def test_the_folds_give_the_reference_error(data_folder, name, error):
    table = datasets.load(name)
    svm = make_pipeline(StandardScaler(), SVC(C=10))
    scores = cross_val_score(svm, table.X.to_numpy(), table.y, cv=datasets.reference_folds(table))
    assert 100 * (1 - scores.mean()) == pytest.approx(error, abs=0.005)


@pytest.mark.parametrize("name", ["zoo", "anneal"])
def test_openmls_recorded_answers_match_the_files(data_folder, monkeypatch, name):
    """The real `fetch_openml`, on the responses that scikit-learn keeps for its own tests."""
    expected, number = datasets.load(name), datasets._OPENML[name][0]
    recorded = resources.files("sklearn.datasets") / "tests" / "data" / "openml" / f"id_{number}"
    if not recorded.is_dir():
        pytest.skip("this scikit-learn ships without its recorded responses")

    def answer(url, *_, **__):
        start = "api-v1-jdf" if "features" in url else "api-v1-jdq" if "qualities" in url else "api-v1-jd-"
        start = start if "json" in url else "data-"
        return gzip.open(next(path for path in recorded.iterdir() if path.name.startswith(start)))

    monkeypatch.delenv("ROTOBL_DATA")
    monkeypatch.setattr("sklearn.datasets._openml._open_openml_url", answer)
    monkeypatch.setattr("sklearn.datasets._openml.get_data_home", lambda **_: "unused")
    X, y, _ = datasets.load(name)
    assert list(map(str, X.dtypes)) == list(map(str, expected.X.dtypes))
    rows = {tuple(row) for row in expected.X.assign(y=expected.y).to_numpy()}
    assert all(tuple(row) in rows for row in X.assign(y=y).to_numpy())  # The recorded anneal is an excerpt.


def test_tecator_from_openml_gets_its_classes_and_groups(data_folder, serve):
    expected = datasets.load("tecator")
    serve(expected.X.assign(moisture=1.0), pd.read_csv(data_folder / "spectra" / "tecator.groups.csv")["fat"])
    X, y, groups = datasets.load("tecator")
    assert X.equals(expected.X) and list(y) == list(expected.y)
    assert np.array_equal(groups, expected.groups)


def test_a_download_loses_its_identifiers_or_is_refused(serve):
    numbers, labels = pd.DataFrame(np.eye(166)).add_prefix("f"), pd.Series(["0", "1"] * 83, dtype="category")
    serve(numbers.assign(molecule_name="m", conformation_name="c"), labels)
    assert datasets.load("musk").X.equals(numbers)
    serve(numbers.assign(ID=1), labels)
    with pytest.raises(ValueError, match="167 predictors"):
        datasets.load("musk")


def test_no_source_says_what_to_do(monkeypatch):
    def offline(**_):
        raise URLError("no route")

    monkeypatch.delenv("ROTOBL_DATA", raising=False)
    monkeypatch.setattr(sklearn.datasets, "fetch_openml", offline)
    for name in ["sonar", "coffee"]:
        with pytest.raises(OSError, match="Set ROTOBL_DATA"):
            datasets.load(name)


@pytest.mark.parametrize("error", [IncompleteRead(b""), EOFError("cut short"), ValueError("checksum"), KeyError("url")])
def test_any_broken_download_says_what_to_do(monkeypatch, error):
    monkeypatch.delenv("ROTOBL_DATA", raising=False)
    monkeypatch.setattr(sklearn.datasets, "fetch_openml", Mock(side_effect=error))
    with pytest.raises(OSError, match=r"Could not download 'sonar'.*Set ROTOBL_DATA"):
        datasets.load("sonar")


def test_a_stalled_download_is_given_up(monkeypatch):
    released = threading.Event()
    monkeypatch.delenv("ROTOBL_DATA", raising=False)
    monkeypatch.setattr(sklearn.datasets, "fetch_openml", lambda **_: released.wait(30))
    monkeypatch.setattr(datasets, "DOWNLOAD_SECONDS", 0.05)
    with pytest.raises(OSError, match="did not arrive"):
        datasets.load("sonar")
    released.set()
