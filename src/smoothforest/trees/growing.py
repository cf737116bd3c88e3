"""Growing a forest: drawing its bags, making room, and sharing the trees out among threads."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smoothforest.limits import MAX_MODEL_BYTES, MAX_TREES, check_limit
from smoothforest.threads import run_tasks, spans
from smoothforest.trees.arrays import NODE_FIELDS, Trees, join
from smoothforest.trees.bags import draw_bags
from smoothforest.trees.blocks import new_block
from smoothforest.trees.building import Batch, Targets, build_trees, new_scratch
from smoothforest.trees.columns import COARSE_RANKS, Columns, prepare_columns, rank_levels
from smoothforest.trees.cuts import WIDTH, new_cuts, new_terms
from smoothforest.trees.histograms import new_bins
from smoothforest.trees.levels import draw_positions
from smoothforest.trees.monotone import checked_directions, new_monotone
from smoothforest.trees.random_stream import seeds_for
from smoothforest.trees.sample import Sample
from smoothforest.trees.splitting import Rules, Workspace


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
    monotonic: tuple[int, ...] | None = None  # by column: 1 if the trees may only rise with it, -1 only fall, else 0


class Forest(NamedTuple):
    trees: Trees
    bags: np.ndarray  # (trees, rows) uint8: how often each tree drew each row


def grow(
    sample: Sample, growth: Growth, rng: np.random.Generator, threads: int = 1, pool: np.ndarray | None = None
) -> Forest:
    """Grow trees, each on a bag of its own. Splits draw their columns from `pool`, which may repeat the likelier."""
    targets, directions = _targets_of(sample), checked_directions(growth.monotonic, sample)
    _check_size(sample, growth)
    bags = draw_bags(sample, growth.n_trees, growth.share, growth.with_replacement, rng, threads)
    positions, seeds = draw_positions(sample, bags, rng), seeds_for(growth.n_trees, rng)
    pool = np.arange(sample.n_columns, dtype=np.uint32) if pool is None else pool.astype(np.uint32)
    columns = prepare_columns(sample, not growth.random_thresholds, threads)
    rules = _rules_of(growth, len(pool))

    def grow_some(span: slice) -> Trees:
        batch = Batch(bags[span], seeds[span], rank_levels(positions[span], sample.level_starts), pool)
        return _grow_batch(batch, positions[span], targets, columns, rules, directions)

    steps_per_row = (4 + 2 * rules.columns_per_split) * (1 + sample.targets.shape[1] / 16)
    steps_each = len(sample) * np.log2(len(sample) + 1) * steps_per_row
    return Forest(join(run_tasks(grow_some, spans(growth.n_trees, steps_each, threads), threads)), bags)


def _targets_of(sample: Sample) -> Targets:
    if sample.targets.shape[1] == 1:
        return Targets(sample.targets, sample.weights, False, np.zeros(0, np.uint32))
    if sample.labels is None:
        raise ValueError(f"A tree is grown on classes or on one numeric target, not on {sample.targets.shape[1]}.")
    return Targets(sample.targets, sample.weights, True, sample.labels.astype(np.uint32))


def _check_size(sample: Sample, growth: Growth) -> None:
    check_limit(growth.n_trees, MAX_TREES, "trees")
    most_nodes = 2 * len(sample) // max(growth.min_leaf, growth.min_split // 4) * min(growth.share, 1)
    most_nodes = min(most_nodes, 2.0 ** min(growth.max_depth + 1, 62))
    bytes_each = most_nodes * (17 + 8 * sample.targets.shape[1]) + len(sample) + 8 * sample.level_starts[-1]
    what = "bytes in the trees (use fewer trees or larger leaves)"
    check_limit(int(growth.n_trees * bytes_each), MAX_MODEL_BYTES, what)


def _rules_of(growth: Growth, pool_size: int) -> Rules:
    per_split = min(growth.columns_per_split, pool_size)
    n_blocks = -(-per_split // WIDTH)
    return Rules(
        columns_per_split=per_split,
        max_depth=growth.max_depth,
        min_split=growth.min_split,
        min_leaf=growth.min_leaf,
        min_leaf_share=growth.min_leaf_share,
        is_random=growth.random_thresholds,
        few_rows=20 + 2 * per_split // n_blocks,  # fuller blocks pay for longer
    )


def _grow_batch(
    batch: Batch, positions: np.ndarray, targets: Targets, columns: Columns, rules: Rules, directions: np.ndarray | None
) -> Trees:
    n_rows, outputs = targets.values.shape
    most_nodes = 2 * np.count_nonzero(batch.bags) // rules.min_leaf + len(batch.bags)
    trees = Trees(
        starts=np.zeros(len(batch.bags) + 1, np.int64),
        jump=np.empty(most_nodes, np.uint32),
        feature=np.empty(most_nodes, np.uint32),
        threshold=np.empty(most_nodes),
        blank_left=np.empty(most_nodes, np.bool_),
        value=np.empty((most_nodes, outputs)),
        level_starts=columns.level_starts,
        positions=positions,
    )
    most_cuts = max(n_rows + 1, max(rules.few_rows, COARSE_RANKS + 1) * WIDTH, columns.n_ranks.max())
    block = new_block(n_rows if rules.is_random else rules.few_rows)
    work = Workspace(
        new_terms(n_rows), new_cuts(most_cuts, outputs), block, new_bins(most_cuts, outputs), np.empty(WIDTH, np.uint32)
    )
    monotone = None if directions is None else new_monotone(directions, n_rows)
    build_trees(batch, targets, columns, rules, new_scratch(n_rows, outputs, batch.pool), work, monotone, trees)
    keep = np.copy if 2 * trees.starts[-1] < most_nodes else np.asarray  # a view would hold on to all the room
    return trees._replace(**{name: keep(getattr(trees, name)[: trees.starts[-1]]) for name in NODE_FIELDS})
