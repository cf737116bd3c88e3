import numpy as np
import oracle
import pytest
from made_up import awkward_sample

from smoothforest.numerics.ridge import PENALTIES, ridge, ridge_path
from smoothforest.selection.optimal_trees import select
from smoothforest.trees.growing import Growth, grow


@pytest.mark.parametrize("assessment", ["oob", "subbag", "holdout"])
@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_selection_follows_the_steps_of_the_method(seed, classes, assessment):
    sample, is_subbag = awkward_sample(seed, classes=classes), assessment == "subbag"
    forest = grow(sample, Growth(60, 2, 0.9 if is_subbag else 1.0, not is_subbag), np.random.default_rng(seed))
    holdout = np.arange(60) < 12 if assessment == "holdout" else None
    if holdout is not None:
        forest.bags[:, holdout] = 0
    values = oracle.tree_values(forest.trees, sample.X)
    ranking, kept = oracle.optimal_trees(
        values, forest.bags, sample.targets, sample.weights, bool(classes), 25, holdout
    )
    selection = select(sample, forest, 25, holdout, 2)
    assert selection.ranking.tolist() == ranking and selection.kept.tolist() == kept
    assert (selection.loss_after < selection.loss_before)[selection.accepted][selection.head_start :].all()


@pytest.mark.parametrize("units", [np.arange(30), np.arange(30) % 13])
def test_ridge_residuals_are_those_of_refitting_without_the_unit(units):
    rng = np.random.default_rng(0)
    features, targets, weights = rng.normal(size=(30, 40)), rng.normal(size=(30, 2)), rng.dirichlet(np.full(30, 5))
    roots = np.sqrt(weights)[:, None]
    centred = (features - weights @ features) * roots
    path = ridge_path(centred @ centred.T, (targets - weights @ targets) * roots, roots[:, 0], units)
    for step in 0, 12, 20:
        penalty = PENALTIES[step] * (centred**2).sum() / 30
        for unit in np.unique(units):
            kept = weights * (units != unit)
            x, y = (values - kept @ values / kept.sum() for values in (features, targets))
            errors = y - x @ ridge(x * np.sqrt(kept)[:, None], y * np.sqrt(kept)[:, None], penalty)
            np.testing.assert_allclose((path.residuals[step] / roots)[units == unit], errors[units == unit], atol=1e-5)
