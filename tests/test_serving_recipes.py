"""The serving page's recipes for other tools. Each runs where its tool is installed."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs" / "model-files.md").read_text(encoding="utf-8")
SETUP = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
RECIPES = re.findall(r"^```py\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("tool", ["skl2onnx", "skops", "mlflow"])
@pytest.mark.filterwarnings("default")  # the tools' own deprecations
def test_the_recipe_runs(tool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    (recipe,) = [recipe for recipe in RECIPES if f"import {tool}" in recipe]
    pytest.importorskip(tool, exc_type=ImportError)
    exec("\n".join([*SETUP, recipe]), {})
