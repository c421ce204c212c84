"""A container's CPU quota, read from a mock of Linux's files."""

import pytest

from ogive._runtime import cores
from ogive._runtime.threads import thread_count

VERSION_1 = "4:cpu,cpuacct:/docker/1f\n3:cpuset:/\n0::/"


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/pod/job", {"pod/cpu.max": "4000 1000", "pod/job/cpu.max": "8000 1000"}, 4),
        ("0::/pod/job", {"pod/job/cpu.max": "3000 1000", "other/cpu.max": "1000 1000"}, 3),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "3000\n", "cpu/cpu.cfs_period_us": "1000\n"}, 3),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "1000\n"}, None),
        ("", {}, None),
    ],
)
def test_the_tightest_quota_is_found(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cores.cpu_quota(str(tmp_path)) == expected


def test_the_quota_sets_the_default_and_not_an_explicit_count(monkeypatch):
    monkeypatch.setattr(cores.os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(cores, "cpu_quota", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 8)] == [4, 4, 3, 8]
