"""The Parquet example starts its cluster and finds the coefficients that made its data."""

import re
import subprocess
import sys
from pathlib import Path

from numpy.testing import assert_allclose

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask_parquet.py"


def test_the_example_recovers_the_truth_and_drops_the_noise():
    output = subprocess.run([sys.executable, EXAMPLE], check=True, capture_output=True, text=True)
    coef = [float(value) for value in re.findall(r"(?m)^ *\w+ +(-?[\d.]+)$", output.stdout)]
    assert_allclose(coef, [0.03, -2e-5, -0.4, 0.0], rtol=0.1)
