import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.metrics import confusion_matrix, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import ogive
from ogive import plot

RNG = np.random.default_rng(0)
X = RNG.standard_normal((150, 4))
TARGET = X @ [2.0, -1.0, 0.5, 0.0] + RNG.logistic(size=150)
Y = TARGET > 0
HOSTILE = ["$x_{", "<b>", "_hidden", r"$\oops$"]


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show() was called"))
    yield
    plt.close("all")


def rendered_text(figure):
    """What a reader sees. Mathematics would be split into glyphs, or fail to parse."""
    svg = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return {node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


def named_curves(ax):
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    return dict(zip(names, ax.lines[1:], strict=False))  # the first line marks zero


def test_loss_curve_draws_the_history_on_the_given_axes():
    model, (_, ax) = ogive.Lasso(alpha=0.1).fit(X, TARGET), plt.subplots()
    assert plot.loss_curve(model, ax) is ax
    assert_array_equal(ax.lines[0].get_ydata(), model.history_.objective)
    assert len(plt.get_fignums()) == 1


def test_coef_history_names_each_curve_as_typed():
    model = ogive.LogisticRegression(keep_history=True).fit(pd.DataFrame(X, columns=HOSTILE), Y)
    ax = plot.coef_history(model)
    ends = [named_curves(ax)[name].get_ydata()[-1] for name in HOSTILE]
    assert_allclose(ends, model.coef_[0])
    assert set(HOSTILE) <= rendered_text(ax.figure)


def test_a_wide_path_names_the_first_to_enter_and_counts_the_rest():
    wide = np.column_stack([np.random.default_rng(1).standard_normal((150, 996)), X])
    path = ogive.solve_path(wide, Y, alphas=np.geomspace(0.3, 0.03, 10))
    ax = plot.path(path)
    curves, entered = named_curves(ax), path.coefs.any(axis=0).sum()
    assert len(curves) == 10
    assert next(iter(curves)) == "x996"
    assert_array_equal(curves["x996"].get_xydata()[::-1].T, [path.alphas, path.coefs[:, 996]])
    assert f"{entered - 10} more" in rendered_text(ax.figure)


def test_a_path_down_to_no_penalty_keeps_that_point_in_view():
    path = ogive.solve_path(X, np.digitize(TARGET, [-1, 1]), loss="multinomial", alphas=[0.1, 0])
    ax = plot.path(path, feature_names=HOSTILE)
    assert ax.get_xlim()[0] <= 0
    assert "$x_{ (class 2)" in rendered_text(ax.figure)


@pytest.mark.parametrize("name", ["LogisticRegressionCV", "LassoCV", "RidgeCV"])
@pytest.mark.filterwarnings("ignore:The best penalty")
def test_a_cv_models_path_is_ranked_per_deviation_and_marks_its_choice(name):
    raw = pd.DataFrame(X * [1e4, 1, 1e-4, 1], columns=HOSTILE)
    model = getattr(ogive, name)(standardize=True, keep_path=True).fit(raw, Y)
    ax = plot.path(model)
    assert list(named_curves(ax))[:2] == HOSTILE[:2]
    chosen = ax.lines[-1].get_xdata()[0]
    x, y = named_curves(ax)[HOSTILE[0]].get_data()
    assert y[x == chosen] == pytest.approx(model.standardized_coef_.ravel()[0], rel=1e-4)
    top = ax.figure.axes[1]
    counts = dict(zip(model.path_.alphas, np.count_nonzero(model.path_.coefs, axis=1), strict=True))
    assert [int(tick.get_text()) for tick in top.get_xticklabels()] == [
        counts[alpha] for alpha in top.get_xticks()
    ]
    assert top.get_xlim() == ax.get_xlim()


def test_calibration_draws_equal_groups_and_zooms_in_on_a_rare_event():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((4000, 1))
    labels = np.where(rows[:, 0] + rng.logistic(size=4000) > 4, HOSTILE[3], HOSTILE[0])
    model = make_pipeline(StandardScaler(), ogive.LogisticRegression(alpha=0)).fit(rows, labels)
    ax = plot.calibration(model, rows, labels)
    chances = model.predict_proba(rows)[:, 1]
    groups = np.argsort(chances).reshape(10, -1)
    expected = chances[groups].mean(axis=1), (labels == model.classes_[1])[groups].mean(axis=1)
    assert_allclose(ax.lines[0].get_data(), expected)
    assert f"{model.classes_[1]}: slope 1.00" in rendered_text(ax.figure)
    assert np.ptp(ax.get_xlim()) < 0.3


def test_the_report_of_a_cv_model_shows_its_curve():
    figure = plot.report(ogive.LogisticRegressionCV().fit(X, Y), X, Y)
    assert figure.axes[0].get_title() == "Cross-validation"


def test_cv_curve_has_error_bars_and_marks_both_choices():
    best, strict = (
        ogive.LogisticRegressionCV(alphas=20, rule=rule).fit(X, Y) for rule in ["best", "1se"]
    )
    ax = plot.cv_curve(best)
    line, _, (bars,) = ax.containers[0]
    assert_allclose(line.get_ydata().astype(float), -best.cv_curve_.mean[0])
    heights = [np.ptp(bar[:, 1]) for bar in bars.get_segments()]
    assert_allclose(heights, 2 * best.cv_curve_.standard_error[0])
    marks = [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() in ("--", ":")]
    assert_allclose(marks, [best.mean_alpha_, strict.mean_alpha_])
    assert ax.get_ylabel() == "held-out log loss"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipelines_boundary_lies_at_its_threshold(frame):
    data = frame({HOSTILE[3]: X[:, 0], HOSTILE[0]: 1e-3 * X[:, 1]})
    steps = StandardScaler(), PolynomialFeatures(2), ogive.LogisticRegression(threshold=0.3)
    model = make_pipeline(*steps).fit(data, np.where(Y, "<b>", "_hidden"))
    ax = plot.decision_boundary(model, data, np.where(Y, "<b>", "_hidden"))
    boundary = ax.collections[0].get_paths()[0].vertices
    probabilities = model.predict_proba(frame(dict(zip(data.columns, boundary.T, strict=True))))
    assert_allclose(probabilities[:, 1], 0.3, atol=0.01)
    assert set(HOSTILE) <= rendered_text(ax.figure)


@pytest.mark.parametrize("keep_history", [True, False])
def test_report_gives_scikit_learns_confusion_matrix_and_auc(keep_history):
    labels, offset = np.where(Y, HOSTILE[3], HOSTILE[0]), X[:, 3]
    model = ogive.LogisticRegression(keep_history=keep_history, threshold=0.7)
    model.fit(X, labels, offset=offset)
    figure = plot.report(model, sparse.csr_array(X), labels, offset=offset, feature_names=HOSTILE)
    predicted = model.predict(X, offset=offset)
    area = roc_auc_score(labels, model.decision_function(X, offset=offset))
    assert_array_equal(figure.axes[2].images[0].get_array(), confusion_matrix(labels, predicted))
    specificity, sensitivity = recall_score(labels, predicted, average=None)
    shares = f"sensitivity {sensitivity:.1%}, specificity {specificity:.1%}"
    titles = {f"Threshold 0.7: {shares}", f"ROC, AUC {area:.3f}"}
    assert titles | set(HOSTILE) <= rendered_text(figure)


@pytest.mark.parametrize("standardize", [True, False])
def test_report_compares_coefficients_per_standard_deviation(standardize):
    raw = X * [1000, 1, 1, 1e-3]
    model = ogive.LogisticRegression(standardize=standardize).fit(raw, Y)
    bars = plot.report(model, raw, Y).axes[1].patches
    expected = sorted(model.coef_[0] * raw.std(axis=0), key=abs)
    assert_allclose([bar.get_width() for bar in bars], expected)


def test_report_takes_a_pipeline_with_ten_classes_and_a_test_set_that_lacks_one():
    labels = np.argsort(np.argsort(TARGET)) // 15
    model = make_pipeline(StandardScaler(), ogive.LogisticRegression()).fit(3 * X, labels)
    test = 3 * X[labels > 0], labels[labels > 0]
    figure = plot.report(model, *test)
    assert figure.axes[2].images[0].get_array().shape == (10, 10)
    assert figure.axes[2].get_title().startswith(f"Accuracy {model.score(*test):.1%}, mean recall")
    assert len(figure.axes[3].get_legend().get_texts()) == 9


def test_what_cannot_be_drawn_is_refused_before_a_figure_is_opened():
    model = ogive.LogisticRegression().fit(X, Y)
    for message, draw in {
        "keep_history=True": lambda: plot.coef_history(model),
        "keep_path=True": lambda: plot.path(ogive.LassoCV().fit(X, TARGET)),
        "only one class": lambda: plot.calibration(model, X[Y], Y[Y]),
        "cross-validated": lambda: plot.cv_curve(model),
        "2 columns, got 4": lambda: plot.decision_boundary(model, X, Y),
        "holds 2": lambda: plot.report(model, X, 2 * Y),
        "needs a classifier": lambda: plot.report(ogive.Ridge().fit(X, TARGET), X, TARGET),
        "1 names for 4": lambda: plot.path(ogive.solve_path(X, Y, alphas=2), feature_names=["a"]),
    }.items():
        with pytest.raises(ValueError, match=message):
            draw()
    with pytest.raises(NotFittedError):
        plot.loss_curve(ogive.LogisticRegression())
    assert not plt.get_fignums()


@pytest.mark.parametrize(
    ("draw", "names"), [(plot.decision_boundary, ["X", "y"]), (plot.report, ["X_test", "y_test"])]
)
def test_dask_rows_are_refused_by_name(draw, names):
    da = pytest.importorskip("dask.array")
    rows = dict(zip(names, [X[:, :2], Y], strict=True))
    model = ogive.LogisticRegression().fit(*rows.values())
    for name, values in rows.items():
        with pytest.raises(ValueError, match=f"^{name} is a Dask .* plot.{draw.__name__} "):
            draw(model, **rows | {name: da.from_array(values)})
    assert not plt.get_fignums()
