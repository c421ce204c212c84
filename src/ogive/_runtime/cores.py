"""The cores that this process may keep busy."""

import math
import os
from functools import cache
from pathlib import Path, PurePosixPath


def available_cores() -> int:
    # joblib's worker processes set this too. A list is for nested regions: the first applies.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limits = os.process_cpu_count() or 1, int(asked) if asked.isdecimal() else None, cpu_quota()
    return min(filter(None, limits))


@cache
def cpu_quota(root: str = "/") -> int | None:
    """The tightest quota on this process's Linux control group and its parents, rounded up.

    A container sees all of the host's cores, and is paused whenever it overruns its quota.
    """
    quotas = []
    for line in _read(Path(root, "proc/self/cgroup")).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        # Version 1 names its controllers, and version 2 does not.
        mount = Path(root, "sys/fs/cgroup", "cpu" if controllers else "")
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        own = PurePosixPath(group.lstrip("/"))
        for folder in own, *own.parents:  # a container may have its own group at the mount's top
            words = " ".join(_read(mount / folder / name) for name in files).split()
            if len(words) == 2 and all(word.isdecimal() for word in words):  # not "max" or −1
                quotas.append(math.ceil(int(words[0]) / int(words[1])))
    return min(quotas, default=None)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
