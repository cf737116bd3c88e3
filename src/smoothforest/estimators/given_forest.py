"""The `forest` parameter of the smoothed estimators: trees to grow, or trees that exist."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from smoothforest.assessment.fit import Fit
from smoothforest.assessment.record import digest_of
from smoothforest.columns.frames import as_data
from smoothforest.estimators.base import Estimator
from smoothforest.estimators.foreign_forest import SUPPORTED, checked_model, grow_sklearn_forest, read_foreign
from smoothforest.estimators.parameters import check_parameters, generator_for
from smoothforest.estimators.training import Training
from smoothforest.interop.boosted import is_boosted
from smoothforest.interop.foreign import Foreign
from smoothforest.interop.sklearn_forests import FORESTS, read_bags
from smoothforest.model.ensemble import Ensemble
from smoothforest.model.model import Model
from smoothforest.tasks.links import Bounded, Identity
from smoothforest.trees.arrays import Trees
from smoothforest.trees.sample import Sample

_NOT_UNSEEN = 'rows="unseen", but these are the rows that the forest was fitted on.'
_NOT_TRAINING = 'rows="training", but X and y are not the rows that the forest was fitted on, in that order.'
_TELLING_COUNTS = 5  # with fewer different leaf counts, new rows could match them by chance


@dataclass(frozen=True)
class _BaggedSample(Sample):
    """With a foreign forest's bags, which only the caller's whole table can verify."""

    bags: np.ndarray = field(kw_only=True)


def imported_model(fitted: Any, X: Any) -> Model:
    """Another library's fitted model as our plain one, checked against its own predictions for X."""
    fitted = _thawed(fitted)
    return checked_model(fitted, read_foreign(fitted), X)


def check_forest(forest: Any, rows: str | None, objective: str, for_classifier: bool) -> None:
    is_frozen, inner = isinstance(forest, FrozenEstimator), _thawed(forest)
    if is_boosted(inner):
        if not (is_frozen and rows == "unseen"):
            raise ValueError(
                f"A boosted model such as {type(inner).__name__} has no out-of-bag rows. Fit it on a part of the rows, "
                'and smooth it on the others with forest=sklearn.frozen.FrozenEstimator(fitted), rows="unseen".'
            )
        if objective == "tree":
            raise ValueError('One boosted tree does not predict the target, so objective must be "ensemble".')
    elif forest is not None and not isinstance(inner, (Estimator, *FORESTS)):
        raise ValueError(f"A {type(inner).__name__} cannot be smoothed. The models that can are {SUPPORTED}.")
    if is_frozen and rows is None:
        raise ValueError(
            'A frozen forest needs rows="training" if X is exactly what it was fitted on, or rows="unseen" if it has '
            "seen none of X."
        )
    if not is_frozen and rows is not None:
        raise ValueError("rows is for a fitted forest, given as forest=sklearn.frozen.FrozenEstimator(fitted).")
    if isinstance(forest, Estimator):
        check_parameters(forest.get_params(deep=False))
    if forest is not None and _classifies(inner) != for_classifier:
        raise ValueError(f"forest must be a {'classifier' if for_classifier else 'regressor'}, like its smoother.")


def prepare_for(forest: Any, rows: str | None, X: Any, prepare: Callable[..., Training]) -> Training:
    """Call `prepare` with the `schema` and `classes` that a frozen forest imposes on the rows."""
    if not isinstance(forest, FrozenEstimator):
        return prepare()
    fitted = forest.estimator
    if isinstance(fitted, Estimator):
        return prepare(schema=fitted.get_model().schema, classes=fitted.get_model().classes)
    foreign = read_foreign(fitted)
    model = checked_model(fitted, foreign, X)
    training = prepare(schema=model.schema, classes=model.classes)
    sample = training.sample
    bags = _training_bags(fitted, foreign, model.schema.encode(as_data(X)), training.is_used)
    if rows == "unseen":
        if bags is not None:
            raise ValueError(_NOT_UNSEEN + (' Use rows="training".' if isinstance(fitted, FORESTS) else ""))
        return training
    if bags is None:
        raise ValueError(_NOT_TRAINING)
    of_units = np.zeros((len(bags), sample.n_units), np.uint8)
    trees, drawn = bags[:, training.is_used].nonzero()
    of_units[trees, sample.units[drawn]] = 1
    own = {each.name: getattr(sample, each.name) for each in fields(sample)}
    return training._replace(sample=_BaggedSample(**own, bags=of_units.take(sample.units, axis=1)))


def plain_forest(forest: Any, rows: str | None, sample: Sample, rng: np.random.Generator) -> Fit:
    """Equally weighted plain trees, and their bags over the sample's rows."""
    if isinstance(forest, FrozenEstimator):
        fitted = forest.estimator
        fit = _frozen(fitted, rows, sample) if isinstance(fitted, Estimator) else _frozen_foreign(fitted, sample)
    elif isinstance(forest, Estimator):
        fit = forest._fit_sample(sample, rng if forest.random_state is None else generator_for(forest.random_state))
    else:
        fit = grow_sklearn_forest(forest, sample, rng)
    if fit.bags is None or fit.ensemble.bandwidths is not None or np.ptp(fit.ensemble.weights) > 0:
        raise ValueError("forest must be plain trees of equal weight, not a model that is smoothed or compressed.")
    return fit


def trees_to_smooth(forest: Any, trees: Trees, sample: Sample) -> Trees:
    """The forest's trees, with the cuts that a booster puts on a value moved between values."""
    fitted = _thawed(forest)
    return trees._replace(threshold=read_foreign(fitted).centred_thresholds(sample.X)) if is_boosted(fitted) else trees


def _thawed(forest: Any) -> Any:
    return forest.estimator if isinstance(forest, FrozenEstimator) else forest


def _classifies(model: Any) -> bool:
    """A library's own Booster has no tags to say so."""
    return is_classifier(model) if hasattr(model, "fit") else read_foreign(model).classes is not None


def _training_bags(fitted: Any, foreign: Foreign, X: np.ndarray, is_used: np.ndarray) -> np.ndarray | None:
    """The bags, if the leaves' counts show that X is what the model was fitted on."""
    if isinstance(fitted, FORESTS):
        bags = read_bags(fitted, len(X))
    elif len(np.unique(foreign.leaf_counts)) >= _TELLING_COUNTS:
        bags = np.ones((foreign.ensemble.trees.n_trees, len(X)), np.uint8)
    else:
        return None
    if bags is None:
        return None
    # Before version 1.9, scikit-learn draws rows of weight zero too, and then leaves them out of the tree.
    return bags if foreign.grew_on(X, bags) or foreign.grew_on(X, bags * is_used) else None


def _frozen_foreign(fitted: Any, sample: Sample) -> Fit:
    ensemble = read_foreign(fitted).ensemble
    return Fit(ensemble, sample.bags) if isinstance(sample, _BaggedSample) else _unseen(ensemble, sample)


def _unseen(ensemble: Ensemble, sample: Sample) -> Fit:
    return Fit(ensemble, np.zeros((ensemble.trees.n_trees, len(sample)), np.uint8))


def _frozen(fitted: Estimator, rows: str | None, sample: Sample) -> Fit:
    ensemble, record = fitted.get_model().ensemble, fitted._record
    if isinstance(ensemble.link, Bounded):  # the smoother sets bounds of its own
        ensemble = replace(ensemble, link=Identity())
    is_training = record is not None and record.digest == digest_of(sample)
    if rows == "unseen":
        if is_training:
            raise ValueError(f'{_NOT_UNSEEN} Use rows="training".')
        return _unseen(ensemble, sample)
    if record is None:
        raise ValueError('A loaded or compressed forest has no bags, so it can be smoothed only on rows="unseen".')
    if not is_training:
        raise ValueError(_NOT_TRAINING)
    return Fit(ensemble, record.fit.bags, record.fit.is_selected)
