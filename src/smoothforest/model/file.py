"""The model file: safetensors arrays and a JSON header. docs/model-file.md describes it."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from smoothforest.atomic import write_atomically
from smoothforest.columns.schema import Schema
from smoothforest.columns.stored import schema_from, schema_header
from smoothforest.limits import MAX_MODEL_FILE_BYTES, check_limit, require
from smoothforest.model.arrays import Arrays, part, prefixed
from smoothforest.model.column_summary import pack_summary, unpack_summary
from smoothforest.model.model import Model, NeedsOneTarget
from smoothforest.model.packing_predictor import pack_predictor, unpack_predictor

FORMAT_VERSION = 2
_READABLE_VERSIONS = (1, 2)
_KEY = "smoothforest"


def model_bytes(*models: Model) -> bytes:
    """Of one model, or of one for each of several targets, which share their schema."""
    packed = list(map(_pack_target, models))
    if len(models) == 1:
        arrays, header = packed[0]
    else:
        arrays, header = {}, {"targets": [own_header for _, own_header in packed]}
        for index, (own_arrays, _) in enumerate(packed):
            arrays |= prefixed(f"target{index}", own_arrays)
    return serialise(arrays, schema_header(models[0].schema) | header)


def _pack_target(model: Model) -> tuple[Arrays, dict[str, Any]]:
    arrays, header = pack_predictor(model.predictor)
    header["notes"] = model.notes
    if model.summary is not None:
        summary_arrays, header["summary"] = pack_summary(model.summary)
        arrays |= summary_arrays
    if model.target is not None:
        header["target"] = model.target
    return arrays, header


def serialise(arrays: Arrays, header: dict[str, Any]) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    check_limit(sum(array.nbytes for array in arrays.values()), MAX_MODEL_FILE_BYTES, "bytes for a model file")
    content = {"version": FORMAT_VERSION, **header, "checksum": _checksum(arrays, header)}
    return bytes(save(arrays, {_KEY: json.dumps(content, separators=(",", ":"))}))


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    save_models([model], path)


def save_models(models: Sequence[Model], path: str | os.PathLike[str]) -> None:
    write_atomically(path, model_bytes(*models))


def load_model(path: str | os.PathLike[str]) -> Model:
    """The model in a file that has one target."""
    models = load_models(path)
    if len(models) > 1:
        raise NeedsOneTarget.of([model.target for model in models])
    return models[0]


def load_models(path: str | os.PathLike[str]) -> list[Model]:
    """One for each target. No code in the file runs, and anything but a sound one is a ValueError that says why."""
    with Path(path).open("rb") as file:  # for the usual errors about a missing or unreadable file
        check_limit(os.fstat(file.fileno()).st_size, MAX_MODEL_FILE_BYTES, "bytes for a model file")
    try:
        return _models_from(*read_parts(path))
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


def _models_from(arrays: Arrays, header: dict[str, Any]) -> list[Model]:
    schema = schema_from(header)
    if "targets" not in header:
        return [_model_from(arrays, header, schema)]
    models = [_model_from(part(f"target{index}", arrays), own, schema) for index, own in enumerate(header["targets"])]
    require(len({model.target for model in models} - {None}) == len(models) > 1, "its targets' names are wrong")
    require(all(model.classes is None for model in models), "one of its several targets has classes")
    return models


def _model_from(arrays: Arrays, header: dict[str, Any], schema: Schema) -> Model:
    predictor = unpack_predictor(arrays, header, schema.level_starts)
    require(isinstance(header["notes"], dict), "its notes are not a mapping")
    summary = (
        unpack_summary(arrays, header["summary"], schema, predictor.task.n_outputs) if "summary" in header else None
    )
    require(isinstance(header.get("target", ""), str), "its target's name is not text")
    return Model(schema, predictor, header["notes"], summary, header.get("target"))
