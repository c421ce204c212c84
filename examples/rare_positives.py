"""With 2% positives, a threshold of 0.5 misses most of them. Tune the threshold, not the model.

Unlike class weights, a threshold leaves the probabilities calibrated.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import PrecisionRecallDisplay, precision_recall_fscore_support
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split

import ogive

rng = np.random.default_rng(0)
X = rng.standard_normal((20_000, 5))
y = rng.random(20_000) < ogive.sigmoid(X @ [1.2, -0.9, 0.6, 0.3, 0.0] - 5)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)

tuned = TunedThresholdClassifierCV(ogive.LogisticRegression(), scoring="f1").fit(X_train, y_train)

figure, ax = plt.subplots(layout="constrained")
PrecisionRecallDisplay.from_estimator(tuned.estimator_, X_test, y_test, ax=ax)
for threshold in [0.5, tuned.best_threshold_]:
    # The threshold is part of the model, so it travels with ogive.save and model.predictor().
    model = ogive.LogisticRegression(threshold=threshold).fit(X_train, y_train)
    precision, recall, f1, _ = precision_recall_fscore_support(
        y_test, model.predict(X_test), average="binary"
    )
    print(f"threshold {threshold:.3f}: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f}")
    ax.plot(recall, precision, "o", label=f"threshold {threshold:.3f}")
ax.legend(loc="upper right")

figure.savefig("rare_positives.png")
print("Saved rare_positives.png")
