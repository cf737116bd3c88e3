"""An explanation as a figure: a band of dots for each column, a dot for each row."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from scipy.stats import rankdata

from smoothforest.explaining.explanation import Explanation
from smoothforest.figures import COLOURS, GREY, new_figure
from smoothforest.trees.sample import some_rows

_MOST_COLUMNS, _MOST_DOTS, _BINS = 12, 500, 40
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [COLOURS[0], "#d9d2c8", COLOURS[1]]).with_extremes(
    bad=GREY
)


def leading_columns(values: np.ndarray) -> np.ndarray:
    return np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:_MOST_COLUMNS]


def explanation_figure(explanation: Explanation, values: np.ndarray) -> Figure:
    """`values` is (rows, columns)."""
    columns = leading_columns(values)
    with new_figure(6, 1 + 0.32 * len(columns)) as (figure, axes):
        dots = _draw_dots(axes, explanation, values, columns)
        axes.set_yticks(range(len(columns)), [explanation.feature_names[index] for index in columns])
        axes.set_xlabel("part in the prediction")
        bar = figure.colorbar(dots, label="the column's value", aspect=8 + 2 * len(columns))
        bar.set_ticks([0, 1], labels=["low", "high"])
        return figure


def _draw_dots(axes: Axes, explanation: Explanation, values: np.ndarray, columns: np.ndarray) -> PathCollection:
    rng = np.random.default_rng(0)
    rows = some_rows(len(values), _MOST_DOTS, rng)
    across, cells = values[np.ix_(rows, columns)], explanation.data[np.ix_(rows, columns)]
    ranks = (rankdata(cells, axis=0, nan_policy="omit") - 0.5) / np.maximum((~np.isnan(cells)).sum(axis=0), 1)
    ranks[:, [explanation.schema.columns[index].kind == "category" for index in columns]] = np.nan  # they have no order
    bins = ((across - across.min()) / (np.ptp(across) or 1) * _BINS).astype(np.int64)
    crowds = np.column_stack([np.bincount(each)[each] for each in bins.T])
    heights = np.arange(len(columns)) + rng.uniform(-0.38, 0.38, across.shape) * np.sqrt(crowds / crowds.max(axis=0))
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.set_ylim(len(columns) - 0.5, -0.5)
    return axes.scatter(
        across.ravel(), heights.ravel(), 7, ranks.ravel(), cmap=_LOW_TO_HIGH, vmin=0, vmax=1, plotnonfinite=True, lw=0
    )
