"""Imports run one way, counting those inside functions and those only for type checking."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "daemon"
# Each may import only from those before it.
LAYERS = [
    *("errors", "system", "midi", "settings", "ports", "basis", "predictive", "tonality", "engine", "files"),
    *("live", "mqtt", "training.corpora", "training.dataset", "training.evaluate", "training.fit"),
    *("training", "api", "cli", "__main__"),
]
TREES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts): ast.parse(path.read_text(encoding="utf-8"))
    for path in SOURCE.rglob("*.py")
    if path.name != "__init__.py"
}


def imports_of(module):
    names = set()
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return names & TREES.keys()


def layer_of(module):
    return next(layer for layer in LAYERS if f"{module}.".startswith(f"agogic.{layer}."))


@pytest.mark.unportable
def test_the_rigs_that_run_only_when_named_can_still_be_imported():
    rigs = list(Path(__file__).parent.rglob("rig_*.py"))
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider", *rigs]
    run = subprocess.run(command, capture_output=True, text=True)
    assert rigs
    assert run.returncode == 0, run.stdout


def test_no_modules_import_each_other_in_a_circle():
    order = TopologicalSorter({module: imports_of(module) for module in TREES}).static_order()
    assert set(order) == set(TREES)


def test_a_package_imports_only_from_those_below_it():
    upward = [
        (module, imported)
        for module in TREES
        for imported in imports_of(module)
        if LAYERS.index(layer_of(imported)) > LAYERS.index(layer_of(module))
    ]
    assert upward == []


@pytest.mark.parametrize("layer", ["engine", "files"])
def test_what_plays_files_knows_nothing_of_ports(layer):
    imported = {each for module in TREES if layer_of(module) == layer for each in imports_of(module)}
    assert "ports" not in map(layer_of, imported)


def test_no_two_public_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
