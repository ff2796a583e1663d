"""The package's imports point down, also inside functions and under `TYPE_CHECKING`."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import toolwire

PACKAGE = Path(toolwire.__file__).parent


def module_name(path):
    parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


# The extension is a leaf. Its stub only names the classes that its functions take and give.
SOURCES = {module_name(path): path for path in PACKAGE.rglob("*.py")}
MODULES = {*SOURCES, "toolwire._native"}


def imported_by(module):
    """The package's own modules that an import statement in `module` names."""
    found = set()
    for node in ast.walk(ast.parse(SOURCES[module].read_bytes())):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                found.add(submodule if submodule in MODULES else node.module)
    return found & MODULES


def test_no_import_goes_in_a_circle():
    graph = {module: imported_by(module) for module in SOURCES}
    assert "toolwire.toolbox" in graph["toolwire"]
    # A `CycleError` lists the modules of the circle.
    assert set(TopologicalSorter(graph).static_order()) == MODULES


@pytest.mark.parametrize("package", ["toolwire.integrations", "toolwire._cli"])
def test_the_outer_packages_use_public_names_only(package):
    for module in SOURCES:
        if module.startswith(package):
            outside = [name for name in imported_by(module) if not name.startswith(package)]
            assert [name for name in outside if "._" in name] == [], module
