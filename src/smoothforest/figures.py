"""Matplotlib figures in one style, whatever the caller's own settings are."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # Okabe and Ito's, for colour-blind readers
GREY = "#8a929c"
_STYLE = {
    "axes.edgecolor": GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "savefig.dpi": 200,
    "svg.hashsalt": "smoothforest",  # the same page for the same model
    "text.parse_math": False,  # a name with dollar signs stays text
    "xtick.color": "#4b545e",
    "ytick.color": "#4b545e",
}


def _styled() -> AbstractContextManager[None]:
    return matplotlib.style.context(["default", _STYLE])


class StyledFigure(Figure):
    """Keeps its style when ticks are made at drawing time, and shows in a notebook that never imported pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styled():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()


@contextmanager
def new_figure(width: float, height: float) -> Iterator[tuple[Figure, Axes]]:
    with _styled():
        figure = StyledFigure((width, height), layout="constrained")
        axes = figure.subplots()
        axes.locator_params(nbins=5)
        yield figure, axes


def label_x_axis(axes: Axes, values: np.ndarray) -> None:
    """Dates as dates, and whole numbers such as years without fractions."""
    if values.dtype.kind == "M":
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        axes.locator_params("x", integer=bool((values == values.round()).all()))
