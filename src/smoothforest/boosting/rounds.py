"""The compiled rounds of boosting.

Each round grows one shallow tree on the loss's first and second derivatives. A node draws one threshold in every
column, between the least and the greatest of its rows, and takes the best. So nothing is sorted or binned, and sixteen
columns are judged at once:

    gain = sum over outputs of G(left)^2 / (H(left) + penalty) + G(right)^2 / (H(right) + penalty)

Left-out rows have no weight, but travel down the tree with the others, which keeps their scores up to date.
"""

import math
from typing import NamedTuple

import numpy as np

from smoothforest.compiled import compiled, inline
from smoothforest.lanes import fill, larger, load, smaller, store, where
from smoothforest.trees.random_stream import uniform

WIDTH = 16
_TIE = 1 + 1e-4  # gains this close are equal, so that rounding does not choose between columns that part the rows alike


class Rules(NamedTuple):
    depth: int
    rate: float
    penalty: float
    min_leaf: int
    column_share: float  # the chance that a node considers a column
    is_log_loss: bool


class Rows(NamedTuple):
    X: np.ndarray  # (rows, columns) as encoded and warped
    level_starts: np.ndarray
    restless: np.ndarray  # the columns with levels or blanks, whose values each tree sets anew
    blank_fills: np.ndarray  # (columns, 2): a value below and one above all others
    monotonic: np.ndarray  # by column: -1, 0 or 1
    targets: np.ndarray  # (rows, outputs)
    weights: np.ndarray  # 0 for left-out rows


class State(NamedTuple):
    scores: np.ndarray  # (rows, outputs), added to
    stream: np.ndarray
    values: np.ndarray  # (rows, columns rounded up to whole lanes) float32: what this tree compares with thresholds
    pulls: np.ndarray  # (outputs, rows) float32: minus the weighted first derivatives
    curvatures: np.ndarray  # the same for the second
    order: np.ndarray  # the rows that the tree is grown on; each node owns a span
    spans: np.ndarray  # (nodes, 3): first, end, depth
    bounds: np.ndarray  # (nodes, 2): of a node's value, under monotonic constraints
    totals: np.ndarray  # (2, outputs): of a node's pulls and curvatures
    lanes: np.ndarray  # (3, WIDTH) float32
    fills: np.ndarray  # by column: this tree's value for a blank
    level_sums: np.ndarray  # (2, levels)
    mix: np.ndarray  # (outputs,)


class Grown(NamedTuple):
    """The trees of some rounds, as in `Trees` but with a row of equal room for each."""

    sizes: np.ndarray
    jump: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    blank_left: np.ndarray
    value: np.ndarray
    positions: np.ndarray


@inline
def _differentiate(rows: Rows, is_log_loss: bool, state: State) -> None:
    n_outputs = rows.targets.shape[1]
    for row in range(len(rows.targets)):
        scores, weight = state.scores[row], rows.weights[row]
        total = 1.0 if n_outputs == 1 else 0.0  # a single score is log odds against zero
        for output in range(n_outputs * is_log_loss):
            state.mix[output] = math.exp(min(max(scores[output], -40.0), 40.0))
            total += state.mix[output]
        for output in range(n_outputs):
            answer = state.mix[output] / total if is_log_loss else scores[output]
            state.pulls[output, row] = weight * (rows.targets[row, output] - answer)
            state.curvatures[output, row] = weight * (answer * (1 - answer) if is_log_loss else 1.0)


@inline
def _place_levels(rows: Rows, column: int, state: State, positions: np.ndarray) -> None:
    """By each level's mean pull in a random mix of the outputs, blurred by that mean's own standard error."""
    first, end = rows.level_starts[column], rows.level_starts[column + 1]
    sums, counts, squares, total = state.level_sums[0], state.level_sums[1], 0.0, 1e-30
    for level in range(first, end):
        sums[level] = counts[level] = 0
    for row in range(len(rows.X)):
        x, pull = rows.X[row, column], 0.0
        if x == x and rows.weights[row] > 0:
            for output in range(len(state.mix)):
                pull += state.mix[output] * state.pulls[output, row]
            sums[first + int(x)] += pull
            counts[first + int(x)] += 1
            squares += pull * pull
            total += 1
    spread, reach = math.sqrt(squares / total) + 1e-30, 1e-30
    for level in range(first, end):
        noise = (2 * uniform(state.stream) - 1) * 3 * math.sqrt(counts[level] + 1)
        sums[level] = (sums[level] / spread + noise) / (counts[level] + 20)
        reach = max(reach, abs(sums[level]))
    for level in range(first, end):
        positions[level] = 1.5 * sums[level] / reach


@inline
def _set_values(rows: Rows, state: State, positions: np.ndarray) -> None:
    """Give levels their positions, and put each column's blanks below or above all its other values."""
    for output in range(len(state.mix)):
        state.mix[output] = 2 * uniform(state.stream) - 1
    for column in rows.restless:
        first, has_levels = rows.level_starts[column], rows.level_starts[column] < rows.level_starts[column + 1]
        if has_levels:
            _place_levels(rows, column, state, positions)
        blank = state.fills[column] = rows.blank_fills[column, int(uniform(state.stream) < 0.5)]
        for row in range(len(rows.X)):
            x = rows.X[row, column]
            state.values[row, column] = blank if x != x else positions[first + int(x)] if has_levels else x


@inline
def _best_split(members: np.ndarray, rows: Rows, rules: Rules, state: State) -> tuple[int, float, float]:
    """The column, or -1; its threshold; and for one output, the value midway between the two children's."""
    values, stride, n_columns = state.values, state.values.shape[1], rows.X.shape[1]
    best_gain, best_column, best_threshold, best_middle = 0.0, -1, 0.0, 0.0
    for output in range(len(state.mix)):
        best_gain += state.totals[0, output] ** 2 / (state.totals[1, output] + rules.penalty)
    zero = fill(load(state.lanes, 0, WIDTH), 0)
    for block in range(0, stride, WIDTH):
        low, high = fill(zero, np.inf), fill(zero, -np.inf)
        for row in members:
            x = load(values, row * stride + block, WIDTH)
            low, high = smaller(x, low), larger(x, high)
        for lane in range(min(WIDTH, n_columns - block)):
            state.lanes[0, lane] = uniform(state.stream) / rules.column_share  # past 1, the column cannot split
        thresholds = low + (high - low) * load(state.lanes, 0, WIDTH)

        gains = count = left_value = right_value = zero
        for output in range(len(state.mix)):
            pulls, curvatures = state.pulls[output], state.curvatures[output]
            count = pull = curvature = zero
            for row in members:
                is_left = load(values, row * stride + block, WIDTH) <= thresholds
                count = where(is_left, count + 1, count)
                pull = where(is_left, pull + pulls[row], pull)
                curvature = where(is_left, curvature + curvatures[row], curvature)
            right_pull = state.totals[0, output] - pull
            left_value = pull / (curvature + rules.penalty)
            right_value = right_pull / (larger(state.totals[1, output] - curvature, 0) + rules.penalty)
            gains = gains + pull * left_value + right_pull * right_value
        is_allowed = (count >= rules.min_leaf) & (count <= len(members) - rules.min_leaf)
        is_allowed = is_allowed & ((right_value - left_value) * load(rows.monotonic, block, WIDTH) >= 0)
        store(state.lanes, 0, thresholds)
        store(state.lanes, WIDTH, where(is_allowed, gains, 0))
        store(state.lanes, 2 * WIDTH, (left_value + right_value) * 0.5)
        for lane in range(min(WIDTH, n_columns - block)):
            if state.lanes[1, lane] > best_gain * _TIE:
                best_gain, best_column = state.lanes[1, lane], block + lane
                best_threshold, best_middle = state.lanes[0, lane], state.lanes[2, lane]
    return best_column, best_threshold, best_middle


@inline
def _partition(members: np.ndarray, values: np.ndarray, column: int, threshold: float) -> int:
    """Put the left rows first, without branches, and count them."""
    n_left = 0
    for index in range(len(members)):
        row = members[index]
        members[index], members[n_left] = members[n_left], row
        n_left += values[row, column] <= threshold
    return n_left


@inline
def _grow_tree(rows: Rows, rules: Rules, state: State, out: Grown, tree: int) -> None:
    """Level by level: the list of nodes is its own queue."""
    spans, bounds, n_drawn = state.spans, state.bounds, 0
    for row in range(len(rows.X)):
        state.order[n_drawn] = row
        n_drawn += rows.weights[row] > 0
    spans[0, 0], spans[0, 1], spans[0, 2], bounds[0, 0], bounds[0, 1] = 0, n_drawn, 0, -np.inf, np.inf
    node, n_nodes = 0, 1
    while node < n_nodes:
        first, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        members = state.order[first:end]
        for output in range(len(state.mix)):
            pull = curvature = 0.0
            for row in members:
                pull += state.pulls[output, row]
                curvature += state.curvatures[output, row]
            state.totals[0, output], state.totals[1, output] = pull, curvature
            step = min(max(pull / (curvature + rules.penalty), bounds[node, 0]), bounds[node, 1])
            out.value[tree, node, output] = rules.rate * step
        column, threshold, middle = -1, 0.0, 0.0
        if depth < rules.depth and len(members) >= 2 * rules.min_leaf:
            column, threshold, middle = _best_split(members, rows, rules, state)
        if column >= 0:
            n_left, blank = _partition(members, state.values, column, threshold), state.fills[column]
            out.jump[tree, node], out.feature[tree, node], out.threshold[tree, node] = n_nodes - node, column, threshold
            out.blank_left[tree, node] = blank <= threshold if blank == blank else 2 * n_left >= len(members)
            middle = min(max(middle, bounds[node, 0]), bounds[node, 1])
            for side in range(2):
                child, direction = n_nodes + side, rows.monotonic[column] * (2 * side - 1)
                spans[child, 0], spans[child, 1] = (first + n_left, end) if side else (first, first + n_left)
                spans[child, 2] = depth + 1
                bounds[child, 0] = middle if direction > 0 else bounds[node, 0]
                bounds[child, 1] = middle if direction < 0 else bounds[node, 1]
            n_nodes += 2
        node += 1
    out.sizes[tree] = n_nodes


@inline
def _add_tree(depth: int, state: State, out: Grown, tree: int) -> None:
    """All rows step down together, so that no step waits for the one before. A leaf sends a row to itself."""
    jump, feature, threshold, nodes = out.jump[tree], out.feature[tree], out.threshold[tree], state.order
    for row in range(len(state.scores)):
        nodes[row] = 0
    for _ in range(depth):
        for row in range(len(state.scores)):
            node = nodes[row]
            nodes[row] = node + jump[node] + np.uint32(state.values[row, feature[node]] > threshold[node])
    for row in range(len(state.scores)):
        for output in range(len(state.mix)):
            state.scores[row, output] += out.value[tree, nodes[row], output]


@compiled
def boost_rounds(rows: Rows, rules: Rules, state: State, out: Grown) -> None:
    """Fill `out`, whose nodes start as leaves, and add its trees to the scores."""
    for tree in range(len(out.sizes)):
        _differentiate(rows, rules.is_log_loss, state)
        _set_values(rows, state, out.positions[tree])
        _grow_tree(rows, rules, state, out, tree)
        _add_tree(rules.depth, state, out, tree)
