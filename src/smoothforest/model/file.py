"""The model file: safetensors arrays and a JSON header. docs/model-file.md describes it."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from smoothforest.atomic import write_atomically
from smoothforest.columns.schema import Schema
from smoothforest.columns.stored import schema_from, schema_header
from smoothforest.limits import MAX_CLASSES, MAX_MODEL_FILE_BYTES, check_limit, require
from smoothforest.model.column_summary import pack_summary, unpack_summary
from smoothforest.model.model import Model
from smoothforest.model.packing import Arrays, checked, pack, unpack
from smoothforest.model.predictor import Predictor
from smoothforest.model.uncertainty import Intervals, Sets, Uncertainty
from smoothforest.tasks.task import Classification, Regression, Task, task_for

FORMAT_VERSION = 1
_KEY, _SCALE = "smoothforest", "scale."
_LABEL_TYPES = {"b": (bool,), "i": (int,), "u": (int,), "f": (float,), "U": (str,), "O": (str, int, float, bool)}


def model_bytes(model: Model) -> bytes:
    arrays, ensemble = pack(model.ensemble)
    classes, uncertainty = model.classes, model.uncertainty
    header = {
        **schema_header(model.schema),
        "classes": None if classes is None else classes.tolist(),
        "class_type": None if classes is None else "U" if classes.dtype.kind == "U" else classes.dtype.name,
        "ensemble": ensemble,
        "has_uncertainty": uncertainty is not None,
        "notes": model.notes,
    }
    if uncertainty is not None:
        arrays["scores"] = uncertainty.scores
        if isinstance(uncertainty, Intervals):
            scale_arrays, header["scale"] = pack(uncertainty.scale)
            arrays |= {_SCALE + name: array for name, array in scale_arrays.items()}
    if model.summary is not None:
        summary_arrays, header["summary"] = pack_summary(model.summary)
        arrays |= summary_arrays
    return serialise(arrays, header)


def serialise(arrays: Arrays, header: dict[str, Any]) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    check_limit(sum(array.nbytes for array in arrays.values()), MAX_MODEL_FILE_BYTES, "bytes for a model file")
    content = {"version": FORMAT_VERSION, **header, "checksum": _checksum(arrays, header)}
    return bytes(save(arrays, {_KEY: json.dumps(content, separators=(",", ":"))}))


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    write_atomically(path, model_bytes(model))


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. No code in it runs, and anything but a sound model is a ValueError that says why."""
    with Path(path).open("rb") as file:  # for the usual errors about a missing or unreadable file
        check_limit(os.fstat(file.fileno()).st_size, MAX_MODEL_FILE_BYTES, "bytes for a model file")
    try:
        return _model_from(*read_parts(path))
    except (
        SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"its header lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"Cannot load {os.fspath(path)} as a smoothforest model: {cause}.") from None


def read_parts(path: str | os.PathLike[str]) -> tuple[Arrays, dict[str, Any]]:
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        require(_KEY in metadata, "it is another program's file")
        header = json.loads(metadata[_KEY])
        version, checksum = header.pop("version"), header.pop("checksum")
        require(
            version == FORMAT_VERSION,
            f"it has format version {version!r}, and this release reads version {FORMAT_VERSION}. Upgrade smoothforest",
        )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 - it is not iterable
    require(checksum == _checksum(arrays, header), "it was damaged or edited after it was saved")
    return arrays, header


def _checksum(arrays: Arrays, header: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header, separators=(",", ":")).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].ravel().data)
    return digest.hexdigest()


def _model_from(arrays: Arrays, header: dict[str, Any]) -> Model:
    schema, classes = schema_from(header), None
    if header["classes"] is not None:
        classes = _classes_from(header["classes"], np.dtype(header["class_type"]))
    task = task_for(classes)
    ensemble = unpack(arrays, header["ensemble"], schema.level_starts, task)
    require(isinstance(header["notes"], dict), "its notes are not a mapping")
    uncertainty = _uncertainty_from(arrays, header, schema, task) if header["has_uncertainty"] else None
    summary = unpack_summary(arrays, header["summary"], schema, task.n_outputs) if "summary" in header else None
    return Model(schema, Predictor(task, ensemble, uncertainty), header["notes"], summary)


def _classes_from(labels: Any, dtype: np.dtype) -> np.ndarray:
    require(isinstance(labels, list) and 0 < len(labels) <= MAX_CLASSES, "its number of classes is impossible")
    require(all(isinstance(label, _LABEL_TYPES.get(dtype.kind, ())) for label in labels), "its classes are not labels")
    require(len(set(labels)) == len(labels), "its classes repeat")
    return np.array(labels, str if dtype.kind == "U" else dtype)


def _uncertainty_from(arrays: Arrays, header: dict[str, Any], schema: Schema, task: Task) -> Uncertainty:
    scores = checked(arrays, "scores", np.float32, None)
    require((np.diff(scores, prepend=0) >= 0).all(), "its conformal scores are out of order")
    if isinstance(task, Classification):
        return Sets(scores, task)
    own = {name.removeprefix(_SCALE): array for name, array in arrays.items() if name.startswith(_SCALE)}
    scale = unpack(own, header["scale"], np.append(schema.level_starts, schema.level_starts[-1]), Regression())
    return Intervals(scores, scale)
