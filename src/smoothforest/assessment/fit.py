"""A recipe, and what it makes of a sample."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from smoothforest.model.ensemble import Ensemble
from smoothforest.trees.sample import Sample, some_rows


class LeftOut(NamedTuple):
    rows: np.ndarray
    predictions: np.ndarray  # each made without its row's unit


@dataclass(frozen=True)
class Fit:
    """What a recipe makes of a Sample."""

    ensemble: Ensemble
    bags: np.ndarray | None = None  # of the ensemble's trees
    is_selected: bool = False  # the trees were chosen for doing well out of bag, so out-of-bag errors flatter them
    left_out: LeftOut | None = None  # where the recipe itself yields honest predictions
    attributes: dict[str, Any] = field(default_factory=dict)  # for the estimator to show

    def out_of_bag_rows(self, most: int, rng: np.random.Generator) -> np.ndarray:
        rows = np.zeros(0, np.int64) if self.bags is None else np.flatnonzero((self.bags == 0).any(axis=0))
        return rows[some_rows(len(rows), most, rng)]

    def out_of_bag(self, sample: Sample, most: int, rng: np.random.Generator, threads: int) -> LeftOut | None:
        if self.bags is None or not len(rows := self.out_of_bag_rows(most, rng)):
            return None
        return LeftOut(rows, self.ensemble.predict(sample.X[rows], threads, self.bags[:, rows]))


Recipe = Callable[[Sample, np.random.Generator], Fit]
