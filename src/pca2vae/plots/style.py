"""The style that all figures share, and how they are saved."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from pca2vae.support.files import atomic_write

WIDTH = 7.2  # inches: the text width of a journal page
MARGIN = 0.04  # inches, around a saved figure
DPI = 200
DEFAULT_FONT = "DejaVu Sans"  # comes with matplotlib

# Labels of axes.
MSE = "MSE (standardized units)"
K = "K (numbers per sample)"

# A logarithmic axis whose ends differ by more than these factors gets fewer ticks, so that their
# labels do not touch.
WIDE_LOG_RANGE = 300
MEDIUM_LOG_RANGE = 5

RC: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "lines.linewidth": 1.2,
    "pdf.fonttype": 42,  # TrueType, which journals ask for
    "text.parse_math": False,  # a label such as $a_b$ is shown as it was typed
}

# matplotlib's settings are global, so only one thread may draw at a time.
_DRAWING_LOCK = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """A decorator or context manager that applies this style, and then restores the caller's."""
    with _DRAWING_LOCK, matplotlib.rc_context(RC):
        yield


def figure(height: float, width: float = WIDTH) -> Figure:
    """An empty figure of this size in inches, which pyplot does not track."""
    return Figure(figsize=(width, height), layout="constrained")


def legend(figure: Figure, loc: Any = "outside lower center", columns: int = 1) -> None:
    """Give the figure one legend for all its panels, in which each label stands once."""
    entries = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[label] = handle
    figure.legend(entries.values(), entries.keys(), loc=loc, ncols=columns)


def k_axis(axes: Axes, ks: Iterable[int]) -> None:
    """Make the x axis a logarithmic axis of K, with a tick at each of ``ks``."""
    axes.set_xscale("log")
    ticks = sorted(set(ks))
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(K)


def log_y(axes: Axes) -> None:
    """Make the y axis logarithmic, with plain numbers at its ticks. Call it after plotting."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    if high > WIDE_LOG_RANGE * low:
        ticks_in_decade = [1]
    elif high > MEDIUM_LOG_RANGE * low:
        ticks_in_decade = [1, 2, 5]
    else:
        ticks_in_decade = list(range(1, 10))
    axes.yaxis.set_major_locator(LogLocator(subs=ticks_in_decade))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


@styled()
def save(figure: Figure, *paths: Path) -> None:
    """Write the figure to each path, with nothing cut off."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        _add_fallback_fonts(figure)
        for path in paths:
            # Without its date, a PDF has the same bytes on every run.
            metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
            with atomic_write(path) as scratch:
                figure.savefig(
                    scratch, dpi=DPI, bbox_inches="tight", pad_inches=MARGIN, metadata=metadata
                )


def _add_fallback_fonts(figure: Figure) -> None:
    """Use installed fonts for the characters that the default font lacks, such as Chinese ones."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    characters = "".join(text.get_text() for text in texts).replace("\n", "")
    default_font = font_manager.get_font(font_manager.findfont(DEFAULT_FONT))
    missing = {ord(character) for character in characters} - default_font.get_charmap().keys()
    families = [DEFAULT_FONT]
    if missing:
        families += _register_fonts_for(missing)
    for text in texts:
        text.set_fontfamily(families)


def _register_fonts_for(code_points: set[int]) -> list[str]:
    """Give matplotlib installed fonts that have these characters, and return their families."""
    missing = set(code_points)
    families = []
    bold_last = sorted(
        font_manager.findSystemFonts(), key=lambda path: ("bold" in path.lower(), path)
    )
    for path in bold_last:
        with suppress(RuntimeError, OSError):  # a font that matplotlib cannot use
            font = FT2Font(path)
            covered = missing & font.get_charmap().keys()
            if covered:
                font_manager.fontManager.addfont(path)  # its cache may be older than the font
                families.append(font.family_name)
                missing -= covered
        if not missing:
            break
    return families
