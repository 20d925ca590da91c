"""The settings of the training loop, and the schedules that follow from them."""

import math
from dataclasses import dataclass

# The share of an annealed fit over which the learning rate rises from zero. Adam's first
# estimates of the gradient's size are noisy, so its first steps should be small.
WARM_UP_SHARE = 0.05
# The share of a trapezoidal schedule over which the learning rate falls to zero.
DECAY_SHARE = 0.5
# Adam's beta1 and beta2: how slowly it forgets old gradients, and their squares.
DEFAULT_BETAS = (0.9, 0.999)  # torch's
SHORT_RUN_BETAS = (0.8, 0.95)  # for a few hundred steps, in which the gradients change fast
# About how often a fit that cannot stop early is validated. Each validation costs a pass over
# the validation rows, and serves only to pick the best weights.
VALIDATIONS_PER_FIT = 15


@dataclass(frozen=True)
class TrainingSettings:
    """How a network is trained. ``Autoencoder`` describes the settings that it shares."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    patience: int
    #: Multiply matrices in bfloat16. The weights stay in float32.
    bf16: bool
    cuda_graph: bool = False
    #: Use AdamW with a short warm-up and a cosine decay, in place of the paper's constant Adam.
    annealed: bool = False
    #: In an annealed fit, hold the learning rate and then lower it in a straight line. A short
    #: run gets further like that than along the cosine.
    trapezoidal: bool = False
    betas: tuple[float, float] = DEFAULT_BETAS
    #: Train the inner convolutions with Muon, and all other layers with Adam.
    muon: bool = False
    #: A time limit. The schedule is shortened, if need be, to end within it.
    max_seconds: float = math.inf

    def progress(self, epochs_done: float, seconds_taken: float) -> float:
        """The share of the epochs or of the time limit that is used, whichever is larger."""
        share = max(epochs_done / self.epochs, seconds_taken / self.max_seconds)
        return min(1, share)

    def learning_rate_at(self, progress: float) -> float:
        """The learning rate at a ``progress`` between 0 and 1."""
        if not self.annealed:
            return self.learning_rate
        warm_up = min(1, progress / WARM_UP_SHARE)
        if self.trapezoidal:
            decay = min(1, (1 - progress) / DECAY_SHARE)
            return self.learning_rate * warm_up * decay
        return self.learning_rate * warm_up * (1 + math.cos(math.pi * progress)) / 2

    def validates_after(self, epochs_done: int) -> bool:
        """Whether the validation rows are scored after this epoch. After the last, they are."""
        can_stop_early = self.patience < self.epochs
        if can_stop_early or not self.annealed:
            return True
        interval = max(1, self.epochs // VALIDATIONS_PER_FIT)
        return (self.epochs - epochs_done) % interval == 0
