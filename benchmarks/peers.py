"""How each peer solves a `Task`.

An adapter takes the task and a thread count and returns `fit(tol)`, which gives coefficients and
intercepts. Only `fit` is timed. A peer is named by its package, then by its variant.
"""

from functools import partial
from importlib import import_module

import numpy as np
from scipy import sparse

MAX_ITER = 100_000  # so that only the tolerance stops a peer
# Some solvers penalise the intercept, which a large constant column makes negligible.
INTERCEPT_SCALING = 100.0
NEWTON_CD = ("newton-cd", "newton-cd-gram")  # they came with `alpha`, in scikit-learn 1.10


class Unsupported(Exception):
    """The contestant cannot state this problem."""


def require(condition):
    if not condition:
        raise Unsupported


def is_plain(task):
    return task.offset is None and task.bounds is None


def by_columns(X, dtype=None):
    return X.tocsc() if sparse.issparse(X) else np.asfortranarray(X, dtype=dtype)


def warm_up_strengths(task, steps):
    """The task's strengths or, with `steps`, a short path that ends at its one strength."""
    if not steps:
        return task.alphas
    require(not task.is_path and task.l1 > 0)
    return task.alphas[0] * np.geomspace(task.l1_max() / task.l1, 1, steps)


def estimator_fit(task, make):
    def fit(tol):
        model = make(tol=tol, fit_intercept=task.fit_intercept, max_iter=MAX_ITER)
        is_half = getattr(task.X, "dtype", None) == np.float16  # they would make it float64
        model.fit(task.X.astype("f4") if is_half else task.X, task.y, sample_weight=task.weight)
        return model.coef_, model.intercept_

    return fit


def sklearn(task, threads, solver, package="sklearn"):
    require(is_plain(task) and not task.is_path)
    takes_l1 = solver in ("saga", *NEWTON_CD) or (solver, task.l2) == ("liblinear", 0)
    require(task.l1_ratio == 0 or takes_l1)
    models = import_module(f"{package}.linear_model")
    require(solver not in NEWTON_CD or "alpha" in models.LogisticRegression().get_params())
    options = {"solver": solver, "random_state": 0}
    if package == "sklearnex":
        options["n_jobs"] = threads
    if solver in ("auto", "lsqr"):
        require(task.loss == "squared")
        return estimator_fit(task, partial(models.Ridge, task.l2, **options))
    require(task.loss != "squared")
    if solver in ("newton-cholesky", "newton-cd-gram"):
        require(task.X.shape[1] * task.y.max() < 10_000)  # its Hessian must fit in memory
    if solver == "liblinear":
        require(task.loss == "logistic")
        options["intercept_scaling"] = INTERCEPT_SCALING
    options |= {"C": task.C, "l1_ratio": task.l1_ratio}
    return estimator_fit(task, partial(models.LogisticRegression, **options))


def sklearn_descent(task, threads, precompute):
    from sklearn.linear_model import ElasticNet, lasso_path

    require(task.loss == "squared" and is_plain(task) and task.l1_ratio > 0)
    require(not (precompute and sparse.issparse(task.X)))
    if not task.is_path:
        options = {"l1_ratio": task.l1_ratio, "precompute": precompute}
        return estimator_fit(task, partial(ElasticNet, task.alphas[0], **options))
    require(not sparse.issparse(task.X) and task.weight is None)

    def fit(tol):
        means, y_mean = task.X.mean(axis=0), task.y.mean()
        options = {"alphas": task.alphas, "precompute": precompute, "max_iter": MAX_ITER}
        coefs = lasso_path(task.X - means, task.y - y_mean, tol=tol, **options)[1].T
        return coefs, y_mean - coefs @ means

    return fit


def liblinear(task, threads, dual=False):
    from liblinear.liblinearutil import problem, train

    require(task.loss == "logistic" and is_plain(task) and task.weight is None)
    require(not task.is_path and task.l1_ratio in (0, 1))
    require(not dual or not (task.fit_intercept or task.l1))
    options = f"-q -s {7 if dual else 6 if task.l1 else 0} -c {task.C:.17g}"
    options += " -B 1 -R" if task.fit_intercept else ""
    p = task.X.shape[1]

    def convert():
        return problem(2.0 * task.y - 1, sparse.csr_matrix(task.X, dtype=float))

    converted = convert()

    def fit(tol):
        model = train(convert() if task.times_conversion else converted, f"{options} -e {tol}")
        w = model.label[0] * np.ctypeslib.as_array(model.w, (p + task.fit_intercept,))
        return w[:p], w[p:].sum()

    return fit


def glum(task, threads, solver):
    from glum import GeneralizedLinearRegressor

    require(task.loss != "multinomial" and (solver == "irls-cd" or task.l1_ratio == 0))
    require(solver == "irls-cd" or task.bounds is None)
    require(solver != "irls-ls" or task.X.shape[1] < 10_000)  # its Hessian must fit in memory
    options = {
        "family": "binomial" if task.loss == "logistic" else "normal",
        "alpha": task.alphas if task.is_path else float(task.alphas[0]),
        "alpha_search": task.is_path,
        "l1_ratio": task.l1_ratio,
        "fit_intercept": task.fit_intercept,
    }
    if task.bounds:
        lower, upper = (np.full(task.X.shape[1], float(limit)) for limit in task.bounds)
        options |= {"lower_bounds": lower, "upper_bounds": upper}

    def fit(tol):
        model = GeneralizedLinearRegressor(
            solver=solver, gradient_tol=tol, max_iter=1000, **options
        )
        model.fit(task.X, task.y, sample_weight=task.weight, offset=task.offset)
        if task.is_path:
            return model.coef_path_, model.intercept_path_
        return model.coef_, model.intercept_

    return fit


def skglm(task, threads):
    from skglm import datafits, penalties, solvers

    require(task.loss != "multinomial" and is_plain(task) and task.weight is None)
    require(task.l1_ratio > 0)
    if task.loss == "logistic":
        y, datafit, method = 2.0 * task.y - 1, datafits.Logistic, solvers.ProxNewton
    else:
        y, datafit, method = task.y, datafits.Quadratic, solvers.AndersonCD
    n, p = task.X.shape

    def fit(tol, max_iter=1000):
        X = by_columns(task.X, float)
        solver = method(tol=tol, max_iter=max_iter, fit_intercept=task.fit_intercept)
        w, scores, path = np.zeros(p + task.fit_intercept), np.zeros(n), []
        for alpha in task.alphas:  # solve() updates w and scores in place: a warm start
            solver.solve(X, y, datafit(), penalties.L1_plus_L2(alpha, task.l1_ratio), w, scores)
            path.append(w.copy())
        path = np.array(path)
        return path[:, :p], path[:, p:].sum(axis=1)

    fit(1e-8, max_iter=1)  # compiles
    return fit


def glmnet(task, threads, steps=0):
    from glmnet import GaussNet, LogNet, MultiClassNet
    from glmnet.paths.fastnet import FastNetControl

    require(task.loss != "squared" or task.l2 == 0)  # it rescales y, and with it the L2 penalty
    method = {"logistic": LogNet, "multinomial": MultiClassNet, "squared": GaussNet}[task.loss]
    options = {"lambda_values": warm_up_strengths(task, steps), "alpha": task.l1_ratio}
    options |= {"standardize": False, "fit_intercept": task.fit_intercept}
    if task.bounds:
        options["lower_limits"], options["upper_limits"] = map(float, task.bounds)
    columns = {"response_id": task.y, "weight_id": task.weight, "offset_id": task.offset}
    columns = {key: column for key, column in columns.items() if column is not None}
    y = task.y
    if len(columns) > 1:
        y = np.column_stack(list(columns.values()))
        options |= {key: index for index, key in enumerate(columns)}

    def fit(tol):
        control = FastNetControl(thresh=tol, fdev=0, devmax=1, maxit=100 * MAX_ITER)
        model = method(control=control, **options).fit(by_columns(task.X, float), y)
        if task.is_path:
            return model.coefs_, model.intercepts_
        return model.coefs_[-1].T, model.intercepts_[-1]

    return fit


def adelie(task, threads, steps=0):
    import adelie as ad

    require(task.bounds is None and task.loss != "multinomial")  # its penalty groups the classes
    family = ad.glm.binomial if task.loss == "logistic" else ad.glm.gaussian
    y = task.y.astype(float)
    options = {"lmda_path": warm_up_strengths(task, steps), "alpha": task.l1_ratio}
    options |= {"offsets": task.offset, "intercept": task.fit_intercept, "n_threads": threads}
    options |= {"early_exit": False, "progress_bar": False, "max_iters": 100 * MAX_ITER}
    wrap = ad.matrix.sparse if sparse.issparse(task.X) else ad.matrix.dense

    def fit(tol):
        X = wrap(by_columns(task.X, float), n_threads=threads)
        state = ad.grpnet(X, family(y, weights=task.weight), tol=tol, irls_tol=tol, **options)
        if task.is_path:
            return state.betas, state.intercepts
        return state.betas[-1], state.intercepts[-1]

    return fit


def snapml(task, threads, dual):
    from snapml import LogisticRegression

    require(task.loss == "logistic" and is_plain(task) and task.weight is None)
    require(not task.is_path and task.l1_ratio in ((0,) if dual else (0, 1)))
    require(dual or not task.fit_intercept)  # the primal solver reports an intercept of 0
    options = {"regularizer": 1 / task.C, "penalty": "l1" if task.l1 else "l2", "dual": dual}
    options |= {"fit_intercept": task.fit_intercept, "intercept_scaling": INTERCEPT_SCALING}

    def fit(tol):
        model = LogisticRegression(tol=tol, max_iter=MAX_ITER, n_jobs=threads, **options)
        model.fit(task.X, task.y)
        return model.coef_, model.intercept_ * INTERCEPT_SCALING

    return fit


# Likely winners come first, so that tuning can cut the others short.
PEERS = {
    "sklearn newton-cg": partial(sklearn, solver="newton-cg"),
    "sklearn newton-cholesky": partial(sklearn, solver="newton-cholesky"),
    "sklearn lbfgs": partial(sklearn, solver="lbfgs"),
    **{f"sklearn {solver}": partial(sklearn, solver=solver) for solver in NEWTON_CD},
    "sklearn ridge": partial(sklearn, solver="auto"),
    "sklearn lsqr": partial(sklearn, solver="lsqr"),
    "sklearn descent": partial(sklearn_descent, precompute=False),
    "sklearn precompute": partial(sklearn_descent, precompute=True),
    "sklearnex lbfgs": partial(sklearn, solver="lbfgs", package="sklearnex"),
    "sklearnex newton-cg": partial(sklearn, solver="newton-cg", package="sklearnex"),
    "sklearnex ridge": partial(sklearn, solver="auto", package="sklearnex"),
    "glmnet": glmnet,
    "glmnet 6-step path": partial(glmnet, steps=6),
    "liblinear": liblinear,
    "liblinear dual": partial(liblinear, dual=True),
    "skglm": skglm,
    "adelie": adelie,
    "adelie 6-step path": partial(adelie, steps=6),
    "glum irls-ls": partial(glum, solver="irls-ls"),
    "glum irls-cd": partial(glum, solver="irls-cd"),
    "glum lbfgs": partial(glum, solver="lbfgs"),
    "sklearn liblinear": partial(sklearn, solver="liblinear"),
    "sklearn saga": partial(sklearn, solver="saga"),
    "snapml primal": partial(snapml, dual=False),
    "snapml dual": partial(snapml, dual=True),
}
# import name: name on PyPI
PACKAGES = {
    "sklearn": "scikit-learn",
    "sklearnex": "scikit-learn-intelex",
    "liblinear": "liblinear-official",
    "glum": "glum",
    "skglm": "skglm",
    "glmnet": "glmstar",
    "snapml": "snapml",
    "adelie": "adelie",
}
ONE_THREAD_ONLY = {"liblinear", "glmnet", "skglm", "n_jobs=1"}


def package(contestant):
    return contestant.split()[0]
