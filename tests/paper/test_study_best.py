import numpy as np

from pca2vae.paper.studies.fitting import best


def test_two_bits_give_four_values_over_the_range_of_the_training_codes():
    codes = np.linspace(-1, 4, 99)[:, None]
    quantized = best.quantize(codes, training_codes=np.array([[0.0], [3.0]]), bits=2)
    assert list(np.unique(quantized)) == [0, 1, 2, 3]
