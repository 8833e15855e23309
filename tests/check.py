"""Run every check: lint, types, the exports, the tests with their coverage, and the notebooks themselves."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
QUICK = ["ruff check .", "ruff format --check .", "mypy"]
SLOW = ["nbdev-test --n-workers 1 --cell-timeout 600", "pytest -q --cov=rotobl"]


def passes(command):
    done = subprocess.run(command.split(), cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(f"$ {command}\n{done.stdout}", flush=True)
    return done.returncode == 0


def exports_match():
    def modules():
        return {str(path.relative_to(ROOT)): path.read_bytes() for path in (ROOT / "rotobl").rglob("*.py")}

    before, exported = modules(), passes("nbdev-export")
    if stale := sorted(name for name, source in modules().items() if before.get(name) != source):
        print(f"These modules did not match their notebooks, and have now been exported: {stale}")
    return exported and not stale


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(2) as pool:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(NUMBA_CACHE_DIR=cache, OMP_NUM_THREADS="1")
        results = {"exports": exports_match()}
        results |= zip(SLOW + QUICK, pool.map(passes, SLOW + QUICK), strict=True)
    failed = [name for name, passed in results.items() if not passed]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
