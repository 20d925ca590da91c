"""Keeps ``_target_: pca2vae.data.readers.read`` working in users' own Hydra settings.

The readers are in ``pca2vae.io``. Nothing in the package imports this module.
"""

from pca2vae.io import read

__all__ = ["read"]
