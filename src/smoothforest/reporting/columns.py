"""What the report says of the columns: how each was read, how much it matters, and which way."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from smoothforest.assessment.importances import Importances
from smoothforest.columns.schema import Column, Schema
from smoothforest.model.model import Model
from smoothforest.numerics.scales import centre_and_spread
from smoothforest.reporting.effects import effect_of
from smoothforest.reporting.plots import COLOURS, effect_curve
from smoothforest.smoothing.traversal import Bandwidths
from smoothforest.study.scores import Score
from smoothforest.trees.sample import Sample

MOST_RANKED = 12
_MOST_LISTED, _MOST_EFFECTS, _MOST_LEVELS_NAMED = 1000, 6, 5


def name_of(schema: Schema, index: int) -> str:
    return f"column {index}" if schema.names is None else schema.names[index]


def number_text(value: float, spread: float = np.inf) -> str:
    """Three digits, or as many more as tell apart values that lie within `spread` of each other."""
    digits = 3 + int(np.log10(np.clip(abs(value) / spread, 1, 1e12))) if spread else 15
    if 1000 <= abs(value) < 1e15:
        digits = max(digits, len(str(int(abs(value)))))
    return f"{float(f'{value:.{digits}g}'):z,.15g}"


def _as_dates(seconds: Any) -> np.ndarray:
    return (np.asarray(seconds) * 1000).astype("datetime64[ms]")


def _value_text(column: Column, value: float) -> str:
    if np.isnan(value):
        return "(blank)"
    if column.kind == "category":
        return column.levels[int(value)]
    if column.kind == "date":
        return str(np.datetime_as_string(_as_dates(value), unit="auto")).replace("T", " ")
    return number_text(value, column.high - column.low)


def readings(schema: Schema, sample: Sample) -> list[dict[str, Any]]:
    found = []
    for index, column in enumerate(schema.columns[:_MOST_LISTED]):
        n_blanks = int(np.isnan(sample.X[:, index]).sum())
        reading = {"name": name_of(schema, index), "kind": column.kind, "blanks": n_blanks, "ends": None}
        if schema.is_numeric[index] and n_blanks < len(sample):
            reading["ends"] = [_value_text(column, end) for end in (column.low, column.high)]
        found.append(reading | {"levels": column.levels[:_MOST_LEVELS_NAMED], "n_levels": len(column.levels)})
    return found


def ranking(schema: Schema, importances: Importances) -> list[dict[str, Any]]:
    """The most important columns. Bars and their whiskers are in percent of the longest."""
    top = np.argsort(-importances.mean, kind="stable")[:MOST_RANKED]
    means, errors = importances.mean[top], importances.std[top]
    ends = np.column_stack([means, means - errors, means + errors]).clip(0)
    fewest_errors = max(2, -ndtri(0.25 / len(schema.columns)))  # of many columns, some pass two by chance
    slight = max(0.02 * means[0], 5e-4)
    ends *= 100 / max(ends.max(), 0.01)
    return [
        {
            "index": index,
            "name": name_of(schema, index),
            "score": Score(mean, error, "unitless"),
            "is_slight": mean <= slight,
            "is_clear": mean > max(fewest_errors * error, slight),
            "bar": bar,
        }
        for index, mean, error, bar in zip(top.tolist(), means, errors, ends.round(1).tolist(), strict=True)
    ]


def effect_panels(model: Model, sample: Sample, indices: list[int], threads: int) -> list[dict[str, Any]]:
    """A curve or a list of levels for each column, all on one scale."""
    effects = {index: effect_of(model, sample, index, threads) for index in indices[:_MOST_EFFECTS]}
    shown = {index: _outputs_to_show(effect.means) for index, effect in effects.items()}
    unit = 1 if model.classes is None else 100
    means = {index: unit * effect.means[:, shown[index]] for index, effect in effects.items()}
    if not effects or not (span := float(np.ptp(everything := np.concatenate(list(means.values()), axis=None)))):
        return []
    low, panels = float(everything.min()), []
    for index, (grid, _, deciles) in effects.items():
        column = model.schema.columns[index]
        panel: dict[str, Any] = {"index": index, "name": name_of(model.schema, index), "picture": None}
        has_legend = model.classes is not None and len(model.classes) > 2
        panel["legend"] = (
            list(zip(np.asarray(model.classes)[shown[index]], COLOURS, strict=False)) if has_legend else []
        )
        if deciles is None:
            places = 100 * (means[index] - low) / span
            panel["levels"] = [
                (_value_text(column, value), list(zip(row, COLOURS, strict=False)))
                for value, row in zip(grid, places, strict=True)
            ]
            panel["ends"] = [number_text(end, span) if unit == 1 else f"{end:.1f}%" for end in (low, low + span)]
            panel["n_hidden"] = max(0, len(column.levels) - np.count_nonzero(~np.isnan(grid)))
        else:
            axis = _as_dates if column.kind == "date" else np.asarray
            panel["picture"] = effect_curve(axis(grid), means[index], axis(deciles), (low, low + span))
        panels.append(panel)
    return panels


def _outputs_to_show(means: np.ndarray) -> np.ndarray:
    """The second of two classes. Of more than there are colours, those that move most."""
    if means.shape[1] == 2:
        return np.array([1])
    return np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[: len(COLOURS)])


def smoothed_sets(bandwidths: Bandwidths) -> np.ndarray:
    """The set of bandwidths of each tree that is not plain."""
    return bandwidths.set_of_tree[np.count_nonzero(bandwidths.sets, axis=1)[bandwidths.set_of_tree] > 0]


def smoothing(model: Model, sample: Sample, indices: list[int]) -> list[tuple[str, float]]:
    """Numeric columns' median bandwidths over the smoothed trees, in standard deviations of the trees' input."""
    bandwidths = model.ensemble.bandwidths
    if bandwidths is None:
        return []
    sets = smoothed_sets(bandwidths)
    if model.ensemble.curves is not None and sample.is_numeric.any():
        # Most of AutoForest's trees have one fixed width for all columns, which says nothing about any of them.
        is_fitted = np.ptp(bandwidths.sets[:, sample.is_numeric], axis=1)[sets] > 0
        sets = sets[is_fitted] if is_fitted.any() else sets
    spreads = centre_and_spread(model.ensemble.warp(sample.X)[0][:, indices])[1]
    return [
        (name_of(model.schema, index), float(np.median(np.abs(bandwidths.sets[sets, index])) / spread))
        for index, spread in zip(indices, spreads, strict=True)
        if len(sets)
        and model.schema.is_numeric[index]
        and model.schema.columns[index].high > model.schema.columns[index].low
    ]
