"""The documentation as a reader meets it: links lead somewhere, pictures have words, and copied code runs.

These tests read the notebooks, and need no Quarto. `check_site.py` looks at the built pages.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from fastcore.nbio import read_nb
from nbdev.processors import FilterDefaults

ROOT = Path(__file__).parents[1]
NBS = ROOT / "nbs"
PAGES = {
    path.relative_to(NBS).as_posix(): json.loads(path.read_text("utf-8"))["cells"]
    for path in sorted(NBS.rglob("*.ipynb"))
    if ".ipynb_checkpoints" not in path.parts
}
SHELL_BLOCK = re.compile(r"```sh\n(.*?)```", re.DOTALL)


def source(cell):
    return "".join(cell["source"])


def prose(page):
    return "\n".join(source(cell) for cell in PAGES[page] if cell["cell_type"] == "markdown")


def is_shown(cell):
    return cell["cell_type"] == "code" and not re.search(r"^#\| (hide|echo: false)", source(cell), re.MULTILINE)


def test_the_sidebar_lists_every_page_once():
    listed = re.findall(r"- (\S+\.ipynb)", (NBS / "sidebar.yml").read_text("utf-8"))
    assert sorted(listed) == sorted(PAGES)


def test_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]+)(?:#[\w.-]+)?\)", prose(page))]
    assert len(links) > len(PAGES)
    assert [(page, link) for page, link in links if not (NBS / page).parent.joinpath(link).exists()] == []


def test_every_picture_has_alt_text():
    def draws(cell):
        return any("image/png" in output.get("data", {}) for output in cell.get("outputs", []))

    pictures = [(page, source(cell)) for page, cells in PAGES.items() for cell in cells if draws(cell)]
    assert len(pictures) > 50
    assert [page for page, code in pictures if "#| fig-alt:" not in code] == []


def test_every_described_picture_has_been_drawn():
    cells = [(page, cell) for page in PAGES for cell in PAGES[page] if source(cell).startswith("#| fig-alt")]
    assert [page for page, cell in cells if not cell["outputs"]] == []
    for _, cell in cells:  # Quarto reads the line as YAML, in which a bare colon is an error.
        assert isinstance(yaml.safe_load(source(cell).splitlines()[0].removeprefix("#| "))["fig-alt"], str)


@pytest.mark.parametrize("page", ["index.ipynb", *(page for page in PAGES if page.startswith("tutorials/"))])
def test_a_tutorial_shows_every_name_that_it_uses(page):
    code = "\n".join(source(cell) for cell in PAGES[page] if is_shown(cell))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
    done = subprocess.run(command, input=code, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout


def test_a_forests_page_has_its_signature_its_parameters_and_its_code():
    notebook = read_nb(NBS / "rotation_forest.ipynb")
    FilterDefaults()(notebook)
    page = "\n".join(cell.source for cell in notebook.cells)
    assert "Module: `rotobl.rotation_forest`" in page
    assert "class RotationForestClassifier(n_estimators=100, *, " in page
    assert "{#RotationForestClassifier.group_size .parameter}" in page
    assert "def _grower(" in page
    assert "__doc__" not in page


# The spectra tutorial runs its own shell blocks, to show what they print.
WITH_COMMANDS = [
    page
    for page, cells in PAGES.items()
    if page.startswith("tutorials/") and SHELL_BLOCK.search(prose(page)) and "run_next()" not in str(cells)
]


@pytest.mark.parametrize("page", WITH_COMMANDS)
def test_a_tutorials_commands_run_in_an_empty_folder(page, tmp_path):
    "A reader runs the Python that comes before the commands, with any line in the prose that saves a table."
    python = []
    for cell in PAGES[page]:
        python += [source(cell)] if is_shown(cell) else re.findall(r"`([^`\n]+\.to_csv\([^`\n]+)`", source(cell))
        if SHELL_BLOCK.search(source(cell)):
            break
    subprocess.run([sys.executable, "-c", "\n".join(python)], cwd=tmp_path, check=True)
    commands = [f'rotobl() {{ "{sys.executable}" -m rotobl "$@"; }}', *SHELL_BLOCK.findall(prose(page))]
    done = subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "failed" not in done.stderr


def test_the_other_commands_name_files_that_exist():
    "Those install the package, run every test or repeat a study, which no test can wait for."
    commands = "\n".join(block for page in PAGES for block in SHELL_BLOCK.findall(prose(page)))
    paths = re.findall(r"\b(?:nbs|tests)/[\w./]+", commands)
    assert "tests/check.py" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_wheel_holds_every_package_and_works_outside_the_checkout(tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT / "rotobl", checkout / "rotobl", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "setup.py", "settings.ini", "MANIFEST.in", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, checkout)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=checkout, check=True, capture_output=True)
    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")

    def files(folder):
        return {path.relative_to(folder) for path in (folder / "rotobl").rglob("*") if path.is_file()}

    assert files(tmp_path / "installed") == {path for path in files(checkout) if "website" not in path.parts}
    code = "import rotobl; [getattr(rotobl, name) for name in rotobl.__all__]; print(rotobl.__file__)"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert Path(printed.strip()).is_relative_to(tmp_path / "installed")
