"""Comparing estimators on the same repeated random splits."""

import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from sklearn.base import is_classifier, is_regressor

from smoothforest.comparing.splits import Problem, check_size, make_problem
from smoothforest.comparing.trial import run_trial
from smoothforest.study.results import Comparison, Record
from smoothforest.threads import one_blas_thread


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    n_splits: int = 20,
    train_size: float | Iterable[float] = 0.7,
    test_size: float | None = None,
    positive_class: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Fit every estimator on the same `n_splits` random splits at each `train_size`, and score it on the other rows.

    Splits are stratified by class, and keep each group, or else each set of repeated inputs, on one side.

    A split, and the seed that it gives to unseeded estimators, depend only on the table, the sizes, `random_state` and
    the split's number. So `n_jobs` and joblib's backend change no score, and more splits extend a shorter run.

    Parameters
    ----------
    estimators : dict
        From names to scikit-learn estimators: all classifiers, or all regressors.
    X : array, data frame or dict
        The table. For several tables, a dict from names to `(X, y)` or `(X, y, groups)`.
    y : array of shape (rows,), optional
        The target of a single table.
    groups : array of shape (rows,), optional
        Rows of one group stay on one side of every split. The training rows' groups reach every estimator that takes
        them, inside pipelines and searches too, and a search's own folds keep them whole.
    n_splits : int, default=20
        The number of splits of each table at each size.
    train_size : float, int or list of them, default=0.7
        A share of the rows, or their number. A list gives a learning curve.
    test_size : float or int, optional
        The most rows to score on, as a share or a number. By default, all that are not trained on.
    positive_class : label, optional
        The class whose sensitivity is scored. By default the second of two classes, or the mean over more.
    random_state : int, default=0
        The seed of the splits.
    n_jobs : int, optional
        The number of splits that joblib runs at once. By default one.
    progress : bool, default=True
        Whether to show a progress bar in a terminal or notebook.

    Returns
    -------
    Comparison
        One record for each estimator, table, size and split, with summaries, rank tests and plots of them.
    """
    classifies = _are_classifiers(estimators)
    for name, value, least in ("n_splits", n_splits, 1), ("random_state", random_state, 0):
        if not isinstance(value, Integral) or value < least:
            raise ValueError(f"{name} must be a whole number of at least {least}, but is {value!r}.")
    given_sizes = train_size if isinstance(train_size, Iterable) and not isinstance(train_size, str) else [train_size]
    sizes = list(dict.fromkeys(check_size(size, "train_size") for size in given_sizes))
    if not sizes:
        raise ValueError("train_size is empty. Give at least one size.")
    test_size = None if test_size is None else check_size(test_size, "test_size")
    problems = _problems(X, y, groups, classifies, positive_class)

    tasks = [
        delayed(_run_split)(dict(estimators), problem, size, counts, split, random_state)
        for problem in problems
        for size in sizes
        for counts in [problem.unit_counts(size, test_size)]
        for split in range(n_splits)
    ]
    records: list[Record] = []
    notices: dict[str, type[Warning]] = {}
    # The workers change the warning filters. If they are threads, only this puts them back reliably.
    with _progress_bar(progress) as bar, warnings.catch_warnings():
        finished = Parallel(n_jobs=n_jobs, return_as="generator")(tasks)
        for new_records, new_notices in bar.track(finished, len(tasks), description="Splits"):
            records += new_records
            notices |= new_notices
    for message, category in notices.items():
        warnings.warn(message, category, stacklevel=2)
    return Comparison(records)


def _are_classifiers(estimators: Mapping[str, Any]) -> bool:
    if not isinstance(estimators, Mapping) or not estimators or not all(isinstance(name, str) for name in estimators):
        raise TypeError('estimators must be a dict from names to estimators, such as {"forest": ForestRegressor()}.')
    for name, estimator in estimators.items():
        is_instance = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if not (is_instance and (is_classifier(estimator) or is_regressor(estimator))):
            raise TypeError(f"{name!r} must be an instance of a classifier or regressor, but is {estimator!r}.")
    classifiers = [name for name, estimator in estimators.items() if is_classifier(estimator)]
    if 0 < len(classifiers) < len(estimators):
        raise ValueError(f"Classifiers and regressors cannot be compared, and only these classify: {classifiers}.")
    return bool(classifiers)


def _problems(X: Any, y: Any, groups: Any, classifies: bool, positive_class: Any) -> list[Problem]:
    if not isinstance(X, Mapping):
        if y is None:
            raise ValueError("y is missing. Give X and y, or a dict from table names to (X, y).")
        return [make_problem("data", X, y, groups, classifies, positive_class)]
    are_tuples = all(isinstance(table, tuple) and len(table) in (2, 3) for table in X.values())
    if not (X and are_tuples and y is None and groups is None):
        raise ValueError(
            "Give several tables as a dict from names to (X, y) or (X, y, groups), and no other y or groups."
        )
    problems = []
    for name, table in X.items():
        try:
            problems.append(
                make_problem(
                    str(name), table[0], table[1], table[2] if len(table) > 2 else None, classifies, positive_class
                )
            )
        except (TypeError, ValueError) as error:
            error.add_note(f"This is about table {name!r}.")
            raise
    return problems


def _run_split(
    estimators: dict[str, Any],
    problem: Problem,
    train_size: float,
    unit_counts: tuple[int, int],
    split: int,
    random_state: int,
) -> tuple[list[Record], dict[str, type[Warning]]]:
    """One record for each estimator, and their warnings, for the caller to give once each."""
    seeds = np.random.SeedSequence([random_state, unit_counts[0], split]).generate_state(2) >> 1  # some want int32
    train, test = problem.split(*unit_counts, int(seeds[0]))
    where = {
        "table": problem.name,
        "train_size": train_size,
        "split": split,
        "n_train": len(train),
        "n_test": len(test),
    }
    records = []
    # The number of BLAS threads differs between backends, and changes the last bits of a sum.
    with warnings.catch_warnings(record=True) as caught, one_blas_thread():
        for name, estimator in estimators.items():
            try:
                measures = run_trial(estimator, problem, train, test, int(seeds[1]))
            except Exception as error:
                error.add_note(
                    f"This was {name!r} on split {split} of table {problem.name!r}, train_size={train_size}."
                )
                raise
            records.append({"estimator": name} | where | measures)
    return records, {str(each.message): each.category for each in caught}


def _progress_bar(is_wanted: bool) -> Progress:
    console = Console(stderr=True)
    is_shown = is_wanted and (console.is_terminal or console.is_jupyter)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not is_shown)
