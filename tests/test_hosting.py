"""rotobl shares its process with other code, and keeps its compiled kernels on a disk that it cannot trust."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rotobl


def start(code, folder=None, **environment):
    "A new Python process that runs `code`."
    command, pipe = [sys.executable, "-B", "-c", code], subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, env=os.environ | environment, stdout=pipe, stderr=pipe, text=True)


def output(process):
    "What `process` writes to its two streams."
    out, err = process.communicate()
    assert process.returncode == 0, err
    return out, err


def test_importing_loads_no_plotting_and_compiles_nothing():
    code = "import sys; from rotobl import *; print(ObliqueForestClassifier.__name__, 'matplotlib' in sys.modules)"
    assert output(start(code)) == ("ObliqueForestClassifier False\n", "")


def test_other_peoples_functions_compile_even_without_a_module():
    code = "import numba, rotobl.tree; print(numba.njit(eval('lambda x: 2 * x', {}))(21))"
    assert output(start(code)) == ("42\n", "")


THREAD_LIMITS = """
import threading
import rotobl
from threadpoolctl import ThreadpoolController

forest = rotobl.ObliqueForestClassifier(2)
blas = ThreadpoolController().select(user_api="blas")
counts = lambda: print(*{library["num_threads"] for library in blas.info()})
counts()
fitted, finished = threading.Event(), threading.Event()
worker = threading.Thread(target=lambda: [forest.fit([[0], [1]], [0, 1]), fitted.set(), finished.wait()], daemon=True)
worker.start()
assert fitted.wait(300)
counts()
with blas.limit(limits=1):
    counts()
finished.set()
"""


def test_a_fit_in_another_thread_leaves_the_users_thread_limits_working():
    counts = output(start(THREAD_LIMITS, OMP_NUM_THREADS="2", OPENBLAS_NUM_THREADS="2"))[0].split()
    if counts[:1] != ["2"]:
        pytest.skip("BLAS does not start with two threads here")
    assert counts == ["2", "2", "1"]


# A kernel that compiles in a moment, and takes a step from another file.
STEP = "from .compiling import step\n\n@step\ndef scaled(x):\n    return 2 * x\n"
KERNEL = "from .compiling import kernel\nfrom .inner import scaled\n\n@kernel\ndef outer(x):\n    return scaled(x)\n"
CALL = "from rotobl.engine.outer import outer; print(outer(21))"


@pytest.fixture
def site(tmp_path):
    "A folder with a copy of the package that holds that kernel."
    shutil.copytree(Path(rotobl.__file__).parent, tmp_path / "rotobl", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "rotobl/engine/inner.py").write_text(STEP)
    (tmp_path / "rotobl/engine/outer.py").write_text(KERNEL)
    return tmp_path


def start_call(site, before="", cache="cache"):
    return start(before + CALL, site, **dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(site / cache)))


def call(site, **options):
    "The kernel's answer, and whether it had to be compiled."
    out, err = output(start_call(site, **options))
    return int(out), "compiling" in err


def test_processes_can_share_an_empty_cache_and_only_the_first_ones_compile(site):
    assert [output(process)[0] for process in [start_call(site), start_call(site)]] == ["42\n", "42\n"]
    assert call(site) == (42, False)


def test_an_edit_to_a_step_reaches_the_kernels_that_inline_it(site):
    assert call(site) == (42, True)
    (site / "rotobl/engine/inner.py").write_text(STEP.replace("2 * x", "3 * x"))
    assert call(site) == (63, True)


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_cache_is_compiled_again_and_mended(site, ending):
    call(site)
    (file,) = site.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[:30])
    assert [call(site), call(site)] == [(42, True), (42, False)]


@pytest.mark.skipif(sys.platform == "win32", reason="fills the disk with setrlimit")
def test_a_full_disk_costs_only_a_compilation(site):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "
    assert [call(site, before=full), call(site)] == [(42, True), (42, True)]


def test_an_install_with_nowhere_to_cache_still_works(site):
    (site / "rotobl/engine/__pycache__").touch()  # A file in the folder's place stops even an administrator.
    assert call(site, cache="rotobl/engine/__pycache__/cache") == (42, True)


def test_a_forests_kernels_are_all_cached():
    code = "import rotobl; print(rotobl.RotationForestClassifier(2).fit([[0], [1]], [0, 1]).predict([[1]]))"
    assert output(start(code))[1].count("compiling") <= 1
    assert output(start(code)) == ("[1]\n", "")
