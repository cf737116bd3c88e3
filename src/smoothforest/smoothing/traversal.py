"""Smoothed trees: their values and gradients for any rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smoothforest.smoothing import values as blurred
from smoothforest.smoothing.flow import WIDTH, Flow, new_tape
from smoothforest.smoothing.layout import LAST_PLACE, Layout, lay_out, share_reached
from smoothforest.smoothing.steps import Program, write_program
from smoothforest.smoothing.sweep import NO_MIX, Plan, Results, Smoothing, sweep
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import Trees
from smoothforest.trees.traversal import find_leaves

PRUNE = 1e-8
# The costs for a row, in steps of the program: of an F there, and of a tree and a visited split in the sweep.
_END_COST, _SWEPT_TREE_COST, _SWEPT_SPLIT_COST = 2.2, 400, 15


@dataclass(frozen=True)
class Bandwidths:
    kernel: str
    sets: np.ndarray  # (sets, columns), in the units of the thresholds; 0 routes a column hard
    set_of_tree: np.ndarray  # (trees,) int64

    @cached_property
    def sharpness(self) -> np.ndarray:
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / np.abs(self.sets)


def plan_rows(trees: Trees, layout: Layout, X: np.ndarray, bags: np.ndarray | None = None, threads: int = 1) -> Plan:
    """Sort each tree's rows by leaf, so that a block of them skips most of it. `bags` keeps left-out rows only."""
    if bags is not None:
        places = np.where(bags, LAST_PLACE + 1, layout.place.take(find_leaves(trees, X, threads, bags)))
        rows = np.argsort(places, kind="stable")
        return Plan(rows, np.count_nonzero(bags == 0, axis=1), rows)
    if len(X) <= WIDTH:
        rows = np.arange(len(X))[None].repeat(trees.n_trees, axis=0)
    else:
        rows = np.argsort(layout.place.take(find_leaves(trees, X, threads)), kind="stable")
    return Plan(rows, np.full(trees.n_trees, len(X)), rows)


class SmoothedTrees:
    """A weighted sum of smoothed trees, in float64.

    Gradients come from the sweep. For values alone, so do only the trees that are large and sharp, of which it skips
    the most. The rest run as a program. Which way a tree takes depends on the model alone, and never on the rows.
    """

    def __init__(self, trees: Trees, weights: np.ndarray, bandwidths: Bandwidths) -> None:
        self.trees, self.bandwidths, self.layout = trees, bandwidths, lay_out(trees)
        self.is_gaussian = bandwidths.kernel == "gaussian"
        self.smoothing = Smoothing(bandwidths.sharpness, bandwidths.set_of_tree, weights)

    def evaluate(
        self, X: np.ndarray, threads: int = 1, with_gradient: bool = False, bags: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values (rows, outputs) and gradients (rows, outputs, columns). `bags` leaves out trees that saw a row."""
        trees = self.trees
        values = np.zeros((len(X), trees.n_outputs))
        slopes = np.zeros((len(X), trees.n_outputs * with_gradient, trees.n_columns))
        swept, programmed = (self, None) if with_gradient or bags is not None else self._parts

        def evaluate_some(rows: slice) -> None:
            if swept is not None:
                out = Results(values[rows], slopes[rows], False, NO_MIX)
                swept._sweep(X[rows], None if bags is None else bags[:, rows], with_gradient, out)
            if programmed is not None:
                values[rows] += programmed.start
                blurred.add_values(programmed, self.is_gaussian, X[rows], blurred.new_slots(programmed), values[rows])

        most_rows = max(WIDTH, min(8192, 2**21 // trees.n_trees))
        run_tasks(evaluate_some, spans(len(X), len(trees.jump) / 8, threads, most_rows), threads)
        return values, slopes

    def leaf_masses(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        """(leaves, rows) float32: the share of each row that ends in each leaf. The trees' sum is linear in these."""
        trees, program, width = self.trees, self._write_program(), blurred.WIDTH
        numbers, n_blocks = np.where(trees.is_leaf, np.cumsum(trees.is_leaf) - 1, -1), -(-len(X) // width)
        masses = np.empty((numbers[-1] + 1, n_blocks * width), np.float32)
        masses[numbers[trees.starts[:-1][np.diff(trees.starts) == 1]]] = 1
        left = self.layout.splits + trees.jump[self.layout.splits]
        leaves = np.column_stack([numbers[left], numbers[left + 1]])

        def measure(blocks: slice) -> None:
            first, end, slots = blocks.start * width, blocks.stop * width, blurred.new_slots(program)
            blurred.fill_masses(program, self.is_gaussian, X[first:end], slots, leaves, first, masses)

        run_tasks(measure, spans(n_blocks, width * len(left), threads), threads)
        return masses[:, : len(X)]

    def _sweep(self, X: np.ndarray, bags: np.ndarray | None, with_gradient: bool, out: Results) -> None:
        trees, plan = self.trees, plan_rows(self.trees, self.layout, X, bags)
        flow = Flow(self.is_gaussian, PRUNE, is_recorded=with_gradient, by_bandwidth=False)
        sweep(trees, self.layout, self.smoothing, flow, X, plan, 0, trees.n_trees, new_tape(trees, np.float64), out)

    @cached_property
    def _parts(self) -> tuple["SmoothedTrees | None", Program | None]:
        """The trees whose values are swept, and the program for the others."""
        is_swept = self._is_cheaper_swept()
        if not is_swept.any():
            return None, self._write_program()
        return self._take(is_swept), None if is_swept.all() else self._take(~is_swept)._write_program()

    def _is_cheaper_swept(self) -> np.ndarray:
        n_splits, thresholds = np.diff(self.trees.starts) // 2, self.layout.threshold[self.layout.splits]
        ends_per_split = len(np.unique(thresholds)) / max(len(thresholds), 1)
        reached = share_reached(self.trees, self.layout, self._sharpness_by_split())
        visited = n_splits * np.sqrt(reached)  # by a whole block of rows, as measured
        return _SWEPT_TREE_COST + _SWEPT_SPLIT_COST * visited < n_splits * (1 + _END_COST * ends_per_split)

    def _take(self, is_chosen: np.ndarray) -> "SmoothedTrees":
        bandwidths = replace(self.bandwidths, set_of_tree=self.bandwidths.set_of_tree[is_chosen])
        return SmoothedTrees(self.trees.take(np.flatnonzero(is_chosen)), self.smoothing.weights[is_chosen], bandwidths)

    def _sharpness_by_split(self) -> np.ndarray:
        splits, smoothing = self.layout.splits, self.smoothing
        return smoothing.sharpness[smoothing.set_of_tree[self.trees.owner[splits]], self.trees.feature[splits]]

    def _write_program(self) -> Program:
        return write_program(self.trees, self.layout, self.smoothing.weights, self._sharpness_by_split())
