"""`pca2vae links`: is a graph network worth it over its linear counterpart?"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from sklearn.model_selection import KFold

from pca2vae import io
from pca2vae.comparison import folder
from pca2vae.data.prepared import standardize
from pca2vae.errors import UserError
from pca2vae.io.edges import read_edges
from pca2vae.metrics.links import misranked_share, sample_non_edges
from pca2vae.selection.goals import Goal
from pca2vae.selection.losses import Evidence
from pca2vae.selection.rules import NOTHING, Judge
from pca2vae.support.files import to_json, write_text
from pca2vae.support.settings import model_config

MIN_EDGES = 50
FOLDS, USED = 10, 5  # each of five fits holds out its own tenth of the edges
VALIDATION = 0.05 / 0.9  # of the rest, which leaves 85% of all for training
VERDICTS = {
    "network": "a network is worth it.",
    "pca": "the linear model is enough.",
    "undecided": "undecided. More edges would settle it.",
    "none": "do not reduce. Neither model tells links from other pairs.",
}


def links(
    path: Path,
    edges_path: Path | None,
    out: Path | None,
    k: int,
    first_row: int | None,
    force: bool,
    reading: Mapping[str, Any],
) -> None:
    if not edges_path and path.suffix.lower() != ".npz":
        raise UserError("Name the file of edges after the table.")
    dataset = io.read(path, **reading)
    edges = read_edges(edges_path or path, dataset, first_row)
    print(*dataset.notes, f"Read {len(edges):,} edges.", sep="\n", flush=True)
    if len(edges) < MIN_EDGES:
        raise UserError(f"{len(edges)} edges are too few to hold some out. It takes {MIN_EDGES}.")
    # Counts of words share a unit. Scaling each would make the rarest words the loudest.
    rows, scale = (
        np.arange(len(dataset.values)),
        "shared" if (dataset.values == 0).mean() > 0.8 else "each",
    )
    data = standardize(dataset, rows, rows[:0], "none", scale=scale)
    _, kind, settings = model_config("graph")
    forms = {"graph": settings, "linear": settings | {"hidden": ()}}

    def fitted(name: str, own: np.ndarray, **more: Any) -> Any:
        model = kind(k, **forms[name] | more)
        return model.fit(data.train.X, edges=own, preprocessing=data.preprocessing)

    splits = list(KFold(FOLDS, shuffle=True, random_state=0).split(edges))[:USED]
    evidence, others = (
        Evidence(splits, edges[:, 0]),
        sample_non_edges(edges, len(rows), np.random.default_rng(0)),
    )
    for seed, (train, test) in enumerate(splits):
        evidence.losses[NOTHING][seed] = np.full(len(test), 0.5)
        for name in forms:
            model = fitted(name, edges[train], random_state=seed, validation_fraction=VALIDATION)
            evidence.losses[name, k][seed] = misranked_share(
                *map(model.link_scores, (edges[test], others))
            )
    judge, keys = Judge(evidence, Goal(data)), [(name, k) for name in forms]
    contest = judge.contest(keys[:1], keys[1])
    verdict = "network" if contest.won else "pca" if contest.lost else "undecided"
    # An AUC this near to a half is no prediction, whichever model has it.
    if not (floor := judge.contest(keys, NOTHING)).won:
        verdict = "none" if floor.lost else "undecided"
    auc, chosen = (
        {key[0]: 1 - evidence.error(key) for key in keys},
        "graph" if verdict == "network" else "linear",
    )
    print(
        f"\nRecommendation: {VERDICTS[verdict]}\n"
        f"AUC on held-out links at K={k}: the network has {auc['graph']:.3f}, and the linear "
        f"model {auc['linear']:.3f}.\n"
        f"The network misranks {contest.gain:.0%} fewer pairs (95% interval: {contest.low:.0%} to "
        f"{contest.high:.0%}). A gain of {contest.matters:.0%} would matter."
    )
    if out:
        record = {"verdict": verdict, "model": chosen, "k": k, "goal": "links", "auc": auc}
        inputs = [*dataset.files, edges_path or path]
        with folder.claimed(out, uuid4().hex, [folder.VERDICT, folder.MODEL], inputs, force):
            fitted(chosen, edges).save(out / folder.MODEL)
            write_text(out / folder.VERDICT, to_json(record, indent=2) + "\n")
        print(
            f"{out / folder.MODEL} holds the {chosen} model, fitted to all edges, for pca2vae.load."
        )
