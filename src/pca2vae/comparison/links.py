"""`pca2vae links`: is a graph network worth it over its linear counterpart?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from sklearn.model_selection import KFold

from pca2vae import io
from pca2vae.comparison import results_folder
from pca2vae.comparison.interval import PairedComparison, compare_best, compare_pair
from pca2vae.comparison.losses import MEAN_BASELINE, Candidate, CrossValidationLosses
from pca2vae.comparison.rules import Outcome, outcome_of
from pca2vae.data.dataset import Dataset
from pca2vae.data.prepared import Prepared, standardize
from pca2vae.errors import UserError
from pca2vae.io.edges import read_edges
from pca2vae.metrics.links import misranked_share, sample_non_edges
from pca2vae.support.files import to_json, write_text
from pca2vae.support.settings import model_config

MIN_EDGES = 50
N_FOLDS = 10
N_FOLDS_USED = 5  # each of five fits holds out its own tenth of the edges
VALIDATION_FRACTION = 0.05 / 0.9  # of the other edges, which leaves 85% of all for training
SPARSE_SHARE = 0.8  # a table with more zeros than this is taken for counts of words
CHANCE = 0.5  # the share of pairs that a random ranking gets wrong

HEADLINES = {
    Outcome.NETWORK: "a network is worth it.",
    Outcome.PCA: "the linear model is enough.",
    Outcome.UNDECIDED: "undecided. More edges would settle it.",
    Outcome.DO_NOT_REDUCE: "do not reduce. Neither model tells links from other pairs.",
}


def links(
    path: Path,
    k: int,
    edges_path: Path | None = None,
    edge_columns: Sequence[str] | None = None,
    first_row: int | None = None,
    out: Path | None = None,
    force: bool = False,
    **reading: Any,
) -> None:
    """Score both models on held-out edges, print the verdict, and save the better one."""
    if not edges_path and path.suffix.lower() != ".npz":
        raise UserError("Name the file of edges after the table.")
    edges_path = edges_path or path
    dataset = io.read(path, **reading)
    edges = read_edges(edges_path, dataset, first_row, edge_columns, reading.get("encoding"))
    print(*dataset.notes, f"Read {len(edges):,} edges.", sep="\n", flush=True)
    if len(edges) < MIN_EDGES:
        raise UserError(f"{len(edges)} edges are too few to hold some out. It takes {MIN_EDGES}.")

    nodes = _standardize_nodes(dataset)
    network = Candidate("graph", k)
    linear = Candidate("linear", k)
    losses = _cross_validate([network, linear], nodes, edges)
    comparison = compare_pair(losses, network, linear)
    outcome = _decide(comparison, compare_best(losses, [network, linear], MEAN_BASELINE))
    auc = {candidate.model: 1 - losses.mean_loss(candidate) for candidate in (network, linear)}
    print(
        f"\nRecommendation: {HEADLINES[outcome]}\n"
        f"AUC on held-out links at K={k}: the network has {auc['graph']:.3f}, and the linear "
        f"model {auc['linear']:.3f}.\n"
        f"The network's gain in misranked pairs is {comparison.gain:.0%} (95% interval: "
        f"{comparison.low:.0%} to {comparison.high:.0%}). A gain of "
        f"{comparison.useful_gain:.0%} would be of use."
    )
    if out is None:
        return

    recommended = network if outcome is Outcome.NETWORK else linear
    record = {"verdict": outcome, "model": recommended.model, "k": k, "goal": "links", "auc": auc}
    files = [results_folder.VERDICT, results_folder.MODEL]
    fingerprint = uuid4().hex  # this command does not resume, so every run counts as a new one
    model_path = out / results_folder.MODEL
    with results_folder.claim(out, fingerprint, files, [*dataset.files, edges_path], force):
        _fit(recommended, nodes, edges).save(model_path)
        write_text(out / results_folder.VERDICT, to_json(record, indent=2) + "\n")
    print(
        f"{model_path} holds the {recommended.model} model, fitted to all edges, for pca2vae.load."
    )


def _standardize_nodes(dataset: Dataset) -> Prepared:
    # Counts of words share a unit. Scaling each column would give the rarest words most weight.
    scale = "shared" if (dataset.values == 0).mean() > SPARSE_SHARE else "each"
    rows = np.arange(len(dataset.values))
    return standardize(dataset, rows, rows[:0], "none", scale=scale)


def _fit(candidate: Candidate, nodes: Prepared, edges: np.ndarray, **changes: Any) -> Any:
    """The graph autoencoder of conf/model/graph.yaml. Without hidden layers it is linear."""
    _, estimator_class, settings = model_config("graph")
    if candidate.model == "linear":
        settings["hidden"] = ()
    model = estimator_class(candidate.k, **(settings | changes))
    return model.fit(nodes.train.X, edges=edges, preprocessing=nodes.preprocessing)


def _cross_validate(
    candidates: list[Candidate], nodes: Prepared, edges: np.ndarray
) -> CrossValidationLosses:
    """The loss of a held-out edge is the share of non-edges that are ranked above it."""
    splits = list(KFold(N_FOLDS, shuffle=True, random_state=0).split(edges))[:N_FOLDS_USED]
    losses = CrossValidationLosses(splits, groups=edges[:, 0])  # one node's edges err alike
    non_edges = sample_non_edges(edges, len(nodes.train.X), np.random.default_rng(0))
    for seed, (train, held_out) in enumerate(splits):
        losses.add(MEAN_BASELINE, seed, np.full(len(held_out), CHANCE))
        for candidate in candidates:
            model = _fit(
                candidate,
                nodes,
                edges[train],
                random_state=seed,
                validation_fraction=VALIDATION_FRACTION,
            )
            edge_scores = model.link_scores(edges[held_out])
            losses.add(candidate, seed, misranked_share(edge_scores, model.link_scores(non_edges)))
    return losses


def _decide(against_linear: PairedComparison, against_chance: PairedComparison) -> Outcome:
    """An AUC near a half is no prediction, whichever model has it."""
    if against_chance.gain_is_significant:
        return outcome_of(against_linear)
    if against_chance.gain_is_excluded:
        return Outcome.DO_NOT_REDUCE
    return Outcome.UNDECIDED
