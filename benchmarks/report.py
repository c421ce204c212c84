"""Turns pytest-benchmark's JSON into tables, the benchmark page and its chart."""

import json
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from string import Template

from .everyday import EVERYDAY
from .operations import OPERATIONS
from .real import REAL
from .synthetic import FRESH, GROWTH, MEMORY, PROBES
from .task import ACCURACY
from .tuning import LADDER

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
MB = 1e6
LEAST_SPEED_UP = 2  # aimed for on every problem
DENSE_BINARY = ("cancer", "spambase", "ijcnn1", "flights-raw", "fashion-")
EVERYDAY_TITLE = "everyday calls, against scikit-learn's defaults"
# title: (problems, the geometric mean aimed for)
GROUPS = {
    "real data": (list(REAL), 9),
    "real data: dense, two classes": ([name for name in REAL if name.startswith(DENSE_BINARY)], 7),
    "real data: paths": ([name for name in REAL if name.startswith("path")], 3),
    "synthetic data": (list(FRESH), 6),
    "many classes on embeddings": (list(PROBES), 4),
    EVERYDAY_TITLE: (list(EVERYDAY), 5),
}


@dataclass
class Match:
    """The two sides' results on one case. A side that failed or was skipped is empty."""

    name: str
    ours: dict
    peer: dict

    @property
    def ratio(self):
        is_right = self.ours.get("error", 0) <= ACCURACY and not self.ours.get("is_worse")
        if self.ours and self.peer and is_right:
            return self.peer["seconds"] / self.ours["seconds"]
        return None


class Run:
    def __init__(self, path):
        content = json.loads(Path(path).read_text())
        self.machine = content["machine_info"]
        self.results = {
            (item["params"]["name"], item["params"].get("side", "ours")): item["extra_info"]
            | {"seconds": item["stats"]["median"]}
            for item in content["benchmarks"]
        }

    def result(self, name, side="ours"):
        return self.results.get((name, side), {})

    def matches(self, names):
        """Those that were run, the smallest speed-up first."""
        found = (Match(name, self.result(name), self.result(name, "peer")) for name in names)
        return sorted((m for m in found if m.ours or m.peer), key=lambda m: m.ratio or 0)


def table(header, rows):
    """Markdown, padded so that it also reads well in a terminal. Empty without rows."""
    rows = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return "\n".join(lines) if len(rows) > 2 else ""


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def milliseconds(result):
    return figure(1000 * result["seconds"]) if result else "–"


def speed_up(ratio, target):
    if ratio is None:
        return "–"
    return f"{figure(ratio)}×" + (" (below aim)" if target and ratio < target else "")


def shape(result):
    return "{:,} × {:,}".format(*result["shape"]) if result else "–"


def peer_settings(result):
    if not result:
        return "–"
    # The loosest tolerance of all is stored for a solver on which it has no effect.
    notes = [] if result["tol"] in (None, LADDER[0]) else [f"tol {result['tol']:.0e}"]
    notes.append(f"{result['threads']} thread" + "s" * (result["threads"] > 1))
    notes += [f"{peer} not installed" for peer in result["skipped"]]
    return f"{result['peer']} ({', '.join(notes)})"


def timing_cells(match, target):
    ours, peer = milliseconds(match.ours), milliseconds(match.peer)
    return [speed_up(match.ratio, target), ours, peer, peer_settings(match.peer)]


TIMING_HEADER = ["speed-up", "ogive, ms", "peer, ms", "fastest peer"]


def problem_table(run, names):
    def row(match):
        error = f"{match.ours['error']:.0e}" if match.ours else "–"
        return [match.name, shape(match.ours), *timing_cells(match, LEAST_SPEED_UP), error]

    return table(
        ["problem", "shape", *TIMING_HEADER, "ogive's error"], map(row, run.matches(names))
    )


def operation_table(run):
    def row(match):
        operation = OPERATIONS[match.name]
        aim = f"{operation.target:.2g}×" if operation.target else ""
        return [match.name, operation.about, aim, *timing_cells(match, operation.target)]

    return table(["case", "what", "aim", *TIMING_HEADER], map(row, run.matches(OPERATIONS)))


def everyday_table(run):
    def row(match):
        cells = [speed_up(match.ratio, 1), milliseconds(match.ours), milliseconds(match.peer)]
        cells += (match.ours.get(key) for key in ("their_excess", "tol"))
        cells[3:] = ("" if value is None else f"{value:.0e}" for value in cells[3:])
        return [match.name.removeprefix("everyday-"), shape(match.ours), *cells]

    header = ["call", "shape", *TIMING_HEADER[:2], "scikit-learn, ms", "its excess", "ogive's tol"]
    return table(header, map(row, run.matches(EVERYDAY)))


def summary_table(run):
    rows = []
    for title, (names, target) in GROUPS.items():
        if ratios := [match.ratio for match in run.matches(names) if match.ratio]:
            mean, least = geometric_mean(ratios), min(ratios)
            row = [title, f"{len(ratios)} of {len(names)}", speed_up(mean, target), f"{target}×"]
            floor = 1 if title == EVERYDAY_TITLE else LEAST_SPEED_UP
            rows.append([*row, speed_up(least, floor), sum(ratio < 1 for ratio in ratios)])
    return table(["problems", "compared", "geometric mean", "aim", "smallest", "losses"], rows)


def extra_bytes(result):
    return result["peak"] - result["before"]


def memory_table(run):
    def row(name, result):
        extra, x_bytes = extra_bytes(result), result["x_bytes"]
        sizes = (figure(size / MB) for size in (x_bytes, extra, result["peak"]))
        vectors = extra / (8 * result["shape"][0])
        return [name, shape(result), *sizes, f"{extra / x_bytes:.2f}", f"{vectors:.1f}"]

    header = ["case", "shape", "X, MB", "extra, MB", "whole process, MB", "extra / X", "vectors"]
    return table(header, [row(name, run.result(name)) for name in MEMORY if run.result(name)])


def growth_table(run):
    rows = []
    for name in GROWTH:
        pair = [run.result(f"growth-{name}-{factor}x") for factor in (1, 10)]
        if any(pair):
            extra = (figure(extra_bytes(result) / MB) if result else "–" for result in pair)
            growth = f"{pair[1]['seconds'] / pair[0]['seconds']:.1f}×" if all(pair) else "–"
            steps = (map(shape, pair), map(milliseconds, pair), extra)
            rows.append([name, *map(" → ".join, steps), growth])
    return table(["ten times the", "shape", "ms", "extra MB", "time grows"], rows)


def sections(run):
    start = run.result("import")
    return {
        "real": problem_table(run, REAL),
        "synthetic": problem_table(run, FRESH),
        "probes": problem_table(run, PROBES),
        "everyday": everyday_table(run),
        "operations": operation_table(run),
        "memory": memory_table(run),
        "growth": growth_table(run),
        "start": f"`import ogive` and a first kernel call add {milliseconds(start)} ms to NumPy's "
        "import." * bool(start),
        "summary": summary_table(run),
    }


def tables(run):
    return "".join(f"\n{text}\n" for text in sections(run).values() if text)


def setup(run):
    machine, settings = run.machine, run.machine["setup"]
    versions = settings["libraries"] | settings["peers"]
    return {
        "hardware": f"{machine['cpu']['brand_raw']}, {settings['cores']} cores, "
        f"{machine['system']}, Python {machine['python_version']}",
        "versions": ", ".join(f"{name} {number}" for name, number in versions.items() if number),
        "skipped": ", ".join(name for name in versions if not versions[name]) or "none",
        "seed": settings["seed"],
        "config": settings["ogive"].strip(),
        "absent": ", ".join(
            name
            for name in [*REAL, *FRESH, *PROBES, *EVERYDAY, *OPERATIONS, *MEMORY]
            if not run.result(name) or (name in REAL | FRESH and not run.result(name, "peer"))
        )
        or "none",
    }


def draw_chart(run, path):
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    panels = {"Real data": REAL, "Synthetic data": FRESH, "Embeddings": PROBES}
    chart = Figure(figsize=(11, 8.5), layout="constrained")
    layout = [["Real data", "Synthetic data"], ["Real data", "Embeddings"]]
    axes = chart.subplot_mosaic(layout, sharex=True, height_ratios=[len(FRESH), len(PROBES)])
    for title, names in panels.items():
        ax = axes[title]
        ratios = {match.name: match.ratio for match in run.matches(names) if match.ratio}
        lengths = [ratio - 1 for ratio in ratios.values()]
        colours = ["tab:blue" if length >= 0 else "tab:red" for length in lengths]
        bars = ax.barh(
            [name.removeprefix("fresh-") for name in ratios], lengths, left=1, color=colours
        )
        ax.bar_label(bars, [f"{ratio:.1f}×" for ratio in ratios.values()], padding=3, fontsize=8)
        ax.axvline(1, color="black", linewidth=0.8)
        mean = f": {geometric_mean(ratios.values()):.1f}× in geometric mean" if ratios else ""
        ax.set(title=title + mean, xscale="log", xlabel="speed-up over the fastest tuned peer")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}×"))
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.use_sticky_edges = False
        ax.margins(x=0.12, y=0.01)
        ax.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, dpi=110)


def write_docs(results, folder=DOCS):
    run = Run(results)
    filled = {key: text or "Not run." for key, text in sections(run).items()}
    page = Template((HERE / "page.md").read_text(encoding="utf-8")).substitute(filled | setup(run))
    (folder / "benchmarks.md").write_text(page, encoding="utf-8")
    draw_chart(run, folder / "benchmarks.png")
