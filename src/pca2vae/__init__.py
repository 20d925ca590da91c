"""PCA, autoencoders and VAEs as scikit-learn estimators.

The names in ``__all__`` are the public Python interface. They are imported on first use,
since torch and scikit-learn take seconds to load and ``pca2vae --help`` needs neither.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pca2vae.models.ae import Autoencoder as Autoencoder
    from pca2vae.models.best import BestAutoencoder as BestAutoencoder
    from pca2vae.models.common.pipeline import load_pipeline as load_pipeline
    from pca2vae.models.common.storage import load as load
    from pca2vae.models.contractive import ContractiveAutoencoder as ContractiveAutoencoder
    from pca2vae.models.conv import ConvolutionalAutoencoder as ConvolutionalAutoencoder
    from pca2vae.models.denoising import DenoisingAutoencoder as DenoisingAutoencoder
    from pca2vae.models.laplacian import LaplacianAutoencoder as LaplacianAutoencoder
    from pca2vae.models.pca import PCA as PCA
    from pca2vae.models.pca_augmented import AugmentedPCA as AugmentedPCA
    from pca2vae.models.sparse import SparseAutoencoder as SparseAutoencoder
    from pca2vae.models.vae import VAE as VAE

__version__ = "0.1.0"

_MODULES = {
    "PCA": "pca",
    "Autoencoder": "ae",
    "VAE": "vae",
    "AugmentedPCA": "pca_augmented",
    "BestAutoencoder": "best",
    "ContractiveAutoencoder": "contractive",
    "ConvolutionalAutoencoder": "conv",
    "DenoisingAutoencoder": "denoising",
    "LaplacianAutoencoder": "laplacian",
    "SparseAutoencoder": "sparse",
    "load": "common.storage",
    "load_pipeline": "common.pipeline",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pca2vae' has no attribute {name!r}")
    return getattr(import_module(f"pca2vae.models.{_MODULES[name]}"), name)
