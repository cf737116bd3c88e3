"""The `forest` parameter of the smoothed estimators: trees to grow, or trees that exist."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from smoothforest.estimators.assessment import Fit, digest_of
from smoothforest.estimators.base import Estimator
from smoothforest.estimators.parameters import check_parameters, generator_for
from smoothforest.trees.sample import Sample


def check_forest(forest: Any, rows: str | None, for_classifier: bool) -> None:
    if isinstance(forest, FrozenEstimator) and rows is None:
        raise ValueError(
            'A frozen forest needs rows="training" if X is exactly what it was fitted on, or rows="unseen" if it has '
            "seen none of X."
        )
    if not isinstance(forest, FrozenEstimator) and rows is not None:
        raise ValueError("rows is for a fitted forest, given as forest=sklearn.frozen.FrozenEstimator(fitted).")
    if isinstance(forest, Estimator):
        check_parameters(forest.get_params(deep=False))
    if hasattr(forest, "__sklearn_tags__") and is_classifier(forest) != for_classifier:
        raise ValueError(f"forest must be a {'classifier' if for_classifier else 'regressor'}, like its smoother.")


def known_of(forest: Any) -> dict[str, Any]:
    """The `schema` and `classes` that a frozen forest imposes on the rows."""
    if not isinstance(forest, FrozenEstimator):
        return {}
    model = _ours(forest.estimator)._fitted()
    return {"schema": model.schema, "classes": model.classes}


def plain_forest(forest: Any, rows: str | None, sample: Sample, rng: np.random.Generator) -> Fit:
    """Equally weighted plain trees, and their bags over the sample's rows."""
    fit = (
        _frozen(forest.estimator, rows, sample) if isinstance(forest, FrozenEstimator) else _grown(forest, sample, rng)
    )
    if fit.bags is None or fit.ensemble.bandwidths is not None or np.ptp(fit.ensemble.weights) > 0:
        raise ValueError("forest must be plain trees of equal weight, not a model that is smoothed or compressed.")
    return fit


def _ours(forest: Any) -> Estimator:
    if not isinstance(forest, Estimator):
        raise ValueError(f"A {type(forest).__name__} cannot be smoothed.")
    return forest


def _grown(forest: Any, sample: Sample, rng: np.random.Generator) -> Fit:
    return _ours(forest)._fit_sample(sample, rng if forest.random_state is None else generator_for(forest.random_state))


def _frozen(fitted: Any, rows: str | None, sample: Sample) -> Fit:
    ensemble, memory = _ours(fitted)._fitted().ensemble, fitted._memory
    is_training = memory is not None and memory.digest == digest_of(sample)
    if rows == "unseen":
        if is_training:
            raise ValueError(
                'rows="unseen", but these are the rows that the forest was fitted on. Use rows="training".'
            )
        return Fit(ensemble, np.zeros((ensemble.trees.n_trees, len(sample)), np.uint8))
    if memory is None:
        raise ValueError('A loaded or compressed forest has no bags, so it can be smoothed only on rows="unseen".')
    if not is_training:
        raise ValueError('rows="training", but X and y are not the rows that the forest was fitted on, in that order.')
    return Fit(ensemble, memory.fit.bags, memory.fit.is_selected)
