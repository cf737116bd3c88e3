"""Cutting a model down to a number of trees, or to the fewest that do nearly as well."""

from dataclasses import replace

import numpy as np

from smoothforest.blending.imitation import BUMPS_PER_TREE, Imitation
from smoothforest.model.ensemble import Ensemble
from smoothforest.repeats.term import smallest_form
from smoothforest.tasks.task import Task
from smoothforest.trees.jitter import jitter

_CHECK_ROWS = 500
_AUTO_COUNTS = (1, 2, 3, 5, 8, 12, 18, 25, 35, 50, 70, 100, 140, 200)
_AUTO_TOLERANCE = 0.01


def compress(
    model: Ensemble,
    task: Task,
    X: np.ndarray,
    max_trees: int | str,
    loss: float,
    rng: np.random.Generator,
    threads: int,
    monotonic: tuple[int, ...] | None = None,
) -> Ensemble:
    """`loss` is the model's mean squared error or Brier score on new rows, which "auto" measures its error against."""
    n_bumps = 0 if model.bumps is None else len(model.bumps.centres)
    size = max(model.trees.n_trees, n_bumps / BUMPS_PER_TREE)
    if not isinstance(max_trees, str) and max_trees >= size:
        return model
    # The repeats and the fade are kept, and not imitated.
    imitation = Imitation(replace(model, repeats=None, fade=None), X, monotonic, rng, threads)
    if isinstance(max_trees, str):
        smaller = _fewest_trees(imitation, task, X, size, _AUTO_TOLERANCE * loss, rng)
    else:
        smaller = imitation.with_trees(max_trees)
    return model if smaller is None else replace(smaller, repeats=smallest_form(model.repeats), fade=model.fade)


def _fewest_trees(
    imitation: Imitation, task: Task, X: np.ndarray, size: float, tolerance: float, rng: np.random.Generator
) -> Ensemble | None:
    model, threads = imitation.model, imitation.threads
    check = jitter(X, rng.integers(len(X), size=_CHECK_ROWS), model.trees.is_numeric, rng)
    expected = task.as_targets(model.predict(check, threads))
    for count in (count for count in _AUTO_COUNTS if count < size):
        smaller = imitation.with_trees(count)
        if task.squared_errors(expected, smaller.predict(check, threads)).mean() <= tolerance:
            return smaller
    return None
