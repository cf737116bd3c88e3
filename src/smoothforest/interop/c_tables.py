"""Each part of a model as the tables and figures that its C template reads."""

from typing import Any

import numpy as np

from smoothforest.bumps.coordinates import Coordinates
from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.columns.schema import Schema
from smoothforest.curves.splines import Curves
from smoothforest.interop.exported import Forest, forests_of, never_empty, outline_of
from smoothforest.model.ensemble import Ensemble
from smoothforest.smoothing.layout import lay_out
from smoothforest.trees.arrays import starts_of

Tables = dict[str, np.ndarray]


def column_tables(schema: Schema) -> Tables:
    tables = {"is_read": np.array([column.kind != "identifier" for column in schema.columns])}
    if any(column.levels for column in schema.columns):
        tables["name_starts"] = starts_of([len(column.levels) for column in schema.columns])
    if schema.level_starts[-1]:
        tables["level_starts"] = schema.level_starts
    return tables


def ensemble_parts(ensemble: Ensemble) -> dict[str, Any]:
    fade = ensemble.fade
    return {
        "n_outputs": ensemble.trees.n_outputs,
        "intercept": ensemble.intercept,
        "forests": {name: forest_part(forest) for name, forest in forests_of(ensemble).items()},
        "curves": ensemble.curves and _curve_tables(ensemble.curves),
        "bumps": ensemble.bumps and _bump_part(ensemble.bumps),
        "fade": fade and fade._asdict() | {"support": support_part(fade.support)},
        "link": ensemble.link,
    }


def forest_part(forest: Forest) -> dict[str, Any]:
    trees, weights, bandwidths = forest
    outline = outline_of(trees)
    splits = outline.splits
    tables = {
        "weights": weights,
        "split_starts": outline.split_starts,
        "tests": 2 * trees.feature[splits] + trees.blank_left[splits],
        "thresholds": (trees if bandwidths is None else lay_out(trees)).threshold[splits],
        "left_splits": outline.n_splits[splits + trees.jump[splits]],
        "values": trees.value[outline.leaves],
    }
    # Deep trees repeat the same few targets or classes in their leaves.
    distinct, value_of_leaf = np.unique(tables["values"], axis=0, return_inverse=True)
    if distinct.nbytes + len(value_of_leaf) * np.min_scalar_type(len(distinct)).itemsize < tables["values"].nbytes:
        tables |= {"values": distinct, "value_of_leaf": value_of_leaf}
    if trees.positions.size:
        tables["positions"] = trees.positions
    if bandwidths is not None:
        sharpness = np.where(np.isinf(bandwidths.sharpness), 0, bandwidths.sharpness)
        tables |= {"sharpness": sharpness, "set_of_tree": bandwidths.set_of_tree}
    kernel = bandwidths and bandwidths.kernel
    return {"tables": tables, "n_trees": trees.n_trees, "depth": max(1, outline.depth), "kernel": kernel}


def support_part(support: Support) -> dict[str, Any]:
    part = _points_part(support.coordinates, support.landmarks, blank_squares=support.blank_distances**2)
    return part | {"radius": support.radius}


def _bump_part(bumps: Bumps) -> dict[str, Any]:
    return _points_part(bumps.coordinates, bumps.centres, heights=bumps.heights) | {"mix": bumps.mix}


def _points_part(coordinates: Coordinates, points: np.ndarray, **more: np.ndarray) -> dict[str, Any]:
    coordinates, points = never_empty(coordinates, points)
    narrow = points.astype(np.float32)
    tables = coordinates._asdict() | {"points": narrow if (narrow == points).all() else points} | more
    return {"tables": tables, "n_points": len(points), "n_coordinates": points.shape[1]}


def _curve_tables(curves: Curves) -> Tables:
    names = curves._fields if len(curves.knots) else ("level_effects", "blank_effects")
    return {name: getattr(curves, name) for name in names if getattr(curves, name).size}
