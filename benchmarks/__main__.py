"""Run the benchmarks.

    python -m benchmarks [options]         time everything, and write docs/benchmarks.md
    python -m benchmarks tune [options]    find the peers' settings, and store them in peers.json
    python -m benchmarks report            write the docs again from the last full run

Options:
    --data FOLDER      add the problems on real data
    --adelie PYTHON    an interpreter that has adelie, which needs an environment of its own
    --peers PYTHON     one that has the other peers; some need an older Python or scikit-learn
    --seed N           redraw the synthetic data and its shapes. The stored peers are tuned to it on
                       the way, or ahead of the run by `tune --seed N`
    -k EXPRESSION      select by name, as in pytest: -k "fresh and l1"; -k ours leaves out the peers
    --one-thread       run every contestant on one thread
    --smoke            check the harness on a few small cases; the page goes to benchmarks/.results
    --stored-only      with tune: try no other peers than the stored ones

OGIVE_ISA=baseline, avx2 or avx512 forces ogive's instruction set. Other options go to pytest.
A run with any option but the first four, or with OGIVE_ISA, only prints its tables.
"""

import argparse
import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RESULTS = HERE / ".results"


def run_pytest(target, arguments):
    settings = ["-c", str(HERE.parent / "pyproject.toml"), f"--benchmark-storage={RESULTS}"]
    return pytest.main([str(target), *settings, "-p", "no:cacheprovider", *arguments])


def main(arguments):
    if {"-h", "--help"} & set(arguments):
        print(__doc__)
        return 0
    if arguments[:1] == ["tune"]:
        return run_pytest(HERE / "tune.py", ["-qs", *arguments[1:]])

    from . import report

    if arguments == ["report"]:
        report.write_docs(RESULTS / "full.json")
        return 0
    parser = argparse.ArgumentParser()
    parser.add_argument("--data")
    parser.add_argument("--adelie")
    parser.add_argument("--peers")
    parser.add_argument("--seed")
    full = not parser.parse_known_args(arguments)[1] and "OGIVE_ISA" not in os.environ
    RESULTS.mkdir(exist_ok=True)
    results = RESULTS / ("full.json" if full else "partial.json")
    results.unlink(missing_ok=True)
    status = run_pytest(HERE, [f"--benchmark-json={results}", "--benchmark-quiet", *arguments])
    if results.exists() and results.stat().st_size:
        print(report.tables(report.Run(results)))
        if full and status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            report.write_docs(results)
        elif "--smoke" in arguments:
            report.write_docs(results, RESULTS)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
