"""Which rows a model never sees."""

import numpy as np

from pca2vae.errors import UserError, check_amount, check_choice, check_count

PROTOCOLS = ("none", "random", "photos", "people")


def holdout_mask(
    rows: int,
    labels: np.ndarray | None,
    protocol: str,
    holdout: float,
    seed: int = 0,
    fold: int = 0,
) -> np.ndarray:
    """A mask of the test rows.

    ``random`` takes the share ``holdout`` of the rows, evenly over the labels; ``photos`` the last
    such share of each label's rows; ``people`` all rows of the last such share of the labels,
    or of the one that lies ``fold`` shares before it.
    """
    check_choice("protocol", protocol, PROTOCOLS)
    check_amount("holdout", holdout, below=1)
    check_count("fold", fold, minimum=0)
    if fold and protocol != "people":
        raise UserError(f"fold={fold} needs protocol=people.")
    test = np.zeros(rows, dtype=bool)
    if protocol == "none" or holdout == 0:
        return test
    if labels is None and protocol != "random":
        raise UserError(f"protocol={protocol} needs labels. Use protocol=random.")
    _, group = np.unique(np.zeros(rows) if labels is None else labels, return_inverse=True)

    if protocol == "people":
        groups = group.max() + 1
        test = (groups - 1 - group) // max(1, round(holdout * groups)) == fold
        if not test.any():
            raise UserError(f"{groups} labels make no fold={fold} with holdout={holdout}.")
    elif protocol == "photos":
        for label in range(group.max() + 1):
            members = np.flatnonzero(group == label)
            test[members[len(members) - round(holdout * len(members)) :]] = True
    else:
        # Evenly spaced picks from rows that are shuffled within each label: every label gives
        # its share to within one row, however small it is.
        order = np.lexsort((np.random.default_rng(seed).random(rows), group))
        count = max(1, round(holdout * rows))
        test[order[((np.arange(count) + 0.5) * rows / count).astype(int)]] = True
    if rows - test.sum() < 2:
        raise UserError(f"Holding out {holdout:.0%} of {rows} rows leaves too few to fit on.")
    return test


def subsample(rows: int, most: int) -> np.ndarray:
    """The same sorted choice of at most ``most`` rows, every time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])
