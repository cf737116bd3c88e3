"""Smoothed trees: their values and gradients for any rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smoothforest.smoothing.flow import WIDTH, Flow, new_tape
from smoothforest.smoothing.layout import LAST_PLACE, Layout, lay_out
from smoothforest.smoothing.sweep import NO_MASSES, NO_MIX, LeafMasses, Plan, Results, Smoothing, sweep
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import Trees
from smoothforest.trees.traversal import find_leaves

PRUNE = 1e-8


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
        return _plan_in_order(trees, len(X))
    rows = np.argsort(layout.place.take(find_leaves(trees, X, threads)), kind="stable")
    return Plan(rows, np.full(trees.n_trees, len(X)), rows)


def _plan_in_order(trees: Trees, n_rows: int) -> Plan:
    rows = np.arange(n_rows)[None].repeat(trees.n_trees, axis=0)
    return Plan(rows, np.full(trees.n_trees, n_rows), rows)


class SmoothedTrees:
    """A weighted sum of smoothed trees, in float64."""

    def __init__(self, trees: Trees, weights: np.ndarray, bandwidths: Bandwidths) -> None:
        self.trees, self.layout = trees, lay_out(trees)
        self.is_gaussian = bandwidths.kernel == "gaussian"
        self.smoothing = Smoothing(bandwidths.sharpness, bandwidths.set_of_tree, weights)

    def evaluate(
        self, X: np.ndarray, threads: int = 1, with_gradient: bool = False, bags: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values (rows, outputs) and gradients (rows, outputs, columns). `bags` leaves out trees that saw a row."""
        trees = self.trees
        values = np.zeros((len(X), trees.n_outputs))
        slopes = np.zeros((len(X), trees.n_outputs * with_gradient, trees.n_columns))
        flow = Flow(self.is_gaussian, PRUNE, is_recorded=with_gradient, by_bandwidth=False)

        def evaluate_some(rows: slice) -> None:
            plan = plan_rows(trees, self.layout, X[rows], None if bags is None else bags[:, rows])
            out, tape = Results(values[rows], slopes[rows], False, NO_MIX), new_tape(trees, np.float64)
            sweep(trees, self.layout, self.smoothing, flow, X[rows], plan, 0, trees.n_trees, tape, out, NO_MASSES)

        most_rows = max(WIDTH, min(8192, 2**21 // trees.n_trees))
        run_tasks(evaluate_some, spans(len(X), len(trees.jump) / 8, threads, most_rows), threads)
        return values, slopes

    def leaf_masses(self, X: np.ndarray, threads: int = 1) -> np.ndarray:
        """(leaves, rows) float32: the share of each row that ends in each leaf. The trees' sum is linear in these."""
        trees, plan = self.trees, _plan_in_order(self.trees, len(X))
        numbers = np.cumsum(trees.is_leaf) - 1
        masses = np.zeros((numbers[-1] + 1, -(-len(X) // WIDTH) * WIDTH), np.float32)
        masses[numbers[trees.starts[:-1][np.diff(trees.starts) == 1]]] = 1
        flow = Flow(self.is_gaussian, PRUNE, is_recorded=True, by_bandwidth=False)
        leaves = LeafMasses(True, masses, numbers)

        def measure(span: slice) -> None:
            unused = np.zeros((len(X), trees.n_outputs)), np.zeros((len(X), 0, trees.n_columns))
            out, tape = Results(*unused, False, NO_MIX), new_tape(trees, np.float64)
            sweep(trees, self.layout, self.smoothing, flow, X, plan, span.start, span.stop, tape, out, leaves)

        run_tasks(measure, spans(trees.n_trees, len(X) * len(trees.jump) / trees.n_trees, threads), threads)
        return masses[:, : len(X)]
