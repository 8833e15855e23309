"""Saved models: the same bits back, files from every release, and files that cannot be trusted."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kept_models import CASES, METHODS, answers, fitted, mixed, stored_answers, stored_models
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from rotobl import C45Classifier, ObliqueForestClassifier, RotationForestClassifier, load, save
from rotobl.storage import archive, estimators

X, Y = mixed()
ATTRIBUTES = ["feature_names_in_", "mixture_", "oob_score_", "oob_prediction_", "oob_decision_function_"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rotobl"


def public_names(model):
    return {name for name in dir(model) if not name.startswith("_") and hasattr(model, name)} - {"held_out_intervals_"}


@pytest.mark.parametrize("name", CASES)
def test_the_same_bits_come_back(name, path):
    model, table = fitted(name), CASES[name][1]
    save(model, path)
    back, first = load(path), path.read_bytes()
    assert public_names(back) == public_names(model) and repr(back) == repr(model)
    found = answers(back, table)
    for key, expected in answers(model, table).items():
        np.testing.assert_array_equal(found[key], expected, strict=True, err_msg=key)
    for attribute in ATTRIBUTES:
        np.testing.assert_array_equal(getattr(back, attribute, 0), getattr(model, attribute, 0), strict=True)
    np.testing.assert_allclose(*(getattr(each, "feature_importances_", 0) for each in (back, model)), rtol=1e-12)
    save(back, path)
    assert path.read_bytes() == first


def test_every_kind_and_every_optional_part_has_a_case():
    documents = str([estimators.write_model(fitted(name)) for name in CASES])
    assert [kind for kind in estimators._KINDS if f"'kind': '{kind}'" not in documents] == []
    assert fitted("row-widths").widths_ and fitted("survival").curves_.departures
    assert len(fitted("auto-of-spectra").views_.spaces) > 1


@pytest.mark.parametrize(("name", "version", "file"), stored_models(), ids=lambda part: getattr(part, "suffix", part))
def test_stored_models_give_the_answers_of_their_release(name, version, file):
    "A model that has lost a method fails here. The tolerance is for another machine's round-off."
    expected = stored_answers(name, version)
    found = answers(load(file), CASES[name][1], METHODS.keys() & expected.keys())
    assert found.keys() == expected.keys()
    for key, values in found.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(values, expected[key], rtol=1e-6, atol=1e-9, err_msg=key)
        else:
            np.testing.assert_array_equal(values.astype(str), expected[key].astype(str), err_msg=key)


@given(st.sampled_from(["?", "i1", "u2", "i8", "u8", "f4", "U9", "S3", "O", "M8[D]"]), st.text(max_size=4))
def test_labels_and_names_are_intact(tmp_path_factory, dtype, text):
    y, path = np.array([0, 1] * 3), tmp_path_factory.mktemp("labels") / "model"
    y = np.array([text, text + "é"] * 3, object) if dtype == "O" else y.astype(dtype)
    table = pd.DataFrame({text: [text + "a", "dtype"] * 3})
    save(C45Classifier().fit(table, y), path)
    np.testing.assert_array_equal(load(path).predict(table), y, strict=True)
    assert list(load(path).feature_names_in_) == [text]


def test_a_loaded_forest_grows_on(path):
    forest = RotationForestClassifier(2, warm_start=True, bootstrap=True, keep_rotations=True, random_state=0)
    save(forest.fit(X, Y > 0), path)
    back, whole = load(path).set_params(n_estimators=4).fit(X, Y > 0), clone(forest).set_params(n_estimators=4)
    np.testing.assert_array_equal(back.predict_proba(X), whole.fit(X, Y > 0).predict_proba(X))
    np.testing.assert_array_equal(back.estimators_[0].rotation_, whole.estimators_[0].rotation_)


def test_parameters(path):
    given = {"class_weight": {np.int64(1): 2.0, 0: 1}, "categorical_features": np.array([1]), "max_depth": np.int8(3)}
    save(ObliqueForestClassifier(2, random_state=np.random.RandomState(0), **given).fit(X, 1 * (Y > 0)), path)
    back = load(path)
    assert (back.class_weight, back.categorical_features, back.max_depth) == ({1: 2, 0: 1}, [1], 3)
    document = archive.read_archive(path)
    del document["model"]["parameters"]["max_depth"]
    archive.write_archive(document, path)
    assert load(path).max_depth is None


def test_what_cannot_be_saved_is_named(path):
    with pytest.raises(ValueError, match="DecisionTreeClassifier cannot"):
        save(RotationForestClassifier(1, estimator=DecisionTreeClassifier()).fit(X, Y > 0), path)
    with pytest.raises(ValueError, match="StandardScaler cannot"):
        save(make_pipeline(StandardScaler(), C45Classifier()), path)
    with pytest.raises(NotFittedError):
        save(C45Classifier(), path)
    assert not path.exists()


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*model\.rotobl"):
        save(fitted("c45"), path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_damage_is_named(path, monkeypatch):
    save(fitted("c45"), path)
    whole = path.read_bytes()
    faults = [
        ("not a rotobl model", b"a,b\n"),
        ("cut short", whole[:10]),
        ("cut short", whole[:-1]),
        ("altered", whole + b"\n"),
        ("altered", whole[:-40] + bytes([whole[-40] ^ 1]) + whole[-39:]),
        ("format 99, newer", whole[:8] + bytes([99]) + whole[9:]),
        ("too large", whole + bytes(100)),
    ]
    monkeypatch.setattr(archive, "MAX_BYTES", len(whole) + 50)
    for message, content in faults:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            load(path)


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_fuzzed_files_are_refused_or_safe(tmp_path):
    script = Path(__file__).with_name("fuzz_models.py")
    subprocess.run([sys.executable, script, "20", tmp_path / "model"], check=True, timeout=240)
