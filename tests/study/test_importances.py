import numpy as np
import pytest

import smoothforest as sf
from smoothforest.columns.correlation import normal_scores, tight_groups
from smoothforest.model.ensemble import Ensemble


def groups_of(X):
    return tight_groups(normal_scores(X, np.zeros(X.shape[1] + 1, int)))


def test_a_chain_of_tight_correlations_is_one_group_and_chance_makes_none():
    rng = np.random.default_rng(0)
    walk = 5 * rng.normal(size=(100, 1)) + rng.normal(size=(100, 300)).cumsum(axis=1)
    groups = groups_of(np.column_stack([walk, -np.exp(walk[:, 0]), rng.normal(size=100), np.ones(100)]))
    assert groups.tolist() == [0] * 301 + [1, 2]
    assert len(set(groups_of(rng.normal(size=(8, 1000))))) == 1000


def test_near_copies_share_the_importance_that_one_would_have():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = 2 * X[:, 0] + X[:, 1]
    copies = np.column_stack([X[:, [1]], X[:, [0]] + 0.01 * rng.normal(size=(300, 5))])
    alone, shared = (sf.ForestRegressor(50, random_state=0).fit(each, y).feature_importances_ for each in (X, copies))
    assert shared[1:].sum() == pytest.approx(alone[0], rel=0.2)


def test_a_wide_table_takes_few_trials_to_find_what_matters(monkeypatch):
    X = np.random.default_rng(0).normal(size=(150, 2000))
    model = sf.ForestRegressor(20, max_features=1.0, random_state=0).fit(X, 2 * X[:, 7] + 1.5 * X[:, 1234])
    calls, predict = [], Ensemble.predict
    monkeypatch.setattr(Ensemble, "predict", lambda *arguments: calls.append(1) or predict(*arguments))
    assert np.argsort(-model.feature_importances_)[:2].tolist() == [7, 1234]
    assert len(calls) < 220
