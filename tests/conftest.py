"""Settings that every test shares."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from rotobl.__main__ import main

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def data_folder():
    """The folder of benchmark tables."""
    folder = os.environ.get("ROTOBL_DATA")
    if not folder:
        pytest.skip("ROTOBL_DATA does not name a folder of benchmark tables")
    return Path(folder)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """A function that runs `rotobl WORDS` in an empty folder, and returns its output or else its error."""

    def run(words, status=0):
        assert main(words.split()) == status
        out, err = capsys.readouterr()
        return err if status else out

    monkeypatch.chdir(tmp_path)
    return run
