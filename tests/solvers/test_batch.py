import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import LOSSES, correlated, draw_target
from scipy import sparse

import ogive
from ogive import Status


def stack(loss, n_fits=9, shape=(60, 4)):
    rng = np.random.default_rng(0)
    X = np.array([correlated(rng, *shape) + 50 * fit for fit in range(n_fits)])
    y = np.array([draw_target(rng, matrix, loss) for matrix in X], float)
    offset = rng.normal(size=(*y.shape, 3) if loss == "multinomial" else y.shape)
    return {"X": X, "y": y, "sample_weight": rng.random(y.shape), "offset": offset}


@pytest.mark.parametrize("batched", ["X", "y", "sample_weight", "X y sample_weight offset"])
@pytest.mark.parametrize("shape", [(60, 4), (40, 90)])
@pytest.mark.parametrize("loss", LOSSES)
def test_each_fit_equals_a_separate_solve(loss, shape, batched):
    stacks, batched = stack(loss, shape=shape), batched.split()
    options = {"loss": loss, "alpha": 0.02, "l1_ratio": 0.5, "standardize": True}
    given = {name: values if name in batched else values[0] for name, values in stacks.items()}
    many = ogive.solve_many(**given, **options)
    for fit in range(9):
        alone = ogive.solve(**given | {name: stacks[name][fit] for name in batched}, **options)
        for field in ("coef", "intercept", "objective", "gap", "n_iter", "converged"):
            assert_array_equal(getattr(many, field)[fit], getattr(alone, field))


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_targets_that_share_a_gram_matrix_do_not_depend_on_their_order(l1_ratio):
    rng = np.random.default_rng(0)
    X = correlated(rng, 2000, 120)
    Y = np.array([draw_target(rng, X, "squared") for _ in range(6)])
    Y[1, 5] = np.nan
    options = {"loss": "squared", "alpha": 0.01, "l1_ratio": l1_ratio}
    with pytest.warns(ogive.ConvergenceWarning):
        many = ogive.solve_many(X, Y, n_jobs=1, **options)
        backwards = ogive.solve_many(X, Y[::-1], n_jobs=2, **options)
    assert_array_equal(many.coef, backwards.coef[::-1])
    for fit in (0, 2, 5):
        alone = ogive.solve(X, Y[fit], tol=1e-13, **options)
        assert_allclose(many.coef[fit], alone.coef, atol=1e-9)
        assert many.objective[fit] == pytest.approx(alone.objective, rel=1e-10)


def test_a_sparse_matrix_can_be_shared():
    given = stack("logistic")
    X, y = given["X"][0], given["y"]
    dense = ogive.solve_many(X, y, alpha=0.1)
    assert_allclose(ogive.solve_many(sparse.csr_array(X), y, alpha=0.1).coef, dense.coef, atol=1e-9)


def test_a_failure_is_flagged_and_spoils_no_other_fit():
    given = stack("logistic")
    clean = ogive.solve_many(**given, alpha=0.1, n_jobs=1)
    given["X"][0, 3, 1] = np.nan
    given["y"][2] = 1
    given["y"][3, 0] = 7
    given["sample_weight"][5] = 0
    given["sample_weight"][6, 9] = -1
    with pytest.warns(ogive.ConvergenceWarning, match="of 9 fits") as seen:
        many = ogive.solve_many(**given, alpha=0.1, n_jobs=2)
    failed = {0: Status.NOT_FINITE, 2: Status.ONE_CLASS, 3: Status.BAD_TARGET}
    failed |= {5: Status.NO_WEIGHT, 6: Status.BAD_TARGET}
    assert many.status.tolist() == [failed.get(fit, Status.CONVERGED) for fit in range(9)]
    assert len(seen) == 4
    assert np.isnan(many.coef[~many.converged]).all()
    assert_array_equal(many.coef[many.converged], clean.coef[many.converged])


@pytest.mark.parametrize("loss", LOSSES)
def test_each_fit_can_have_its_own_start(loss):
    given = stack(loss) | {"loss": loss, "alpha": 0.1}
    cold = ogive.solve_many(**given)
    warm = ogive.solve_many(**given, coef_init=cold.coef, intercept_init=cold.intercept, max_iter=1)
    assert_allclose(warm.coef, cold.coef, atol=1e-9)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((5, 2)), np.ones(5), "leading axis"),
        (np.ones((3, 5, 2)), np.ones((4, 5)), "one length"),
        (np.ones((5, 2)), np.ones((3, 6)), "X has 5 rows"),
        (np.full((2, 1), np.nan), np.eye(2), "NaN at row 0"),
    ],
)
def test_what_spoils_every_fit_is_an_error(X, y, message):
    with pytest.raises(ValueError, match=message):
        ogive.solve_many(X, y, alpha=0.1)


def test_shared_weights_may_leave_out_every_other_row():
    given = stack("logistic")
    X, y, weights = given["X"][0], given["y"], np.arange(60) % 2
    many = ogive.solve_many(X, y, alpha=0.1, sample_weight=weights)
    assert_array_equal(many.coef[3], ogive.solve(X, y[3], alpha=0.1, sample_weight=weights).coef)


@pytest.mark.parametrize("loss", LOSSES)
def test_verbose_shows_a_bar_and_0_shows_nothing(loss, capsys):
    given = stack(loss)
    X, y = given["X"][0], given["y"]
    ogive.solve_many(X, y, loss=loss, alpha=0.1, verbose=0)
    assert capsys.readouterr() == ("", "")
    ogive.solve_many(X, y, loss=loss, alpha=0.1, verbose=1)
    assert "9/9" in capsys.readouterr().err


@pytest.mark.parametrize("option", [{"missing": "indicator"}, {"categorical_features": [0]}])
def test_the_options_that_encode_a_table_are_refused(option):
    stack = np.arange(24.0).reshape(2, 6, 2) % 3
    with pytest.raises(TypeError, match=f"numbers only.*{next(iter(option))}"):
        ogive.solve_many(stack, np.arange(6) % 2, alpha=0.1, **option)
