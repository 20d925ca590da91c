"""How an annealed fit changes its learning rate. Each schedule is a share of the peak rate."""

import math

# The share of the fit over which the learning rate rises from zero. Adam's first estimates of the
# gradient's size are noisy, so its first steps should be small.
WARM_UP_SHARE = 0.05
DECAY_SHARE = 0.5  # of the fit, over which the trapezoid falls to zero
# Adam's beta1 and beta2 for a few hundred steps, in which the gradients change fast. It then
# forgets old gradients sooner than with the usual 0.9 and 0.999.
SHORT_RUN_BETAS = (0.8, 0.95)


def cosine(progress: float) -> float:
    """Rise, and then fall to zero along a cosine. ``progress`` runs from 0 to 1."""
    warm_up = min(1, progress / WARM_UP_SHARE)
    return warm_up * (1 + math.cos(math.pi * progress)) / 2


def trapezoid(progress: float) -> float:
    """Rise, hold, and fall in a straight line. A short run gets further so than on the cosine."""
    warm_up = min(1, progress / WARM_UP_SHARE)
    return warm_up * min(1, (1 - progress) / DECAY_SHARE)
