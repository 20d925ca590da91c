"""The protocols that choose test rows."""

import numpy as np

from pca2vae.data.split import holdout_mask


def test_a_random_split_is_even_over_labels_however_small():
    labels = np.repeat(["a", "b", "c", "d"], [50, 30, 19, 1])
    test = holdout_mask(100, labels, "random", 0.2)
    assert [test[labels == label].sum() for label in "abcd"] == [10, 6, 4, 0]


def test_unseen_people_share_no_label_with_training():
    labels = np.repeat(np.arange(10), 3).astype(str)
    assert set(labels[holdout_mask(30, labels, "people", 0.2)]) == {"8", "9"}
    times_held_out = sum(holdout_mask(30, labels, "people", 0.2, fold=fold) for fold in range(5))
    assert (times_held_out == 1).all()
