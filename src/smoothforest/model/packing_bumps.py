"""Bumps and landmarks as named arrays, and back."""

import numpy as np

from smoothforest.bumps.coordinates import BLANK, Coordinates
from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.limits import require
from smoothforest.model.arrays import Arrays, checked, narrow


def pack_bumps(bumps: Bumps) -> Arrays:
    return _pack_places(bumps.coordinates, bumps.centres) | {"mix": bumps.mix, "heights": bumps.heights}


def unpack_bumps(arrays: Arrays, n_columns: int, n_outputs: int) -> Bumps:
    coordinates, centres = _unpack_places(arrays, n_columns)
    mix, heights = (
        checked(arrays, "mix", np.float64, 3),
        checked(arrays, "heights", np.float64, len(centres), n_outputs),
    )
    return Bumps(coordinates, centres, mix, heights)


def pack_support(support: Support) -> Arrays:
    own = {"radius": np.array([support.radius]), "blank_distances": support.blank_distances}
    return _pack_places(support.coordinates, support.landmarks) | own


def unpack_support(arrays: Arrays, n_columns: int) -> Support:
    radius = float(checked(arrays, "radius", np.float64, 1)[0])
    blank_distances = checked(arrays, "blank_distances", np.float64, n_columns)
    return Support(*_unpack_places(arrays, n_columns), radius, blank_distances)


def _pack_places(coordinates: Coordinates, centres: np.ndarray) -> Arrays:
    indices = {"column": narrow(coordinates.column), "reading": coordinates.reading.astype(np.int32)}
    return coordinates._asdict() | indices | {"centres": centres.astype(np.float32)}


def _unpack_places(arrays: Arrays, n_columns: int) -> tuple[Coordinates, np.ndarray]:
    column = checked(arrays, "column", np.unsignedinteger, None)
    reading = checked(arrays, "reading", np.int32, len(column)).astype(np.int64)
    origin, scale = (checked(arrays, name, np.float64, len(column)) for name in ("origin", "scale"))
    centres = checked(arrays, "centres", np.float32, None, len(column)).astype(np.float64)
    require((column < n_columns).all() and (reading >= BLANK).all(), "a coordinate reads what is not there")
    require(len(centres), "it has bumps or landmarks without a centre")
    return Coordinates(column, reading, origin, scale), centres
