"""Print pyproject.toml's lower bounds as exact pins: a constraints file for pip."""

import re
import tomllib
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]
settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
requirements = chain(
    settings["build-system"]["requires"],
    settings["project"]["dependencies"],
    *settings["project"]["optional-dependencies"].values(),
)
bounds = (re.fullmatch(r"([\w-]+)(?:\[.*\])?>=([\d.]+)", line) for line in requirements)
print(*sorted({f"{bound[1]}=={bound[2]}" for bound in bounds if bound}), sep="\n")
meson = re.search(r"meson_version: '>=(.+)'", (ROOT / "meson.build").read_text(encoding="utf-8"))
print(f"meson=={meson[1]}")
