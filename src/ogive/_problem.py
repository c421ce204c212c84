"""A checked problem: data, targets and constraints, ready to be solved at any strength."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

import numpy as np

from ogive import _kernels
from ogive._constraints import as_bounds, as_factors
from ogive._data.memory import InMemory
from ogive._descent import GradientDescent, run_descent
from ogive._frames import column_names
from ogive._grid import alpha_grid
from ogive._matrices import (
    as_matrix,
    is_dask,
    is_unreadable_map,
    raise_not_finite,
    refuse_dask,
    schema,
    wrap,
)
from ogive._newton import Recorder, Siblings, run_newton, run_path, strengths
from ogive._results import Path, Solution, Status
from ogive._solvers.solver import Solver
from ogive._threads import new_team, single_threaded_blas, thread_count
from ogive._validation import (
    MAX_COORDINATES,
    Floats,
    as_count,
    as_flag,
    as_floats,
    as_offset,
    as_real,
    as_vector,
    as_weights,
    check_target,
)

LOSSES = {"logistic": "LogisticLoss", "multinomial": "MultinomialLoss", "squared": "SquaredLoss"}
_TINY_ENTRIES = 4096  # of X; with few columns too, BLAS starts no threads
_TINY_COORDINATES = 16
_ABSENT_CLASS_SCORE = -30.0  # below the mean intercept: a probability of about 1e-13
_STATUSES = list(Status)
_KEEP: Any = object()


class Problem:
    """Checks its input once. The parameters are those of `ogive.solve`.

    For an X that must be read a chunk at a time, calling this class gives a subclass.
    """

    def __new__(cls, X: Any = None, *arguments: Any, **options: Any) -> "Problem":
        if is_unreadable_map(X):
            from ogive._chunks.problem import MappedProblem

            return object.__new__(MappedProblem)
        if type(X) is not np.ndarray and is_dask(X):
            from ogive._chunks.dask_problem import DaskProblem

            return object.__new__(DaskProblem)
        return object.__new__(cls)

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        loss: str,
        sample_weight: Any = None,
        offset: Any = None,
        penalty_factor: Any = None,
        bounds: Any = None,
        standardize: bool = False,
        fit_intercept: bool = True,
        n_classes: int | None = None,
        feature_names: Any = None,
        tol: float = 1e-7,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        if not isinstance(loss, str) or loss not in LOSSES:
            raise ValueError(f"loss must be one of {list(LOSSES)}, not {loss!r}.")
        self.loss, self.n_classes = loss, n_classes
        self.standardize = as_flag(standardize, "standardize")
        self.fit_intercept = as_flag(fit_intercept, "fit_intercept")
        self.tol = as_real(tol, "tol")
        self.max_iter = min(as_count(max_iter, "max_iter", 1), 2**62)
        self.seed = 0 if random_state is None else as_count(random_state, "random_state", 0) % 2**64
        if feature_names is None and type(X) is not np.ndarray:
            feature_names = column_names(schema(X))
        self.feature_names = feature_names
        self.X = self._read_matrix(X)
        self.n_samples, self.n_features = self.X.shape
        self.factors = as_factors(penalty_factor, self.n_features, feature_names)
        self.lower, self.upper = as_bounds(bounds, self.n_features, feature_names)
        self._set_rows(y, sample_weight, offset, n_jobs)

    def _read_matrix(self, X: Any) -> Any:
        return as_matrix(X)

    def _read_rows(self, y: Any, sample_weight: Any, offset: Any) -> None:
        """Sets y, the weights and their total, the offset, and the classes."""
        if type(y) is not np.ndarray or sample_weight is not None or offset is not None:
            refuse_dask("a fit on an X in memory", y=y, sample_weight=sample_weight, offset=offset)
        self.y = as_vector(y, "y", self.n_samples)
        self.weights = as_weights(sample_weight, self.n_samples)
        self.total_weight = self.n_samples if self.weights is None else float(self.weights.sum())
        classes: tuple[Any, ...] = ()
        if self.loss == "multinomial":
            check_target(self.y, self.loss, *filter(None, [self.n_classes]))
            self._keep_classes(
                np.bincount(self.y.astype(np.intp), self.weights, self.n_classes or 0)
            )
            classes = (self.n_classes,)
        self.offset = None if offset is None else as_offset(offset, (self.n_samples, *classes))

    def _set_rows(self, y: Any, sample_weight: Any, offset: Any, n_jobs: int | None) -> None:
        self.n_outputs = 1
        self.present: Any = None
        self.siblings: Siblings | None = None
        self._read_rows(y, sample_weight, offset)
        self.coef_shape: tuple[Any, ...] = (
            (self.n_features,) if self.loss != "multinomial" else (self.n_classes, self.n_features)
        )
        self.is_tiny = (
            self.X.size <= _TINY_ENTRIES and self.n_features * self.n_outputs <= _TINY_COORDINATES
        )
        self.n_jobs = n_jobs
        self.n_threads = 1 if self.is_tiny and n_jobs is None else thread_count(n_jobs)
        self.data = self.new_data()
        self.ready: Solver | None = self.new_solver()

    def _keep_classes(self, class_weights: Any) -> None:
        """A class with no weight has no finite intercept, so the fit goes on without it."""
        self.n_classes, present = len(class_weights), class_weights > 0
        self.n_outputs, self.present = int(present.sum()), None if present.all() else present
        if self.n_outputs < 2:
            self.refuse(Status.ONE_CLASS)
        if (self.n_features + 1) * self.n_classes > MAX_COORDINATES:
            raise ValueError(
                f"{self.n_classes:,} classes and {self.n_features:,} features are past the limit "
                f"of {MAX_COORDINATES:,} coefficients."
            )

    def new_data(self, loss: str | None = None) -> Any:
        """The compiled view of X with these rows' targets. Another `loss` gets one output."""
        weights = self.weights
        if weights is not None and not 1e-6 < self.total_weight / self.n_samples < 1e6:
            weights = weights / weights.max()  # keeps float32 products in range
        if loss is None:
            rows = new_loss(self.loss, self.y, weights, self.offset, self.n_outputs, self.present)
        else:
            rows = new_loss(loss, self.y, weights, None, 1, None)
        return InMemory(wrap(self.X), rows, new_team(self.n_threads), self.fit_intercept, self.seed)

    def new_solver(self, tol: float | None = None, max_iter: int | None = None) -> Solver:
        """One at the null model, by default with this problem's limits."""
        solver = Solver(
            self.data,
            self.factors,
            self.lower,
            self.upper,
            self.standardize,
            tol or self.tol,
            max_iter or self.max_iter,
        )
        self.check(solver.restart())
        return solver

    def take_solver(self) -> Solver:
        solver, self.ready = self.ready, None
        return self.new_solver() if solver is None else solver

    def check(self, code: int) -> Status:
        if code >= Status.NOT_FINITE:
            self.refuse(_STATUSES[code])
        return _STATUSES[code]

    def refuse(self, status: Status) -> NoReturn:
        if status == Status.NOT_FINITE:
            self._raise_not_finite()
        self._check_target()
        where = "" if self.weights is None else " among the rows whose sample_weight is not zero"
        raise ValueError(f"y has only one class{where}; a classifier needs at least 2 classes.")

    def _raise_not_finite(self) -> NoReturn:
        raise_not_finite(self.X, self.feature_names)

    def _check_target(self) -> None:
        check_target(self.y, self.loss)

    def blas_limit(self) -> AbstractContextManager[None]:
        return nullcontext() if self.is_tiny else single_threaded_blas()

    def replace(
        self,
        *,
        y: Any = _KEEP,
        sample_weight: Any = _KEEP,
        offset: Any = _KEEP,
        n_jobs: Any = _KEEP,
    ) -> "Problem":
        """A problem on the same X, which is neither copied nor checked again."""
        other = copy.copy(self)
        given = (y, sample_weight, offset, n_jobs)
        kept: tuple[Any, ...] = (self.y, self.weights, self.offset, self.n_jobs)
        other._set_rows(
            *(old if new is _KEEP else new for new, old in zip(given, kept, strict=True))
        )
        return other

    def start_arrays(self, start: tuple[Any, Any]) -> tuple[Floats, Floats]:
        """A user's start point, with a row for each output."""
        coef = as_floats(start[0], "coef_init")
        intercept = as_floats(0.0 if start[1] is None else start[1], "intercept_init").ravel()
        n_rows = self.n_classes or 1 if self.loss == "multinomial" else 1
        if coef.shape not in (self.coef_shape, (n_rows, self.n_features)) or (
            len(intercept) not in (1, n_rows)
        ):
            raise ValueError(
                f"The start needs coefficients of shape {self.coef_shape} and {n_rows} "
                f"intercept(s), not {coef.shape} and {len(intercept)}."
            )
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            raise ValueError("The start contains NaN or infinity.")
        rows = slice(None) if self.present is None else self.present
        return coef.reshape(n_rows, -1)[rows], np.resize(intercept, n_rows)[rows]

    def read(self, model: Any) -> tuple[Floats, Any]:
        """The coefficients and intercept that a compiled solver holds, in the user's shapes."""
        coef, intercept = np.empty((self.n_outputs, self.n_features)), np.empty(self.n_outputs)
        model.read_into(coef, intercept)
        if self.loss != "multinomial":
            return coef[0], intercept.item()
        if self.present is None:
            return coef, intercept
        all_coef = np.zeros(self.coef_shape)
        all_intercepts = np.full(len(self.present), _ABSENT_CLASS_SCORE)
        all_coef[self.present], all_intercepts[self.present] = coef, intercept
        return all_coef, all_intercepts

    def solve(
        self,
        alpha: float,
        l1_ratio: float,
        *,
        start: tuple[Any, Any] | None = None,
        solver: Any = "auto",
        keep_history: bool = False,
        verbose: int = 0,
    ) -> Solution:
        """Never warns: see `warn_unless_converged`."""
        l1, l2 = strengths(alpha, l1_ratio)
        recorder = Recorder(keep_history, verbose)
        with self.blas_limit():
            if isinstance(solver, GradientDescent):
                solution = run_descent(solver, self, l1, l2, start, recorder)
            elif isinstance(solver, str) and solver == "auto":
                start = self._own_start(alpha, l1_ratio) if start is None else start
                solution = run_newton(self, l1, l2, start, recorder)
            else:
                raise ValueError(f"solver must be 'auto' or a GradientDescent, not {solver!r}.")
        solution.history = recorder.history()
        return solution

    def _own_start(self, alpha: float, l1_ratio: float) -> tuple[Any, Any] | None:
        """For data on which the compiled solver cannot rehearse by itself."""
        return None

    def alpha_grid(self, count: int, l1_ratio: float, eps: float | None = None) -> Floats:
        with self.blas_limit():
            return alpha_grid(self, count, as_real(l1_ratio, "l1_ratio", 1.0), eps)

    def path(
        self,
        alphas: Any,
        l1_ratio: float,
        *,
        start: tuple[Any, Any] | None = None,
        on_point: Callable[[], object] | None = None,
    ) -> Path:
        """Solves from the strongest down, and reports in the order given. Never warns."""
        with self.blas_limit():
            return run_path(self, alphas, l1_ratio, start, on_point)


def new_loss(name: str, y: Floats, weights: Any, offset: Any, n_outputs: int, present: Any) -> Any:
    """The compiled loss of these rows. Unless `present` is None, it has only those classes."""
    if present is not None:
        y = np.maximum(np.cumsum(present) - 1.0, 0.0)[y.astype(np.intp)]
        offset = None if offset is None else offset[:, present]
    kind = getattr(_kernels.losses, LOSSES[name])
    return kind(y, weights, None if offset is None else offset.ravel(), n_outputs)
