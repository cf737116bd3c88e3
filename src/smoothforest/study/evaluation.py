"""How well a fitted model predicts a second labelled table."""

import warnings
from typing import Any

import numpy as np

from smoothforest.assessment.summarising import summarise
from smoothforest.columns.frames import as_data
from smoothforest.columns.schema import DataWarning
from smoothforest.estimators.targets import about_target, columns_for, has_value
from smoothforest.estimators.training import prepare
from smoothforest.model.model import Model
from smoothforest.study.pipelines import Stages, stages_of, training_rows
from smoothforest.study.scorers import scorer_for
from smoothforest.study.scoresheet import BASELINE, MODEL, Scheme, Shift, Validation, check_regions, coverage_of
from smoothforest.study.several import Validations
from smoothforest.study.shift import shifted_columns
from smoothforest.threads import thread_count
from smoothforest.trees.sample import Sample

_MOST_SHIFTS_NAMED, _FEWEST_VALUES_TO_RECOGNISE = 5, 8
_HARMLESS_SHARE = 0.02  # of rows that were also in training


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    threshold: float | None = None,
    positive_class: Any = None,
) -> Any:
    """Score a fitted model on new rows, as `validate` scores it in folds. Nothing is refitted.

    Parameters
    ----------
    model : estimator or Pipeline
        One of ours, perhaps loaded from a file, or a Pipeline that ends in one.
    X : array or data frame
        Rows that the model has not seen.
    y : array of shape (rows,) or (rows, targets)
        Their targets. A row without one is left out.
    sample_weight : array of shape (rows,), optional
        How much each row counts.
    groups : array of shape (rows,), optional
        Rows of one group count as one observation in the standard errors.
    threshold : float, optional
        For two classes, the probability from which a row is called positive. By default the likelier class is called.
    positive_class : label, optional
        By default the second of two.

    Returns
    -------
    Validation
        Prints as a table. `shifted` names the columns that are not distributed as in training. Several targets give
        a dict with one for each name that has values in `y`, which prints likewise.
    """
    stages = stages_of(model)
    if y is None:
        raise ValueError("y is missing. Scores need the true targets of the rows in X.")
    if stages.by_target():
        choices = {"threshold": threshold, "positive_class": positive_class}
        return _of_each_target(stages, X, y, sample_weight=sample_weight, groups=groups, **choices)
    fitted = stages.estimator.complete_model()
    scorer = scorer_for(fitted.task, threshold, positive_class)
    known: dict[str, Any] = {"schema": fitted.schema, "classes": fitted.classes}
    data = as_data(stages.transform(X))
    new = prepare(data, y, sample_weight, groups, is_classifier=fitted.classes is not None, **known)
    sample = new.sample

    answers = fitted.predictor.predict(sample.X, thread_count(stages.estimator.n_jobs))
    guess = sample.mean if fitted.summary is None else fitted.summary.target_mean
    guesses = fitted.task.for_user(fitted.task.plain_link(np.tile(guess, (len(sample), 1))))
    shifted = shifted_columns(stages.named_schema(), fitted.summary, sample)
    origin = "these" if fitted.summary is None else "the training"
    scheme = Scheme(
        "new rows",
        f"{len(sample):,} row{'s' * (len(sample) > 1)}",
        f"The finished model predicted a second table. Guesses follow {origin} rows.",
    )
    return Validation(
        sample,
        scorer,
        scheme,
        np.flatnonzero(new.is_used),
        {MODEL: answers, BASELINE: guesses},
        coverage_of(sample, scorer, check_regions(fitted.predictor, sample.X, sample.targets, answers)),
        shifted=shifted,
        warnings=(*_on_known_rows(stages, fitted, sample), *_on_shifts(shifted)),
        source=fitted.ensemble,
    )


def _of_each_target(stages: Stages, X: Any, y: Any, **options: Any) -> Validations:
    of_targets, found = stages.by_target(), Validations()
    columns = columns_for(list(of_targets), y)
    is_measured = [has_value(column).any() for column in columns]
    for (name, each), column, is_scored in zip(of_targets.items(), columns, is_measured, strict=True):
        with about_target(name):
            if is_scored or not any(is_measured):
                found[name] = evaluate(each, X, column, **options)
            else:
                warnings.warn("It is blank in every row, so it gets no scores.", DataWarning, stacklevel=1)
    return found


def _on_shifts(shifted: tuple[Shift, ...]) -> list[str]:
    named = [f"Column {each.column!r} has shifted: {each.description}." for each in shifted[:_MOST_SHIFTS_NAMED]]
    n_more = len(shifted) - len(named)
    return named + [f"{n_more:,} more {'column has' if n_more == 1 else 'columns have'} shifted."] * bool(n_more)


def _on_known_rows(stages: Stages, model: Model, sample: Sample) -> list[str]:
    consequence = "so the scores are too good. Use new rows, or the cross-validated scores."
    training = training_rows(stages.estimator)
    # A step that saw the target may encode its training rows in another way than it does later.
    has_same_targets = training is not None and np.array_equal(training.targets, sample.targets)
    if _is_the_training_table(model, sample) or (has_same_targets and stages.steps_that_may_see_the_target()):
        return [f"These are the rows that the model was fitted on, {consequence}"]
    if training is None:
        return []
    old, new = (_rows_as_bytes(each) for each in (training, sample))
    n_known = int(np.isin(new, old).sum())
    # Where training rows repeat each other, new rows will repeat them too.
    counts = np.unique(old, return_counts=True)[1]
    recurring = counts[counts > 1].sum() / len(old)
    if n_known <= (2 * recurring + _HARMLESS_SHARE) * len(new) + 2:
        return []
    return [f"{n_known:,} of these {len(new):,} rows were among those that the model was fitted on, {consequence}"]


def _is_the_training_table(model: Model, sample: Sample) -> bool:
    if model.summary is None or not np.allclose(sample.mean, model.summary.target_mean, rtol=1e-12, atol=0):
        return False
    own, saved = summarise(sample, model.schema), model.summary
    is_telling = len(np.unique(saved.quantiles)) >= _FEWEST_VALUES_TO_RECOGNISE or len(saved.level_shares) > 0
    same = np.array_equal(own.quantiles, saved.quantiles) and np.array_equal(own.level_shares, saved.level_shares)
    return bool(is_telling and same)


def _rows_as_bytes(sample: Sample) -> np.ndarray:
    table = np.nan_to_num(np.column_stack([sample.X, sample.targets]) + 0.0, nan=np.inf)  # NaNs differ in their bits
    return np.ascontiguousarray(table).view(np.dtype((np.void, 8 * table.shape[1]))).ravel()
