"""An explanation as a figure: a band of dots for each column, a dot for each row."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.figure import Figure
from scipy.stats import rankdata

from smoothforest.explaining.explanation import Explanation
from smoothforest.figures import COLOURS, GREY, new_figure

_MOST_COLUMNS, _BINS = 12, 40
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [COLOURS[0], "#d9d2c8", COLOURS[1]]).with_extremes(
    bad=GREY
)


def explanation_figure(explanation: Explanation, values: np.ndarray) -> Figure:
    """`values` is (rows, columns)."""
    columns = np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:_MOST_COLUMNS].tolist()
    heights, ranks = dot_places(explanation, values[:, columns], columns)
    with new_figure(6, 1 + 0.32 * len(columns)) as (figure, axes):
        across, down = values[:, columns].ravel(), (heights + np.arange(len(columns))).ravel()
        dots = axes.scatter(across, down, 7, ranks.ravel(), cmap=_LOW_TO_HIGH, vmin=0, vmax=1, plotnonfinite=True, lw=0)
        axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.set_yticks(range(len(columns)), [explanation.feature_names[index] for index in columns])
        axes.set(xlabel="part in the prediction", ylim=(len(columns) - 0.5, -0.5))
        bar = figure.colorbar(dots, label="the column's value", aspect=8 + 2 * len(columns))
        bar.set_ticks([0, 1], labels=["low", "high"])
        return figure


def dot_places(explanation: Explanation, values: np.ndarray, columns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """For the values (rows, these columns): heights within ±1/2 that spread a crowd out, and each cell's rank.

    Ranks run from 0 to 1, and are NaN for blanks and for levels, which have no order.
    """
    cells = explanation.data[:, columns]
    ranks = rankdata(cells, axis=0, nan_policy="omit")
    ranks -= np.fmin.reduce(ranks)
    ranks /= np.fmax(np.fmax.reduce(ranks), 1)
    ranks[:, [explanation.schema.columns[index].kind == "category" for index in columns]] = np.nan
    bins = ((values - values.min()) / (np.ptp(values) or 1) * _BINS).astype(np.int64)
    crowds = np.column_stack([np.bincount(each)[each] for each in bins.T])
    return np.random.default_rng(0).uniform(-0.4, 0.4, values.shape) * np.sqrt(crowds / crowds.max(axis=0)), ranks


def dot_colours(ranks: np.ndarray) -> list[str]:
    return [to_hex(colour) for colour in _LOW_TO_HIGH(ranks)]
