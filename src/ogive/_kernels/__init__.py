"""The vectorised loops. Each is built once per instruction set; this picks the set."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from ogive._kernels.cpu import COMPILER, instruction_sets

SUPPORTED = instruction_sets()
INSTRUCTION_SET = os.environ.get("OGIVE_ISA") or SUPPORTED[-1]
if INSTRUCTION_SET not in SUPPORTED:
    raise ImportError(f"OGIVE_ISA is {INSTRUCTION_SET!r}, but this CPU runs only {SUPPORTED}.")

if TYPE_CHECKING:  # one stub stands for all builds of a module
    from ogive._kernels import (
        conversion,
        dense,
        elementwise,
        losses,
        multinomial,
        scoring,
        sparse,
        table,
    )
else:
    conversion = import_module(f"{__name__}.conversion_{INSTRUCTION_SET}")
    elementwise = import_module(f"{__name__}.elementwise_{INSTRUCTION_SET}")
    losses = import_module(f"{__name__}.losses_{INSTRUCTION_SET}")
    multinomial = import_module(f"{__name__}.multinomial_{INSTRUCTION_SET}")
    dense = import_module(f"{__name__}.dense_{INSTRUCTION_SET}")
    scoring = import_module(f"{__name__}.scoring_{INSTRUCTION_SET}")
    sparse = import_module(f"{__name__}.sparse_{INSTRUCTION_SET}")
    table = import_module(f"{__name__}.table_{INSTRUCTION_SET}")
    # These loops rely on gcc's or clang's vectoriser to beat BLAS.
    if INSTRUCTION_SET == "avx2" and not COMPILER.startswith("msvc"):
        import_module(f"{__name__}.thin_products")  # it offers its kernels to the BLAS layer

__all__ = [
    "INSTRUCTION_SET",
    "SUPPORTED",
    "conversion",
    "dense",
    "elementwise",
    "losses",
    "multinomial",
    "scoring",
    "sparse",
    "table",
]
