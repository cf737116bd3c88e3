"""Why each row got its prediction."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from smoothforest.columns.frames import Data
from smoothforest.columns.schema import Schema
from smoothforest.explaining.carrying import N_REFERENCES, parts_of_answers
from smoothforest.explaining.shapley import Background, Parts, parts_of_scores
from smoothforest.explaining.wording import name_of, signed_text, value_text
from smoothforest.model.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_REASON = 0.01  # of a row's largest
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each column's part in each row's prediction: `base_values + values.sum(axis=1)` is the prediction.

    Attributes
    ----------
    values : array of shape (rows, columns) or (rows, columns, outputs)
        In the units of `predict`, or of `predict_proba`. The outputs are the classes, or the targets.
    base_values : array of shape (rows,) or (rows, outputs)
        The mean prediction, before anything is known of the row.
    feature_names : list of str
    output_names : list or None
        The labels of the last axis, if there is one.
    score_values, score_base_values : arrays shaped like `values` and `base_values`
        The exact Shapley values of the model's scores, which `values` are carried from where the link is not straight.
        For two classes the first's are minus the second's.
    data : array of shape (rows, columns)
        The rows as the model read them: a date is seconds since 1970, a level is its position, and a blank is NaN.
    """

    values: np.ndarray
    base_values: np.ndarray
    feature_names: list[str]
    output_names: list[Any] | None
    score_values: np.ndarray = field(repr=False)
    score_base_values: np.ndarray = field(repr=False)
    data: np.ndarray = field(repr=False)
    schema: Schema = field(repr=False)
    _usual_output: Any = field(default=None, repr=False)

    def values_for(self, output: Any = None) -> np.ndarray:
        """(rows, columns), for one class or target.

        Parameters
        ----------
        output : label, or one for each row, optional
            One of `output_names`. By default the second of two classes.
        """
        if self.output_names is None:
            return self.values
        names, output = self.output_names, self._usual_output if output is None else output
        if output is None:
            raise ValueError(f"Say which output to explain: one of {', '.join(map(repr, names))}.")
        labels = np.broadcast_to(np.array(output, object), len(self.values))
        for label in set(labels) - set(names):
            raise ValueError(f"{label!r} is not among the outputs, which are {', '.join(map(repr, names))}.")
        return self.values[np.arange(len(labels)), :, list(map(names.index, labels))]

    def reasons(self, n: int = 3, output: Any = None) -> np.ndarray:
        """Each row's leading reasons as text, such as "dose = 2.5 (+1.3)", the largest first.

        Parameters
        ----------
        n : int, default=3
            How many. Where fewer columns count, the rest are empty.
        output : label, or one for each row, optional
            As for `values_for`.

        Returns
        -------
        array of str of shape (rows, n)
        """
        values = self.values_for(output)
        sizes, texts = np.abs(values), np.full((len(values), n), "", object)
        sizes[sizes < _ROUNDING * np.abs(self.base_values).min()] = 0
        for row, leading in enumerate(np.argsort(-sizes, axis=1, kind="stable")[:, :n]):
            for place, index in enumerate(leading[sizes[row, leading] > _LEAST_REASON * sizes[row, leading[0]]]):
                cell, value = value_text(self.schema.columns[index], self.data[row, index]), values[row, index]
                texts[row, place] = f"{self.feature_names[index]} = {cell} ({signed_text(value)})"
        return texts

    def plot(self, output: Any = None) -> "Figure":
        """A dot for each row in each of the leading columns, as a matplotlib figure.

        Parameters
        ----------
        output : label, optional
            As for `values_for`.
        """
        from smoothforest.explaining.explanation_plot import explanation_figure  # matplotlib is slow to load

        return explanation_figure(self, self.values_for(output))

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, for the plots of the package shap, which must be installed."""
        import shap

        shown = self.data.astype(object)
        for index, column in enumerate(self.schema.columns):
            if column.kind != "number":
                shown[:, index] = [value_text(column, value) for value in self.data[:, index]]
        outputs = None if self.output_names is None else list(map(str, self.output_names))
        return shap.Explanation(
            self.values, self.base_values, self.data, shown, feature_names=self.feature_names, output_names=outputs
        )


def explanation_of(model: Model, data: Data, background: Data | None = None, threads: int = 1) -> Explanation:
    """Against the columns of `background`, or else the model's summary, or else those of `data`."""
    X = model.schema.encode(data)
    if background is not None:
        return explain_rows(model, X, Background.of_rows(model.schema.encode(background)), threads)
    if model.summary is not None:
        return explain_rows(model, X, Background.of_summary(model.summary), threads)
    if len(X) == 1:
        raise ValueError(
            "This model keeps no summary of its training columns, so rows are compared with each other, and one row is "
            "too few. Explain more rows at once, or give rows like the training rows as the background."
        )
    return explain_rows(model, X, Background.of_rows(X), threads)


def explain_rows(model: Model, X: np.ndarray, background: Background, threads: int = 1) -> Explanation:
    """The same for encoded rows."""
    ensemble, classes = model.ensemble, model.classes
    of_all = parts_of_scores(ensemble, np.vstack([background.made_up_rows(N_REFERENCES), X]), background, threads)
    of_scores, references = Parts(*(each[N_REFERENCES:] for each in of_all)), of_all.values[:N_REFERENCES]
    of_answers = parts_of_answers(ensemble, X, of_scores, references, ensemble.predict(X, threads))
    if of_scores.base.shape != of_answers.base.shape:  # two classes share one score
        of_scores = Parts(*(each * np.array([-1.0, 1.0]) for each in of_scores))
    values, base, score_values, score_base = (
        each[..., 0] if classes is None else model.task.for_user(each) for each in (*of_answers, *of_scores)
    )
    names = [name_of(model.schema, index) for index in range(X.shape[1])]
    outputs = None if classes is None else classes.tolist()
    usual = outputs[-1] if outputs and len(outputs) <= 2 else None
    return Explanation(values, base, names, outputs, score_values, score_base, X.copy(), model.schema, usual)
