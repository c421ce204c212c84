#!/usr/bin/env python3
"""Tell meson the package's `version`, or list its `files` that are installed as they are."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1] / "src"
PACKAGE = SOURCE / "ogive"


def version():
    text = (PACKAGE / "_version.py").read_text(encoding="utf-8")
    return re.search(r'^__version__ = "(.+)"$', text, re.MULTILINE)[1]


def files():
    paths = [path for pattern in ("*.py", "*.pyi", "py.typed") for path in PACKAGE.rglob(pattern)]
    return "\n".join(sorted(path.relative_to(SOURCE).as_posix() for path in paths))


if __name__ == "__main__":
    print({"version": version, "files": files}[sys.argv[1]]())
