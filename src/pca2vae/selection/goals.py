"""What a reduction is for. Each goal gives every held-out row a loss, and lower is better."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from pca2vae.data.prepared import Prepared
from pca2vae.data.preprocessing import chunks
from pca2vae.data.split import subsample
from pca2vae.errors import UserError
from pca2vae.io.options import NO_LABEL
from pca2vae.metrics.scaled_model import ScaledModel, mean_of_observed

BASELINE = "baseline"  # the rival that knows nothing of a row
TURNS = 5  # a row's columns are hidden in so many turns: a fifth at a time, and each once
PATTERNS = 16  # ways to deal the columns into turns
MAX_HIDDEN = 1_000_000  # cells of one split that are scored so
MAX_PREDICTED = 20_000  # training rows of the classifier


@dataclass(frozen=True)
class Goal:
    whole: Prepared  # all rows. Their scale is the unit of an error, so that folds can be pooled

    name: ClassVar[str]
    squared: ClassVar[bool] = True  # a loss is a squared error, which one row can dominate
    least: ClassVar[float] = 0.002  # of the baseline's loss: two K this close are as good

    @property
    def measure(self) -> str:
        raise NotImplementedError

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        """NaN for a row that is not scored."""
        raise NotImplementedError

    def rivals(self, data: Prepared) -> dict[str, np.ndarray]:
        """The losses of what uses no reduction at all."""
        X = data.splits["test"].X
        parts = (
            np.square(X[part], dtype=np.float64) * self._weights(data) for part in chunks(*X.shape)
        )
        return {
            BASELINE: np.concatenate(
                [mean_of_observed(data.schema.sum_per_column(p)) for p in parts]
            )
        }

    def shown(self, loss: Any) -> Any:
        """A mean loss as the figure that users know."""
        return loss

    def _weights(self, data: Prepared) -> np.ndarray:
        common = self.whole.preprocessing.scale
        return np.square(data.preprocessing.scale / np.where(common > 0, common, np.inf))


class Compress(Goal):
    name, least = "compress", 0.01
    measure = "reconstruction error"

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        X = scaled_model.data.splits["test"].X
        return scaled_model.row_errors(
            X, scaled_model.codes("test"), self._weights(scaled_model.data)
        )


class Structure(Goal):
    """A decoder can fold K numbers through more dimensions, and so rebuild pure noise better than
    PCA. It cannot predict a cell that the encoder never saw, unless the columns are related."""

    name = "structure"
    measure = "error on hidden cells"

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        schema, X = scaled_model.data.schema, scaled_model.data.splits["test"].X
        rows = subsample(len(X), max(500, min(5000, MAX_HIDDEN // X.shape[1])))
        columns, generator = len(schema.levels) or X.shape[1], np.random.default_rng(0)
        deals = generator.permuted(np.tile(np.arange(columns) % TURNS, (PATTERNS, 1)), axis=1)
        turns, cells = deals[np.arange(len(rows)) % PATTERNS], np.empty((len(rows), columns))
        for turn in range(min(TURNS, columns)):
            hidden = turns == turn
            codes = scaled_model.encode(
                np.where(schema.repeat_per_feature(hidden), np.nan, X[rows])
            )
            cells[hidden] = scaled_model.cell_errors(
                X[rows], codes, self._weights(scaled_model.data)
            )[hidden]
        losses = np.full(len(X), np.nan)
        losses[rows] = mean_of_observed(cells)
        return losses


@dataclass(frozen=True)
class Predict(Goal):
    """Logistic or ridge regression on the codes. The reducer never sees the label."""

    classes: bool = False  # take the label as classes, even if it is a number

    name, squared = "predict", False

    def __post_init__(self) -> None:
        labels = self.whole.train.labels
        if labels is None or len(set(labels) - {NO_LABEL}) < 2:
            raise UserError("--goal predict needs a label with at least two values. Pass --label.")
        counts = pd.Series(labels[labels != NO_LABEL]).value_counts(normalize=True)
        numbers = pd.to_numeric(counts.index.str.replace(",", "."), errors="coerce")
        amounts = numbers.notna().all() and (len(counts) > 20 or (numbers % 1 != 0).any())
        regress = amounts and len(counts) > 2 and not self.classes
        if not regress and len(counts) > len(labels) / 2:
            raise UserError("Most labels occur only once, so there are no classes to predict.")
        variance = np.cov(numbers, aweights=counts, ddof=0) if regress else None
        # Where one class is nearly all, plain accuracy would reward never naming the others.
        weights = 1 / (len(counts) * counts) if counts.iloc[0] > 0.8 else counts * 0 + 1
        vars(self).update(variance=variance, weights=weights, balanced=counts.iloc[0] > 0.8)
        vars(self)["targets"] = dict(
            zip(counts.index, numbers if regress else counts.index, strict=True)
        )

    @property
    def measure(self) -> str:
        own = vars(self)
        return "R²" if own["variance"] else "balanced " * bool(own["balanced"]) + "accuracy"

    def shown(self, loss: Any) -> Any:
        return 1 - loss

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        return self._predicted(
            scaled_model.data, scaled_model.codes("train"), scaled_model.codes("test")
        )

    def rivals(self, data: Prepared) -> dict[str, np.ndarray]:
        both = [np.nan_to_num(part.X) for part in data.splits.values()]
        nothing = [np.zeros((len(X), 1)) for X in both]
        return {
            BASELINE: self._predicted(data, *nothing),
            "no reduction": self._predicted(data, *both),
        }

    def _predicted(self, data: Prepared, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression, RidgeCV

        own = vars(self)
        known, asked = (pd.Series(part.labels) for part in data.splits.values())
        rows = np.flatnonzero(known != NO_LABEL)
        rows = rows[subsample(len(rows), MAX_PREDICTED)]
        y, truth = known[rows].map(own["targets"]), asked.map(own["targets"])
        # One scale for all of a code's units, so that a faint one is not blown up.
        centre, scale = train.mean(axis=0), np.sqrt(train.var(axis=0).mean()) or 1
        train, test = ((codes - centre).astype(np.float64) / scale for codes in (train[rows], test))
        if own["variance"]:
            guess = RidgeCV(np.logspace(-2, 4, 7)).fit(train, y).predict(test)
            return np.square(guess - truth.to_numpy(float)) / own["variance"]
        guess = np.full(len(test), y.iloc[0])
        if y.nunique() > 1:
            weighing = "balanced" if own["balanced"] else None
            classifier = LogisticRegression(class_weight=weighing, tol=1e-3, max_iter=1000)
            guess = classifier.fit(train, y).predict(test)
        return (guess != truth.to_numpy()) * asked.map(own["weights"]).to_numpy(float)


@dataclass(frozen=True)
class Outliers(Goal):
    """How well reconstruction error ranks the rows whose label is not the commonest one."""

    unscreened: np.ndarray | None = None  # all rows in their own units, extreme cells included

    name, squared = "outliers", False
    measure = "AUC"

    def __post_init__(self) -> None:
        labels = self.whole.train.labels
        if labels is None or not 5 <= np.nansum(self._odd(labels)) <= len(labels) / 2:
            raise UserError(
                "--goal outliers needs a --label whose commonest value marks the normal rows, and "
                "at least 5 other rows. Without labels, run `pca2vae outliers`."
            )

    def shown(self, loss: Any) -> Any:
        return 1 - loss

    def losses(self, scaled_model: ScaledModel) -> np.ndarray:
        X = self._test(scaled_model.data)
        return self._ranked(scaled_model.data, scaled_model.row_errors(X, scaled_model.encode(X)))

    def rivals(self, data: Prepared) -> dict[str, np.ndarray]:
        from sklearn.ensemble import IsolationForest
        from sklearn.neighbors import NearestNeighbors

        train = np.nan_to_num(data.train.X[subsample(len(data.train.X), MAX_PREDICTED)])
        test, search = np.nan_to_num(self._test(data)), NearestNeighbors().fit(train)
        scores = {
            BASELINE: np.zeros(len(test)),
            "an isolation forest": -IsolationForest(random_state=0).fit(train).score_samples(test),
            "a neighbour distance": search.kneighbors(test, min(50, len(train) // 2))[0][:, -1],
        }
        return {name: self._ranked(data, own) for name, own in scores.items()}

    def _test(self, data: Prepared) -> np.ndarray:
        assert self.unscreened is not None
        return data.preprocessing.transform(self.unscreened[data.splits["test"].rows], True)

    def _odd(self, labels: Any) -> np.ndarray:
        everyone = pd.Series(self.whole.train.labels)
        return np.where(
            labels == NO_LABEL, np.nan, labels != everyone[everyone != NO_LABEL].mode()[0]
        )

    def _ranked(self, data: Prepared, scores: np.ndarray) -> np.ndarray:
        """Losses whose mean is 1 - AUC, and whose spread gives DeLong's interval for it."""
        odd, losses = self._odd(data.splits["test"].labels), np.full(len(scores), np.nan)
        known = ~np.isnan(odd)
        scores, strange = np.nan_to_num(scores[known]), odd[known] == 1
        if strange.any() and not strange.all():
            ranks, wrong = rankdata(scores), np.empty(len(scores))
            # The share of the other class that each row is on the wrong side of.
            wrong[strange] = 1 - (ranks[strange] - rankdata(scores[strange])) / (~strange).sum()
            wrong[~strange] = (ranks[~strange] - rankdata(scores[~strange])) / strange.sum()
            mean, share = (
                wrong[strange].mean(),
                np.where(strange, strange.mean(), 1 - strange.mean()),
            )
            losses[known] = mean + (wrong - mean) / share
        return losses


GOALS: dict[str, type[Goal]] = {
    goal.name: goal for goal in (Structure, Compress, Predict, Outliers)
}
