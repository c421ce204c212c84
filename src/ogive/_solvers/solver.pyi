from collections.abc import Callable

from ogive._data.base import Data
from ogive._inputs.validation import Floats
from ogive._solvers.model import Model

class Solver(Model):
    objective: float
    gap: float
    n_iter: int
    step_name: str | None
    def __init__(
        self,
        data: Data,
        factors: Floats | None,
        lower: Floats | None,
        upper: Floats | None,
        standardize: bool,
        tol: float,
        max_iter: int,
    ) -> None: ...
    def start_from(self, coef: Floats, intercepts: Floats, settled: bool = False) -> None: ...
    def limit_iterations(self, max_iter: int) -> None: ...
    def expect_targets(self, n_targets: int, earlier: Solver | None = None) -> None: ...
    def expect_path(self, bulk_variances: Floats | None) -> None: ...
    def run(
        self,
        l1: float,
        l2: float,
        objectives: list[float] | None = None,
        watcher: Callable[[Solver, int, float], object] | None = None,
    ) -> int: ...
    def loss_gradient(self) -> Floats: ...
