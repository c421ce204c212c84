"""Every example runs without a warning, saves its output, and shows what it says it shows."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run_example(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        (picture,) = tmp_path.iterdir()
        assert plt.imread(picture)[..., :3].std() > 0.05
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield run_example
    plt.close("all")


def numbers(pattern, text):
    return np.array(re.findall(pattern, text), dtype=float)


def test_breast_cancer_is_accurate_and_drops_features(run):
    output = run("breast_cancer.py")
    assert numbers(r"accuracy: ([\d.]+)%", output).item() > 94
    assert 5 <= numbers(r"dropped (\d+) of 30", output).item() <= 25


def test_weaker_penalties_fit_the_training_rows_better_but_not_the_test_rows(run):
    losses = numbers(r"train ([\d.]+), test ([\d.]+)", run("overfitting.py")).reshape(2, 3, 2)
    assert np.all(np.diff(losses[..., 0]) < 0)
    assert losses[..., 1].argmin(axis=1).tolist() == [1, 1]


def test_l1_drops_the_noise_and_l2_keeps_it(run):
    l1, l2 = numbers(r"keeps (\d+) signal and (\d+) noise", run("feature_selection.py"))
    assert l1[0] == 4
    assert l1[1] <= 5
    assert l2.tolist() == [4, 36]


def test_a_tuned_threshold_finds_more_rare_positives(run):
    default, tuned = numbers(r"recall ([\d.]+), F1 ([\d.]+)", run("rare_positives.py"))
    assert np.all(tuned > 1.5 * default)


def test_a_raw_credit_table_becomes_a_file_that_ranks_applicants(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / "credit_table.py"), run_name="__main__")
    safe, risky = numbers(r"with probability ([\d.]+)", capsys.readouterr().out)
    assert safe < 0.15 < 0.7 < risky
    assert [path.name for path in tmp_path.iterdir()] == ["credit.json"]
