"""Answers for several targets: those of each target's own estimator, side by side along a last axis."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from smoothforest.explaining.explanation import Explanation

Method = TypeVar("Method", bound=Callable[..., Any])


def for_each_target(method: Method) -> Method:
    """Let a method that is written for one target serve several."""

    @wraps(method)
    def for_all(self: Any, *arguments: Any, **options: Any) -> Any:
        answers = [method(each, *arguments, **options) for each in self.by_target()]
        return answers[0] if len(answers) == 1 else _stacked(answers, list(self.target_names_))

    return cast(Method, for_all)


def stacked_attribute(values: list[Any]) -> Any:
    """Measurements gain a last axis. Anything else, such as the rows left out as typos, becomes a list."""
    is_measured = isinstance(values[0], float | np.ndarray) and np.asarray(values[0]).dtype.kind == "f"
    return np.stack(values, axis=-1) if is_measured else values


def _stacked(answers: list[Any], names: list[str]) -> Any:
    first = answers[0]
    if isinstance(first, tuple):
        return tuple(_stacked(list(parts), names) for parts in zip(*answers, strict=True))
    if isinstance(first, Explanation):
        fields = "values", "base_values", "score_values", "score_base_values"
        parts = {field: _stacked([getattr(each, field) for each in answers], names) for field in fields}
        return replace(first, output_names=names, **parts)
    return np.stack(answers, axis=-1)
