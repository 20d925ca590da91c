"""One name, colour and marker per model."""

from typing import Any

# Okabe and Ito's colours, which stay apart under colour blindness, with grey for the yellow.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
MARKERS = "os^DvPX*"
MODELS = {
    "pca": ("PCA", "#0072B2", "o"),
    "ae": ("AE", "#E69F00", "s"),
    "vae": ("VAE", "#009E73", "^"),
    "best": ("best", "#D55E00", "D"),
    "pca_augmented": ("augmented PCA", "#56B4E9", "o"),
    "conv": ("convolutional AE", "#CC79A7", "P"),
    "sparse": ("sparse AE", "#882255", "v"),
    "contractive": ("contractive AE", "#332288", "<"),
    "laplacian": ("Laplacian AE", "#999933", ">"),
    "denoising": ("denoising AE", "#661100", "X"),
    "ppca": ("probabilistic PCA", "#0072B2", "o"),
    "masked": ("masked network", "#AA3377", "*"),
    "bayesian": ("Bayesian AE", "#117733", "p"),
    "diffusion": ("diffusion AE", "#6699CC", "h"),
    "recurrent": ("recurrent AE", "#997700", "d"),
    "baseline": ("knowing nothing of the row", "#999999", ""),
    "an isolation forest": ("isolation forest", "#117733", ""),
    "mean": ("the mean", "#999999", ""),
}


def title(model: Any) -> str:
    return MODELS.get(model, (model,))[0]


def look(model: Any) -> dict[str, Any]:
    """Arguments for ``plot``. A model that is not listed is black."""
    _, colour, marker = MODELS.get(model, (model, "#000000", "*"))
    return {"color": colour, "marker": marker}
