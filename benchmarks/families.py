"""Does each family of section 4.6 show the property for which one would choose it?

The diffusion autoencoder's is part of the generation study.
"""

from collections.abc import Iterator

import numpy as np
import public
from measuring import Row, main
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

from pca2vae import PCA, Autoencoder, BayesianAutoencoder, GraphAutoencoder, RecurrentAutoencoder
from pca2vae.metrics.links import misranked_share, sample_non_edges

SEQUENCES = {"gunpoint": 50, "basic_motions": 40}  # with the number of their training rows


def bayesian() -> Iterator[Row]:
    """Fitted to nine digits at K=10: the AUC with which a score tells the tenth from those."""
    X, y = load_digits(return_X_y=True)
    train, test, seen, labels = train_test_split(X / 16, y, test_size=0.3, random_state=0)
    for digit in range(10):
        rows = train[seen != digit]
        model = BayesianAutoencoder(10).fit(rows)
        scores = {
            f"uncertainty of the {of}": model.uncertainty(test, of=of) for of in ("error", "output")
        }
        for name, own in {"AE's error": Autoencoder(10), "PCA's error": PCA(10)}.items():
            scores[name] = np.square(
                own.fit(rows).inverse_transform(own.transform(test)) - test
            ).mean(axis=1)
        yield {"digit": digit} | {n: roc_auc_score(labels == digit, s) for n, s in scores.items()}


def recurrent() -> Iterator[Row]:
    """Held-out error, and the accuracy of the nearest training code, at K=4."""
    generator = np.random.default_rng(0)
    cycles, shift = generator.uniform(1, 4, (400, 1)), generator.uniform(0, 2 * np.pi, (400, 1))
    waves = np.sin(2 * np.pi * cycles * np.linspace(0, 1, 50) + shift)
    cases = {"shifted waves": (waves, cycles[:, 0].astype(int), 300)}
    for name, count in SEQUENCES.items():
        arrays = np.load(public.path(f"sequences/{name}.npz"))
        cases[name] = arrays["X"], arrays["y"], count
    for name, (X, y, count) in cases.items():
        X = X.reshape(*X.shape[:2], -1)
        X = (X - X[:count].mean(axis=(0, 1))) / X[:count].std(axis=(0, 1))
        rows, row = X.reshape(len(X), -1), dict[str, object](data=name)
        for kind, model in {
            "PCA": PCA(4),
            "recurrent": RecurrentAutoencoder(4, channels=X.shape[2]),
        }.items():
            codes = model.fit(rows[:count]).transform(rows)
            nearest = KNeighborsClassifier(1).fit(codes[:count], y[:count])
            row[f"{kind}: error"] = -model.score(rows[count:])
            row[f"{kind}: accuracy"] = nearest.score(codes[count:], y[count:])
        yield row


def graph() -> Iterator[Row]:
    """Link AUC on Cora at K=16: 85% of the edges train, 5% stop the training, and 10% test."""
    arrays = np.load(public.path("graphs/cora.npz"))
    X, edges = arrays["X"], np.sort(arrays["edges"], axis=1).astype(int)
    for seed in range(5):
        known, test = train_test_split(edges, test_size=0.1, random_state=seed)
        others, row = (
            sample_non_edges(edges, len(X), np.random.default_rng(seed)),
            dict[str, object](seed=seed),
        )
        for name, hidden in {"network": GraphAutoencoder().hidden, "linear": ()}.items():
            model = GraphAutoencoder(16, hidden, random_state=seed, validation_fraction=0.05 / 0.9)
            model.fit(X, edges=known)
            row[name] = (
                1 - misranked_share(model.link_scores(test), model.link_scores(others)).mean()
            )
        yield row


if __name__ == "__main__":
    main(__doc__, bayesian, recurrent, graph)
