"""Three tables whose right answer we know, because we make them. Run it with `python`."""

import numpy as np
import pandas as pd

import pca2vae

ROWS = 500
COLUMNS = 6
rng = np.random.default_rng(0)


def noisy_table(values):
    """The values plus a little noise, as a table with the columns x0, x1 and so on."""
    noise = 0.1 * rng.standard_normal(values.shape)
    return pd.DataFrame(values + noise).add_prefix("x")


def compare_and_print(title, table):
    """Ask whether a network is worth it for the table, and print the answer."""
    result = pca2vae.compare(table, verdict_only=True)  # no reconstruction errors, for speed
    print(f"\n{title}\n{result}")
    return result


# Independent columns. No code can predict one from the others.
independent = noisy_table(rng.standard_normal((ROWS, COLUMNS)))
compare_and_print("Noise", independent)

# Mixtures of two latent factors. That is the model that PCA assumes, so K should be 2.
factors = rng.standard_normal((ROWS, 2))
loadings = rng.standard_normal((2, COLUMNS))
compare_and_print("Linear", noisy_table(factors @ loadings))

# Sines of one latent factor. The rows lie on a curve, which no flat plane follows.
factor = rng.uniform(-3, 3, (ROWS, 1))
frequencies = np.linspace(0.5, 2.5, COLUMNS)
phases = np.arange(COLUMNS)
curved = noisy_table(np.sin(factor * frequencies + phases))
result = compare_and_print("Curved", curved)

# The recommended model works in the table's own units. Hide a column, and reconstruct it.
codes = result.pipeline.transform(curved.assign(x3=np.nan))
reconstruction = result.pipeline.inverse_transform(codes)
correlation = curved.x3.corr(reconstruction.x3)
print(f"\nThe hidden column and its reconstruction correlate at {correlation:.2f}.")
