"""From a model file back to an estimator."""

import os
from dataclasses import replace
from typing import Any

from smoothforest.estimators.base import Classifier, Estimator
from smoothforest.estimators.described import rebuilt
from smoothforest.limits import require
from smoothforest.model.file import load_models
from smoothforest.model.model import Model


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by `save`: a fitted estimator of the same class, with the same predictions."""
    models = load_models(path)
    try:
        if len(models) == 1:
            return _holding(models[0])
        return _unfitted(models[0].notes["all_targets"], models[0])._hold_targets(list(map(_holding, models)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"Cannot load {os.fspath(path)} as a smoothforest estimator: {error}.") from None


def _holding(model: Model) -> Estimator:
    own_notes = {name: note for name, note in model.notes.items() if name != "all_targets"}
    return _unfitted(own_notes, model)._hold(replace(model, notes=own_notes))


def _unfitted(description: dict[str, Any], model: Model) -> Estimator:
    estimator: Estimator = rebuilt(description)
    require(isinstance(estimator, Classifier) == (model.classes is not None), "its class does not suit its task")
    estimator.n_jobs = estimator.n_jobs if type(estimator.n_jobs) is int and estimator.n_jobs else None
    return estimator
