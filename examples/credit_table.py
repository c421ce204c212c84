"""From a raw table, with text and gaps, to a model file that scores raw rows with NumPy alone."""

import numpy as np
import pandas as pd

import ogive

# Made-up loans. pd.read_csv would give the same kinds of column.
rng, n = np.random.default_rng(0), 4000
loans = pd.DataFrame(
    {
        "Income": rng.lognormal(4.8, 0.5, n).round(),
        "Amount": rng.lognormal(6.8, 0.4, n).round(),
        "Job": rng.choice(["fixed", "freelance", "part-time"], n, p=[0.6, 0.25, 0.15]),
        "Home": rng.choice(["owner", "parents", "rent"], n),
    }
)
undeclared = rng.random(n) < 0.1
risk = loans.Amount / 900 - loans.Income / 100 + 1.4 * (loans.Job == "part-time") + undeclared
defaulted = risk - 0.7 * (loans.Home == "owner") + rng.logistic(size=n) > 1
loans.loc[undeclared, "Income"] = np.nan
loans.loc[rng.random(n) < 0.02, "Home"] = None

model = ogive.LogisticRegressionCV(missing="indicator", standardize=True).fit(loans, defaulted)
print(model.summary())
ogive.save(model, "credit.json")

# A service needs only this, with no pandas or scikit-learn.
predictor = ogive.load_predictor("credit.json")
applicants = [
    {"Income": 180, "Amount": 700, "Job": "fixed", "Home": "owner"},
    {"Income": None, "Amount": 1400, "Job": "part-time", "Home": "rent"},
]
for applicant, chance in zip(applicants, predictor.predict_proba(applicants)[:, 1], strict=True):
    print(f"{applicant} defaults with probability {chance:.2f}")
