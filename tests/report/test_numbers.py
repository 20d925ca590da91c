import json

import numpy as np

from pca2vae.report.numbers import rounded_lists, significant_lists


def test_four_significant_digits_are_those_that_python_formats(rng):
    values = rng.standard_normal(500) * 10.0 ** rng.integers(-12, 12, 500)
    assert significant_lists(values) == [float(f"{value:.4g}") for value in values]


def test_values_that_json_lacks_become_null_or_text():
    values = np.float32([0.1, 0, np.nan, np.inf, -np.inf])
    assert json.dumps(rounded_lists(values, 3)) == '[0.1, 0.0, null, "Infinity", "-Infinity"]'
