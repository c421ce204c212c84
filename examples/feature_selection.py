"""L1 against L2 when only 4 of 40 columns matter: L1 sets the rest to zero, L2 only shrinks."""

import matplotlib.pyplot as plt
import numpy as np

import ogive
import ogive.plot

rng = np.random.default_rng(0)
names = np.array([f"signal {i}" for i in range(4)] + [f"noise {i}" for i in range(36)])
X = rng.standard_normal((500, 40))
y = rng.random(500) < ogive.sigmoid(X[:, :4] @ [2.0, -1.5, 1.0, -0.8])

figure, axes = plt.subplots(2, 2, figsize=(13, 8), layout="constrained")
for (top, bottom), penalty, l1_ratio in zip(axes.T, ["L1", "L2"], [1.0, 0.0], strict=True):
    model = ogive.LogisticRegressionCV(l1_ratios=[l1_ratio], rule="1se").fit(X, y)
    path = ogive.solve_path(X, y, alphas=model.cv_curve_.alphas[0], l1_ratio=l1_ratio)
    ogive.plot.path(path, top, feature_names=names)
    ogive.plot.cv_curve(model, bottom)
    kept = names[model.coef_[0] != 0]
    n_signals = sum(name.startswith("signal") for name in kept)
    print(f"{penalty} keeps {n_signals} signal and {len(kept) - n_signals} noise columns")

figure.savefig("feature_selection.png")
print("Saved feature_selection.png")
