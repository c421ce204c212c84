"""Diagnose breast cancer from 30 measurements of cell nuclei (the Wisconsin data).

Cross-validation chooses an L1 penalty, which keeps only some of the measurements.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import ogive
import ogive.plot

data = load_breast_cancer()
names, diagnosis = data.feature_names, data.target_names[data.target]
X_train, X_test, y_train, y_test = train_test_split(
    data.data, diagnosis, test_size=0.25, stratify=diagnosis, random_state=0
)

# standardize=True treats columns in different units alike, using only each fold's training rows.
search = ogive.LogisticRegressionCV(l1_ratios=[1.0], standardize=True).fit(X_train, y_train)
print(f"Cross-validation on {len(X_train)} rows chose alpha = {search.alpha_:.3g}")

# `search` can already predict. This fit starts from zero, so that the report shows every step.
model = ogive.LogisticRegression(
    alpha=search.alpha_, l1_ratio=1.0, standardize=True, keep_history=True
).fit(X_train, y_train)

coef = model.coef_[0]
per_deviation = model.standardized_coef_[0]
print(f"\n{'log-odds of ' + model.classes_[1]:<26}{'per unit':>10}{'per SD':>9}")
for index in np.argsort(-np.abs(per_deviation))[: np.count_nonzero(coef)]:
    print(f"{names[index]:<26}{coef[index]:>10.4g}{per_deviation[index]:>9.2f}")
print(f"\nL1 dropped {np.sum(coef == 0)} of {len(coef)}: {', '.join(names[coef == 0])}")
print(f"\nTest accuracy: {model.score(X_test, y_test):.1%} on {len(X_test)} rows")

ogive.plot.report(model, X_test, y_test, feature_names=names).savefig("breast_cancer_report.png")
print("Saved breast_cancer_report.png")
