"""Confirms optima, and finds the peers worth timing and the loosest tolerance of each.

Trials run on one thread and are compared by CPU time, so a busy machine does not mislead them.
The timed run chooses among the survivors, and their thread counts, by the clock.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from joblib import cpu_count

from .arena import ContestantError
from .operations import OPERATIONS
from .peers import ONE_THREAD_ONLY, PEERS, package
from .real import REAL
from .task import ACCURACY
from .worker import OURS

STORE = Path(__file__).with_name("peers.json")
LADDER = [float(f"{digit}e{power}") for power in range(3, -15, -1) for digit in (3, 1)]
# Where a search starts, and what confirms an optimum. Some peers' tolerances have other scales.
USUAL_FIRST_AND_TIGHT = (1e-2, 1e-9)
FIRST_AND_TIGHT = {
    "glmnet": (1e-5, 1e-13),
    "adelie": (1e-5, 1e-13),
    "sklearnex lbfgs": (1e2, 1e-7),
    "liblinear dual": (1e0, 1e-7),
    OURS: (None, 1e-11),
}
AGREEMENT = 1e-8  # between the two solvers that confirm an optimum
CONFIRMATION_CAPS = (2, 15, 120)  # CPU seconds; slow solvers get more only if quick ones fail
FIRST_CAP = 30  # CPU seconds, until some peer has reached the accuracy
STALLING_TOLERANCE = 1e-7  # below it, an answer that no longer changes never will
MARGIN = 1.25  # a peer stays if perfect threading would bring it this close to the best
MOST_THREAD_GAIN = 4
MOST_CONTENDERS = 3


def store_of(seed):
    return STORE.parent / ".results" / f"peers-{seed}.json" if seed else STORE


def stored(seed=0):
    return json.loads(store_of(seed).read_text()) if store_of(seed).exists() else {}


def store(name, entry, seed=0):
    store_of(seed).parent.mkdir(exist_ok=True)
    store_of(seed).write_text(json.dumps(stored(seed) | {name: entry}, indent=1) + "\n")


def entry_for_seed(arena, name):
    """The stored entry. For redrawn data its contenders are tuned again, once for each seed."""
    if arena.seed == 0 or name in REAL:
        return stored()[name]
    if name not in stored(arena.seed):
        contenders = {"contenders": stored()[name]["contenders"]}
        store(name, tune(arena, name, contenders, stored_only=True), arena.seed)
    return stored(arena.seed)[name]


def accuracy(name):
    return OPERATIONS[name].accuracy if name in OPERATIONS else ACCURACY


def error(answer, truth):
    """The largest difference, relative to the largest true number."""
    if not truth:
        return 0.0
    difference = np.abs(np.subtract(answer, truth)).max() / np.abs(truth).max()
    return float(np.nan_to_num(difference, nan=np.inf, posinf=np.inf))


def truth_of(arena, name, entry):
    """What a contestant must reproduce: a problem's optimum, or ogive's answer to an operation."""
    if name not in OPERATIONS:
        return [entry["optimum"]]
    worker = arena.prepare(name, OURS)
    worker.ask("run")
    return worker.ask("answer")


def first_and_tight(contestant):
    of_package = FIRST_AND_TIGHT.get(package(contestant), USUAL_FIRST_AND_TIGHT)
    return FIRST_AND_TIGHT.get(contestant, of_package)


def entrants(arena, name, contestants, in_float64=False):
    """Each contestant that is installed and can state the problem, with its prepared process."""
    for contestant in filter(arena.installed, contestants):
        try:
            worker = arena.prepare(name, contestant, in_float64=in_float64)
        except ContestantError as failure:
            print(f"  {contestant}: {str(failure).splitlines()[-1]}")
            continue
        if worker:
            yield contestant, worker


def confirm_optimum(arena, name, peers):
    """The lowest objective that any solver finds, once two packages agree on it.

    `peers` are the likely ones, and get the first chance.
    """
    found, tried = {}, {}
    rounds = [(peers, cap) for cap in CONFIRMATION_CAPS[:-1]]
    for entered, cap in rounds + [([*peers, *PEERS], cap) for cap in CONFIRMATION_CAPS]:
        waiting = [c for c in dict.fromkeys([OURS, *entered]) if tried.get(c, 0) < cap]
        waiting = [contestant for contestant in waiting if contestant not in found]
        tried |= dict.fromkeys(waiting, cap)
        for contestant, worker in entrants(arena, name, waiting, in_float64=True):
            outcome = worker.ask("trial", first_and_tight(contestant)[1], cap)
            if outcome is None or not np.isfinite(outcome[1][0]):
                continue
            found[contestant] = outcome[1][0]
            lowest = min(found.values())
            agreeing = [other for other in found if found[other] <= lowest * (1 + AGREEMENT)]
            if len(set(map(package, agreeing))) > 1:
                return {"optimum": float(f"{lowest:.12g}"), "confirmed_by": agreeing}
    raise RuntimeError(f"no two solvers agree on the optimum of {name}: {found}")


def loosest_tolerance(worker, reaches, first, cap):
    """The loosest tolerance that reaches the accuracy and its time; None if the cap comes first."""

    @cache
    def outcome(step):
        return worker.ask("trial", LADDER[step], cap)

    def passes(step):
        return outcome(step) is not None and reaches(outcome(step)[1])

    step, tight = LADDER.index(first), LADDER.index(STALLING_TOLERANCE)
    if outcome(step) is None:
        return None
    while outcome(step) is not None and not passes(step) and step + 2 < len(LADDER):
        step += 2
        if outcome(step) is not None and outcome(step)[1] == outcome(step - 2)[1] and step > tight:
            break  # rounding stops it, and no tolerance will help
    while step > 0 and passes(step - 1):
        step -= 1
    return (LADDER[step], outcome(step)[0]) if passes(step) else None


def tune(arena, name, entry, stored_only=False):
    """`entry` brought up to date: a confirmed optimum, and the contenders with their tolerances."""
    known = entry.get("contenders", {})
    others = OPERATIONS[name].peers if name in OPERATIONS else PEERS
    enough = stored_only and any(map(arena.installed, known))
    peers = list(known if enough else dict.fromkeys([*known, *others]))
    if name not in OPERATIONS and "optimum" not in entry:
        entry = confirm_optimum(arena, name, peers) | entry
    peers.sort(key=lambda peer: peer not in (known or entry.get("confirmed_by", ())))
    truth = truth_of(arena, name, entry)

    def reaches(answer):
        return error(answer, truth) <= accuracy(name)

    def cap(peer):
        gain = 1 if package(peer) in ONE_THREAD_ONLY else min(cpu_count(), MOST_THREAD_GAIN)
        return MARGIN * gain * min(seconds.values()) if seconds else FIRST_CAP

    tolerances, seconds = {}, {}
    for peer, worker in entrants(arena, name, peers):
        first = known.get(peer, first_and_tight(peer)[0])
        found = loosest_tolerance(worker, reaches, first, cap(peer))
        if found:
            tolerances[peer], seconds[peer] = found
            print(f"  {peer}: tolerance {found[0]:.0e}, {found[1]:.4f} CPU seconds")
    if not seconds:
        raise RuntimeError(f"no peer reaches the accuracy on {name}")
    kept = sorted((peer for peer in seconds if seconds[peer] <= cap(peer)), key=seconds.get)
    return entry | {"contenders": {peer: tolerances[peer] for peer in kept[:MOST_CONTENDERS]}}
