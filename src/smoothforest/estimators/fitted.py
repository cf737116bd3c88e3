"""What an estimator holds once it is fitted or loaded, and what it can tell about that.

With several targets it holds a fitted estimator for each, and no model of its own. Methods marked `@for_each_target`
then ask them all. Anything else that needs the model gets an error that says how to take one target's.
"""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from smoothforest.assessment.importances import Importances
from smoothforest.assessment.record import TrainingRecord
from smoothforest.columns.frames import Data, as_data, names_of
from smoothforest.columns.schema import Schema
from smoothforest.estimators.described import described
from smoothforest.estimators.stacking import for_each_target, stacked_attribute
from smoothforest.explaining.effects import Effect, effect_of
from smoothforest.explaining.explanation import Explanation, explanation_of
from smoothforest.model.file import save_models
from smoothforest.model.model import Model, NeedsOneTarget, position_of
from smoothforest.threads import thread_count


class Fitted(BaseEstimator):
    n_jobs: int | None

    _model: Model
    _record: TrainingRecord | None
    _of_targets: dict[Any, Self] | None = None  # by name, if there are several

    def _hold(self, model: Model, record: TrainingRecord | None = None) -> Self:
        self._start_holding(model.schema, model.ensemble.trees.n_trees)
        self._model, self._record = model, record
        if model.classes is not None:
            self.classes_ = model.classes
        return self

    def _hold_targets(self, estimators: Sequence[Self]) -> Self:
        """Become the model of several targets, from a fitted estimator for each. They share one schema."""
        of_targets = {str(each.get_model().target): each for each in estimators}
        self._start_holding(estimators[0].get_model().schema, sum(each.n_trees_ for each in estimators))
        self._of_targets, self.target_names_ = of_targets, np.array(list(of_targets), object)
        for name in set(estimators[0]._fitted_attributes()) - set(vars(self)):
            setattr(self, name, stacked_attribute([getattr(each, name) for each in estimators]))
        return self

    def _start_holding(self, schema: Schema, n_trees: int) -> None:
        for name in (*self._fitted_attributes(), "_model", "_record", "_of_targets"):
            self.__dict__.pop(name, None)
        self.n_features_in_, self.n_trees_ = len(schema.columns), n_trees
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, object)

    def _fitted_attributes(self) -> list[str]:
        return [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    def get_model(self) -> Model:
        """The fitted model as plain data. Unlike `model_`, this computes nothing, so it may lack its uncertainty."""
        if self._of_targets:
            raise NeedsOneTarget.of(list(self._of_targets))
        if "_model" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def by_target(self) -> list[Self]:
        """An estimator for each target. With one target, that is this one."""
        return [self.for_target(name) for name in self._of_targets or ()] or [self]

    def for_target(self, target: str | int) -> Self:
        """Of a model with several targets, the fitted estimator for one of them.

        Parameters
        ----------
        target : str or int
            Its name in `target_names_`, or its position.
        """
        of_targets = self._of_targets or {self.get_model().target: self}
        one = copy.copy(list(of_targets.values())[position_of(target, list(of_targets))])
        one.n_jobs = self.n_jobs
        return one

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
        schema, data = self.by_target()[0].get_model().schema, as_data(X)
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
        notes = model.notes | described(self)
        if record is not None and record.importances is not None:
            notes["importances"] = [values.tolist() for values in record.importances]
        return replace(self.complete_model(), notes=notes)

    def complete_model(self) -> Model:
        """The fitted model with its uncertainty and its summary of the columns. No importances are computed."""
        return self._with_summary(self._with_uncertainty())

    def _with_summary(self, model: Model) -> Model:
        return model if self._record is None else replace(model, summary=self._record.summary)

    def _with_uncertainty(self) -> Model:
        model = self.get_model()
        if model.uncertainty is not None or self._record is None:
            return model
        return model.with_parts(uncertainty=self._record.uncertainty)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `smoothforest.load` opens. Training rows are not in it."""
        save_models(self.models_to_save(), path)

    def models_to_save(self) -> list[Model]:
        """`model_` for each target."""
        models = [each.model_ for each in self.by_target()]
        together = {"all_targets": described(self)} if self._of_targets else {}
        return [replace(model, notes=model.notes | together) for model in models]

    @for_each_target
    def explain(self, X: Any, background: Any = None) -> Explanation:
        """Split each row's prediction into a base value and a Shapley value for each column.

        Parameters
        ----------
        X : array or data frame
            The rows to explain.
        background : array or data frame, optional
            The rows to compare them with, whose columns are taken as independent. By default the model's summary of its
            training columns, and X itself for a model that has none.

        Returns
        -------
        Explanation
            `values`, `base_values` and `feature_names`; `reasons()`, `plot()` and `to_shap()`.
        """
        others = None if background is None else self._data(background)
        return explanation_of(self._with_summary(self.get_model()), self._data(X), others, self._threads)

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
        models = [each.complete_model() for each in self.by_target()]
        return effect_of(models, column, None if X is None else self._data(X), self._threads)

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
    @for_each_target
    def feature_importances_(self) -> np.ndarray:
        """The fall in R2 (for classifiers, in Brier skill) on left-out rows when a column is shuffled."""
        return self._importances().mean

    @property
    @for_each_target
    def feature_importances_std_(self) -> np.ndarray:
        """The standard errors of `feature_importances_`, over the left-out rows."""
        return self._importances().std

    def __dir__(self) -> list[str]:
        # Notebooks and scikit-learn's display read every listed attribute, and these would start refits.
        # So does scikit-learn's own __dir__, which is why it is not called.
        names = [name for name in object.__dir__(self) if not name.startswith(("feature_importances_", "model_"))]
        return [name for name in names if hasattr(self, name)]
