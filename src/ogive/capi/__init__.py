"""ogive for compiled code. docs/embedding.md has examples and the stability policy.

Cython cimports from `ogive.capi.common`, `ogive.capi.kernels` and `ogive.capi.fit`. C and C++
include `ogive.h`. ctypes and Numba use `ogive.capi.bindings`.
"""

from pathlib import Path


def get_include() -> str:
    """The folder that holds `ogive.h`, for a C or C++ compiler's include path."""
    return str(Path(__file__).parent / "include")
