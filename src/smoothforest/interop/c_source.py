"""A model as one C99 file: the constant tables of c_tables.py, and the code in templates/c/."""

import re
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from smoothforest import __version__
from smoothforest.bumps.coordinates import BLANK, FURTHEST, VALUE, WARPED
from smoothforest.columns.schema import Schema
from smoothforest.curves.splines import FAR
from smoothforest.interop import c_literals, c_origins, c_tables
from smoothforest.interop.c_origins import Origins
from smoothforest.interop.exported import BUMP_REACH, LARGEST_EXPONENT, IntervalRule, SetRule, models_of, rule_of
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.model import Model
from smoothforest.model.predictor import Predictor
from smoothforest.tasks.links import LEAST_SHARE

_CONSTANTS = {
    "BLANK": BLANK,
    "BUMP_REACH": BUMP_REACH,
    "FAR": FAR,
    "FURTHEST": FURTHEST,
    "LARGEST_EXPONENT": LARGEST_EXPONENT,
    "VALUE": VALUE,
    "WARPED": WARPED,
}
_PRECISIONS = {
    "double": {
        "real": "double",
        "f": "",
        "LEAST_MASS": 1e-10,
        "LEAST_SHARE": LEAST_SHARE,
        "TINY": np.finfo(float).tiny,
    },
    "single": {"real": "float", "f": "f", "LEAST_MASS": 1e-5, "LEAST_SHARE": 1e-30, "TINY": 1e-37},
}
_RELATIVE = "_relative"  # ends the functions' names, so that a caller who knows nothing of origins does not compile
_SLACK = 2e-4  # of the range of the answers, for each table that single precision rounds


def to_c(
    model: Any,
    prefix: str = "model",
    *,
    precision: str = "double",
    confidence: float | None = None,
    per_class: bool = True,
) -> str:
    """C99 source that predicts as `model` does, with no heap and no recursion.

    Parameters
    ----------
    model : fitted estimator
    prefix : str, default="model"
        What every name in the source starts with.
    precision : {"double", "single"}, default="double"
        "single" uses no double anywhere, for processors that have only floats.
    confidence : float, optional
        Adds a function for the intervals of `predict_interval`, or the sets of `predict_set`, at this confidence.
    per_class : bool, default=True
        As in `predict_set`.

    Returns
    -------
    str
        The source. The comment at its top says how to call it.
    """
    if not (isinstance(prefix, str) and re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix)):
        raise ValueError(f"prefix must be ASCII letters, digits and underscores, and start with a letter: {prefix!r}.")
    if precision not in tuple(_PRECISIONS):
        raise ValueError(f"precision must be 'double' or 'single', not {precision!r}.")
    models, is_single = models_of(model, confidence is not None), precision == "single"
    origins = c_origins.shared(list(map(_origins_of, models))) if is_single else [None] * len(models)
    rules = [rule_of(each.predictor, confidence, per_class) for each in models]
    prefixes = [prefix] if len(models) == 1 else [f"{prefix}_{index}" for index in range(len(models))]
    parts = [
        _table_context(each.schema, name, precision, confidence)
        | _predictor_context(each.schema, each.predictor, rule, own_origins)
        for each, name, rule, own_origins in zip(models, prefixes, rules, origins, strict=True)
    ]
    if len(models) == 1:
        return _source_of(parts[0])
    needed = [part["origins"] for part in parts if part["origins"]]
    template = _templates(is_single).get_template("targets.c.jinja")
    return template.render(
        _table_context(models[0].schema, prefix, precision, confidence),
        parts=[{"source": _source_of(part), "suffix": part["suffix"]} for part in parts],
        targets=[each.target for each in models],
        origins=needed[0].columns if needed else None,
        answer_origins=np.array([each.answer if each else 0 for each in origins], np.int64),
        suffix=_RELATIVE * bool(needed),
    )


def _table_context(schema: Schema, prefix: str, precision: str, confidence: float | None) -> dict[str, Any]:
    is_single = precision == "single"
    context = {
        "p": prefix,
        "P": prefix.upper(),
        "version": __version__,
        "is_single": is_single,
        "confidence": confidence and float(confidence),
        "exp": f"{prefix}_exp" if is_single else "exp",
        "log": f"{prefix}_log" if is_single else "log",
        "columns": schema.names or list(map(str, range(len(schema.columns)))),
        "levels": [level for column in schema.columns for level in column.levels],
        "n_levels": schema.level_starts[-1],
        "column_tables": c_tables.column_tables(schema),
    }
    return context | _PRECISIONS[precision] | _CONSTANTS


def _source_of(context: dict[str, Any]) -> str:
    prefix, is_single = context["p"], context["is_single"]
    templates = _templates(is_single)
    body = templates.get_template("model.c.jinja").render(context)
    # Compilers warn of a function that nothing calls.
    needs = [name for name in ("exp", "log") if re.search(rf"\b{prefix}_{name}\(", body)]
    return templates.get_template("file.c.jinja").render(context, body=body, needs=needs)


def _origins_of(model: Model) -> Origins:
    answers = model.ensemble.predict(c_origins.probe_rows(model.schema)) if model.classes is None else np.zeros(1)
    return c_origins.origins_for(model.schema, model.ensemble, answers)


def _predictor_context(
    schema: Schema, predictor: Predictor, rule: IntervalRule | SetRule | None, origins: Origins | None
) -> dict[str, Any]:
    """Single precision has origins, and double precision has none."""
    ensemble, classes, slack, is_single = predictor.ensemble, predictor.task.classes, None, origins is not None
    if origins is not None:
        slack = _slack_of(ensemble, ensemble.scores(c_origins.probe_rows(schema)), classes is not None)
        ensemble = c_origins.ensemble_from(origins, ensemble)
        rule = c_origins.interval_rule_from(origins, rule) if isinstance(rule, IntervalRule) else rule
    has_origins = origins is not None and origins.are_needed
    return c_tables.ensemble_parts(ensemble, slack) | {
        "classes": None if classes is None else list(map(str, classes.tolist())),
        "origins": origins if has_origins else None,
        "suffix": _RELATIVE * has_origins,
        "interval": c_tables.interval_part(rule, is_single) if isinstance(rule, IntervalRule) else None,
        "set": c_tables.set_tables(rule, is_single) if isinstance(rule, SetRule) else None,
    }


def _slack_of(ensemble: Ensemble, scores: np.ndarray, has_classes: bool) -> float:
    """The error in typical scores that moves no answer by more than a small share of their range."""
    if has_classes:
        return _SLACK
    steepest = np.abs(ensemble.link.gradient(scores, np.ones((len(scores), 1, 1)))).max()
    return _SLACK * float(np.ptp(ensemble.link(scores)) / (steepest or 1))


def _templates(is_single: bool) -> Environment:
    loader = PackageLoader("smoothforest.interop", "templates/c")
    templates = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    templates.filters.update(
        number=partial(c_literals.number, is_single=is_single),
        table=partial(c_literals.table, is_single=is_single),
        bits=c_literals.bits,
        records=c_literals.records,
        strings=c_literals.strings,
    )
    return templates
