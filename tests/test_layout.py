"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
from collections import Counter
from dataclasses import fields
from pathlib import Path

import pytest

from twoslice.model.model import Model
from twoslice.model.network import Network

ROOT = Path(__file__).parent.parent
LIBRARY = ROOT / "src" / "twoslice"
TREES = {path: ast.parse(path.read_text("utf-8")) for path in (ROOT / "src").rglob("*.py")}
PRIVATE = {field.name for field in fields(Model) if field.name.startswith("_")}
ARRAYS = set(Network._fields[Network._fields.index("order") + 1 :])
ROW_TYPES = {"Gaussian", "Categorical"}


def outside_kernels(node):
    decorators = {ast.unparse(each) for each in getattr(node, "decorator_list", [])}
    if not decorators & {"kernel", "inner_kernel"}:
        yield node
        for child in ast.iter_child_nodes(node):
            yield from outside_kernels(child)


def trespasses(tree):
    """Where code reads a model's private fields, a conditional's rows, or a network's arrays."""
    for node in outside_kernels(tree):
        if isinstance(node, ast.Attribute):
            holder = ast.unparse(node.value).lower()
            if (
                (node.attr in PRIVATE and holder != "self")
                or (node.attr in ARRAYS and holder.endswith("network"))
                or (node.attr == "rows" and "conditional" in holder.rpartition(".")[2])
            ):
                yield ast.unparse(node)
        elif isinstance(node, ast.keyword) and node.arg in PRIVATE:
            yield node.arg
        elif isinstance(node, ast.alias) and node.name in ROW_TYPES:
            yield node.name


@pytest.mark.parametrize(
    "code",
    [
        "model._slices",
        "replace(model, _baseline=None)",
        "budget.network.weights[row]",
        "model.conditional(name).rows",
        "from twoslice.model.conditional import Gaussian",
    ],
)
def test_a_trespass_is_seen(code):
    assert len([*trespasses(ast.parse(code))]) == 1


def test_only_the_model_and_kernels_read_a_conditionals_numbers():
    outside = (path for path in TREES if LIBRARY in path.parents and path.parent.name != "model")
    assert [(path.name, each) for path in outside for each in trespasses(TREES[path])] == []


def test_no_class_name_stands_twice():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_variable_is_called_own():
    def names(tree):
        return {
            getattr(node, key, None) for node in ast.walk(tree) for key in ("id", "arg", "attr")
        }

    assert [path.name for path, tree in TREES.items() if "own" in names(tree)] == []


def test_only_the_front_door_imports_by_name():
    """A circle of imports could hide behind that."""
    by_name = [p for p in LIBRARY.rglob("*.py") if "import_module" in p.read_text("utf-8")]
    assert by_name == [LIBRARY / "__init__.py"]


def test_every_package_has_its_folder_of_tests():
    packages = {path.parent.name for path in LIBRARY.glob("*/__init__.py")}
    folders = {path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")}
    assert folders == packages | {"experiments", "released", "workflow"}
