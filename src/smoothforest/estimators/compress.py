"""A smaller copy of any fitted model."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from smoothforest.assessment.imitation import handed_on
from smoothforest.blending import compression
from smoothforest.columns.frames import as_data
from smoothforest.estimators.base import Estimator
from smoothforest.estimators.forest import ForestClassifier, ForestRegressor
from smoothforest.estimators.given_forest import imported_model
from smoothforest.estimators.monotone import Constrainable, directions_for
from smoothforest.estimators.parameters import check_parameters, generator_for
from smoothforest.model.model import Model
from smoothforest.tasks.links import Bounded, Identity
from smoothforest.tasks.task import Regression
from smoothforest.threads import one_blas_thread
from smoothforest.trees.jitter import jitter

_CHECK_ROWS = 2000


def compress(model: Any, X: Any, max_trees: int | str | None = 10, random_state: Any = 0) -> Any:
    """A fitted copy with few trees, which imitates `model`.

    Parameters
    ----------
    model : fitted estimator
        Ours, or another library's forest or boosted model, which comes back as a ForestRegressor or ForestClassifier.
    X : array or data frame
        Rows like those that the copy is to answer. No targets are needed.
    max_trees : int or "auto", default=10
        For each target. "auto" keeps the fewest trees whose error in imitating the model is under 1% of its own loss.
    random_state : int or NumPy generator, default=0

    Returns
    -------
    estimator
        It has the model's intervals or sets, if there are any, widened by its error in imitating it.
    """
    check_parameters({"max_trees": max_trees, "random_state": random_state})
    if not isinstance(model, Estimator):
        imported = imported_model(model, X)
        model = (ForestRegressor if imported.classes is None else ForestClassifier)()._hold(imported)
    if len(of_targets := model.by_target()) > 1:
        return copy.copy(model)._hold_targets([compress(each, X, max_trees, random_state) for each in of_targets])
    fitted, threads = model.complete_model(), model._threads
    rows, ensemble = fitted.schema.encode(model._data(X)), fitted.ensemble
    uncertainty, rng = fitted.uncertainty, generator_for(random_state)
    if max_trees is not None:
        loss = _expected_loss(fitted, X, threads) if max_trees == "auto" else 0.0
        monotonic = directions_for(model.constraints(), fitted.schema) if isinstance(model, Constrainable) else None
        with one_blas_thread():
            ensemble = compression.compress(ensemble, fitted.task, rows, max_trees, loss, rng, threads, monotonic)
        if ensemble.link == Identity() and isinstance(task := fitted.task, Regression) and task.bounds.is_bounded:
            ensemble = replace(ensemble, link=Bounded(task.bounds))  # corrected leaves are no longer means of targets
        if uncertainty is not None and ensemble is not fitted.ensemble:
            nearby = jitter(rows, rng.integers(len(rows), size=_CHECK_ROWS), ensemble.trees.is_numeric, rng)
            answers = (fitted.task.for_user(each.predict(nearby, threads)) for each in (fitted.ensemble, ensemble))
            uncertainty = handed_on(uncertainty, *answers)
    notes = {name: note for name, note in fitted.notes.items() if name != "importances"}
    return copy.copy(model)._hold(replace(fitted.with_parts(ensemble=ensemble, uncertainty=uncertainty), notes=notes))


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
