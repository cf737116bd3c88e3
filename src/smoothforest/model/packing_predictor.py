"""A predictor as named arrays and a header, and back. Format 1 is format 2 without its optional parts."""

import math
from dataclasses import astuple
from typing import Any

import numpy as np

from smoothforest.limits import MAX_CLASSES, require
from smoothforest.model.arrays import Arrays, checked, narrow, pack_ends, part, prefixed, unpack_ends
from smoothforest.model.intervals import Intervals, Widening
from smoothforest.model.packing import pack, unpack
from smoothforest.model.packing_bumps import pack_support, unpack_support
from smoothforest.model.predictor import Predictor
from smoothforest.model.sets import Sets
from smoothforest.model.uncertainty import Uncertainty
from smoothforest.tasks.ranges import Bend, Range
from smoothforest.tasks.task import Classification, Regression, Task

Header = dict[str, Any]
_LABEL_TYPES = {"b": (bool,), "i": (int,), "u": (int,), "f": (float,), "U": (str,), "O": (str, int, float, bool)}


def pack_predictor(predictor: Predictor) -> tuple[Arrays, Header]:
    arrays, ensemble = pack(predictor.ensemble)
    uncertainty = predictor.uncertainty
    header = _task_header(predictor.task) | {"ensemble": ensemble, "has_uncertainty": uncertainty is not None}
    if uncertainty is not None:
        arrays["scores"] = uncertainty.scores
        if uncertainty.support is not None:
            arrays |= prefixed("support", pack_support(uncertainty.support))
    if isinstance(uncertainty, Intervals):
        scale_arrays, header["scale"] = pack(uncertainty.scale)
        arrays |= prefixed("scale", scale_arrays)
        header["intervals"] = {
            "bend": pack_ends(astuple(uncertainty.bend)),
            "shift": uncertainty.shift,
            "widening": list(uncertainty.widening),
        }
    if isinstance(uncertainty, Sets) and uncertainty.of_classes:
        counts = narrow(np.array([len(scores) for scores in uncertainty.of_classes]))
        arrays |= prefixed("classes", {"counts": counts, "scores": np.concatenate(uncertainty.of_classes)})
    return arrays, header


def unpack_predictor(arrays: Arrays, header: Header, level_starts: np.ndarray) -> Predictor:
    task = _task_from(header)
    ensemble = unpack(arrays, header["ensemble"], level_starts, task)
    uncertainty = _uncertainty_from(arrays, header, level_starts, task) if header["has_uncertainty"] else None
    return Predictor(task, ensemble, uncertainty)


def _task_header(task: Task) -> Header:
    if isinstance(task, Regression):
        return {"classes": None, "class_type": None, "bounds": pack_ends(task.bounds)}
    assert isinstance(task, Classification)
    return {
        "classes": task.classes.tolist(),
        "class_type": "U" if task.classes.dtype.kind == "U" else task.classes.dtype.name,
        "ranks": None if task.ranks is None else task.ranks.tolist(),
    }


def _task_from(header: Header) -> Task:
    labels, ranks = header["classes"], header.get("ranks")
    if labels is None:
        return Regression(Range(*unpack_ends(header.get("bounds", (None, None)))))
    dtype = np.dtype(header["class_type"])
    require(isinstance(labels, list) and 0 < len(labels) <= MAX_CLASSES, "its number of classes is impossible")
    require(all(isinstance(label, _LABEL_TYPES.get(dtype.kind, ())) for label in labels), "its classes are not labels")
    require(len(set(labels)) == len(labels), "its classes repeat")
    require(ranks is None or sorted(ranks) == list(range(len(labels))), "its classes' order is wrong")
    return Classification(np.array(labels, str if dtype.kind == "U" else dtype), ranks and np.array(ranks, np.int64))


def _uncertainty_from(arrays: Arrays, header: Header, level_starts: np.ndarray, task: Task) -> Uncertainty:
    scores, of_support = _ascending(checked(arrays, "scores", np.float32, None)), part("support", arrays)
    support = unpack_support(of_support, len(level_starts) - 1) if of_support else None
    if isinstance(task, Classification):
        return Sets(scores, support, task, _class_scores_from(part("classes", arrays), len(task.classes)))
    assert isinstance(task, Regression)
    scale = unpack(part("scale", arrays), header["scale"], np.append(level_starts, level_starts[-1]), Regression())
    if (own := header.get("intervals")) is None:
        return Intervals(scores, support, scale)
    shift, widening = float(own["shift"]), Widening(*map(float, own["widening"]))
    require(all(map(math.isfinite, (shift, *widening))) and widening.most > 0, "its intervals' widths are impossible")
    return Intervals(scores, support, scale, task.bounds, Bend(*unpack_ends(own["bend"])), shift, widening)


def _class_scores_from(arrays: Arrays, n_classes: int) -> tuple[np.ndarray, ...]:
    if not arrays:
        return ()
    counts = checked(arrays, "counts", np.unsignedinteger, n_classes)
    scores = checked(arrays, "scores", np.float32, int(counts.sum()))
    return tuple(map(_ascending, np.split(scores, np.cumsum(counts)[:-1])))


def _ascending(scores: np.ndarray) -> np.ndarray:
    require((np.diff(scores, prepend=0) >= 0).all(), "its conformal scores are out of order")
    return scores
