"""How all the estimators fit and predict. Each adds only its parameters and a recipe, `_fit_sample`."""

import sys
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from smoothforest.assessment.conformal import fit_uncertainty
from smoothforest.assessment.fit import Fit
from smoothforest.assessment.record import Origin, TrainingRecord, cross_predict
from smoothforest.columns.frames import as_data
from smoothforest.columns.order import as_labels
from smoothforest.estimators.fitted import Fitted
from smoothforest.estimators.parameters import check_parameters, generator_for
from smoothforest.estimators.stacking import for_each_target
from smoothforest.estimators.targets import about_target, columns_for, has_value, ranges_for, target_columns
from smoothforest.estimators.training import Training, prepare, within_range, without_typos
from smoothforest.model.model import Model
from smoothforest.model.predictor import Predictor
from smoothforest.repeats.term import with_repeats
from smoothforest.tasks.links import Bounded, Identity, link_within
from smoothforest.tasks.task import Regression
from smoothforest.threads import one_blas_thread
from smoothforest.trees.sample import Sample


class Estimator(Fitted):
    random_state: Any
    verbose: int
    categorical_features: Any

    def _fit_sample(self, sample: Sample, rng: np.random.Generator) -> Fit:
        raise NotImplementedError

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's `locals()`, as scikit-learn expects: each parameter untouched, under its own name."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _finish(self, fit: Fit, sample: Sample, rng: np.random.Generator) -> Fit:
        """What follows every recipe."""
        return with_repeats(fit, sample, rng, self._threads) if self._is_free_to_adjust() else fit

    def _is_free_to_adjust(self) -> bool:
        """False where the parameters ask for exactly one model, to which nothing may be added."""
        return True

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any, **known: Any) -> Training:
        options = {"is_classifier": isinstance(self, Classifier), "categorical_features": self.categorical_features}
        return prepare(as_data(X), y, sample_weight, groups, **(options | known))

    def _can_refit(self) -> bool:
        return True

    def _describe_fit(self, training: Training, fit: Fit) -> dict[str, Any]:
        """The fitted attributes that are this estimator's own."""
        return fit.attributes

    def fit_encoded(self, sample: Sample, rng: np.random.Generator) -> Fit:
        """This estimator's recipe, applied to encoded rows. The estimator itself stays as it is."""
        with one_blas_thread():
            return self._finish(self._fit_sample(sample, rng), sample, rng)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            It may hold blanks, text categories and dates.
        y : array of shape (rows,), or for a regressor also (rows, targets)
            Rows where it is blank are left out. Each of several targets gets the model that it would get alone.
        sample_weight : array of shape (rows,), optional
            Weights act in the loss. A row of weight zero is as if deleted.
        groups : array of shape (rows,), optional
            The rows of one group share every bag and fold.
        """
        return self._fit_table(X, y, sample_weight, groups)

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        check_parameters(self.get_params(deep=False))
        return self._fit_training(self._prepare(X, y, sample_weight, groups), groups is not None)

    def _fit_training(self, training: Training, has_groups: bool, target: str | None = None) -> Self:
        parameters = self.get_params(deep=False)
        sample, rng = training.sample, generator_for(self.random_state)
        self._say(f"fitting {len(sample)} rows and {sample.n_columns} columns")
        fit = self.fit_encoded(sample, rng)
        # A copy, so that what is computed later does not follow set_params.
        recipe = type(self)(**parameters).fit_encoded if self._can_refit() else None
        if parameters.get("intervals") and fit.is_selected and recipe is not None:
            self._say("refitting in folds for intervals")
            fit = replace(fit, left_out=cross_predict(sample, recipe, rng, self._threads))
        attributes = self._describe_fit(training, fit) | {"wild_rows_": np.array(training.typos, np.int64)}
        origin = Origin(training.schema, training.is_used, has_groups)
        record = TrainingRecord(sample, fit, recipe, int(rng.integers(2**63)), self._threads, origin)
        self._hold(Model(training.schema, Predictor(sample.task, fit.ensemble), target=target), record)
        for name, value in attributes.items():
            setattr(self, name, value)
        self._say(f"done, with {self.n_trees_} trees")
        return self

    def calibrate_intervals(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Set intervals or sets from rows that the model has not seen. Predictions stay as they are.

        Parameters
        ----------
        X, y, groups
            As for `fit`.
        """
        if self._of_targets:
            self._of_targets = {
                name: each.calibrate_intervals(X, own, groups) for name, each, own in self.with_targets(y)
            }
            return self
        model = self.get_model()
        known: dict[str, Any] = {"schema": model.schema, "classes": model.classes}
        sample = prepare(self._data(X), y, None, groups, is_classifier=model.classes is not None, **known).sample
        sample, predictions = replace(sample, task=model.task), model.ensemble.predict(sample.X, self._threads)
        with one_blas_thread():
            uncertainty = fit_uncertainty(sample, predictions, model.ensemble, generator_for(self.random_state))
        self._model = model.with_parts(uncertainty=uncertainty)
        return self

    def with_targets(self, y: Any) -> list[tuple[str, Self, np.ndarray]]:
        """Of a model with several targets: each one's name, its estimator, and its column of `y`."""
        names = list(self.target_names_)
        return list(zip(names, self.by_target(), columns_for(names, y), strict=True))

    def _say(self, message: str) -> None:
        if self.verbose:
            print(f"{type(self).__name__}: {message}", file=sys.stderr)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Estimator):
    target_range: Any

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        if not (columns := target_columns(y)):
            return super()._fit_table(X, y, sample_weight, groups)
        parameters, data = self.get_params(deep=False), as_data(X)
        if any(isinstance(value, FrozenEstimator) for value in parameters.values()):
            raise ValueError(f"A fitted forest is smoothed for one target at a time, but y has {len(columns)}.")
        check_parameters(parameters | {"target_range": None})
        has_a_target = np.any([has_value(column) for column in columns.values()], axis=0)
        with warnings.catch_warnings():  # each target's own fit warns again, by name
            warnings.filterwarnings("ignore", ".* have no target")
            schema = super()._prepare(data, np.where(has_a_target, 0.0, np.nan), sample_weight, groups).schema

        prepared = {}  # all first, so that a fault in the last target does not wait for the others' fits
        for name, own_range in zip(columns, ranges_for(list(columns), self.target_range), strict=True):
            one = type(self)(**parameters | {"target_range": own_range})
            with about_target(name):
                check_parameters({"target_range": own_range})
                prepared[name] = one, one._prepare(data, columns[name], sample_weight, groups, schema=schema)
        has_groups = groups is not None
        return self._hold_targets([one._fit_training(rows, has_groups, name) for name, (one, rows) in prepared.items()])

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any, **known: Any) -> Training:
        training, is_guessed = super()._prepare(X, y, sample_weight, groups, **known), self.target_range == "auto"
        if is_guessed and self._is_free_to_adjust():
            training = without_typos(training, self._threads)
        return within_range(training, self.target_range)

    def _finish(self, fit: Fit, sample: Sample, rng: np.random.Generator) -> Fit:
        """A mean of plain trees cannot leave the range. Anything else gets a link that keeps it inside."""
        assert isinstance(sample.task, Regression)
        fit, bounds = super()._finish(fit, sample, rng), sample.task.bounds
        ensemble, is_asked = fit.ensemble, self.target_range != "auto"
        if ensemble.link != Identity() or not bounds.is_bounded:
            return fit
        if ensemble.bandwidths is not None and (is_asked or self._is_free_to_adjust()):
            ensemble = replace(ensemble, link=link_within(bounds, sample.targets[:, 0]))
        elif ensemble.repeats is not None:
            ensemble = replace(ensemble, link=Bounded(bounds))
        return replace(fit, ensemble=ensemble)

    @for_each_target
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictions, and with `return_std` also the standard deviations of their errors."""
        data = self._data(X)
        if return_std:
            return tuple(self._with_uncertainty().predictions_and_deviations(data, self._threads).T.copy())
        return self._model.predict(data, self._threads)

    @for_each_target
    def predict_interval(self, X: Any, confidence: float = 0.9) -> np.ndarray:
        """(rows, 2[, targets]): bounds that hold the target for about that share of new rows."""
        return self._with_uncertainty().predictions_and_intervals(self._data(X), confidence, self._threads)[:, 1:]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, per_target: bool = False) -> Any:
        """R2. With several targets it is their mean, as scikit-learn's searches expect, each without its blanks.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        per_target : bool, default=False
            Whether to return an array with each target's R2 instead.
        """
        if self._of_targets:
            weights = np.ones(as_data(X).shape[0]) if sample_weight is None else np.asarray(sample_weight)
            scores = [each._score_where_known(X, own, weights) for _, each, own in self.with_targets(y)]
        else:
            scores = [super().score(X, y, sample_weight)]
        return np.array(scores) if per_target else float(np.mean(scores))

    def _score_where_known(self, X: Any, y: np.ndarray, weights: np.ndarray) -> float:
        is_known = has_value(y)
        return self.score(X, np.where(is_known, y, 0), weights * is_known) if is_known.sum() > 1 else np.nan

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Estimator):
    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        return self.get_model().predict(self._data(X), self._threads)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_set(self, X: Any, confidence: float = 0.9, per_class: bool = True) -> np.ndarray:
        """The classes that each row may have. A set is never empty.

        Parameters
        ----------
        X : array or data frame
        confidence : float, default=0.9
            The share of new rows whose set is to hold their class.
        per_class : bool, default=True
            Whether that holds within each class, or only on average, which rare classes can miss by far.

        Returns
        -------
        array of booleans of shape (rows, classes)
        """
        return self._with_uncertainty().predictor.sets(self.predict_proba(X), confidence, per_class)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted rightly."""
        return float(super().score(X, as_labels(y), sample_weight))


class Differentiable(Estimator):
    @for_each_target
    def predict_gradient(self, X: Any) -> np.ndarray:
        """Derivatives of `predict`, (rows, columns[, targets]), or of `predict_proba`, (rows, columns, classes).

        They are per unit of each column (per second for dates), and zero for categories and blanks.
        """
        return self.get_model().gradient(self._data(X), self._threads)
