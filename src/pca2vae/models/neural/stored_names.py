"""The names of the VAE's tensors in model files and checkpoints.

Files number the layers of the encoder's body and of its mean head in one sequence, called
``encoder``. With a body of nine layers, ``body.0.weight`` is stored as ``encoder.0.weight`` and
``mean.0.weight`` as ``encoder.9.weight``. All other names are torch's.

A checkpoint also numbers Adam's state by the order of ``parameters()``, which must therefore stay
body, mean, decoder, log_var.
"""

from torch import nn

from pca2vae.training.network import Trainable


class StoredNamesMixin(Trainable):
    """Stores ``body`` and ``mean`` as one ``encoder``."""

    body: nn.Sequential

    def stored_name(self, name: str) -> str:
        """The name in files of the tensor that torch calls ``name``."""
        module, _, path = name.partition(".")
        if module == "body":
            return f"encoder.{path}"
        if module == "mean":
            layer, _, tensor = path.partition(".")
            return f"encoder.{len(self.body) + int(layer)}.{tensor}"
        return name
