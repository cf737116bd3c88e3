"""An effect as a figure."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smoothforest.explaining.effects import Effect
from smoothforest.figures import COLOURS, GREY, label_x_axis, new_figure


def outputs_to_show(effect: Effect, positive: int = 1) -> np.ndarray:
    """One of two classes. Of more than there are colours, those that move most."""
    means = effect.mean.reshape(len(effect.values), -1)
    if means.shape[1] == 2:
        return np.array([positive])
    return np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[: len(COLOURS)])


def lines_of(effect: Effect, outputs: np.ndarray) -> np.ndarray:
    """(outputs, 3, points): the mean and the band's ends. Probabilities are in percent."""
    stacked = np.stack([effect.mean, effect.low, effect.high]).reshape(3, len(effect.values), -1)
    stacked = np.where(np.isnan(stacked), stacked[0], stacked)  # no band
    return stacked.transpose(2, 0, 1)[outputs] * (1 if effect.classes is None else 100)


def effect_figure(effect: Effect, positive: int = 1) -> Figure:
    """With the names of the column, its levels and the classes. Several targets get a plot each."""
    if effect.targets is not None:
        lines = lines_of(effect, np.arange(len(effect.targets)))
        return named_figure(effect, dict(zip(effect.targets, lines[:, None], strict=True)), [])
    outputs = outputs_to_show(effect, positive)
    measure = "mean prediction" if effect.classes is None else "mean probability (%)"
    labels = [] if effect.classes is None else [str(label) for label in effect.classes[outputs]]
    return named_figure(effect, {measure: lines_of(effect, outputs)}, labels)


def named_figure(effect: Effect, by_measure: dict[str, np.ndarray], labels: list[str]) -> Figure:
    """A plot for each measure, one under another, of lines along the effect's values. `labels` name the lines."""
    is_curve = effect.deciles is not None
    name = effect.name + f" (with {len(effect.moves_with)} more)" * bool(effect.moves_with)
    height = 3 if is_curve else 1.2 + 0.25 * min(len(effect.values), 60)
    with new_figure(4.2, height * len(by_measure)) as (figure, unused):
        unused.remove()
        for axes, (measure, lines) in zip(
            figure.subplots(len(by_measure), squeeze=False).flat, by_measure.items(), strict=True
        ):
            axes.locator_params(nbins=5)
            marks = (_draw_curves if is_curve else _draw_levels)(axes, effect, lines)
            axes.set(xlabel=name if is_curve else measure, ylabel=measure if is_curve else name)
        if labels:
            figure.legend(marks, labels, loc="outside upper right", ncols=3 if max(map(len, labels)) < 12 else 2)
        return figure


def bare_curves(effect: Effect, lines: np.ndarray, limits: Sequence[float]) -> Figure:
    """Without any of the user's text, for a page that sets it in the reader's own fonts."""
    with new_figure(2.9, 2.0) as (figure, axes):
        _draw_curves(axes, effect, lines)
        margin = 0.05 * (limits[1] - limits[0])
        axes.set_ylim(limits[0] - margin, limits[1] + margin)
        return figure


def _draw_curves(axes: Axes, effect: Effect, lines: np.ndarray) -> list:
    assert effect.deciles is not None
    marks = []
    for (mean, low, high), colour in zip(lines, COLOURS, strict=False):
        axes.fill_between(effect.values, low, high, color=colour, alpha=0.15, linewidth=0)
        marks += axes.plot(effect.values, mean, color=colour, linewidth=2)
    feet = np.full(len(effect.deciles), 0.02)
    axes.plot(effect.deciles, feet, "|", color=GREY, transform=axes.get_xaxis_transform())
    label_x_axis(axes, effect.values)
    axes.grid(axis="y", color="#e6e9ed")
    return marks


def _draw_levels(axes: Axes, effect: Effect, lines: np.ndarray) -> list:
    places, marks = np.arange(len(effect.values)), []
    for (mean, low, high), colour in zip(lines, COLOURS, strict=False):
        axes.hlines(places, low, high, colour, alpha=0.25, linewidth=5)
        marks += axes.plot(mean, places, "o", color=colour)
    axes.set_yticks(places, effect.values)
    axes.set_ylim(len(places) - 0.5, -0.5)
    return marks
