"""The scikit-learn estimators. They alone know labels, C and scikit-learn."""

from ogive._estimators.convert import to_sklearn
from ogive._estimators.files import load, save
from ogive._estimators.linear import ElasticNet, Lasso, Ridge
from ogive._estimators.linear_cv import ElasticNetCV, LassoCV
from ogive._estimators.logistic import LogisticRegression
from ogive._estimators.logistic_cv import LogisticRegressionCV
from ogive._estimators.ordinary import LinearRegression
from ogive._estimators.ridge_cv import RidgeCV

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Ridge",
    "RidgeCV",
    "load",
    "save",
    "to_sklearn",
]
