"""What the model does not know: gaps, the far outside, new levels and new blanks."""

import numpy as np
import pandas as pd
import pytest
from made_up import classifier, coverage, regressor

import smoothforest as sf
from smoothforest.columns.frames import as_data

pytestmark = pytest.mark.filterwarnings("ignore::smoothforest.columns.schema.DataWarning")
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.random(120) + 4 * (np.arange(120) % 2), "kind": RNG.choice(list("abc"), 120)})
Y = 2 * np.sin(FRAME["x"]) + (FRAME["kind"] == "b") + 0.05 * RNG.normal(size=120)
QUERIES = pd.DataFrame({"x": [0.5, 2.5, 50, np.nan, 0.5], "kind": ["a", "a", "a", "a", "new"]})


def test_deviations_widen_and_intervals_cover_the_gap_also_when_small_and_saved(method, tmp_path):
    model, gap = regressor(method).fit(FRAME, Y), pd.DataFrame({"x": np.linspace(2, 3, 40), "kind": "a"})
    sf.compress(model, FRAME, 10).save(tmp_path / "small.sf")
    for each in model, sf.load(tmp_path / "small.sf"):
        near, in_gap, far, at_blank, at_new_level = each.predict(QUERIES, return_std=True)[1]
        assert min(in_gap, far, at_blank) > 4 * near and at_new_level > 1.5 * near
        assert coverage(each, gap, 2 * np.sin(gap["x"])) >= 0.75


def test_gaps_and_new_blanks_are_flagged_by_column_and_ordinary_rows_are_not():
    model = regressor("AutoForest").fit(FRAME, Y).complete_model()
    flagged = model.outside_training(as_data(QUERIES))
    assert flagged.astype(int).tolist() == [[0, 0], [1, 0], [1, 0], [1, 0], [0, 1]]
    assert model.outside_training(as_data(FRAME.assign(x=FRAME["x"].to_numpy()[::-1]))).mean() < 0.02


def test_probabilities_return_to_the_class_shares():
    y = (FRAME["x"] > 4.3).to_numpy()
    model = classifier("AutoForest").fit(FRAME, y)
    near, in_gap, far, at_blank, _ = model.predict_proba(QUERIES)[:, 1] - y.mean()
    assert near < -0.9 * y.mean() and abs(far) < 0.01 and max(abs(in_gap), abs(at_blank)) < 0.7 * abs(near)
    edge = pd.DataFrame({"x": [1.7, 3.1, 5.6], "kind": "a"})
    above, below = (model.predict_proba(edge.assign(x=edge["x"] + step)) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(model.predict_gradient(edge)[:, 0], (above - below) / 2e-5, atol=1e-4)


def test_three_rows_give_intervals_that_widen(method):
    model = regressor(method).fit([[0], [1], [2]], [1, 3.5, 4])
    near, far = np.diff(model.predict_interval([[1], [30]]))[:, 0]
    assert 0 < near < far


def test_three_rows_on_a_line_are_followed():
    predictions = regressor("AutoForest").fit([[0], [1], [2]], [1, 3, 5]).predict([[0], [0.5], [2]])
    np.testing.assert_allclose(predictions, [1, 2, 5], atol=0.1)
