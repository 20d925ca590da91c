"""Each model's title, colour and marker, which are the same in every figure."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple

# Okabe and Ito's colours, which stay distinct under colour blindness, with grey for the yellow.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
MARKERS = "os^DvPX*"


class ModelStyle(NamedTuple):
    """How a model appears in figures and on the page."""

    title: str
    colour: str = "#000000"
    marker: str = "*"


MODELS = {
    "pca": ModelStyle("PCA", "#0072B2", "o"),
    "ae": ModelStyle("AE", "#E69F00", "s"),
    "vae": ModelStyle("VAE", "#009E73", "^"),
    "best": ModelStyle("best", "#D55E00", "D"),
    "pca_augmented": ModelStyle("augmented PCA", "#56B4E9", "o"),
    "conv": ModelStyle("convolutional AE", "#CC79A7", "P"),
    "sparse": ModelStyle("sparse AE", "#882255", "v"),
    "contractive": ModelStyle("contractive AE", "#332288", "<"),
    "laplacian": ModelStyle("Laplacian AE", "#999933", ">"),
    "denoising": ModelStyle("denoising AE", "#661100", "X"),
    "ppca": ModelStyle("factor analysis", "#0072B2", "o"),
    "masked": ModelStyle("network", "#AA3377", "*"),
    "bayesian": ModelStyle("Bayesian AE", "#117733", "p"),
    "diffusion": ModelStyle("diffusion AE", "#6699CC", "h"),
    "recurrent": ModelStyle("recurrent AE", "#997700", "d"),
    "baseline": ModelStyle("baseline that ignores the row", "#999999", ""),
    "no reduction": ModelStyle("keeping all columns", "#000000", ""),
    "an isolation forest": ModelStyle("an isolation forest", "#117733", ""),
    "mean": ModelStyle("the mean", "#999999", ""),
}


def title(model: Any) -> str:
    """A model's name for readers. A model that is not listed keeps the name that it has."""
    return _style(model).title


def model_style(model: Any) -> dict[str, Any]:
    """A model's colour and marker, as arguments for ``Axes.plot``."""
    style = _style(model)
    return {"color": style.colour, "marker": style.marker}


def rank(model: str) -> int:
    """Where a model stands among others: the paper's three first, and a user's own last."""
    return list(MODELS).index(model) if model in MODELS else len(MODELS)


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """``model_style`` for the lines of one figure. An unlisted model gets a colour of its own.

    A name such as "VAE, beta=4" has its model's colour, and a marker of its own.
    """
    titles = {name: title(name).partition(", ")[0] for name in names}
    listed = {style.title: style.colour for style in MODELS.values()}
    colours = {model: listed.get(model) for model in titles.values()}
    free_colours = cycle([c for c in PALETTE[3:] + PALETTE[:3] if c not in colours.values()])
    colours = {model: colour or next(free_colours) for model, colour in colours.items()}
    markers = cycle(MARKERS[3:] + MARKERS[:3])
    own = {name: colours[model] for name, model in titles.items() if name not in MODELS}
    own_looks = {name: {"color": colour, "marker": next(markers)} for name, colour in own.items()}
    return {name: own_looks.get(name) or model_style(name) for name in titles}


def _style(model: Any) -> ModelStyle:
    return MODELS.get(model, ModelStyle(title=model))
