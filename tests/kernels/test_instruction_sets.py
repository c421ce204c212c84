import os
import subprocess
import sys
from pathlib import Path

import pytest

import ogive
from ogive._kernels import INSTRUCTION_SET, SUPPORTED

TESTS = Path(__file__).parents[1]
KERNEL_TESTS = [
    "kernels/test_elementwise.py",
    "kernels/test_cost.py",
    "kernels/test_edges.py",
    "solvers/test_optimum.py",
]


def run_with(level, *arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"OGIVE_ISA": level},
        cwd=TESTS,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("level", [level for level in SUPPORTED if level != INSTRUCTION_SET])
def test_the_other_instruction_sets_pass_the_same_tests(level):
    config = run_with(level, "-c", "import ogive; ogive.show_config()")
    assert f"instruction set: {level}" in config.stdout
    result = run_with(level, "-m", "pytest", "-q", "-p", "no:cacheprovider", *KERNEL_TESTS)
    assert result.returncode == 0, result.stdout


def test_an_unknown_instruction_set_is_refused():
    assert "OGIVE_ISA is 'neon9'" in run_with("neon9", "-c", "import ogive").stderr


def test_show_config_names_the_build(capsys):
    ogive.show_config()
    printed = capsys.readouterr().out
    for word in (ogive.__version__, "compiler", INSTRUCTION_SET, "threads", "BLAS"):
        assert word in printed


def test_imports_are_light():
    program = """
import sys, ogive
loaded = lambda: {"scipy", "sklearn", "threadpoolctl", "pandas", "tqdm"} & set(sys.modules)
ogive.sigmoid([0.0]), ogive.softmax([0.0]), ogive.gradient_step([[1.0]], [1], [0.0], 0.0, 1.0)
assert not loaded(), loaded()
ogive.solve([[0], [1]], [0, 1], alpha=1), ogive.solve_path([[0], [1]], [0, 1], alphas=2)
ogive.solve_many([[0], [1]], [[0, 1]], alpha=1)
assert loaded() == {"scipy", "threadpoolctl"}, loaded()
"""
    result = run_with(INSTRUCTION_SET, "-c", program)
    assert result.returncode == 0, result.stderr
