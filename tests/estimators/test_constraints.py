"""Monotonic constraints hold for the final model, wherever it is asked."""

import numpy as np
import pandas as pd
import pytest
from made_up import classifier, coverage, regressor, thirds
from sklearn.ensemble import RandomForestRegressor

import smoothforest as sf

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
CONSTRAINTS = {"area": 1, "age": -1}


def houses(rows, seed, wiggle=0.0):
    rng = np.random.default_rng(seed)
    area, age, view = rng.uniform(0, 3, (3, rows))
    frame = pd.DataFrame({"area": area, "age": age, "view": view, "town": rng.choice(list("abc"), rows)})
    price = (
        np.sqrt(area) - age / 3 + np.sin(2 * view) / 2 + (frame["town"] == "b") / 2 + wiggle * np.sin(5 * area + age)
    )
    return frame.assign(view=np.where(view < 0.2, np.nan, view)), (price + rng.normal(0, 0.25, rows)).to_numpy()


def worst_violation(predict):
    """Along lines through rows inside and far outside the data, as a share of the answers' range."""
    line, worst = np.concatenate([[-1e6], np.linspace(-3, 6, 150), [1e6]]), 0
    rows = houses(12, 9)[0]
    rows.loc[:1, ["area", "age", "view"]] *= 4
    for name, direction in CONSTRAINTS.items():
        answers = predict(rows.loc[rows.index.repeat(len(line))].assign(**{name: np.tile(line, 12)})).reshape(12, -1)
        worst = max(worst, -(direction * np.diff(answers)).min() / np.ptp(answers))
    return worst


@pytest.mark.parametrize("method", ["Forest", "SmoothedForest", "AutoForest"])
def test_a_constraint_holds_against_the_data_and_after_loading_and_compression(method, tmp_path):
    X, y = houses(150, 0, wiggle=0.5)
    X, y = pd.concat([X, X[:40]]), np.append(y, y[:40])
    assert worst_violation(regressor(method).fit(X, y).predict) > 0.001
    regressor(method, monotonic_cst=CONSTRAINTS).fit(X, np.exp(y)).save(tmp_path / "model.sf")
    model = sf.load(tmp_path / "model.sf")
    assert max(worst_violation(each.predict) for each in (model, sf.compress(model, X, 6))) < 1e-7
    model = classifier(method, monotonic_cst=[1, -1, 0, 0]).fit(X, y > 0.8)
    for each in model, sf.compress(model, X, 6):
        assert worst_violation(lambda rows, each=each: each.predict_proba(rows)[:, 1]) < 1e-7


def test_a_true_constraint_costs_little_and_a_false_one_widens_the_intervals():
    (X, y), (new_X, new_y) = houses(200, 0), houses(2000, 1)
    free, true = (regressor("AutoForest", monotonic_cst=each).fit(X, y) for each in (None, CONSTRAINTS))
    assert np.mean((true.predict(new_X) - new_y) ** 2) < 1.02 * np.mean((free.predict(new_X) - new_y) ** 2)
    false = regressor("AutoForest", monotonic_cst={"area": -1})
    assert np.mean([coverage(false.fit(*houses(200, seed)), new_X, new_y) for seed in (0, 2, 3)]) > 0.85


def test_a_constrained_column_keeps_its_interactions():
    rng = np.random.default_rng(0)
    X = rng.random((1200, 4))
    y = 4 * X[:, 0] * X[:, 1] - X[:, 2] * X[:, 0] + 0.2 * rng.normal(size=1200)
    free, constrained = (
        regressor("AutoForest", monotonic_cst=each).fit(X[:200], y[:200]) for each in (None, [0, 1, -1, 0])
    )
    assert 1 - constrained.score(X[200:], y[200:]) < 1.05 * (1 - free.score(X[200:], y[200:]))
    assert (constrained.predict_gradient(3 * X - 1)[:, 1:3] * [1, -1]).min() > -1e-6


def test_every_column_can_be_constrained():
    x = np.linspace(0, 1, 50)[:, None]
    model = regressor("AutoForest", monotonic_cst=[1]).fit(x, np.sin(5 * x[:, 0]) + 3 * x[:, 0])
    assert np.diff(model.predict(np.linspace(-1, 2, 400)[:, None])).min() > -1e-9


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (sf.AutoForestRegressor(monotonic_cst={"size": 1}), "'size', which is not a column"),
        (sf.AutoForestRegressor(monotonic_cst={"town": 1}), "'town' has no order"),
        (sf.ForestRegressor(monotonic_cst=[1, 0]), "2 values, but X has 4"),
        (sf.ForestRegressor(monotonic_cst={"area": 2}), "monotonic_cst must be"),
        (sf.AutoForestClassifier(monotonic_cst=CONSTRAINTS), "two classes"),
        (sf.SmoothedForestRegressor(RandomForestRegressor(), monotonic_cst=CONSTRAINTS), "needs forest to be None"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(estimator, message):
    X, y = houses(40, 0)
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, thirds(y) if isinstance(estimator, sf.AutoForestClassifier) else y)
