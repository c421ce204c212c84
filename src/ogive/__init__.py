"""Fast L1/L2-regularised logistic and linear regression.

Importing ogive loads NumPy and the kernels. SciPy is loaded by the first fit, and scikit-learn
by the first use of an estimator.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ogive._functions import cross_entropy, gradient, gradient_step, log_sigmoid, sigmoid, softmax
from ogive._version import __version__ as __version__

if TYPE_CHECKING:
    from ogive import plot as plot
    from ogive import reference
    from ogive._config import show_config
    from ogive._estimators import (
        ElasticNet,
        ElasticNetCV,
        Lasso,
        LassoCV,
        LinearRegression,
        LogisticRegression,
        LogisticRegressionCV,
        Ridge,
        RidgeCV,
        load,
        save,
        to_sklearn,
    )
    from ogive._estimators.bootstrap import Bootstrap, bootstrap
    from ogive._fitting.batch import solve_many
    from ogive._fitting.descent import GradientDescent
    from ogive._fitting.results import History, Path, Solution, Status
    from ogive._fitting.solve import solve, solve_path
    from ogive._fitting.warnings import ConvergenceWarning, SeparationWarning
    from ogive._inputs.table_reader import UnknownLevelWarning
    from ogive._model.model_file import load_predictor
    from ogive._model.predictor import Predictor
    from ogive._selection import Curve, GridEdgeWarning
    from ogive.capi import get_include

__all__ = [
    "Bootstrap",
    "ConvergenceWarning",
    "Curve",
    "ElasticNet",
    "ElasticNetCV",
    "GradientDescent",
    "GridEdgeWarning",
    "History",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Path",
    "Predictor",
    "Ridge",
    "RidgeCV",
    "SeparationWarning",
    "Solution",
    "Status",
    "UnknownLevelWarning",
    "bootstrap",
    "cross_entropy",
    "get_include",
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
    "to_sklearn",
]

_HOMES = {
    "_estimators.bootstrap": "Bootstrap bootstrap",
    "_fitting.batch": "solve_many",
    "_config": "show_config",
    "capi": "get_include",
    "_fitting.descent": "GradientDescent",
    "_estimators": (
        "ElasticNet ElasticNetCV Lasso LassoCV Ridge RidgeCV "
        "LinearRegression LogisticRegression LogisticRegressionCV load save to_sklearn"
    ),
    "_model.model_file": "load_predictor",
    "_fitting.compact": "Compact",  # these three are here only because pickles name them
    "_inputs.encoding": "Encoding",
    "_model.training": "Training",
    "_inputs.table_reader": "UnknownLevelWarning",
    "_model.predictor": "Predictor",
    "_fitting.results": "History Path Solution Status",
    "_selection": "Curve GridEdgeWarning",
    "_fitting.solve": "solve solve_path",
    "_fitting.warnings": "ConvergenceWarning SeparationWarning",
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
