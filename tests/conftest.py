"""Settings that every test shares."""

import hashlib
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# numba's cache misses an edit to a callee in another file, so each state of the package gets its own.
SOURCES = sorted((Path(__file__).parents[1] / "rotobl").glob("*.py"))
DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir(), f"rotobl-numba-{DIGEST[:16]}")))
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
