"""Slow, obvious versions of what the compiled loops compute."""

import numpy as np
from scipy import stats

KERNELS = {"gaussian": stats.norm, "hypsec": stats.hypsecant}


def as_seen_by(trees, tree, X):
    """X with each level replaced by its position in this tree."""
    X = X.copy()
    for column in np.flatnonzero(np.diff(trees.level_starts)):
        known = ~np.isnan(X[:, column])
        X[known, column] = trees.positions[tree, trees.level_starts[column] + X[known, column].astype(int)]
    return X


def children(trees, node):
    return node + int(trees.jump[node]), node + int(trees.jump[node]) + 1


def goes_left(trees, node, X):
    x = X[:, trees.feature[node]]
    return np.where(np.isnan(x), trees.blank_left[node], x <= trees.threshold[node])


def nodes_with_rows(trees, tree, X, rows):
    """Every node of a tree with its depth and those of the given rows that reach it."""
    X, waiting = as_seen_by(trees, tree, X), [(int(trees.starts[tree]), 0, rows)]
    while waiting:
        node, depth, rows = waiting.pop()
        yield node, depth, rows
        if trees.jump[node]:
            (left, right), is_left = children(trees, node), goes_left(trees, node, X[rows])
            waiting += [(left, depth + 1, rows[is_left]), (right, depth + 1, rows[~is_left])]


def tree_values(trees, X):
    """(trees, rows, outputs)."""
    values = np.empty((trees.n_trees, len(X), trees.n_outputs))
    for tree in range(trees.n_trees):
        for node, _, rows in nodes_with_rows(trees, tree, X, np.arange(len(X))):
            if not trees.jump[node]:
                values[tree, rows] = trees.value[node]
    return values


def squared_error(targets, weights, is_left):
    total = 0.0
    for side in is_left, ~is_left:
        mean = np.average(targets[side], axis=0, weights=weights[side])
        total += weights[side] @ ((targets[side] - mean) ** 2).sum(axis=1)
    return total


def least_squared_error(X, targets, weights, min_leaf, is_allowed=lambda column, is_left: True):
    """Over every column, cut and side for the blanks. Infinity if there is no split."""
    best = np.inf
    for column, x in enumerate(X.T):
        for cut in np.unique(x[~np.isnan(x)]):
            for is_left in x <= cut, ~(x > cut):
                if min_leaf <= is_left.sum() <= len(x) - min_leaf and is_allowed(column, is_left):
                    best = min(best, squared_error(targets, weights, is_left))
    return best


def leaf_boxes(trees, tree):
    """Each leaf with its box (low, high], and whether a blank in each column gets there."""
    everywhere = np.full(trees.n_columns, np.inf)
    waiting = [(int(trees.starts[tree]), -everywhere, everywhere, np.ones(trees.n_columns, bool))]
    while waiting:
        node, low, high, takes_blanks = waiting.pop()
        if not trees.jump[node]:
            yield node, low, high, takes_blanks
            continue
        is_split = np.arange(trees.n_columns) == trees.feature[node]
        cut, (left, right) = np.clip(trees.threshold[node], low, high), children(trees, node)
        waiting.append((left, low, np.where(is_split, cut, high), takes_blanks & (~is_split | trees.blank_left[node])))
        waiting.append((right, np.where(is_split, cut, low), high, takes_blanks & ~(is_split & trees.blank_left[node])))


def leaf_masses(trees, tree, X, bandwidths, kernel):
    """By leaf: the product over columns of the kernel's mass in the leaf's interval."""
    X, cdf, masses = as_seen_by(trees, tree, X), KERNELS[kernel].cdf, {}
    for node, low, high, takes_blanks in leaf_boxes(trees, tree):
        with np.errstate(all="ignore"):
            soft = cdf((high - X) / bandwidths) - cdf((low - X) / bandwidths)
        inside = np.where(bandwidths > 0, soft, (low < X) & (high >= X))
        masses[node] = np.where(np.isnan(X), takes_blanks, inside).prod(axis=1)
    return masses


def smoothed_tree_values(trees, X, bandwidths_by_tree, kernel):
    """(trees, rows, outputs)."""
    values = np.zeros((trees.n_trees, len(X), trees.n_outputs))
    for tree, bandwidths in enumerate(bandwidths_by_tree):
        for node, mass in leaf_masses(trees, tree, X, bandwidths, kernel).items():
            values[tree] += mass[:, None] * trees.value[node]
    return values


def finite_differences(function, at, step):
    """The derivatives in each entry of the last axis of `at`, as a new axis 1 of the function's result."""
    moves = np.eye(at.shape[-1]) * step
    return np.stack([(function(at + move) - function(at - move)) / (2 * move.sum()) for move in moves], axis=1)


def optimal_trees(values, bags, targets, weights, is_classifier, n_candidates, holdout):
    """The method's steps as written, on `values` (trees, rows, outputs). Returns the ranking and the kept trees."""

    def loss(predictions, rows):
        return np.average(((predictions[rows] - targets[rows]) ** 2).sum(axis=1), weights=weights[rows])

    def vote(shares):
        return shares[:, 0] > 0.5 if shares.shape[1] == 1 else shares.argmax(axis=1)

    def rank_key(tree):
        rows = (bags[tree] == 0) & (True if holdout is None else ~holdout)
        error = np.average((vote(values[tree]) != vote(targets))[rows], weights=weights[rows]) if is_classifier else 0
        return round(error, 10), round(loss(values[tree], rows), 10), tree

    def ensemble(members):
        predictions = np.tile(np.average(targets, axis=0, weights=weights), (len(targets), 1))
        for row in range(len(targets)):
            if voters := [tree for tree in members if bags[tree, row] == 0]:
                predictions[row] = values[voters, row].mean(axis=0)
        return predictions

    ranking = sorted(range(len(bags)), key=rank_key)
    for head_start in 1, 10:
        kept = ranking[:head_start]
        for tree in ranking[head_start:n_candidates]:
            rows = bags[tree] == 0 if holdout is None else holdout
            if loss(ensemble([*kept, tree]), rows) < loss(ensemble(kept), rows) - 1e-12:
                kept.append(tree)
        if len(kept) >= 10 or holdout is not None:
            break
    return ranking, kept
