"""Underfitting, a good fit and overfitting: the same polynomial features under three penalties."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import ogive
import ogive.plot

FITS = ["underfit", "good fit", "overfit"]


def polynomial(degree, estimator):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), estimator)


def describe(ax, kind, fit, alpha, train_loss, test_loss):
    losses = f"train {train_loss:.3f}, test {test_loss:.3f}"
    print(f"{kind:<9}{fit:<9} alpha = {alpha:<6g} {losses}")
    ax.set_title(f"{fit}: alpha = {alpha:g}\n{losses}")


def wave(n_samples, rng):
    x = np.linspace(-1, 1, n_samples)
    return x[:, None], np.sin(3 * x) + 0.3 * rng.standard_normal(n_samples)


figure, (top, bottom) = plt.subplots(2, 3, figsize=(13, 8), layout="constrained")

X, y = make_moons(100, noise=0.3, random_state=0)
X_test, y_test = make_moons(2000, noise=0.3, random_state=1)
for ax, fit, alpha in zip(top, FITS, [300, 0.3, 1e-6], strict=True):
    model = polynomial(6, ogive.LogisticRegression(alpha=alpha, standardize=True)).fit(X, y)
    ogive.plot.decision_boundary(model, X, y, ax)
    losses = log_loss(y, model.predict_proba(X)), log_loss(y_test, model.predict_proba(X_test))
    describe(ax, "logistic", fit, alpha, *losses)

rng = np.random.default_rng(0)
(X, y), (X_test, y_test) = wave(16, rng), wave(2000, rng)
for ax, fit, alpha in zip(bottom, FITS, [100, 0.1, 1e-9], strict=True):
    model = polynomial(14, ogive.Ridge(alpha=alpha, standardize=True)).fit(X, y)
    fitted = model.predict(X_test)
    ax.plot(X_test, fitted, color="black")
    ax.scatter(X, y)
    ax.set(xlabel="x", ylabel="y", ylim=(-2, 2))
    losses = mean_squared_error(y, model.predict(X)), mean_squared_error(y_test, fitted)
    describe(ax, "linear", fit, alpha, *losses)

figure.savefig("overfitting.png")
print("Saved overfitting.png")
