"""Measuring inputs and answers from origins, for numbers too far from zero for a float, such as a week's dates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smoothforest.bumps.coordinates import VALUE, WARPED, Coordinates
from smoothforest.bumps.support import Support
from smoothforest.columns.schema import Schema
from smoothforest.interop.exported import IntervalRule
from smoothforest.model.ensemble import Ensemble
from smoothforest.tasks.links import Bounded
from smoothforest.tasks.ranges import Bend, Range
from smoothforest.trees.arrays import BLANKS_ONLY, Trees

_FARTHEST = 1000  # from zero, in spreads: there a float's steps are 1e-4 of the spread
_LEAST_SPREAD, _LARGEST_ORIGIN = 1e-30, 2.0**62
_PROBES = 500


class Origins(NamedTuple):
    """Whole numbers, so that a caller can subtract them exactly from a count or a time."""

    columns: np.ndarray  # int64
    answer: int

    @property
    def are_needed(self) -> bool:
        return bool(self.answer or self.columns.any())


def probe_rows(schema: Schema) -> np.ndarray:
    """Made-up rows from all over the training ranges, to learn the size of a model's answers."""
    rng, rows = np.random.default_rng(0), np.full((_PROBES, len(schema.columns)), np.nan)
    for index, column in enumerate(schema.columns):
        if column.levels:
            rows[:, index] = rng.integers(len(column.levels), size=_PROBES)
        elif column.kind != "identifier":
            rows[:, index] = column.low + (column.high - column.low) * rng.random(_PROBES)
    return rows


def origins_for(schema: Schema, ensemble: Ensemble, answers: np.ndarray) -> Origins:
    """0 wherever a float will do. `answers` are typical ones."""
    origins = np.zeros(len(schema.columns), np.int64)
    for index in np.flatnonzero(schema.is_numeric).tolist():
        marks = _marks(schema, ensemble, index)
        origins[index] = _origin_of(marks)
        if _is_far(marks - origins[index]) or 0 < np.ptp(marks) < _LEAST_SPREAD:
            raise ValueError(
                f"The values of column {schema.label(index)} differ too little for single precision to tell them "
                "apart. Export in double precision, or fit the model to that column less its mean and in other units."
            )
    return Origins(origins, _origin_of(answers))


def shared(of_targets: list[Origins]) -> list[Origins]:
    """With the same origins of the columns for all targets, so that one row serves them all."""
    columns = np.array([each.columns for each in of_targets])
    farthest = np.take_along_axis(columns, np.abs(columns).argmax(axis=0)[None], axis=0)[0]
    return [each._replace(columns=farthest) for each in of_targets]


def _marks(schema: Schema, ensemble: Ensemble, index: int) -> np.ndarray:
    """Values of a column at which the model changes. Unlike its range, they are little moved by an outlier."""
    trees, curves, column = ensemble.trees, ensemble.curves, schema.columns[index]
    knots = np.empty(0) if curves is None else curves.knots[curves.knot_starts[index] : curves.knot_starts[index + 1]]
    marks = knots if len(knots) else trees.threshold[trees.feature == index]
    return np.append([column.low, column.high], np.extract(np.abs(marks) < BLANKS_ONLY, marks))


def _is_far(values: np.ndarray) -> bool:
    low, middle, high = np.quantile(np.unique(values), [0.1, 0.5, 0.9])
    return bool(abs(middle) > _FARTHEST * (high - low) > 0)


def _origin_of(values: np.ndarray) -> int:
    middle = float(np.median(values))
    return round(middle) if _is_far(values) and abs(middle) < _LARGEST_ORIGIN else 0


def ensemble_from(origins: Origins, ensemble: Ensemble) -> Ensemble:
    """The same function, of inputs less their origins, and with answers less theirs."""
    curves, bumps, fade, link = ensemble.curves, ensemble.bumps, ensemble.fade, ensemble.link
    of_columns, of_warped = origins.columns, origins.columns.copy()
    if curves is not None:
        counts, values = np.diff(curves.knot_starts), curves.values.copy()
        for column in np.flatnonzero(counts):
            warp = values[curves.knot_starts[column] : curves.knot_starts[column + 1], 0]
            of_warped[column] = _origin_of(warp)
            warp -= of_warped[column]
        curves = curves._replace(knots=curves.knots - of_columns.repeat(counts), values=values)

    # Leaves are centred too: a plain forest's hold the targets themselves.
    trees = _trees_from(of_warped, ensemble.trees)
    centre = np.median(trees.value[trees.is_leaf], axis=0) * bool(origins.answer)
    intercept = ensemble.intercept + ensemble.weights.sum() * centre
    if isinstance(link, Bounded):
        link = replace(
            link, bounds=_range_from(origins.answer, link.bounds), bend=_bend_from(origins.answer, link.bend)
        )
    is_bent = isinstance(link, Bounded) and not link.bend.is_straight
    of_scores = 0 if is_bent else origins.answer
    return replace(
        ensemble,
        trees=trees._replace(value=trees.value - centre),
        intercept=intercept - of_scores,
        link=link,
        curves=curves,
        bumps=bumps and bumps._replace(coordinates=_coordinates_from(of_columns, of_warped, bumps.coordinates)),
        repeats=ensemble.repeats and _trees_from(of_warped, ensemble.repeats),
        fade=fade and fade._replace(support=_support_from(of_columns, fade.support), base=fade.base - of_scores),
    )


def interval_rule_from(origins: Origins, rule: IntervalRule) -> IntervalRule:
    intervals = rule.intervals
    trees = _trees_from(np.append(origins.columns, origins.answer), intervals.scale.trees)
    moved = replace(
        intervals,
        scale=replace(intervals.scale, trees=trees),
        support=intervals.support and _support_from(origins.columns, intervals.support),
        bounds=_range_from(origins.answer, intervals.bounds),
        bend=_bend_from(origins.answer, intervals.bend),
    )
    return rule._replace(intervals=moved)


def _trees_from(origins: np.ndarray, trees: Trees) -> Trees:
    return trees._replace(threshold=trees.threshold - origins[trees.feature])


def _coordinates_from(of_columns: np.ndarray, of_warped: np.ndarray, coordinates: Coordinates) -> Coordinates:
    column, reading = coordinates.column, coordinates.reading
    moves = of_columns[column] * (reading == VALUE) + of_warped[column] * (reading == WARPED)
    return coordinates._replace(origin=coordinates.origin - moves)


def _support_from(origins: np.ndarray, support: Support) -> Support:
    return support._replace(coordinates=_coordinates_from(origins, origins, support.coordinates))


def _range_from(origin: int, bounds: Range) -> Range:
    return Range(bounds.low - origin, bounds.high - origin)


def _bend_from(origin: int, bend: Bend) -> Bend:
    return Bend(bend.floor - origin, bend.ceiling - origin)
