"""Checking the estimators' parameters. A name means the same in every estimator that has it."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from smoothforest.smoothing.fitting import BANDWIDTH_MODES, OBJECTIVES
from smoothforest.smoothing.kernels import KERNELS

Rule = tuple[str, Callable[[Any], bool]]


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _whole(least: int) -> Rule:
    return f"a whole number of at least {least}", lambda value: is_whole(value) and value >= least


def _fraction(text: str, holds: Callable[[float], bool]) -> Rule:
    return (
        f"a fraction {text}",
        lambda value: isinstance(value, Real) and not isinstance(value, bool) and holds(float(value)),
    )


def _one_of(*options: str | None) -> Rule:
    return ", ".join(map(repr, options)), lambda value: isinstance(value, str | None) and value in options


def _are_bandwidths(value: Any) -> bool:
    values = np.asarray(value)
    return values.dtype.kind in "iuf" and values.ndim <= 1 and bool(((values >= 0) & (values <= 1e6)).all())


def _is_range(value: Any) -> bool:
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    low, high = -math.inf if value[0] is None else value[0], math.inf if value[1] is None else value[1]
    return isinstance(low, Real) and isinstance(high, Real) and float(low) < float(high)


def _are_directions(value: Any) -> bool:
    directions = np.asarray(list(value.values()) if isinstance(value, dict) else value)
    return directions.ndim == 1 and directions.dtype.kind in "iuf" and bool(np.isin(directions, (-1, 0, 1)).all())


_FLAG: Rule = "True or False", lambda value: isinstance(value, bool | np.bool_)
_SHARE = _fraction("above 0 and at most 1", lambda value: 0 < value <= 1)
_PROPER_SHARE = _fraction("between 0 and 1", lambda value: 0 < value < 1)
_RULES: dict[str, list[Rule]] = {
    "assessment": [_one_of("oob", "subbag", "holdout")],
    "bandwidth": [_one_of(*BANDWIDTH_MODES), ("a number from 0 to 1e6 or one such per column", _are_bandwidths)],
    "bootstrap": [_FLAG],
    "calibrate": [_FLAG],
    "class_weight": [_one_of(None, "balanced"), ("a dict", lambda value: isinstance(value, dict))],
    "holdout_fraction": [_PROPER_SHARE],
    "intervals": [_FLAG],
    "kernel": [_one_of(*KERNELS)],
    "max_depth": [_one_of(None), _whole(1)],
    "max_features": [_one_of(None, "sqrt", "log2"), _whole(1), _SHARE],
    "max_samples": [_one_of(None), _whole(1), _SHARE],
    "max_trees": [_one_of(None, "auto"), _whole(1)],
    "min_samples_leaf": [_whole(1), _PROPER_SHARE],
    "min_samples_split": [_whole(2), ("a fraction above 0 and at most 1", lambda v: not is_whole(v) and _SHARE[1](v))],
    "min_weight_fraction_leaf": [_fraction("from 0 to 0.5", lambda value: 0 <= value <= 0.5)],
    "monotonic_cst": [_one_of(None), ("a dict from columns to -1, 0 or 1, or one such per column", _are_directions)],
    "n_estimators": [_whole(1)],
    "n_jobs": [_one_of(None), ("a whole number other than 0", lambda value: is_whole(value) and value != 0)],
    "objective": [_one_of(*OBJECTIVES)],
    "oob_score": [_FLAG, ("a function of y and its predictions", callable)],
    "random_state": [
        _one_of(None),
        _whole(0),
        ("a NumPy random generator", lambda value: isinstance(value, np.random.RandomState | np.random.Generator)),
    ],
    "rows": [_one_of(None, "training", "unseen")],
    "splitter": [_one_of("best", "random")],
    "target_range": [_one_of("auto", None), ("a pair (low, high), with None for an open end", _is_range)],
    "top_fraction": [_SHARE],
    "verbose": [_FLAG, _whole(0)],
}


def check_parameters(parameters: dict[str, Any]) -> None:
    for name, value in parameters.items():
        rules = _RULES.get(name, [])
        if rules and not any(holds(value) for _, holds in rules):
            raise ValueError(f"{name} must be {' or '.join(text for text, _ in rules)}, not {value!r}.")


def generator_for(random_state: Any) -> np.random.Generator:
    if not (is_whole(random_state) or isinstance(random_state, np.random.Generator)):
        random_state = check_random_state(random_state).randint(2**31, size=4)
    return np.random.default_rng(random_state)


def columns_per_split(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if is_whole(max_features):
        return min(int(max_features), n_columns)
    named = {"sqrt": math.sqrt(n_columns), "log2": math.log2(n_columns)}
    return max(1, int(named[max_features] if isinstance(max_features, str) else max_features * n_columns))


def row_count(count_or_share: float, n_rows: int) -> int:
    return int(count_or_share) if is_whole(count_or_share) else math.ceil(count_or_share * n_rows)
