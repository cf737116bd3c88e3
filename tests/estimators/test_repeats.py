"""Repeated inputs are evidence about themselves, and flatter nothing about new inputs."""

import numpy as np
import pandas as pd
import pytest
from made_up import classifier, coverage, regressor

import smoothforest as sf
from smoothforest.columns.repeats import infer_units

DEAD = np.array([2, 4, 21, 14, 52, 57, 60])
CAGES = pd.DataFrame({"dose": [0, 1, 2, 4, 8, 16, 32], "heat": [20.4, 19.1, 22.0, 20.9, 18.3, 21.5, 19.8]})
ANIMALS, DIED = (
    CAGES.loc[CAGES.index.repeat(60)].assign(day=lambda f: f.index * 3),
    (np.arange(60) < DEAD[:, None]).ravel(),
)


@pytest.mark.parametrize("groups", [None, ANIMALS.index], ids=["no groups", "groups"])
def test_animals_in_cages_get_their_observed_shares(method, groups):
    cages = ANIMALS.drop_duplicates()
    shares = classifier(method).fit(ANIMALS, DIED, groups=groups).predict_proba(cages)[:, 1]
    np.testing.assert_allclose(shares, DEAD / 60, atol=0.05)
    means = regressor(method).fit(ANIMALS, DIED, groups=groups).predict(cages)
    np.testing.assert_allclose(means, DEAD / 60, atol=0.05)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_table_of_counts_gets_its_weighted_shares(method, classes):
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product([list("abc"), list("xy"), list("pq")], names=list("ijk")).to_frame(index=False)
    counts = 1 + np.array([rng.multinomial(150, rng.dirichlet(np.full(classes, 0.7))) for _ in range(12)])
    table, outcome = cells.loc[cells.index.repeat(classes)], np.tile(np.arange(classes), 12)
    shares = classifier(method).fit(table, outcome, counts.ravel() / 7).predict_proba(cells)
    np.testing.assert_allclose(shares, counts / counts.sum(axis=1, keepdims=True), atol=0.05)


@pytest.mark.parametrize(("columns", "blur"), [(1, 0), (5, 0), (5, 0.01)])
def test_replicates_without_groups_do_not_shrink_intervals(method, columns, blur):
    rng = np.random.default_rng(1)
    X = np.repeat(rng.normal(size=(80, columns)), 4, axis=0) + blur * rng.normal(size=(320, columns))
    y = np.repeat(rng.normal(size=80), 4) + 0.1 * rng.normal(size=320)
    model = regressor(method).fit(X, y)
    assert coverage(model, rng.normal(size=(1000, columns)), rng.normal(size=1000)) > 0.8
    assert blur or model.score(X, y) > 0.9
    assert regressor("Forest", oob_score=True).fit(X, y).oob_score_ < 0.1


def test_scattered_clustered_and_gridded_rows_are_not_taken_for_replicates():
    rng = np.random.default_rng(0)
    grid = np.stack(np.meshgrid(np.arange(15.0), np.arange(15.0)), axis=-1).reshape(-1, 2)
    blobs = rng.normal(size=(300, 3)) + 50 * rng.integers(3, size=(300, 1))
    for X in rng.normal(size=(300, 1)), rng.random((60, 2)), rng.lognormal(0, 3, (300, 4)), grid, blobs:
        units = infer_units(X, rng.normal(size=len(X)), np.ones(len(X)), np.ones(X.shape[1], bool))
        assert units.tolist() == list(range(len(X)))


def test_a_treatment_parts_a_specimens_rows_and_a_replicates_number_does_not():
    rng = np.random.default_rng(0)
    measured = np.repeat(rng.normal(size=(60, 4)), 4, axis=0) + 0.01 * rng.normal(size=(240, 4))
    X = np.column_stack([measured, np.arange(240) % 4])
    y = measured[:, 0] + 0.3 * rng.normal(size=240)
    for effect, n_units in (0, 60), (1, 240):
        assert infer_units(X, y + effect * X[:, 4], np.ones(240), np.ones(5, bool)).max() + 1 == n_units


def test_the_shares_of_a_few_cells_survive_saving_and_a_limit_on_trees(tmp_path):
    classifier("AutoForest", max_trees=3).fit(ANIMALS, DIED).save(tmp_path / "small.sf")
    small = sf.load(tmp_path / "small.sf")
    assert small.n_trees_ <= 3
    np.testing.assert_allclose(small.predict_proba(ANIMALS.drop_duplicates())[:, 1], DEAD / 60, atol=0.05)


def test_a_forest_that_was_asked_to_be_shallow_stays_so():
    assert len(set(regressor("Forest", n_estimators=1, max_depth=1).fit(ANIMALS, DIED).predict(ANIMALS))) == 2
