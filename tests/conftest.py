"""Settings that every test shares."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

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
