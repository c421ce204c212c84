"""Fast L1/L2-regularised logistic and linear regression.

Importing ogive loads NumPy and the kernels. SciPy is loaded by the first fit, and scikit-learn
by the first use of an estimator.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ogive._functions import cross_entropy, gradient, gradient_step, log_sigmoid, sigmoid, softmax

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ogive import plot as plot
    from ogive import reference
    from ogive._batch import solve_many
    from ogive._config import show_config
    from ogive._descent import GradientDescent
    from ogive._estimators import (
        ElasticNet,
        ElasticNetCV,
        Lasso,
        LassoCV,
        LogisticRegression,
        LogisticRegressionCV,
        Ridge,
        RidgeCV,
    )
    from ogive._model_file import load, load_predictor, save
    from ogive._predictor import Predictor
    from ogive._results import Path, Solution, Status
    from ogive._selection import GridEdgeWarning
    from ogive._solve import solve, solve_path
    from ogive._warnings import ConvergenceWarning, SeparationWarning

__all__ = [
    "ConvergenceWarning",
    "ElasticNet",
    "ElasticNetCV",
    "GradientDescent",
    "GridEdgeWarning",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Path",
    "Predictor",
    "Ridge",
    "RidgeCV",
    "SeparationWarning",
    "Solution",
    "Status",
    "cross_entropy",
    "gradient",
    "gradient_step",
    "load",
    "load_predictor",
    "log_sigmoid",
    "reference",
    "save",
    "show_config",
    "sigmoid",
    "softmax",
    "solve",
    "solve_many",
    "solve_path",
]

_HOMES = {
    "_batch": "solve_many",
    "_config": "show_config",
    "_descent": "GradientDescent",
    "_estimators": (
        "ElasticNet ElasticNetCV Lasso LassoCV Ridge RidgeCV "
        "LogisticRegression LogisticRegressionCV"
    ),
    "_model_file": "load load_predictor save",
    "_predictor": "Predictor",
    "_results": "Path Solution Status",
    "_selection": "GridEdgeWarning",
    "_solve": "solve solve_path",
    "_warnings": "ConvergenceWarning SeparationWarning",
}


def __getattr__(name: str) -> Any:
    if name in ("plot", "reference"):
        return import_module(f"ogive.{name}")
    for module, names in _HOMES.items():
        if name in names.split():
            globals()[name] = getattr(import_module(f"ogive.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'ogive' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
