"""The look of every figure."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from pca2vae.plots.names import MARKERS as MARKERS
from pca2vae.plots.names import PALETTE as PALETTE
from pca2vae.plots.names import look as look
from pca2vae.plots.names import title as title
from pca2vae.support.files import atomic_write

WIDTH = 7.2  # inches: the text width of a journal page
DPI = 200
MSE = "MSE (standardized units)"
K = "K (numbers per sample)"

RC: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a user's $a_b$ is text
}


def styled() -> Any:
    """A decorator or block in which figures get this look. The host program's is left alone."""
    return matplotlib.rc_context(RC)


def figure(height: float, width: float = WIDTH) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def k_axis(axes: Axes, ks: Iterable[int]) -> None:
    axes.set_xscale("log")
    ticks = sorted(set(ks))
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(K)


def log_y(axes: Axes) -> None:
    """A logarithmic axis in plain numbers. Call it after plotting."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 5 * low else range(1, 10)
    axes.yaxis.set_major_locator(LogLocator(subs=list(steps)))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


@styled()
def save(drawn: Figure, *paths: Path) -> None:
    """Lay the figure out once, and write it in each format with nothing cut off."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _find_fonts(drawn)
        drawn.set_dpi(DPI)
        drawn.draw_without_rendering()
        drawn.set_layout_engine(None)
        box = drawn.get_tightbbox().padded(0.04)
        for path in paths:
            undated = {"CreationDate": None} if path.suffix == ".pdf" else None  # for equal reruns
            with atomic_write(path) as scratch:
                drawn.savefig(scratch, dpi=DPI, bbox_inches=box, metadata=undated)


def _find_fonts(drawn: Figure) -> None:
    """Fall back on installed fonts for the letters that the default one lacks, such as CJK."""
    texts = [text for text in drawn.findobj(Text) if not text.get_text().isascii()]
    lacking = {ord(letter) for text in texts for letter in text.get_text().replace("\n", "")}
    lacking -= font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap().keys()
    families = ["DejaVu Sans"]
    installed = font_manager.findSystemFonts() if lacking else []
    for path in sorted(installed, key=lambda path: ("bold" in path.lower(), path)):
        with suppress(RuntimeError, OSError):  # a font that matplotlib cannot use
            if lacking and (found := lacking & (font := FT2Font(path)).get_charmap().keys()):
                font_manager.fontManager.addfont(path)  # its cache may be older than the font
                families.append(font.family_name)
                lacking -= found
    for text in texts:
        text.set_fontfamily(families)
