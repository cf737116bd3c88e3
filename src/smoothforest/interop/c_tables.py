"""Each part of a model as the tables and figures that its C template reads.

A `slack` is the error in the scores that rounding one table may cause. It is None for double precision.
"""

from typing import Any

import numpy as np

from smoothforest.columns.schema import Schema
from smoothforest.curves.splines import Curves
from smoothforest.interop.c_bumps import bump_part, support_part
from smoothforest.interop.c_trees import Tables, forest_part
from smoothforest.interop.exported import Forest, IntervalRule, SetRule, forests_of
from smoothforest.model.ensemble import Ensemble
from smoothforest.trees.arrays import starts_of

_SET_MARGIN = 1e-5  # so that the ties of a plain forest's votes with a threshold survive single precision


def column_tables(schema: Schema) -> Tables:
    tables = {"is_read": np.array([column.kind != "identifier" for column in schema.columns])}
    if any(column.levels for column in schema.columns):
        tables["name_starts"] = starts_of([len(column.levels) for column in schema.columns])
    if schema.level_starts[-1]:
        tables["level_starts"] = schema.level_starts
    return tables


def ensemble_parts(ensemble: Ensemble, slack: float | None) -> dict[str, Any]:
    fade = ensemble.fade
    return {
        "n_outputs": ensemble.trees.n_outputs,
        "intercept": ensemble.intercept,
        "forests": {name: forest_part(forest, slack) for name, forest in forests_of(ensemble).items()},
        "curves": ensemble.curves and _curve_tables(ensemble.curves),
        "bumps": ensemble.bumps and bump_part(ensemble.bumps, slack),
        "fade": fade and fade._asdict() | {"support": support_part(fade.support)},
        "link": ensemble.link,
    }


def interval_part(rule: IntervalRule, is_single: bool) -> dict[str, Any]:
    intervals, scale, unit = rule.intervals, rule.intervals.scale, rule.unit
    is_widened = intervals.support is not None and intervals.widening.rate > 0
    return {
        "forest": forest_part(Forest(scale.trees, scale.weights / unit, None), 1e-4 if is_single else None),
        "intercept": scale.intercept[0] / unit,
        "unit": unit,
        "support": support_part(intervals.support) if intervals.support and is_widened else None,
        "widening": intervals.widening,
        "bend": intervals.bend,
        "bounds": intervals.bounds,
        "reaches": rule.reaches,
    }


def set_tables(rule: SetRule, is_single: bool) -> Tables:
    thresholds = rule.thresholds + np.float32(_SET_MARGIN * is_single)
    return {"thresholds": thresholds} | ({} if rule.ranks is None else {"ranks": rule.ranks})


def _curve_tables(curves: Curves) -> Tables:
    names = curves._fields if len(curves.knots) else ("level_effects", "blank_effects")
    return {name: getattr(curves, name) for name in names if getattr(curves, name).size}
