"""Set up ogive in .venv, which needs only Python and a C compiler, and then:

python run.py example         fit the breast cancer data
python run.py test [options]  run the tests; the options go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
TASKS = {"example": ("plot", ["examples/breast_cancer.py"]), "test": ("test", ["-m", "pytest"])}


def python(*arguments):
    """Run the environment's Python, and stop if it fails."""
    variables = dict(os.environ, PATH=os.pathsep.join([str(PROGRAMS), *os.get_exec_path()]))
    variables.pop("PYTHONPATH", None)  # it could hide the installed ogive
    status = subprocess.call([PROGRAMS / "python", *arguments], cwd=ROOT, env=variables)
    if status:
        sys.exit(status)


def install(extra):
    import tomllib  # here, so that an older Python gets the message in main

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print("Installing ogive in .venv. The first build takes a few minutes.", flush=True)
    pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    python(*pip, "ninja", *settings["build-system"]["requires"])
    # The build directory is kept, so the next run compiles only what has changed.
    python(*pip, "--no-build-isolation", "--config-settings=build-dir=.venv/build", f".[{extra}]")


def main(task=None, *options):
    if sys.version_info < (3, 15):
        sys.exit("ogive needs Python 3.15 or later.")
    if task not in TASKS:
        sys.exit(__doc__)
    extra, command = TASKS[task]
    install(extra)
    python(*command, *options)


if __name__ == "__main__":
    main(*sys.argv[1:])
