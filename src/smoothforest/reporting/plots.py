"""The report's figures.

Those that go into the page hold no user's text. Names stay in the page, where the browser has fonts for them.
"""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaincinv

from smoothforest.figures import COLOURS, GREY, label_x_axis, new_figure
from smoothforest.study.scores import Score
from smoothforest.trees.sample import Sample, some_rows

MOST_POINTS = 5000
_SQUARE = 4.2, 3.6


def address_of(figure: Figure) -> str:
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _guide(axes: Axes, xs: Sequence[float], ys: Sequence[float]) -> None:
    axes.plot(xs, ys, color=GREY, linewidth=1, linestyle="--")


def _dots(axes: Axes, xs: np.ndarray, ys: np.ndarray, colour: str, label: str = "") -> None:
    rows = some_rows(len(xs), MOST_POINTS, np.random.default_rng(0))
    size, alpha = (16, 0.55) if len(rows) < 1000 else (6, 0.3)
    axes.scatter(xs[rows], ys[rows], size, colour, alpha=alpha, linewidths=0, rasterized=True, label=label)


def predicted_against_actual(actual: np.ndarray, predicted: np.ndarray) -> Figure:
    ends = [min(actual.min(), predicted.min()), max(actual.max(), predicted.max())]
    with new_figure(*_SQUARE) as (figure, axes):
        _guide(axes, ends, ends)
        _dots(axes, predicted, actual, COLOURS[0])
        axes.set(xlabel="predicted", ylabel="actual")
        return figure


def over_time(times: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> Figure:
    with new_figure(*_SQUARE) as (figure, axes):
        _dots(axes, times, actual, COLOURS[0], "actual")
        _dots(axes, times, predicted, COLOURS[1], "predicted")
        label_x_axis(axes, times)
        figure.legend(loc="outside upper right", ncols=2)
        return figure


def calibration_curve(sample: Sample, probabilities: np.ndarray, came_true: np.ndarray) -> Figure:
    """Rows in bins of one size, with Jeffreys' 95% interval for the share that came true."""
    n_bins = 5 if sample.n_units < 500 else 10
    edges = np.quantile(probabilities, np.arange(1, n_bins) / n_bins)
    bins = np.unique(np.searchsorted(edges, probabilities), return_inverse=True)[1]
    counts, sums, hits = (np.bincount(bins, sample.evidence * each) for each in (1, probabilities, came_true))
    low, high = (betaincinv(hits + 0.5, (counts - hits).clip(0) + 0.5, level) for level in (0.025, 0.975))
    stated, observed = 100 * sums / counts, 100 * hits / counts
    lows, highs = np.minimum(100 * low, observed), np.maximum(100 * high, observed)
    with new_figure(*_SQUARE) as (figure, axes):
        ends = [min(stated.min(), lows.min()), max(stated.max(), highs.max())]  # a rare class stays readable
        _guide(axes, ends, ends)
        axes.vlines(stated, lows, highs, COLOURS[0], alpha=0.4)
        axes.plot(stated, observed, "o-", color=COLOURS[0], markersize=5)
        axes.set(xlabel="probability given (%)", ylabel="came true (%)")
        return figure


def roc_curve(curves: dict[str, np.ndarray], chosen: dict[str, Score]) -> Figure:
    with new_figure(*_SQUARE) as (figure, axes):
        _guide(axes, [0, 100], [0, 100])
        alarms, hits = np.append(0, 1 - curves["specificity"]), np.append(0, curves["sensitivity"])
        axes.plot(100 * alarms, 100 * hits, color=COLOURS[0])
        axes.plot(100 - 100 * chosen["specificity"].value, 100 * chosen["sensitivity"].value, "o", color=COLOURS[1])
        axes.set(xlabel="false alarms: 100 - specificity (%)", ylabel="sensitivity (%)")
        return figure


def precision_recall_curve(curves: dict[str, np.ndarray], chosen: dict[str, Score]) -> Figure:
    hits, precisions = 100 * curves["sensitivity"], 100 * curves["PPV"]
    with new_figure(*_SQUARE) as (figure, axes):
        _guide(axes, [0, 100], [precisions[-1]] * 2)
        axes.step(np.append(0, hits), np.append(precisions[0], precisions), where="pre", color=COLOURS[0])
        axes.plot(100 * chosen["sensitivity"].value, 100 * chosen["PPV"].value, "o", color=COLOURS[1])
        axes.set(xlabel="recall: sensitivity (%)", ylabel="precision: PPV (%)", ylim=(-3, 103))
        return figure


def importance_bars(names: Sequence[str], scores: Sequence[Score]) -> Figure:
    values, errors, _ = zip(*scores, strict=True)
    with new_figure(5, 0.9 + 0.25 * len(names)) as (figure, axes):
        axes.barh(range(len(names)), values, xerr=errors, color=COLOURS[0], alpha=0.7)
        axes.set_yticks(range(len(names)), names)
        axes.invert_yaxis()
        axes.set(xlabel="fall in skill when shuffled, ± one standard error")
        return figure
