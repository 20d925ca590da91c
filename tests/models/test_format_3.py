"""Model files of format 3 keep opening. They were written once, and are never written again."""

import json

import pandas as pd
import pytest
from project import ROOT

import pca2vae

FORMAT_3 = ROOT / "tests/reference/format-3"
EXPECTED = json.loads((FORMAT_3 / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_files_of_format_3_still_open_with_their_transforms(name):
    expected = EXPECTED[name]
    pipeline = pca2vae.load_pipeline(FORMAT_3 / f"{name}.safetensors")
    transforms = pipeline[0].preprocessing.transforms.values()
    assert [transform.name for transform in transforms] == expected["transforms"]
    codes = pipeline.transform(pd.DataFrame(expected["input"]))
    assert codes.tolist() == [pytest.approx(code, abs=1e-3) for code in expected["codes"]]
    assert pipeline.inverse_transform(codes).to_dict("records") == [
        pytest.approx(row, abs=1e-3) for row in expected["reconstructed"]
    ]


@pytest.mark.parametrize("name", ["ppca", "masked"])
def test_they_keep_the_ranges_of_their_columns(name):
    pipeline = pca2vae.load_pipeline(FORMAT_3 / f"{name}.safetensors")
    in_other_units = pd.DataFrame(EXPECTED[name]["input"]).eval("height = 1000 * height")
    with pytest.warns(UserWarning, match='"height"'):
        pipeline.transform(in_other_units)
