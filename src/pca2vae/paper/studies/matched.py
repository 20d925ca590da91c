"""Does the VAE beat the AE because of its KL term, or because it is trained differently?"""

from typing import NamedTuple

import pandas as pd

from pca2vae.paper.studies import common, rule


class Claim(NamedTuple):
    """A claim that one network has a lower error than another. Each is a model and a variation."""

    text: str
    lower: tuple[str, str]
    higher: tuple[str, str]


PAPER_VAE = ("vae", "default")
PAPER_AE = ("ae", "default")
CLAIMS = [
    Claim("The VAE beats the AE, each trained as in the paper", PAPER_VAE, PAPER_AE),
    Claim("The VAE beats the AE, both trained as the VAE is", PAPER_VAE, ("ae", "as_vae")),
    Claim("The VAE beats the AE, both trained as the AE is", ("vae", "as_ae"), PAPER_AE),
    Claim("The VAE beats the same VAE without its KL", PAPER_VAE, ("vae", "no_kl")),
]


def claim_verdicts(fits: pd.DataFrame) -> pd.DataFrame:
    """A row per claim: the two mean errors at each K, and the verdict by rule.py."""
    errors = fits.groupby(["model", "variation", "k"]).mse
    rows = []
    for claim in CLAIMS:
        means = {}
        outcomes = []
        for k in sorted(set(fits.k)):
            lower = errors.get_group((*claim.lower, k)).to_numpy()
            higher = errors.get_group((*claim.higher, k)).to_numpy()
            means[f"K={k}"] = f"{lower.mean():.4f} against {higher.mean():.4f}"
            outcomes.append(rule.is_lower(lower, higher))
        rows.append({"claim": claim.text, **means, "verdict": rule.claim_verdict(outcomes)})
    return pd.DataFrame(rows)


def read_fits() -> pd.DataFrame:
    """The controls, and the paper's networks in the same cells."""
    controls = common.read_fits("matched")
    cells = controls[["experiment", "model", "k"]].drop_duplicates()
    paper_fits = common.read_fits("seeds").merge(cells)
    return pd.concat([paper_fits, controls], ignore_index=True)


def write() -> None:
    """Write matched.csv."""
    common.write_summary("matched", read_fits())
