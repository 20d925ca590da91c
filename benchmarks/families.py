"""Check that each family of the paper's section 4.6 has the property for which it is chosen.

The diffusion autoencoder is checked in the generation study.
"""

from collections.abc import Iterator

import numpy as np
import public
from measuring import Row, run_benchmarks
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

from pca2vae import PCA, Autoencoder, BayesianAutoencoder, GraphAutoencoder, RecurrentAutoencoder
from pca2vae.metrics.links import misranked_share, sample_non_edges

# Each public set of sequences, and how many of its first rows are its published training rows.
TRAINING_ROWS = {"gunpoint": 50, "basic_motions": 40}

# The shares of Cora's edges that are held out, as is usual for link prediction on it.
TEST_EDGES = 0.1
VALIDATION_EDGES = 0.05


def bayesian() -> Iterator[Row]:
    """The AUC with which each score detects a digit that was left out of training, at K=10."""
    X, y = load_digits(return_X_y=True)
    X = X / 16  # the largest pixel value
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    for digit in range(10):
        X_other_digits = X_train[y_train != digit]
        model = BayesianAutoencoder(10).fit(X_other_digits)
        scores = {
            "uncertainty of the error": model.uncertainty(X_test, of="error"),
            "uncertainty of the output": model.uncertainty(X_test, of="output"),
        }
        for name, baseline in {"AE's error": Autoencoder(10), "PCA's error": PCA(10)}.items():
            baseline.fit(X_other_digits)
            reconstruction = baseline.inverse_transform(baseline.transform(X_test))
            scores[name] = np.square(reconstruction - X_test).mean(axis=1)
        aucs = {name: roc_auc_score(y_test == digit, score) for name, score in scores.items()}
        yield {"digit": digit, **aucs}


def recurrent() -> Iterator[Row]:
    """The recurrent autoencoder beside PCA, on generated waves and on public sequences."""
    generator = np.random.default_rng(0)
    cycles = generator.uniform(1, 4, (400, 1))
    phase = generator.uniform(0, 2 * np.pi, (400, 1))
    waves = np.sin(2 * np.pi * cycles * np.linspace(0, 1, 50) + phase)
    whole_cycles = cycles[:, 0].astype(int)
    yield {"data": "shifted waves", **sequence_scores(waves, whole_cycles, n_train=300)}

    for name, n_train in TRAINING_ROWS.items():
        arrays = np.load(public.path(f"sequences/{name}.npz"))
        yield {"data": name, **sequence_scores(arrays["X"], arrays["y"], n_train)}


def sequence_scores(sequences: np.ndarray, y: np.ndarray, n_train: int) -> Row:
    """The held-out error at K=4, and the accuracy of the label of the nearest training code.

    sequences: (rows, steps) or (rows, steps, channels). The first ``n_train`` rows are fitted.
    """
    rows, steps = sequences.shape[:2]
    sequences = sequences.reshape(rows, steps, -1)
    channel_mean = sequences[:n_train].mean(axis=(0, 1))
    channel_std = sequences[:n_train].std(axis=(0, 1))
    X = ((sequences - channel_mean) / channel_std).reshape(rows, -1)

    models = {"PCA": PCA(4), "recurrent": RecurrentAutoencoder(4, channels=sequences.shape[2])}
    scores = {}
    for name, model in models.items():
        codes = model.fit(X[:n_train]).transform(X)
        classifier = KNeighborsClassifier(n_neighbors=1).fit(codes[:n_train], y[:n_train])
        scores[f"{name}: error"] = -model.score(X[n_train:])
        scores[f"{name}: accuracy"] = classifier.score(codes[n_train:], y[n_train:])
    return scores


def graph() -> Iterator[Row]:
    """The AUC with which held-out edges of Cora are told from unlinked pairs, at K=16."""
    arrays = np.load(public.path("graphs/cora.npz"))
    X = arrays["X"]
    edges = np.sort(arrays["edges"], axis=1).astype(int)
    # The model takes its validation edges from those that are left after the test edges.
    validation_fraction = VALIDATION_EDGES / (1 - TEST_EDGES)
    for seed in range(5):
        train_edges, test_edges = train_test_split(edges, test_size=TEST_EDGES, random_state=seed)
        non_edges = sample_non_edges(edges, len(X), np.random.default_rng(seed))
        row: Row = {"seed": seed}
        for name, hidden in {"network": GraphAutoencoder().hidden, "linear": ()}.items():
            model = GraphAutoencoder(
                16, hidden, random_state=seed, validation_fraction=validation_fraction
            )
            model.fit(X, edges=train_edges)
            misranked = misranked_share(model.link_scores(test_edges), model.link_scores(non_edges))
            row[name] = 1 - misranked.mean()
        yield row


if __name__ == "__main__":
    run_benchmarks(__doc__, bayesian, recurrent, graph)
