"""Three tables whose right answer we know, because we make them. Run it with `python`."""

import numpy as np
import pandas as pd

import pca2vae

rng = np.random.default_rng(0)


def ask(title, values):
    frame = pd.DataFrame(values + 0.1 * rng.standard_normal(values.shape)).add_prefix("x")
    result = pca2vae.compare(frame, models=["pca", "ae"], seeds=1)  # fewer models, for speed
    print(f"\n{title}\n{result}")
    return frame, result


# Columns that have nothing to do with each other. No code can predict one from the others.
ask("Noise", rng.standard_normal((500, 6)))

# Six mixtures of two hidden numbers. That is PCA's own model, so K should be 2.
ask("Linear", rng.standard_normal((500, 2)) @ rng.standard_normal((2, 6)))

# One hidden number, seen through sines. The rows lie on a curve, which no flat plane follows.
hidden = rng.uniform(-3, 3, (500, 1))
frame, result = ask("Curved", np.sin(hidden * np.linspace(0.5, 2.5, 6) + np.arange(6)))

# The recommended model works in the table's own units. Hide a column, and get it back.
codes = result.pipeline.transform(frame.assign(x3=np.nan))
guess = result.pipeline.inverse_transform(codes)
print(f"\nThe hidden column and its guess correlate at {frame.x3.corr(guess.x3):.2f}.")
