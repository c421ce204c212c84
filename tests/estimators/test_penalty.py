"""The arguments of older scikit-learn programs, which mean the same on every version of it."""

import numpy as np
import pytest
from estimators.samples import allow_grid_edge, classification, regression
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel

import ogive
from ogive import LogisticRegression, LogisticRegressionCV

pytestmark = allow_grid_edge
X, Y = classification()


def test_the_three_forms_of_the_strength_agree():
    weights = np.full(len(Y), 2.0)
    for given in ({"C": 0.25}, {"alpha": 4.0}, {"mean_alpha": 4 / 240}):
        model = LogisticRegression(**given).fit(X, Y, weights)
        assert (model.C_, model.alpha_, model.mean_alpha_) == pytest.approx((0.25, 4, 4 / 240))
        assert_allclose(model.coef_[0], ogive.reference.solve(X, Y, alpha=4 / 240).coef, atol=1e-5)


def test_alphas_are_held_fixed_across_folds_and_mean_alphas_are_not():
    splits = [(np.arange(60), np.arange(60, 120))]
    summed = LogisticRegressionCV(alphas=[12.0], cv=splits).fit(X, Y)
    mean = LogisticRegressionCV(mean_alphas=[0.1], cv=splits).fit(X, Y)
    for model, alpha in ((summed, 12.0), (mean, 6.0)):
        fold = LogisticRegression(alpha=alpha).fit(X[:60], Y[:60])
        assert_allclose(model.coefs_paths_[0, 0, 0, :, :-1], fold.coef_, atol=1e-5)
        assert_allclose([model.alphas_, model.mean_alphas_], [[12.0], [0.1]])
        assert_allclose(model.cv_curve_.alphas, [[0.1]])


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [
        ({"penalty": "l1", "solver": "saga"}, {"l1_ratio": 1}),
        ({"penalty": "l1", "l1_ratio": 1}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": None, "solver": "lbfgs"}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None, "C": 0.01}, {"alpha": 0}),
        ({"multi_class": "multinomial", "dual": True, "intercept_scaling": 9}, {}),
        ({"solver": "liblinear", "fit_intercept": False}, {"fit_intercept": False}),
    ],
    ids=str,
)
def test_an_older_spelling_gives_the_same_model(spelled, meant):
    assert_array_equal(*(LogisticRegression(**each).fit(X, Y).coef_ for each in (spelled, meant)))


@pytest.mark.parametrize(
    ("spelled", "meant"),
    [
        ({"penalty": "l1", "solver": "saga", "Cs": 3}, {"l1_ratios": [1], "alphas": 3}),
        ({"penalty": None, "Cs": 3}, {"alphas": [0]}),
        ({"l1_ratios": None, "cv": None, "use_legacy_attributes": False}, {}),
    ],
    ids=str,
)
def test_an_older_spelling_gives_the_same_search(spelled, meant):
    assert_allclose(*(LogisticRegressionCV(**each).fit(X, Y).coef_ for each in (spelled, meant)))


def test_penalty_overrides_a_given_ratio_with_a_warning():
    with pytest.warns(UserWarning, match="penalty='l2' overrides l1_ratio=0.5"):
        assert LogisticRegression("l2", l1_ratio=0.5).fit(X, Y).l1_ratio_ == 0
    with pytest.warns(UserWarning, match=r"penalty='l1' overrides l1_ratios=\[0.1, 0.5\]"):
        model = LogisticRegressionCV(penalty="l1", l1_ratios=[0.1, 0.5], Cs=2).fit(X, Y)
    assert model.l1_ratios_.tolist() == [1]


@pytest.mark.parametrize("kind", [LogisticRegression, LogisticRegressionCV])
def test_what_asks_for_another_model_is_pointed_out(kind):
    with pytest.warns(UserWarning, match="liblinear' penalises the intercept, and ogive does not"):
        kind(solver="liblinear").fit(X, Y)
    with pytest.raises(ValueError, match=r"OneVsRestClassifier\(LogisticRegression\(\)\)"):
        kind(multi_class="ovr").fit(X, Y)


def test_legacy_attributes_are_refused_with_the_new_layout():
    with pytest.raises(ValueError, match=r"scores_\[fold, l1_ratio, C\]"):
        LogisticRegressionCV(use_legacy_attributes=True).fit(X, Y)


def test_the_older_count_of_alphas_and_check_input_are_taken():
    assert len(ogive.LassoCV(n_alphas=7, alphas=None).fit(*regression()).alphas_) == 7
    assert ogive.Lasso(0.1).fit(*regression(), check_input=False).converged_


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(l1_ratio=1, C=0.2), LogisticRegressionCV(l1_ratios=[1], Cs=[0.2])],
    ids=repr,
)
def test_selection_keeps_every_non_zero_of_an_l1_model(model):
    selector = SelectFromModel(model).fit(X, Y)
    sizes = np.abs(selector.estimator_.coef_[0])
    assert ((sizes > 0) & (sizes < sizes.mean())).any()
    assert_array_equal(selector.get_support(), sizes > 0)
    assert_array_equal(ogive.to_sklearn(selector).get_support(), sizes > 0)
    assert clone(selector.estimator_).penalty == "auto"


@pytest.mark.parametrize("options", [{"l1_ratio": 1}, {"l1_ratio": 0.5}, {}, {"penalty": None}])
@pytest.mark.filterwarnings("ignore:Setting penalty=None")  # scikit-learn 1.8, of C=inf
def test_scikit_learns_twin_refits_to_the_same_model(options):
    model = LogisticRegression(C=0.2, **options).fit(X, Y)
    twin = model.to_sklearn().set_params(tol=1e-10, max_iter=10_000)
    assert_allclose(twin.fit(X, Y).coef_, model.coef_, atol=1e-4)
