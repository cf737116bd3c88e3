"""How well the whole procedure predicts rows that it has not seen."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from smoothforest.assessment.record import N_FOLDS, TrainingRecord
from smoothforest.columns.schema import Schema
from smoothforest.estimators.forest import ForestClassifier, ForestRegressor
from smoothforest.estimators.targets import columns_for
from smoothforest.model.predictor import Predictor
from smoothforest.study import splitting
from smoothforest.study.pipelines import Stages, stages_of
from smoothforest.study.refitting import PipelineRefitter, Refit, Refitter
from smoothforest.study.scorers import Scorer, scorer_for
from smoothforest.study.scores import is_clearly_positive, mean_of
from smoothforest.study.scoresheet import BASELINE, FOREST, MODEL, Scheme, Validation, check_regions, coverage_of
from smoothforest.study.several import Validations
from smoothforest.study.splitting import Plan
from smoothforest.tasks.task import Classification, Regression, Task
from smoothforest.trees.sample import Sample

__all__ = ["BASELINE", "FOREST", "MODEL", "Validation", "validate"]

_PLAIN_FORESTS = {Regression.name: ForestRegressor, Classification.name: ForestClassifier}
_LATER_SHARE, _FEWEST_ROWS_FOR_ANOTHER_QUESTION, _COMMON_REPEATS, _MUCH_WORSE = 0.25, 20, 0.2, 1.5


def validate(
    estimator: Any,
    cv: Any = None,
    time: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    threshold: float | None = None,
    positive_class: Any = None,
    plain_forest: bool = False,
    coverage: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Any:
    """Repeat everything that `fit` did without each fold in turn, and score the predictions for the folds.

    Parameters
    ----------
    estimator : estimator or Pipeline
        One of ours that was fitted in this process, or a Pipeline that ends in one.
    cv : int, splitter or list of (train, test) positions, optional
        The number of folds, five by default, or any scikit-learn splitter. A splitter is given the fit's groups, and
        with `time` the rows in their order of time.
    time : str, int or array of shape (rows,), optional
        A column, or each row's date or number. The later half of the rows is then predicted from earlier rows alone.
    X, y : optional
        For a Pipeline, the table that it was fitted on, so that all its steps are refitted. They are needed if a
        step may have seen the target.
    threshold : float, optional
        For two classes, the probability from which a row is called positive. By default the likelier class is called.
    positive_class : label, optional
        By default the second of two.
    plain_forest : bool, default=False
        Whether to score a default forest on the same folds as well.
    coverage : bool, default=False
        Whether to check the fold models' own intervals or sets.
    progress : callable, optional
        Called with the number of folds done and their total, at the start and after each fold.

    Returns
    -------
    Validation
        Prints as a table. Neither `plain_forest` nor `coverage` changes the model's scores. Several targets give a
        dict with one for each name, which prints likewise.
    """
    stages = stages_of(estimator)
    if of_targets := stages.by_target():
        columns = [None] * len(of_targets) if y is None else columns_for(list(of_targets), y)
        choices: dict[str, Any] = {"threshold": threshold, "positive_class": positive_class}
        choices |= {"X": X, "plain_forest": plain_forest, "coverage": coverage}
        cv = list(cv) if isinstance(cv, Iterator) else cv  # each target needs the splits again
        return Validations(
            (name, validate(each, cv, time, y=columns[at], progress=_part_of(progress, at, len(columns)), **choices))
            for at, (name, each) in enumerate(of_targets.items())
        )
    refitter, schema = _refitter_for(stages, X, y), stages.named_schema()
    record, sample = refitter.record, refitter.sample
    scorer = scorer_for(sample.task, threshold, positive_class)
    if isinstance(cv, Integral) and int(cv) < 2:
        raise ValueError(f"cv must be at least 2 folds, or a splitter, but is {cv!r}.")
    if reason := _obstacle(record, sample):
        obstacle, source = f"There is no cross-validated score, since {reason}.", record.fit.ensemble
        return Validation(sample, scorer, Scheme("", ""), record.caller_rows, obstacle=obstacle, source=source)

    of_folds, of_refits, of_forest, of_others = np.random.default_rng(record.seed).spawn(4)
    timeline = None if time is None else splitting.given_timeline(record, sample, schema, time, X)
    plan = _plan(refitter, cv, timeline, of_folds)
    if cv is None and timeline is None and X is None:  # the plan is that of the folds that importances use too
        refits = refitter.default_refits(of_refits if coverage else None)
    else:
        refits = refitter.refits(plan.splits, of_refits, coverage)
    scoring = _Scoring(refitter, scorer)
    found = scoring.run(plan, _reported(refits, len(plan.splits), progress), of_forest if plain_forest else None)

    if timeline is not None:
        return found
    if cv is not None and not isinstance(cv, Integral):
        return _with_parted_units_named(found, plan, sample)
    return _with_seen_inputs(_with_later_rows(found, scoring, schema, of_others), scoring, of_others)


def _part_of(progress: Callable[[int, int], None] | None, part: int, n_parts: int) -> Callable[[int, int], None] | None:
    return None if progress is None else lambda done, total: progress(part * total + done, n_parts * total)


def _refitter_for(stages: Stages, X: Any, y: Any) -> Refitter:
    refitter = Refitter(stages.estimator.get_record())
    record, sample = refitter.record, refitter.sample
    if X is None and y is None:
        for name in stages.steps_that_may_see_the_target():
            raise ValueError(
                f"The pipeline's step {name} may have seen the target of every row, so it has to be refitted in each "
                "fold. Give the table that the pipeline was fitted on: validate(pipeline, X=X, y=y). A report takes "
                "that result as its validation."
            )
        return refitter
    is_as_long = X is not None and y is not None and np.shape(X)[0] == len(y) == record.n_caller_rows
    if not is_as_long or (np.ravel(y)[record.caller_rows] != sample.task.in_user_terms(sample.targets)).any():
        raise ValueError("X and y must be the table that was fitted, in the same order. For new rows, use evaluate.")
    return PipelineRefitter(record, stages, X)


def _obstacle(record: TrainingRecord, sample: Sample) -> str | None:
    if record.recipe is None:
        return "the forest was fitted on these same rows beforehand. Score the model on new rows"
    if sample.n_units < 2:
        return "that takes at least two independent rows or groups"
    return "the target has a single value" if sample.is_constant else None


def _plan(refitter: Refitter, cv: Any, timeline: splitting.Timeline | None, rng: np.random.Generator) -> Plan:
    if cv is not None and not isinstance(cv, Integral):
        return splitting.splitter_plan(refitter.record, refitter.sample, cv, timeline)
    n_folds = N_FOLDS if cv is None else int(cv)
    if timeline is not None:
        return splitting.forward_plan(timeline, n_folds)
    return splitting.random_plan(refitter.sample, n_folds, rng)


def _reported(refits: Iterable[Refit], total: int, progress: Callable[[int, int], None] | None) -> Iterator[Refit]:
    progress = progress or (lambda done, total: None)
    progress(0, total)
    for done, refit in enumerate(refits, 1):
        yield refit
        progress(done, total)


@dataclass(frozen=True)
class _Scoring:
    refitter: Refitter
    scorer: Scorer

    def run(self, plan: Plan, refits: Iterable[Refit], of_forest: np.random.Generator | None = None) -> Validation:
        """Pool the folds in the order of the rows. With `of_forest`, a plain forest is scored as well."""
        record = self.refitter.record
        tested, answers, checked = zip(*(self._judge(refit, of_forest) for refit in refits), strict=True)
        order = np.argsort(rows := np.concatenate(tested), kind="stable")
        sample = self.refitter.sample.take(rows[order])
        return Validation(
            sample,
            self.scorer,
            plan.scheme,
            record.caller_rows[rows[order]],
            {method: np.concatenate([each[method] for each in answers])[order] for method in answers[0]},
            coverage_of(sample, self.scorer, np.concatenate(checked, axis=2)[..., order]),
            len(plan.splits),
            times=None if plan.timeline is None else plan.timeline.at(rows[order]),
            source=record.fit.ensemble,
        )

    def _judge(
        self, refit: Refit, of_forest: np.random.Generator | None
    ) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray]:
        (trained_on, rows), predictor, training, X = refit
        sample, threads = self.refitter.sample, self.refitter.record.threads
        own = {MODEL: predictor.predict(X, threads)}
        if of_forest is not None:
            forest = _PLAIN_FORESTS[training.task.name](n_jobs=threads).fit_encoded(training, of_forest)
            own[FOREST] = Predictor(training.task, forest.ensemble).predict(X, threads)
        answers = {method: _for_all_classes(each, training.task, sample.task) for method, each in own.items()}
        answers[BASELINE] = sample.task.plain_link(np.tile(sample.take(trained_on).mean, (len(rows), 1)))
        return rows, answers, _check_own_regions(refit, own[MODEL], sample.take(rows))


def _for_all_classes(answers: np.ndarray, own: Task, task: Task) -> np.ndarray:
    """A pipeline's fold knows only the classes that it was trained on."""
    if own.classes is None or task.classes is None:
        return answers
    return answers @ (own.classes[:, None] == task.classes)


def _check_own_regions(refit: Refit, answers: np.ndarray, unseen: Sample) -> np.ndarray:
    own = refit.training.task
    if not isinstance(own, Classification):
        return check_regions(refit.predictor, refit.X, unseen.targets, answers)
    is_class = unseen.task.in_user_terms(unseen.targets)[:, None] == own.classes
    checked = check_regions(refit.predictor, refit.X, own.targets_of(is_class.argmax(axis=1)), answers)
    checked[0] *= is_class.any(axis=1)  # no set holds a class that the fold does not know
    return checked


def _with_parted_units_named(found: Validation, plan: Plan, sample: Sample) -> Validation:
    is_parted = np.concatenate([np.isin(sample.units[rows], sample.units[seen]) for seen, rows in plan.splits])
    if not is_parted.any():
        return found
    warning = (
        f"These splits train on the group or a repeat of {np.count_nonzero(is_parted):,} of the {len(is_parted):,} "
        "tested rows, so the scores are too good for new groups or inputs. GroupKFold keeps them together."
    )
    return replace(found, warnings=(*found.warnings, warning))


def _with_later_rows(found: Validation, scoring: _Scoring, schema: Schema, rng: np.random.Generator) -> Validation:
    """Random folds only fill in gaps in time, so a table with dates is also scored on its last rows."""
    sample = scoring.refitter.sample
    apparent = splitting.apparent_timeline(sample, schema)
    if apparent is None or len(sample) < _FEWEST_ROWS_FOR_ANOTHER_QUESTION:
        return found
    plan = splitting.forward_plan(apparent, 1, _LATER_SHARE)
    later = scoring.run(plan, scoring.refitter.refits(plan.splits, rng, with_regions=True))

    # The same rows were also predicted in the random folds, so the two errors can be paired.
    forward, mixed = (
        scoring.scorer.losses(later.sample, answers)
        for answers in (later.predictions[MODEL], found.predictions[MODEL][plan.splits[0].rows])
    )
    excess = mean_of(later.sample, forward - _MUCH_WORSE * mixed)
    advice = f"To score on later rows only, use --time {apparent.name} (time= in Python)."
    later = replace(later, scheme=later.scheme._replace(advice=advice))
    found = replace(found, others=found.others | {later.scheme.rows: later})
    if not is_clearly_positive(excess, later.sample.n_units):
        return found
    warning = (
        "Later rows are predicted much worse than rows from among the others, so the main scores flatter a forecast."
    )
    return replace(found, warnings=(*found.warnings, warning))


def _with_seen_inputs(found: Validation, scoring: _Scoring, rng: np.random.Generator) -> Validation:
    """Rows that share their inputs are left out together, which is too hard a test where inputs will recur."""
    sample = scoring.refitter.sample
    is_repeat = np.bincount(sample.units)[sample.units] > 1
    one_of_each = sample.targets[np.unique(sample.units, return_index=True)[1]]
    are_copies = (sample.targets == one_of_each[sample.units]).all()  # to predict a copy from its original is no test
    is_common = is_repeat.mean() >= _COMMON_REPEATS and len(sample) >= _FEWEST_ROWS_FOR_ANOTHER_QUESTION
    if scoring.refitter.record.has_groups or are_copies or not is_common:
        return found
    splits, scheme, _ = splitting.single_rows_plan(sample, N_FOLDS, rng)
    seen = [
        split._replace(rows=split.rows[np.isin(sample.units[split.rows], sample.units[split.trained_on])])
        for split in splits
    ]
    plan = Plan([split for split in seen if len(split.rows)], scheme)
    if not plan.splits:
        return found
    again = scoring.run(plan, scoring.refitter.refits(plan.splits, rng, with_regions=False))
    return replace(found, scheme=found.scheme._replace(rows="new inputs"), others=found.others | {scheme.rows: again})
