"""Seeing through a scikit-learn Pipeline to the estimator of ours that ends it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from smoothforest.columns.schema import Schema
from smoothforest.estimators.base import Estimator
from smoothforest.trees.sample import Sample

_BLIND_MODULES = tuple(
    f"sklearn.{name}"
    for name in ("compose", "decomposition", "feature_extraction", "impute", "pipeline", "preprocessing")
)


class Stages(NamedTuple):
    steps: list[Any]  # the fitted transformers, in order
    estimator: Estimator

    def by_target(self) -> dict[str, "Stages"]:
        """By name, if there are several targets, and otherwise nothing."""
        names = getattr(self.estimator, "target_names_", ())
        return {name: self._replace(estimator=self.estimator.for_target(name)) for name in names}

    def transform(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X

    def named_schema(self) -> Schema:
        """For display: with the names of the last step's outputs, where the estimator got a bare array."""
        schema, names = self.estimator.get_model().schema, None
        try:
            for step in self.steps if schema.names is None else ():
                names = step.get_feature_names_out(names)
        except AttributeError:  # a step need not know its names
            return schema
        return schema if names is None else replace(schema, names=tuple(map(str, np.asarray(names).tolist())))

    def steps_that_may_see_the_target(self) -> list[str]:
        """A step's tags do not settle it: SelectKBest says that it needs no target, and uses one when it has it."""
        return [
            type(part).__name__
            for step in self.steps
            for part in parts_of(step)
            if not type(part).__module__.startswith(_BLIND_MODULES) or get_tags(part).target_tags.required
        ]


def stages_of(model: Any) -> Stages:
    if isinstance(model, Stages):
        return model
    steps: list[Any] = []
    while isinstance(model, Pipeline):
        *earlier, model = (step for _, step in model.steps)
        steps += [step for step in earlier if step is not None and step != "passthrough"]
    if not isinstance(model, Estimator):
        raise TypeError(
            f"Expected a fitted smoothforest estimator, or a Pipeline that ends in one, not a {type(model).__name__}."
        )
    return Stages(steps, model)


def training_rows(estimator: Estimator) -> Sample | None:
    """None after loading, unpickling or compressing."""
    estimator.get_model()
    try:
        return estimator.get_record().sample
    except ValueError:
        return None


def parts_of(value: Any) -> Iterator[Any]:
    """Every estimator in a value, which may be an estimator itself, a list of steps or a grid of parameters."""
    if hasattr(value, "fit") and not isinstance(value, type):
        yield value
        value = value.get_params(deep=False) if hasattr(value, "get_params") else None
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from parts_of(each)
