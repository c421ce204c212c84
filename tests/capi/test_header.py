"""`ogive.h` builds a real extension, and agrees with the .pxd files and the ctypes bindings."""

import ctypes
import importlib.util
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive
from ogive import reference
from ogive.capi import bindings

HEADER = Path(ogive.get_include(), "ogive.h").read_text(encoding="utf-8")
PXD = "".join(path.read_text("utf-8") for path in Path(bindings.__file__).parent.glob("*.pxd"))
STRUCTS = "Dataset", "Options", "Result", "Fitter"


def build(folder, compiler, *options, include=None):
    if sys.platform == "win32" or not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    path = folder / f"extension{sysconfig.get_config_var('EXT_SUFFIX')}"
    command = [compiler, "-shared", "-fPIC", "-Wall", "-Wextra", "-pedantic", "-Werror", *options]
    command += ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    command += ["-I", include or ogive.get_include(), "-isystem", sysconfig.get_path("include")]
    subprocess.run([*command, Path(__file__).with_name("extension.c"), "-o", path], check=True)
    specification = importlib.util.spec_from_file_location("extension", path)
    return importlib.util.module_from_spec(specification)


@pytest.mark.parametrize("command", [("cc", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_an_extension_calls_every_function(tmp_path, command):
    extension = build(tmp_path, *command)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 2))
    y = 1.0 * (X[:, 0] + rng.logistic(size=200) > 0)
    coef, costs, slopes, lasso_costs, scalars = extension.run(X, y, 0.05)
    ridge, lasso = (reference.solve(X, y, alpha=0.05, l1_ratio=ratio) for ratio in (0, 1))
    assert_allclose(coef, ridge.coef, atol=1e-6)
    assert_allclose(slopes, -0.05 * ridge.coef, atol=1e-6)
    assert_allclose([costs, lasso_costs], [[ridge.objective] * 2, [lasso.objective] * 2])
    assert scalars == (0.5, -800)
    with pytest.raises(ValueError, match="-1: alpha"):
        extension.run(X, y, -1.0)


def test_an_extension_built_for_another_abi_does_not_import(tmp_path):
    (tmp_path / "ogive.h").write_text(HEADER.replace("ABI_VERSION 1", "ABI_VERSION 2"))
    with pytest.raises(ImportError, match="ABI 2, but ABI 1"):
        build(tmp_path, "cc", include=tmp_path)


def declarations(body):
    """(type, name) for each field of a struct, in C or in Cython."""
    lines = re.sub(r"/\*.*?\*/|#.*|;|const ", "", body).replace("*", " * ").replace("bint", "int")
    fields = [line.split() for line in lines.splitlines() if line.strip()]
    return [("".join(words[:-1]), words[-1]) for words in fields]


@pytest.mark.parametrize("name", STRUCTS)
def test_a_struct_is_the_same_in_all_three(name):
    in_c = declarations(re.search(rf"{{([^{{]*)}} ogive_{name.lower()};", HEADER)[1])
    assert in_c == declarations(re.search(rf"struct {name}:\n((?:    .*\n)+)", PXD)[1])
    kinds = {"int": ctypes.c_int, "double": ctypes.c_double, "Py_ssize_t": ctypes.c_ssize_t}
    kinds["uint64_t"] = ctypes.c_uint64
    expected = [
        ("reserved", kinds[kind] * 8)
        if field == "reserved[8]"
        else (field, ctypes.c_void_p if kind.endswith("*") else kinds[kind])
        for kind, field in in_c
    ]
    assert getattr(bindings, name)._fields_ == expected


def test_the_constants_are_the_same_in_all_three():
    in_c = {name: int(value) for name, value in re.findall(r"OGIVE_(\w+) = (-?\d+)", HEADER)}
    in_cython = {name: int(value) for name, value in re.findall(r"    ([A-Z_]+) = (-?\d+)", PXD)}
    assert in_cython.pop("ABI_VERSION") == bindings.abi_version()
    enums = bindings.Status, bindings.Layout, bindings.Loss
    assert in_c == in_cython == {member.name: member for enum in enums for member in enum}


def test_the_bindings_have_the_header_s_functions_and_arguments():
    functions = re.findall(r"\(\*ogive_(\w+)\)\(([^)]*)\)", HEADER)
    assert len(functions) == 12
    for name, text in functions:
        arguments = [] if text == "void" else text.split(",")
        expected = [ctypes.c_void_p if "*" in part else ctypes.c_double for part in arguments]
        assert list(getattr(bindings, name).argtypes) == expected
