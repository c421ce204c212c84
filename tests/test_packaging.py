"""What the installed wheel holds, and that its stubs tell the truth."""

import ast
import importlib
import importlib.metadata
import inspect
import re
import sysconfig
from pathlib import Path

import pytest

import ogive

PACKAGE = Path(ogive.__file__).parent
SOURCE = Path(__file__).parents[1] / "src" / "ogive"
EXTENSION = sysconfig.get_config_var("EXT_SUFFIX")
INSTRUCTION_SET = re.compile(r"_(baseline|avx2|avx512)$")

needs_wheel = pytest.mark.skipif(PACKAGE.samefile(SOURCE), reason="ogive is not from a wheel")


def names(folder, *patterns):
    return {path.relative_to(folder).as_posix() for key in patterns for path in folder.rglob(key)}


@pytest.fixture(scope="module")
def installed():
    """The package's files in the wheel. pip's own bytecode is listed with no hash."""
    files = [path for path in importlib.metadata.files("ogive") if path.hash]
    return {"/".join(path.parts[1:]) for path in files if path.parts[0] == "ogive"}


@needs_wheel
def test_the_wheel_holds_python_stubs_and_public_declarations_only(installed):
    public = {"capi/common.pxd", "capi/fit.pxd", "capi/kernels.pxd", "py.typed"}
    public.add("capi/include/ogive.h")
    text = {name for name in installed if not name.endswith(EXTENSION)}
    assert text == names(SOURCE, "*.py", "*.pyi") | public


@needs_wheel
def test_each_compiled_module_comes_from_a_source(installed):
    modules = {name.removesuffix(EXTENSION) for name in installed if name.endswith(EXTENSION)}
    sources = {INSTRUCTION_SET.sub("", module) + ".pyx" for module in modules}
    assert sources == names(SOURCE, "*.pyx") | {"_runtime/cython_support.pyx"}


@needs_wheel
def test_the_metadata_has_the_package_s_version():
    assert importlib.metadata.version("ogive") == ogive.__version__


def test_no_module_uses_openmp():
    runtime = re.compile(rb"lib[gi]?omp|vcomp\d|GOMP_|__kmpc_|omp_get_", re.IGNORECASE)
    modules = list(PACKAGE.rglob(f"*{EXTENSION}"))
    assert modules
    assert [path.name for path in modules if runtime.search(path.read_bytes())] == []


def assert_declared(nodes, owner):
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            assert_declared(node.body, getattr(owner, node.name))
        elif isinstance(node, ast.AnnAssign):
            assert hasattr(owner, node.target.id)
        elif isinstance(node, ast.Assign):
            assert getattr(owner, node.targets[0].id) == node.value.value
        elif isinstance(node, ast.FunctionDef) and node.name != "__init__":  # it has no signature
            function = getattr(owner, node.name)
            if hasattr(function, "__signatures__"):  # fused: any specialisation will do
                function = next(iter(function.__signatures__.values()))
            parameters = inspect.signature(function).parameters
            assert list(parameters) == [argument.arg for argument in node.args.args]


@pytest.mark.parametrize("stub", sorted(names(PACKAGE, "*.pyi")))
def test_a_stub_matches_its_module(stub):
    *packages, name = ["ogive", *stub.removesuffix(".pyi").split("/")]
    parent = importlib.import_module(".".join(packages))
    module = getattr(parent, name, None) or importlib.import_module(f".{name}", parent.__name__)
    assert_declared(ast.parse((PACKAGE / stub).read_text(encoding="utf-8")).body, module)
