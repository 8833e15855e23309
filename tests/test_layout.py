"""The package's rooms: imports go one way, notebooks mirror modules, and documented names exist."""

import ast
import importlib.util
import pkgutil
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import rotobl
from rotobl.engine.cache import compiled_sources
from rotobl.website.entries import public_names

PACKAGE = Path(rotobl.__file__).parent
NOTEBOOKS = Path(__file__).parents[1] / "nbs"
# A room may import only from those before it.
ROOMS = [
    "plotting", "engine", "inputs", "tree", "node_models", "projections", "c45", "forest", "rotation_forest",
    "oblique_forest", "spectra", "baselines", "auto", "survival", "trust", "storage", "files", "datasets", "generators",
    "statistics", "diagnostics", "importance", "report", "study", "cli", "__main__", "website",
]  # fmt: skip


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


PATHS = {module_name(path): path for path in PACKAGE.rglob("*.py") if path.name != "_modidx.py"}
TREES = {name: ast.parse(path.read_text("utf-8")) for name, path in PATHS.items()}


def imported_names(module):
    "Each name that `module` imports from the package, with the module that it comes from."
    package = module if PATHS[module].name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names if origin in PATHS else ():
                inner = f"{origin}.{alias.name}"
                yield alias.name, inner if inner in PATHS else origin


IMPORTS = {module: {origin for _, origin in imported_names(module)} - {"rotobl"} for module in PATHS}


@pytest.mark.parametrize("module", sorted(PATHS.keys() - {"rotobl"}))
def test_a_module_imports_only_from_its_own_room_and_earlier_ones(module):
    def room(name):
        return ROOMS.index(name.split(".")[1])

    assert [origin for origin in IMPORTS[module] if room(origin) > room(module)] == []


def test_imports_make_no_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == PATHS.keys()


def test_notebooks_mirror_modules():
    elsewhere = {"rotobl": "package", "rotobl.__main__": "cli/main"}
    for module, path in PATHS.items():
        mirror = path.relative_to(PACKAGE).with_suffix("").as_posix().replace("__init__", "index")
        assert f"nbs/{elsewhere.get(module, mirror)}.ipynb" in path.read_text("utf-8"), module


def test_one_module_imports_the_private_parameter_checks():
    importers = [module for module, path in PATHS.items() if "utils._param_validation" in path.read_text("utf-8")]
    assert importers == ["rotobl.inputs.parameters"]


def test_kernels_take_nothing_from_a_file_that_the_cache_ignores():
    stamped = {module_name(path) for path in compiled_sources()}
    for module, tree in TREES.items():
        outside = {name for name, origin in imported_names(module) if origin not in stamped}
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            if {ast.unparse(decorator) for decorator in function.decorator_list} & {"kernel", "step"}:
                used = {node.id for line in function.body for node in ast.walk(line) if isinstance(node, ast.Name)}
                assert module in stamped and not used & outside, f"{module}.{function.name}"


def test_every_name_in_the_reference_can_be_imported():
    names = public_names(NOTEBOOKS)
    assert len(names) >= 50
    for name in names:
        assert callable(pkgutil.resolve_name(name)), name
