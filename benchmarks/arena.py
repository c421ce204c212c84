"""Starts the contestants' processes, and lets only one of them be active at a time."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from joblib import cpu_count

from .peers import ONE_THREAD_ONLY, PACKAGES, package

ROOT = Path(__file__).parent.parent
SLOWS_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
VERSION_OF = "import sys, importlib.metadata as m; print(m.version(sys.argv[1]))"


class ContestantError(Exception):
    """A contestant raised an exception or died."""


class Worker:
    """Calls the methods of a `worker.Contestant` in a process of its own."""

    def __init__(self, python, environment, *arguments):
        command = [python, "-m", "benchmarks.worker", json.dumps(arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=ROOT, env=environment, text=True, **pipes)

    @property
    def alive(self):
        return self.process.poll() is None

    def ask(self, method, *arguments):
        print(json.dumps([method, arguments]), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise ContestantError(f"the process ended with status {self.close()}")
        reply = json.loads(line)
        if "error" in reply:
            raise ContestantError(reply["error"])
        return reply["value"]

    def close(self):
        with suppress(subprocess.TimeoutExpired):
            self.process.communicate(timeout=5)
        self.process.kill()
        return self.process.wait()


class Arena:
    def __init__(self, folder=None, seed=0, pythons=(), one_thread=False, environment=()):
        """`pythons` are the interpreters of packages that need an environment of their own."""
        self.folder, self.seed, self.pythons = folder, seed, dict(pythons)
        self.cores = 1 if one_thread else cpu_count()
        self.environment = {k: v for k, v in os.environ.items() if k not in SLOWS_BLAS}
        self.environment |= dict(environment) | (ONE_THREAD if one_thread else {})
        self.workers, self.active = {}, None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for worker in self.workers.values():
            if worker.alive:
                worker.close()

    def python(self, contestant):
        return self.pythons.get(package(contestant)) or sys.executable

    def output_of(self, code):
        return subprocess.check_output(
            [sys.executable, "-c", code], env=self.environment, text=True
        )

    def installed(self, contestant):
        name = PACKAGES.get(package(contestant))
        return name is None or version(self.python(contestant), name) is not None

    def thread_counts(self, contestant):
        return [1] if package(contestant) in ONE_THREAD_ONLY else sorted({1, self.cores})

    def prepare(self, name, contestant, threads=1, in_float64=False):
        """The contestant's process, ready to run `name`; None if it cannot state that problem."""
        key = package(contestant)
        if self.active not in (None, self.workers.get(key)) and self.active.alive:
            self.active.ask("rest")
        if key not in self.workers or not self.workers[key].alive:
            python = self.python(contestant)
            self.workers[key] = Worker(python, self.environment, self.folder, self.seed)
        self.active = self.workers[key]
        ready = self.active.ask("prepare", name, contestant, threads, in_float64)
        return self.active if ready else None


@cache
def version(python, distribution):
    """The version that an interpreter has installed, or None."""
    found = subprocess.run([python, "-c", VERSION_OF, distribution], capture_output=True, text=True)
    return found.stdout.strip() or None
