"""What `import pca2vae` offers."""

from inspect import Parameter, signature

import numpy as np
import pytest

import pca2vae
from pca2vae.cli import build_parser


def test_dir_lists_the_exports_and_each_can_be_imported():
    assert {"compare", "Comparison", "UserError", "FactorAnalysis"} <= set(dir(pca2vae))
    for name in pca2vae.__all__:
        assert getattr(pca2vae, name).__name__ == name


def test_bad_input_raises_the_exported_error():
    with pytest.raises(pca2vae.UserError, match="too few"):
        pca2vae.compare(np.eye(3))


def test_compare_names_and_describes_an_argument_for_each_flag():
    parameters = signature(pca2vae.compare).parameters
    flags = vars(build_parser().parse_args(["compare", "data.csv", "--out", "out"]))
    assert flags.keys() - {"path", "run"} <= parameters.keys()
    assert Parameter.VAR_KEYWORD not in {parameter.kind for parameter in parameters.values()}
    assert [name for name in parameters if name not in pca2vae.compare.__doc__] == []
