"""What leaving out each row finds: its errors, summed for each strength and target."""

from typing import Any

import numpy as np

from ogive._fitting.results import Path, Solution
from ogive._selection.dataset import Dataset


class LeftOut:
    """`totals` has the sums of the weighted squared errors sᵢ·eᵢ², then those of their squares.

    Each has a row for each strength. Its columns are the mean over the targets, then each target.
    """

    def __init__(self, data: Dataset, n_alphas: int, keep_residuals: bool) -> None:
        self.n_rows, self.n_weighted = len(data.y), int(np.count_nonzero(data.weights()))
        self.totals = np.zeros((2, n_alphas, 1 + data.n_targets))
        shape = self.n_rows, n_alphas, data.n_targets
        self.residuals = np.zeros(shape) if keep_residuals else None  # √sᵢ·eᵢ
        self.unconverged: Path | Solution | None = None
        # If it is known: from each target's place among the strengths to the fit on all the rows.
        self.model_at: Any = None

    def measure(self, rows: Any, strengths: slice, residuals: np.ndarray) -> np.ndarray:
        """The part of `totals` for these weighted residuals, which are overwritten. Threads may
        call it at once for different rows or strengths."""
        if self.residuals is not None:
            self.residuals[rows, strengths] = residuals
        errors = np.square(residuals, out=residuals)
        part = np.empty((2, errors.shape[1], 1 + errors.shape[2]))
        part[..., 1:] = _power_sums(errors)
        is_one = errors.shape[2] == 1
        part[..., :1] = part[..., 1:] if is_one else _power_sums(errors.mean(2, keepdims=True))
        return part

    def mean(self) -> np.ndarray:
        """Over all the rows, and not divided by the total weight, as in scikit-learn."""
        return self.totals[0] / self.n_rows

    def standard_error(self) -> np.ndarray:
        """Of `mean`."""
        sums, squares = self.totals
        scatter = np.maximum(squares - sums**2 / self.n_weighted, 0.0)
        return np.sqrt(scatter * self.n_weighted / (self.n_weighted - 1)) / self.n_rows


def _power_sums(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.einsum("iat->at", errors), np.einsum("iat,iat->at", errors, errors)
