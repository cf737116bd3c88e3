"""The report's pictures, as data addresses.

None holds a user's text. Names stay in the page, where the browser has fonts for them and nothing is read as markup.
"""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from scipy.special import betaincinv

from smoothforest.trees.sample import Sample, some_rows

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # Okabe and Ito's, for colour-blind readers
MOST_POINTS = 5000
_GREY = "#8a929c"
_STYLE = {
    "axes.edgecolor": _GREY,
    "axes.formatter.limits": (-4, 6),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "svg.hashsalt": "smoothforest",  # the same page for the same model
    "xtick.color": "#4b545e",
    "ytick.color": "#4b545e",
}


@contextmanager
def _axes(width: float, height: float) -> Iterator[Axes]:
    with matplotlib.style.context(["default", _STYLE]):  # whatever the caller's own settings are
        axes = Figure((width, height), layout="constrained").subplots()
        axes.locator_params(nbins=5)
        yield axes


def _address(axes: Axes) -> str:
    svg, figure = io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def predicted_against_actual(actual: np.ndarray, predicted: np.ndarray) -> str:
    rows = some_rows(len(actual), MOST_POINTS, np.random.default_rng(0))
    actual, predicted = actual[rows], predicted[rows]
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    size, alpha = (16, 0.55) if len(rows) < 1000 else (6, 0.3)
    with _axes(4.2, 3.6) as axes:
        axes.plot(ends, ends, color=_GREY, linewidth=1, linestyle="--")
        axes.scatter(predicted, actual, size, COLOURS[0], alpha=alpha, linewidths=0, rasterized=True)
        axes.set(xlabel="predicted", ylabel="actual")
        return _address(axes)


def calibration_curve(sample: Sample, probabilities: np.ndarray, came_true: np.ndarray) -> str:
    """Rows binned by probability, with Jeffreys' 95% interval for the share that came true."""
    n_bins = 5 if sample.n_units < 500 else 10
    bins = np.unique(np.minimum(probabilities * n_bins, n_bins - 1).astype(int), return_inverse=True)[1]
    counts, sums, hits = (np.bincount(bins, sample.evidence * each) for each in (1, probabilities, came_true))
    low, high = (betaincinv(hits + 0.5, counts - hits + 0.5, level) for level in (0.025, 0.975))
    stated, observed = 100 * sums / counts, 100 * hits / counts
    with _axes(4.2, 3.6) as axes:
        axes.plot([0, 100], [0, 100], color=_GREY, linewidth=1, linestyle="--")
        axes.vlines(stated, np.minimum(100 * low, observed), np.maximum(100 * high, observed), COLOURS[0], alpha=0.4)
        axes.plot(stated, observed, "o-", color=COLOURS[0], markersize=5)
        axes.set(xlabel="probability given (%)", ylabel="came true (%)")
        return _address(axes)


def effect_curve(grid: np.ndarray, means: np.ndarray, deciles: np.ndarray, limits: Sequence[float]) -> str:
    """A line for each column of `means`. `grid` and `deciles` are numbers or dates."""
    with _axes(2.9, 2.0) as axes:
        for line, colour in zip(means.T, COLOURS, strict=False):
            axes.plot(grid, line, color=colour, linewidth=2)
        axes.plot(deciles, np.full(len(deciles), 0.02), "|", color=_GREY, transform=axes.get_xaxis_transform())
        if grid.dtype.kind == "M":
            axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        margin = 0.08 * (limits[1] - limits[0])
        axes.set_ylim(limits[0] - margin, limits[1] + margin)
        axes.grid(axis="y", color="#e6e9ed")
        return _address(axes)
