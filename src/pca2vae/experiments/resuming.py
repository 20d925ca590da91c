"""The files from which an interrupted run resumes: checkpoints and finished results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pca2vae.experiments.fits import Fit, FitResult
from pca2vae.models.common.storage import load
from pca2vae.support.files import read_arrays, write_arrays

IN_METADATA = ("rows", "history", "seconds_per_row", "truncated")  # of a result's fields


@dataclass(frozen=True)
class ProgressFiles:
    """The progress of one run, in files whose paths start with ``prefix``."""

    prefix: str

    def checkpoint_path(self, fits: Sequence[Fit]) -> Path:
        """Where a network, or a stack of them, keeps its state while it trains.

        The size of a stack is in the name, since on a GPU it depends on the free memory.
        """
        return Path(f"{self.prefix}{fits[0].name}-of{len(fits)}.checkpoint")

    def has_result(self, fit: Fit) -> bool:
        """Whether a fit's result is stored, along with its model if that is needed."""
        paths = [self._result_path(fit), fit.file, fit.preview]
        if not all(path.exists() for path in paths if path):
            return False
        return bool(fit.file) or not fit.keep_model

    def save_result(self, result: FitResult) -> None:
        """Store a result without its model, which is saved in ``Fit.file``."""
        metadata = {name: getattr(result, name) for name in IN_METADATA}
        write_arrays(self._result_path(result.fit), "result", {"losses": result.losses}, metadata)

    def load_result(self, fit: Fit) -> FitResult:
        """Read a stored result, and its model if the fit asks to keep that."""
        arrays, metadata = read_arrays(self._result_path(fit), "result")
        stored = {name: metadata[name] for name in IN_METADATA}
        model = load(fit.file) if fit.keep_model and fit.file else None
        return FitResult(fit, losses=arrays["losses"], model=model, **stored)

    def _result_path(self, fit: Fit) -> Path:
        return Path(f"{self.prefix}{fit.name}.done")
