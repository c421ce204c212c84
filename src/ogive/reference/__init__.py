"""The method in plain NumPy: the twins of the compiled kernels and proof, and a dense solver.

Everything here minimises, with sample weights s that sum to 1 and penalty factors f,

    Σ sᵢ·loss(yᵢ, xᵢ·w + b + offsetᵢ) + Σⱼ fⱼ·(l1·|wⱼ| + l2/2·wⱼ²)      lowerⱼ ≤ wⱼ ≤ upperⱼ

It is written to be read and to be right, not to be fast. Only `duality_gap` checks its input.
"""

from ogive.reference._gap import duality_gap
from ogive.reference._kernels import (
    cross_entropy,
    gradient,
    gradient_step,
    log_sigmoid,
    sigmoid,
    softmax,
)
from ogive.reference._solver import Optimum, objective, solve

__all__ = [
    "Optimum",
    "cross_entropy",
    "duality_gap",
    "gradient",
    "gradient_step",
    "log_sigmoid",
    "objective",
    "sigmoid",
    "softmax",
    "solve",
]
