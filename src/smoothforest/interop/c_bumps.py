"""Bumps and landmarks as the tables that their C templates read. `slack` is as in c_tables.py."""

import math
from typing import Any

import numpy as np

from smoothforest.bumps.coordinates import Coordinates
from smoothforest.bumps.shape import RATES, shapes_between
from smoothforest.bumps.support import Support
from smoothforest.bumps.term import Bumps
from smoothforest.interop.exported import never_empty

_FLOAT_ERROR = 7e-7  # the most that was measured in a sum of bumps, over the norm of their heights
_SERIES_TERMS, _SERIES_RATE = 12, RATES[0] / 32


def support_part(support: Support) -> dict[str, Any]:
    part = _points_part(support.coordinates, support.landmarks, blank_squares=support.blank_distances**2)
    return part | {"radius": support.radius}


def bump_part(bumps: Bumps, slack: float | None) -> dict[str, Any]:
    part = _points_part(bumps.coordinates, bumps.centres, heights=bumps.heights)
    part |= {"mix": bumps.mix, "divisor": None}
    if slack is None or not bumps.centres.any():
        return part
    if _FLOAT_ERROR * np.linalg.norm(bumps.heights, axis=0).max() * bumps.mix.sum() > 2 * slack:
        return part | {"tables": part["tables"] | _tall_tables(bumps), "divisor": round(1 / _SERIES_RATE)}

    # 16-bit centres, if they are accurate enough.
    centres, step = bumps.centres, float(np.abs(bumps.centres).max()) / np.iinfo(np.int16).max
    shorts = np.round(centres / step).astype(np.int16)
    places = np.vstack([centres, (centres + np.roll(centres, 1, axis=0)) / 2])
    moves = shapes_between(places, shorts * step, bumps.mix) - shapes_between(places, centres, bumps.mix)
    if np.abs(moves @ bumps.heights).max() > slack:
        return part
    return part | {"tables": part["tables"] | {"points": shorts}, "step": step}


def _tall_tables(bumps: Bumps) -> dict[str, np.ndarray]:
    """Pairs of floats: the heights, the series of exp(-x), and the share in the shape of each of its squarings."""
    squarings = np.log2(RATES / _SERIES_RATE).astype(np.int64)
    tables = {
        "heights": bumps.heights,
        "series": np.array([(-1) ** order / math.factorial(order) for order in reversed(range(_SERIES_TERMS))]),
        "shares": np.bincount(squarings - 1, bumps.mix),
    }
    return {name: np.stack([high := each.astype(np.float32), each - high], axis=-1) for name, each in tables.items()}


def _points_part(coordinates: Coordinates, points: np.ndarray, **more: np.ndarray) -> dict[str, Any]:
    coordinates, points = never_empty(coordinates, points)
    narrow = points.astype(np.float32)
    tables = coordinates._asdict() | {"points": narrow if (narrow == points).all() else points} | more
    return {"tables": tables, "n_points": len(points), "n_coordinates": points.shape[1], "step": None}
