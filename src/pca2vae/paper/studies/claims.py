"""The five claims that the paper makes in words, each with its verdict by rule.py."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from pca2vae.paper.studies import rule

NETWORKS = ("ae", "vae")
TABLE_1_KS = (2, 3)
TABLE_2_KS = (2, 5, 10, 100)
CLAIMED_SWEET_SPOT = 10
SIGNS = {True: "<", False: ">", None: "~"}  # for each answer of ``rule.is_lower``


class Inequality(NamedTuple):
    """Part of a claim: at this K, the model ``lower`` has a lower score than ``higher``."""

    lower: str
    higher: str
    k: int


class ClaimResult(NamedTuple):
    """The verdict on a claim, and the mean scores behind it as text."""

    verdict: str
    details: str


def claim_table(seeds: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    """A row per claim and set of faces: the training faces, unseen photos and unseen people."""
    # The claims are about the errors of Table 2, but only Table 1 has K=3.
    fits_by_faces = {"training": seeds[(seeds.table == 2) | (seeds.k == 3)]}
    for protocol, fits in held_out[held_out.split == "test"].groupby("protocol", sort=False):
        fits_by_faces[f"unseen {protocol}"] = fits

    rows = []
    for faces, fits in fits_by_faces.items():
        for claim, (verdict, details) in check_claims(fits).items():
            rows.append({"claim": claim, "faces": faces, "verdict": verdict, "evidence": details})
    return pd.DataFrame(rows)


def check_claims(fits: pd.DataFrame) -> dict[str, ClaimResult]:
    """The result of each claim on one set of faces. ``fits`` has a row per model, K and seed."""
    networks_beat_pca = [
        Inequality(lower=network, higher="pca", k=k) for k, network in product(TABLE_2_KS, NETWORKS)
    ]
    vae_beats_ae = [Inequality(lower="vae", higher="ae", k=k) for k in (5, 10)]
    ae_wins = [Inequality(lower="ae", higher=other, k=100) for other in ("vae", "pca")]
    pca_is_less_accurate = [
        Inequality(lower="pca", higher=network, k=k) for k, network in product(TABLE_1_KS, NETWORKS)
    ]
    return {
        "PCA is always weakest": _check(networks_beat_pca, fits, "mse"),
        "The VAE beats the AE at K = 5 and 10": _check(vae_beats_ae, fits, "mse"),
        "The AE wins at K = 100": _check(ae_wins, fits, "mse"),
        "Networks separate people better": _check(pca_is_less_accurate, fits, "nn_accuracy"),
        "K = 10 is the sweet spot": _check_sweet_spot(fits),
    }


def _check(inequalities: list[Inequality], fits: pd.DataFrame, score: str) -> ClaimResult:
    outcomes = []
    details = []
    for lower, higher, k in inequalities:
        lower_scores = _scores_over_seeds(fits, lower, k, score)
        higher_scores = _scores_over_seeds(fits, higher, k, score)
        outcome = rule.is_lower(lower_scores, higher_scores)
        outcomes.append(outcome)
        details.append(
            f"K={k}: {lower} {lower_scores.mean():.3f} {SIGNS[outcome]} "
            f"{higher} {higher_scores.mean():.3f}"
        )
    return ClaimResult(rule.claim_verdict(outcomes), "; ".join(details))


def _check_sweet_spot(fits: pd.DataFrame) -> ClaimResult:
    """Whether the VAE's error is near its lowest at the claimed K, and at no smaller K."""
    errors = {k: _scores_over_seeds(fits, "vae", k, "mse") for k in TABLE_2_KS}
    best_k = min(errors, key=lambda k: errors[k].mean())
    near_lowest = rule.SWEET_SPOT_FACTOR * errors[best_k]

    outcomes = [rule.is_lower(errors[CLAIMED_SWEET_SPOT], near_lowest)]
    for k in TABLE_2_KS:
        if k < CLAIMED_SWEET_SPOT:
            outcomes.append(rule.is_lower(near_lowest, errors[k]))
    details = "; ".join(f"K={k}: vae {errors[k].mean():.3f}" for k in TABLE_2_KS)
    return ClaimResult(rule.claim_verdict(outcomes), details)


def _scores_over_seeds(fits: pd.DataFrame, model: str, k: int, score: str) -> np.ndarray:
    return fits.loc[(fits.model == model) & (fits.k == k), score].to_numpy()
