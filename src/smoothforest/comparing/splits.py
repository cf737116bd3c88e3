"""A table made ready for a comparison, and its random splits."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from smoothforest.columns.frames import Data, as_data, column_of, take_rows
from smoothforest.columns.inference import looks_like_identifier
from smoothforest.columns.table import Table
from smoothforest.estimators.training import prepare
from smoothforest.study.scorers import ClassScorer, Scorer, scorer_for
from smoothforest.trees.sample import Sample


@dataclass(frozen=True)
class Problem:
    """All but `X` cover only the rows that have a target."""

    name: str
    X: Any  # as the caller gave it, so that any estimator sees what it expects
    rows: np.ndarray  # of X
    sample: Sample  # the targets and units, without columns
    scorer: Scorer
    strata: np.ndarray  # by unit
    has_groups: bool

    @cached_property
    def y(self) -> np.ndarray:
        return self.sample.task.in_user_terms(self.sample.targets)

    @property
    def units(self) -> np.ndarray:
        """The caller's groups, or else repeated rows: never on both sides of a split."""
        return self.sample.units

    def features(self, rows: np.ndarray) -> Any:
        if isinstance(self.X, np.ndarray | Table):
            return take_rows(self.X, self.rows[rows])
        return nw.from_native(self.X, eager_only=True)[self.rows[rows], :].to_native()

    def unit_counts(self, train_size: float, test_size: float | None) -> tuple[int, int]:
        """How many units make up about that share or number of rows. The test part is at most what is left."""
        n_rows, n_units = len(self.y), len(self.strata)
        if n_units < 2:
            raise ValueError(f"Table {self.name!r} has a single row or group, so it cannot be split.")
        if train_size >= n_rows:
            raise ValueError(f"train_size={train_size} leaves no row of table {self.name!r} to test: it has {n_rows}.")

        def count(size: float, most: int) -> int:
            share = size / n_rows if isinstance(size, Integral) else size
            return min(max(1, round(share * n_units)), most)

        n_train = count(train_size, n_units - 1)
        return n_train, count(1.0 if test_size is None else test_size, n_units - n_train)

    def split(self, n_train: int, n_test: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Training and test rows, of that many units each."""
        fits_all_strata = len(np.unique(self.strata)) <= min(n_train, n_test)
        strata = self.strata if fits_all_strata else np.zeros_like(self.strata)
        splitter = StratifiedShuffleSplit(1, train_size=n_train, test_size=n_test, random_state=seed)
        train, test = next(splitter.split(strata, strata))
        # Shuffled, or an estimator's own unshuffled folds would follow the order of the file.
        train_rows = np.random.default_rng(seed).permutation(np.flatnonzero(np.isin(self.units, train)))
        return train_rows, np.flatnonzero(np.isin(self.units, test))


def check_size(size: Any, name: str) -> float:
    if isinstance(size, Integral) and not isinstance(size, bool) and int(size) >= 1:
        return int(size)
    if isinstance(size, Real) and 0 < float(size) < 1:
        return float(size)
    raise ValueError(f"{name} must be a share between 0 and 1 or a whole number of rows, but is {size!r}.")


def make_problem(name: str, X: Any, y: Any, groups: Any, is_classifier: bool, positive_class: Any) -> Problem:
    data = as_data(X)
    if not isinstance(X, np.ndarray | Table) and not nw.dependencies.is_into_dataframe(X):
        X = data if isinstance(data, np.ndarray) else np.asarray(X, object)
    sample, _, is_used, _ = prepare(_equality_codes(data), y, None, groups, is_classifier=is_classifier)
    classes = [] if sample.task.classes is None else sample.task.classes.tolist()
    if len(classes) == 1:
        raise ValueError(f"The target of table {name!r} has one class, so there is nothing to compare.")
    scorer = scorer_for(sample.task)
    if positive_class is not None:
        if positive_class not in classes:
            raise ValueError(f"positive_class={positive_class!r} is not a class of table {name!r}: {classes}.")
        scorer = ClassScorer(np.asarray(sample.task.classes), np.array([classes.index(positive_class)]))
    strata = np.zeros(sample.n_units, np.int64) if sample.labels is None else _strata(sample.labels, sample.units)
    without_columns = replace(sample, X=np.empty((len(sample), 0)), level_starts=sample.level_starts[:1])
    return Problem(name, X, np.flatnonzero(is_used), without_columns, scorer, strata, groups is not None)


def _equality_codes(data: Data) -> np.ndarray:
    """Numbers that are equal where the cells are. That finds copies, and leaves the columns' meaning to estimators."""
    codes = np.zeros(data.shape)
    for index in range(data.shape[1]):
        column = column_of(data, index)
        is_text = column.dtype == object
        distinct, positions = np.unique(
            column.astype(np.dtypes.StringDType()) if is_text else column, return_inverse=True
        )
        if not (is_text and looks_like_identifier(len(distinct), len(column))):
            codes[:, index] = positions
    return codes


def _strata(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit's commonest class. A class of one unit cannot be on both sides, and joins the largest stratum."""
    pairs, counts = np.unique(np.column_stack([units, labels]), axis=0, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    strata = pairs[np.unique(pairs[:, 0], return_index=True)[1], 1]
    sizes = np.bincount(strata)
    return np.where(sizes[strata] > 1, strata, sizes.argmax())
