"""Is a network worth it over PCA? ``compare`` answers, and the models are scikit-learn estimators.

The names in ``__all__`` are the public Python interface. They are imported on first use,
since torch and scikit-learn take seconds to load and ``pca2vae --help`` needs neither.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pca2vae.apply.imputer.estimator import Imputer as Imputer
    from pca2vae.apply.outliers.detector import OutlierDetector as OutlierDetector
    from pca2vae.apply.pipeline import load_pipeline as load_pipeline
    from pca2vae.comparison.api import compare as compare
    from pca2vae.comparison.result import Comparison as Comparison
    from pca2vae.errors import UserError as UserError
    from pca2vae.metrics.latent import mutual_information_gap as mutual_information_gap
    from pca2vae.models.ae import Autoencoder as Autoencoder
    from pca2vae.models.bayesian import BayesianAutoencoder as BayesianAutoencoder
    from pca2vae.models.best import BestAutoencoder as BestAutoencoder
    from pca2vae.models.common.layers import Network as Network
    from pca2vae.models.common.neural import NeuralModel as NeuralModel
    from pca2vae.models.common.storage import load as load
    from pca2vae.models.contractive import ContractiveAutoencoder as ContractiveAutoencoder
    from pca2vae.models.conv import ConvolutionalAutoencoder as ConvolutionalAutoencoder
    from pca2vae.models.denoising import DenoisingAutoencoder as DenoisingAutoencoder
    from pca2vae.models.diffusion import DiffusionAutoencoder as DiffusionAutoencoder
    from pca2vae.models.graph import GraphAutoencoder as GraphAutoencoder
    from pca2vae.models.laplacian import LaplacianAutoencoder as LaplacianAutoencoder
    from pca2vae.models.masked import MaskedAutoencoder as MaskedAutoencoder
    from pca2vae.models.pca import PCA as PCA
    from pca2vae.models.pca_augmented import AugmentedPCA as AugmentedPCA
    from pca2vae.models.ppca import FactorAnalysis as FactorAnalysis
    from pca2vae.models.recurrent import RecurrentAutoencoder as RecurrentAutoencoder
    from pca2vae.models.sparse import SparseAutoencoder as SparseAutoencoder
    from pca2vae.models.vae import VAE as VAE

__version__ = "0.4.0"

# Each public name, and the module that defines it.
_MODULES = {
    "compare": "comparison.api",
    "Comparison": "comparison.result",
    "UserError": "errors",
    "Imputer": "apply.imputer.estimator",
    "OutlierDetector": "apply.outliers.detector",
    "mutual_information_gap": "metrics.latent",
    "load": "models.common.storage",
    "load_pipeline": "apply.pipeline",
    "NeuralModel": "models.common.neural",
    "Network": "models.common.layers",
    "PCA": "models.pca",
    "Autoencoder": "models.ae",
    "VAE": "models.vae",
    "AugmentedPCA": "models.pca_augmented",
    "BayesianAutoencoder": "models.bayesian",
    "DiffusionAutoencoder": "models.diffusion",
    "GraphAutoencoder": "models.graph",
    "RecurrentAutoencoder": "models.recurrent",
    "BestAutoencoder": "models.best",
    "ContractiveAutoencoder": "models.contractive",
    "ConvolutionalAutoencoder": "models.conv",
    "DenoisingAutoencoder": "models.denoising",
    "LaplacianAutoencoder": "models.laplacian",
    "MaskedAutoencoder": "models.masked",
    "FactorAnalysis": "models.ppca",
    "SparseAutoencoder": "models.sparse",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pca2vae' has no attribute {name!r}")
    return getattr(import_module(f"pca2vae.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
