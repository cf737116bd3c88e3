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
from smoothforest.model.arrays import Arrays
from smoothforest.model.packing_predictor import pack_predictor, unpack_predictor

FORMAT_VERSION = 2
_READABLE_VERSIONS = (1, 2)
_KEY = "smoothforest"


def model_bytes(model: Model) -> bytes:
    arrays, of_predictor = pack_predictor(model.predictor)
    header = schema_header(model.schema) | of_predictor | {"notes": model.notes}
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
            version in _READABLE_VERSIONS,
            f"it has format version {version!r}, and this release reads up to {FORMAT_VERSION}. Upgrade smoothforest",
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
    schema = schema_from(header)
    predictor = unpack_predictor(arrays, header, schema.level_starts)
    require(isinstance(header["notes"], dict), "its notes are not a mapping")
    summary = unpack_summary(arrays, header["summary"], schema, predictor.task.n_outputs) if "summary" in header else None
    return Model(schema, predictor, header["notes"], summary)
