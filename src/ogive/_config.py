"""How this copy of ogive was built and what it runs on."""

from importlib.metadata import version

from ogive import _kernels
from ogive._kernels.cpu import COMPILER
from ogive._runtime.blas_limit import blas_libraries
from ogive._runtime.threads import thread_count
from ogive._version import __version__


def show_config() -> None:
    """Print the version, compiler, instruction set, threads and BLAS in use."""
    libraries = [
        f"{library.internal_api} {library.version} ({library.get_num_threads()} threads)"
        for library in blas_libraries()
    ]
    rows = {
        "ogive": __version__,
        "compiler": COMPILER,
        "instruction set": f"{_kernels.INSTRUCTION_SET} (of {', '.join(_kernels.SUPPORTED)})",
        "threads": thread_count(None),
        "BLAS": ", ".join(libraries) or "not recognised",
        **{name: version(name) for name in ("numpy", "scipy")},
    }
    for name, value in rows.items():
        print(f"{name + ':':17}{value}")
