"""A forest's smoothed scores on its left-out rows, as a function of the bandwidths."""

import numpy as np

from smoothforest.smoothing.flow import Flow, new_tape
from smoothforest.smoothing.layout import lay_out
from smoothforest.smoothing.sweep import NO_MIX, Results, Smoothing, sweep
from smoothforest.smoothing.traversal import plan_rows
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import Trees, starts_of

PRUNE = 2e-3
_TASKS = 4  # not the number of threads, which would then change the order of the sums


class LeftOutScores:
    """Works in float32, so inputs and leaf values should be near unit scale. Every row must be out of some bag.

    An observation is a row's mean over the trees that left it out or, with `per_pair`, one such tree's value.
    """

    def __init__(
        self, trees: Trees, bags: np.ndarray, X: np.ndarray, kernel: str, per_pair: bool, threads: int
    ) -> None:
        self.trees, self.X, self.layout, self.threads = trees, X, lay_out(trees), threads
        self.is_gaussian = kernel == "gaussian"
        plan = plan_rows(trees, self.layout, X, bags, threads)
        self.trees_per_row = np.count_nonzero(bags == 0, axis=0)
        self.plan = plan._replace(slots=starts_of(plan.counts)[:-1, None] + np.arange(len(X))) if per_pair else plan
        self.is_pair = np.arange(len(X)) < plan.counts[:, None]  # over `plan.rows`
        self.row_of = plan.rows[self.is_pair] if per_pair else np.arange(len(X))
        self.per_pair = per_pair
        self.tasks = spans(trees.n_trees, len(trees.jump) * plan.counts.mean() / trees.n_trees / 4, _TASKS)
        self.tapes = [new_tape(trees, np.float32) for _ in self.tasks[:threads]]  # those not in use

    def __call__(
        self, bandwidths: np.ndarray, with_slopes: bool = False, directions: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores (observations, outputs), and the derivatives of `directions` . scores in the log bandwidths.

        `bandwidths` has one row, or one per tree. With one output, `directions` may be left out.
        """
        trees, count = self.trees, len(self.row_of)
        set_of_tree = np.arange(trees.n_trees) % len(bandwidths)
        with np.errstate(divide="ignore", over="ignore"):
            sharpness = np.where(bandwidths > 1e-30, 1 / bandwidths, np.inf)
        smoothing = Smoothing(sharpness, set_of_tree, np.ones(trees.n_trees))
        flow = Flow(self.is_gaussian, PRUNE, is_recorded=with_slopes, by_bandwidth=True)
        is_mixed, mix = (False, NO_MIX) if directions is None else (True, directions)
        copies = 1 if self.per_pair else len(self.tasks)
        values = np.zeros((copies, count, trees.n_outputs))
        slopes = np.zeros((copies, count, int(with_slopes), trees.n_columns))

        def sweep_some(task: int) -> None:
            out = Results(values[task % copies], slopes[task % copies], is_mixed, mix)
            span, tape = self.tasks[task], self.tapes.pop()
            sweep(trees, self.layout, smoothing, flow, self.X, self.plan, span.start, span.stop, tape, out)
            self.tapes.append(tape)

        run_tasks(sweep_some, range(len(self.tasks)), self.threads)
        divisor = 1 if self.per_pair else self.trees_per_row[:, None]
        return values.sum(axis=0) / divisor, slopes.sum(axis=0).reshape(count, -1) / divisor

    def by_row(self, values: np.ndarray) -> np.ndarray:
        """The mean of each row's observations."""
        if not self.per_pair:
            return values
        sums = [np.bincount(self.row_of, output, len(self.X)) for output in values.T]
        return np.column_stack(sums) / self.trees_per_row[:, None]
