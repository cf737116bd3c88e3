"""Boosting, against Newton steps worked out slowly from its trees' own leaves."""

import numpy as np
import pytest
from made_up import awkward_sample

from smoothforest.boosting.booster import Booster, boost, rows_for
from smoothforest.boosting.rounds import Rules
from smoothforest.numerics.losses import softmax
from smoothforest.trees.sample import Sample
from smoothforest.trees.traversal import find_leaves, sum_of_trees


def rules_for(classes):
    return Rules(depth=3, rate=0.3, penalty=1.5, min_leaf=3, column_share=1.0, is_log_loss=bool(classes))


@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("seed", [0, 1])
def test_each_leaf_is_a_damped_newton_step_on_the_rows_that_reach_it(seed, classes):
    sample = awkward_sample(seed, rows=90, classes=classes)
    rows = rows_for(sample)
    rows = rows._replace(weights=rows.weights * (np.arange(90) >= 20))
    booster = Booster(rows, np.zeros(sample.task.n_outputs), rules_for(classes), np.array([7], np.uint64))
    booster.advance(6)
    trees, scores = booster.trees(6), np.zeros_like(sample.targets)
    for leaves in find_leaves(trees, sample.X):
        answers = softmax(scores) if classes else scores
        pulls = rows.weights[:, None] * (sample.targets - answers)
        curvatures = rows.weights[:, None] * (answers * (1 - answers) if classes else 1)
        for leaf in np.unique(leaves):
            step = pulls[leaves == leaf].sum(axis=0) / (curvatures[leaves == leaf].sum(axis=0) + 1.5)
            np.testing.assert_allclose(trees.value[leaf], 0.3 * step, atol=1e-5)
            assert np.count_nonzero(rows.weights[leaves == leaf]) >= 3
        scores += trees.value[leaves]
    np.testing.assert_allclose(booster.state.scores, scores, atol=1e-12)  # of the left-out rows too
    assert len(trees.jump) > 6 * 5


def test_boosting_finds_a_rule_and_stops_at_once_on_noise():
    rng = np.random.default_rng(0)
    X, folds = rng.normal(size=(600, 20)), np.arange(600) % 5
    rule = 2.0 * ((X[:, 3] > 0) & (X[:, 17] < 0.5))

    def boosted(y):
        sample = Sample(X, np.zeros(21, np.int64), y[:, None].copy(), np.ones(600), np.arange(600))
        return boost(rows_for(sample), folds, rules_for(None), 200, rng, 1)

    assert boosted(rng.normal(size=600)).trees.n_trees == 10
    base, _, (first, *_), _ = boosted(rule)
    errors = base + sum_of_trees(first, np.ones(first.n_trees), X[folds == 0])[:, 0] - rule[folds == 0]
    assert np.mean(errors**2) < 0.2 * rule.var()
