"""Growing a forest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline
from smoothforest.limits import MAX_MODEL_BYTES, MAX_TREES, check_limit
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import BLANKS_ONLY, NODE_FIELDS, Trees, join
from smoothforest.trees.bags import draw_bags
from smoothforest.trees.cuts import TARGET, WEIGHT, WIDTH, Bins, Node, Workspace, new_workspace
from smoothforest.trees.levels import draw_positions
from smoothforest.trees.node_targets import centre_targets, tally_classes
from smoothforest.trees.random_stream import seeds_for
from smoothforest.trees.sample import Sample
from smoothforest.trees.splitting import Columns, Rules, TreeState, find_split, value_in


@dataclass(frozen=True)
class Growth:
    n_trees: int
    columns_per_split: int
    share: float = 1.0  # of the units that a bag draws
    with_replacement: bool = True
    random_thresholds: bool = False
    max_depth: int = 2**62
    min_split: int = 2
    min_leaf: int = 1
    min_leaf_share: float = 0.0


class Forest(NamedTuple):
    trees: Trees
    bags: np.ndarray  # (trees, rows) uint8: how often each tree drew each row


class _Task(NamedTuple):
    targets: np.ndarray
    labels: np.ndarray  # with more than two classes; else empty
    weights: np.ndarray
    bags: np.ndarray
    seeds: np.ndarray
    level_ranks: np.ndarray
    pool: np.ndarray


class _Rows(NamedTuple):
    order: np.ndarray  # a tree's in-bag rows; each node owns a span
    spare: np.ndarray
    weight: np.ndarray  # by row: its weight times its count in the bag
    pending: np.ndarray  # a stack of (node, first, end, depth)
    pool: np.ndarray
    line_of_class: np.ndarray


def grow(
    sample: Sample, growth: Growth, rng: np.random.Generator, threads: int = 1, pool: np.ndarray | None = None
) -> Forest:
    """Grow trees, each on a bag of its own. Splits draw their columns from `pool`, which may repeat the likelier."""
    n_trees, outputs = growth.n_trees, sample.targets.shape[1]
    check_limit(n_trees, MAX_TREES, "trees")
    most_nodes = 2 * len(sample) // max(growth.min_leaf, growth.min_split // 4) * min(growth.share, 1)
    most_nodes = min(most_nodes, 2.0 ** min(growth.max_depth + 1, 62))
    size = n_trees * (most_nodes * (17 + 8 * outputs) + len(sample) + 8 * sample.level_starts[-1])
    check_limit(int(size), MAX_MODEL_BYTES, "bytes in the trees (use fewer trees or larger leaves)")

    bags = draw_bags(sample, n_trees, growth.share, growth.with_replacement, rng, threads)
    positions, seeds = draw_positions(sample, bags, rng), seeds_for(n_trees, rng)
    pool = np.arange(sample.n_columns, dtype=np.uint32) if pool is None else pool.astype(np.uint32)
    columns = _prepare_columns(sample, not growth.random_thresholds, threads)
    per_split = min(growth.columns_per_split, len(pool))
    few_rows = 20 + 2 * per_split // -(-per_split // WIDTH)
    sizes = growth.max_depth, growth.min_split, growth.min_leaf, growth.min_leaf_share
    rules = Rules(per_split, *sizes, growth.random_thresholds, few_rows)

    labels = sample.targets.argmax(axis=1).astype(np.uint32) if outputs > 1 else np.zeros(0, np.uint32)

    def grow_some(span: slice) -> Trees:
        level_ranks = _level_ranks(positions[span], sample.level_starts)
        task = _Task(sample.targets, labels, sample.weights, bags[span], seeds[span], level_ranks, pool)
        return _grow_task(task, positions[span], columns, rules)

    steps_each = len(sample) * np.log2(len(sample) + 1) * (4 + 2 * per_split) * (1 + outputs / 16)
    return Forest(join(run_tasks(grow_some, spans(n_trees, steps_each, threads), threads)), bags)


def _prepare_columns(sample: Sample, with_ranks: bool, threads: int) -> Columns:
    X = sample.X
    ranks = np.empty((sample.n_columns, len(X) * with_ranks), np.uint32)
    n_ranks = np.diff(sample.level_starts) + 1

    def rank_some(span: slice) -> None:
        values, numeric = X[:, span].T.copy(), sample.is_numeric[span]
        is_blank = np.isnan(values)
        values[is_blank] = np.inf  # NumPy's vectorised sort gives up on NaN
        order = np.argsort(values, axis=1) + np.arange(0, values.size, len(X))[:, None]
        ascending = values.take(order)
        dense = np.zeros(values.shape, np.uint32)
        np.cumsum(ascending[:, 1:] != ascending[:, :-1], axis=1, out=dense[:, 1:])
        ranks[span].reshape(-1)[order] = dense
        n_ranks[span][numeric] = (dense[:, -1] + 1 + ~is_blank.any(axis=1))[numeric]
        ranks[span][~numeric] = np.minimum(values[~numeric], n_ranks[span][~numeric, None] - 1)

    if with_ranks:
        run_tasks(rank_some, spans(sample.n_columns, 30 * len(X), threads, most=2**19 // len(X) + 1), threads)
    return Columns(X, ranks, n_ranks, np.isnan(X).any(axis=0), sample.level_starts)


def _level_ranks(positions: np.ndarray, level_starts: np.ndarray) -> np.ndarray:
    ranks = np.empty(positions.shape, np.uint32)
    if positions.size:
        column_start = np.repeat(level_starts[:-1], np.diff(level_starts))
        order = np.lexsort((positions, np.broadcast_to(column_start, positions.shape)))
        np.put_along_axis(ranks, order, np.arange(len(column_start)) - column_start, axis=1)
    return ranks


def _grow_task(task: _Task, positions: np.ndarray, columns: Columns, rules: Rules) -> Trees:
    n_rows, outputs = task.targets.shape
    most_nodes = 2 * np.count_nonzero(task.bags) // rules.min_leaf + len(task.bags)
    trees = Trees(
        np.zeros(len(task.bags) + 1, np.int64),
        np.empty(most_nodes, np.uint32),
        np.empty(most_nodes, np.uint32),
        np.empty(most_nodes),
        np.empty(most_nodes, np.bool_),
        np.empty((most_nodes, outputs)),
        columns.level_starts,
        positions,
    )
    order, spare = np.empty((2, n_rows + 1), np.uint32)
    pending = np.empty((n_rows + 1, 4), np.int64)
    rows = _Rows(order, spare, np.empty(n_rows), pending, task.pool.copy(), np.empty(outputs, np.uint32))
    block_rows = n_rows + 1 if rules.is_random else rules.few_rows
    most_cuts = max(n_rows + 1, rules.few_rows * WIDTH, columns.n_ranks.max())
    _grow(task, columns, rules, rows, *new_workspace(block_rows, most_cuts, outputs), trees)
    keep = np.copy if 2 * trees.starts[-1] < most_nodes else np.asarray  # a view would hold on to all the room
    return trees._replace(**{name: keep(getattr(trees, name)[: trees.starts[-1]]) for name in NODE_FIELDS})


@inline
def _partition(
    rows: np.ndarray, values: np.ndarray, cut: float, blank_left: bool, weights: np.ndarray, spare: np.ndarray
) -> tuple[int, float, float, bool]:
    """Put the left rows first. Returns their number and weight, the least value above the cut, and if any is blank."""
    n_left, left_weight, above, n_blanks = np.uint64(0), 0.0, np.inf, 0
    for index in range(len(rows)):
        x, row = values[index], rows[index]
        goes_left = np.uint64(not x > cut if blank_left else x <= cut)
        rows[n_left] = spare[np.uint64(index) - n_left] = row
        n_left += goes_left
        left_weight += weights[index] * np.int64(goes_left)
        above = min(above, x if x > cut else np.inf)
        n_blanks += x != x
    right = rows[n_left:]
    for index in range(len(right)):
        right[index] = spare[index]
    return int(np.int64(n_left)), left_weight, above, n_blanks > 0


@inline
def _threshold_between(low: float, high: float) -> float:
    """A hair above the midpoint, so that a row midway goes left in whatever units the column is."""
    if high == np.inf:
        return BLANKS_ONLY
    middle = low * (0.5 - 2.0**-31) + high * (0.5 + 2.0**-31)
    return middle if low <= middle < high else low


@compiled
def _grow(task: _Task, columns: Columns, rules: Rules, scratch: _Rows, work: Workspace, bins: Bins, out: Trees) -> None:
    order, spare, weight, pending, pool, line_of_class = scratch
    n_nodes = 0
    for tree in range(len(task.bags)):
        positions = out.positions[tree]
        for slot in range(len(pool)):
            pool[slot] = task.pool[slot]
        n_drawn, bag_weight = 0, 0.0
        for index in range(len(weight)):
            order[n_drawn] = index
            weight[index] = task.weights[index] * task.bags[tree, index]
            n_drawn += task.bags[tree, index] > 0
            bag_weight += weight[index]
        state = TreeState(task.seeds[tree:], pool, positions, task.level_ranks[tree])
        node, first, end, depth, n_pending = n_nodes, 0, n_drawn, 0, 0
        n_nodes += 1
        while True:
            rows = order[first:end]
            column, cut, blank_left, total = -1, 0.0, False, 0.0
            if len(rows) == 1:
                for output in range(out.value.shape[1]):
                    out.value[node, output] = task.targets[rows[0], output]
            else:
                if len(task.labels):
                    total, n_lines = tally_classes(rows, weight, task.labels, work, line_of_class, out.value[node])
                else:
                    total, n_lines = centre_targets(rows, weight, task.targets, work.terms, out.value[node])
                if (
                    n_lines > TARGET
                    and depth < rules.max_depth
                    and len(rows) >= max(rules.min_split, 2 * rules.min_leaf)
                ):
                    here = Node(len(rows), total, n_lines, rules.min_leaf, rules.min_leaf_share * bag_weight)
                    column, cut, blank_left = find_split(rows, here, columns, rules, state, work, bins)
            if column < 0:
                out.jump[node], out.feature[node], out.threshold[node], out.blank_left[node] = 0, 0, np.inf, True
                if n_pending == 0:
                    break
                n_pending -= 1
                node, first = pending[n_pending, 0], pending[n_pending, 1]
                end, depth = pending[n_pending, 2], pending[n_pending, 3]
                continue

            # Fetched first: among the stores of the partition, each fetch would wait for the one before.
            for index in range(len(rows)):
                work.gain[index] = value_in(columns.X, rows[index], np.uint32(column), columns.level_starts, positions)
            n_left, left_weight, above, saw_blank = _partition(
                rows, work.gain, cut, blank_left, work.terms[WEIGHT], spare
            )
            middle = first + n_left

            out.jump[node], out.feature[node] = n_nodes - node, column
            out.threshold[node] = cut if rules.is_random and above < np.inf else _threshold_between(cut, above)
            out.blank_left[node] = blank_left if saw_blank else 2 * left_weight * (1 + 1e-12) >= total
            pending[n_pending, 0], pending[n_pending, 1] = n_nodes + 1, middle
            pending[n_pending, 2], pending[n_pending, 3] = end, depth + 1
            n_pending += 1
            node, end, depth = n_nodes, middle, depth + 1
            n_nodes += 2
        out.starts[tree + 1] = n_nodes
