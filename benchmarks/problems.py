"""Every problem, by name."""

import zlib

import numpy as np

from . import real
from .synthetic import FRESH, SIZES

PROBLEMS = [*real.REAL, *FRESH]


def generator(name, seed):
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def load(name, data_folder=None, seed=0):
    """The `Task` of that name. `data_folder` holds the real data; `seed` redraws the rest."""
    if name in real.REAL:
        return real.build(name, data_folder)
    return (FRESH | SIZES)[name](generator(name, seed))
