"""A model as one C99 file: constant tables, and the loop in templates/model.c.jinja."""

import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from smoothforest import __version__
from smoothforest.curves.splines import FAR
from smoothforest.interop.exported import Outline, model_of, outline_of
from smoothforest.model.ensemble import Ensemble
from smoothforest.smoothing.layout import lay_out
from smoothforest.tasks.links import LEAST_SHARE

_LONGEST_LITERAL = 4095  # in bytes: what C99 promises


def to_c(model: Any, prefix: str = "model") -> str:
    """C99 source that predicts as `model` does, with no heap and no recursion. Every name in it starts with `prefix`.

    `model` is a fitted estimator. The comment at the top of the source says how to call it.
    """
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"prefix must be ASCII letters, digits and underscores, and start with a letter: {prefix!r}.")
    model = model_of(model)
    schema, ensemble, outline = model.schema, model.ensemble, outline_of(model.ensemble.trees)
    levels = [level for column in schema.columns for level in column.levels]
    tables = _tree_tables(ensemble, outline) | _curve_tables(ensemble)
    tables["is_read"] = np.array([column.kind != "identifier" for column in schema.columns])
    if levels:
        tables["level_starts"] = schema.level_starts
    loader = PackageLoader("smoothforest.interop")
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = templates.get_template("model.c.jinja")
    return (
        template.render(
            p=prefix,
            P=prefix.upper(),
            version=__version__,
            tables={name: _table(values) for name, values in tables.items()},
            columns=_strings(schema.names or map(str, range(len(schema.columns)))),
            levels=_strings(levels),
            classes=None if model.classes is None else _strings(map(str, model.classes.tolist())),
            n_columns=len(schema.columns),
            n_classes=0 if model.classes is None else len(model.classes),
            n_levels=len(levels),
            n_outputs=ensemble.trees.n_outputs,
            n_trees=ensemble.trees.n_trees,
            depth=max(1, outline.depth),
            link=ensemble.link.name,
            kernel=ensemble.bandwidths and ensemble.bandwidths.kernel,
            has_curves=ensemble.curves is not None,
            far=FAR,
            least_share=LEAST_SHARE,
        )
        + "\n"
    )


def _tree_tables(ensemble: Ensemble, outline: Outline) -> dict[str, np.ndarray]:
    trees, bandwidths, splits = ensemble.trees, ensemble.bandwidths, outline.splits
    tables = {
        "intercept": ensemble.intercept,
        "weights": ensemble.weights,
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
    return tables


def _curve_tables(ensemble: Ensemble) -> dict[str, np.ndarray]:
    if ensemble.curves is None:
        return {}
    curves = ensemble.curves
    names = curves._fields if len(curves.knots) else ("level_effects", "blank_effects")
    return {f"curve_{name}": getattr(curves, name) for name in names if getattr(curves, name).size}


def _table(values: np.ndarray) -> tuple[str, str]:
    """The narrowest C type that holds the values exactly, and their initialiser."""
    flat = values.ravel() if values.size else np.zeros(1, values.dtype)  # C has no empty arrays
    if flat.dtype == np.float32:
        kind, cells = "float", [f"{value!s}f" for value in flat]
    elif flat.dtype == np.float64:
        kind, cells = "double", list(map(repr, flat.tolist()))
    else:
        kind, cells = f"{np.min_scalar_type(int(flat.max()))}_t", list(map(str, flat.astype(np.int64).tolist()))
    per_line = 116 // (max(map(len, cells)) + 2)
    lines = (", ".join(cells[first : first + per_line]) for first in range(0, len(cells), per_line))
    return kind, textwrap.indent(",\n".join(lines), "    ")


def _strings(texts: Iterable[str]) -> str:
    """An initialiser in ASCII for UTF-8 strings. Users' text goes nowhere else in the file."""
    return ",\n".join(f"    {_string(text)}" for text in texts)


def _string(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"A C string cannot hold the NUL character in {text!r}. Rename it and fit again.")
    # "?" could start a trigraph, and "*" could end a comment that a user puts round the table.
    spelled = [chr(byte) if 32 <= byte < 127 and byte not in b"\"'\\?*" else f"\\{byte:03o}" for byte in text.encode()]
    if len(spelled) <= _LONGEST_LITERAL:
        return '"' + "".join(spelled) + '"'
    return "(const char[]){" + "".join(f"'{each}', " for each in spelled) + "0}"
