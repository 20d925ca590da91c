"""The autoencoders of section 4.6 and the model `best`, against both PCAs on unseen photos."""

import pandas as pd

from pca2vae.paper.studies import common
from pca2vae.plots import figures


def held_out_errors() -> pd.DataFrame:
    """The variants' results on unseen photos, after those of the paper's three models."""
    variant_fits = pd.concat([common.read_fits("variants"), common.read_fits("variants_best")])
    cases = variant_fits[["protocol", "k"]].drop_duplicates()
    paper_fits = common.read_fits("held_out").merge(cases)
    return pd.concat([paper_fits, variant_fits], ignore_index=True).query("split == 'test'")


def gains_of_best(fits: pd.DataFrame) -> pd.Series:
    """By K, the share of the better PCA's error that `best` saves."""
    errors = fits.pivot_table("mse", index="k", columns="model")
    return 1 - errors["best"] / errors[["pca", "pca_augmented"]].min(axis="columns")


def write() -> None:
    """Write variants.csv, variants.png and best.csv."""
    fits = held_out_errors()
    common.write_summary("variants", fits)
    common.write_figure("variants", figures.errors(fits))
    methods = common.read_fits("variants_best", "methods.csv")
    common.write_table("best", methods.drop(columns="experiment"))
