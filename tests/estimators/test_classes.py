"""Rare classes, and classes and columns with an order."""

import numpy as np
import pandas as pd
from made_up import classifier, regressor

import smoothforest as sf

RNG = np.random.default_rng(0)
X = RNG.normal(size=(6000, 5))
GRADES = np.digitize(X[:, 0] + X[:, 1] + 0.7 * RNG.normal(size=6000), [-1.8, -0.8, 0, 0.8, 1.8])


def grades(ordered):
    return pd.Series(pd.Categorical.from_codes(GRADES, list("qzakbm"), ordered=ordered))


def test_sets_cover_a_rare_class_unless_asked_to_cover_on_average(method):
    y = np.random.default_rng(1).random(6000) < 1 / (1 + np.exp(3.5 - X[:, 0]))
    model, new_y = classifier(method).fit(X[:800], y[:800]), y[800:]
    sets = model.predict_set(X[800:])
    assert sets[new_y, 1].mean() > 0.8 and sets[~new_y, 0].mean() > 0.85
    assert model.predict_set(X[800:], per_class=False)[new_y, 1].mean() < 0.3


def test_a_class_with_too_few_rows_gets_its_own_worst_score():
    y = np.where(np.arange(200) < 3, "rare", np.where(X[:200, 0] > 0, "high", "low"))
    sets = classifier("Forest").fit(X[:200], y).complete_model().uncertainty
    assert len(sets.of_classes[2]) == 3 and sets.thresholds(0.9)[2] == sets.of_classes[2].max()


def test_sets_of_an_ordered_target_have_no_holes_also_after_loading(method, tmp_path):
    classifier(method).fit(X[:100], grades(ordered=True)[:100]).save(tmp_path / "model.sf")
    model = sf.load(tmp_path / "model.sf")
    in_order = model.predict_set(X[100:], 0.6)[:, np.searchsorted(model.classes_, list("qzakbm"))]
    assert (np.count_nonzero(np.diff(in_order, prepend=False, append=False), axis=1) == 2).all()


def test_the_order_of_a_target_makes_it_more_accurate():
    def log_loss(y):
        model = classifier("AutoForest").fit(X[:100], y[:100])
        return -np.log(model.predict_proba(X[100:])[np.asarray(y[100:])[:, None] == model.classes_]).mean()

    assert log_loss(grades(ordered=True)) < 0.97 * log_loss(grades(ordered=False))


def test_an_ordered_column_has_no_gradient():
    frame = pd.DataFrame({"grade": grades(ordered=True)[:80], "x": X[:80, 2]})
    slopes = regressor("AutoForest").fit(frame, GRADES[:80] + X[:80, 2]).predict_gradient(frame)
    assert not slopes[:, 0].any() and abs(np.median(slopes[:, 1]) - 1) < 0.1
