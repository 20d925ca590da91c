"""Every model of conf/, with settings and data that make its fit quick."""

from concurrent.futures import CancelledError

import numpy as np

from pca2vae.experiments.stacking import fit_stack
from pca2vae.support.settings import model_config, model_names
from pca2vae.training.watcher import Watcher

QUICK = {"hidden": (4,), "epochs": 2, "refine_steps": 2, "denoising_steps": 2}
IMAGE_SHAPE = (3, 4)  # of the twelve features of the fixture X
# Without BatchNorm, which cancels some biases. Adam turns their rounding noise into full steps.
STEADY = {"batch_norm": "none"}
# Settings with which a model runs other code than with its defaults.
OTHER_PATHS = [
    ("ae", {"dropout": 0.2, "record_every": 1, "batch_size": 32, "batch_norm": "after"}),
    ("vae", {"likelihood": "gaussian"}),
    ("vae", {"likelihood": "matched"}),
    ("best", {"image_shape": None}),
    ("best", {"mirror": True, "blend": 1.0}),
    ("best", {"short_run": True}),
    ("diffusion", {"image_shape": None}),
]
NETWORKS = [name for name in model_names() if hasattr(model_config(name).factory, "loss")]
EVERY_NETWORK = [*((name, {}) for name in NETWORKS), *OTHER_PATHS]
# The models whose step a CUDA graph can record.
CAPTURABLE = ["ae", "vae", "sparse", "contractive", "laplacian", "denoising"]


def small_model(name, **settings):
    """The model of this name, with those of ``QUICK`` and ``settings`` that it takes."""
    model_class = model_config(name).factory
    wanted = QUICK | {"image_shape": IMAGE_SHAPE, "precision": "float32"} | settings
    if name == "masked":
        wanted["batch_size"] = 1024  # it repeats a small table many times in an epoch
    accepted = model_class().get_params()
    return model_class(**{key: value for key, value in wanted.items() if key in accepted})


def fit(model, X, **options):
    """Fit the model to ``X``. A graph's edges join each row to the next."""
    if hasattr(model, "link_scores"):
        rows = np.arange(len(X))
        options["edges"] = np.column_stack([rows[:-1], rows[1:]])
    return model.fit(X, **options)


def fit_together(models, X, preprocessing=None, watcher=None, checkpoint=None):
    """Fit the networks to ``X`` as one stack. The watcher follows the first."""
    watchers = [watcher or Watcher(), *(Watcher() for _ in models[1:])]
    return fit_stack(models, [(X, preprocessing, None)] * len(models), watchers, checkpoint)


class Epochs(Watcher):
    """Notes the epochs of a fit, and may interrupt it at the end of one."""

    def __init__(self, interrupt_at=None):
        self.interrupt_at = interrupt_at
        self.seen = []

    def after_epoch(self, epoch, terms):
        self.seen.append(epoch)
        if epoch == self.interrupt_at:
            raise CancelledError
