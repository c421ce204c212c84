"""The process in which one contestant runs. It answers one JSON request a line.

It needs only NumPy, SciPy, scikit-learn and the contestant, so any environment can host it.
"""

import json
import multiprocessing
import os
import signal
import sys
import time
import traceback
import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from .everyday import EVERYDAY
from .peers import PEERS, Unsupported
from .problems import PROBLEMS, SIZES, Draws, load

OURS = "ogive"
SHORT_TRIAL = 0.2  # CPU seconds; a quicker trial is repeated, as its first call is cold
TICK = 0.01
TRIAL_MEMORY_SHARE = 1 / 3


def process_bytes(field):
    line = next(
        x for x in Path("/proc/self/status").read_text().splitlines() if x.startswith(field)
    )
    return 1024 * int(line.split()[1])


def plain_call(call):
    return lambda tol: call()


class Contestant:
    def __init__(self, folder, seed):
        self.folder, self.seed, self.name = folder, seed, None

    def _load(self, name):
        """Set the three functions that `operations` describes, for a problem or an operation."""
        if name in PROBLEMS or name in SIZES:
            task = self.task = load(name, self.folder, self.seed)
            self.ours, self.numbers = task.fit, lambda fit: [task.objective(*fit)]
            self.peer = lambda contestant, threads: PEERS[contestant](self._peers_task(), threads)
        elif name in EVERYDAY:
            case = self.case = EVERYDAY[name](Draws(name, self.seed))
            self.ours, self.numbers = case.by(OURS), case.loss
            self.peer = lambda contestant, threads: plain_call(case.by(contestant))
        else:
            from .operations import OPERATIONS  # imports ogive, which a peer's environment may lack

            self.ours, self.peer, self.numbers = OPERATIONS[name].make(Draws(name, self.seed))
        self.name = name

    def _peers_task(self):
        is_narrow = getattr(self.task.X, "dtype", None) in (np.float16, np.float32)
        widen = self.in_float64 and is_narrow
        return replace(self.task, X=self.task.X.astype(float)) if widen else self.task

    def prepare(self, name, contestant, threads, in_float64=False):
        """Do all that is not timed. False if the contestant cannot state the problem.

        A peer confirms an optimum `in_float64`, because in float32 it stalls short of it.
        """
        self.call = self.result = None
        self.in_float64 = in_float64
        if name != self.name:
            self._load(name)
        if contestant == OURS:
            import_module(OURS).Ridge()  # loads the estimators, whose import is lazy
            # With no stored optimum to check, a fit that warns must fail.
            warnings.simplefilter("error" if name in SIZES else "default", UserWarning)
            self.call = lambda tol: self.ours() if tol is None else self.ours(tol=tol)
            return True
        warnings.simplefilter("ignore")  # peers are judged by their answers
        try:
            self.call = self.peer(contestant, threads)
        except Unsupported:
            return False
        threadpool_limits(threads)
        return True

    def run(self, tol=None, loops=1):
        """Seconds a call."""
        self.result = None
        start = time.perf_counter()
        for _ in range(loops):
            self.result = self.call(tol)
        return (time.perf_counter() - start) / loops

    def answer(self):
        return np.ravel(self.numbers(self.result)).tolist()

    def trial(self, tol, cap):
        """CPU seconds and the answer, from a child that is ended after `cap` CPU seconds."""
        context = multiprocessing.get_context("fork")
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=self._capped_run, args=(tol, cap, sender))
        child.start()
        sender.close()
        try:
            return receiver.recv()
        except EOFError:
            return None
        finally:
            child.join()

    def _capped_run(self, tol, cap, sender):
        import resource

        limit = int(TRIAL_MEMORY_SHARE * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        signal.setitimer(signal.ITIMER_PROF, cap + 2 * SHORT_TRIAL)
        times = []
        while sum(times) < SHORT_TRIAL and len(times) < 5:
            process, thread = time.process_time(), time.thread_time()
            self.run(tol)
            # Under a timer the process's clock moves in whole ticks; the thread's stays exact.
            times.append(max(time.thread_time() - thread, time.process_time() - process - TICK))
        signal.setitimer(signal.ITIMER_PROF, 0)
        sender.send((min(times), self.answer()))

    def describe(self):
        if self.name in EVERYDAY:
            return {name: getattr(self.case, name) for name in ("shape", "slack", "takes_tol")}
        X = self.task.X
        parts = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (np.asarray(X),)
        return {"shape": X.shape, "x_bytes": sum(part.nbytes for part in parts)}

    def memory(self):
        """Resident bytes before a call and at their peak during it. Linux only."""
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = process_bytes("VmRSS")
        seconds = self.run()
        return {"before": before, "peak": process_bytes("VmHWM"), "seconds": seconds}

    def rest(self):
        """Return once this process's thread pools have stopped spinning."""
        for _ in range(500):
            start = time.process_time()
            time.sleep(0.02)
            if time.process_time() - start < 0.002:
                return
        raise TimeoutError("the threads of this process never go idle")


def serve():
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    contestant = Contestant(*json.loads(sys.argv[1]))
    for line in sys.stdin:
        method, arguments = json.loads(line)
        try:
            reply = {"value": getattr(contestant, method)(*arguments)}
        except Exception:
            reply = {"error": traceback.format_exc()}
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    serve()
