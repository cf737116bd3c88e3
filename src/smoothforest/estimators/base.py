"""What all the estimators share. Each adds only its parameters and a recipe, `_fit_sample`."""

import os
import sys
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from smoothforest.assessment.conformal import fit_uncertainty
from smoothforest.assessment.fit import Fit
from smoothforest.assessment.importances import Importances
from smoothforest.assessment.record import Origin, TrainingRecord, cross_predict
from smoothforest.columns.frames import Data, as_data, names_of
from smoothforest.columns.order import as_labels
from smoothforest.estimators.parameters import check_parameters, generator_for
from smoothforest.estimators.training import Training, prepare, within_range, without_typos
from smoothforest.explaining.effects import Effect, effect_of
from smoothforest.model.file import save_model
from smoothforest.model.model import Model
from smoothforest.model.predictor import Predictor
from smoothforest.repeats.term import with_repeats
from smoothforest.tasks.links import Bounded, Identity, link_within
from smoothforest.tasks.task import Regression
from smoothforest.threads import one_blas_thread, thread_count
from smoothforest.trees.sample import Sample


class Estimator(BaseEstimator):
    random_state: Any
    n_jobs: int | None
    verbose: int
    categorical_features: Any

    _model: Model
    _record: TrainingRecord | None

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
        y : array of shape (rows,)
            Rows where it is blank are left out.
        sample_weight : array of shape (rows,), optional
            Weights act in the loss. A row of weight zero is as if deleted.
        groups : array of shape (rows,), optional
            The rows of one group share every bag and fold.
        """
        parameters = self.get_params(deep=False)
        check_parameters(parameters)
        training = self._prepare(X, y, sample_weight, groups)
        sample, rng = training.sample, generator_for(self.random_state)
        self._say(f"fitting {len(sample)} rows and {sample.n_columns} columns")
        fit = self.fit_encoded(sample, rng)
        # A copy, so that what is computed later does not follow set_params.
        recipe = type(self)(**parameters).fit_encoded if self._can_refit() else None
        if parameters.get("intervals") and fit.is_selected and recipe is not None:
            self._say("refitting in folds for intervals")
            fit = replace(fit, left_out=cross_predict(sample, recipe, rng, self._threads))
        attributes = self._describe_fit(training, fit) | {"wild_rows_": np.array(training.typos, np.int64)}
        origin = Origin(training.schema, training.is_used, groups is not None)
        record = TrainingRecord(sample, fit, recipe, int(rng.integers(2**63)), self._threads, origin)
        self._hold(Model(training.schema, Predictor(sample.task, fit.ensemble)), record)
        for name, value in attributes.items():
            setattr(self, name, value)
        self._say(f"done, with {self.n_trees_} trees")
        return self

    def _hold(self, model: Model, record: TrainingRecord | None = None) -> Self:
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self._model, self._record = model, record
        self.n_features_in_, self.n_trees_ = len(model.schema.columns), model.ensemble.trees.n_trees
        if model.schema.names is not None:
            self.feature_names_in_ = np.array(model.schema.names, object)
        if model.classes is not None:
            self.classes_ = model.classes
        return self

    def _say(self, message: str) -> None:
        if self.verbose:
            print(f"{type(self).__name__}: {message}", file=sys.stderr)

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def get_model(self) -> Model:
        """The fitted model as plain data. Unlike `model_`, this computes nothing, so it may lack its uncertainty."""
        if "_model" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def get_record(self) -> TrainingRecord:
        """The record of the fit, with its training rows, which last only as long as the process that fitted them."""
        self.get_model()
        if self._record is None or self._record.sample is None:
            raise ValueError(
                "This model holds no training rows to be assessed on, as is so after loading, unpickling or "
                "compressing. Use the estimator that fit was called on, or fit it again."
            )
        return self._record

    def _data(self, X: Any) -> Data:
        schema, data = self.get_model().schema, as_data(X)
        if names_of(data) != schema.names or data.shape[1] != len(schema.columns):
            if not all(isinstance(name, str) for name in getattr(X, "columns", ())):
                schema.check_columns(data)  # scikit-learn knows only names that are text
                return data
            # For scikit-learn's own errors and warnings. The schema refuses whatever this lets through.
            validate_data(self, X if hasattr(X, "columns") else data, reset=False, skip_check_array=True)
        return data

    @property
    def model_(self) -> Model:
        """The fitted model as plain data, with all that its file holds. The first call computes its importances."""
        model, record = self.get_model(), self._record
        notes = model.notes | {"estimator": type(self).__name__, "parameters": _plain_parameters(self)}
        if record is not None and record.importances is not None:
            notes["importances"] = [values.tolist() for values in record.importances]
        return replace(self.complete_model(), notes=notes)

    def complete_model(self) -> Model:
        """The fitted model with its uncertainty and its summary of the columns. No importances are computed."""
        model = self._with_uncertainty()
        return model if self._record is None else replace(model, summary=self._record.summary)

    def _with_uncertainty(self) -> Model:
        model = self.get_model()
        if model.uncertainty is not None or self._record is None:
            return model
        return model.with_parts(uncertainty=self._record.uncertainty)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `smoothforest.load` opens. Training rows are not in it."""
        save_model(self.model_, path)

    def calibrate_intervals(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Set intervals or sets from rows that the model has not seen. Predictions stay as they are."""
        model = self.get_model()
        known: dict[str, Any] = {"schema": model.schema, "classes": model.classes}
        sample = prepare(self._data(X), y, None, groups, is_classifier=model.classes is not None, **known).sample
        sample, predictions = replace(sample, task=model.task), model.ensemble.predict(sample.X, self._threads)
        with one_blas_thread():
            uncertainty = fit_uncertainty(sample, predictions, model.ensemble, generator_for(self.random_state))
        self._model = model.with_parts(uncertainty=uncertainty)
        return self

    def effect(self, column: str | int, X: Any = None) -> Effect:
        """How the prediction moves with one column.

        Parameters
        ----------
        column : str or int
            Its name or position.
        X : array or data frame, optional
            The rows to average over. By default, rows made up from the model's summary of its training columns.

        Returns
        -------
        Effect
            `values`, the `mean` prediction at each, a band from `low` to `high`, `table()` and `plot()`.
        """
        return effect_of(self.complete_model(), column, None if X is None else self._data(X), self._threads)

    def _importances(self) -> Importances:
        saved = self.get_model().notes.get("importances")
        found = self._record.importances if self._record is not None else saved and Importances(*np.array(saved, float))
        if found is None:
            raise AttributeError(
                "Importances need training rows that were left out, and this model had none, or was compressed. Use "
                "sklearn.inspection.permutation_importance on new rows."
            )
        return found

    @property
    def feature_importances_(self) -> np.ndarray:
        """The fall in R2 (for classifiers, in Brier skill) on left-out rows when a column is shuffled."""
        return self._importances().mean

    @property
    def feature_importances_std_(self) -> np.ndarray:
        """The standard errors of `feature_importances_`, over the left-out rows."""
        return self._importances().std

    def __dir__(self) -> list[str]:
        # Notebooks and scikit-learn's display read every listed attribute, and these would start refits.
        return [name for name in super().__dir__() if not name.startswith(("feature_importances_", "model_"))]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Regressor(RegressorMixin, Estimator):
    target_range: Any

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

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictions, and with `return_std` also the standard deviations of their errors."""
        data = self._data(X)
        if return_std:
            return tuple(self._with_uncertainty().predictions_and_deviations(data, self._threads).T.copy())
        return self._model.predict(data, self._threads)

    def predict_interval(self, X: Any, confidence: float = 0.9) -> np.ndarray:
        """(rows, 2): bounds that hold the target for about that share of new rows."""
        return self._with_uncertainty().predictions_and_intervals(self._data(X), confidence, self._threads)[:, 1:]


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
    def predict_gradient(self, X: Any) -> np.ndarray:
        """Derivatives of `predict`, (rows, columns), or of `predict_proba`, (rows, columns, classes).

        They are per unit of each column (per second for dates), and zero for categories and blanks.
        """
        return self.get_model().gradient(self._data(X), self._threads)


def _plain_parameters(estimator: Estimator) -> dict[str, Any]:
    return {name: _plain(value) for name, value in estimator.get_params(deep=False).items()}


def _plain(value: Any) -> Any:
    """As JSON: a dict becomes pairs, an unfitted estimator of ours its parameters, and any other object None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {"pairs": [[_plain(key), _plain(each)] for key, each in value.items()]}
    if isinstance(value, Estimator):
        return {"estimator": type(value).__name__, "parameters": _plain_parameters(value)}
    if isinstance(value, tuple):
        return {"tuple": _plain(list(value))}
    if isinstance(value, list | range):
        return [_plain(each) for each in value]
    return _plain(np.asarray(value).tolist()) if hasattr(value, "__array__") else None
