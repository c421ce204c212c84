"""The package's imports, read from its source: lazy and type-only ones, and cimports, all count."""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src"
LAYERS = [  # lowest first; those on one line may not import each other
    ["_version", "reference"],
    ["_runtime"],
    ["_kernels"],
    ["_inputs"],
    ["_data"],
    ["_solvers"],
    ["_functions"],
    ["_scoring"],
    ["_fitting"],
    ["_model"],
    ["_selection"],
    ["_estimators"],
    ["plot", "capi", "_config"],
    ["ogive"],
]
HEIGHTS = {name: height for height, names in enumerate(LAYERS) for name in names}
CYTHON_IMPORT = re.compile(
    r"^[ \t]*((?:from +[\w.]+ +)?c?import +(?:\([^)]*\)|[\w., *]+))[ \t]*(?:#.*)?$", re.MULTILINE
)


def imported_names(text, is_cython, package):
    """Every dotted name that is imported, whether it is a module or something in one."""
    if is_cython:
        text = "\n".join(CYTHON_IMPORT.findall(text.replace("\\\n", " ")))
        text = re.sub(r"\bcimport\b", "import", text)
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{home}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def imports():
    """The modules of the package that each one imports. A .pyx, its .pxd and its stub are one."""
    names = {}
    for path in (SOURCE / "ogive").rglob("*"):
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd"):
            package = ".".join(path.parent.relative_to(SOURCE).parts)
            module = f"{package}.{path.stem}".removesuffix(".__init__")
            found = imported_names(
                path.read_text("utf-8"), path.suffix in (".pyx", ".pxd"), package
            )
            names.setdefault(module, set()).update(found)

    def home(name):
        return name if name in names or not name else home(name.rpartition(".")[0])

    return {module: set(map(home, found)) - {"", module} for module, found in names.items()}


def layer(module):
    return module.removeprefix("ogive.").partition(".")[0]


def test_lazy_relative_and_compiled_imports_are_all_read(imports):
    assert list(imported_names("def f():\n    from ..a import b", False, "p.q")) == ["p.a.b"]
    cython = "cimport p.a as a\ncdef f():\n    from p.b cimport (\n  c,\n  d)  # why\n"
    assert list(imported_names(cython, True, "p")) == ["p.a", "p.b.c", "p.b.d"]
    assert "ogive._estimators" in imports["ogive"]
    assert "ogive._solvers.certificate" in imports["ogive._solvers.newton"]


def test_imports_point_down_the_layers(imports):
    assert set(map(layer, imports)) == set(HEIGHTS)
    upward = [
        f"{module} imports {other}"
        for module, others in imports.items()
        for other in others
        if layer(other) != layer(module) and HEIGHTS[layer(other)] >= HEIGHTS[layer(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_circle(imports):
    order = list(TopologicalSorter(imports).static_order())  # its CycleError names the circle
    assert len(order) == len(imports)


def test_at_most_four_private_modules_lie_loose(imports):
    private = {layer(module) for module in imports if layer(module).startswith("_")}
    loose = [name for name in private if not (SOURCE / "ogive" / name).is_dir()]
    assert len(loose) <= 4, loose
