"""Every problem, by name."""

import zlib

import numpy as np

from . import real
from .synthetic import FRESH, PROBES, SIZES

SIZE_SPREAD = 1.5  # a redrawn size is up to this many times larger or smaller
PROBLEMS = [*real.REAL, *FRESH, *PROBES]


class Draws(np.random.Generator):
    """A case's random numbers. Any seed but 0 also redraws its sizes."""

    def __init__(self, name, seed):
        super().__init__(np.random.PCG64([seed, zlib.crc32(name.encode())]))
        self.resizes = seed != 0

    def about(self, *sizes):
        if not self.resizes:
            return sizes
        return [round(size * SIZE_SPREAD ** self.uniform(-1, 1)) for size in sizes]


def load(name, data_folder=None, seed=0):
    """The `Task` of that name. `data_folder` holds the real data; `seed` redraws the rest."""
    if name in real.REAL:
        return real.build(name, data_folder)
    return (FRESH | PROBES | SIZES)[name](Draws(name, seed))
