"""A smaller copy of any fitted model."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from smoothforest.blending import compression
from smoothforest.columns.frames import as_data
from smoothforest.estimators.base import Estimator
from smoothforest.estimators.forest import ForestClassifier, ForestRegressor
from smoothforest.estimators.given_forest import imported_model
from smoothforest.estimators.parameters import check_parameters, generator_for
from smoothforest.model.model import Model
from smoothforest.threads import one_blas_thread


def compress(model: Any, X: Any, max_trees: int | str | None = 10, random_state: Any = 0) -> Any:
    """A fitted copy with at most `max_trees` trees, which imitates `model` on rows like those of `X`.

    "auto" keeps the fewest trees whose error in imitating it is under 1% of its own loss. Another library's forest
    comes back as a ForestRegressor or ForestClassifier. The copy gives no intervals or sets until
    `calibrate_intervals` has been called on rows that the model never saw.
    """
    check_parameters({"max_trees": max_trees, "random_state": random_state})
    if not isinstance(model, Estimator):
        imported = imported_model(model, X)
        model = (ForestRegressor if imported.classes is None else ForestClassifier)()._hold(imported)
    fitted, threads = model.complete_model(), model._threads
    rows, ensemble = fitted.schema.encode(model._data(X)), fitted.ensemble
    if max_trees is not None:
        loss = _expected_loss(model._with_uncertainty(), X, threads) if max_trees == "auto" else 0.0
        with one_blas_thread():
            ensemble = compression.compress(
                ensemble, fitted.task, rows, max_trees, loss, generator_for(random_state), threads
            )
    notes = {name: note for name, note in fitted.notes.items() if name != "importances"}
    return copy.copy(model)._hold(replace(fitted.with_parts(ensemble=ensemble, uncertainty=None), notes=notes))


def _expected_loss(model: Model, X: Any, threads: int) -> float:
    """What the model itself expects its squared error or Brier score to be."""
    if model.classes is not None:
        shares = model.task.as_targets(model.predict(as_data(X), threads))
        return float((shares * (1 - shares)).sum(axis=1).mean())
    if model.uncertainty is None:
        raise ValueError(
            'max_trees="auto" needs to know the model\'s errors, and this one has no intervals. Give a number.'
        )
    return float(np.mean(model.predictions_and_deviations(as_data(X), threads)[:, 1] ** 2))
