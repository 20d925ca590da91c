"""Resizing, against torch and Pillow."""

import numpy as np
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pca2vae.data.resize import resize


def test_resizes_are_torchs_bilinear_and_pillows_lanczos(rng):
    image = rng.integers(0, 256, (16, 12, 3), dtype=np.uint8)
    planes = torch.tensor(image).float().permute(2, 0, 1)[None]
    expected = torch.nn.functional.interpolate(planes, (9, 5), mode="bilinear")[0].permute(1, 2, 0)
    assert_allclose(resize(image, 9, 5, "bilinear"), expected, atol=1e-3)
    lanczos = Image.fromarray(image).resize((5, 9), Image.Resampling.LANCZOS)
    assert_array_equal(resize(image, 9, 5, "lanczos"), np.asarray(lanczos))
