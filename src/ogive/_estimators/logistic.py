"""Logistic regression with one penalty."""

from typing import Any, Self

import numpy as np

from ogive._estimators import parameters
from ogive._estimators.classifier import Classifier
from ogive._estimators.penalty import is_unpenalised, l1_ratio_under
from ogive._estimators.strength import NO_PENALTY, Strength, given_form, read_strength
from ogive._fitting.compiled import Start
from ogive._selection.dataset import Dataset


class LogisticRegression(Classifier):
    """Logistic regression with an L2, L1 or elastic-net penalty; multinomial past two classes.

    It minimises the weighted sum of the cross-entropies plus
    ``alpha · Σ fⱼ·(l1_ratio·|wⱼ| + (1 − l1_ratio)/2·wⱼ²)``. The intercept is never penalised.

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet", None}, default="auto"
        "auto" and "elasticnet" use `l1_ratio`, and the others override it. None is no penalty.
    alpha : float, optional
        The penalty's strength (not a learning rate), as in scikit-learn. 0 is no penalty. Give at
        most one of `alpha`, `C` and `mean_alpha`. With none, alpha is 1.
    C : float, optional
        ``1 / alpha``. ``np.inf`` is no penalty.
    mean_alpha : float, optional
        ``alpha / total weight``: the strength against the mean loss, as in `solve` and glmnet.
    l1_ratio : float, default=0.0
        0 or None is L2, 1 is L1, and values between are the elastic net.
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
        Multiplies the sample weights, by label. "balanced" gives the classes equal totals.
    threshold : float, default=0.5
        `predict` gives ``classes_[1]`` where its probability is above this. Two classes only.
    standardize : bool, default=False
        Penalise the coefficients of standardised columns. `coef_` stays in raw units.
    penalty_factor : array of shape (n_features,) or dict by column name, optional
        Each column's fⱼ. 0 leaves a column unpenalised, and infinity leaves it out.
    bounds : (lower, upper) or dict of them by column name, optional
        Limits on the coefficients, as numbers or arrays.
    categorical_features : "from_dtype" or list of names or positions, default="from_dtype"
        A frame's text, category and enum columns get a coefficient for each level, and so do
        those listed.
    missing : {"error", "indicator"}, default="error"
        "indicator" makes a missing category a level. A missing number becomes its column's mean,
        and a column with gaps gets an indicator.
    handle_unknown : {"warn", "ignore", "error"}, default="warn"
        What to do about a level that the fit never saw, which scores 0.
    solver : "auto" or GradientDescent, default="auto"
        scikit-learn's names are taken too, and mean "auto".
    tol : float, default=1e-7
        The fit stops when `gap_` is at most this share of `objective_`. The gap need not go below
        the objective's rounding, so a near-perfect fit can converge with a larger share.
    max_iter : int, default=1000
    warm_start : bool, default=False
        Start from the last fit, unless the classes or the width have changed.
    random_state : int or RandomState, optional
        Seeds row sampling and sweep order. None is a fixed seed.
    n_jobs : int, optional
        Threads; None is all that the process may use. The result does not depend on it.
    verbose : int, default=0
        Above 0, print a line for each iteration.
    keep_history : bool, default=False
        Keep every iteration's coefficients in ``history_.coef``.
    covariance : {"auto", "classical", "robust"}, default="auto"
        Which standard errors an unpenalised fit gets. "classical" takes sample weights for counts
        of rows. "robust" is the sandwich (HC0), and takes them for sampling weights. "auto" is
        classical without weights, robust with `clusters`, and none with weights alone.
    multi_class, dual, intercept_scaling
        scikit-learn's, with no effect. ``multi_class="ovr"`` is another model, and is refused.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels in y. One with no weight has zero coefficients and a very low intercept.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    alpha_, C_, mean_alpha_, l1_ratio_ : float
        The penalty that was used.
    objective_, gap_ : float
        The objective over the total weight, and a proved bound on how far above the optimum it is.
    converged_ : bool
    history_ : History
        ``history_.objective`` holds the objective at the start and after each iteration.
    standard_errors_ : ndarray of shape (1 + n_features,) or (n_classes − 1, 1 + n_features)
        The intercept's comes first. With more than two classes they are those of each class's
        difference from ``classes_[0]``. None where they do not hold, and `summary` says why.
    standardized_coef_ : ndarray shaped like `coef_`
        `coef_` per standard deviation of the training columns.
    needs_offset_ : bool
    categories_ : dict
        The levels of each categorical column.
    coef_names_ : ndarray of str
        One for each coefficient. A table's categories and gaps give it more of them than columns.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X was a frame with named columns.
    """

    __module__ = "ogive"

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float | None = None,
        alpha: float | None = None,
        mean_alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        fit_intercept: bool = True,
        class_weight: Any = None,
        threshold: float = 0.5,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        categorical_features: Any = "from_dtype",
        missing: str = "error",
        handle_unknown: str = "warn",
        solver: Any = "auto",
        tol: float = 1e-7,
        max_iter: int = parameters.MAX_ITER,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        keep_history: bool = False,
        covariance: str = "auto",
        multi_class: str = "auto",
        dual: bool = False,
        intercept_scaling: float = 1.0,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.mean_alpha = mean_alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.threshold = threshold
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.categorical_features = categorical_features
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.keep_history = keep_history
        self.covariance = covariance
        self.multi_class = multi_class
        self.dual = dual
        self.intercept_scaling = intercept_scaling

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, *, clusters: Any = None
    ) -> Self:
        """Fit the model. If that fails or is interrupted, the model is left as it was.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            Labels of any kind that can be sorted.
        sample_weight : array of shape (n_samples,), optional
            Weight k counts as k copies of the row, and 0 as no row.
        offset : array of shape (n_samples,) or (n_samples, n_classes), optional
            A known part of the linear scores. The predict methods then need one too.
        clusters : array of shape (n_samples,), optional
            Labels that rows share if they are not independent. They make the standard errors
            cluster-robust, with the factor G/(G − 1) for G clusters, and do not change the fit.
        """
        data = self._training_data(X, y, sample_weight, offset, clusters)
        strength, l1_ratio = self._penalty(data.problem.total_weight)
        return self._keep(data, self._fit_at(data, strength, l1_ratio, self._last_fit(data)))

    def _penalty(self, total_weight: float) -> tuple[Strength, float]:
        l1_ratio = l1_ratio_under(self.penalty, self.l1_ratio, "l1_ratio")
        form, value = given_form(self.C, self.alpha, self.mean_alpha)
        if is_unpenalised(self.penalty):
            return NO_PENALTY, l1_ratio
        strength = read_strength(form, 1.0 if value is None else value, total_weight, form)
        return strength, parameters.share(l1_ratio, "l1_ratio")

    def _last_fit(self, data: Dataset) -> Start | None:
        start = super()._last_fit(data)
        if start is None or np.asarray(self.classes_).tolist() != np.asarray(data.classes).tolist():
            return None
        return start
