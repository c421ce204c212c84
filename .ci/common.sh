# Sourced by the scripts beside it. Leaves them in a clean clone of HEAD, in a temporary folder.

set -euo pipefail
unset PYTHONPATH
export PIP_DISABLE_PIP_VERSION_CHECK=1 MPLBACKEND=agg

python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$(dirname "${BASH_SOURCE[0]}")/.." "$work/ogive"
cd "$work/ogive"

failures=()

# check NAME COMMAND...: a failure is noted, and the later checks still run.
check() {
    printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
    set +e
    (set -e; "${@:2}")
    local status=$?
    set -e
    ((status == 0)) || failures+=("$1")
}

finish() {
    if ((${#failures[@]})); then
        printf 'FAILED: %s\n' "${failures[@]}"
        exit 1
    fi
    printf '\nAll checks passed in %d s.\n' "$SECONDS"
}

# new_environment NAME: make a virtual environment, and put it first on the path.
new_environment() {
    "$python" -m venv "$work/$1"
    PATH="$work/$1/bin:$PATH"
}

# Slow builds leave out the tests that only repeat the solver's work at length.
quick_tests() {
    python -m pytest -q "$@" \
        -k "not (test_examples or test_docs or cluster or other_instruction_sets)"
}
