"""Does the VAE beat the AE because of its KL, or because it is trained otherwise?"""

import json

import pandas as pd

from pca2vae.paper.studies import common, rule

# Each says that its first fit has the lower error. A fit is a model and its variation.
CLAIMS = {
    "The VAE beats the AE, each trained as in the paper": ("vae default", "ae default"),
    "The VAE beats the AE, both trained as the VAE is": ("vae default", "ae as_vae"),
    "The VAE beats the AE, both trained as the AE is": ("vae as_ae", "ae default"),
    "The VAE beats the same VAE without its KL": ("vae default", "vae no_kl"),
}


def verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    """Each claim by the rule for claims, with the errors behind it."""
    errors, found = rows.groupby([rows.model + " " + rows.variation, "k"]).mse, []
    for claim, fits in CLAIMS.items():
        sides = {
            k: [errors.get_group((fit, k)).to_numpy() for fit in fits] for k in sorted(set(rows.k))
        }
        means = {f"K={k}": f"{a.mean():.4f} against {b.mean():.4f}" for k, (a, b) in sides.items()}
        verdict = rule.claim_verdict(rule.is_lower(*pair) for pair in sides.values())
        found.append({"claim": claim, **means, "verdict": verdict})
    return pd.DataFrame(found)


if __name__ == "__main__":
    controls = common.fits("matched")
    papers = common.fits("seeds").merge(controls[["experiment", "model", "k"]].drop_duplicates())
    fits = pd.concat([papers, controls], ignore_index=True)
    settings = pd.DataFrame(map(json.loads, fits.settings))[["epochs", "weight_decay", "beta"]]
    common.write("matched", fits[["model", "variation", "k", "seed", "mse"]].join(settings))
