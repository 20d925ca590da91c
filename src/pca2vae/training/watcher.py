"""Following a fit while it runs. This file needs no torch, so that a job can plan without it."""


class Watcher:
    """Is told how a fit is going. A subclass may log that, or raise an error to end the fit."""

    #: Whether the fit draws a progress bar of its own.
    wants_bar = True

    def after_step(self, progress: float) -> None:
        """Take note that this share of the training is done."""

    def after_epoch(self, epoch: int, terms: dict[str, float]) -> None:
        """Take note of the mean of the loss, and of each of its terms. Epochs count from 1."""
